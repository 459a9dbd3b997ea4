"""Holding an action as an operator, which needs no powers of a large matrix.

``aggregate`` builds the held MDP, whose matrix fills in as the hold grows. To back values up over
one block it is enough to multiply by the sparse matrix of one step, ``hold`` times.
"""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import numpy as np

from .._core import Floats
from ..decision.mdp import MDP

#: Up to this many states, the matrices are dense.
SMALL = 400


class Block:
    """One action, held for ``hold`` steps."""

    def __init__(self, mdp: MDP, action: int, hold: int) -> None:
        self.action, self.hold, self.discount = action, hold, mdp.gamma**hold
        self.step = mdp.matrix(action)
        self.step.data *= mdp.gamma
        #: The discounted matrix of the whole block, if the model is small.
        self.dense: Any = None
        if mdp.n_states <= SMALL:
            self.dense = np.linalg.matrix_power(self.step.toarray(), hold)
        reward = mdp.rewards[np.arange(mdp.n_states), mdp.substitutes[:, action]]
        #: ``rewards[s]``, discounted within the block.
        self.rewards: Floats = reward
        for _ in range(hold - 1):
            self.rewards = reward + self.step @ self.rewards

    def ahead(self, v: Floats) -> Floats:
        """Return the discounted mean of ``v[s', ...]`` at the end of a block, from each state."""
        if self.dense is not None:
            return self.dense @ v
        for _ in range(self.hold):
            v = self.step @ v
        return v


def bounded_sweeps(
    backup: Callable[[Floats], Floats], v: Floats, discounts: tuple[float, float]
) -> Iterator[tuple[Floats, Floats, Floats]]:
    """Iterate a Bellman operator, and yield ``v, low, high``, for MacQueen's bounds.

    The fixed point lies between ``v + low`` and ``v + high``. ``v[..., problem]`` holds several
    problems, and ``discounts`` are the smallest and the largest of any block.

    Where a policy traps the state in several places, such as a goal and a dead end, the bounds
    close only as fast as the discount. The changes then form a geometric series, which is summed
    in one leap, if that promises to halve the gap between the bounds. They hold from any ``v``,
    so a poor leap costs only time.
    """
    horizons = np.array([[discount / (1 - discount)] for discount in discounts])
    discount, change, leap_below = discounts[1], np.zeros(v.shape), np.inf
    for sweep in count(1):
        before, v = v, backup(v)
        last, change = change, v - before
        columns = change.reshape(-1, v.shape[-1])
        low = (horizons * columns.min(axis=0)).min(axis=0)
        high = (horizons * columns.max(axis=0)).max(axis=0)
        yield v, low, high
        if sweep % 8 == 0:
            width = (high - low).max()
            width_after = np.abs(change - discount * last).max() / (1 - discount) ** 2
            if width < leap_below and width_after <= width / 2:
                v, leap_below = v + horizons[1] * change, width / 2
