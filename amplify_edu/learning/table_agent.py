"""The simplest temporal-difference learner: after each block it moves one entry of its table,

    q[row, choice] += rate * rule(q, row, choice, reward, discount, next_row).

A *row* is an observation or, under a switching cost, an observation and the previous action.
``linear_agent.py`` does the same with features, longer targets and traces.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core import Floats, Ints
from .._core.draws import Stream, below, uniform
from .._core.jit import compilable
from ._callbacks import FAILED, apply
from .loop import NO_ACTION
from .rules import Rule

#: The row and the choice of the block under way, and the steps for which it is still repeated.
MEMORY = np.dtype([("row", "u4"), ("choice", "u4"), ("repeating", "i8")])


class TableAgent(NamedTuple):
    """A table, and how it is learned."""

    rule: Rule
    #: The learning rate, or 0 if ``schedule(visits)`` gives it.
    rate: float
    schedule: Callable[[int], float]
    epsilon: float
    behavior_hold: int
    actions: Ints
    holds: Ints
    #: The number of rows for each observation: 1, or one for each previous action.
    rows: int
    #: An infeasible choice has a Q-value of minus infinity.
    q: Floats
    visits: Ints
    memory: Any

    @compilable
    def begin(self, observation: Ints, rng: Stream) -> int:
        """Make the first choice of an episode."""
        self.memory.repeating = 0
        return choose(self, int(observation[0]), NO_ACTION, rng)

    @compilable
    def learn_and_choose(
        self, reward: float, discount: float, observation: Ints, last: bool, rng: Stream
    ) -> int:
        """Learn from the block that led to ``observation``, and make the next choice."""
        here, choice = self.memory.row, self.memory.choice
        action = self.actions[choice]
        there = row(self, int(observation[0]), action, action)
        error = apply(self.rule, self.q, here, choice, reward, discount, there, 0)
        self.visits[here, choice] += 1
        rate = self.rate or self.schedule(self.visits[here, choice])
        if not (math.isfinite(error) and 0 <= rate <= 1):
            raise ValueError(FAILED)
        self.q[here, choice] += rate * error
        return choose(self, int(observation[0]), action, rng)

    @compilable
    def act(self, observation: Ints, previous: int, rng: Stream) -> int:
        """Make the greedy choice, in a rollout."""
        return greedy_choice(self, int(observation[0]), previous)


@compilable
def choose(agent: TableAgent, observation: int, previous: int, rng: Stream) -> int:
    """Choose at random with chance epsilon, and else greedily. A random choice may be repeated,
    for as long as it is feasible.
    """
    memory = agent.memory
    if memory.repeating <= 0 or not is_feasible(agent, observation, memory.choice):
        memory.repeating = 0
        if agent.epsilon == 1 or uniform(rng) < agent.epsilon:
            memory.choice = random_choice(agent, observation, rng)
            memory.repeating = agent.behavior_hold
        else:
            memory.choice = greedy_choice(agent, observation, previous)
    memory.repeating -= agent.holds[memory.choice]
    memory.row = row(agent, observation, previous, agent.actions[memory.choice])
    return memory.choice


@compilable
def is_feasible(agent: TableAgent, observation: int, choice: Any) -> bool:
    """Say whether an observation offers a choice."""
    return agent.q[row(agent, observation, 0, 0), choice] > -math.inf


@compilable
def row(agent: TableAgent, observation: int, previous: int, action: int) -> np.uint32:
    """Find the row in which to look ``action`` up. The first is free, like a repeated one."""
    if agent.rows == 1:
        return np.uint32(observation)
    return np.uint32(observation * agent.rows + (action if previous == NO_ACTION else previous))


@compilable
def greedy_choice(agent: TableAgent, observation: int, previous: int) -> int:
    """Return the choice of highest Q-value; the lowest of them in a tie."""
    best, highest = 0, -math.inf
    for choice in range(len(agent.actions)):
        value = agent.q[row(agent, observation, previous, agent.actions[choice]), choice]
        if value > highest:
            best, highest = choice, value
    return best


@compilable
def random_choice(agent: TableAgent, observation: int, rng: Stream) -> Any:
    """Return a feasible choice, each with the same chance."""
    for _ in range(100 * len(agent.actions)):
        choice = np.uint32(below(rng, len(agent.actions)))
        if is_feasible(agent, observation, choice):
            return choice
    raise ValueError("no action has a finite Q-value; a rule must return its error, and leave q be")
