"""The Choc-Kale user, whose satisfaction moves slowly.

The user's net exposure ``p`` remembers past recommendations: Kale makes it ``beta * p + 1`` and
Choc ``beta * p - 1``, so it stays within ``1 / (1 - beta)`` of zero. Satisfaction is
``s = 1 / (1 + exp(-tau * p))``. The reward is Gaussian with mean ``s * mu[action]``, for the
``s`` before the update. Choc pays more now; Kale raises every later reward.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import expit

from .._core import Floats, checks
from .._core.jit import compilable
from ..decision.mdp import MDP

#: The action that pays now.
CHOC = 0
#: The action that pays later.
KALE = 1


# An item's kaleness is 0 for Choc and 1 for Kale; a slate has items in between.
@compilable
def appeal(user: Any, kaleness: Any) -> Any:
    """What an item pays on average, for each unit of satisfaction."""
    return user.mu_choc + (user.mu_kale - user.mu_choc) * kaleness


@compilable
def next_exposure(user: Any, exposure: Any, kaleness: Any) -> Any:
    """The exposure after an item."""
    return user.beta * exposure + (2 * kaleness - 1)


@dataclass(frozen=True)
class ChocKale:
    """A user with memory ``beta`` and sensitivity ``tau``. The defaults are the paper's.

    >>> user = ChocKale()
    >>> user.exposures([KALE, KALE, CHOC]).round(2).tolist()
    [0.0, 1.0, 1.9, 0.71]
    >>> user.mdp(0.95)
    MDP(2001 states, 2 actions, gamma=0.95)
    """

    beta: float = 0.9
    tau: float = 0.25
    mu_choc: float = 8.0
    mu_kale: float = 2.0
    reward_std: float = 0.5
    n_actions: ClassVar[int] = 2

    def __post_init__(self) -> None:
        vars(self).update(
            beta=checks.number("beta", self.beta, at_least=0, below=1),
            tau=checks.number("tau", self.tau, at_least=0),
            mu_choc=checks.number("mu_choc", self.mu_choc),
            mu_kale=checks.number("mu_kale", self.mu_kale),
            reward_std=checks.number("reward_std", self.reward_std, at_least=0),
        )

    def satisfaction(self, p: ArrayLike) -> Any:
        """Return ``s``, the sigmoid of ``tau * p``."""
        return expit(self.tau * checks.array("p", p))

    def reward(self, p: ArrayLike, action: ArrayLike) -> Any:
        """Return the mean reward of ``action`` at exposure ``p``. Arrays broadcast."""
        return self.satisfaction(p) * appeal(self, checks.indices("action", action, None, 2))

    def step(self, p: ArrayLike, action: ArrayLike) -> Any:
        """Return the exposure after ``action``. Arrays broadcast."""
        return next_exposure(self, checks.array("p", p), checks.indices("action", action, None, 2))

    def exposures(self, actions: ArrayLike, *, start: float = 0.0) -> Floats:
        """Return the exposure before each of a sequence of actions, and after the last."""
        path = [checks.number("start", start)]
        for action in checks.indices("actions", actions, ("steps",), 2).tolist():
            path.append(next_exposure(self, path[-1], action))
        return np.array(path)

    def grid(self, n_states: int = 2001) -> Floats:
        """Return the exposure of each state of :meth:`mdp`. An odd number has 0 in the middle."""
        n_states = checks.count("n_states", n_states, at_least=2)
        checks.fits(f"a grid of {n_states:,} states", 200 * n_states, "lower n_states")
        return (2 * np.arange(n_states) - (n_states - 1)) / (n_states - 1) / (1 - self.beta)

    def mdp(self, gamma: float, *, n_states: int = 2001) -> MDP:
        """Return the MDP of an agent that sees ``p``, on an even grid.

        A step that lands between two grid points goes to either at random, keeping its mean.
        """
        p, actions = self.grid(n_states)[:, None], np.array([CHOC, KALE])
        n = len(p)
        position = (self.step(p, actions).ravel() * (1 - self.beta) + 1) * ((n - 1) / 2)
        # Landing on a point must not leak a rounding error's worth of mass to its neighbor.
        position = np.where(np.abs(position - position.round()) < 1e-9, position.round(), position)
        below = np.clip(position.astype(np.int32), 0, n - 2)
        up = np.clip(position - below, 0, 1)
        weights, columns = np.c_[1 - up, up].ravel(), np.c_[below, below + 1].ravel()
        rows = sparse.csr_array((weights, columns, np.arange(0, 4 * n + 1, 2)), shape=(2 * n, n))
        return MDP.from_stacked(rows, self.reward(p, actions), gamma)
