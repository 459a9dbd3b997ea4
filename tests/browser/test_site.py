"""The static site as a reader meets it, on a laptop and on a phone."""

import json
import os
import re
import zlib
from functools import cache
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import jupyter_lab
import numbering
import pytest
import site_checks
from bs4 import BeautifulSoup
from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]
CHAPTERS = sorted(ROOT.glob("chapters/*.ipynb"))
LAPTOP = {"width": 1280 - 15, "height": 720}  # less a scroll bar, which headless Chromium hides
PHONE = {"width": 360, "height": 740}
STILLS = """() => [...document.querySelectorAll('.cell_output img:not(.explorer-stage img)')].map(
    x => [x.alt, getComputedStyle(x).backgroundColor, getComputedStyle(x).filter])"""
BEHIND_TABLES = """() => [...document.querySelectorAll('.cell_output .text_html')].map(
    x => getComputedStyle(x).backgroundColor)"""
every_chapter = pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)


def settle(page):
    page.evaluate("async () => { for (const _ of 'abc') await new Promise(requestAnimationFrame) }")


def load(page, url):
    page.goto(url)
    page.evaluate("document.querySelectorAll('article details').forEach(d => d.open = true)")
    page.evaluate("window.MathJax?.startup?.promise.then(() => document.fonts.ready).then(() => 0)")
    settle(page)


@pytest.fixture(scope="module")
def visit(browser, site):
    """Say what a page is like. Typesetting is slow, so one visit serves every test."""
    page, heard = jupyter_lab.new_page(browser), []

    def refuse(route):
        heard.append(f"asks for {route.request.url}")
        route.abort()

    page.route(re.compile(f"^(?!{re.escape(site)})"), refuse)
    page.on("response", lambda reply: reply.status >= 400 and heard.append(f"lacks {reply.url}"))
    page.on("pageerror", lambda error: heard.append(error.message))

    @cache
    def visit(name):
        heard.clear()
        page.set_viewport_size(LAPTOP)
        page.emulate_media(color_scheme="dark")
        load(page, site + name + ("?q=holding" if name == "search.html" else ""))
        seen = SimpleNamespace(laptop=site_checks.faults(page, site_checks.ON_A_LAPTOP))
        seen.stills, seen.behind_tables = page.evaluate(STILLS), page.evaluate(BEHIND_TABLES)
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")
        keep_screenshots(page, name)
        page.set_viewport_size(PHONE)
        settle(page)
        seen.phone = site_checks.faults(page, site_checks.ON_A_PHONE)
        seen.phone += site_checks.serious_violations(page)
        seen.laptop += heard
        return seen

    yield visit
    page.close()


@pytest.fixture(scope="module")
def articles(pages):
    """Every page but the slides, which test_site_slides.py reads."""
    return [name for name in pages if not name.startswith("slides/")]


def keep_screenshots(page, name):
    if (folder := os.environ.get("AMPLIFY_SCREENSHOTS")) and name.startswith("chapters/"):
        for theme in ("light", "dark"):
            site_checks.set_theme(page, theme)
            file = Path(folder, f"site-{Path(name).stem}-{theme}.png")
            page.screenshot(path=file, full_page=True)


@cache
def parsed(path):
    return BeautifulSoup(path.read_bytes(), "html.parser")


def cells(path):
    return json.loads(path.read_bytes())["cells"]


def search(page, site, words):
    page.goto(f"{site}search.html?q={words}")
    expect(page.locator(".search-summary")).to_contain_text("Search finished")
    return page.locator("ul.search > li")


def test_every_page_renders_on_a_laptop_with_no_outside_request(visit, articles):
    faults = [f"{name}: {fault}" for name in articles for fault in visit(name).laptop]
    assert len(articles) > len(CHAPTERS) and not faults, "\n".join(faults)


def test_on_a_phone_no_page_is_cut_off_or_has_a_serious_violation_in_either_theme(visit, articles):
    faults = [f"{name}: {fault}" for name in articles for fault in visit(name).phone]
    assert not faults, "\n".join(faults)


def test_the_side_bars_of_a_laptop_have_no_serious_violation(page, site):
    load(page, f"{site}chapters/00-start-here.html")
    assert site_checks.serious_violations(page) == []


