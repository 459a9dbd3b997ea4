"""The loop of every learner: choose an action, hold it, observe, and learn.

These functions are compiled just as they stand, for any world and any agent. An agent makes a
*choice*: an action and, if it has several holds, for how long to hold it. A held action is an
option in a semi-Markov decision process, and its steps are a *block*.
"""

from typing import Any, NamedTuple

import numpy as np

from .._core import Ints
from .._core.draws import Stream, normal
from .._core.jit import compilable, method
from ..models.world import World, observe, reset, step

#: The previous action at the start of an episode.
NO_ACTION = -1
#: Where a run stands: its steps of training and of scoring, and the age, the previous action and
#: the next choice of its episode. Another thread reads it, and may set ``stopped``.
CLOCK = np.dtype(
    {
        "names": ["steps", "scored", "age", "previous", "choice", "stopped"],
        "formats": ["i8", "i8", "i8", "i8", "u4", "i8"],
        "itemsize": 128,  # so that no two threads write to one line of the processor's cache
    }
)
#: The mean discounted return, the mean plain sum of rewards, and the share of episodes cut off.
Score = tuple[float, float, float]

begin, learn_and_choose, act = method("begin"), method("learn_and_choose"), method("act")


class Setup(NamedTuple):
    """How choices are played and paid."""

    #: The action of each choice, and the number of steps for which it is held.
    actions: Ints
    holds: Ints
    switching_cost: float
    gamma: float
    reward_noise: float
    #: An episode is truncated at this step, even within a block.
    time_limit: int
    #: Training starts a new episode after the block that reaches this step.
    episode_length: int


@compilable
def learn(world: World, agent: Any, setup: Setup, clock: Any, until: int, rng: Stream) -> None:
    """Go on learning, and stop before a block could go past step ``until``."""
    while clock.steps + setup.holds[-1] <= until and not clock.stopped:
        if clock.previous == NO_ACTION:
            reset(world, rng)
            observe(world, rng)
            clock.age = 0
            clock.choice = begin(agent, world.observation, rng)
        reward, _, discount, length, last = hold(
            world, setup, clock.choice, clock.previous, clock.age, rng
        )
        clock.steps += length
        clock.age += length
        last = last or clock.age >= setup.episode_length
        clock.previous = NO_ACTION if last else setup.actions[clock.choice]
        clock.choice = learn_and_choose(agent, reward, discount, world.observation, last, rng)


@compilable
def roll_out(
    world: World, agent: Any, setup: Setup, clock: Any, episodes: int, rng: Stream
) -> Score:
    """Score the agent's policy. It does not learn."""
    earned, total, cut_off = 0.0, 0.0, 0
    for _ in range(episodes):
        reset(world, rng)
        observe(world, rng)
        previous, age, weight, last = NO_ACTION, 0, 1.0, False
        while not last:
            if clock.stopped:
                return np.nan, np.nan, np.nan
            choice = act(agent, world.observation, previous, rng)
            reward, plain, discount, length, last = hold(world, setup, choice, previous, age, rng)
            earned += weight * reward
            total += plain
            weight *= discount
            previous = setup.actions[choice]
            age += length
            clock.scored += length
        clock.scored += setup.time_limit - age
        cut_off += discount > 0 or not setup.gamma and age >= setup.time_limit
    return earned / episodes, total / episodes, cut_off / episodes


@compilable
def hold(
    world: World, setup: Setup, choice: int, previous: int, age: int, rng: Stream
) -> tuple[float, float, float, int, bool]:
    """Play one block, or as much of it as the episode allows, and observe its end.

    Return its discounted reward, its plain sum of rewards, the weight of what follows, its number
    of steps, and whether the episode is over.
    The weight is 0 after a termination, and not after a truncation.
    """
    action = setup.actions[choice]
    switches = previous != NO_ACTION and previous != action
    earned = total = -setup.switching_cost * switches
    discount, length, last = 1.0, 0, False
    while length < setup.holds[choice] and not last:
        reward, terminated, truncated = step(world, action, rng)
        if setup.reward_noise:
            reward += setup.reward_noise * normal(rng)
        earned += discount * reward
        total += reward
        discount = 0.0 if terminated else discount * setup.gamma
        length += 1
        last = terminated or truncated or age + length >= setup.time_limit
    observe(world, rng)
    return earned, total, discount, length, last
