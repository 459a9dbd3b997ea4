"""The shape of the package: which part may import which."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "amplify_edu"
MATHEMATICS = {"decision", "amplification", "generalization"}
MAY_IMPORT = {
    "decision": set(),
    "amplification": {"decision"},
    "generalization": set(),
    "claims": MATHEMATICS,
    "figures": MATHEMATICS,
    "widgets": MATHEMATICS | {"figures"},
    "course": set(),
}
# A report draws itself when a notebook displays it, and not before.
EXCEPTIONS = {("amplification/report.py", "figures")}


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level == 2:
            names = [node.module] if node.module else [alias.name for alias in node.names]
            yield from (name.split(".")[0] for name in names)


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_run_one_way(package):
    found = {
        (f"{package}/{path.name}", other)
        for path in (PACKAGE / package).glob("*.py")
        for other in imported_packages(path)
        if other in MAY_IMPORT and other not in {package, *MAY_IMPORT[package]}
    }
    assert found <= EXCEPTIONS


def test_the_mathematics_loads_no_plotting_and_no_jupyter():
    script = "import sys, amplify_edu, amplify_edu.claims; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], encoding="utf-8").split()
    heavy = re.compile("matplotlib|ipywidgets|IPython|ipykernel|jupyter|nbformat|gymnasium")
    assert "numba" in loaded and not list(filter(heavy.match, loaded))
