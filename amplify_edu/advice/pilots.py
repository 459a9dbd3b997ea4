"""Find the best of several learners by trying them. Chapter 14.

Each gets a few runs. Further runs go, round by round, to the leader and its nearest rivals: those
that it has not yet beaten beyond doubt, and at most half as many as in the round before.

A few runs can all miss a failure that is rare and costly, and their margin then says nothing of it.
So even a leader with no rival is tried further, and the more so the more learners it has passed.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from .._core import Floats
from ..learning.learner import Learner
from ..learning.results import confidence_margin

#: Given the numbers of some runs, return what each earned.
Pilot = Callable[[range], Floats]

#: Two means that differ by less than this share are equal.
TIE = 1e-8


def variants(learner: Learner) -> list[Learner]:
    """Return the ways to learn that are tried with a hold, if the reader has named none.

    A hold also explores better and bootstraps less often. So that it gets no credit for what can be
    had without it, acting at every step may also explore persistently, or look further ahead.
    """
    epsilons = (0.1, 0.0) if learner.features else (1.0, 0.5, 0.1, 0.03)
    ways: list[dict[str, int]] = [{}]
    if learner.hold == 1 and learner.switching_cost is None:
        ways += [{"behavior_hold": 5}, {"behavior_hold": 30}, {"n_step": 10}]
    tried = [(way, x) for way in ways for x in epsilons if x or "behavior_hold" not in way]
    return [replace(learner, epsilon=epsilon, **way) for way, epsilon in tried]  # type: ignore[arg-type]


def budget(n_pilots: int, size: int) -> int:
    """Return the most runs that a race takes."""
    return size * max(20, 2 * n_pilots)


def race(pilots: Sequence[Pilot], size: int = 8) -> list[Floats]:
    """Return the returns of each pilot's runs, of which it gets ``size`` in a round."""
    returns, places = [pilot(range(size)) for pilot in pilots], len(pilots)
    trusted = size * min(size, len(pilots))
    while (rivals := undecided(returns)) or len(returns[leader(returns)]) < trusted:
        places = max(2, places // 2)
        rivals.sort(key=lambda i: -returns[i].mean())
        contenders = [leader(returns), *rivals[:places]]
        left = budget(len(pilots), size) - sum(map(len, returns))
        more = min(size, left // len(contenders))
        if more == 0:
            break
        for i in contenders:
            done = len(returns[i])
            returns[i] = np.append(returns[i], pilots[i](range(done, done + more)))
    return returns


def leader(returns: Sequence[Floats]) -> int:
    """Return the first of those with the highest mean."""
    means = [earned.mean() for earned in returns]
    return next(i for i, mean in enumerate(means) if math.isclose(mean, max(means), rel_tol=TIE))


def undecided(returns: Sequence[Floats]) -> list[int]:
    """Return those that trail the leader by less than the 95% margin of the difference.

    One that earns just what the leader earns, in every run, is a tie and no rival.
    """
    first = leader(returns)
    best, rivals = returns[first], []
    for i, earned in enumerate(returns):
        margin = math.hypot(confidence_margin(best), confidence_margin(earned))
        if i != first and margin > max(best.mean() - earned.mean(), TIE * abs(best.mean())):
            rivals.append(i)
    return rivals
