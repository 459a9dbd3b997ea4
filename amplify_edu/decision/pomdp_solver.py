"""Solve a POMDP, with a lower and an upper bound on its optimal value.

:mod:`.belief_bounds` has the mathematics, in plain form. At a finite horizon, backups at every
reachable belief give the exact value. At the infinite one, a search chooses where to spend them.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core import Floats, Ints, Record, checks, frozen, workers
from ._belief_kernels import Bounds, best, bounds_at
from ._belief_search import DEFAULT_WORK, search, unroll
from ._certificate import EPS
from .pomdp import POMDP, next_beliefs

MAX_HORIZON = 100_000


@frozen
class POMDPSolution(Record):
    """``lower <= V*(start) <= upper``, and a policy, :meth:`action`, that earns at least ``lower``.

    ``converged`` says whether the bounds met. The methods take one belief or an array of them,
    and at a finite horizon ``step``, the number of actions already taken.
    """

    lower: float
    upper: float
    converged: bool
    horizon: int | None
    _pomdp: POMDP
    _stages: list[Bounds]
    _rounding: float

    def action(self, belief: ArrayLike, *, step: int = 0) -> Any:
        """Return the first action of the best plan found for this belief."""
        plans = self._stages[self._stage(step)].plans
        return self._at_each(belief, lambda b: int(plans.actions[best(plans, b)[1]]))

    def bounds(self, belief: ArrayLike, *, step: int = 0) -> tuple[Floats, Floats]:
        """Bound V*(belief). The bounds hold everywhere, and are tight where the solver looked."""
        stage = self._stages[self._stage(step)]
        lower, upper, _ = np.transpose(self._at_each(belief, lambda b: bounds_at(stage, b)))
        return lower - self._rounding, upper + self._rounding

    def q_bounds(self, belief: ArrayLike, *, step: int = 0) -> tuple[Floats, Floats]:
        """Bound Q*(belief, a) for every action, by looking one step ahead."""
        pomdp, later = self._pomdp, self._stages[self._stage(step) + bool(self.horizon)]

        def look_ahead(b: Floats) -> Floats:
            chances, posteriors = next_beliefs(pomdp, b)
            values = [[bounds_at(later, posterior)[:2] for posterior in row] for row in posteriors]
            return b @ pomdp.rewards + pomdp.gamma * np.einsum("az,azi->ia", chances, values)

        lower, upper = np.moveaxis(self._at_each(belief, look_ahead), -2, 0)
        return lower - self._rounding, upper + self._rounding

    def alpha_vectors(self, *, step: int = 0) -> tuple[Floats, Ints]:
        """Return the plans behind the lower bound: their values ``[i, s]`` and first actions."""
        table, actions, (size,) = self._stages[self._stage(step)].plans
        return table.T[:size].copy(), actions[:size].copy()

    def _stage(self, step: int) -> int:
        step = checks.count("step", step, at_least=0, at_most=(self.horizon or math.inf) - 1)
        return step if self.horizon else 0

    def _at_each(self, belief: ArrayLike, function: Callable[[Floats], Any]) -> Any:
        n = self._pomdp.n_states
        if checks.array("belief", belief).ndim < 2:
            return function(checks.distributions("belief", belief, (n,)))
        beliefs = list(checks.distributions("belief", belief, ("beliefs", n)))
        return np.array(workers.parallel_map(function, beliefs, "bounding values", threads=1))


def solve_pomdp(
    pomdp: POMDP,
    horizon: int | None = None,
    *,
    tol: float | None = None,
    work: float = DEFAULT_WORK,
    beliefs: ArrayLike | None = None,
) -> POMDPSolution:
    """Bound the optimal value at the start belief, and at any further ``beliefs[i, s]``.

    The optimal value solves ``V(b) = max_a  b @ rewards[:, a] + gamma * sum_z Pr(z) V(posterior)``.

    With a ``horizon``, a number of decisions, the answer is exact up to rounding, and a tree of
    beliefs past 1 GiB is refused. Without one, the search stops when the bounds are within ``tol``
    (by default a millionth of the range of the rewards) or its ``work`` is spent. Work counts
    multiplications, so the result is the same every time. The default takes a few seconds.

    >>> from amplify_edu import tiger
    >>> solution = solve_pomdp(tiger(), horizon=5)
    >>> round(solution.lower, 6), solution.converged, solution.action([0.5, 0.5])
    (2.763096, True, 0)
    """
    checks.instance("pomdp", pomdp, POMDP)
    tol = None if tol is None else checks.number("tol", tol, above=0)
    work = checks.number("work", work, above=0)
    roots = np.array([pomdp.start])
    if beliefs is not None:
        more = checks.distributions("beliefs", beliefs, ("beliefs", pomdp.n_states))
        roots = np.vstack([roots, more])
    # Every backup rounds its sums, and the errors add up over the steps.
    slip = (2 * pomdp.n_states + pomdp.n_observations + 4) * EPS
    largest = float(np.abs(pomdp.rewards).max())
    if horizon is not None:
        horizon = checks.count("horizon", horizon, at_most=MAX_HORIZON)
        slip += 1e-13 * pomdp.n_states  # the tree merges beliefs that are this close
        rounding = slip * largest * horizon**2
        stages, converged = unroll(pomdp, roots, horizon), True
    elif pomdp.gamma == 1:
        raise ValueError("the discount is 1, so the return may be infinite; pass a horizon")
    else:
        rounding = slip * largest / (1 - pomdp.gamma) ** 2
        tol = tol or max(1e-6 * float(np.ptp(pomdp.rewards)), 4 * rounding)
        bounds, gap = search(pomdp, roots, max(tol - 2 * rounding, rounding), work)
        stages, converged = [bounds], gap + 2 * rounding <= tol
    lower, upper, _ = bounds_at(stages[0], roots[0])
    return POMDPSolution(
        lower - rounding, upper + rounding, converged, horizon, pomdp, stages, rounding
    )
