"""The claim of chapter 7b: rules that widen the gaps rest at Q-learning's greedy policy."""

from collections.abc import Iterator

import numpy as np

import amplify_edu as ae
from amplify_edu.claims import Comparison, at_most, claim, equal

GAMMA, ETA, SWEEPS = 0.7, 0.5, 100


def _fixed_point(mdp: ae.MDP, rule: ae.rules.Rule) -> np.ndarray:
    """Add the rule's average error to each entry in turn, until the table has settled."""
    q, transitions = np.zeros(mdp.rewards.shape), mdp.transitions
    for _ in range(SWEEPS):
        for s, a in np.ndindex(q.shape):
            q[s, a] += sum(
                chance * rule(q, s, a, float(mdp.rewards[s, a]), mdp.gamma, next_state)
                for next_state, chance in enumerate(transitions[s, a])
                if chance > 0
            )
    return q


@claim(
    "book/wider-gaps",
    "Wider gaps, same policy",
    "At a fixed point of advantage learning, its persistent form or the consistent operator, the "
    "best entry of a row is V*, and an action trails by between D and D/(1-η). After Bellemare "
    "and others (2016).",
    "own",
    "07b-remedies",
    name="Theorem 7b.1. Wider gaps, same policy",
)
def wider_gaps() -> Iterator[Comparison]:
    rules = [
        (ae.rules.advantage(ETA), ETA),
        (ae.rules.persistent_advantage(ETA), ETA),
        (ae.rules.consistent, GAMMA),
    ]
    for seed in range(5):
        mdp = ae.random_mdp(3, 3, GAMMA, seed=seed)
        best = ae.solve(mdp)
        advantage = best.v[:, None] - best.q
        for rule, eta in rules:
            q = _fixed_point(mdp, rule)
            trails = q.max(axis=1, keepdims=True) - q
            yield equal("the best entry of each row is V*", q.max(axis=1), best.v)
            yield at_most("an action trails by at least D", advantage, trails)
            yield at_most("an action trails by at most D/(1-η)", trails, advantage / (1 - eta))