def test_one_faint_word_among_many_is_found_in_its_theme(page, site):
    load(page, f"{site}install.html")
    page.locator("article p").nth(3).evaluate("x => x.innerHTML += '<b style=color:#333>dim</b>'")
    (fault,) = site_checks.serious_violations(page)
    assert fault.startswith("dark: color-contrast") and "dim" in fault


def test_on_a_phone_a_long_formula_wraps_after_a_sign_or_scrolls_under_its_hint(page, site):
    page.set_viewport_size(PHONE)
    load(page, f"{site}chapters/01-choc-kale.html")
    terms = " + ".join(["abcdefg(x, y)"] * 6)
    page.locator("article section").first.evaluate(
        "(x, html) => (x.innerHTML = html) && MathJax.typesetPromise([x])",
        rf"<p><span class=math>\({terms}\)</span></p><div class=math>\[{terms}\tag{{1}}\]</div>",
    )
    expect(page.locator("div.math > .scrolls")).to_be_visible()
    assert page.locator("span.math mjx-math").bounding_box()["height"] > 40
    assert site_checks.faults(page, site_checks.ON_A_PHONE) == []


def test_collapsed_code_shows_one_line_until_it_is_opened_and_its_picture_always(page, site):
    page.goto(f"{site}chapters/04-aggregation.html")
    cell = page.locator(".cell:has(.collapsed-code):has(img)").first
    expect(cell.locator("img:visible").first).to_be_visible()
    expect(cell.locator("pre").first).to_be_hidden()
    assert cell.locator("summary").bounding_box()["height"] < 35
    cell.locator("summary").press("Enter")
    expect(cell.locator("pre").first).to_be_visible()


@every_chapter
def test_a_chapter_collapses_its_tagged_code_and_marks_its_results(built, path):
    article = parsed(built / f"chapters/{path.stem}.html").article
    tagged = [x for x in cells(path) if "hide-input" in x["metadata"].get("tags", [])]
    toggles = [f"# {x.text}" for x in article.select(".collapsed-code > summary")]
    assert toggles == [cell["source"][0].strip() for cell in tagged]
    prose = "\n".join("".join(x["source"]) for x in cells(path) if x["cell_type"] == "markdown")
    headings = [x.text.removesuffix("#") for x in article.select(".numbered > h3")]
    assert headings == [f"{name}. {title}" for name, _, title in numbering.RESULT.findall(prose)]


def test_the_ties_of_the_prose_are_nowhere_on_the_site(built):
    assert any("<!-- numbers" in path.read_text(encoding="utf-8") for path in CHAPTERS)
    patterns = ["chapters/*", "slides/*.html", "_sources/chapters/*", "searchindex.js"]
    files = [file for pattern in patterns for file in built.glob(pattern)]
    assert [x.name for x in files if b"-- numbers" in x.read_bytes()] == []


def test_a_mention_of_a_result_or_an_equation_leads_to_that_very_one(built):
    followed = 0
    for source in [*built.glob("chapters/*.html"), *built.glob("slides/*.html")]:
        for link in parsed(source).select(":is(article, .content) :is(p, li, td) a[href]"):
            if numbering.MENTION.fullmatch(name := link.text):
                file, anchor = urldefrag(link["href"])
                target = parsed((source.parent / (file or source.name)).resolve()).find(id=anchor)
                kind, number = name.split()
                wanted = rf"\tag{{{number}}}" if kind == "Equation" else f"{name}. "
                assert wanted in (target.h3 or target).text, (source.name, name)
                followed += 1
    assert followed


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_a_link_to_a_result_ends_on_its_heading_once_the_page_is_typeset(page, built, site, size):
    page.set_viewport_size(size)
    name = "chapters/04-aggregation.html"
    result = parsed(built / name).select(".numbered")[-1]
    page.goto(f"{site}{name}#{result['id']}")
    page.evaluate("MathJax.startup.promise.then(() => document.fonts.ready).then(() => 0)")
    page.wait_for_timeout(2000)  # the theme scrolls smoothly
    assert 0 < page.locator(f"#{result['id']} > h3").bounding_box()["y"] < 200


