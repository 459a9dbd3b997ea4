"""What every chapter owes its reader, read off the committed notebook."""

import ast
import base64
import builtins
import importlib
import re
import symtable
from pathlib import Path

import numbering
import pytest
import reading
import ties
from reading import cells, source, text

ROOT = Path(__file__).parents[2]
PAGES = sorted(ROOT.glob("chapters/*.ipynb"))
GLOSSARY, BIBLIOGRAPHY = (
    ROOT / "chapters/16-glossary.ipynb",
    ROOT / "chapters/17-bibliography.ipynb",
)
CHAPTERS = [path for path in PAGES if path not in (GLOSSARY, BIBLIOGRAPHY)]
#: The start page and the list of claims are no lectures.
LECTURES = [path for path in CHAPTERS if path.stem[:2] not in ("00", "15")]
every_page = pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
every_chapter = pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
every_lecture = pytest.mark.parametrize("path", LECTURES, ids=lambda path: path.stem)
PLACES = numbering.places(ROOT / "chapters")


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
        assert not source(cell).partition("</details>")[2].strip()


@every_chapter
def test_no_section_is_empty(path):
    whole = "\n".join(
        source(cell) if cell["cell_type"] == "markdown" else "code" for cell in cells(path)
    )
    pairs = re.findall(r"^(#+) (.*)\n+(?=(#+) )", whole, re.M)
    assert [title for level, title, following in pairs if following <= level] == []


@every_page
def test_its_links_lead_somewhere(path):
    targets = re.findall(r"\]\(([^)#\s]+)", text(path, "markdown"))
    assert not [t for t in targets if "://" not in t and not (path.parent / t).exists()]


@every_page
def test_a_link_to_a_section_names_its_heading(path):
    for name, anchor in re.findall(r"\]\(([\w-]+\.ipynb)#([^)]+)\)", text(path, "markdown")):
        headings = re.findall(r"^#+ (.*)", text(path.parent / name, "markdown"), re.M)
        assert anchor in [heading.replace(" ", "-") for heading in headings]


@every_page
def test_each_citation_leads_to_the_section_that_lists_it(path):
    listed = set()
    for section in text(BIBLIOGRAPHY, "markdown").split("\n## "):
        anchor = section.partition("\n")[0].replace(" ", "-")
        listed |= {(label, anchor) for label in re.findall(r"^- \*\*(.*?)\.\*\*", section, re.M)}
    assert set(reading.CITATION.findall(text(path, "markdown"))) <= listed


@every_lecture
def test_it_opens_with_what_the_reader_will_be_able_to_do(path):
    assert "you will be able to" in text(path, "markdown").partition("\n## ")[0]


@every_lecture
def test_its_main_line_is_at_most_3000_words(path):
    assert reading.words(reading.main_line(path)) <= 3000


@every_lecture
def test_it_has_a_diagram_questions_and_sources(path):
    assert reading.diagrams(path)
    assert len(reading.questions(path)) >= 3
    assert len(reading.sources(path)) >= 3


@every_lecture
def test_its_checks_take_one_line(path):
    assert "claims.check(" not in text(path, "code")


@every_lecture
def test_it_marks_about_20_slides_and_each_fits(path):
    deck = reading.slides(path)
    assert 15 <= len(deck) <= 26
    assert [source(slide[0])[:60] for slide in deck if reading.slide_lines(slide) > 16] == []
    assert [source(cell) for slide in deck for cell in slide if cell.get("outputs") == []] == []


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
                module = modules[node.value.id]
                assert node.attr in (
                    module.__all__ if node.value.id in ("ae", "course") else dir(module)
                )


@every_chapter
def test_every_decimal_in_the_prose_is_tied_to_the_cell_that_computes_it(path):
    """nbval then evaluates the ties: see ``chapters/conftest.py``."""
    whole = ["".join(cell["source"]) for cell in cells(path, "markdown")]
    assert [(cell[:50], loose) for cell in whole if (loose := ties.loose_ends(cell))] == []


@every_page
def test_its_results_and_equations_are_numbered_in_order(path):
    prose, chapter = text(path, "markdown"), path.stem.partition("-")[0].removeprefix("0")
    results = [number for _, number, _ in numbering.RESULT.findall(prose)]
    for numbers in (results, numbering.TAG.findall(prose)):
        assert numbers == [f"{chapter}.{i + 1}" for i in range(len(numbers))]
    assert prose.count("\\tag{") == len(numbering.TAG.findall(prose))


@every_page
def test_each_mention_of_a_number_links_to_its_place(path):
    for cell in map(source, cells(path, "markdown")):
        assert set(numbering.MENTION.findall(cell)) - set(PLACES) == set()
        assert numbering.linked(cell, PLACES) == cell, "run .ci/refresh.py"


@every_chapter
def test_drawing_and_asserts_are_collapsed_under_a_line_that_says_what_they_do(path):
    for cell in cells(path, "code"):
        code = source(cell)
        if reading.is_collapsed(cell):
            assert code.startswith("# ") and cell["metadata"]["jupyter"]["source_hidden"]
            continue
        for node in ast.walk(ast.parse(code)):
            assert not isinstance(node, ast.Assert), code
            if isinstance(node, ast.Call) and ast.unparse(node.func).startswith("figures."):
                assert node.lineno == node.end_lineno, code


@every_chapter
def test_the_code_that_is_shown_needs_none_that_is_collapsed(path):
    """The PDF has only the code that is shown."""
    known = set(dir(builtins)) | {"display"}
    for cell in cells(path, "code"):
        if not reading.is_collapsed(cell):
            tables = [symtable.symtable(source(cell), path.name, "exec")]
            known |= {x.get_name() for x in tables[0].get_symbols() if x.is_local()}
            for table in tables:
                used = {x.get_name() for x in table.get_symbols() if x.is_global()}
                assert used <= known, source(cell)
                tables += table.get_children()


def test_the_readme_shows_the_books_first_picture():
    first = next(o for o in outputs(CHAPTERS[0]) if "image/png" in o.get("data", {}))
    picture = base64.b64decode("".join(first["data"]["image/png"]))
    assert (ROOT / "docs/first-picture.png").read_bytes() == picture
