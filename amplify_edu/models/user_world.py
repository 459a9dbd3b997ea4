"""A user of Part I behind its sensor, one step at a time."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, ndtr, ndtri

from .._core import Floats, Ints
from .._core.draws import LEVELS, TABLE_BITS, Stream, below, bits
from .._core.jit import compilable, zeroed
from .choc_kale import ChocKale, appeal, next_exposure
from .sensors import FilteredUser, Sensor, SmoothedUser, User
from .slate import SlateUser
from .world import Step

#: A menu lists this many equally likely items.
MENU_SIZE = 1024
SIGMOID = expit(np.arange(4098) / 128 - 16)


class Traits(NamedTuple):
    """A user with all its layers taken apart."""

    beta: float
    tau: float
    mu_choc: float
    mu_kale: float
    reward_std: float
    #: ``menu[action, previous item]``: the items that may be consumed next.
    menu: NDArray[np.uint8]
    #: The kaleness of each item. Before the first step, the previous item is the middle one.
    kaleness: Floats
    #: The starting exposures that a Bayes filter weighs. With none, there is no filter.
    starts: Floats
    #: The weight of the old estimate in a running mean of the readings.
    smoothing: float


@lru_cache(maxsize=16)
def traits(user: User) -> Traits:
    """Take a user apart, from the innermost layer out."""
    if isinstance(user, ChocKale):
        menu = np.indices((2, 2, MENU_SIZE), np.uint8)[0].copy()  # each action serves its own item
        items = np.array([0.0, 1.0])
        return Traits(**vars(user), menu=menu, kaleness=items, starts=np.empty(0), smoothing=0.0)
    inner = traits(user.user)
    if isinstance(user, SmoothedUser):
        return inner._replace(smoothing=user.smoothing)
    if isinstance(user, FilteredUser):
        return inner._replace(starts=np.linspace(-0.95, 0.95, 20) / (1 - inner.beta))
    return inner._replace(menu=_slate_menu(user), kaleness=user.kaleness)


def _slate_menu(slate: SlateUser) -> NDArray[np.uint8]:
    cumulative = slate._laws(slate.kaleness).cumsum(axis=2)[..., :-1]
    levels = (np.arange(MENU_SIZE) + 0.5) / MENU_SIZE
    return np.array([[row.searchsorted(levels) for row in rows] for rows in cumulative], np.uint8)


#: The fade is ``beta**t``, the share of the starting exposure that is left.
STATE = np.dtype(
    [(name, "f8") for name in ("exposure", "satisfaction", "estimate", "fade")] + [("item", "i8")]
)


class UserWorld(NamedTuple):
    """A user, a sensor, and where the two stand."""

    user: Traits
    start: float
    #: The deviation of the sensor's noise, and the quantiles of that noise.
    deviation: float
    errors: Floats
    #: The reading at which the first bucket begins, and the buckets for each unit of reading.
    low: float
    scale: float
    #: The observation that each bucket gives.
    labels: Ints
    observation: Ints
    state: Any
    #: The filter's negative log-likelihood of each of ``user.starts``.
    misfits: Floats

    @compilable
    def reset(self, rng: Stream) -> None:
        """Go back to the starting exposure, and forget the readings."""
        self.state.exposure = self.start
        self.state.item = len(self.user.kaleness) // 2
        self.state.fade = 1.0
        for j in range(len(self.misfits)):
            self.misfits[j] = 0.0
        self.state.estimate = read(self, rng)

    @compilable
    def step(self, action: int, rng: Stream) -> Step:
        """Let the user consume an item. The reward is the mean: the loop adds its noise."""
        user, state = self.user, self.state
        state.item = user.menu[action, state.item, below(rng, MENU_SIZE)]
        kaleness = user.kaleness[state.item]
        reward = state.satisfaction * appeal(user, kaleness)
        state.exposure = next_exposure(user, state.exposure, kaleness)
        state.fade = user.beta * state.fade if state.fade > 1e-12 else 0.0
        state.estimate = user.smoothing * state.estimate + (1 - user.smoothing) * read(self, rng)
        return reward, False, False

    @compilable
    def observe(self, rng: Stream) -> None:
        """Find the bucket of the estimate."""
        self.observation[0] = self.labels[bucket(self, self.state.estimate)]

    def fresh(self, seed: int) -> "UserWorld":
        """Return the same user with a state of its own."""
        return self._replace(
            state=zeroed(STATE), misfits=self.misfits.copy(), observation=self.observation.copy()
        )


@compilable(fastmath=True)
def bucket(world: UserWorld, reading: float) -> np.uint32:
    """Return the bucket into which a reading falls, or the nearest one."""
    place = min(max((reading - world.low) * world.scale, 0.0), len(world.labels) - 1)
    return np.uint32(np.int32(place))


@compilable
def read(world: UserWorld, rng: Stream) -> float:
    """Take a noisy reading of the satisfaction, and clean it if there is a filter."""
    world.state.satisfaction = sigmoid(world.user.tau * world.state.exposure)
    reading = world.state.satisfaction + world.errors[bits(rng, TABLE_BITS)]
    if len(world.misfits) and world.deviation > 0:
        return filtered(world, reading)
    return reading


@compilable
def filtered(world: UserWorld, reading: float) -> float:
    """Weigh each possible start by one more reading, and return the mean satisfaction."""
    tau, starts, misfits, fade = world.user.tau, world.user.starts, world.misfits, world.state.fade
    known = world.state.exposure - fade * world.start  # the part that the items made
    if tau * fade * starts[-1] < 4e-3:  # all starts give the same satisfaction, to within 0.001
        return sigmoid(tau * known)
    least = math.inf
    for j in range(len(starts)):
        miss = abs(reading - sigmoid(tau * (known + fade * starts[j])))
        # A large number in place of infinity, in case no start on the grid fits the readings.
        misfits[j] += (miss / world.deviation) ** 2 / 2 + (1e6 if miss > 1 else 0.0)
        least = min(least, misfits[j])
    total = mean = 0.0
    for j in range(len(starts)):
        if misfits[j] < least + 30:
            weight = math.exp(least - misfits[j])
            total += weight
            mean += weight * sigmoid(tau * (known + fade * starts[j]))
    return mean / total


@compilable
def sigmoid(z: float) -> float:
    """``1 / (1 + exp(-z))`` to within 1e-6, between two entries of a table."""
    place = (min(max(z, -16.0), 16.0) + 16) * 128
    i = np.uint32(place)
    return SIGMOID[i] + (place - i) * (SIGMOID[i + np.uint32(1)] - SIGMOID[i])


def user_world(sensor: Sensor, start: float, labels: Ints) -> UserWorld:
    """Simulate from the exposure ``start``."""
    user, (low, high) = traits(sensor.user), sensor.observed_range
    tail = ndtr(-1 / sensor.noise) if sensor.noise else 0.0  # the noise is truncated at 1
    return UserWorld(
        user,
        start,
        deviation=sensor.noise,
        errors=sensor.noise * ndtri(tail + (1 - 2 * tail) * LEVELS),
        low=low,
        scale=sensor.buckets / (high - low),
        labels=labels,
        state=zeroed(STATE),
        misfits=np.zeros_like(user.starts),
        observation=np.zeros(1, np.int64),
    )
