"""The cliff: a family on which one task's influence grows like the cube of the horizon.

In *walk*, going on costs c. Stopping costs c + λ, and leads to *bad* with a chance p that depends
on the task, or else to *good*. These two absorb, at 1 and 0 a step. Walking reveals nothing, so a
sample matters only through its mean p. With i decisions to follow, and V_i their value in walk
less the penalty λ/4 that a coin pays in each, the regularized policy stops with the chance

    x_i = clip((V_i − i·mean)/(2λ), 0, 1),
    V_{i+1} = c + (1 − x_i) V_i + x_i (λ + i·mean) + λ(x_i − ½)².

The same line with a task's own p for the mean gives that task's loss. At c = mean − λ/4 the policy
is just about to stop at every step. The changes of interest are far below a float's rounding of
the losses, so the recursion runs in decimals of 50 digits.
"""

import math
from collections.abc import Sequence
from decimal import Decimal, localcontext
from functools import cache

import numpy as np

import amplify_edu as ae

LAM = Decimal("0.4")
DIGITS = 50
#: Corollary 12.7's two tasks, whose D is the ratio of their risks.
SAFE, RISKY = Decimal("0.3"), Decimal("0.7")


def cliff(risks: Sequence[float], cost: float, steps: int) -> ae.TaskFamily:
    """One task for each chance p. The states are walk, good and bad; the actions go and stop."""
    p = np.array(risks)
    outcomes = np.zeros((len(p), 3, 2, 4, 3))
    outcomes[:, 0, 0, 2, 0] = outcomes[:, 1, :, 0, 1] = outcomes[:, 2, :, 1, 2] = 1
    outcomes[:, 0, 1, 3, 1], outcomes[:, 0, 1, 3, 2] = 1 - p, p
    return ae.TaskFamily(
        [[1, 0, 0]] * len(p), outcomes, [0, 1, cost, cost + float(LAM)], steps=steps
    )


def cliff_bounds(kind: type[ae.StabilityBounds], horizon: int) -> ae.StabilityBounds:
    """The taught or the printed bounds. One corollary reads only D, and one the weights."""
    ratio = float(RISKY / SAFE)
    return kind(
        steps=horizon + 1, n_actions=2, lam=float(LAM), history_ratio=ratio, weights=np.ones(2)
    )


def _walk(mean: Decimal, risk: Decimal, cost: Decimal, steps: int) -> list[Decimal]:
    """``[T]``: V in the task ``risk``, for the policy trained on a sample with that mean."""
    believed = actual = zero = Decimal(0)
    half, one, values = Decimal("0.5"), Decimal(1), []
    for k in range(steps):
        stop = min(max((believed - k * mean) / (2 * LAM), zero), one)
        now = cost + LAM * (stop + (stop - half) ** 2)
        believed = now + (1 - stop) * believed + stop * k * mean
        actual = now + (1 - stop) * actual + stop * k * risk
        values.append(actual)
    return values


def _rise(mean: Decimal, risk: Decimal, cost: Decimal, size: int, steps: int) -> np.ndarray:
    """``[T]``: how the loss on a task rises when one copy of it leaves the sample."""
    full = _walk(mean, risk, cost, steps)
    short = _walk((size * mean - risk) / (size - 1), risk, cost, steps)
    return (np.array(short) - full).astype(float)


def lone_task_rise(size: int, steps: int) -> np.ndarray:
    """``[T]``: the rise on the one risky task among ``size``, with c at the sample's edge."""
    with localcontext(prec=DIGITS):
        mean = SAFE + (RISKY - SAFE) / size
        return _rise(mean, RISKY, mean - LAM / 4, size, steps)


@cache
def expected_rise(size: int, steps: int) -> np.ndarray:
    """``[T]``: the mean rise on the removed task, if p is 0 or 1 by a fair coin and c = 0.4.

    The count of p = 1 is binomial, and is taken to be normal, so ``size`` must be huge. Above its
    mean neither policy ever stops. Gauss-Legendre nodes cover the six deviations below it.
    """
    points, weights = np.polynomial.legendre.leggauss(12)
    total = np.zeros(steps)
    with localcontext(prec=DIGITS):
        for z, weight in zip(3 * (points + 1), 3 * weights, strict=True):
            mean = Decimal(size // 2 - round(z * math.sqrt(size) / 2)) / size
            chance = weight * math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
            for risk, share in ((0, 1 - mean), (1, mean)):
                rise = _rise(mean, Decimal(risk), Decimal("0.5") - LAM / 4, size, steps)
                total += chance * float(share) * rise
    return total
