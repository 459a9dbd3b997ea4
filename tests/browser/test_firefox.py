"""The site and the marking page in stock Firefox, which Playwright cannot drive. Marionette can."""

import os
import shutil
import socket

import pytest
import site_checks
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from tests.grading.classroom import A, B, Classroom, without_processes

PATIENCE = 120  # seconds


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def firefox(downloads, tmp_path_factory):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        (pytest.fail if os.environ.get("AMPLIFY_REQUIRE_BROWSER") else pytest.skip)("no Firefox")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    prefs = {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
    log = str(tmp_path_factory.mktemp("firefox") / "gecko.log")
    firefox = Marionette(
        bin=program, app="fxdesktop", port=port, headless=True, prefs=prefs, gecko_log=log
    )
    try:
        firefox.start_session()
        firefox.timeout.implicit = firefox.timeout.script = PATIENCE
        firefox.set_window_rect(width=1280, height=800)
        yield firefox
    finally:
        firefox.cleanup()


def find(firefox, selector):
    return firefox.find_element(By.CSS_SELECTOR, selector)


def evaluate(firefox, expression):
    return firefox.execute_script(f"return {expression}", sandbox=None)


def wait_for(firefox, expression):
    Wait(firefox, PATIENCE).until(lambda _: evaluate(firefox, expression), message=expression)


def press(firefox, key):
    firefox.actions.sequence("key", "keyboard").send_keys(key).perform()


def move_the_focused_slider(firefox):
    explorer = "document.activeElement.closest('.explorer')"
    picture = f"{explorer}.querySelector('.explorer-stage img')"
    wait_for(firefox, f"{picture}?.naturalWidth")
    before = evaluate(firefox, f"{picture}.src")
    is_lowest = evaluate(firefox, "document.activeElement.value") == "0"
    press(firefox, Keys.ARROW_RIGHT if is_lowest else Keys.ARROW_LEFT)
    wait_for(firefox, f"{picture}?.naturalWidth && {picture}.src !== '{before}'")


def test_a_chapter_is_typeset_its_code_unfolds_and_its_explorer_moves(firefox, site):
    firefox.navigate(f"{site}chapters/04-aggregation.html")
    evaluate(firefox, "MathJax.startup.promise.then(() => document.fonts.ready).then(() => 0)")
    code = find(firefox, ".collapsed-code pre")
    assert not evaluate(firefox, "document.querySelector('.collapsed-code pre').checkVisibility()")
    find(firefox, ".collapsed-code summary").send_keys(Keys.ENTER)
    assert code.text.startswith("# ")
    evaluate(firefox, "document.querySelectorAll('article details').forEach(x => x.open = true)")
    assert [
        x for script in site_checks.ON_A_LAPTOP for x in evaluate(firefox, f"({script})()")
    ] == []
    evaluate(firefox, "document.querySelector('.explorer input').focus()")
    move_the_focused_slider(firefox)


def test_search_finds_a_chapter(firefox, site):
    firefox.navigate(f"{site}search.html?q=holding")
    assert "chapters/04-aggregation" in find(firefox, "ul.search a").get_attribute("href")


def test_a_lecture_goes_by_keys(firefox, site):
    firefox.navigate(f"{site}slides/04-aggregation.html")
    find(firefox, "body.fitted")
    number = int(find(firefox, ".slide:has(input)").get_attribute("id"))
    evaluate(firefox, f"document.getElementById({number}).scrollIntoView()")
    press(firefox, Keys.TAB)
    move_the_focused_slider(firefox)
    press(firefox, Keys.ESCAPE)
    press(firefox, Keys.ARROW_LEFT)
    wait_for(firefox, f"location.hash === '#{number - 1}'")


def test_a_mark_outlasts_a_reload_and_reaches_the_grades(firefox, downloads, tmp_path, monkeypatch):
    without_processes(monkeypatch)
    room = Classroom(tmp_path)
    room.hand_in(A, B, proof=r"By $\gamma^k \le 1$.")
    room.grade()
    firefox.navigate((room.out / "written.html").as_uri())
    assert find(firefox, ".text mjx-container svg").rect["width"] > 20
    find(firefox, "article[data-id='502'] input").send_keys("3.5", Keys.TAB)
    firefox.refresh()
    firefox.find_element(By.XPATH, "//button[contains(., 'Save marks')]").click()
    # Firefox holds the name with an empty file while it writes.
    saved = Wait(firefox, PATIENCE).until(
        lambda _: [x for x in downloads.glob("*.csv") if x.stat().st_size]
    )
    grades = room.grade("--marks", *saved)
    assert (grades["501"]["proof"], grades["502"]["proof"]) == ("", "3.5")
