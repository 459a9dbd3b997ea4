from pathlib import Path

import numbering
import numpy as np
import pytest
import reading

from amplify_edu import claims
from amplify_edu.claims import at_most, claim, equal, registry

CHAPTERS = Path(__file__).parents[2] / "chapters"
every_claim = pytest.mark.parametrize("record", claims.all_claims(), ids=lambda record: record.id)


def heading(record):
    """A claim may cover one part of a result. Chapter 15 links it to the result's heading."""
    return (record.name or record.source).partition(", part ")[0]


@every_claim
def test_the_taught_form_holds_and_a_false_printed_one_fails(record):
    outcome = claims.check(record.id)
    refuted = any(c.refutes for c in outcome.comparisons)
    assert {"holds": not refuted, "counterexample": refuted}.get(record.status, True)
    assert record.erratum or record.status in ("holds", "cited", "own")
    assert (record.status == "own") == record.id.startswith("book/")


@every_claim
def test_its_chapter_runs_it(record):
    chapter = CHAPTERS / f"{record.chapter}.ipynb"
    assert f'claims.check_chapter("{record.chapter}")' in reading.text(chapter, "code")


@every_claim
def test_a_numbered_claim_has_the_name_that_its_chapter_gives_it(record):
    headings = reading.text(CHAPTERS / f"{record.chapter}.ipynb", "markdown").splitlines()
    assert f"### {heading(record)}" in headings or not numbering.MENTION.search(heading(record))


def test_every_theorem_has_a_claim():
    named = {f"### {heading(record)}" for record in claims.all_claims()}
    lines = [x for p in CHAPTERS.glob("*.ipynb") for x in reading.text(p, "markdown").splitlines()]
    theorems = {line for line in lines if line.startswith("### Theorem ")}
    assert len(theorems) > 20 and theorems <= named


def test_ids_are_unique():
    ids = [record.id for record in claims.all_claims()]
    assert len(ids) == len(set(ids))


@pytest.mark.parametrize(
    "comparisons",
    [
        [],
        [at_most("one instance breaks it", [0, 2], 1)],
        [at_most("no instance", [], [])],
        [at_most("not a number", [0, np.nan], 1)],
        [at_most("a NaN refutes nothing", np.nan, 1, refutes=True)],
        [at_most("it was meant to fail", 0, 1, refutes=True)],
        [equal("fine", 1, 1), equal("too small", 0, 1)],
    ],
)
def test_a_check_can_fail(comparisons):
    outcome = claim("amplification/x", "X", "", "holds", "01")(lambda: comparisons).run()
    assert not outcome.ok and "FAILED" in repr(outcome)


def test_comparisons_with_the_same_words_count_as_one():
    def cases(worst):
        return [at_most("small", 1, 4), equal("same", 1, 1), at_most("small", [2, worst], 4, cap=3)]

    small, same = claim("mine/x", "X", "")(lambda: cases(3)).run().comparisons
    assert small.left.tolist() == [1, 2, 3] and small.cap.tolist() == [np.inf, 3, 3]
    assert small.nearness == 0.75 and same.left.size == 1
    assert not claim("mine/x", "X", "")(lambda: cases(5)).run().ok


def test_an_exception_in_a_check_is_a_reported_failure():
    outcome = claim("amplification/x", "X", "", "holds", "01")(lambda: 1 / 0).run()
    assert not outcome.ok and "ZeroDivisionError" in outcome.error


def test_an_unknown_id_lists_the_known_ones():
    with pytest.raises(ValueError, match="no claim 'theorem-1'.*amplification/theorem-1"):
        claims.check("theorem-1")


@pytest.mark.parametrize(
    ("comparison", "nearness"),
    [
        (at_most("the best ratio, not the least difference", [0.1, 80], [1, 100]), 0.8),
        (at_most("0 <= 0 is no evidence", [0, 1], [0, 10]), 0.1),
        (at_most("a negative lower bound is far from a positive truth", -1, 2), 0),
        (at_most("both negative", -4, -3), 0.75),
        (at_most("an infinite bound", [1, np.inf], np.inf), 0),
        (at_most("only a sign", [-1, 0], 0), None),
        (at_most("two measurements", 1, 10, is_bound=False), None),
        (at_most("refuted", 2, 1, refutes=True), None),
        (equal("equal", 1, 1), None),
    ],
)
def test_a_comparison_knows_how_near_it_comes_to_its_bound(comparison, nearness):
    assert comparison.nearness == nearness


def test_a_result_reads_as_sentences_in_text_and_in_html():
    comparisons = [
        at_most("the loss is at most <b>", [0, 1], [0, 10]),
        equal("k terms add up", [1, 2], [1, 2]),
        equal("it is near", 1.01, 1, tolerance=0.1),
        at_most("as printed", 0.9, 0, refutes=True),
    ]
    record = claim("amplification/x", "Theorem 9", "", "holds", "01", name="The toll")
    result = record(lambda: comparisons).run()
    assert repr(result).splitlines() == [
        "The toll [Theorem 9]: the check passed.",
        "- The loss is at most <b>: true in all 2 cases. The closest is 1 ≤ 10."
        " No case comes near the bound: the best ratio is 0.1.",
        "- k terms add up: the two agree in all 2 cases.",
        "- It is near: true, since 1.01 ≈ 1.",
        "- As printed: false, as expected, since 0.9 > 0.",
    ]
    assert "<li>The loss is at most &lt;b&gt;: true in all" in result._repr_html_()


def test_a_failed_check_stops_its_chapter(monkeypatch):
    false = claim("book/x", "X", "", "own", "01")(lambda: [at_most("two", 2, 1)])
    monkeypatch.setattr(registry, "all_claims", lambda: (false,))
    with pytest.raises(AssertionError, match="Two: FAILED: 2 > 1"):
        claims.check("book/x")
    with pytest.raises(AssertionError, match="Two: FAILED: 2 > 1"):
        claims.check_chapter("01")
    with pytest.raises(ValueError, match="no claim belongs to a chapter named '02'"):
        claims.check_chapter("02")
