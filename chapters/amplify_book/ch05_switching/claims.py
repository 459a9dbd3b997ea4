"""The claims of chapter 5: what an agent does under a switching penalty."""

from collections.abc import Iterator

import numpy as np

import amplify_edu as ae
from amplify_book.ch05_switching.instances import Charged, small_charged_instances
from amplify_edu.claims import Comparison, at_most, claim, equal

CHAPTER = "05-switching-cost"


@claim(
    "amplification/equation-4",
    "Eq. 4",
    "The return less T for each change of action is maximized by the optimal policy of an MDP "
    "whose state includes the previous action.",
    "holds",
    CHAPTER,
    name="Theorem 5.2. Keep or switch",
)
def equation_4() -> Iterator[Comparison]:
    rng, gamma, sequences = np.random.default_rng(0), 0.15, np.indices([2] * 12).reshape(12, -1)
    for _ in range(10):
        ahead, rewards, cost = rng.integers(4, size=(4, 2)), rng.random((4, 2)), rng.random()
        found = ae.solve(ae.with_switching_cost(ae.MDP.deterministic(ahead, rewards, gamma), cost))
        (state, previous), total = np.divmod(np.arange(8)[:, None], 2), np.zeros((8, 2**12))
        for t, action in enumerate(sequences):
            total += gamma**t * (rewards[state, action] - cost * (action != previous))
            state, previous = ahead[state, action], action
        what = "the extended MDP earns what the best sequence of 12 actions earns"
        yield equal(what, found.v, total.max(axis=1))
    for c in small_charged_instances():
        true = c.true_values()
        yield at_most("the penalized return is at most the true one", c.q.max(axis=2), true)
        yield at_most("the true return is at most V*", true, c.best.v)


@claim(
    "book/shifted-lead",
    "The shifted lead",
    "If two actions have the same transitions, a penalty adds at most (1+γ)T to the lead of the "
    "action just taken. It adds exactly that to a constant lead of at least (1-γ)T.",
    "own",
    CHAPTER,
    name="Theorem 5.4. The shifted lead",
)
def shifted_lead() -> Iterator[Comparison]:
    gamma, cost = 0.9, 1.5
    most = (1 + gamma) * cost

    def added(mdp: ae.MDP) -> np.ndarray:
        """``[s]``: what the penalty adds to the lead of action 1, after action 1."""
        after_one = Charged(mdp, cost).q[1]
        return (after_one - mdp.rewards) @ [-1, 1]

    turning = ae.ring(gamma=gamma, n_states=200)
    yield at_most("on a ring, the penalty adds at most (1+γ)T", added(turning), most)
    constant = [ae.MDP([[[1], [1]]], [[0, lead]], gamma) for lead in (0.16, 1, 5)]
    yield equal("it adds exactly that to a constant lead", [added(m) for m in constant], most)
    wide = turning.rewards @ [-1, 1] >= (1 - gamma) * cost
    yield equal("it does so to a changing lead too", added(turning)[wide], most, refutes=True)
