"""The book as a learner meets it. Set AMPLIFY_SCREENSHOTS to a folder to keep pictures of it."""

import os
import platform
import re
from pathlib import Path
from urllib.parse import quote, urlsplit

import jupyter_lab
import nbformat
import numbering
import pytest
from playwright.sync_api import expect

from amplify_edu import course

CHAPTERS = sorted((Path(__file__).parents[2] / "chapters").glob("*.ipynb"))
RAW_LATEX = """() => [...document.querySelectorAll('.jp-RenderedMarkdown')].map(cell => {
    const copy = cell.cloneNode(true);
    copy.querySelectorAll('mjx-container, code, pre').forEach(element => element.remove());
    return copy.textContent.match(/.{0,30}(\\$|\\\\[a-zA-Z]{2,}).{0,30}/g) || [];
}).flat()"""
TOO_WIDE = """() => [...document.querySelectorAll('.jp-Notebook :is(mjx-math, table, img)')].filter(
    x => x.getBoundingClientRect().right > x.closest('.jp-Cell').getBoundingClientRect().right
).map(x => x.closest('.jp-Cell').innerText.slice(0, 60))"""
ANCHORS = """() => [...document.querySelectorAll('.jp-Notebook :is(h1, h2, h3, h4)')].map(
    x => x.dataset.jupyterId ?? x.id)"""


def anchors_into(path):
    """Those of the book's links, as a browser hands them to JupyterLab, which decodes none."""
    book = "".join(cell.source for x in CHAPTERS for cell in nbformat.read(x, as_version=4).cells)
    anchors = re.findall(rf"\]\({re.escape(path.name)}#([^)]+)\)", book)
    return {quote(anchor, safe="!$&'*+,/:;=?@%") for anchor in anchors}


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    with jupyter_lab.serve(tmp_path_factory.mktemp("lab")) as running:
        yield running


@pytest.fixture(scope="module")
def window(browser, lab):
    """One window for all the chapters, as a learner has."""
    page = jupyter_lab.new_page(browser)
    yield jupyter_lab.Window(page, lab)
    page.close()


def keep_screenshots(page, name):
    """Keep the whole chapter, in a window as wide as a laptop's and as tall as it takes."""
    if folder := os.environ.get("AMPLIFY_SCREENSHOTS"):
        scroller = page.locator(".jp-Notebook .jp-WindowedPanel-outer")
        height = scroller.evaluate("element => element.scrollHeight")
        page.set_viewport_size(jupyter_lab.LAPTOP | {"height": height + 200})
        for theme in ("dark", "light"):
            page.emulate_media(color_scheme=theme)
            is_light = str(theme == "light").lower()
            expect(page.locator("body")).to_have_attribute("data-jp-theme-light", is_light)
            expect(page.locator("#jupyterlab-splash")).to_have_count(0)
            scroller.evaluate("element => element.scrollTo(0, 0)")
            page.screenshot(path=Path(folder, f"lab-{name}-{theme}.png"))
        page.set_viewport_size(jupyter_lab.LAPTOP)


def test_lab_opens_the_start_page_behind_a_token_on_loopback(page, lab, window):
    assert urlsplit(lab.url).hostname in ("localhost", "127.0.0.1") and len(lab.token) >= 32
    assert page.request.get(f"{lab.url}api/contents").status == 403
    expect(window.page.locator(".jp-Notebook h1").first).to_contain_text("Start here")


