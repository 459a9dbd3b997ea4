"""Log a user's steps, and roll a policy out on many users at once.

Each job has a kernel for any user, and a quicker one for Choc-Kale alone. There only the
satisfaction is in single precision. The exposure and the sums, where errors would pile up, are not.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import Bools, Floats, Ints
from .._core.draws import NORMAL, TABLE_BITS, Stream, normal, word
from .._core.jit import compilable
from ..models import user_world
from ..models.choc_kale import appeal, next_exposure
from ..models.user_world import UserWorld, bucket
from ..models.world import observe, reset, step
from .loop import Score, Setup

single = np.float32
#: Taylor's series of the exponential, from the highest power down.
SERIES = tuple(single(1 / factorial) for factorial in (720, 120, 24, 6, 2, 1, 1))
#: A word of 64 random bits holds several places in a table of quantiles.
PLACE = np.uint64(2**TABLE_BITS - 1)
SECOND, THIRD = np.uint64(TABLE_BITS), np.uint64(2 * TABLE_BITS)


class Behavior(NamedTuple):
    """Draw an action every ``period`` steps of an episode."""

    n_actions: int
    period: int
    episode_length: int
    reward_noise: float


class Log(NamedTuple):
    """An entry for each step."""

    #: Whether the step is the first of an episode.
    starts: Bools
    actions: NDArray[np.uint8]
    #: The previous action; at the start of an episode, the action itself.
    previous: NDArray[np.uint8]
    observations: NDArray[np.uint32]
    rewards: Floats
    next_observations: NDArray[np.uint32]

    @staticmethod
    def empty(steps: int) -> "Log":
        """Return a log that is still to be filled."""
        return Log._make(np.empty(steps, kind) for kind in ("?", "u1", "u1", "u4", "f8", "u4"))


#: The steps since the episode began, the steps since the last toss, and the action.
Position = tuple[int, int, int]


@compilable
def behave(behavior: Behavior, log: Log, t: int, position: Position, drawn: Any) -> Position:
    """Enter the action of step ``t`` in the log, by the top bits of ``drawn``, and move on."""
    age, phase, previous = position
    action = previous if phase else int(np.int64(drawn >> np.uint64(40))) * behavior.n_actions >> 24
    log.starts[t], log.actions[t], log.previous[t] = age == 0, action, previous if age else action
    age = age + 1 if age + 1 < behavior.episode_length else 0
    phase = phase + 1 if age and phase + 1 < behavior.period else 0
    return age, phase, action


@compilable
def record(world: UserWorld, log: Log, behavior: Behavior, clock: Any, rng: Stream) -> None:
    """Fill the log with the next steps."""
    position = clock.age, clock.age % behavior.period, int(clock.previous)
    for t in range(len(log.actions)):
        position = behave(behavior, log, t, position, word(rng))
        if log.starts[t]:
            reset(world, rng)
            observe(world, rng)
        log.observations[t] = world.observation[0]
        log.rewards[t] = step(world, log.actions[t], rng)[0] + behavior.reward_noise * normal(rng)
        observe(world, rng)
        log.next_observations[t] = world.observation[0]
    clock.age, _, clock.previous = position


@compilable
def roll_out(
    world: UserWorld,
    policy: Ints,
    setup: Setup,
    clock: Any,
    states: Any,
    misfits: Floats,
    rng: Stream,
) -> Score:
    """Return the mean return of ``policy[previous action, bucket]``, whose last row starts.

    The episodes advance side by side, each with one of ``states`` and of ``misfits``, so
    that none waits for its own last step.
    """
    episodes, earned, total, weight = len(states), 0.0, 0.0, 1.0
    actions = np.full(episodes, len(policy) - 1)
    for t in range(setup.time_limit):
        if clock.stopped:
            break
        decides = t % setup.holds[0] == 0
        for i in range(episodes):
            user, previous = UserWorld(*world[:-2], states[i], misfits[i]), actions[i]
            if t == 0:
                reset(user, rng)
            if decides:
                actions[i] = policy[previous, bucket(user, user.state.estimate)]
            switches = (t > 0) & (actions[i] != previous)
            reward = step(user, actions[i], rng)[0] - setup.switching_cost * switches
            earned += weight * reward
            total += reward
        weight *= setup.gamma
        clock.scored += episodes
    return earned / episodes, total / episodes, 1.0


@compilable(fastmath=True)
def sigmoid(z: NDArray[np.float32]) -> None:
    """Replace each z by ``1 / (1 + exp(-z))``, to within 1e-6, in vector instructions."""
    for i in range(len(z)):
        y = min(max(z[i], single(-16)), single(16)) * single(-1 / 16)
        exponential = single(0)
        for term in SERIES:
            exponential = exponential * y + term
        for _ in range(4):  # exp(-z) = exp(y)**16
            exponential *= exponential
        z[i] = single(1) / (single(1) + exponential)


@compilable(fastmath=True)
def record_choc_kale(
    world: UserWorld, log: Log, behavior: Behavior, clock: Any, rng: Stream
) -> None:
    """Like :func:`record`, with all the sigmoids taken at once."""
    user, state, n = world.user, world.state, len(log.actions)
    # Entry t of these is for the moment before step t, or after step t - 1.
    satisfaction, errors = np.empty(n + 1, single), np.empty(n + 1, single)
    exposure, at_start = state.exposure, user_world.sigmoid(user.tau * world.start)
    position = clock.age, clock.age % behavior.period, int(clock.previous)
    for t in range(n):
        drawn = word(rng)
        if position[0] == 0:
            exposure = world.start
            log.observations[t] = bucket(world, at_start + world.errors[drawn >> THIRD & PLACE])
        position = behave(behavior, log, t, position, drawn)
        exposure = next_exposure(user, exposure, position[2])
        satisfaction[t + 1], errors[t + 1] = user.tau * exposure, world.errors[drawn & PLACE]
        log.rewards[t] = behavior.reward_noise * NORMAL[drawn >> SECOND & PLACE]
    sigmoid(satisfaction[1:])
    satisfaction[0] = state.satisfaction
    for t in range(n):
        log.next_observations[t] = bucket(world, satisfaction[t + 1] + errors[t + 1])
        log.rewards[t] += appeal(user, log.actions[t]) * (
            at_start if log.starts[t] else satisfaction[t]
        )
    seen = world.observation[0]
    for t in range(n):
        if not log.starts[t]:
            log.observations[t] = seen
        seen = log.next_observations[t]
    clock.age, _, clock.previous = position
    state.exposure, state.satisfaction, world.observation[0] = exposure, satisfaction[n], seen


@compilable(fastmath=True)
def roll_out_choc_kale(
    world: UserWorld, policy: Ints, setup: Setup, clock: Any, episodes: int, rng: Stream
) -> Score:
    """Like :func:`roll_out`, in vector instructions."""
    user, cost = world.user, setup.switching_cost
    words = np.empty(episodes // 4 + 1, np.uint64)
    places = words.view(np.uint16)
    exposure = np.full(episodes, world.start)
    earned, total = np.zeros(episodes), np.zeros(episodes)
    satisfaction = np.full(episodes, user.tau * world.start, single)
    actions, weight = np.full(episodes, 2, np.uint32), 1.0
    for t in range(setup.time_limit):
        if clock.stopped:
            break
        sigmoid(satisfaction)
        charges = cost > 0 and t > 0
        if t % setup.holds[0] == 0:
            for i in range(len(words)):
                words[i] = word(rng)
            for i in range(episodes):
                reading = satisfaction[i] + world.errors[places[i] & PLACE]
                action = policy[actions[i], bucket(world, reading)]
                if charges and action != actions[i]:
                    earned[i] -= weight * cost
                    total[i] -= cost
                actions[i] = action
        for i in range(episodes):
            kaleness = np.float64(np.int32(actions[i]))
            reward = satisfaction[i] * appeal(user, kaleness)
            earned[i] += weight * reward
            total[i] += reward
            exposure[i] = next_exposure(user, exposure[i], kaleness)
            satisfaction[i] = user.tau * exposure[i]
        weight *= setup.gamma
        clock.scored += episodes
    return earned.mean(), total.mean(), 1.0
