"""Histories and beliefs, in plain form. Chapter 8.

Nature draws task m with probability ``family.weights[m]`` and keeps it secret. The first state is
drawn from ``family.initial[m]``. In state s, action a costs ``family.cost_values[c]`` and leads to
state s' with probability ``family.outcomes[m, s, a, c, s']``. The agent makes ``family.steps``
decisions, and before each it knows only its *history* ``(s0, a0, c0, s1, ..., st)``.

This file and ``induction.py`` walk through every history, so they suit only small families.
``family.graph`` and ``plan`` get the same results on merged histories, and are tested against them.
"""

from collections import defaultdict

import numpy as np

from .._core import Floats
from .family import TaskFamily

History = tuple[int, ...]


def step_of(history: History) -> int:
    """Count the decisions that have been made."""
    return len(history) // 3


def outcome_chances(family: TaskFamily, history: History, action: int) -> Floats:
    """``[m, c, s']``: the chance in each task of what may follow ``action``."""
    chances = family.outcomes[:, history[-1], action]
    if family.episode_length and (step_of(history) + 1) % family.episode_length == 0:
        # The episode ends. The cost is as usual, and the next state is a fresh start.
        return chances.sum(axis=2)[:, :, None] * family.initial[:, None, :]
    return chances


def likelihood(family: TaskFamily, history: History) -> Floats:
    """``[m]``: the chance in each task of all that was observed, given the actions."""
    if step_of(history) == 0:
        return family.initial[:, history[0]]
    before, (action, cost, state) = history[:-3], history[-3:]
    return likelihood(family, before) * outcome_chances(family, before, action)[:, cost, state]


def posterior(family: TaskFamily, history: History, weights: Floats) -> Floats:
    """``[m]``: the belief, by Bayes' rule. It is 0 if no task with a weight allows the history."""
    joint = weights * likelihood(family, history)
    return joint / joint.sum() if joint.any() else joint


def continuations(family: TaskFamily, history: History, action: int) -> dict[History, Floats]:
    """Map each history that can follow ``action`` to its chance in each task."""
    if step_of(history) + 1 == family.steps:
        return {}
    chances = outcome_chances(family, history, action)
    possible = chances[likelihood(family, history) > 0].any(axis=0)
    return {(*history, action, c, s): chances[:, c, s] for c, s in np.argwhere(possible).tolist()}


def all_histories(family: TaskFamily) -> list[History]:
    """List the histories at which the agent may have to decide, the short ones first."""
    found: list[History] = []
    layer: list[History] = [(s,) for s in range(family.n_states) if family.initial[:, s].any()]
    while layer:
        found += layer
        layer = [
            longer
            for history in layer
            for action in range(family.n_actions)
            for longer in continuations(family, history, action)
        ]
    return found


def merged(family: TaskFamily) -> list[list[History]]:
    """Group the histories that no planner needs to tell apart: the nodes of ``family.graph``.

    They have the same step, the same state and proportional likelihoods. So they have the same
    posterior under *every* choice of weights, and their futures look alike.
    """
    groups = defaultdict(list)
    for history in all_histories(family):
        belief = posterior(family, history, np.ones(family.n_tasks))
        groups[step_of(history), history[-1], *belief.round(10)].append(history)
    return list(groups.values())