@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_a_chapter_runs_its_explorers_answer_and_its_pictures_survive_a_save(window, path):
    committed = nbformat.read(path, as_version=4)
    code = [cell for cell in committed.cells if cell.cell_type == "code"]
    n_pictures = sum("image/png" in o.get("data", {}) for cell in code for o in cell.outputs)
    n_explorers = sum(len(re.findall(r"^widgets\.\w+\(", cell.source, re.M)) for cell in code)
    page = window.page

    window.open(f"chapters/{path.name}")
    window.run_all()
    expect(window.explorers).to_have_count(n_explorers)
    expect(page.locator(".jp-OutputArea img")).to_have_count(n_pictures)
    keep_screenshots(page, path.stem)
    for explorer in reversed(window.explorers.all()):
        window.nudge(explorer)
    complaints = "[data-mime-type='application/vnd.jupyter.stderr'], .jp-Notebook [role=alert]"
    expect(page.locator(f"{complaints}, mjx-merror, mjx-mtext[style*=red]")).to_have_count(0)
    assert page.evaluate(RAW_LATEX) == []
    assert page.evaluate(TOO_WIDE) == []
    collapsed = [x for x in code if "hide-input" in x.metadata.get("tags", [])]
    first_lines = [cell.source.partition("\n")[0] for cell in collapsed]
    assert (
        page.locator(".jp-InputPlaceholder .jp-PlaceholderText").all_text_contents() == first_lines
    )
    assert "-- numbers" not in "".join(page.locator(".jp-RenderedMarkdown").all_text_contents())
    assert anchors_into(path) - set(page.evaluate(ANCHORS)) == set()
    assert "error" not in {output["output_type"] for output in window.save()}

    window.open(f"chapters/{path.name}")
    window.visit_every_cell()
    expect(page.locator(".jp-RenderedImage img")).to_have_count(n_pictures)
    expect(page.get_by_text("model not found")).to_have_count(0)


def test_links_lead_to_the_next_chapter_and_to_its_exercises(window):
    window.open("chapters/00-start-here.ipynb")
    for target in ("chapters/01-choc-kale.ipynb", "exercises/01-choc-kale.ipynb"):
        window.visit_every_cell()
        window.page.locator(f".jp-Notebook a[href*='{target}']:visible").last.click()
        window.page.wait_for_function(f"{window.PANEL}?.context?.path === '{target}'")
        window.wait_for_kernel()


def test_a_chapter_that_is_only_read_is_not_marked_unsaved(window):
    # JupyterLab also stores the kernel's exact Python, which the book cannot know beforehand.
    notebook = nbformat.read(CHAPTERS[0].with_name("04-aggregation.ipynb"), as_version=4)
    notebook.metadata.language_info.version = platform.python_version()
    nbformat.write(notebook, window.workspace / "chapters/read.ipynb")
    window.open("chapters/read.ipynb")
    window.page.evaluate(f"{window.PANEL}.sessionContext.session.kernel.info")
    window.visit_every_cell()
    assert not window.page.evaluate(f"{window.PANEL}.context.model.dirty")


def test_a_mention_leads_to_its_result_in_a_notebook_that_is_closed_or_open(window):
    places = numbering.places(CHAPTERS[0].parent)
    results = [x for x in places if re.fullmatch(r"(Theorem|Lemma) 4\.\d+", x)]
    cell = nbformat.v4.new_markdown_cell(numbering.linked(", ".join(results), places))
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = nbformat.v4.new_notebook(cells=[cell], metadata=kernel)
    nbformat.write(notebook, window.workspace / "chapters/links.ipynb")
    window.open("chapters/links.ipynb")
    for name in (results[-1], results[0]):
        window.command("docmanager:open", path="chapters/links.ipynb")
        window.page.locator(f"a[href*='/files/']:text-is('{name}'):visible").first.click()
        heading = window.page.locator(".jp-Notebook h3", has_text=f"{name}. ")
        expect(heading).to_be_in_viewport()
        window.wait_for_kernel()
        window.page.wait_for_timeout(2000)  # the cells above it are still being typeset
        expect(heading).to_be_in_viewport(timeout=1000)


