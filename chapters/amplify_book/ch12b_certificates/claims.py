"""The claim of chapter 12b: held-out tasks certify a policy's regret."""

from collections.abc import Iterator
from itertools import islice, product

import numpy as np
from scipy.stats import binom

import amplify_edu as ae
from amplify_book.ch10_regularization.instances import cases
from amplify_book.ch10_regularization.small_cases import two_doors
from amplify_edu.claims import Comparison, at_most, claim

CHAPTER = "12b-certificates"


def _chance_of_failing(fit: ae.PolicyValue, size: int, delta: float) -> float:
    """The exact chance of a certificate below the regret, under the worst prior on two tasks."""
    seen = np.arange(size + 1)
    found = np.array(
        [ae.certify(fit.family, fit.policy, [size - k, k], delta).regret for k in seen]
    )
    chances = []
    for share in np.linspace(0, 1, 101):
        prior = np.array([1 - share, share])
        regret = prior @ fit.losses - ae.plan(fit.family, weights=prior).objective
        chances.append(binom.pmf(seen, size, share) @ (found < regret))
    return max(chances)


@claim(
    "book/certificate",
    "Theorem 12b.6. The certificate by betting",
    "From tasks that a policy was not fitted to, and the range of the costs, certify computes a "
    "number that is at least the policy's regret with probability 1 - δ, whatever the prior.",
    "own",
    CHAPTER,
)
def certificate() -> Iterator[Comparison]:
    for family, _, counts, fit, _ in islice(cases(), 1, None, 3):  # each family once
        found = ae.certify(family, fit.policy, counts)
        excess = fit.losses - ae.plan(family).losses
        for bet in (0.1, 0.9):
            computed = np.exp(found.held_out.least_log_wealth(fit.regret, bet))
            true = np.prod((1 + bet * (fit.regret - excess) / found.cap) ** counts)
            yield at_most("the computed wealth is at most the true one", computed, true)
    # Arm 0 fails only in the second task, so a sample that lacks that task hides all the regret.
    trusting = ae.plan(ae.bernoulli_bandits([[1.0, 0.999], [0.0, 1.0]], steps=1), weights=[1, 0])
    for fit, delta in product((trusting, ae.plan(two_doors(), weights=[1, 0])), (0.1, 0.5)):
        chance = _chance_of_failing(fit, 10, delta)
        yield at_most("the exact chance that it fails is at most δ", chance, delta)
    fit = ae.plan(ae.sticky_doors(), lam=5)
    for k in (5, 500):
        found = ae.certify(fit.family, fit.policy, [8 * k, k, k])
        yield at_most(
            "on the three doors, with 50 and 5,000 tasks in the prior's shares, it is above the "
            "regret",
            fit.regret,
            found.regret,
            cap=found.cap,
        )
