"""Dynamic programming, as chapter 1 teaches it, on ``transitions[s, a, t]`` and ``rewards[s, a]``.

The optimal values are the fixed point of Bellman's operator, which takes ``v`` to

    Tv[s] = max over a of  rewards[s, a] + gamma * sum_t transitions[s, a, t] * v[t].

:func:`solve` runs these functions on small models, and a faster policy iteration on large ones.
"""

import numpy as np

from .._core import Floats, Ints


def lookahead(transitions: Floats, rewards: Floats, gamma: float, v: Floats) -> Floats:
    """Return ``q[s, a]``, whose maximum over the actions is ``Tv``."""
    return rewards + gamma * (transitions @ v)


def macqueen_bounds(v: Floats, tv: Floats, gamma: float) -> tuple[Floats, Floats]:
    """Bound the optimal values from below and from above, given any ``v`` and its ``Tv``."""
    steps_to_come = gamma / (1 - gamma)
    return tv + steps_to_come * (tv - v).min(), tv + steps_to_come * (tv - v).max()


def value_iteration(transitions: Floats, rewards: Floats, gamma: float, tol: float) -> Floats:
    """Apply Bellman's operator until the middle of MacQueen's bounds is within ``tol`` of both."""
    v = np.zeros(len(rewards))
    while True:
        tv = lookahead(transitions, rewards, gamma, v).max(axis=1)
        lower, upper = macqueen_bounds(v, tv, gamma)
        if (upper - lower).max() <= 2 * tol:
            return (lower + upper) / 2
        v = tv


def policy_value(transitions: Floats, rewards: Floats, gamma: float, policy: Ints) -> Floats:
    """Solve ``v = r + gamma * P v`` with the ``r`` and ``P`` of the actions ``policy[s]``."""
    states = np.arange(len(policy))
    step = transitions[states, policy]
    v = np.linalg.solve(np.eye(len(states)) - gamma * step, rewards[states, policy])
    return np.asarray(v, dtype=np.float64)


def policy_iteration(transitions: Floats, rewards: Floats, gamma: float) -> Floats:
    """Evaluate a policy and switch to its greedy one, until that is no better. Return V*."""
    policy = rewards.argmax(axis=1)
    v = policy_value(transitions, rewards, gamma, policy)
    while True:
        greedy = lookahead(transitions, rewards, gamma, v).argmax(axis=1)
        if (greedy == policy).all():
            return v
        better = policy_value(transitions, rewards, gamma, greedy)
        if not (better - v).sum() > 0:  # the two policies tie, and rounding chose between them
            return v
        policy, v = greedy, better
