"""A Gymnasium environment, one step at a time, through all its wrappers."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from typing import Any, NamedTuple

import numba
import numpy as np

from .._core import Floats
from .._core.draws import Stream, bits
from .._core.jit import compilable
from .._core.python_side import current
from .spaces import observed
from .world import Step


class GymWorld(NamedTuple):
    """Passes each call on to the :class:`Environment` of the run."""

    observation: Floats

    def calls_python(self) -> None:
        """A loop on a world with this method keeps the GIL."""

    @compilable
    def reset(self, rng: Stream) -> None:
        """Start an episode, with a seed from ``rng``."""
        seed = bits(rng, 31)
        with numba.objmode():
            _reset(seed)

    @compilable
    def step(self, action: int, rng: Stream) -> Step:
        """Take one step. The environment has its own random numbers."""
        with numba.objmode(reward="float64", terminated="boolean", truncated="boolean"):
            reward, terminated, truncated = _step(action)
        return reward, terminated, truncated

    @compilable
    def observe(self, rng: Stream) -> None:
        """Read the last observation."""
        with numba.objmode():
            _observe()

    def fresh(self, seed: int) -> "GymWorld":
        """Return a world with an observation of its own."""
        return GymWorld(self.observation.copy())


def _reset(seed: int) -> None:
    current.environment.reset(seed)


def _step(action: int) -> Step:
    return current.environment.step(action)


def _observe() -> None:
    current.environment.observe()


class NewObservation(Exception):
    """``observe`` gave a number for which the table has no row. That number is the argument."""


class Environment:
    """A run's own copy of an environment, whose actions count from 0.

    ``read`` turns an observation into what the learner sees: its number if ``n_observations`` is
    above 0, and else its coordinates. With no ``read``, the reader's agent sees it as it is.
    """

    #: Called with the number of an observation and its mask of the allowed actions.
    on_mask: Callable[[int, Any], None] | None = None

    def __init__(self, env: Any, world: GymWorld, read: Any, n_observations: int):
        self.env, self.world, self.read, self.n_observations = (
            _copy(env),
            world,
            read,
            n_observations,
        )
        self.first_action = int(env.action_space.start)

    def copy(self, world: GymWorld) -> "Environment":
        """Return another in the same state."""
        return Environment(self.env, world, self.read, self.n_observations)

    def reset(self, seed: int) -> None:
        self._note(*self.env.reset(seed=seed))

    def step(self, action: int) -> Step:
        if self.mask is not None and not self.mask[action]:
            action = nearest_allowed(action, self.mask)
        seen, reward, terminated, truncated, info = self.env.step(action + self.first_action)
        self._note(seen, info)
        if not math.isfinite(reward):
            raise ValueError(f"the environment gave a reward of {reward}; it must be finite")
        return float(reward), bool(terminated), bool(truncated)

    def _note(self, seen: Any, info: dict[str, Any]) -> None:
        self.seen, self.mask = seen, info.get("action_mask")
        if isinstance(seen, dict):
            self.mask = seen.get("action_mask", self.mask)

    def observe(self) -> None:
        if self.n_observations:
            number = self.world.observation[0] = observed(self.read, self.seen)
            if number >= self.n_observations:
                raise NewObservation(number)
            if self.on_mask and self.mask is not None and np.any(self.mask):
                self.on_mask(number, np.asarray(self.mask, bool))
        elif self.read:
            self.world.observation[:] = self.read(self.seen)
            if math.isnan(sum(self.world.observation.tolist())):
                raise ValueError(f"the environment's observation {self.seen} has a NaN")

    def see(self) -> Any:
        """Return what the reader's agent sees, in a form that the next step cannot change."""
        return int(self.world.observation[0]) if self.n_observations else deepcopy(self.seen)


def nearest_allowed(action: int, mask: Any) -> int:
    """Return the allowed action nearest by index, the lower on a tie, as in a table."""
    return min(np.flatnonzero(mask).tolist(), key=lambda other: abs(other - action), default=action)


def named(model: Any) -> Any:
    """Make the environment if ``model`` is an id of Gymnasium's, such as ``"CliffWalking-v1"``."""
    if not (isinstance(model, str) and re.search(r"-v\d+$", model)):
        return model
    try:
        import gymnasium
    except ModuleNotFoundError:
        raise ValueError(f"{model} needs Gymnasium; install amplify-edu's gym extra") from None
    try:
        return gymnasium.make(model)
    except gymnasium.error.Error as error:
        raise ValueError(f"Gymnasium cannot make {model}: {error}") from error


def _copy(env: Any) -> Any:
    """Copy an environment, so that no run sees what another left in it or in its wrappers.

    One that holds a window or a socket cannot be copied, and an ``EzPickle`` would be made anew,
    without the reader's changes. Then only the wrappers are copied, and the runs take turns.
    """
    from gymnasium.utils import EzPickle

    if not isinstance(env.unwrapped, EzPickle):
        with suppress(Exception):
            return deepcopy(env)
    try:
        return deepcopy(env, {id(env.unwrapped): env.unwrapped})
    except Exception as error:
        raise ValueError(
            f"each run needs its own copy of the wrappers of {env}, and copying failed: {error}; "
            "make the environment anew, without the wrapper that holds a file or a connection"
        ) from error


def is_environment(model: Any) -> bool:
    """Recognize an environment without importing Gymnasium. Refuse a vector of them."""
    if hasattr(model, "num_envs"):
        raise ValueError(
            "model is a vector environment; pass a single one, from gymnasium.make. "
            "Each run gets a copy of it, and an executor spreads the runs over the cores"
        )
    return hasattr(model, "unwrapped")


def wrappers(env: Any) -> list[Any]:
    """List the wrappers, the innermost first."""
    return [] if env is env.unwrapped else [*wrappers(env.env), env]


def time_limit(env: Any) -> int | None:
    """Return the number of steps at which a ``TimeLimit`` truncates an episode, if one does."""
    limits = [x._max_episode_steps for x in wrappers(env) if "_max_episode_steps" in vars(x)]
    return min(limits, default=None)


def count_actions(env: Any) -> int:
    """Return the number of actions, if a learner can be run on this environment."""
    from gymnasium import spaces

    if not isinstance(env.action_space, spaces.Discrete):
        raise ValueError(
            f"the environment's actions are {env.action_space}; a learner needs Discrete ones. "
            "Wrap it in an ActionWrapper that offers a few"
        )
    if env.render_mode == "human":
        raise ValueError(
            'with render_mode="human" every step of training would be drawn; '
            "make the environment without it"
        )
    return int(env.action_space.n)
