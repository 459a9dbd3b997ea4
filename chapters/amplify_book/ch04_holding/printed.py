"""The bounds of chapter 4 as printed, for comparison. The book teaches repaired ones.

``smoothness`` is the paper's L. They are true, though loose, when it is
:attr:`Smoothness.any_action`, and can be false when it is the paper's own ``same_action``.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import amplify_edu as ae

#: The erratum that most of these bounds share.
WRONG_L = "It is false for the paper's L, which watches only the action taken."


def printed_holding_loss_bound(smoothness: float, gamma: float, hold: int) -> float:
    """Return ``2kL / (1 - gamma)``, the loss of the paper's Theorem 1."""
    return 2 * hold * smoothness / (1 - gamma)


def printed_lossless_gap_bound(gap: ArrayLike, smoothness: float, gamma: float, hold: int) -> Any:
    """Return ``A * S_k - 2L * f(k)``, the gap of the paper's Lemma 3, for ``A >= 2kL``."""
    compounded = np.multiply(gap, ae.discounted_steps(hold, gamma))
    return compounded - 2 * smoothness * ae.discounted_ramp(hold, gamma)


def printed_amplified_gap_bound(gap: ArrayLike, smoothness: float, gamma: float, hold: int) -> Any:
    """Return that gap less that loss, which the paper's Theorem 2 promises for ``A >= 2kL``."""
    widened = printed_lossless_gap_bound(gap, smoothness, gamma, hold)
    return widened - printed_holding_loss_bound(smoothness, gamma, hold)


def printed_epsilon_max(smoothness: float, gamma: float, hold: int, *, max_reward: float) -> float:
    """Return the paper's largest tolerable belief error. It is negative at ``hold=1``."""
    bracket = hold * (gamma - gamma**hold) - gamma * (1 - (1 + hold - gamma * hold) * gamma**hold)
    return smoothness * bracket / max_reward
