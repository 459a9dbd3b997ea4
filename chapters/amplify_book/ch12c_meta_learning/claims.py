"""The claims of chapter 12c: planning for an estimated prior, and certificates by rollouts."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import binom

import amplify_edu as ae
from amplify_edu.claims import Comparison, at_most, claim

CHAPTER = "12c-meta-learning"


@claim(
    "book/estimated-prior",
    "Proposition 12c.1. Planning for an estimated prior",
    "The policy that is Bayes-optimal for an estimate of the prior has a regret of at most nC "
    "times the L1 distance between the estimate and the prior.",
    "own",
    CHAPTER,
)
def estimated_prior() -> Iterator[Comparison]:
    rng = np.random.default_rng(0)
    settings = [(rng.random((6, 2)), 5, rng.dirichlet(np.ones(6), 2)) for _ in range(20)]
    # An estimate that just tips the only decision the wrong way comes nearest.
    settings.append((np.eye(2), 1, np.array([[0.6, 0.4], [0.499, 0.501]])))
    for wins, steps, (prior, estimate) in settings:
        fit = ae.plan(ae.bernoulli_bandits(wins, steps=steps, weights=prior), weights=estimate)
        bound = steps * abs(estimate - prior).sum()
        yield at_most("the regret is within the bound", fit.regret, bound, cap=steps)


@claim(
    "book/rollout-certificate",
    "Theorem 12c.2. The certificate by rollouts",
    "The certificate stays valid if the policy's loss on each held-out task is replaced by that "
    "of one fresh rollout in it.",
    "own",
    CHAPTER,
)
def rollout_certificate() -> Iterator[Comparison]:
    def stray(history: tuple[int, ...]) -> list[float] | int:
        """Seldom take the bad arm, and then keep it. Many samples never show that."""
        return [0.94, 0.06] if len(history) == 1 else history[-3]

    rng, trials, regret = np.random.default_rng(0), 25, 0.06 * 4 * 0.998
    for delta in (0.1, 0.75):
        failures = 0
        for _ in range(trials):
            fresh = ae.bernoulli_bandits(abs([1, 0] - rng.uniform(0, 0.002, (12, 2))), steps=4)
            failures += ae.certify(fresh, stray, np.ones(12), delta, seed=rng).regret < regret
        yield at_most(
            "on tasks that never repeat, it fails no more often than δ and chance allow",
            failures,
            binom.isf(0.001, trials, delta),
            is_bound=False,
        )
