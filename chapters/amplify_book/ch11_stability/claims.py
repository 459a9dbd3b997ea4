"""The claims of chapter 11: stability gives generalization, and quadratic growth gives it."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import binom

import amplify_edu as ae
from amplify_book.ch08_bayesian_rl.printed import PrintedStabilityBounds
from amplify_book.ch10_regularization.appendix import restated
from amplify_book.ch10_regularization.instances import Case, cases, costly_against_uniform
from amplify_book.ch10_regularization.small_cases import distances, opposites, two_doors
from amplify_book.ch11_stability.small_learners import small_learners, steps_of_the_proof
from amplify_edu.claims import Comparison, at_most, claim, equal

CHAPTER = "11-stability"
RISKS = np.array([0.5, 0.33, 0.1, 0.01])


class Learner(NamedTuple):
    """Regularized ERM on two tasks: every sample's gap and chance, and the exact stability."""

    size: int
    max_loss: float
    gaps: np.ndarray
    chances: np.ndarray
    pointwise: float
    fresh: float
    uniform: float


def _learner(family: ae.TaskFamily, size: int, lam: float) -> Learner:
    seen = np.arange(size + 1)
    fits = [ae.plan(family, lam=lam, weights=[k, size - k]) for k in seen]
    sweep = ae.stability_sweep(family, [size], lams=[lam])
    return Learner(
        size=size,
        max_loss=ae.StabilityBounds.of(family, lam=lam).max_loss,
        gaps=np.array([(family.weights - f.weights) @ f.regularized_losses for f in fits]),
        chances=binom.pmf(seen, size, family.weights[0]),
        pointwise=sweep.pointwise.item(),
        fresh=sweep.fresh.item(),
        uniform=sweep.uniform.item(),
    )


@cache
def _learners() -> list[Learner]:
    settings = (5, 0.0), (40, 0.0), (5, 1.0), (40, 1.0), (40, 5.0)
    learners = [_learner(family, *x) for family in (opposites(1), two_doors()) for x in settings]
    # With one arm β is 0, and the theorems are Chebyshev's and Hoeffding's, which are near tight.
    one_arm = ae.bernoulli_bandits([[1], [0]], steps=1, weights=[0.34, 0.66])
    return learners + [_learner(one_arm, size, 0.0) for size in (1, 40)]


def _gap_quantiles(x: Learner, theorem: Callable[..., float], beta: float) -> Comparison:
    return at_most(
        "the exact 1-δ quantile of the gap is within the bound",
        np.quantile(x.gaps, 1 - RISKS, weights=x.chances, method="inverted_cdf"),
        [theorem(beta, x.max_loss, x.size, risk) for risk in RISKS],
        cap=x.max_loss,
    )


def _memorizer(sample: np.ndarray, points: np.ndarray, size: int) -> np.ndarray:
    """The losses of a learner that is perfect on a short sample, and memorizes a full one."""
    return (len(sample) == size) * (1.0 - np.isin(points, sample))


@claim(
    "stability/theorem-1",
    "Theorem 1",
    "If removing one of N points changes the loss by at most β in expectation, both at that point "
    "and at a fresh one, then with probability 1 - δ the gap is at most √((B² + 12BNβ)/(2Nδ)).",
    "repaired",
    CHAPTER,
    "It is quoted from Bousquet and Elisseeff (Theorem 11) with a β that covers only the removed "
    "point, and that is not enough. The chapter proves the form with both.",
    name="Theorem 11.9. Generalization from stability on average",
)
def theorem_1() -> Iterator[Comparison]:
    for x in _learners():
        both = x.pointwise + x.fresh
        yield at_most(
            "the expected gap is at most the sum of the two β", abs(x.chances @ x.gaps), both
        )
    for learner in small_learners():
        yield from steps_of_the_proof(*learner)
    for x in _learners():
        yield _gap_quantiles(x, ae.StabilityBounds.pointwise_gap, max(x.pointwise, x.fresh))
    # No sample has a smaller gap than one of distinct points, and all have the same β.
    points, size = np.arange(1000.0), 50
    sample = points[:size]
    trained = _memorizer(sample, sample, size)
    beta = abs(trained[0] - _memorizer(sample[1:], sample, size)[0])
    gap = _memorizer(sample, points, size).mean() - trained.mean()
    printed = ae.StabilityBounds.pointwise_gap(beta, 1, size, 0.25)
    yield at_most(
        "as printed, β at the removed point alone bounds the gap", gap, printed, refutes=True
    )


