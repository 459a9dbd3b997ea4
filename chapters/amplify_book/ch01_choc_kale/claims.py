"""The claims of chapter 1: the Choc-Kale user, and why its action gaps stay small."""

from collections.abc import Iterator
from itertools import product

import numpy as np

import amplify_edu as ae
from amplify_edu.claims import Comparison, at_most, claim, equal

CHAPTER = "01-choc-kale"


@claim(
    "amplification/transition",
    "Section 3, the transition of s",
    "s' = 1 / (1 + exp(β log(1/s - 1) - τa)), with a = 1 for Kale and -1 for Choc.",
    "repaired",
    CHAPTER,
    "It takes the logarithm of 1 - 1/s, which is negative, and has βτa for τa.",
    name="The step of satisfaction",
)
def transition() -> Iterator[Comparison]:
    user = ae.ChocKale()
    p, a = user.grid(41)[:, None], np.array([-1, 1])
    s, truth = user.satisfaction(p), user.satisfaction(user.step(p, [ae.CHOC, ae.KALE]))
    memory = user.beta * np.log(1 / s - 1)
    repaired = 1 / (1 + np.exp(memory - user.tau * a))
    yield equal("the repaired formula for s gives the same as the step of p", repaired, truth)
    yield at_most(
        "as printed, the logarithm's argument is not negative", 0, 1 - 1 / s, refutes=True
    )
    printed = 1 / (1 + np.exp(memory - user.beta * user.tau * a))
    yield equal(
        "with only its logarithm mended, the printed formula gives the step",
        printed,
        truth,
        refutes=True,
    )


@claim(
    "book/value-iteration",
    "Theorem 1.2. Value iteration finds the optimal policy",
    "A sweep multiplies the largest error by γ or less, and a policy greedy for V* is optimal.",
    "own",
    CHAPTER,
)
def value_iteration() -> Iterator[Comparison]:
    for seed, gamma in enumerate((0.3, 0.9, 0.99)):
        mdp = ae.random_mdp(4, 2, gamma, seed=seed)
        best = np.max([ae.evaluate(mdp, x) for x in product((0, 1), repeat=4)], axis=0)
        greedy = ae.evaluate(mdp, ae.solve(mdp).policy)
        yield equal("the greedy policy is the best of all 16", greedy, best, tolerance=1e-6)
        for v in np.random.default_rng(seed).normal(size=(5, 4)):
            swept = np.max([mdp.rewards[:, a] + gamma * mdp.matrix(a) @ v for a in (0, 1)], axis=0)
            after, before = abs(swept - best).max(), abs(v - best).max()
            yield at_most("a sweep shrinks the error by γ", after, gamma * before)


@claim(
    "book/bounded-gap",
    "Proposition 1.4. The action gap is bounded",
    "In Choc-Kale, Kale's lead Q*(p, Kale) - Q*(p, Choc) lies between -6 and 4γτ/(1-γβ).",
    "own",
    CHAPTER,
)
def bounded_gap() -> Iterator[Comparison]:
    for beta, tau, gamma in product((0.5, 0.9, 0.95), (0.25, 1, 2), (0.1, 0.95, 0.999)):
        lead = ae.solve(ae.ChocKale(beta=beta, tau=tau).mdp(gamma, n_states=201)).q @ [-1, 1]
        limit = 4 * gamma * tau / (1 - gamma * beta)
        yield at_most("Choc is never ahead by more than 6", -lead.min(), 6)
        yield at_most("Kale is never ahead by more than 4γτ/(1-γβ)", lead.max(), limit)
