"""Choc-Kale as a POMDP: the exposure is hidden, and the recommender sees only engagement.

The exposure moves without chance, so from a known start the actions alone determine it and there
is nothing to infer. What makes a POMDP of it is an unknown start. Even that doubt fades: two users
who get the same items draw together by a factor ``beta`` at every step.
"""

from numpy.typing import ArrayLike

from .._core import checks
from ..decision.pomdp import POMDP
from .choc_kale import CHOC, KALE, ChocKale
from .sensors import bucket_chances


def choc_kale_pomdp(
    user: ChocKale,
    gamma: float,
    *,
    n_states: int = 41,
    n_levels: int = 4,
    start: ArrayLike | None = None,
) -> POMDP:
    """Return the POMDP on ``user.grid(n_states)``, from a uniform belief or from ``start[s]``.

    Engagement, Gaussian with deviation ``user.reward_std``, is reported as one of ``n_levels``
    equal parts of the range from 0 to the item's ``mu``, the outer ones open-ended.

    The grid adds two small errors, which shrink with its spacing. A step that lands between two
    points goes to either at random. And engagement reflects the exposure before the step, whereas
    a POMDP's observation depends on the state after it, so it is averaged over the grid points
    that lead there.

    >>> choc_kale_pomdp(ChocKale(), gamma=0.95)
    POMDP(41 states, 2 actions, 4 observations, gamma=0.95)
    """
    checks.instance("user", user, ChocKale)
    n_levels = checks.count("n_levels", n_levels, at_most=1000)
    p = user.grid(n_states)
    checks.fits("the POMDP", 64 * len(p) * (len(p) + n_levels), "lower n_states")
    visible = user.mdp(0, n_states=n_states)
    observations = []
    for action, mu in ((CHOC, user.mu_choc), (KALE, user.mu_kale)):
        spread = max(user.reward_std / max(abs(mu), 1e-100), 1e-100)  # as a share of mu
        arriving = visible.matrix(action).T @ bucket_chances(user.satisfaction(p), spread, n_levels)
        arriving[~arriving.any(axis=1)] = 1  # the action never leads here
        observations.append(arriving / arriving.sum(axis=1, keepdims=True))
    return POMDP(
        visible.transitions,
        observations,
        visible.rewards,
        gamma,
        start=start,
        state_names=[f"p={x:.8g}" for x in p],
        action_names=["Choc", "Kale"],
        observation_names=[f"level-{level}" for level in range(n_levels)],
    )
