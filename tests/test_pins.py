"""pyproject.toml says what the package needs, and Binder installs the versions that it pins."""

import ast
import json
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
PLAIN, EXTRAS = SETTINGS["project"]["dependencies"], SETTINGS["project"]["optional-dependencies"]
DECLARED = [*PLAIN, *(line for extra in EXTRAS.values() for line in extra)]
PINS = dict(pin.split("==") for pin in SETTINGS["tool"]["uv"]["constraint-dependencies"])


def names(requirements):
    return {Requirement(line).name for line in requirements}


def test_binder_pins_the_tested_version_of_all_but_what_its_base_image_owns():
    text = (ROOT / "binder/requirements.txt").read_text(encoding="utf-8")
    wanted = names([*PLAIN, *EXTRAS["gym"]]) - {"jupyterlab", "ipython"}
    assert re.findall(r"^[^#\n].*", text, re.M) == [f"{x}=={PINS[x]}" for x in sorted(wanted)]


def test_binder_opens_a_page_that_exists():
    workspace = json.loads((ROOT / "binder/workspace.json").read_bytes())["data"]
    current = workspace["layout-restorer:data"]["main"]["current"]
    assert (ROOT / workspace[current]["data"]["path"]).is_file()


def test_every_dependency_has_a_tested_version_within_its_bounds():
    groups = [line for group in SETTINGS["dependency-groups"].values() for line in group]
    for requirement in map(Requirement, [*DECLARED, *groups]):
        if requirement.name != "amplify-edu":
            assert PINS[requirement.name] in requirement.specifier, requirement


def test_the_package_declares_everything_that_it_imports():
    imported = set()
    for path in ROOT.glob("amplify_edu/**/*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.split(".")[0])
    imported -= {*sys.stdlib_module_names, "amplify_edu"}
    providers = packages_distributions()
    needed = {canonicalize_name(providers.get(module, [module])[0]) for module in imported}
    assert "numba" in needed and needed - names(DECLARED) == set()
