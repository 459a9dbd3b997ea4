"""Run a policy in tasks that it was not made for: exactly, or by rollouts. Chapter 12c.

An *agent* keeps a memory of its history, and acts on that alone. A fitted policy remembers its
node, a bandit's policy the counts, and a plain function the whole history. In a known task, the
memory and the state together form a Markov chain, so neither method needs the tasks' own graph.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core import Floats, Ints, workers
from .._core.checks import as_distributions
from .family import TaskFamily

#: What was seen: a history, its counts, or a move (an action, a cost index and the next state).
Seen = tuple[int, ...]
#: A policy that is only a function: from a history to an action, or to a distribution.
Rule = Callable[[Seen], ArrayLike]
#: The most histories that a rule is asked about, to find an exact loss.
MAX_CALLS = 10**6


class Agent:
    """A policy with a memory, which may be anything that can be a key."""

    #: The memory of a first state, the memory after one more move, and each action's probability.
    _first: Callable[..., Any]
    _next: Callable[..., Any]
    _act: Callable[..., Floats]

    def _suits(self, family: TaskFamily) -> bool:
        """Whether the family's histories mean to this agent what they mean to the family."""
        return True

    def _answer(self, history: list[int]) -> Floats:
        memory = self._first(history[0])
        for i in range(1, len(history), 3):
            memory = self._next(memory, tuple(history[i : i + 3]))
        return self._act(memory)


@dataclass(frozen=True)
class RuleAgent(Agent):
    """A function of the history."""

    rule: Rule
    n_actions: int

    def _first(self, state: int) -> Seen:
        return (state,)

    def _next(self, memory: Seen, move: Seen) -> Seen:
        return memory + move

    def _act(self, memory: Seen) -> Floats:
        return as_distributions(f"rule({memory})", self.rule(memory), (self.n_actions,))


def exact_losses(family: TaskFamily, agent: Agent, lam: float) -> Floats:
    """``[m]``: carry the chance of each memory and state forward, in all tasks at once."""
    if not agent._suits(family):
        raise ValueError(
            "policy was made for other actions or cost_values than this family's, or for fewer "
            "steps"
        )
    tasks, losses = family._dynamics, np.zeros(family.n_tasks)
    widest = family.max_bytes / (16 * (family.n_tasks + 50))  # two steps are held at a time
    if isinstance(agent, RuleAgent):
        widest = min(widest, MAX_CALLS / family.steps)
    layer = {(agent._first(s), s): visits for s, visits in enumerate(tasks.initial) if visits.any()}
    with workers.progress("Following the policy", family.steps) as advance:
        for step, first_row in enumerate(tasks.first_row, 1):
            following: dict[Any, Any] = defaultdict(float)
            for (memory, state), visits in layer.items():
                shares, row = agent._act(memory), first_row + state * tasks.n_actions
                cost = shares @ tasks.costs[row : row + tasks.n_actions]
                losses += visits * (cost + lam / 2 * shares @ shares)
                for i in range(tasks.first_move[row], tasks.first_move[row + tasks.n_actions]):
                    move = tuple(tasks.moves[i, 1:].tolist())
                    flow = visits * shares[move[0]] * tasks.chances[i]
                    if step < family.steps and flow.any():
                        following[agent._next(memory, move), move[2]] += flow
                if len(following) > widest:
                    raise ValueError(
                        f"policy reaches more than {widest:,.0f} histories that it tells apart at "
                        f"step {step}; use fewer steps or tasks, or certify a function by rollouts"
                    )
                advance(0)
            layer = following
            advance()
    return losses


def rollout_losses(
    family: TaskFamily, agent: Agent, drawn: Ints, rng: np.random.Generator
) -> Floats:
    """Play one episode in each of the tasks ``drawn``. Its loss is an unbiased estimate.

    A step counts with its expected cost, given the history and the task. That has the mean and
    the range of the cost that the agent sees, and less noise.
    """
    tasks, losses = family._dynamics, np.zeros(len(drawn))

    def draw(chances: Floats) -> int:
        ends = chances.cumsum()
        return int(ends.searchsorted(rng.random() * ends[-1], side="right"))

    with workers.progress("Rolling out", len(drawn)) as advance:
        for i, m in enumerate(drawn):
            state = draw(tasks.initial[:, m])
            memory = agent._first(state)
            for first_row in tasks.first_row:
                shares, row = agent._act(memory), first_row + state * tasks.n_actions
                losses[i] += shares @ tasks.costs[row : row + tasks.n_actions, m]
                row += draw(shares)
                first, end = tasks.first_move[row : row + 2]
                move = tuple(tasks.moves[first + draw(tasks.chances[first:end, m]), 1:].tolist())
                memory, state = agent._next(memory, move), move[2]
            advance()
    return losses
