"""Replay a Binder build without Docker, then visit it: ``.ci/run binder``.

repo2docker writes the Dockerfile. Its steps then run in a micromamba environment with
the Jupyter versions of repo2docker's lock, as an ordinary user, on what git has committed.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests" / "browser"))
import jupyter_lab  # noqa: E402

#: The packages between a notebook and its reader, which get the versions of repo2docker's lock.
JUPYTER = r"python|pip|ipy.*|jupyter.*|notebook.*|nb.*|widgets.*|comm|pyzmq|tornado|traitlets"
REPO2DOCKER = "jupyter-repo2docker==2026.4.0"
#: A chapter of each part.
AT_LAUNCH = ["chapters/04-aggregation.ipynb", "chapters/12b-certificates.ipynb"]
#: A kernel from each part of the library.
SAMPLE = """
import amplify_edu as ae
ae.solve(ae.ChocKale().mdp(0.9))
ae.q_learning(ae.ChocKale(), runs=2)
ae.plan(ae.sticky_doors())
"""


def run(*command: object, **options: Any) -> str:
    """Run a command, and show what it printed only if it fails."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True} | options
    done = subprocess.run(list(map(str, command)), **options)
    if done.returncode:
        raise SystemExit(f"{done.stdout[-6000:]}\nfailed: {' '.join(map(str, command))}")
    return done.stdout


def base_packages(scratch: Path, repository: Path) -> list[str]:
    """Check that repo2docker picks up binder/, and return the packages of its base image."""
    tool = scratch / "repo2docker"
    run("uv", "venv", "--no-project", tool, cwd=scratch)
    run("uv", "pip", "install", "--python", tool, REPO2DOCKER, cwd=scratch)
    dockerfile = run(tool / "bin/repo2docker", "--no-build", repository)
    runtime = (repository / "binder/runtime.txt").read_text(encoding="ascii").strip()
    version = runtime.removeprefix("python-")
    for step in ('pip install --no-cache-dir -r "binder/requirements.txt"', "./binder/postBuild"):
        assert step in dockerfile, f"repo2docker does not run {step}:\n{dockerfile}"
    assert f"py-{version.replace('.', '-2e')}" in dockerfile.replace("-2d", "-"), dockerfile
    # A mirror of conda-forge may lack the lock's other versions, and the offline button.
    lock = next(tool.rglob(f"environment.py-{version}-linux-64.lock")).read_text(encoding="utf-8")
    locked = dict(re.findall(r"/([^/\s]+)-([^-\s]+)-[^-\s]+\.(?:conda|tar\.bz2)", lock))
    del locked["jupyter-offlinenotebook"]
    print(*(f"{x} {locked[x]}" for x in ("python", "jupyterlab", "ipykernel")), sep=", ")
    return [f"{name}=={at}" for name, at in locked.items() if re.fullmatch(JUPYTER, name)]


def as_visitor(home: Path, prefix: Path) -> dict[str, Any]:
    """Return the subprocess options of Binder's user, who owns the home and the environment."""
    settings = re.compile(r"CERT|CA_BUNDLE|PROXY|^PIP_(INDEX_URL|DEFAULT_TIMEOUT)$", re.I)
    environment = {name: value for name, value in os.environ.items() if settings.search(name)}
    environment |= {"HOME": str(home), "PATH": f"{prefix}/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}
    options: dict[str, Any] = {"cwd": home, "env": environment | {"NB_PYTHON_PREFIX": str(prefix)}}
    if os.geteuid() == 0:
        run("chown", "-R", "nobody:nogroup", home, prefix)
        options |= {"user": "nobody", "group": "nogroup", "extra_groups": []}
    return options


def round_times(*folders: Path) -> None:
    """Cut every file's time to whole seconds, as packing it into an image's layer does."""
    for path in (path for folder in folders for path in folder.rglob("*")):
        seconds = int(path.lstat().st_mtime)
        os.utime(path, (seconds, seconds), follow_symlinks=False)


def compiled(home: Path) -> dict[Path, int]:
    """Return when each file of numba's cache was written. Compiling again reuses the names."""
    return {path: path.stat().st_mtime_ns for path in home.rglob("*.nb[ic]")}


def visit(home: Path, visitor: dict[str, Any]) -> None:
    """Open /lab as Binder does, run the start page, move its slider, and save it."""
    command = ["jupyter-lab", "--ServerApp.default_url=/lab"]
    with jupyter_lab.running(command, home, **visitor) as lab, sync_playwright() as playwright:
        page = jupyter_lab.new_page(jupyter_lab.launch(playwright))
        window = jupyter_lab.Window(page, lab, "lab")
        expect(page.locator(".jp-Notebook h1").first).to_contain_text("Start here")
        window.run_all()
        window.nudge(window.explorers.first)
        kinds = {kind for output in window.save() for kind in output.get("data", {})}
    assert "image/png" in kinds and not any("widget" in kind for kind in kinds), kinds


def replay(scratch: Path) -> None:
    """Build in ``scratch``, and check the result."""
    home, prefix = scratch / "home", scratch / "notebook"
    scratch.chmod(0o755)
    run("git", "clone", "--quiet", "--no-hardlinks", ROOT, home)
    packages = base_packages(scratch, home)
    print("repo2docker picks up runtime.txt, requirements.txt and postBuild", flush=True)
    # Copies, since the visitor is about to own these files, and a link would share them.
    create = ["micromamba", "create", "--yes", "--always-copy", "--channel", "conda-forge"]
    run(*create, "--prefix", prefix, *packages)
    jupyter_lab.write_settings(home / ".jupyter")
    visitor = as_visitor(home, prefix)
    run("pip", "install", "--no-cache-dir", "-r", "binder/requirements.txt", **visitor)
    # postBuild has not yet installed the package, which must know its version to be imported.
    run("pip", "install", "--no-cache-dir", "--no-deps", "--editable", ".", **visitor)
    # An image is built on one machine and runs on another, so start from another CPU's cache.
    run("env", "NUMBA_CPU_NAME=generic", "NUMBA_CPU_FEATURES=", "python", "-c", SAMPLE, **visitor)
    foreign = compiled(home)
    report = run("./binder/postBuild", **visitor)
    print(*re.findall(r"^\d\d[a-z]?-.* MB$", report, re.M), sep="\n", flush=True)
    round_times(home, prefix)
    warm = compiled(home)
    assert foreign and foreign.keys() < warm.keys(), "postBuild left no cache of its own"
    print(run("pip", "check", **visitor), end="", flush=True)
    run("python", "binder/warm.py", *AT_LAUNCH, **visitor)
    visit(home, visitor)
    again = sorted(path.name for path, _ in compiled(home).items() - warm.items())
    assert not again, f"these had to compile after the warm-up: {again}"
    print(f"With file times in whole seconds, the {len(warm)} files of numba's cache still serve")
    print("Binder opens on the start page, its slider works, and a save keeps its pictures")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="binder-") as folder:
        replay(Path(folder))
