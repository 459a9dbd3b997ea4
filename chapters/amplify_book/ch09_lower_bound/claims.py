"""The claims of chapter 9: a family on which ERM needs exponentially many tasks."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

import amplify_edu as ae
from amplify_book.ch09_lower_bound.spread import regret_std
from amplify_edu.claims import Comparison, at_most, claim, equal

CHAPTER = "09-lower-bound"


@claim(
    "stability/proposition-2",
    "Proposition 2",
    "For every T there is a family on which N ≤ 2^T tasks leave ERM a regret above 0.1 with "
    "probability at least 1 - 100/2^T. That passes any δ < 1 once T is large enough.",
    "holds",
    CHAPTER,
    name="Theorem 9.3. The lower bound",
)
def proposition_2() -> Iterator[Comparison]:
    for horizon, size in [(1, 2), (2, 2), (2, 4), (3, 4)]:
        bound = ae.LowerBound(horizon)
        yield equal(
            "planning and counting give the same chance of a large regret",
            ae.regret_sweep(bound.family(), [size]).probability_above(0.2),
            bound.probability_above(0.2, size),
        )
    for horizon in range(7, 12):
        exact = ae.LowerBound(horizon).probability_above(0.1, 2**horizon)
        yield at_most("that chance is at least 1 - 100/2^T", 1 - 100 / 2**horizon, exact)


@claim(
    "book/no-free-lunch",
    "Theorem 9.4. No free lunch",
    "Every learner has a labeling on which its expected regret is at least (1-2^-T)^N/2.",
    "own",
    CHAPTER,
)
def no_free_lunch() -> Iterator[Comparison]:
    labelings = np.array(list(product((0, 1), repeat=4)))  # of the strings of two bits
    # Each learner assumes that the labeling is a pattern or its opposite, where it has no label.
    for pattern, size in product(np.array([[0, 0, 0, 0], [0, 1, 1, 0]]), (1, 2, 3)):
        regrets = np.zeros(len(labelings))
        for sample in map(list, product(range(4), repeat=size)):
            answers = pattern ^ (labelings ^ pattern)[:, sample[:1]]
            answers[:, sample] = labelings[:, sample]
            regrets += (answers != labelings).mean(axis=1) / 4**size
        yield equal("the mean over labelings is the bound", regrets.mean(), 0.75**size / 2)
        yield at_most("the worst labeling is no better", 0.75**size / 2, regrets.max())


@claim(
    "stability/appendix-e",
    "Appendix E",
    "ERM's expected regret is (1-2^-T)^N/2 without noise, and (1-2ε)^T·P_odd for "
    "parity labels and 0 < ε < min(1/2, 1/N). At N = 2^T these tend to 1/(2e) and 1/e.",
    "repaired",
    CHAPTER,
    "It chooses the labels after the sample is drawn, and its variance lacks a factor 1/N.",
    name="Proposition 9.7. The regret on noisy parity",
)
def appendix_e() -> Iterator[Comparison]:
    for what, noise in [("no noise", 0.0), ("noisy parity", 0.0125)]:
        for horizon, size in product((1, 2, 3), (1, 2, 4)):
            bound = ae.LowerBound(horizon, noise=noise)
            yield equal(
                f"with {what}, the mean over all samples is the closed form",
                ae.regret_sweep(bound.family(), [size]).regret,
                bound.expected_regret(size),
            )
    k = 2**20
    far = [ae.LowerBound(20, noise=noise).expected_regret(k) for noise in (0, 0.1 / k)]
    yield equal(
        "at T = 20 the regrets are near 1/(2e) and 1/e",
        far,
        [0.5 / math.e, 1 / math.e],
        tolerance=1e-5,
    )
    constant = ae.LowerBound(2, noise=0.025).family(labels=[0] * 4)
    yield equal("constant labels leave no regret", ae.regret_sweep(constant, [4]).quantile(1), 0)
    variance, printed = (2 * regret_std(20, k)) ** 2, 1 / math.e - 2 / math.e**2
    yield equal("N times the variance of Z is 1/e - 2/e²", k * variance, printed, tolerance=1e-5)
    yield equal("as printed, the variance itself is 1/e - 2/e²", variance, printed, refutes=True)


@claim(
    "stability/k-shot",
    "Section 8, k-shot learning",
    "Over k episodes of the lower bound, guessing once and then correcting costs 1/2 in every "
    "task, with no training: a regret of at most 1/(2k) an episode.",
    "repaired",
    CHAPTER,
    "It says at most (k-1)/k of the optimal cost; the policy is right in at least (k-1)/k of the "
    "episodes.",
    name="Proposition 9.6. Guess, then correct",
)
def k_shot() -> Iterator[Comparison]:
    def guess_then_correct(history: tuple[int, ...]) -> list[float] | int:
        # With two bits, entries 7 and 8 are the first answer and its cost.
        return history[7] ^ history[8] if len(history) > 8 else [0.5, 0.5]

    for noise, episodes in [(0, 1), (0, 2), (0, 3), (0.1, 2)]:
        family = ae.LowerBound(2, noise=noise).family(episodes=episodes)
        policy = ae.HistoryPolicy.from_history(family, guess_then_correct)
        value = ae.policy_value(family, policy)
        yield equal("it costs 1/2 in every task", value.losses, 0.5)
    yield at_most(
        "as printed, two episodes cost at most half the optimum",
        value.objective,
        ae.plan(family).objective / 2,
        refutes=True,
    )
