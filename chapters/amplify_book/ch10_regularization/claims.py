"""The claims of chapter 10: the regularized Bellman equation, and mirror descent on it."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy.optimize import minimize_scalar

import amplify_edu as ae
from amplify_book.ch08_bayesian_rl.printed import PrintedStabilityBounds
from amplify_book.ch10_regularization.appendix import restated
from amplify_book.ch10_regularization.instances import Case, case, cases, costly_against_uniform
from amplify_book.ch10_regularization.small_cases import distances, opposites
from amplify_edu.claims import Comparison, at_most, claim, equal

CHAPTER = "10-regularization"
ITERATIONS = 30


def _backup(policy: ae.PolicyValue, v: np.ndarray) -> np.ndarray:
    """Apply the policy's Bellman operator to ``v``."""
    _, costs, moves = policy.bellman()
    return costs + moves @ v


def _visits(policy: ae.PolicyValue) -> np.ndarray:
    """The inverse of I - P."""
    return np.linalg.inv(np.eye(len(policy.v)) - policy.bellman()[2].toarray())


@claim(
    "stability/regularizer",
    "Section 5",
    "With the penalty R = ½‖π‖², the loss of a single decision rises at least by "
    "(λ/2)‖π - π*‖² away from its minimizer π*.",
    "repaired",
    CHAPTER,
    "It defines R as ‖π‖, without the square that its proofs use. Theorem 3 is false for that R.",
    name="Lemma 10.2. Quadratic growth of one decision",
)
def regularizer() -> Iterator[Comparison]:
    for c in cases():
        if c.family.steps == 1:
            lower, excess = c.lam / 2 * distances(c.first, c.best) ** 2, c.first.v - c.best.v
            yield at_most("with ½‖π‖², the loss stays above the parabola", lower, excess)

    def unsquared(p: float, share: float) -> float:
        return share * p + (1 - share) * (1 - p) + np.hypot(p, 1 - p)

    full, reduced = (
        minimize_scalar(unsquared, bounds=(0, 1), args=(share,), options={"xatol": 1e-10}).x
        for share in (0.9, 1.0)
    )
    rise = unsquared(reduced, 0.9) - unsquared(full, 0.9)
    yield at_most(
        "as printed, ‖π‖ gives quadratic growth at Q = (0.9, 0.1)",
        (full - reduced) ** 2,
        rise,
        refutes=True,
    )


@claim(
    "book/quadratic-growth",
    "Theorem 10.6. Quadratic growth of the loss",
    "Every policy has an excess loss of at least (λ/2) Σ d^π(h) ‖π(h) - π*(h)‖².",
    "own",
    CHAPTER,
)
def quadratic_growth() -> Iterator[Comparison]:
    for c in cases():
        lower = c.lam / 2 * c.first.occupancy @ distances(c.first, c.best) ** 2
        excess = c.first.objective - c.best.objective
        yield at_most("the excess loss stays above the parabola", lower, excess)


@claim(
    "stability/proposition-6",
    "Proposition 6",
    "V^π = (I - P^π)⁻¹c^π, and V^π' - V^π = (I - P^π')⁻¹(T^π' V^π - V^π). From any vector, n "
    "applications of T^π give V^π. The inverse holds the chances of visits, and a row of it sums "
    "to at most n.",
    "repaired",
    CHAPTER,
    "Part 3 has T for the number of decisions, which is n = T + 1.",
    name="Proposition 10.7. Values as a linear system",
)
def proposition_6() -> Iterator[Comparison]:
    def repeated(policy: ae.PolicyValue, times: int) -> np.ndarray:
        v = np.zeros_like(policy.v)
        for _ in range(times):
            v = _backup(policy, v)
        return v

    for family, _, _, one, other in cases():
        (start, costs, _), visits = one.bellman(), _visits(one)
        yield equal("the value is the inverse times the costs", visits @ costs, one.v)
        by_formula = visits @ (_backup(one, other.v) - other.v)
        yield equal("the performance difference lemma holds", one.v - other.v, by_formula)
        yield equal("n applications give the value", repeated(one, family.steps), one.v)
        yield at_most("a row of the inverse sums to at most n", visits.sum(axis=1), family.steps)
        yield equal("the inverse holds the chances of visits", start @ visits, one.occupancy)
    two = costly_against_uniform(0.0).first
    yield equal("as printed, T applications give the value", repeated(two, 1), two.v, refutes=True)
    yield at_most(
        "as printed, a row of the inverse sums to at most T",
        _visits(two).sum(axis=1),
        1,
        refutes=True,
    )


