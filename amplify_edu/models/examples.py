"""Models on which to try a bound, a learner or a piece of advice."""

import numpy as np
from scipy import sparse

from .._core import book, checks
from ..decision.mdp import MDP
from ..decision.pomdp import POMDP


def gallery() -> dict[str, POMDP]:
    """Return chapter 14's eleven small models from different fields, by name.

    In most of them the state is a level that moves up or down by one, and is read with noise.
    Where the state is seen, each state is its own observation.

    >>> gallery()["thermostat"]
    POMDP(25 states, 2 actions, 7 observations, gamma=0.98)
    """
    return book.module("ch14_diagnosis.fields").models()


def ring(gamma: float = 0.9, *, n_states: int = 1000) -> MDP:
    """Return a cycle that turns one state a step, whatever the agent does.

    With ``c = cos(2 pi s / n_states)``, action 0 earns ``1 - max(0, -c)`` and action 1 earns
    ``1 - max(0, c)``. So the action gap is ``|c|``, and more states make it move more slowly.

    >>> ring(n_states=4).rewards.round(6).tolist()
    [[1.0, 0.0], [1.0, 1.0], [0.0, 1.0], [1.0, 1.0]]
    """
    n = checks.count("n_states", n_states)
    checks.fits(f"a ring of {n:,} states", 200 * n, "lower n_states")
    c, ahead = np.cos(2 * np.pi * np.arange(n) / n), np.roll(np.arange(n), -1)
    return MDP.deterministic(np.c_[ahead, ahead], 1 - np.maximum(0, np.c_[-c, c]), gamma)


def random_mdp(
    n_states: int, n_actions: int, gamma: float, *, successors: int = 2, seed: int = 0
) -> MDP:
    """Return an MDP with uniform rewards in [0, 1], and up to ``successors`` states after each.

    >>> random_mdp(5, 3, gamma=0.9)
    MDP(5 states, 3 actions, gamma=0.9)
    """
    n, n_actions = checks.count("n_states", n_states), checks.count("n_actions", n_actions)
    n_rows, width = n * n_actions, checks.count("successors", successors)
    checks.fits("the MDP", 40 * n_rows * width, "lower n_states, n_actions or successors")
    rng = checks.generator(seed)
    weights, columns = rng.dirichlet(np.ones(width), n_rows), rng.integers(n, size=n_rows * width)
    parts = weights.ravel(), columns, width * np.arange(n_rows + 1)
    return MDP.from_stacked(sparse.csr_array(parts, (n_rows, n)), rng.random((n, n_actions)), gamma)
