"""The ramp and its inverse, in forms that lose no digits near ``gamma = 1`` or at a small cost."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from .._core import Floats


def ramp(k: Floats, gamma: float) -> Any:
    """Return ``gamma * (1 - (1 + k * (1 - gamma)) * gamma**k) / (1 - gamma)**2``."""
    if gamma == 0:
        return np.zeros_like(k)
    rest = 1 - gamma
    log_excess = math.log(gamma) + rest if gamma < 0.5 else _log1p_minus(-rest)
    return 0.0 - gamma * np.expm1(_log1p_minus(k * rest) + k * log_excess) / rest**2


@np.errstate(all="ignore")
def delay(cost: Floats, drift: Floats, gamma: Floats) -> Floats:
    """Return the ``kappa`` at which ``drift * ramp(kappa, gamma) = cost``, for equal shapes.

    With ``x = kappa * (1 - gamma)``, the logarithm of that equation reads
    ``slope * x + x - log(1 + x) = target``. Where it has no root, the delay is infinite.
    """
    rest = 1 - gamma
    share = cost / drift * rest**2 / gamma
    target = np.asarray(-np.log1p(-share))
    for i in map(tuple, np.argwhere(np.abs(1 - share) < 1e-6)):  # 1 - share needs exact arithmetic
        g = Fraction(gamma[i])
        left = 1 - Fraction(cost[i]) / Fraction(drift[i]) * (1 - g) ** 2 / g
        target[i] = -math.log(left) if left > 0 else math.inf
    slope = -np.where(gamma < 0.5, np.log(gamma) + rest, _log1p_minus(-rest)) / rest
    # The left side is convex and this start is above the root, so Newton's method descends to it.
    x = np.minimum(target / slope, target + np.sqrt(target * (target + 2)))
    for _ in range(8):
        x -= (slope * x - _log1p_minus(x) - target) / (slope + x / (1 + x))
    return np.select([cost == 0, np.isfinite(target)], [0.0, x / rest], np.inf)


def _log1p_minus(x: Any) -> Any:
    """Return ``log(1 + x) - x``, by its series where the subtraction would cancel."""
    small = np.clip(x, -0.01, 0.01)
    series = sum(-((-small) ** j) / j for j in range(10, 1, -1))
    return np.where(small == x, series, np.log1p(x) - x)
