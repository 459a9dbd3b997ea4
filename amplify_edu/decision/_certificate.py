"""MacQueen's bounds in floating point: how far an answer can be from the truth, and may be.

The answer is the middle of the interval of :func:`.bellman.macqueen_bounds`. Half its width, plus
what rounding can hide, is the error bound. It does not matter how the guess ``v`` was found.
"""

import math

import numpy as np

from .._core import Floats

EPS = float(np.finfo(float).eps)
#: By default the error is at most the first, and as close to the second share as rounding allows.
ABSOLUTE_TOL, RELATIVE_TOL = 1e-8, 1e-12
#: No error below this many units of rounding is ever asked for.
FLOOR = 16


class Certificate:
    """What a step of value iteration proves. ``terms`` rounding errors can add up in a mean."""

    def __init__(
        self, v: Floats, residual: Floats, gamma: float, terms: int, tol: float | None
    ) -> None:
        # On a small model, argmin takes a third of the time of min.
        low, high = float(residual[residual.argmin()]), float(residual[residual.argmax()])
        steps_to_come = gamma / (1 - gamma)
        #: The largest value, before or after the step.
        self.size = float(max(v[v.argmax()], -v[v.argmin()])) + max(high, -low)
        if not math.isfinite(high - low + self.size / (1 - gamma)):
            raise ValueError("the values overflow; scale the rewards down")
        unit = EPS * self.size / (1 - gamma)  # what one rounding error in a step can grow into
        self.span = high - low
        #: What to add to the step's result, to reach the middle of the interval.
        self.shift = steps_to_come * (low + high) / 2
        self.rounding = (terms + 4) * unit + 4 * EPS * abs(self.shift)
        self.bound = steps_to_come * self.span / 2 + self.rounding
        default = min(ABSOLUTE_TOL, RELATIVE_TOL * self.size + 2 * (terms + 4) * unit)
        self.goal = max(tol or default, FLOOR * unit)
        if self.bound + abs(self.shift) <= self.goal and abs(self.shift) <= self.rounding:
            # The shift is the noise of the largest value, and would spoil the small ones.
            self.shift, self.bound = 0.0, self.bound + abs(self.shift)

    @property
    def is_met(self) -> bool:
        """Whether the bound is as small as was asked for."""
        return self.bound <= self.goal


def typical_size(v: Floats) -> float:
    """Return the size of most values, which neither a huge penalty nor terminal states can sway."""
    sizes = np.abs(v[v != 0])
    return float(np.median(sizes)) if sizes.size else 0.0
