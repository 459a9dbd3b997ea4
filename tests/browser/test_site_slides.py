"""The slides as a lecturer meets them. Without AMPLIFY_SITE, a deck is built alone: ``-k 04``."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import site_checks
from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]
TOO_FULL = """() => [...document.querySelectorAll('.content')].filter(
    x => x.scrollHeight > x.clientHeight || x.scrollWidth > x.clientWidth
).map(x => `slide ${x.parentElement.id} is ${Math.round(100 * x.scrollHeight / x.clientHeight)}%`
    + ` full and ${Math.round(100 * x.scrollWidth / x.clientWidth)}% wide: `
    + x.innerText.replace(/\\s+/g, ' ').slice(0, 90))"""
UNSET = [site_checks.RAW_MARKUP, site_checks.BROKEN_FORMULAS, site_checks.BLANK_PICTURES]


def tagged(chapter, tags=("slide", "slide-more")):
    cells = json.loads(chapter.read_bytes())["cells"]
    return [cell for cell in cells if set(tags) & set(cell["metadata"].get("tags", []))]


CHAPTERS = [chapter for chapter in sorted(ROOT.glob("chapters/*.ipynb")) if tagged(chapter)]


@pytest.fixture(scope="module")
def folder(request, tmp_path_factory):
    if site := os.environ.get("AMPLIFY_SITE"):
        return Path(site).resolve()
    folder = tmp_path_factory.mktemp("slides")
    tests = [item for item in request.session.items if item.module is request.module]
    chosen = {test.callspec.params["chapter"] for test in tests}
    subprocess.run([sys.executable, ROOT / "docs/_ext/book_slides.py", folder, *chosen], check=True)
    return folder


@pytest.fixture
def deck(page, folder, chapter):
    """The deck, opened from its folder on a projector's screen, with no network."""
    heard = []
    page.context.set_offline(True)
    page.on("requestfailed", lambda request: heard.append(f"lacks {request.url}"))
    page.on("pageerror", lambda error: heard.append(error.message))
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto((folder / f"slides/{chapter.stem}.html").as_uri())
    page.wait_for_selector("body.fitted")
    yield page
    assert heard == []


def each(chapters):
    return pytest.mark.parametrize("chapter", chapters, ids=lambda chapter: chapter.stem)


@each(CHAPTERS)
def test_no_slide_overflows_with_its_answers_shown(deck, chapter):
    deck.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    expect(deck.locator(".slide")).to_have_count(len(tagged(chapter, ["slide"])))
    explorers = [x for x in tagged(chapter) if x["source"][-1].startswith("widgets.")]
    assert deck.locator(".explorer-live").count() == len(explorers)
    for explorer in deck.locator(".explorer-live").all():
        explorer.scroll_into_view_if_needed()
        expect(explorer.locator("img").first).to_be_visible()
    if pictures := os.environ.get("AMPLIFY_SCREENSHOTS"):
        deck.emulate_media(media="screen")
        deck.pdf(path=Path(pictures, f"slides-{chapter.stem}.pdf"), prefer_css_page_size=True)
    assert site_checks.faults(deck, UNSET) == []
    assert not (faults := deck.evaluate(TOO_FULL)), "\n".join(faults)


@each(CHAPTERS[:1])
def test_a_key_shows_the_answer_and_then_the_next_slide(deck):
    slide = deck.locator(".slide:has(summary:text-is('Answer'))").first
    slide.evaluate("slide => slide.scrollIntoView()")
    number, answer = int(slide.get_attribute("id")), slide.locator("details > p").first
    expect(answer).to_be_hidden()
    deck.keyboard.press("ArrowRight")
    expect(answer).to_be_in_viewport()
    deck.keyboard.press("ArrowRight")
    deck.wait_for_url(f"**#{number + 1}")
    deck.keyboard.press("ArrowLeft")
    expect(answer).to_be_in_viewport()


@each(CHAPTERS[:1])
def test_an_explorer_waits_for_the_prediction_takes_the_arrows_and_leaves_the_page_keys(deck):
    slide = deck.locator(".slide:has(.outcome input[type=range])").first
    slide.evaluate("slide => slide.scrollIntoView()")
    expect(slide.locator(".explorer")).to_be_hidden()
    deck.keyboard.press("PageDown")
    picture, slider = slide.locator(".explorer-stage img").first, slide.get_by_role("slider").first
    before = picture.get_attribute("src")
    slider.press("ArrowRight" if slider.input_value() == "0" else "ArrowLeft")
    expect(picture).not_to_have_attribute("src", before)
    expect(picture).to_be_in_viewport()
    for _ in range(slide.locator("details:not([open])").count() + 1):
        slider.press("PageDown")
    deck.wait_for_url(f"**#{int(slide.get_attribute('id')) + 1}")


@each(CHAPTERS[:1])
def test_a_whole_lecture_goes_by_keys_alone(deck):
    slides, n_moved = deck.locator(".slide").all(), 0
    for slide in slides:
        expect(slide).to_be_in_viewport(ratio=0.9)
        if slide.locator("input").count():
            deck.keyboard.press("Tab")
            slider, picture = slide.locator("input").first, slide.locator(".explorer-stage img")
            expect(slider).to_be_focused()
            before = picture.first.get_attribute("src")
            deck.keyboard.press("ArrowRight" if slider.input_value() == "0" else "ArrowLeft")
            expect(picture.first).not_to_have_attribute("src", before)
            n_moved += 1
        for key in ["Tab"] * 8 + ["Shift+Tab"]:
            deck.keyboard.press(key)
        assert slide.locator(":focus").count() == 1
        deck.keyboard.press("Escape")
        assert slide.locator(":focus").count() == 0
        expect(slide).to_be_in_viewport(ratio=0.9)
        for _ in range(slide.locator("details:not([open])").count() + 1):
            deck.keyboard.press("ArrowRight")
    assert n_moved and deck.locator("details:not([open])").count() == 0


@each(CHAPTERS[:1])
def test_a_slide_with_too_much_on_it_is_found(deck):
    deck.locator(".content").nth(1).evaluate("x => x.innerHTML += '<p>A line.</p>'.repeat(20)")
    deck.evaluate("dispatchEvent(new Event('resize'))")
    assert any(fault.startswith("slide 2 ") for fault in deck.evaluate(TOO_FULL))


@each(CHAPTERS[:1])
def test_a_tag_on_a_formula_takes_no_room_from_the_text(deck):
    content = deck.locator(".content").first
    formula = r"\[G = \sum_j \gamma^j r_j + \max_{a'} \hat Q(z, a') + a + b + c + d \tag{1.1}\]"
    content.evaluate("(x, tex) => (x.innerHTML = tex) && MathJax.typesetPromise([x])", formula)
    deck.evaluate("dispatchEvent(new Event('resize'))")
    expect(content).to_have_css("font-size", "30px", timeout=1000)
