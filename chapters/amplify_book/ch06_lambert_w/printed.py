"""The bounds of chapter 6 as printed, for comparison. ``smoothness`` is the paper's L."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import lambertw

import amplify_edu as ae


def printed_switch_delay(cost: ArrayLike, smoothness: float, gamma: float, *, branch: int) -> Any:
    """Return the paper's formula for kappa on a real ``branch`` of W, 0 or -1; NaN if not real."""
    share = (1 - gamma) ** 2 / (2 * gamma * smoothness) * np.asarray(cost)
    log = np.log(gamma)
    w = lambertw(gamma ** (1 / (1 - gamma)) / (gamma - 1) * (share - 1) * log, branch)
    return np.where(w.imag == 0, log + (gamma - 1) * w.real, np.nan) / ((gamma - 1) * log)


def printed_switching_loss_bound(smoothness: float, gamma: float, cost: ArrayLike) -> Any:
    """Return ``2 kappa L / (1 - gamma)``, the loss of the paper's Theorem 3; inf with no kappa."""
    return 2 * smoothness * ae.switch_delay(cost, 2 * smoothness, gamma) / (1 - gamma)


def printed_switching_threshold(smoothness: float, gamma: float, cost: ArrayLike) -> Any:
    """Return ``(1 + 1 / (1 - gamma)) 2 kappa L``, the gap that the paper's Theorem 4 needs."""
    return printed_switching_loss_bound(smoothness, gamma, cost) * (2 - gamma)
