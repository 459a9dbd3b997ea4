"""Backward induction and the evaluation of a policy, in plain form. Chapters 8 and 10.

With a penalty λR(π) at every decision, Bellman's equation at history h is

    Q(h, a) = E[cost + V(next history) | h, a],      V(h) = π(h)·Q(h) + λ R(π(h)),

where the expectation is under the posterior of the given weights. The prior as weights gives the
Bayes-optimal policy, a sample's counts give ERM, and λ > 0 regularizes either. The planners differ
only in their *rule*, which turns the row Q(h) into the row π(h) and the value V(h).

The paper's Q also holds the penalty of the current step. That is the same for every action, so it
changes neither the best policy nor a derivative along the simplex.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp, softmax

from .._core import Floats
from .family import TaskFamily
from .histories import History, all_histories, continuations, outcome_chances, posterior

Policy = dict[History, Floats]
Rule = Callable[[Floats], tuple[Floats, float]]


def greedy(q: Floats) -> tuple[Floats, float]:
    """With no penalty, the cheapest actions share the probability."""
    cheapest = np.isclose(q, q.min(), rtol=1e-12, atol=1e-12)
    return cheapest / cheapest.sum(), q.min()


def regularized(q: Floats, lam: float) -> tuple[Floats, float]:
    """With R = ½‖π‖², completing the square shows that the best π is the nearest to −Q/λ."""
    policy = nearest_distribution(-q / lam)
    return policy, float(policy @ q + lam / 2 * policy @ policy)


def soft(q: Floats, lam: float) -> tuple[Floats, float]:
    """With R = Σ π ln π, the negative entropy, the best π is proportional to exp(−Q/λ)."""
    return softmax(-q / lam), -lam * logsumexp(-q / lam)


def nearest_distribution(point: Floats) -> Floats:
    """Project on the simplex: lower all entries alike, until the positive ones sum to 1."""
    descending = np.sort(point)[::-1]
    # The k-th level is the right one if just the k largest entries stay positive.
    levels = (np.cumsum(descending) - 1) / np.arange(1, len(point) + 1)
    return np.maximum(point - levels[descending > levels][-1], 0)


def expected_costs(family: TaskFamily, history: History, action: int) -> Floats:
    """``[m]``: the expected cost of ``action`` in each task."""
    return outcome_chances(family, history, action).sum(axis=2) @ family.cost_values


def backward_induction(
    family: TaskFamily, weights: Floats, rule: Rule = greedy
) -> tuple[Policy, dict[History, float]]:
    """Return the best policy and its values, found from the last decision back to the first."""
    policy: Policy = {}
    v: dict[History, float] = {}
    for history in reversed(all_histories(family)):
        belief = posterior(family, history, weights)
        q = np.zeros(family.n_actions)
        for action in range(family.n_actions):
            q[action] = belief @ expected_costs(family, history, action)
            for longer, chances in continuations(family, history, action).items():
                q[action] += (belief @ chances) * v[longer]
        policy[history], v[history] = rule(q)
    return policy, v


def occupancy(family: TaskFamily, policy: Policy) -> dict[History, Floats]:
    """Map each history to the chance that the policy meets it, in each task."""
    visits: dict[History, Floats] = {(s,): p for s, p in enumerate(family.initial.T) if p.any()}
    for history in all_histories(family):
        for action, share in enumerate(policy[history]):
            for longer, chances in continuations(family, history, action).items():
                visits[longer] = visits[history] * share * chances
    return visits


def losses(family: TaskFamily, policy: Policy, lam: float = 0.0) -> Floats:
    """``[m]``: the policy's expected total cost in each task, with the penalty (λ/2)‖π‖²."""
    total = np.zeros(family.n_tasks)
    for history, visits in occupancy(family, policy).items():
        for action, share in enumerate(policy[history]):
            total += visits * share * (expected_costs(family, history, action) + lam / 2 * share)
    return total
