"""Two solvers for a :class:`Commitment`, which are tested against each other.

Each has ``q[s, a]``, the optimal value of a free first action, and ``tie[s]``, within which two of
those may be equal. ``lowest(allowed)`` is the lowest true return from the start of any policy that
keeps to ``allowed[s, previous action, a]``, whose last row is for a free choice.
"""

from collections.abc import Callable

import numpy as np

from .._core import Bools, Floats, workers
from ..decision.mdp import MDP
from ..decision.solver import solve
from ..decision.transforms import aggregate, with_switching_cost
from ..learning._blocks import Block, bounded_sweeps

#: Past this many states, the held MDP is not built.
LARGE = 2500
#: The error of the sweeps, as a share of the largest value.
TOLERANCE = 1e-9


def is_large(mdp: MDP) -> bool:
    """Whether to sweep. Sweeps take about 20 horizons of steps, which a long horizon forbids."""
    return mdp.n_states > LARGE and mdp.gamma <= 0.999


class Built:
    """Build the MDP of the hold or of the cost, and solve that."""

    def __init__(self, mdp: MDP, start: Floats, hold: int, cost: float) -> None:
        self.changed = with_switching_cost(mdp, cost) if cost else aggregate(mdp, hold)
        self.start, self.moves, self.charges = start, self.changed.stacked(), bool(cost)
        self.paid = mdp.rewards.repeat(mdp.n_actions, axis=0) if cost else self.changed.rewards
        solution = solve(self.changed)
        self.q = self._free(solution.q)
        self.tie = solution._tie.reshape(mdp.n_states, -1).max(axis=1)

    def _free(self, q: Floats) -> Floats:
        """A free action is worth the same as one that repeats the previous action."""
        by_previous = q.reshape(len(self.start), -1, q.shape[1])
        return by_previous.diagonal(axis1=1, axis2=2) if self.charges else q

    def lowest(self, allowed: Bools, versus: float | None = None) -> float:
        later = (allowed[:, :-1] if self.charges else allowed).reshape(self.paid.shape)
        gamma = self.changed.gamma
        v = -solve(MDP.from_stacked(self.moves, np.where(later, -self.paid, -np.inf), gamma)).v
        q = self._free(self.paid + gamma * (self.moves @ v).reshape(self.paid.shape))
        return float(self.start @ q.min(axis=1, where=allowed[:, -1], initial=np.inf))


class Swept:
    """Run value iteration a block at a time, from the last answer. Arrays have the state last."""

    def __init__(self, mdp: MDP, start: Floats, hold: int, cost: float) -> None:
        self.start, self.blocks = start, [Block(mdp, a, hold) for a in range(mdp.n_actions)]
        fees = cost * (1 - np.eye(mdp.n_actions)) if cost else np.zeros((1, mdp.n_actions))
        bonus = np.where(mdp.feasible.T, -fees[..., None], -np.inf)
        self.v = np.zeros((len(fees), mdp.n_states))
        q, error = self._iterate(lambda q: (q + bonus).max(axis=1))
        self.q = np.where(mdp.feasible, q.T, -np.inf)
        self.tie = np.full(mdp.n_states, 2 * error + 1e-13 * np.abs(self.v).max())

    def _iterate(
        self,
        choose: Callable[[Floats], Floats],
        is_enough: Callable[[Floats, float, float], bool] = lambda *_: False,
    ) -> tuple[Floats, float]:
        """Return ``q[a, s]`` and its error, once that is tiny or ``is_enough(q, low, high)``."""
        q = np.empty((len(self.blocks), len(self.start)))

        def backup(v: Floats) -> Floats:
            for a, block in enumerate(self.blocks):
                q[a] = block.rewards + block.ahead(v[a % len(v), :, 0])
            return choose(q)[..., None]

        # The bounds on v hold for the q from which it was chosen, too.
        sweeps = bounded_sweeps(backup, self.v[..., None], (self.blocks[0].discount,) * 2)
        with workers.progress("Solving") as advance:
            for v, (low,), (high,) in sweeps:
                self.v = v[..., 0]
                if high - low <= TOLERANCE * np.abs(self.v[0]).max() or is_enough(q, low, high):
                    break
                advance()
        return q + (low + high) / 2, (high - low) / 2

    def lowest(self, allowed: Bools, versus: float | None = None) -> float:
        barred = np.where(allowed, 0, np.inf).transpose(1, 2, 0).copy()
        later, free = barred[: len(self.v)], barred[-1]

        def first_step(q: Floats) -> float:
            return float(self.start @ (q + free).min(axis=0))

        def is_decided(q: Floats, low: float, high: float) -> bool:
            return versus is not None and not low <= versus - first_step(q) <= high

        return first_step(self._iterate(lambda q: (q + later).min(axis=1), is_decided)[0])
