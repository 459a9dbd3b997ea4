"""The joint law of the next state and the reward, for a model whose rewards are random.

Planning needs only the mean reward of a state and an action. A learner sees the draws, and their
noise is part of its problem, so a model keeps them.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._core import Floats, Ints


class Outcomes(NamedTuple):
    """What a step can bring, as equally long arrays with one row for each possibility.

    Action ``a`` in state ``s`` has the rows whose ``pair`` is ``s * n_actions + a``. With its
    ``probability``, a row leads to its ``next_state`` and pays its ``reward``. A pair may list a
    next state twice. ``observation`` is None unless the reward depends on what is observed.

    A model's own outcomes are sorted by pair, and have rows for every pair: a terminal state leads
    to itself and pays 0, and an infeasible action has the rows of its substitute.

    >>> from amplify_edu import MDP
    >>> coin = Outcomes(pair=[0, 0], next_state=[0, 0], probability=[0.5, 0.5], reward=[0, 2])
    >>> mdp = MDP.from_outcomes(coin, n_states=1, n_actions=1, gamma=0.9)
    >>> mdp.rewards.tolist(), mdp.outcomes.reward.tolist()
    ([[1.0]], [0.0, 2.0])
    """

    pair: Ints
    next_state: Ints
    probability: Floats
    reward: Floats
    observation: Ints | None = None


def of_pairs(outcomes: Outcomes, pairs: Ints) -> Outcomes:
    """Return the sorted outcomes in which pair ``i`` has the rows of ``pairs[i]``."""
    numbers = np.arange(len(outcomes.pair))
    rows_by_pair = sparse.csr_array((outcomes.probability, (outcomes.pair, numbers)))
    pair, rows = rows_by_pair[pairs].nonzero()
    columns = (column[rows] for column in outcomes[1:] if column is not None)
    return Outcomes(pair.astype(np.int64), *columns)


def completed(given: Outcomes, substitutes: Ints) -> Outcomes:
    """Put outcomes in a model's own form: sorted, with rows for every pair that sum to 1."""
    n, n_actions = substitutes.shape
    idle = np.flatnonzero(np.bincount(given.pair, minlength=n * n_actions) == 0)
    loops = idle, idle // n_actions, np.ones(len(idle)), np.zeros(len(idle))
    columns: Iterable[Any] = map(np.append, given[:4], loops)
    taken = n_actions * np.arange(n)[:, None] + substitutes
    outcomes = of_pairs(Outcomes(*columns), taken.ravel())
    outcomes.probability[:] /= np.bincount(outcomes.pair, outcomes.probability)[outcomes.pair]
    return outcomes


def if_random(outcomes: Outcomes) -> Outcomes | None:
    """Return sorted outcomes, made read-only, or None if each pair has only one reward."""
    for column in outcomes[:4]:
        column.setflags(write=False)
    return outcomes if np.diff(outcomes.reward)[np.diff(outcomes.pair) == 0].any() else None
