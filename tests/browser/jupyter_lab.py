"""A real Chromium, and a real JupyterLab on this machine's loopback address."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import nbformat
from playwright.sync_api import expect

LAPTOP = {"width": 1366, "height": 768}
#: Without these, the browser and the server would look for updates on the internet.
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
FLAGS = ["--no-browser", "--expose-app-in-browser", "--LabApp.extension_manager=readonly"]
#: Generous, since the browser may share its cores with other tests.
PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)


def find_browser():
    names = os.environ.get("AMPLIFY_BROWSER"), "chromium", "chromium-browser", "google-chrome"
    return next(filter(None, map(shutil.which, filter(None, names))), None)


def launch(playwright):
    return playwright.chromium.launch(executable_path=find_browser(), args=QUIET)


def new_page(browser):
    page = browser.new_page(viewport=LAPTOP)
    page.set_default_timeout(PATIENCE_MS)
    return page


def write_notebook(path, source):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    cells = [nbformat.v4.new_code_cell(source)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), path)


def write_settings(config):
    """Fetch no news, and follow the browser's light or dark theme."""
    settings = config / "lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True, exist_ok=True)
    (settings / "notification.jupyterlab-settings").write_bytes(b'{"fetchNews": "false"}')
    (settings / "themes.jupyterlab-settings").write_bytes(b'{"adaptive-theme": true}')


@dataclass
class Lab:
    url: str
    token: str
    workspace: Path


def find_listening(home):
    """Jupyter logs that it runs, then writes its address, and only then listens there."""
    try:
        info = json.loads(next(home.rglob("jpserver-*.json")).read_bytes())
        socket.create_connection((info["hostname"], info["port"]), timeout=10).close()
    except (StopIteration, ValueError, OSError):
        return None
    return Lab(info["url"], info["token"], Path(info["root_dir"]))


@contextmanager
def running(command, home, **options):
    """Run a JupyterLab command whose runtime folder lies somewhere in ``home``."""
    with socket.create_server(("127.0.0.1", 0)) as probe:  # Binder's server misreports --port=0
        command = [*command, *FLAGS, f"--port={probe.getsockname()[1]}"]
    log = home / "lab.log"
    with log.open("wb") as stream:
        server = subprocess.Popen(command, stdout=stream, stderr=stream, **options)
    try:
        deadline = time.monotonic() + 180
        while (lab := find_listening(home)) is None:
            assert server.poll() is None and time.monotonic() < deadline, log.read_bytes()
            time.sleep(0.2)
        yield lab
    finally:
        server.terminate()
        server.wait(60)


def isolated(home):
    """Return an environment in which Jupyter keeps all its files in ``home``."""
    folders = {f"JUPYTER_{kind}_DIR": str(home / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    return os.environ | folders


def serve(home):
    """Run ``amplify-edu lab`` on a new workspace, apart from this user's own Jupyter."""
    write_settings(home / "CONFIG")
    command = [Path(sys.executable).with_name("amplify-edu"), "lab", home / "course"]
    return running(command, home, env=isolated(home))


class Window:
    """JupyterLab in a page, with one notebook open at a time."""

    PANEL = "window.jupyterapp?.shell.currentWidget"

    def __init__(self, page, lab, route=""):
        self.page, self.workspace = page, lab.workspace
        self.explorers = page.locator(".amplify-explorer")
        page.goto(f"{lab.url}{route}?token={lab.token}")
        self.wait_for_kernel()

    def wait_for_kernel(self):
        kernel = f"{self.PANEL}?.sessionContext?.session?.kernel"
        self.page.wait_for_function(f"{self.PANEL}?.isRevealed && {kernel}?.status === 'idle'")

    @property
    def file(self):
        return self.workspace / self.page.evaluate(f"{self.PANEL}.context.path")

    def command(self, name, **arguments):
        script = "call => window.jupyterapp.commands.execute(...call).then(() => {})"
        self.page.evaluate(script, [name, arguments])

    def open(self, path):
        """Close what is open without saving, stop its kernel, and read ``path`` from the disk."""
        self.page.evaluate("""async () => {
            for (const panel of [...jupyterapp.shell.widgets('main')]) panel.dispose();
            await jupyterapp.serviceManager.sessions.shutdownAll();
        }""")
        expect(self.page.locator(".jp-Notebook")).to_have_count(0)
        self.command("docmanager:open", path=path)
        self.wait_for_kernel()

    def run_all(self):
        self.command("notebook:run-all-cells")
        self.visit_every_cell()

    def visit_every_cell(self):
        """Cells out of sight are rendered only when they scroll into view."""
        self.page.evaluate(f"""async () => {{
            for (const cell of {self.PANEL}.content.widgets) {{
                await {self.PANEL}.content.scrollToCell(cell);
                await new Promise(requestAnimationFrame);
            }}
        }}""")

    def save(self):
        """Save the notebook, and return the outputs that reached the disk."""
        before = self.file.stat().st_mtime_ns
        self.command("docmanager:save")
        assert self.file.stat().st_mtime_ns != before, "the notebook was not saved"
        cells = json.loads(self.file.read_bytes())["cells"]
        return [output for cell in cells for output in cell.get("outputs", [])]

    def nudge(self, explorer):
        """Move an explorer's first control as far as it goes, and see the picture change."""
        # JupyterLab 4.4 hides the cells that are out of sight, so only it can scroll to one.
        explorer.evaluate(f"""explorer => {{
            const notebook = {self.PANEL}.content;
            return notebook.scrollToCell(notebook.widgets.find(x => x.node.contains(explorer)));
        }}""")
        picture, control = explorer.locator("img"), explorer.locator(".noUi-handle, select").first
        before, source = picture.screenshot(), picture.get_attribute("src")
        if control.evaluate("element => element.tagName") == "SELECT":
            control.select_option(index=int(control.evaluate("menu => menu.selectedIndex") == 0))
        else:
            now, top = (control.get_attribute(f"aria-value{x}") for x in ("now", "max"))
            control.press("Home" if now == top else "End")
        expect(picture).not_to_have_attribute("src", source)
        assert picture.screenshot() != before, "the picture did not change"
