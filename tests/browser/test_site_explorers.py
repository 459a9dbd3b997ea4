"""The explorers with no kernel: on a plain file server, and from a folder."""

import inspect
import io
import json
import math
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import book_pictures
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from amplify_edu import widgets

ROOT = Path(__file__).parents[2]


def explorers_in(path):
    cells = json.loads(path.read_bytes())["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    return re.findall(r"^widgets\.([a-z]\w*)\(", code, re.M)


CHAPTERS = {path.stem: explorers_in(path) for path in sorted(ROOT.glob("chapters/*.ipynb"))}
CHAPTERS = {chapter: names for chapter, names in CHAPTERS.items() if names}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
START = "chapters/00-start-here.html"


@cache
def view_of(name):
    return inspect.unwrap(getattr(widgets, name))()


def picture_in(explorer):
    return explorer.locator(".explorer-stage img").first


def open_first(page, url):
    page.goto(url)
    explorer = page.locator(".explorer").first
    explorer.scroll_into_view_if_needed()
    expect(picture_in(explorer)).to_be_visible()
    return explorer


def move(control):
    """Go one notch by the keyboard."""
    if control.evaluate("input => input.tagName") == "SELECT":
        control.press("ArrowDown" if control.input_value() == "0" else "ArrowUp")
    else:
        control.press("ArrowRight" if control.input_value() == "0" else "ArrowLeft")


def labeled_setting(explorer, view):
    """Read the setting off the page, as a reader does."""
    texts = explorer.locator(".explorer-readout, option:checked").all_text_contents()
    return {
        name: next(value for value in control.options if control.readout(value) == text)
        for (name, control), text in zip(view.controls.items(), texts, strict=True)
    }


def unlike(first, second):
    """Count the pixels that differ by more than the site's few colors explain."""
    a, b = (np.asarray(Image.open(io.BytesIO(x)).convert("RGB"), int) for x in (first, second))
    return int((np.abs(a - b).max(axis=2) > 80).sum())


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_every_control_gives_the_live_explorers_picture_and_numbers(page, site, chapter):
    page.route("**/mathjax/**", lambda route: route.abort())  # slow, and no explorer needs it
    page.goto(f"{site}chapters/{chapter}.html")
    expect(page.locator(".explorer")).to_have_count(len(CHAPTERS[chapter]))
    for name, explorer in zip(CHAPTERS[chapter], page.locator(".explorer").all(), strict=True):
        view, picture = view_of(name), picture_in(explorer)
        live = widgets.Explorer(view.draw, view.controls, panels=view.panels)
        explorer.scroll_into_view_if_needed()
        start = picture.get_attribute("src")
        assert labeled_setting(explorer, view) == view.defaults
        for key, control in view.controls.items():
            source, before, earlier = picture.get_attribute("src"), live.values, live.picture
            move(explorer.get_by_label(control.label, exact=True))
            expect(picture).not_to_have_attribute("src", source)
            setting = labeled_setting(explorer, view)
            assert [k for k in setting if setting[k] != before[k]] == [key]
            live.set(**setting)
            assert explorer.get_by_role("status").text_content() == live.numbers
            frame = page.request.get(picture.evaluate("image => image.src")).body()
            # A neighboring setting's frame must not pass, however little it differs.
            assert unlike(frame, live.picture) <= unlike(frame, earlier) / 4, (name, setting)
        explorer.get_by_role("button", name="Reset").click()
        expect(picture).to_have_attribute("src", start)
        live.close()


def test_a_frame_loads_only_when_it_or_a_neighbor_is_needed(page, site):
    asked = []
    page.on("request", lambda request: request.url.endswith(".webp") and asked.append(request.url))
    page.goto(f"{site}chapters/04-aggregation.html", wait_until="networkidle")
    explorer = page.locator(".explorer").last
    folder = explorer.get_attribute("data-frames").removeprefix("../")
    assert not [url for url in asked if folder in url]
    explorer.scroll_into_view_if_needed()
    expect(picture_in(explorer)).to_be_visible()
    page.wait_for_timeout(500)
    controls = explorer.locator("input, select").count()
    assert 1 + controls <= len({url for url in asked if folder in url}) <= 1 + 2 * controls


def test_a_slow_or_missing_frame_never_leaves_another_under_its_label(page, site):
    first, held = picture_in(open_first(page, site + START)).evaluate("image => image.src"), []
    page.route(lambda url: url.endswith(".webp") and url != first, lambda route: held.append(route))
    explorer = open_first(page, site + START + "?again")
    slider, status = explorer.get_by_role("slider").first, explorer.get_by_role("status")
    numbers = status.text_content()
    move(slider)
    expect(status).to_have_text("Loading…")
    expect(explorer.locator(".explorer-stage img")).to_have_count(0)

    explorer.get_by_role("button", name="Reset").click()
    expect(status).to_have_text(numbers)
    while held:  # the frame that nobody waits for any more
        held.pop().continue_()
    page.wait_for_timeout(500)
    assert picture_in(explorer).evaluate("image => image.src") == first

    page.unroute_all()
    page.route(lambda url: url.endswith(".webp") and url != first, lambda route: route.abort())
    explorer = open_first(page, site + START)
    move(slider)
    expect(status).to_contain_text("could not be loaded")
    expect(explorer.locator(".explorer-stage img")).to_have_count(0)


def test_a_finger_moves_a_slider_from_a_folder_with_no_network(browser, built):
    with browser.new_context(offline=True, **PHONE) as context:
        explorer = open_first(context.new_page(), (built / START).as_uri())
        slider, source = (
            explorer.get_by_role("slider").first,
            picture_in(explorer).get_attribute("src"),
        )
        box = slider.bounding_box()
        x = box["width"] - 2 if slider.input_value() == "0" else 2
        slider.tap(position={"x": x, "y": box["height"] / 2})
        expect(picture_in(explorer)).not_to_have_attribute("src", source)
        shown = explorer.locator(".explorer-readout").first.text_content()
        expect(slider).to_have_attribute("aria-valuetext", shown)


def swipe(page, x, y, dx, dy):
    """Put a finger down, move it, and lift it."""
    device = page.context.new_cdp_session(page)
    for step in range(11):
        point = {"x": x + dx * step / 10, "y": y + dy * step / 10}
        kind = "touchMove" if step else "touchStart"
        device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_a_finger_that_drags_a_slider_moves_it_and_one_that_scrolls_from_it_does_not(browser, site):
    with browser.new_context(**PHONE) as context:
        page = context.new_page()
        explorer = open_first(page, site + START)
        slider, picture = explorer.get_by_role("slider").first, picture_in(explorer)
        slider.evaluate("x => x.scrollIntoView({block: 'center', behavior: 'instant'})")
        box, source = slider.bounding_box(), picture.get_attribute("src")
        low, high, y = box["x"] + 5, box["x"] + box["width"] - 5, box["y"] + box["height"] / 2
        here, there = (low, high) if slider.input_value() == "0" else (high, low)
        swipe(page, here, y, there - here, 4)
        expect(picture).not_to_have_attribute("src", source)

        value, source = slider.input_value(), picture.get_attribute("src")
        swipe(page, here, y, 4, -150)
        assert slider.bounding_box()["y"] < box["y"] - 50
        assert (slider.input_value(), picture.get_attribute("src")) == (value, source)


PANELS = """stage => [...stage.children].map(picture => {
    const outer = stage.getBoundingClientRect(), inner = picture.getBoundingClientRect();
    const seam = inner.left + inner.width * stage.style.getPropertyValue('--seam');
    const [left, right] = picture.alt ? [inner.left, seam] : [seam, inner.right];
    const beyond = [outer.left - left, right - outer.right, inner.bottom - outer.bottom];
    return { beyond: Math.max(...beyond), width: inner.width };
})"""


def test_a_dark_phone_stacks_two_panels_and_shows_each_whole(browser, site):
    with browser.new_context(color_scheme="dark", **PHONE) as context:
        page = context.new_page()
        page.goto(f"{site}chapters/04-aggregation.html")
        stage = page.locator("[data-name=holding_bounds] .explorer-stage")
        stage.scroll_into_view_if_needed()
        expect(stage.locator("img:visible")).to_have_count(2)
        for panel in stage.evaluate(PANELS):
            assert panel["beyond"] < 1 and panel["width"] > 600


def test_no_chapter_names_a_panel_by_its_side():
    for chapter in CHAPTERS:
        text = (ROOT / f"chapters/{chapter}.ipynb").read_text(encoding="utf-8")
        assert not re.search(r"([Ll]eft|[Rr]ight)(-hand)? (panel|plot|picture)", text), chapter


def test_no_frame_is_cut_through_its_ink(built):
    n_cut = 0
    for chapter in CHAPTERS:
        page = (built / f"chapters/{chapter}.html").read_text(encoding="utf-8")
        for folder, described in re.findall(
            r'data-frames="../(.*?)"><script.*?>(.*?)</script', page
        ):
            for number, frame in enumerate(json.loads(described)["frames"]):
                if frame["seam"]:
                    picture = np.asarray(Image.open(built / folder / f"{number}.webp").convert("L"))
                    assert picture[:, round(frame["seam"] * picture.shape[1])].min() > 200, folder
                    n_cut += 1
    assert n_cut


def test_the_still_picture_shows_in_print_and_without_javascript(browser, page, site):
    explorer = open_first(page, site + START)
    expect(explorer.locator("> img")).to_be_hidden()
    page.emulate_media(media="print")
    expect(explorer.locator("> img")).to_be_visible()
    expect(explorer.locator("input").first).to_be_hidden()
    with browser.new_context(java_script_enabled=False) as context:
        plain = context.new_page()
        plain.goto(site + START)
        expect(plain.locator(".explorer > img").first).to_be_visible()


def test_the_site_with_every_frame_is_under_150_mb(built):
    """On the thin grid, an explorer's other frames are taken to be as large as those it has."""
    total = 0
    for path in built.rglob("*"):
        if path.parent.name == "_explorers":
            grid = book_pictures.full_grid(view_of(path.name.partition("-")[0]))
            sizes = [frame.stat().st_size for frame in path.iterdir()]
            total += np.mean(sizes) * math.prod(map(len, grid.values()))
        # Sphinx's own cache, .doctrees, is not published.
        elif path.is_file() and not {"_explorers", ".doctrees"} & set(path.parts):
            total += path.stat().st_size
    assert total < 150e6


def test_a_frame_is_not_cut_between_an_axis_and_its_label(tmp_path):
    def draw(first, second, n):
        second.set_yticks([0, n], ["wide labels", "of the ticks"])
        second.set_ylabel("which lies left of the middle", color="red", labelpad=10)

    view = widgets.View(draw, {"n": widgets.Choice("n", 1, [1])}, panels=2)
    book_pictures.write_frames(view, {"n": [1]}, tmp_path)
    (frame,) = json.loads((tmp_path / "frames.json").read_bytes())["frames"]
    picture = np.asarray(Image.open(tmp_path / "0.webp").convert("RGB"), int)
    red = np.flatnonzero((picture[..., 0] - picture[..., 1] > 100).any(axis=0)) / picture.shape[1]
    assert frame["seam"] <= red.min() < red.max() < 0.5


DRAW = """
import book_frames
print(list(book_frames.draw_missing(["lambert_branches"], "thin")))
"""


def test_frames_are_drawn_again_only_when_code_that_they_use_has_changed(tmp_path):
    for folder in ("amplify_edu", "chapters/amplify_book", "docs/_ext"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("*.nb?"))

    def draws():
        code = f"import sys; sys.path[:0] = ['.', 'chapters', 'docs/_ext']{DRAW}"
        said = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
        return {"[]": False, "[('lambert_branches', None)]": True}[said.strip()]

    def frame():
        (only,) = tmp_path.glob("docs/_frames/*/0.webp")
        return only.read_bytes()

    def append(name, line):
        with (tmp_path / name).open("a", encoding="utf-8") as file:
            file.write(line)

    assert draws()
    before = frame()
    append("chapters/amplify_book/ch01_choc_kale/explorers.py", "# another chapter\n")
    assert not draws()
    append("chapters/amplify_book/ch06_lambert_w/explorers.py", "lambda: figures.hold_timeline\n")
    assert draws()
    append("chapters/amplify_book/ch04_holding/diagrams.py", "# reached by its name alone\n")
    assert draws()
    append("amplify_edu/figures/style.py", "RC['lines.linewidth'] = 5\n")
    assert draws() and frame() != before