def test_an_assignment_gives_its_hint_and_says_when_the_answers_have_not_run(window):
    notebook = nbformat.read(window.workspace / "exercises/01-choc-kale.ipynb", as_version=4)
    first = next(cell for cell in notebook.cells if cell.cell_type == "code")
    typed = ["course.summary()", 'course.hint("backup")\ndef backup(): ...', "course.check(backup)"]
    notebook.cells = [first, *map(nbformat.v4.new_code_cell, typed)]
    nbformat.write(notebook, window.workspace / "exercises/typed.ipynb")
    window.open("exercises/typed.ipynb")
    window.run_all()
    _, summary, hint, check = window.page.locator(".jp-Cell-outputArea").all()
    expect(summary).to_contain_text("The answers have not run")
    words = re.search(r"[a-z]+( [a-z]+){2}", course.hint("01-choc-kale/backup").text)[0]
    expect(hint).to_contain_text(words)
    expect(check).to_contain_text("quotes")


SLOW_EXPLORER = """
import amplify_edu as ae
from amplify_edu import figures, widgets

def draw(ax, n):
    if n == 0:
        raise ValueError("n must not be 0")
    if n == 100:
        ae.q_learning(ae.ChocKale(), runs=100_000)
    figures.curves([0, 1], {"line": [0, n]}, ax=ax)
    return f"drawn at {n}."

widgets.Explorer(draw, {"n": widgets.Slider("n", 10, 0, 100)})
"""


def test_a_drag_ends_on_its_last_value_an_error_shows_and_stop_stops(window):
    jupyter_lab.write_notebook(window.workspace / "t.ipynb", SLOW_EXPLORER)
    window.open("t.ipynb")
    window.run_all()
    page, explorer = window.page, window.explorers.first
    handle = explorer.locator(".noUi-handle")
    handle.hover()
    box = handle.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + 120, box["y"], steps=40)
    page.mouse.up()
    last = int(explorer.locator(".widget-readout").inner_text())
    assert 40 < last < 100
    expect(explorer).to_contain_text(f"drawn at {last}.")
    expect(page.locator(".jp-OutputArea img")).to_have_count(1)

    handle.press("Home")
    expect(explorer.get_by_role("alert")).to_have_text("ValueError: n must not be 0")
    handle.press("End")
    expect(explorer).to_contain_text("Training")
    explorer.get_by_role("button", name="Stop").click()
    expect(explorer).to_contain_text("Stopped")
    explorer.get_by_role("button", name="Reset").click()
    expect(explorer).to_contain_text("drawn at 10.")


TYPED_EXPLORER = """
from amplify_edu import figures, widgets

def draw(ax, rate, shape, steps):
    figures.curves([0, 1], {shape: [rate, steps]}, ax=ax)
    return f"drawn at {steps}."

controls = {
    "rate": widgets.Slider("learning rate", 0.5, 0, 1, 0.1),
    "shape": widgets.Choice("shape", "line", ["line", "bar"]),
    "steps": widgets.Choice("training steps", 30_000, [3_000, 10_000, 30_000, 100_000, 300_000]),
}
widgets.Explorer(draw, controls, on_release=True)
"""


def test_a_slider_says_its_name_and_value_and_heeds_a_typed_number(window):
    jupyter_lab.write_notebook(window.workspace / "typed.ipynb", TYPED_EXPLORER)
    window.open("typed.ipynb")
    window.run_all()
    explorer = window.explorers.first
    rate = explorer.get_by_role("slider", name="learning rate")
    steps = explorer.get_by_role("slider", name="training steps")
    readout = explorer.get_by_role("textbox", name="training steps")
    expect(rate).to_have_attribute("aria-valuetext", "0.5")
    expect(steps).to_have_attribute("aria-valuetext", "30,000")
    for typed, key, value in [
        ("300000", "Tab", 300_000),
        ("3,000", "Enter", 3_000),
        ("9e4", "Enter", 100_000),
        ("many", "Tab", 100_000),
    ]:
        readout.fill(typed)
        readout.press(key)
        expect(readout).to_have_text(f"{value:,}")
        expect(steps).to_have_attribute("aria-valuetext", f"{value:,}")
        expect(explorer).to_contain_text(f"drawn at {value}.")
    explorer.get_by_role("button", name="Reset").click()
    expect(readout).to_have_text("30,000")
    expect(explorer).to_contain_text("drawn at 30000.")
