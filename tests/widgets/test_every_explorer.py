import ast
import inspect
import json
import re
from pathlib import Path

import pytest
import reading

from amplify_edu import widgets

NAMES = [name for name in dir(widgets) if name not in widgets.__all__]
CHAPTERS = sorted((Path(__file__).parents[2] / "chapters").glob("*.ipynb"))
#: Numbers that name a part of the book or of a paper, and not a setting.
REFERENCE = re.compile(
    r"\]\([^)]*\)|\b(chapter|section|theorem|lemma|proposition|corollary|definition|assumption"
    r"|example|figure|equation)s? \d+[bcd]?(\.\d+)?",
    re.I,
)
NUMBER = re.compile(r"(?<![\w.^])-?\d+(?:,\d{3})*(?:\.\d+)?(?![\d%]|\\%|\.\d)")


def ends(control):
    return control.options[0][1], control.options[-1][1]


def prose_after(name):
    """Yield the Markdown cell that follows each use of an explorer."""
    for path in CHAPTERS:
        cells = json.loads(path.read_bytes())["cells"]
        for cell, following in zip(cells, cells[1:], strict=False):
            if cell["cell_type"] == "code" and f"widgets.{name}(" in "".join(cell["source"]):
                yield reading.source(following)


def unpromised(view, prose):
    """Map each number of the prose that the site might skip to the controls that stop at it."""
    found = {}
    for text in NUMBER.findall(REFERENCE.sub("", prose)):
        number = float(text.replace(",", ""))
        keys = [key for key, control in view.controls.items() if number in control.options]
        if keys and not any(number in view.promised(key) for key in keys):
            found[text] = keys
    return found


def pasted(name):
    """Run an explorer's source as a reader's only cell, and return what the cell shows."""
    *cell, last = widgets.source(getattr(widgets, name)).split("\n")
    namespace = {"__name__": "__main__"}
    exec("\n".join(cell), namespace)
    return eval(last, namespace)


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_pasted_into_a_cell_every_control_works_at_both_ends_and_reset_undoes_it(name):
    explorer = pasted(name)
    first, defaults = (explorer.picture, explorer.numbers), explorer.values

    def drawn(values):
        explorer.set(**defaults | values)
        assert explorer.numbers and not re.search(r"\bnan\b", explorer.numbers)
        return explorer.picture

    for key, control in explorer.controls.items():
        pictures = (drawn({key: x}) for x in ends(control) if x != defaults[key])
        assert any(x != first[0] for x in pictures), f"{key} does not change the picture"
        assert control.description
    for end in (0, -1):
        drawn({key: ends(control)[end] for key, control in explorer.controls.items()})
    explorer.reset()
    assert (explorer.picture, explorer.numbers) == first


@pytest.mark.parametrize("name", NAMES)
def test_no_two_helpers_in_its_source_share_a_name(name):
    scope = ast.parse(widgets.source(getattr(widgets, name))).body
    assigned = [ast.unparse(x.targets[0]) for x in scope if isinstance(x, ast.Assign)]
    names = assigned + [x.name for x in scope if hasattr(x, "name")]
    assert name in names and len(names) == len(set(names))


@pytest.mark.parametrize("name", NAMES)
def test_the_site_keeps_every_setting_that_the_chapter_names(name):
    view, prose = inspect.unwrap(getattr(widgets, name))(), list(prose_after(name))
    assert prose, "it stands in no chapter"
    assert unpromised(view, "\n".join(prose)) == {}, "add each number to the View's `tried`"


def test_a_setting_that_is_named_and_not_tried_is_found():
    controls = {"k": widgets.Slider("k", 5, 1, 20), "noise": widgets.Slider("σ", 0.1, 0, 1, 0.1)}
    view = widgets.View(print, controls, tried={"k": [8]})
    prose = "Set $k = 8$, then 12 and 20, at noise 0.3. It earns 250, or 7% more (Theorem 2)."
    assert unpromised(view, prose) == {"12": ["k"], "0.3": ["noise"]}