def _slopes(c: Case, penalty_weight: float) -> tuple[np.ndarray, np.ndarray]:
    """The slope of V at the midpoint of the two policies: by differences, and by the gradient."""
    one, other = c.first.policy.probabilities, c.second.policy.probabilities
    policy, direction = (one + other) / 2, (other - one) / 2
    ahead, here, behind = (c.value(policy + t * direction) for t in (1e-5, 0, -1e-5))
    local = ((here.q + penalty_weight * policy) * direction).sum(axis=1)
    return (ahead.v - behind.v) / 2e-5, _visits(here) @ local


@claim(
    "stability/proposition-7",
    "Proposition 7",
    "Along the simplex, the gradient of V(h) in π(h') is the chance of going from h to h', times "
    "Q(h') + λπ(h').",
    "repaired",
    CHAPTER,
    "The penalty's gradient lacks its factor λ, and Q is taken at h instead of h'.",
    name="Proposition 10.8. The policy gradient",
)
def proposition_7() -> Iterator[Comparison]:
    for c in cases():
        yield equal("the gradient matches finite differences", *_slopes(c, c.lam))
    yield equal(
        "as printed, the gradient without λ matches finite differences",
        *_slopes(costly_against_uniform(10.0), 1),
        refutes=True,
    )


@claim(
    "stability/proposition-8",
    "Proposition 8",
    "The slope of V^π toward π' is (I - P^π)⁻¹(T^π' V^π - V^π - (λ/2)‖π' - π‖²).",
    "holds",
    CHAPTER,
    name="Proposition 10.9. The slope toward a policy",
)
def proposition_8() -> Iterator[Comparison]:
    for c in cases():
        here = c.value((c.first.policy.probabilities + c.second.policy.probabilities) / 2)
        local = _backup(c.second, here.v) - here.v - c.lam / 2 * distances(c.second, here) ** 2
        by_differences, _ = _slopes(c, c.lam)
        yield equal("the slope matches finite differences", by_differences, _visits(here) @ local)


def _descend(c: Case, iterations: int, step_size: float | None = None) -> ae.MirrorDescent:
    return ae.mirror_descent(
        c.family,
        lam=c.lam,
        weights=c.counts,
        start=c.first.policy,
        iterations=iterations,
        step_sizes=step_size,
    )


@cache
def _runs() -> list[tuple[Case, ae.MirrorDescent]]:
    """Every case, descended with the paper's step sizes."""
    # One decision that starts at the wrong end comes nearest to the two bounds.
    near = [costly_against_uniform(lam, steps=1) for lam in (0.4, 1.0)]
    return [(c, _descend(c, ITERATIONS)) for c in (*cases(), *near)]


def _needed_remainders(c: Case, run: ae.MirrorDescent) -> np.ndarray:
    """``[i]``: the least last term with which Proposition 10.11 holds, for the second policy."""
    eta, ahead = run.step_sizes[:, None], run.v[:-1] - c.second.v
    left = eta * (ahead - ahead @ c.second.bellman()[2].T)
    away = ((run.probabilities - c.second.policy.probabilities) ** 2).sum(axis=2) / 2
    penalty = (run.probabilities**2).sum(axis=2) / 2
    right = (1 - eta * c.lam) * away[:-1] - away[1:] - eta * c.lam * np.diff(penalty, axis=0)
    return (left - right).max(axis=1)


