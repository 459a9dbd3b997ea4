"""The claims of chapter 8b: the index theorem, and what greedy play loses."""

from collections.abc import Iterator

import numpy as np
from scipy.integrate import quad

import amplify_edu as ae
from amplify_book.ch08b_bandits.rules import greedy
from amplify_edu.claims import Comparison, at_most, claim, equal

CHAPTER = "08b-bandits"


def _discounted_wins(priors: np.ndarray, gamma: float, index_gamma: float | None) -> float:
    """The value of an index policy, or else of the best one, over 24 pulls of two arms."""
    depth = 24
    wins, losses = np.ogrid[:depth, :depth]
    means = [(a + wins) / (a + b + wins + losses) for a, b in priors]
    first, second = means[0][:, :, None, None], means[1]
    scores = [ae.gittins_index(a + wins, b + losses, index_gamma or 0) for a, b in priors]
    takes_first = np.greater_equal.outer(*scores)
    v = np.zeros((depth + 1,) * 4)  # by the four counts
    for n in range(depth, 0, -1):
        p, q = first[:n, :n], second[:n, :n]
        pulls = (
            p + gamma * (p * v[1:, :n, :n, :n] + (1 - p) * v[:n, 1:, :n, :n]),
            q + gamma * (q * v[:n, :n, 1:, :n] + (1 - q) * v[:n, :n, :n, 1:]),
        )
        chosen = np.where(takes_first[:n, :n, :n, :n], *pulls)
        v = np.maximum(*pulls) if index_gamma is None else chosen
    return v.item()


@claim(
    "bandits/index-theorem",
    "Gittins (1979)",
    "With independent arms and a discount γ < 1, always pulling an arm of the highest Gittins "
    "index maximizes the expected discounted wins.",
    "cited",
    CHAPTER,
    name="Theorem 8b.2. The index theorem",
)
def index_theorem() -> Iterator[Comparison]:
    gamma = 0.6  # what follows 24 pulls is worth less than 2e-5
    for priors in np.array([[(1, 1), (1, 1)], [(6, 5), (1, 1)], [(0.5, 0.8), (9, 11)]]):
        best, index, myopic = (_discounted_wins(priors, gamma, x) for x in (None, gamma, 0))
        yield equal("the index policy earns the optimum", index, best, tolerance=2e-5)
    yield at_most("greedy play can earn less", myopic + 0.01, best, is_bound=False)


@claim(
    "book/greedy-regret",
    "Greedy play stops learning",
    "On two arms with flat priors, greedy play's Bayesian regret over n pulls is at least "
    "0.0024 (n - 1).",
    "own",
    CHAPTER,
    name="Proposition 8b.3. Greedy play stops learning",
)
def greedy_regret() -> Iterator[Comparison]:
    rate, _ = quad(lambda x: (3 - np.sqrt(4 / x - 3)) / 2 * (1 - x) ** 3 / 6, 1 / 3, 1)
    yield at_most("the proof's integral is at least 0.0024", 0.0024, rate)
    losses = ae.beta_bandit([(1, 1), (1, 1)], steps=60).losses_by_step(greedy)
    yield at_most("every pull after the first loses that much", rate, losses[1:] - 1 / 3)
