"""The general temporal-difference learner. A Q-value is the sum of the active features' weights.

After each block, the rule turns the last ``n_step`` blocks into an error, and each weight behind
the Q-value of the first of them moves by ``rate * error``. With traces, so do those used before.

Under a switching cost a feature has a *row* of weights for each previous action, and else one.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._core import Floats, Ints
from .._core.draws import Stream, below, uniform
from .._core.jit import compilable
from ._callbacks import FAILED, apply
from .features import Active, encode, n_active
from .loop import NO_ACTION
from .traces import Traces, mark, spread

BLOCK = np.dtype([("previous", "i4"), ("choice", "u4"), ("reward", "f8"), ("discount", "f8")])
#: The slots of the block under way and of the oldest not yet learned from, the steps for which a
#: random choice is still repeated, and the largest reward so far.
MEMORY = np.dtype([("now", "u4"), ("oldest", "u4"), ("repeating", "i8"), ("scale", "f8")])
DIVERGED = (
    "the learner diverged: an error is a billion times the largest reward. Lower learning_rate or "
    "trace_decay; with features, rules.sarsa is safer than a rule that takes a maximum"
)


class LinearAgent(NamedTuple):
    """The weights of some features, and how they are learned."""

    features: Any
    rule: Any
    #: Whether the rule needs the next choice, which is then made before the update.
    on_policy: bool
    #: The learning rate, or 0 if ``schedule(visits)`` gives it.
    rate: float
    schedule: Any
    #: At step ``t``, epsilon is ``epsilons[int(t * pace)]``.
    epsilons: Floats
    pace: float
    behavior_hold: int
    n_step: int
    trace_decay: float
    actions: Ints
    holds: Ints
    #: The number of rows for each feature.
    rows: int
    #: The weights. An infeasible choice has minus infinity.
    q: Floats
    visits: Ints
    traces: Traces
    #: A ring of the latest blocks, with the features' first rows and the Q-values at the start of
    #: each. The slot after the ring is for rollouts.
    blocks: Any
    active: Active
    values: Floats
    memory: Any
    clock: Any

    @compilable
    def begin(self, observation: Any, rng: Stream) -> int:
        """Forget the last episode, and make the first choice of a new one."""
        self.memory.oldest = self.memory.now
        self.memory.repeating = self.traces.listed.count = 0
        see(self, self.memory.now, observation, NO_ACTION)
        return choose(self, np.uint32(0), rng)

    @compilable
    def learn_and_choose(
        self, reward: float, discount: float, observation: Any, last: bool, rng: Stream
    ) -> int:
        """Learn from the block that led to ``observation``, and make the next choice."""
        memory = self.memory
        block = self.blocks[memory.now]
        block.reward, block.discount = reward, discount
        memory.scale = max(memory.scale, abs(reward))
        memory.now = after(self, memory.now)
        see(self, memory.now, observation, int(self.actions[block.choice]))
        choice = choose(self, block.choice, rng) if self.on_policy else block.choice
        # The ring is full once it holds n_step blocks. At an episode's end, the rest are due too.
        while after(self, memory.now) == memory.oldest or (last and memory.oldest != memory.now):
            update(self, choice)
            memory.oldest = after(self, memory.oldest)
        if not self.on_policy:
            choice = choose(self, block.choice, rng)
            # What follows a worse choice says nothing about the greedy policy (Watkins, 1989).
            if self.trace_decay:
                values = self.values[memory.now]
                self.traces.listed.count *= values[choice] == max(values)
        return choice

    @compilable
    def act(self, observation: Any, previous: int, rng: Stream) -> int:
        """Make the greedy choice, in a rollout."""
        slot = np.uint32(self.n_step + 1)
        see(self, slot, observation, previous)
        return greedy_choice(self, slot)


@compilable
def update(agent: LinearAgent, next_choice: int) -> None:
    """Learn about the oldest block, from its reward and those of all the later ones."""
    first, now = agent.memory.oldest, agent.memory.now
    choice, reward, discount, slot = agent.blocks[first].choice, 0.0, 1.0, first
    while slot != now:
        reward += discount * agent.blocks[slot].reward
        discount *= agent.blocks[slot].discount
        slot = after(agent, slot)
    if agent.n_step > 1:
        add_up(agent, first)
    if n_active(agent.features) == 1:
        q = agent.q
        here = np.uint32(agent.active[first, 0] + offset(agent, first, choice))
        there = np.uint32(agent.active[now, 0] + offset(agent, now, choice))
    else:
        q, here, there = agent.values, first, first if share_all(agent, first, now) else now
    error = apply(agent.rule, q, here, choice, reward, discount, there, next_choice)
    if not abs(error) <= 1e9 * agent.memory.scale:
        if math.isfinite(error):
            raise ValueError(DIVERGED)
        raise ValueError(FAILED)
    share, shift = 1 / n_active(agent.features), offset(agent, first, choice)
    for i in range(n_active(agent.features)):
        row = np.uint32(agent.active[first, np.uint32(i)] + shift)
        agent.visits[row, choice] += 1
        rate = agent.rate or checked(agent.schedule(agent.visits[row, choice]))
        if agent.trace_decay:
            mark(agent.traces, row, choice, share * rate)
        else:
            agent.q[row, choice] += share * rate * error
    if agent.trace_decay:
        spread(agent.traces, agent.q, error, discount * agent.trace_decay)
        add_up(agent, now)
    else:
        agent.values[now, choice] = value(agent, now, choice)


@compilable
def checked(rate: float) -> float:
    """Return a learning rate, if it is one."""
    if not 0 <= rate <= 1:
        raise ValueError(FAILED)
    return rate


@compilable
def choose(agent: LinearAgent, choice: Any, rng: Stream) -> int:
    """Choose at random with chance epsilon, and else greedily. A random choice may be repeated."""
    memory = agent.memory
    if memory.repeating <= 0 or agent.values[memory.now, choice] == -math.inf:
        memory.repeating = 0
        epsilon = agent.epsilons[np.uint32(agent.clock.steps * agent.pace)]
        if epsilon == 1 or uniform(rng) < epsilon:
            choice, memory.repeating = random_choice(agent, memory.now, rng), agent.behavior_hold
        else:
            choice = greedy_choice(agent, memory.now)
    agent.blocks[memory.now].choice = choice
    memory.repeating -= agent.holds[choice]
    return choice


@compilable
def greedy_choice(agent: LinearAgent, slot: int) -> Any:
    """Return the choice of highest Q-value; the lowest of them in a tie."""
    best, highest = 0, -math.inf
    for choice in range(len(agent.actions)):
        if agent.values[slot, np.uint32(choice)] > highest:
            best, highest = choice, agent.values[slot, np.uint32(choice)]
    return np.uint32(best)


@compilable
def random_choice(agent: LinearAgent, slot: int, rng: Stream) -> Any:
    """Return a feasible choice, each with the same chance."""
    for _ in range(100 * len(agent.actions)):
        choice = np.uint32(below(rng, len(agent.actions)))
        if agent.values[slot, choice] > -math.inf:
            return choice
    raise ValueError("no action has a finite Q-value; a rule must return its error, and leave q be")


@compilable
def see(agent: LinearAgent, slot: Any, observation: Any, previous: int) -> None:
    """Note in a slot where its block begins."""
    encode(agent.features, observation, agent.active[slot])
    if agent.rows > 1:
        for i in range(n_active(agent.features)):
            agent.active[slot, i] *= agent.rows
    agent.blocks[slot].previous = previous
    add_up(agent, slot)


@compilable
def add_up(agent: LinearAgent, slot: int) -> None:
    """Bring the Q-values of a slot up to date."""
    for choice in range(len(agent.actions)):
        agent.values[slot, np.uint32(choice)] = value(agent, slot, np.uint32(choice))


@compilable
def value(agent: LinearAgent, slot: int, choice: Any) -> float:
    """Return a Q-value: the sum of the active features' weights."""
    total, shift = 0.0, offset(agent, slot, choice)
    for i in range(n_active(agent.features)):
        total += agent.q[np.uint32(agent.active[slot, np.uint32(i)] + shift), choice]
    return total


@compilable
def offset(agent: LinearAgent, slot: int, choice: int) -> Any:
    """Find the rows for a slot's previous action. A first action is free, like a repeated one."""
    if agent.rows == 1:
        return np.uint32(0)
    previous = agent.blocks[slot].previous
    previous = agent.actions[choice] if previous == NO_ACTION else previous
    return np.uint32(previous)


@compilable
def share_all(agent: LinearAgent, slot: int, other: int) -> bool:
    """Say whether two slots have the same weights behind them."""
    for i in range(n_active(agent.features)):
        if agent.active[slot, np.uint32(i)] != agent.active[other, np.uint32(i)]:
            return False
    return agent.rows == 1 or agent.blocks[slot].previous == agent.blocks[other].previous


@compilable
def after(agent: LinearAgent, slot: int) -> np.uint32:
    """Return the next slot of the ring."""
    return np.uint32(0 if slot == agent.n_step else slot + 1)