@claim(
    "stability/theorem-2",
    "Theorem 2",
    "If removing one of N points never changes any loss by more than β, then with probability "
    "1 - δ the gap is at most 2β + (4Nβ + B)√(ln(1/δ)/(2N)). It is Bousquet and Elisseeff's "
    "Theorem 12.",
    "cited",
    CHAPTER,
    name="Theorem 11.8. Generalization from uniform stability",
)
def theorem_2() -> Iterator[Comparison]:
    for x in _learners():
        jump, allowed = np.abs(np.diff(x.gaps)).max(), 4 * x.uniform + x.max_loss / x.size
        yield at_most("replacing a point moves the gap by at most 4β + B/N", jump, allowed)
        yield _gap_quantiles(x, ae.StabilityBounds.uniform_gap, x.uniform)


@claim(
    "stability/lemma-1",
    "Lemma 1",
    "Iterates that descend and obey inequality 5 with the steps 1/(λ(i + 2)) have f(x_i) - f(x*) "
    "≤ [λ‖x_0 - x*‖² + λY + L² ln(i + 2)/(2λ)]/(i + 1), and λ‖x_0 - x*‖² ≤ f(x_0) - f(x*).",
    "repaired",
    CHAPTER,
    "Its rate L² ln i/(λi) is 0 at i = 1, and leaves out the start and Y, which it calls B. "
    "The growth holds.",
    name="Lemma 11.10. Growth from convergence",
)
def lemma_1() -> Iterator[Comparison]:
    rng, k = np.random.default_rng(0), np.arange(30)
    even = np.ones(3)
    problems = [
        (lam, rng.random(3), rng.dirichlet(even), rng.dirichlet(even))
        for lam in (0.1, 0.5, 3.0) * 4
    ]
    wrong_corner = (0.25, np.array([1.0, 0.0]), np.array([1.0, 0.0]), np.full(2, 0.5))
    for lam, costs, start, x in (*problems, wrong_corner):
        # f(x) = costs·x + λ‖x‖² on the simplex, with z = ‖x‖². So Y = 1, and L is the norm of
        # the centered costs.
        family = ae.bernoulli_bandits([1 - costs], steps=1)
        norm = np.linalg.norm(costs - costs.mean())
        run = ae.mirror_descent(family, lam=2 * lam, start=[start], iterations=len(k))
        best, f, path = ae.plan(family, lam=2 * lam), run.objectives, run.probabilities[:, 0]
        alpha, away = 1 / (lam * (k + 2)), ((path - x) ** 2).sum(axis=1)
        left = alpha * (f[:-1] - costs @ x - lam * x @ x) - (1 - lam * alpha) * away[:-1] + away[1:]
        drift = lam * alpha * np.diff((path**2).sum(axis=1))
        premise = left + drift - (alpha * norm) ** 2 / 2
        yield at_most("the iterates meet the premise", premise, 0, is_bound=False)
        excess = f[:-1] - best.objective
        parabola = lam * np.sum((start - best.policy.probabilities) ** 2)
        rate = (parabola + lam + norm**2 * np.log(k + 2) / (2 * lam)) / (k + 1)
        yield at_most("the excess is within the rate", excess, rate)
        yield at_most("the start lies above the parabola", parabola, excess[0])
        printed = norm**2 * np.log(k[1]) / (lam * k[1])
        yield at_most("as printed, the excess is 0 at i = 1", excess[1], printed, refutes=True)