def test_a_figure_enlarges_on_a_phone_and_escape_closes_it(page, site):
    page.set_viewport_size(PHONE)
    load(page, f"{site}chapters/01-choc-kale.html")
    figure = page.locator(".cell_output .enlarge > img").first
    figure.click()
    enlarged = page.get_by_role("dialog").get_by_alt_text(figure.get_attribute("alt"))
    assert enlarged.bounding_box()["width"] > 2 * figure.bounding_box()["width"]
    page.keyboard.press("Escape")
    expect(enlarged).to_have_count(0)


def test_every_link_reaches_its_page_and_its_anchor(built, pages):
    @cache
    def read(name):
        soup = parsed(built / name)
        ids = {tag["id"] for tag in soup.find_all(id=True)}
        return {tag["href"] for tag in soup.find_all("a", href=True)}, ids

    broken = []
    for name in pages:
        for link in read(name)[0]:
            target, anchor = map(unquote, urldefrag(urljoin(name, link)))
            if not urlsplit(link).scheme and (
                not (built / target).is_file() or (anchor and anchor not in read(target)[1])
            ):
                broken.append((name, link))
    assert broken == []
    assert "../exercises/01-choc-kale.html" in read("chapters/01-choc-kale.html")[0]


@every_chapter
def test_a_chapter_shows_each_picture_with_its_alt_text_and_true_colors(visit, path):
    outputs = [output for cell in cells(path) for output in cell.get("outputs", [])]
    alts = [o["metadata"]["image/png"]["alt"] for o in outputs if "image/png" in o.get("data", {})]
    in_the_dark = visit(f"chapters/{path.stem}.html")
    assert in_the_dark.stills == [[" ".join(x.split()), "rgb(255, 255, 255)", "none"] for x in alts]
    assert set(in_the_dark.behind_tables) <= {"rgba(0, 0, 0, 0)"}


@pytest.mark.parametrize(
    ("words", "found"),
    [("Lambert", "chapters/06-lambert-w.html"), ("solve_pomdp", "api/decision.html")],
)
def test_search_finds_chapters_and_names(page, site, words, found):
    page.goto(site)
    page.locator(".search-button__button:visible").first.click()
    field = page.locator("dialog[open] input[type=search]")
    field.fill(words)
    field.press("Enter")
    page.wait_for_url("**/search.html?*")
    expect(page.locator(f"ul.search a[href*='{found}']").first).to_be_visible()


@pytest.mark.parametrize(
    ("words", "first"),
    [
        ("belief", "chapters/02-pomdp"),
        ("holding", "chapters/04-aggregation"),
        ("switching penalty", "chapters/05-switching-cost"),
        ("Lambert W", "chapters/06-lambert-w"),
        ("lower bound", "chapters/09-lower-bound"),
        ("regularization", "chapters/10-regularization"),
        ("stability", "chapters/11-stability"),
        ("solve_pomdp", "api/decision"),
    ],
)
def test_search_puts_the_page_on_a_subject_first(page, site, words, first):
    assert search(page, site, words).locator("a").first.get_attribute("href").startswith(first)


def test_search_typesets_the_formulas_in_its_excerpts(page, site):
    results = search(page, site, "discount")
    page.wait_for_load_state("networkidle")
    expect(results.locator(".math:not(:has(mjx-math))")).to_have_count(0)
    assert results.locator("mjx-math").count() > 0
    assert "\\" not in "".join(results.all_inner_texts())


def test_every_cross_reference_of_the_api_is_a_link(built):
    soups = map(parsed, built.glob("api/*.html"))
    references = [code for soup in soups for code in soup.select("code.xref")]
    assert references and [code.text for code in references if code.parent.name != "a"] == []


@pytest.mark.parametrize(
    "part", ["", ".claims", ".figures", ".widgets", ".course", ".course.expect"]
)
def test_the_reference_has_every_public_name(built, part):
    inventory = zlib.decompress((built / "objects.inv").read_bytes().split(b"\n", 4)[4]).decode()
    documented = {line.split()[0] for line in inventory.splitlines()}
    module = import_module(f"amplify_edu{part}")
    of_the_book = {name for name in dir(module) if name not in vars(module)}
    names = {name for name in [*module.__all__, *of_the_book] if not name.startswith("_")}
    assert {f"{module.__name__}.{name}" for name in names} - documented == set()
    assert {"amplify_edu.rules.consistent", "amplify_edu.widgets.held_gaps"} <= documented
