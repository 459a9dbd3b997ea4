"""Advice that is measured. Chapter 14 sets it against an independent learner on eleven models."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from pytest import approx

import amplify_edu as ae
from amplify_edu import cli
from amplify_edu._core import workers
from amplify_edu.advice import _commitment_solvers, pilots

SWAP = np.tile([[[0.8, 0.2]], [[0.2, 0.8]]], (1, 2, 1))
SENSED = ae.POMDP(SWAP, [[[0.95, 0.05], [0.05, 0.95]]] * 2, np.eye(2), 0.99)
LEVER = ae.MDP([[[1], [1]]], [[1, 0]], gamma=0.9)


def swap_return(hold):
    """Acting on the reading is right with chance (1 + 0.9 * 0.6**j) / 2, j steps later."""
    j = np.arange(hold)
    return 0.99**j @ (1 + 0.9 * 0.6**j) / 2 / (1 - 0.99**hold)


def test_a_quick_state_behind_a_good_sensor_wants_no_hold():
    report = ae.diagnose(SENSED, holds={5, 2})
    assert [o.mean for o in report.options] == approx([swap_return(k) for k in (1, 2, 5)])
    assert report.advice == (
        "Act at every step: in 30,000 steps, fresh runs of Learner() earned 95 ± 0, against 50 for "
        "the best fixed action or coin and 100 for the optimum that sees the state."
    )
    assert "is a guess" in str(report) and "guarantee" not in str(report)


def test_the_papers_user_wants_a_hold_and_is_told_that_a_coin_does_better():
    report = ae.diagnose(ae.Sensor(ae.ChocKale(), noise=0.3), learner=ae.Learner(), holds=[5])
    assert report.recommended.hold == 5 and report.blind == approx(250, abs=2)
    assert "beats them all" in report.advice and "Try larger ones" in str(report)
    assert "worst case" not in str(report) and report.to_dict()["optimum"] is None


def test_the_pilots_are_the_runs_of_train():
    learner = ae.Learner(epsilon=0.5, learning_rate=0.3)
    options = {"steps": 400, "episode_length": 20, "seed": 3, "reward_noise": 4, "gamma": 0.8}
    report = ae.diagnose(SENSED, learner=learner, holds=[2], costs=[0.5], start=1, **options)
    for o in report.options:
        same = ae.Learner(o.hold, o.cost or None, epsilon=0.5, learning_rate=0.3)
        result = ae.train(SENSED, same, runs=o.runs, start=1, **options)
        assert (o.mean, o.margin) == approx((result.mean, result.margin))
    assert report.recommended.mean == max(o.mean for o in report.options)
    pilot = ae.train(SENSED, report.recommended.learner, runs=160, start=1, **options)
    assert not {q.tobytes() for q in pilot.q} & {q.tobytes() for q in report.result.q}
    assert f"{report.result.mean:.4g} ±" in report.advice


def gaussians(*means):
    draws = np.random.default_rng(0).normal(means, 1, (200, len(means)))
    return [column.__getitem__ for column in draws.T]


def test_further_runs_go_to_the_options_that_are_close():
    returns = pilots.race(gaussians(0, 10, 10.01, 3))
    assert list(map(len, returns)) == [8, 72, 72, 8] and len(pilots.undecided(returns)) == 1
    assert list(map(len, pilots.race(gaussians(0, 10, 20)))) == [8, 8, 24]


def test_a_leader_with_a_rare_and_costly_failure_is_found_out():
    def risky(runs):  # earns 10, and -200 in every twentieth run: -0.5 on average
        return np.where(np.array(runs) % 20 == 19, -200.0, 10.0)

    def steady(runs):
        return np.full(len(runs), 9.0)

    assert pilots.leader(pilots.race([risky, steady, *gaussians(0, 1, 2)])) == 1


def test_options_that_cannot_be_told_apart_are_named_and_a_tie_goes_to_the_simplest():
    noisy = ae.diagnose(LEVER, learner=ae.Learner(), steps=12, holds=[2, 3, 4], reward_noise=1000)
    assert "cannot tell it apart from" in noisy.advice and "close" in str(noisy)
    tied = ae.diagnose(LEVER)
    assert tied.recommended.hold == 1 and {o.runs for o in tied.options[1:]} == {16}
    assert tied.options[0].runs == 16 * 16  # the leader alone is tried further
    assert "does as well" in tied.advice and "earn just the same" in tied.advice


def test_a_large_table_is_scored_by_rollouts_that_agree_with_the_exact_returns(monkeypatch):
    monkeypatch.setattr(_commitment_solvers, "LARGE", 0)
    report = ae.diagnose(SENSED, learner=ae.Learner(), holds=[5])
    assert [o.mean for o in report.options] == approx([95, swap_return(5)], abs=0.4)
    assert "200 rollouts" in str(report)


def test_an_environment_needs_no_table_and_its_table_explains_where_it_has_one():
    pole = gymnasium.make("CartPole-v1", max_episode_steps=12)
    report = ae.diagnose(
        pole, learner=ae.Learner(), gamma=0.9, steps=100, holds=[8], observe=lambda x: x[3] > 0
    )
    assert report.recommended.hold == 1 and report.n_states is None
    lake = gymnasium.make("FrozenLake-v1", desc=["SG"], is_slippery=False)
    report = ae.diagnose(lake, learner=ae.Learner(), gamma=0.5, steps=100, holds=[2])
    assert (report.optimum, report.blind, report.recommended.mean) == approx((1, 1, 1))


def test_where_no_pilot_reaches_the_goal_there_is_no_advice(monkeypatch):
    car = gymnasium.make("MountainCar-v0", max_episode_steps=40)
    report = ae.diagnose(car, gamma=0.99, steps=80, holds=[3])
    assert report.recommended is None and report.to_dict()["recommended"] is None
    assert str(report).startswith("No advice: every pilot earned -33.1")
    monkeypatch.setattr("IPython.display.display", lambda item, **_: None)
    report._ipython_display_()


def test_the_marks_beside_a_model_with_a_time_limit_keep_to_that_limit():
    limited = replace(ae.load_model(LEVER), time_limit=3)
    report = ae.diagnose(limited, holds=[2])
    assert (report.optimum, report.blind, report.recommended.mean) == approx([2.71] * 3)
    assert "worst case" not in repr(report._table()) and "time limit" in report.notes[0]
    with pytest.raises(ValueError, match="this model has a time limit"):
        ae.diagnose(limited, q_error=0.1)


def test_the_progress_of_the_pilots_counts_their_steps():
    heard = []
    token = workers.listener.set(lambda *report: heard.append(report))
    try:
        report = ae.diagnose(SENSED, learner=ae.Learner(), steps=100, holds=[2])
    finally:
        workers.listener.reset(token)
    done, totals = zip(*(x[1:] for x in heard if x[0] == "Training pilots"), strict=True)
    assert set(totals) == {100 * (160 + 24)} and list(done) == sorted(done)
    assert done[0] <= 1600 and done[-1] == 100 * (24 + sum(o.runs for o in report.options))


def test_a_hold_gets_no_credit_for_what_less_exploration_gives():
    cliff = ae.load_model("CliffWalking-v1", gamma=0.99)
    fair, fixed = (ae.diagnose(cliff, learner=x, holds=[5]) for x in (None, ae.Learner()))
    assert fixed.recommended.hold == 5 and fair.recommended.hold == 1
    assert (
        fair.result.mean == approx(-(1 - 0.99**13) / 0.01) and fair.recommended.learner.epsilon < 1
    )


def test_a_learner_that_found_the_best_fixed_action_has_learned_something():
    assert ae.diagnose(ae.tiger(), learner=ae.Learner(), holds=[2]).recommended.hold == 1


def test_a_longer_target_is_tried_before_a_hold_is_advised():
    report = ae.diagnose(ae.Sensor(ae.ChocKale(), noise=0.3), holds=[5])
    assert report.recommended.hold == 1 and report.result.mean > report.options[1].mean + 20


def test_an_executor_gives_the_same_advice_and_an_undiscounted_task_gets_advice_too():
    lake = ae.load_model(gymnasium.make("FrozenLake-v1", is_slippery=False).unwrapped, gamma=1)
    options = {"learner": ae.Learner(), "steps": 3000, "holds": [2], "episode_length": 30}
    with ThreadPoolExecutor(2) as pool:
        here, there = (ae.diagnose(lake, executor=x, **options) for x in (None, pool))
    assert here.to_dict() == there.to_dict() and here.optimum == approx(1)


def test_a_notebook_gets_the_earnings(monkeypatch):
    shown = []
    monkeypatch.setattr("IPython.display.display", lambda item, **_: shown.append(item))
    ae.diagnose(SENSED, holds=[5], costs=[1])._ipython_display_()
    assert shown[1].axes[0].lines[0].get_ydata() == approx([95, swap_return(5)])
    assert "acting at every step" in shown[1].describe() and len(shown[1].axes) == 2


def test_the_command_measures_unless_it_is_given_an_error(tmp_path, capsys):
    lines = ["discount: 0.99", "values: reward", "states: 2", "actions: 2", "observations: 2"]
    lines += ["T: *", ".8 .2", ".2 .8", "O: *", ".95 .05", ".05 .95"]
    (path := tmp_path / "swap.POMDP").write_text(
        "\n".join([*lines, "R: 0 : 0 : * : * 1", "R: 1 : 1 : * : * 1"]), encoding="ascii"
    )
    assert cli.main(["diagnose", str(path), "--holds", "5", "--json"]) == 0
    plain, held = json.loads(capsys.readouterr().out)["options"]
    assert (plain["mean"], held["mean"]) == approx((95, swap_return(5)))
    assert (plain["q_error"], held["q_error"]) == approx((1, 1))
    assert cli.main(["diagnose", str(path), "--growth", "1"]) == 2
    assert "needs --q-error" in capsys.readouterr().err
    assert cli.main(["diagnose", str(path), "--steps", "0"]) == 2
    assert "steps is 0" in capsys.readouterr().err


@pytest.mark.parametrize(("n_options", "budget"), [(7, 160), (15, 240)])
def test_a_race_of_equals_keeps_to_its_budget(n_options, budget):
    returns = pilots.race([lambda runs: np.array(runs) % 2 + 1.0] * n_options)
    assert budget - 3 < sum(map(len, returns)) <= budget