lemma_2 = restated(lemma_1, "Lemma 2")


def _linear_move(reduced_lam: float) -> float:
    """Ten losses x and the penalty 10x², against nine of them and ``reduced_lam`` x²."""
    x = np.linspace(-1, 1, 2001)
    return abs(x[np.argmin(x + 10 * x**2)] - x[np.argmin(0.9 * x + reduced_lam * x**2)])


def _valleys(x: np.ndarray) -> Iterator[np.ndarray]:
    """Samples ``[i, x]`` of 1-Lipschitz losses with several valleys, so that none is convex."""
    rng = np.random.default_rng(0)
    for size in np.repeat([3, 10, 30], 5):
        yield np.sin(4 * x + rng.normal(size=(size, 1))) / 4
    # Without the loss x, the minimizer jumps from 0 to a valley just within G/(σN) = 1/3.
    two_valleys = np.minimum(np.abs(x), np.abs(x - 0.32)) / 2 - x / 9
    yield np.vstack([x, np.tile(two_valleys, (9, 1))])


def _growth_gives_stability() -> Iterator[Comparison]:
    x = np.linspace(-2, 2, 4001)
    for losses in _valleys(x):
        size = len(losses)
        objective = losses.mean(axis=0) + 0.3 * x**2
        best, others = objective.argmin(), (objective - losses / size).argmin(axis=1)
        growth = np.min(
            np.delete(objective - objective[best], best) / np.delete(x - x[best], best) ** 2
        )
        move, allowed = np.abs(x[others] - x[best]).max(), 1 / (growth * size)
        yield at_most("the minimizer moves by at most G/(σN)", move, allowed)
        change = np.abs(losses[:, others] - losses[:, [best]]).max()
        yield at_most("a loss moves by at most G²/(σN)", change, allowed)
    yield equal("linear losses move it half as far", _linear_move(10), 1 / (2 * 10 * 10))


STABLE = (
    "If a regularized empirical loss grows like σ‖x - x*‖² and each loss is G-Lipschitz, then "
    "removing one of N points moves the minimizer by at most G/(σN), and a loss by G²/(σN)."
)


@claim(
    "stability/proposition-4",
    "Proposition 4",
    STABLE,
    "holds",
    CHAPTER,
    name="Proposition 11.2. Stability from quadratic growth",
)
def proposition_4() -> Iterator[Comparison]:
    yield from _growth_gives_stability()


@claim(
    "stability/proposition-5",
    "Proposition 5",
    f"It restates Proposition 4. {STABLE}",
    "repaired",
    CHAPTER,
    "Its leave-one-out loss omits the factor λ of the penalty.",
    name="Proposition 11.2. Stability from quadratic growth",
)
def proposition_5() -> Iterator[Comparison]:
    yield from _growth_gives_stability()
    yield at_most(
        "as printed, the move is within the bound when λ is left out",
        _linear_move(1),
        1 / (10 * 10),
        refutes=True,
    )


@claim(
    "stability/lemma-3",
    "Lemma 3",
    "On any task, the regularized losses of two policies differ by at most G Σ d(h)‖π'(h) - π(h)‖, "
    "where d is the occupancy of either policy on that task, and G = L + λ√(1 - 1/A).",
    "repaired",
    CHAPTER,
    "Its constant CT√A leaves out the penalty.",
    name="Lemma 11.3. Losses are Lipschitz",
)
def lemma_3() -> Iterator[Comparison]:
    hard = costly_against_uniform(10.0)
    for c in (*cases(), hard):
        changes = np.abs(c.first.regularized_losses - c.second.regularized_losses)
        for either in (c.first, c.second):
            allowed = c.bounds.lipschitz * distances(c.first, c.second) @ either.task_occupancy
            yield at_most("the bound holds on each task, with either occupancy", changes, allowed)
    constant = PrintedStabilityBounds.of(hard.family, lam=hard.lam).lipschitz
    printed = constant * hard.first.occupancy @ distances(hard.first, hard.second)
    change = hard.first.objective - hard.second.objective
    yield at_most("as printed, the losses differ by at most CT√A", change, printed, refutes=True)


