"""What holding an action is guaranteed to cost and to gain. Chapter 4 proves each bound.

Two sums run through them: ``S_k``, the sum of ``gamma**i`` for ``i < k``, and the ramp ``f(k)``,
the sum of ``i * gamma**i`` for ``i <= k``. ``gap_drift`` is :attr:`Smoothness.gap_drift`, and
stands where the paper has 2L.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core import checks
from .._core.checks import float_or_array
from . import _precise


class DriftWithForcedSwitches(float):
    """The gap drift of an MDP in which a step can change which actions are feasible."""


def checked_drift(gap_drift: float) -> float:
    """Check the drift for a bound whose proof keeps an action for as long as it likes."""
    if isinstance(gap_drift, DriftWithForcedSwitches):
        raise ValueError(
            "gap_drift comes from an MDP in which a step can change which actions are feasible, "
            "where this bound can be false. Solve aggregate(mdp, hold) or "
            "with_switching_cost(mdp, cost) for the true values"
        )
    return checks.number("gap_drift", gap_drift, at_least=0)


def discounted_steps(steps: ArrayLike, gamma: float) -> Any:
    """Return ``S_k = (1 - gamma**k) / (1 - gamma)`` for ``k = steps``.

    >>> round(discounted_steps(3, gamma=0.5), 6)
    1.75
    """
    k, gamma = checks.nonnegative("steps", steps), checks.discount(gamma)
    if gamma == 0:
        return float_or_array(np.sign(k))
    # 1 - gamma**k would lose digits.
    return float_or_array(-np.expm1(k * math.log(gamma)) / (1 - gamma))


def discounted_ramp(steps: ArrayLike, gamma: float) -> Any:
    """Return ``f(k) = gamma * (1 - (1 + k * (1 - gamma)) * gamma**k) / (1 - gamma)**2``.

    ``k = steps`` may be fractional. No digits are lost as ``gamma`` nears 1.

    >>> round(discounted_ramp(2, gamma=0.5), 6)
    1.0
    """
    k, gamma = checks.nonnegative("steps", steps), checks.discount(gamma)
    return float_or_array(_precise.ramp(k, gamma))


def holding_loss_bound(gap_drift: float, gamma: float, hold: int) -> float:
    """Return ``B_k``, the most that holding each action for ``hold`` steps can lose. Theorem 4.3.

    An action that is best when a block begins is at most ``j * gap_drift`` behind ``j`` steps
    later, and every block begins afresh.

    >>> round(holding_loss_bound(2.0, gamma=0.9, hold=2), 4)
    9.4737
    """
    gap_drift = checks.number("gap_drift", gap_drift, at_least=0)
    hold = checks.count("hold", hold)
    block = gap_drift * discounted_ramp(hold - 1, gamma)
    return block / (discounted_steps(hold, gamma) * (1 - float(gamma)))


def amplified_gap_bound(gap: ArrayLike, gap_drift: float, gamma: float, hold: int) -> Any:
    """Return ``gap * S_k - B_k``, the least action gap in ``aggregate(mdp, hold)``. Theorem 4.4.

    ``gap`` is a state's action gap without a hold. The bound is ``-inf``, no guarantee, where
    ``gap < (hold - 1) * gap_drift``, since the best action may then change within a block.

    >>> round(amplified_gap_bound(1.0, gap_drift=0.1, gamma=0.9, hold=2), 4)
    1.4263
    """
    gap_drift, hold = checked_drift(gap_drift), checks.count("hold", hold)
    gaps = checks.nonnegative("gap", gap)
    bound = gaps * discounted_steps(hold, gamma) - holding_loss_bound(gap_drift, gamma, hold)
    return float_or_array(np.where(gaps >= (hold - 1) * gap_drift, bound, -np.inf))


def tolerable_epsilon(
    gap: ArrayLike, gap_drift: float, gamma: float, hold: int, *, reward_range: float
) -> Any:
    """Return the belief error below which a state's best held action cannot be mistaken.

    This is the paper's epsilon_max for any ``gap``: the epsilon at which twice eq. 3's Q-error,
    ``epsilon * reward_range / (1 - gamma)**2``, reaches Theorem 4.4's gap. 0 means no guarantee.
    ``reward_range`` is the largest reward minus the smallest.

    >>> round(tolerable_epsilon(1.0, gap_drift=0.1, gamma=0.9, hold=2, reward_range=1), 5)
    0.00713
    """
    guaranteed = np.maximum(amplified_gap_bound(gap, gap_drift, gamma, hold), 0)
    reward_range = checks.number("reward_range", reward_range, above=0)
    return float_or_array(guaranteed * (1 - gamma) ** 2 / (2 * reward_range))
