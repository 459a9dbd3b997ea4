"""What every chapter owes its reader, read off the committed notebook."""

import ast
import base64
import importlib
import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CHAPTERS = sorted(ROOT.glob("chapters/*.ipynb"))
every_chapter = pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
NUMBER = re.compile(r"\d+\.?\d*(?:e[-+]?\d+)?")


def cells(path, kind):
    notebook = json.loads(path.read_text(encoding="utf-8"))
    return [cell for cell in notebook["cells"] if cell["cell_type"] == kind]


def text(path, kind):
    return "\n".join("".join(cell["source"]) for cell in cells(path, kind))


def outputs(path):
    return [output for cell in cells(path, "code") for output in cell["outputs"]]


def printed(path):
    parts = (o.get("text") or o.get("data", {}).get("text/plain", "") for o in outputs(path))
    return "\n".join("".join(part) for part in parts)


@every_chapter
def test_it_was_run_from_top_to_bottom_without_a_complaint(path):
    counts = [cell["execution_count"] for cell in cells(path, "code")]
    assert counts == list(range(1, len(counts) + 1))
    assert not [
        o for o in outputs(path) if o["output_type"] == "error" or o.get("name") == "stderr"
    ]
    assert not re.search(r"\r|\x1b| at 0x|site-packages|<Axes", printed(path))


@every_chapter
def test_every_picture_shows_without_a_kernel_and_is_described(path):
    assert "widget-view" not in path.read_text(encoding="utf-8")
    pictures = [o for o in outputs(path) if "image/png" in o.get("data", {})]
    assert pictures
    assert all(len(o["metadata"]["image/png"]["alt"]) > 20 for o in pictures)


@every_chapter
def test_it_has_explorers_each_with_an_answer(path):
    explorers = re.findall(r"^widgets\.\w+\(", text(path, "code"), re.M)
    assert len(explorers) >= (1 if path.stem[:2] in ("00", "15") else 2)
    assert text(path, "markdown").count("<details>") >= len(explorers)
    # In JupyterLab, text that follows a folded answer in its cell looks like the answer.
    for cell in cells(path, "markdown"):
        assert not "".join(cell["source"]).partition("</details>")[2].strip()


@every_chapter
def test_no_section_is_empty(path):
    whole = "\n".join(
        "".join(cell["source"]) if cell["cell_type"] == "markdown" else "code"
        for cell in json.loads(path.read_bytes())["cells"]
    )
    pairs = re.findall(r"^(#+) (.*)\n+(?=(#+) )", whole, re.M)
    assert [title for level, title, following in pairs if following <= level] == []


@every_chapter
def test_its_links_lead_somewhere(path):
    targets = re.findall(r"\]\(([^)#\s]+)", text(path, "markdown"))
    assert not [t for t in targets if "://" not in t and not (path.parent / t).exists()]


@every_chapter
def test_it_uses_public_names_only_and_no_plotting_library(path):
    modules = {"ae": importlib.import_module("amplify_edu")}
    for name in ("claims", "course", "figures", "widgets"):
        modules[name] = importlib.import_module(f"amplify_edu.{name}")
    for node in ast.walk(ast.parse(text(path, "code"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not re.search(r"matplotlib|ipywidgets|amplify_edu\.", ast.unparse(node))
        if isinstance(node, ast.ImportFrom) and node.module == "amplify_edu":
            assert {alias.name for alias in node.names} <= {*modules, *modules["ae"].__all__}
        if isinstance(node, ast.Attribute):
            assert not re.match(r"_[a-z]", node.attr)
            if isinstance(node.value, ast.Name) and node.value.id in modules:
                assert node.attr in modules[node.value.id].__all__


@every_chapter
def test_every_decimal_in_the_prose_stands_in_a_cell_or_its_output(path):
    """A coarse net, which catches a result that changed under its sentence."""
    names = r"(?:Sections?|Propositions?|Appendix|Python|Lemma|Theorem) [A-Z\d.]+(?: and [\d.]+)?"
    prose = re.sub(names, "", text(path, "markdown"))
    known = {float(x) for x in NUMBER.findall(text(path, "code") + "\n" + printed(path))}
    missing = set()
    for number, percent in re.findall(r"(?<![\w.])(\d+\.\d+)(\\?%)?", prose):
        slack = 0.5001 * 10.0 ** -len(number.split(".")[1])
        scales = (1, 100) if percent else (1,)
        if not any(abs(scale * x - float(number)) <= slack for x in known for scale in scales):
            missing.add(number)
    assert not missing


def test_the_readme_shows_the_books_first_picture():
    first = next(o for o in outputs(CHAPTERS[0]) if "image/png" in o.get("data", {}))
    picture = base64.b64decode("".join(first["data"]["image/png"]))
    assert (ROOT / "docs/first-picture.png").read_bytes() == picture
