"""What a switching cost is guaranteed to lose and to gain. Chapter 6 proves each bound.

An action that is best now is at most ``i * gap_drift`` behind ``i`` steps later, so keeping it
through step ``k`` loses at most ``gap_drift * f(k)``, for the ramp ``f`` of
:func:`discounted_ramp`. The delay ``kappa`` is the real ``k`` at which that equals the ``cost``:

    (1 + kappa * (1 - gamma)) * gamma**kappa = 1 - cost * (1 - gamma)**2 / (gamma * gap_drift)

The lower branch of Lambert's W solves this. But a small cost puts W's argument next to its
branch point, where the digits are lost, so :func:`switch_delay` uses Newton's method instead.
"""

import math
from bisect import bisect_left
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import lambertw

from .._core import checks
from .._core.checks import float_or_array
from . import _precise
from .bounds import checked_drift, discounted_ramp, discounted_steps


def switch_delay(cost: ArrayLike, gap_drift: ArrayLike, gamma: ArrayLike) -> Any:
    """Return kappa: the fewest steps in which keeping a once-best action can lose ``cost``.

    ``gap_drift`` stands for the paper's 2L. The result is ``inf`` if no wait loses that much,
    which is when ``cost >= gap_drift * gamma / (1 - gamma)**2``. Arrays broadcast.

    >>> switch_delay([0, 1, 20], gap_drift=0.2, gamma=0.9).round(6).tolist()
    [0.0, 3.11953, inf]
    """
    cost, gap_drift = checks.nonnegative("cost", cost), checks.nonnegative("gap_drift", gap_drift)
    gamma = checks.nonnegative("gamma", gamma)
    checks.require("gamma", gamma, gamma < 1, "at least 0 and below 1")
    return float_or_array(_precise.delay(*np.broadcast_arrays(cost, gap_drift, gamma)))


def lambert_delay(cost: float, gap_drift: float, gamma: float) -> float:
    """Return a finite kappa by the closed form, which :func:`switch_delay` is tested against."""
    right_side = 1 - cost * (1 - gamma) ** 2 / (gamma * gap_drift)
    # With u = (kappa + 1 / (1 - gamma)) * log(gamma), the equation gives u * exp(u).
    offset = math.log(gamma) / (1 - gamma)
    u = lambertw(right_side * offset * math.exp(offset), k=-1).real
    return float((u - offset) / math.log(gamma))


def _checked(gap_drift: float, gamma: float, cost: float) -> tuple[float, float, float]:
    return checked_drift(gap_drift), checks.discount(gamma), checks.number("cost", cost, at_least=0)


def switching_loss_bound(gap_drift: float, gamma: float, cost: float) -> float:
    """Bound what the best policy under a switching cost loses, penalties included. Theorem 6.1.

    It does no worse than to pay ``cost`` every ``k`` steps for a fresh best action, with the best
    ``k``. The bound is finite at every cost, and at most ``kappa * gap_drift / (1 - gamma)``.

    >>> round(switching_loss_bound(0.2, gamma=0.9, cost=1), 4)
    5.5498
    """
    drift, gamma, cost = _checked(gap_drift, gamma, cost)

    def per_step(k: int) -> float:
        return (drift * discounted_ramp(k - 1, gamma) + cost) / discounted_steps(k, gamma)

    # A longer block helps until its next step loses more than its average. Past the end of this
    # range, gamma**k is below rounding.
    lengths = range(1, math.ceil(50 / (1 - gamma)))
    best = 1 + bisect_left(lengths, True, key=lambda k: k * drift >= per_step(k))
    return per_step(best) / (1 - gamma)


def switching_gap_bound(
    gap: ArrayLike, gap_drift: float, gamma: float, cost: float, *, keeping: bool = False
) -> Any:
    """Bound from below the best action's lead under a switching cost. Theorem 6.6.

    ``gap`` is its lead with no cost. The bound holds after any previous action. With ``keeping``
    the previous action is the best one, which adds ``2 * cost``.

    >>> [round(switching_gap_bound(1, 0.001, 0.9, cost=0.2, keeping=x), 4) for x in (False, True)]
    [0.98, 1.38]
    """
    drift, gamma, cost = _checked(gap_drift, gamma, cost)
    gaps = checks.nonnegative("gap", gap)
    steps_as_best = np.floor(gaps / drift) + 1 if drift else np.inf
    lost_later = gamma**steps_as_best * switching_loss_bound(drift, gamma, cost)
    # After any other action, the next step either pays to switch back or falls behind again.
    lead = gaps + gamma * np.clip(gaps - drift, 0, cost) - lost_later
    return float_or_array(lead + cost if keeping else lead - cost)
