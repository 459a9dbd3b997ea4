import json

import pytest

from amplify_edu import cli
from amplify_edu.claims import registry
from amplify_edu.claims.record import at_most, claim


def verify(monkeypatch, capsys, comparisons, *flags):
    only = claim("amplification/x", "X", "", "holds", "01")(lambda: comparisons)
    monkeypatch.setattr(registry, "all_claims", lambda: (only,))
    return cli.main(["verify", *flags]), capsys.readouterr().out


def test_it_prints_json(capsys):
    assert cli.main(["verify", "--json", "amplification/transition"]) == 0
    (item,) = json.loads(capsys.readouterr().out)
    assert (item["id"], item["status"]) == ("amplification/transition", "repaired") and item["ok"]


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_it_exits_with_1_on_a_false_claim(monkeypatch, capsys, flags):
    status, text = verify(monkeypatch, capsys, [at_most("two", 2, 1)], *flags)
    assert status == 1 and "2 > 1" in text


@pytest.mark.parametrize(
    ("comparisons", "verdict"),
    [
        ([at_most("near", [1, 6], 10)], "ok"),
        ([at_most("far", [1, 4], 10)], "ok; no case comes near its bound"),
        ([at_most("near", 6, 10), at_most("far", 4, 10)], "near 1 of its 2 bounds"),
        ([at_most("useless", 6, 10, cap=8)], "ok; a bound is above the trivial one"),
        ([at_most("once useful", 6, [7, 10], cap=8)], "ok"),
    ],
)
def test_it_says_when_a_check_is_weak(monkeypatch, capsys, comparisons, verdict):
    status, text = verify(monkeypatch, capsys, comparisons)
    assert status == 0 and text.splitlines()[1].endswith(verdict)


def test_an_experiment_that_came_out_otherwise_is_not_called_false(capsys):
    assert cli.main(["verify", "amplification/figure-3c"]) == 0
    assert capsys.readouterr().out.splitlines()[1].endswith("finding does not reproduce")


def test_its_json_says_so_too(monkeypatch, capsys):
    _, text = verify(monkeypatch, capsys, [at_most("far", [1, 2], 10, cap=3)], "--json")
    (found,) = json.loads(text)[0]["comparisons"]
    assert (found["nearness"], found["loose"], found["vacuous"]) == (0.2, True, True)
