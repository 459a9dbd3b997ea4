"""The claims of chapter 7: what the paper reports from its experiments.

These are measurements, with seed 0 and the defaults of ``q_learning`` for all that the paper leaves
open. ``counterexample`` means that a finding does not appear under those choices. A mean is
compared at the end of its 95% interval that is least favorable to the verdict.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

import amplify_edu as ae
from amplify_edu.claims import Comparison, at_most, claim, equal

CHAPTER = "07-experiments"
USER = ae.ChocKale()
NOISES = (0.1, 0.2, 0.3, 0.5)


@cache
def _learn(
    noise: float, user: ae.ChocKale | ae.SlateUser = USER, runs: int = 20, **settings: Any
) -> ae.LearningResult:
    return ae.q_learning(user, observation_noise=noise, runs=runs, **settings)


def _low(result: ae.LearningResult) -> float:
    return result.mean - result.margin


def _high(result: ae.LearningResult) -> float:
    return result.mean + result.margin


@claim(
    "amplification/figure-2a",
    "Figure 2 (a)",
    "Kale is better below some satisfaction and Choc above it, and never by much.",
    "holds",
    CHAPTER,
    name="The Q-values are close",
)
def figure_2a() -> Iterator[Comparison]:
    for gamma in (0.95, 0.99):
        best = ae.solve(USER.mdp(gamma))
        what = "Kale is best for the least satisfied, and Choc for the most"
        yield equal(what, best.policy[[0, -1]], [ae.KALE, ae.CHOC])
        changes = np.count_nonzero(np.diff(best.policy))
        yield equal("the best action changes once in between", changes, 1)
        yield at_most("the action gap is at most 5% of the value", best.action_gap / best.v, 0.05)


@claim(
    "amplification/figure-2b",
    "Figure 2 (b)",
    "At σ_N = 0.1, the learned Q-values cannot be told apart over a wide range of satisfaction.",
    "holds",
    CHAPTER,
    name="Noise blurs the Q-values",
)
def figure_2b() -> Iterator[Comparison]:
    lead = np.diff(_learn(0.1).q[:, 10:40])[..., 0]
    blurred = np.abs(lead.mean(axis=0)) < 2 * lead.std(axis=0, ddof=1)
    what = "the learned lead is within two deviations of 0 in at least 40% of the middle buckets"
    yield at_most(what, 0.4, blurred.mean())


@claim(
    "amplification/figure-2cd",
    "Figure 2 (c), (d)",
    "Holding for 5 steps widens the gaps, and then noise of σ_N = 0.1 costs the learner little.",
    "holds",
    CHAPTER,
    name="Holding separates the Q-values",
)
def figure_2cd() -> Iterator[Comparison]:
    mdp = USER.mdp(0.99)
    widening = ae.solve(ae.aggregate(mdp, 5)).action_gap / ae.solve(mdp).action_gap
    yield at_most("holding widens the median state's gap at least 4 times", 4, np.median(widening))
    kept = _low(_learn(0.1, runs=50, hold=5)) / _high(_learn(0.0, runs=50, hold=5))
    yield at_most("the held learner keeps at least 95% of its noiseless return", 0.95, kept)


@claim(
    "amplification/figure-3ab",
    "Figure 3 (a), (b)",
    "Under noise, holding actions raises the return: by a factor of almost 2 at γ = 0.99.",
    "holds",
    CHAPTER,
    name="The gain from holding",
)
def figure_3ab() -> Iterator[Comparison]:
    for gamma, factor in ((0.95, 1.3), (0.99, 1.7)):
        plain, held = (_learn(0.2, runs=50, gamma=gamma, hold=hold) for hold in (1, 5))
        what = f"at γ = {gamma} and σ_N = 0.2, a hold of 5 earns at least {factor} times as much"
        yield at_most(what, factor, _low(held) / _high(plain))


@claim(
    "amplification/figure-3c",
    "Figure 3 (c)",
    "With a learning rate of 0.1, no switching penalty of 1, 2 or 3 gains even 5% under noise.",
    "counterexample",
    CHAPTER,
    "It reports a modest gain. That depends on settings which it does not give.",
    name="The gain from a switching penalty",
)
def figure_3c() -> Iterator[Comparison]:
    gains = [
        _high(_learn(noise, switching_cost=cost)) / _low(_learn(noise))
        for noise in NOISES
        for cost in (1, 2, 3)
    ]
    yield at_most("as reported, some penalty gains at least 5%", 1.05, max(gains), refutes=True)


@claim(
    "amplification/over-regularization",
    "Section 4.4, too large a penalty",
    "Too large a switching penalty does worse than none.",
    "holds",
    CHAPTER,
    name="The harm of a large penalty",
)
def over_regularization() -> Iterator[Comparison]:
    costly, plain = _learn(0.1, switching_cost=3), _learn(0.1)
    what = "at σ_N = 0.1, a penalty of 3 earns less than none"
    yield at_most(what, _high(costly), _low(plain), is_bound=False)


@claim(
    "amplification/behavior-policy",
    "Section 4.4, the conjecture",
    "Holding helps partly through its behavior policy: with that alone taken away, most of the "
    "gain at σ_N = 0.3 is lost.",
    "holds",
    CHAPTER,
    name="The gain from better data",
)
def behavior_policy() -> Iterator[Comparison]:
    plain, behavior, learner, both = (
        _learn(0.3, runs=100, hold=hold, behavior_hold=period)
        for hold in (1, 5)
        for period in (1, 5)
    )
    gain = _low(both) - _high(plain)
    alone = [_high(result) - _low(plain) for result in (learner, behavior)]
    yield at_most("either change alone gives at most half the gain of both", alone, gain / 2)


@claim(
    "amplification/figure-3d",
    "Figure 3 (d)",
    "On slates with a spread of 0.25, holding helps, but by far less than a factor of 2.",
    "counterexample",
    CHAPTER,
    "It reports a gain comparable to that with two actions. It does not give the slate's spread, "
    "or how kaleness sets reward and exposure.",
    name="The gain on slates",
)
def figure_3d() -> Iterator[Comparison]:
    runs = [[_learn(noise, ae.SlateUser(), 10, hold=k) for k in (1, 3, 5)] for noise in NOISES]
    what = "at σ_N = 0.1, the plain learner earns less than one that holds for 5"
    yield at_most(what, _high(runs[0][0]), _low(runs[0][2]), is_bound=False)
    gains = [_high(held) / _low(plain) for plain, *others in runs for held in others]
    yield at_most("as reported, some hold gains at least 50%", 1.5, max(gains), refutes=True)
