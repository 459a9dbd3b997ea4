"""The checks on a chapter's numbers and links can fail."""

import re
from pathlib import Path

import numbering
import pytest
import reading
import ties
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

CHAPTERS = sorted((Path(__file__).parents[2] / "chapters").glob("*.ipynb"))[:-2]
NO_HISTORY = Config({"HistoryManager": {"enabled": False}})


def run(*cells):
    """Run (kind, text) pairs as a chapter, and return its broken ties."""
    shell, found = InteractiveShell(config=NO_HISTORY), []
    checker = ties.Checker([{"cell_type": kind, "source": text} for kind, text in cells])

    def execute(code, user_expressions, **_):
        return {"content": {"user_expressions": shell.user_expressions(user_expressions)}}

    for number, code in enumerate(text for kind, text in cells if kind == "code"):
        checker.before(number, execute)
        exec(code, shell.user_ns)
        found += checker.after(number, execute)
    return found


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("0.67: x", None),
        ("66.7%: x", None),
        ("-1,333: -2000 * x", None),
        ("over half: x > 0.5", None),
        ("2.0: later", None),
        ("0.68: x", "it is 0.66666667"),
        ("0.67: -x", "it is -0.66666667"),
        ("0.67: float('nan')", "it is nan"),
        ("3.0: later", "it is 2"),
        ("1.0: x > 0", "not a condition"),
        ("under half: x < 0.5", "it is False"),
        ("over half: x", "it is 0.666"),
        ("0.67: missing", "NameError"),
    ],
)
def test_a_tie_holds_only_if_the_cells_compute_it(line, reason):
    prose = ("markdown", f"Text.\n\n<!-- numbers\n{line}\n-->")
    found = run(("code", "x = 2 / 3"), prose, ("code", "later = 2"))
    assert [reason in text for text in found] == ([True] if reason else [])


def test_the_prose_after_the_last_cell_is_checked_too():
    assert run(("code", "x = 1"), ("markdown", "<!-- numbers\n2.0: x\n-->"))


def test_the_number_of_a_result_or_a_section_is_no_decimal():
    text = r"By [Lemma 7c.1](a.ipynb#Lemma-7c.1), $x \tag{4.1}$ and Section 4.2, it is 0.25."
    assert ties.decimals(text) == ["0.25"]


def test_nearly_every_decimal_with_its_last_digit_raised_is_noticed():
    """One escapes only if it becomes another number of its own cell."""
    noticed = []
    for cell in (cell for path in CHAPTERS for cell in reading.cells(path, "markdown")):
        whole = "".join(cell["source"])
        assert not ties.loose_ends(whole)
        blanked = re.sub(ties.NAME, lambda name: " " * len(name[0]), ties.prose(whole))
        for decimal in ties.DECIMAL.finditer(blanked):
            last = decimal.end() - 1
            changed = f"{whole[:last]}{(int(whole[last]) + 1) % 10}{whole[last + 1 :]}"
            noticed.append(bool(ties.loose_ends(changed)))
    assert len(noticed) > 300 and sum(noticed) >= 0.95 * len(noticed)


def test_a_mention_is_linked_once_and_follows_its_result():
    places = {"Theorem 4.2": "new", "Equation 4.1": "there"}
    text = "### Theorem 4.2. A\nBy [Theorem 4.2](old), Equation 4.1 and the paper's Theorem 4."
    linked = numbering.linked(text, places)
    assert linked == text.replace("old", "new").replace("Equation 4.1", "[Equation 4.1](there)")
    assert numbering.linked(linked, places) == linked
