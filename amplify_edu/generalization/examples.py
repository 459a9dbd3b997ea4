"""Ready task families, and functions that turn one family into another."""

from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag
from scipy.special import expit

from .._core import checks
from ._layout import SparseOutcomes, collect, first_moves, ranges, sparse_outcomes
from .family import TaskFamily, merge_tolerance


def bernoulli_bandits(
    win_chances: ArrayLike, *, steps: int = 10, weights: ArrayLike | None = None
) -> TaskFamily:
    """Bandits whose arm a wins with probability ``win_chances[m, a]``. A loss costs 1, a win 0.

    >>> bernoulli_bandits([[0.8, 0.2], [0.2, 0.8]], steps=4, weights=[0.7, 0.3])
    TaskFamily(2 tasks, 1 states, 2 actions, 4 steps)
    """
    wins = checks.probabilities("win_chances", win_chances, ("tasks", "arms"))
    dense = np.stack([wins, 1 - wins], axis=2)[:, None, :, :, None]
    outcomes = sparse_outcomes(dense, merge_tolerance(win_chances))
    return TaskFamily(np.ones((len(wins), 1)), outcomes, [0, 1], steps=steps, weights=weights)


def sticky_doors(
    *,
    weights: ArrayLike = (0.8, 0.1, 0.1),
    right: float = 0.9,
    wrong: float = 0.01,
    steps: int = 20,
) -> TaskFamily:
    """A room with one door for each weight. In task m, door m is the right one to push.

    A step inside (state 0) costs 1, and outside (state 1) is free for good. The right door opens
    with probability ``right``, and any other with probability ``wrong``.

    >>> sticky_doors(weights=[1, 1], steps=4)
    TaskFamily(2 tasks, 2 states, 2 actions, 4 steps)
    """
    n = len(checks.array("weights", weights, ("doors",)))
    right = checks.fraction("right", right)
    wrong = checks.fraction("wrong", wrong)
    opens = np.where(np.eye(n), right, wrong)
    outcomes = np.zeros((n, 2, n, 2, 2))
    outcomes[:, 0, :, 1] = np.stack([1 - opens, opens], axis=2)
    outcomes[:, 1, :, 0, 1] = 1
    return TaskFamily(np.tile([1, 0], (n, 1)), outcomes, [0, 1], steps=steps, weights=weights)


def choc_kale_population(
    *,
    types: ArrayLike | None = None,
    beta: float = 0.9,
    steps: int = 8,
    weights: ArrayLike | None = None,
) -> TaskFamily:
    """Choc-Kale users, one task for each row ``(tau, mu_choc, mu_kale)`` of ``types``.

    A user clicks with probability ``mu[a] * sigmoid(tau * p)``, and no click costs 1. The exposure
    p starts at 0, and then becomes ``beta * p - 1`` after Choc (0) or ``beta * p + 1`` after Kale
    (1). The actions so far determine p, so they are the state: action a leads from s to
    ``2 s + 1 + a``. By default there are 36 types: tau in (0.1, 0.25, 0.5, 1), mu_choc in
    (0.6, 0.7, 0.8) and mu_kale in (0.2, 0.3, 0.4).

    >>> choc_kale_population(steps=3)
    TaskFamily(36 tasks, 7 states, 2 actions, 3 steps)
    """
    if types is None:
        types = list(product((0.1, 0.25, 0.5, 1), (0.6, 0.7, 0.8), (0.2, 0.3, 0.4)))
    rows = checks.array("types", types, ("types", 3))
    ok = (rows >= 0) & (rows <= [np.inf, 1, 1])
    checks.require("types", rows, ok, "at least 0, and at most 1 if it is a click probability")
    beta = checks.fraction("beta", beta)
    n = 2 ** checks.count("steps", steps, at_most=60) - 1
    checks.fits("the population", 128 * n * (len(rows) + 4), "reduce steps")
    exposure = np.zeros(n)
    for s in range(1, n):
        parent, action = divmod(s - 1, 2)
        exposure[s] = beta * exposure[parent] + 2 * action - 1
    state, a, cost = np.indices((n, 2, 2)).reshape(3, -1)
    # Nothing is decided after the last step, so its states may as well stay put.
    after = np.where(state < n // 2, 2 * state + 1 + a, state)
    click = rows.T[1 + a] * expit(np.outer(exposure[state], rows[:, 0]))
    chances = np.where(cost[:, None], 1 - click, click)
    outcomes = SparseOutcomes(np.c_[state, a, cost, after], chances, horizon=steps)
    initial = np.tile(np.eye(1, n), (len(rows), 1))
    return TaskFamily(initial, outcomes, [0, 1], steps=steps, weights=weights)


def contextual_tasks(family: TaskFamily) -> TaskFamily:
    """Make a contextual MDP, in which each task shows its number m from the start. Remark 1.

    State s of task m becomes state ``m * n_states + s``.

    >>> contextual_tasks(sticky_doors())
    TaskFamily(3 tasks, 6 states, 3 actions, 20 steps)
    """
    checks.instance("family", family, TaskFamily)
    k, n = family.n_tasks, family.n_states
    moves, chances, *limits = family._outcomes
    checks.fits("the contextual family", k * chances.nbytes, "use fewer tasks", family.max_bytes)
    moves = np.vstack([moves + [m * n, 0, 0, m * n] for m in range(k)])
    outcomes = SparseOutcomes(moves, np.tile(chances, (k, 1)), *limits)
    return family._derive(block_diag(*family.initial), outcomes, family.cost_values)


def hold_actions(family: TaskFamily, hold: int) -> TaskFamily:
    """Decide only every ``hold`` steps, and repeat the action in between.

    The agent still sees every cost, but only the last state of a block. The new cost index has the
    block's cost indices as its digits, and its value is their total. So losses compare directly
    with those of ``family``, whereas a penalty is paid once a block.

    >>> [hold_actions(choc_kale_population(), k).graph.n_histories for k in (1, 2, 4)]
    [21845, 585, 33]
    """
    checks.instance("family", family, TaskFamily)
    hold, fewer = checks.count("hold", hold), {}
    for name in ("steps", "episode_length"):
        if length := getattr(family, name):
            if length % hold:
                raise ValueError(f"hold is {hold}; it must divide {name}, {length}")
            fewer[name] = length // hold
    one_step, values = family._outcomes, family.cost_values
    moves, chances, tolerance, horizon = one_step
    first, base = first_moves(moves), len(values)
    for _ in range(hold - 1):
        rows = moves[:, 3] * family.n_actions + moves[:, 1]
        lengths = first[rows + 1] - first[rows]
        size = 8 * (3 * int(lengths.sum()) * (family.n_tasks + 4) + base * len(values))
        checks.fits("the held family", size, "reduce hold", family.max_bytes)
        old, new = ranges(first[rows], lengths)
        longer = moves[old]
        longer[:, 2] = base * longer[:, 2] + one_step.moves[new, 2]
        longer[:, 3] = one_step.moves[new, 3]
        moves, chances = collect(longer, chances[old] * one_step.chances[new])
        values = np.add.outer(values, family.cost_values).ravel()
    blocks = SparseOutcomes(moves, chances, tolerance, horizon / hold)
    return family._derive(family.initial, blocks, values, **fewer)
