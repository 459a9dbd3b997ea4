"""A simulator of your own: two functions, which numba compiles into the learner's loop."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core import checks

State = tuple[float, ...]


@dataclass(frozen=True, repr=False)
class Simulator:
    """A model with a continuous state, for :func:`train` and :func:`diagnose`.

    :param reset: ``reset(rng)`` returns the first state, a tuple of numbers. ``rng`` is a
        ``numpy.random.Generator``.
    :param step: ``step(state, action, dt, rng)`` returns the next state, the reward, and whether
        the episode has terminated. A function that it calls must have ``@numba.njit``.
    :param low: with ``high``, the range of each coordinate that is seen. The state may have more
        coordinates after those, which stay hidden.
    :param dt: the time that a step takes. ``gamma`` and ``time_limit`` are for a unit of time.
    :param noise: the deviation of Gaussian noise on what is seen, as a share of each range.

    >>> def reset(rng):
    ...     return (rng.uniform(-1, 1),)
    >>> def slide(state, action, dt, rng):
    ...     x = state[0] + 0.1 * (2 * action - 1) * dt
    ...     return (x,), -dt, x > 1
    >>> Simulator(reset, slide, n_actions=2, low=[-1], high=[1], dt=0.5)
    Simulator(slide, dt=0.5, noise=0, gamma=0.99, time_limit=1000)
    """

    reset: Callable[[np.random.Generator], State]
    step: Callable[[Any, int, float, np.random.Generator], tuple[State, float, bool]]
    n_actions: int
    low: ArrayLike
    high: ArrayLike
    _: KW_ONLY
    dt: float = 1.0
    noise: float = 0.0
    gamma: float = 0.99
    time_limit: float = 1000

    def __post_init__(self) -> None:
        low, high = checks.box(self.low, self.high)
        dt = checks.number("dt", self.dt, above=0)
        vars(self).update(
            n_actions=checks.count("n_actions", self.n_actions, at_most=10**4),
            low=low,
            high=high,
            dt=dt,
            noise=checks.number("noise", self.noise, at_least=0),
            gamma=checks.fraction("gamma", self.gamma),
            time_limit=checks.number("time_limit", self.time_limit, at_least=dt, at_most=1e12 * dt),
        )

    def __repr__(self) -> str:
        settings = (f"{x}={getattr(self, x):g}" for x in ("dt", "noise", "gamma", "time_limit"))
        return f"Simulator({self.step.__name__}, {', '.join(settings)})"