def _remove(full: ae.PolicyValue, counts: np.ndarray, j: int) -> tuple[Any, ...]:
    """Theorem 11.4's lower bound, rise and upper bound. The last still lacks its factor G."""
    reduced = ae.plan(full.family, lam=full.lam, weights=counts - (np.arange(len(counts)) == j))
    x, occupancy = distances(reduced, full), reduced.task_occupancy
    return (
        full.lam / 2 * x**2 @ occupancy @ full.weights,
        full.weights @ reduced.regularized_losses - full.objective,
        x @ occupancy[:, j] / counts.sum(),
    )


@claim(
    "stability/theorem-3",
    "Theorem 3",
    "Let x be the distance between the policies of backward induction with and without task j, "
    "and d and d_j the latter's occupancies on the sample and on task j. The rise Δ of the "
    "empirical loss obeys (λ/2) Σ d x² ≤ Δ ≤ (G/N) Σ d_j x.",
    "repaired",
    CHAPTER,
    "The upper bound has Lemma 3's printed constant. The lower bound holds for the minimizer of "
    "backward induction, and can fail for another.",
    name="Theorem 11.4. Removing one task",
)
def theorem_3() -> Iterator[Comparison]:
    for c in cases():
        for j in np.flatnonzero(c.counts).tolist():
            lower, rise, upper = _remove(c.best, c.counts, j)
            yield at_most("the rise is above its lower bound", lower, rise)
            yield at_most("the rise is below its upper bound", rise, c.bounds.lipschitz * upper)
    counts = np.array([2, 1])
    lower, rise, upper = _remove(ae.plan(opposites(1), lam=1, weights=counts), counts, 0)
    yield equal("the vote attains the lower bound", lower, rise)
    printed = PrintedStabilityBounds.of(opposites(1), lam=1).lipschitz * upper
    yield at_most("as printed, the upper bound holds at T = 0", rise, printed, refutes=True)
    # Merged nodes are shared by both first actions, so the tree is needed to tell them apart.
    tree = opposites(2).replace(merge=False)
    best = ae.plan(tree, lam=0.3, weights=counts)
    policy = best.policy.probabilities
    careless = np.where(best.occupancy[:, None] > 0, policy, policy[:, ::-1])
    other = ae.policy_value(tree, careless, lam=0.3, weights=counts)
    yield equal(
        "a policy that errs only where it never goes is as good", other.objective, best.objective
    )
    lower, rise, _ = _remove(other, counts, 0)
    yield at_most("as printed, the lower bound holds for any minimizer", lower, rise, refutes=True)


theorem_4 = restated(theorem_3, "Theorem 4")


@claim(
    "stability/equation-9",
    "Equation 9",
    "An occupancy d adds up to n, so (Σ d x)² ≤ n Σ d x².",
    "repaired",
    CHAPTER,
    "It takes the occupancy for a distribution, and so lacks the factor n.",
    name="Lemma 11.5. Cauchy-Schwarz for an occupancy",
)
def equation_9() -> Iterator[Comparison]:
    def sums(c: Case) -> tuple[float, float]:
        x, d = distances(c.first, c.second), c.first.occupancy
        return (d @ x) ** 2, d @ x**2

    for c in cases():
        yield equal("it adds up to n", c.first.occupancy.sum(), c.family.steps)
        left, right = sums(c)
        yield at_most("the inequality holds with the factor n", left, c.family.steps * right)
    yield at_most(
        "as printed, the inequality holds without the factor n",
        *sums(costly_against_uniform(1.0)),
        refutes=True,
    )
