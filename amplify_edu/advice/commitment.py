"""What a hold or a switching cost earns at best, and at worst. Chapter 14.

``W(error)`` is the lowest true return of a policy that is greedy for Q-values within ``error`` of
the right ones. ``W`` never rises, and falls only where ``2 * error`` reaches the advantage of one
more action. So bisection among the advantages finds exactly the error at which it stops paying.
"""

import math
from bisect import bisect_left

import numpy as np

from .._core import Floats, Ints
from ..decision.mdp import MDP
from ._commitment_solvers import Built, Swept, is_large


class Commitment:
    """An MDP under a hold, or under a switching cost, from a start. The first action is free."""

    def __init__(self, mdp: MDP, start: Floats, hold: int, cost: float) -> None:
        self.solver = (Swept if is_large(mdp) else Built)(mdp, start, hold, cost)
        fees = cost * (1 - np.eye(mdp.n_actions)) if cost else np.zeros((0, mdp.n_actions))
        #: ``q[s, previous action, a]``. The last row is for a free choice, and is the only one
        #: without a switching cost.
        self.q = self.solver.q[:, None] - np.vstack([fees, np.zeros(mdp.n_actions)])
        #: By how much each action trails the best; 0 where the solver cannot tell.
        self.advantages = self.q.max(axis=2, keepdims=True) - self.q
        self.advantages[self.advantages <= self.solver.tie[:, None, None]] = 0

    def exact(self) -> float:
        """Return the true return of the best policy."""
        best = self.advantages.argmin(axis=2)
        return self.solver.lowest(np.arange(self.q.shape[2]) == best[..., None])

    def worst(self, error: float, *, versus: float | None = None) -> float:
        """Return ``W(error)``; with ``versus``, perhaps only a number on the same side of that."""
        admissible = self.advantages <= 2 * error + self.solver.tie[:, None, None]
        return self.solver.lowest(admissible, versus)

    def floor(self) -> float:
        """Return the return of the worst policy there is."""
        return self.solver.lowest(np.isfinite(self.advantages))

    def break_even(self, target: float) -> float:
        """Return the smallest error at which the worst case is at most ``target``."""

        def fails(error: float) -> bool:
            return self.worst(error, versus=target) <= target

        if fails(0):
            return 0.0
        edges = np.unique(self.advantages[np.isfinite(self.advantages)]) / 2
        i = bisect_left(edges, True, key=fails)
        return float(edges[i]) if i < len(edges) else math.inf

    def gaps(self, previous: Ints | int = 0) -> Floats:
        """Return the action gap of each state; under a cost, after that state's ``previous``."""
        rows = previous if self.q.shape[1] > 1 else 0
        return np.sort(self.advantages[np.arange(len(self.q)), rows], axis=1)[:, 1]