@claim(
    "stability/proposition-3",
    "Proposition 3",
    "For ηλ < 1 and any π, a step from π_i to π_i+1 has η(I - P^π)(V_i - V^π) ≤ "
    "(1 - ηλ)½‖π - π_i‖² - ½‖π - π_i+1‖² + ηλ(R(π_i) - R(π_i+1)) + η²L²/(2(1 - ηλ)).",
    "repaired",
    CHAPTER,
    "Its last term lacks the factor 1/(1 - ηλ), and its L the future penalties.",
    name="Proposition 10.11. The fundamental inequality",
)
def proposition_3() -> Iterator[Comparison]:
    hard, near = costly_against_uniform(20.0), costly_against_uniform(50.0, steps=1)
    long_steps = [(c, _descend(c, 3, 0.98 / c.lam)) for c in (*cases(), hard, near)]
    for what, runs in (("the paper's steps", _runs()), ("ηλ = 0.98", long_steps)):
        for c, run in runs:
            eta = run.step_sizes
            allowed = (eta * c.bounds.q_norm) ** 2 / (2 * (1 - eta * c.lam))
            needed = _needed_remainders(c, run)
            yield at_most(f"the last term is large enough, with {what}", needed, allowed)
    printed = (0.049 * PrintedStabilityBounds.of(hard.family, lam=hard.lam).q_norm) ** 2 / 2
    needed = _needed_remainders(hard, _descend(hard, 1, 0.049))
    yield at_most("as printed, the last term suffices at η = 0.049", needed, printed, refutes=True)


proposition_9 = restated(proposition_3, "Proposition 9")


@claim(
    "stability/proposition-10",
    "Proposition 10",
    "If ηλ ≤ 2, a step of mirror descent raises the value at no history.",
    "repaired",
    CHAPTER,
    "It names no condition on the step size. The paper's own steps meet this one.",
    name="Proposition 10.10. Every step descends",
)
def proposition_10() -> Iterator[Comparison]:
    for _, run in _runs():
        yield at_most(
            "no value rises, with the paper's steps", run.v[1:], run.v[:-1], is_bound=False
        )
    for c in cases():
        v = _descend(c, 3, 2 / c.lam).v
        yield at_most("no value rises, with ηλ = 2", v[1:], v[:-1], is_bound=False)
    v = _descend(case(opposites(1), 1.0, [1, 1], [0.6, 0.4], [0.6, 0.4]), 1, 3.0).v
    yield at_most("as printed, no value rises even at ηλ = 3", v[1], v[0], refutes=True)


@claim(
    "stability/proposition-11",
    "Proposition 11",
    "With the steps 1/(λ(i + 2)), V_i - V* ≤ n[3λ/2 + L²(1 + ln(i + 1))/(2λ)]/(i + 1). Every "
    "policy has (λ/2)‖π - π*‖² ≤ (I - P^π)(V^π - V*).",
    "repaired",
    CHAPTER,
    "Its rate is 0 at i = 1. Part 2 is true, but the last step of its proof multiplies an "
    "inequality by I - P, which has negative entries.",
    name="Theorem 10.12. The rate of mirror descent",
)
def proposition_11() -> Iterator[Comparison]:
    for c, run in _runs():
        best, allowed = c.best, np.vectorize(c.bounds.descent_gap)(range(ITERATIONS + 1))
        yield at_most("the excess is within the rate", (run.v - best.v).max(axis=1), allowed)
        lower = c.lam / 2 * distances(c.first, best) ** 2
        yield at_most("every policy obeys part 2", lower, _backup(c.first, best.v) - best.v)
    slow = costly_against_uniform(2.0)
    gap = _descend(slow, 1).objectives[1] - slow.best.objective
    printed = PrintedStabilityBounds.of(slow.family, lam=2).descent_gap(1)
    yield at_most("as printed, the excess is 0 at i = 1", gap, printed, refutes=True)
