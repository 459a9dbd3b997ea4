"""How a learner sees a user: noisy readings of the satisfaction, cleaned or not, in buckets.

The layers go on in the order in which a reading passes them, and each is optional::

    Sensor(SmoothedUser(FilteredUser(SlateUser(ChocKale()))), noise=0.3)
"""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy.special import ndtr

from .._core import Floats, checks
from .choc_kale import ChocKale
from .slate import SlateUser


@dataclass(frozen=True)
class FilteredUser:
    """A user who is seen as a Bayes filter's mean satisfaction.

    The filter knows the user's dynamics, the sensor's noise and the items consumed, but not the
    starting exposure. After ``t`` steps the exposure is ``beta**t * start`` plus a sum that the
    items determine, so a belief is a weight on each start: here, 20 evenly spaced and equally
    likely.

    >>> from amplify_edu import ChocKale, q_learning
    >>> q_learning(FilteredUser(ChocKale()), observation_noise=0.5, runs=2).mean > 240
    True
    """

    user: ChocKale | SlateUser

    def __post_init__(self) -> None:
        checks.instance("user", self.user, ChocKale, SlateUser)

    @property
    def n_actions(self) -> int:
        """The number of actions."""
        return self.user.n_actions


@dataclass(frozen=True)
class SmoothedUser:
    """A user who is seen through a running mean of the readings.

    The mean starts at the first reading, and then becomes ``smoothing * mean + (1 - smoothing) *
    reading``. It is clipped only to find its bucket. This needs no model of the user.

    >>> from amplify_edu import SlateUser, q_learning
    >>> q_learning(SmoothedUser(SlateUser()), observation_noise=0.3, runs=2).q.shape
    (2, 50, 5)
    """

    user: ChocKale | SlateUser | FilteredUser
    _: KW_ONLY
    smoothing: float = 0.7

    def __post_init__(self) -> None:
        checks.instance("user", self.user, ChocKale, SlateUser, FilteredUser)
        vars(self)["smoothing"] = checks.number("smoothing", self.smoothing, at_least=0, below=1)

    @property
    def n_actions(self) -> int:
        """The number of actions."""
        return self.user.n_actions


User = ChocKale | SlateUser | FilteredUser | SmoothedUser
USERS = (ChocKale, SlateUser, FilteredUser, SmoothedUser)


@dataclass(frozen=True)
class Sensor:
    """A user behind the paper's sensor, as a model for :func:`train` and :func:`diagnose`.

    A reading is the satisfaction plus Gaussian ``noise``, truncated at 1 on either side. The
    learner sees into which of ``buckets`` equal parts of ``observed_range`` it falls, or the
    nearest one.

    >>> from amplify_edu import train
    >>> train(Sensor(ChocKale(), noise=0.3, buckets=10), runs=2).q.shape
    (2, 10, 2)
    """

    user: User
    _: KW_ONLY
    noise: float = 0.0
    buckets: int = 50
    observed_range: tuple[float, float] = (0.0, 1.0)

    def __post_init__(self) -> None:
        checks.instance("user", self.user, *USERS)
        low, high = checks.array("observed_range", self.observed_range, (2,)).tolist()
        vars(self).update(
            observed_range=(low, checks.number("observed_range[1]", high, above=low)),
            noise=checks.number("noise", self.noise, at_least=0, at_most=100),
            buckets=checks.count("buckets", self.buckets, at_most=10**6),
        )

    @property
    def centers(self) -> Floats:
        """The reading at the middle of each bucket."""
        low, high = self.observed_range
        return low + (high - low) * (np.arange(self.buckets) + 0.5) / self.buckets


def bucket_chances(values: Floats, noise: float, buckets: int) -> Floats:
    """Return ``[value, bucket]``: the chance that a value plus Gaussian noise falls in a bucket.

    The buckets are equal parts of [0, 1], and the two outer ones are open-ended.
    """
    to_edge = np.arange(1, buckets) / buckets - values[:, None]
    below = ndtr(to_edge / noise) if noise else np.heaviside(to_edge, 0)
    return np.diff(below, prepend=0, append=1)
