"""The claims of chapter 7c: what a multi-step target aims at, and how traces add it up."""

from collections.abc import Iterator
from itertools import product

import numpy as np

import amplify_edu as ae
from amplify_edu.claims import Comparison, at_most, claim, equal

from .limit import n_step_mdp

CHAPTER = "07c-multi-step"


@claim(
    "book/n-step-limit",
    "The n-step fixed point",
    "On a coin's data, the average n-step error is zero at the optimal Q-values of a bucket MDP "
    "whose step is one action and n-1 tosses.",
    "own",
    CHAPTER,
    name="Theorem 7c.1. The n-step fixed point",
)
def n_step_limit() -> Iterator[Comparison]:
    for seed, n in product(range(3), (1, 2, 4)):
        mdp = ae.random_mdp(3, 2, 0.8, seed=seed)
        sensor = np.random.default_rng(seed).dirichlet([1, 1], 3)
        rest = ae.solve(n_step_mdp(mdp, sensor, n))
        # Go backward from the bootstrap, where n_step_mdp goes forward from the reading.
        targets = mdp.lookahead(sensor @ rest.v)
        for _ in range(n - 1):
            targets = mdp.lookahead(targets.mean(axis=1))
        shares = np.linalg.matrix_power(mdp.transitions.mean(axis=1), 999)[0]
        errors = np.einsum("s,so,soa->oa", shares, sensor, targets[:, None] - rest.q)
        yield equal("the average error is zero", errors, 0 * errors)


@claim(
    "book/n-step-bias",
    "The bias of an uncorrected target",
    "With the state seen, the n-step fixed point lies between the coin's Q-values and Q*, and at "
    "most γ^n times the coin's largest loss above the coin's.",
    "own",
    CHAPTER,
    name="Theorem 7c.2. The bias of an uncorrected target",
)
def n_step_bias() -> Iterator[Comparison]:
    for seed, n in product(range(5), (1, 2, 5)):
        mdp = ae.random_mdp(3, 2, 0.8, seed=seed)
        best, coin = ae.solve(mdp), ae.evaluate(mdp, np.full((3, 2), 0.5))
        q, lower = ae.solve(n_step_mdp(mdp, np.eye(3), n)).q, mdp.lookahead(coin)
        yield at_most("it is at least the coin's", lower, q, is_bound=False)
        yield at_most("it is at most Q*", q, best.q, is_bound=False)
        yield at_most("its excess is within the bound", q - lower, 0.8**n * max(best.v - coin))


@claim(
    "book/lambda-return",
    "The λ-return as a sum of errors",
    "For a fixed table, the λ-return minus the first Q-value is the sum of the one-step errors, "
    "the j-th weighted by (γλ)^j. After Sutton (1988).",
    "own",
    CHAPTER,
    name="Theorem 7c.3. The forward and backward views agree",
)
def lambda_return() -> Iterator[Comparison]:
    rng, j = np.random.default_rng(0), np.arange(6)
    for gamma, lam in product((0.5, 1), (0, 0.3, 0.9, 1)):
        rewards, q = rng.normal(size=6), np.append(rng.normal(size=6), 0)
        targets = np.cumsum(gamma**j * rewards) + gamma ** (j + 1) * q[1:]
        weights = -np.diff(lam**j, append=0)  # the last target takes all that is left
        errors = rewards + gamma * q[1:] - q[:-1]
        yield equal("the two views agree", weights @ targets - q[0], (gamma * lam) ** j @ errors)
