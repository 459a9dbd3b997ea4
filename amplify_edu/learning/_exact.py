"""The exact return of a greedy policy that sees only observations.

Such a policy makes a Markov chain of the pair (previous action, state) at the start of a block:
the two determine the law of the observation, and so of the next choice. Where the previous action
has no effect on that law, the state alone is enough.

Arrays have a last axis for the runs, so that one product serves them all.
"""

from dataclasses import replace
from itertools import islice

import numpy as np

from .._core import Floats, Ints, workers
from ..decision.mdp import MDP
from ..decision.pooling import distinct
from ._blocks import SMALL, Block, bounded_sweeps
from ._problem import Problem
from .loop import Setup

#: The error allowed in a return, as a share of the largest value of any state.
TOLERANCE = 1e-10
#: A small chain that has not settled after this many sweeps is solved as a linear system.
PATIENCE = 12


def greedy_choices(q: Floats, rows: int, actions: Ints) -> Ints:
    """Return ``[..., observation, previous action]``. The last is for the free first action."""
    by_previous = q.reshape(*q.shape[:-2], -1, rows, len(actions))
    free = by_previous[..., actions % rows, np.arange(len(actions))]
    return np.concatenate([by_previous, free[..., None, :]], axis=-2).argmax(axis=-1)


def exact_returns(problem: Problem, setup: Setup, q: Floats) -> Floats:
    """Return what the greedy policy of each ``q[run]`` earns from the start."""
    mdp = problem.model.mdp
    greedy = greedy_choices(q, q.shape[1] // problem.n_observations, setup.actions)
    # Runs often agree, and each policy is evaluated once.
    kept, group = distinct(greedy.reshape(len(greedy), -1))
    policies, earned = greedy[kept], []
    # A time limit counts unless the discount has fallen below the tolerance by then.
    is_limited = problem.gamma**setup.time_limit > TOLERANCE
    holds = np.ones_like(setup.holds) if is_limited else setup.holds
    blocks = [Block(mdp, action, hold) for action, hold in zip(setup.actions, holds, strict=True)]
    size = max(1, 200_000 // (mdp.rewards.size * len(blocks) * (setup.holds // holds).max()))
    for i in range(0, len(policies), size):
        first, later = _chances(problem, np.eye(len(blocks))[policies[i : i + size]])
        if is_limited:
            values = _limited_values(blocks, setup.holds, later, setup.time_limit)
        else:
            values = _choice_values(blocks, _values(blocks, later))
        earned.extend(problem.model.start @ (first * values).sum(axis=1))
    return np.array(earned)[group]


def exact_episodes(problem: Problem, setup: Setup, q: Floats) -> tuple[Floats, Floats]:
    """Return each policy's mean plain sum of rewards, and its chance to be cut off."""
    mdp = problem.model.mdp.with_discount(1)
    terminal = mdp.terminal
    # If only terminating pays, and pays 1, the sum of the rewards is the chance to terminate.
    ends = (mdp._stacked @ terminal).reshape(mdp.rewards.shape) * ~terminal[:, None]
    ending = MDP.from_stacked(mdp._stacked, ends, 1)
    totals, ended = (
        exact_returns(replace(problem, model=replace(problem.model, mdp=x), gamma=1), setup, q)
        for x in (mdp, ending)
    )
    return totals, (problem.model.start @ ~terminal - ended).clip(0, 1).round(12)


def _chances(problem: Problem, chosen: Floats) -> tuple[Floats, Floats]:
    """From ``chosen[run, observation, previous action, choice]`` to the chance of each choice.

    Return that of the first, ``[s, choice, run]``, and of a later one, ``[previous action, ...]``.
    """
    n_runs, n_observations, n_rows, n_choices = chosen.shape
    n_actions = problem.n_actions

    def after(previous: int, row: int) -> Floats:
        table = chosen[:, :, row].transpose(1, 2, 0).reshape(n_observations, -1)
        return (problem.sensors @ table)[previous::n_actions].reshape(-1, n_choices, n_runs)

    later = np.array([after(a, a % (n_rows - 1)) for a in range(n_actions)])
    return after(0, -1), later[:1] if (later == later[0]).all() else later


def _choice_values(blocks: list[Block], v: Floats) -> Floats:
    """From ``v[previous action, s, run]`` to ``q[s, choice, run]``."""
    values = [block.rewards[:, None] + block.ahead(v[block.action % len(v)]) for block in blocks]
    return np.stack(values, axis=1)


def _state_values(policy: Floats, q: Floats) -> Floats:
    """From ``q[s, choice, run]`` to ``v[previous action, s, run]``."""
    return np.einsum("pscr,scr->psr", policy, q)


def _limited_values(steps: list[Block], holds: Ints, policy: Floats, time_limit: int) -> Floats:
    """Return ``q[s, choice, run]`` by backward induction, a step at a time.

    ``held[choice][s, run, j]`` is the value with ``j + 1`` steps of the block left.
    """
    v = np.zeros(policy[:, :, 0].shape)
    held = [np.zeros((*v.shape[1:], hold)) for hold in np.minimum(holds, time_limit)]
    with workers.progress("Evaluating", time_limit) as advance:
        for _ in range(time_limit):
            for step, values in zip(steps, held, strict=True):
                after = np.dstack([v[step.action % len(v)], values[..., :-1]])
                ahead = step.ahead(after.reshape(len(after), -1)).reshape(after.shape)
                values[:] = step.rewards[:, None, None] + ahead
            q = np.stack([values[..., -1] for values in held], axis=1)
            v = _state_values(policy, q)
            advance()
    return q


def _values(blocks: list[Block], policy: Floats) -> Floats:
    """Return ``v[previous action, s, run]``, by sweeps or else from a linear system."""
    memory, n_states, _, n_runs = policy.shape
    discounts = blocks[-1].discount, blocks[0].discount
    is_small = n_states <= SMALL and memory * n_states <= 2000
    sweeps = bounded_sweeps(
        lambda v: _state_values(policy, _choice_values(blocks, v)),
        np.zeros((memory, n_states, n_runs)),
        discounts,
    )
    allowed = max(TOLERANCE, 1e-14 / (1 - discounts[1]))  # rounding allows no better
    with workers.progress("Evaluating") as advance:
        for v, low, high in islice(sweeps, PATIENCE * memory if is_small else None):
            middle = v + (low + high) / 2
            if (high - low <= allowed * np.abs(middle).max(axis=(0, 1))).all():
                return middle
            advance()
    return np.stack([_solve(blocks, policy[..., run]) for run in range(n_runs)], axis=-1)


def _solve(blocks: list[Block], policy: Floats) -> Floats:
    """Solve ``v = r + P v`` for one ``policy[previous action, s, choice]``."""
    memory, n_states, _ = policy.shape
    size = memory * n_states
    system, rewards = np.eye(size).reshape(size, memory, n_states), np.zeros(size)
    for choice, block in enumerate(blocks):
        chance = policy[:, :, choice]
        system[:, block.action % memory] -= (chance[..., None] * block.dense).reshape(size, -1)
        rewards += (chance * block.rewards).ravel()
    v = np.linalg.solve(system.reshape(size, size), rewards)
    return np.asarray(v, float).reshape(memory, n_states)
