"""Beta bandits, against a plain recursion, published values and a grid of tasks."""

import tracemalloc
from fractions import Fraction
from functools import cache
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import roots_jacobi

import amplify_edu as ae

UNIFORM = [(1, 1), (1, 1)]


@cache
def q_values(posterior, left):
    """The expected losses after each first pull, by recursion."""
    found = []
    for arm, (a, b) in enumerate(posterior):
        after = [(*posterior[:arm], x, *posterior[arm + 1 :]) for x in ((a + 1, b), (a, b + 1))]
        won, lost = (min(q_values(x, left - 1)) if left > 1 else 0 for x in after)
        found.append((a * won + b * (1 + lost)) / (a + b))
    return found


def as_tasks(priors, steps):
    """Gauss-Jacobi nodes, which give every history the chance that the Beta priors give it."""
    rules = [roots_jacobi(steps // 2 + 1, b - 1, a - 1) for a, b in priors]
    wins = list(product(*[(x + 1) / 2 for x, _ in rules]))
    weights = np.prod(list(product(*[w for _, w in rules])), axis=1)
    return ae.bernoulli_bandits(wins, steps=steps, weights=weights)


@pytest.mark.parametrize(
    ("steps", "wins"),
    # The last is from the README of Jacko's BinaryBandit.
    [(1, 1 / 2), (5, 26 / 9), (10, 16861 / 2800), (60, 38.562343246635564)],
)
def test_two_uniform_arms_win_the_known_amounts(steps, wins):
    found = steps - ae.plan(ae.beta_bandit(UNIFORM, steps=steps)).objective
    assert found == pytest.approx(wins, abs=1e-12)


def test_the_recursion_is_right_in_exact_arithmetic():
    assert 10 - min(q_values(((Fraction(1), Fraction(1)),) * 2, 10)) == Fraction(16861, 2800)


@pytest.mark.parametrize(("arms", "steps"), [(1, 7), (2, 9), (3, 6), (4, 4), (7, 3), (40, 2)])
def test_the_plan_and_its_policy_agree_with_the_recursion(arms, steps):
    rng = np.random.default_rng(arms)
    bandit = ae.beta_bandit(rng.uniform(0.2, 4, (arms, 2)), steps=steps)
    best = ae.plan(bandit)
    assert best.objective == pytest.approx(min(q_values(tuple(map(tuple, bandit.priors)), steps)))
    for _ in range(20):
        history = [0]  # at random, so also where the policy itself would never go
        for left in range(steps, 0, -1):
            q = q_values(tuple(map(tuple, bandit.posterior(history))), left)
            assert best.policy(history) @ q == pytest.approx(min(q), abs=1e-12)
            history += [rng.integers(arms), rng.integers(2), 0]


def test_there_may_be_more_arms_than_a_byte_can_count():
    best = ae.plan(ae.beta_bandit([(1, 1)] * 299 + [(3, 1)], steps=1))
    assert best.objective == 0.25 and best.policy([0]).argmax() == 299


def test_the_policy_and_a_rule_have_their_losses_on_a_grid_of_tasks():
    priors = [(0.5, 2), (3, 4), (1, 1)]
    bandit, tasks = ae.beta_bandit(priors, steps=4), as_tasks(priors, 4)
    best = ae.plan(bandit)
    assert best.objective == pytest.approx(ae.plan(tasks).objective)
    assert best.objective == pytest.approx(tasks.weights @ ae.policy_losses(tasks, best.policy))

    def matching(alpha, beta):
        return alpha / beta / (alpha / beta).sum(axis=-1, keepdims=True)

    losses = ae.policy_losses(tasks, lambda history: matching(*bandit.posterior(history).T))
    assert bandit.losses_by_step(matching).sum() == pytest.approx(tasks.weights @ losses)


def test_a_plan_is_refused_at_once_and_its_estimate_is_the_peak():
    with pytest.raises(ValueError, match="about 1.12 TiB.*reduce steps"):
        ae.plan(ae.beta_bandit([(1, 1)] * 3, steps=300))
    with pytest.raises(ValueError, match="past the limit"):
        ae.plan(ae.beta_bandit([(1, 1)] * 500, steps=10**9))
    with pytest.raises(ValueError, match="about 5.57 MiB"):
        ae.plan(ae.beta_bandit(UNIFORM, steps=100, max_bytes=5.55 * 2**20))
    ae.plan(ae.beta_bandit(UNIFORM))  # compiles
    tracemalloc.start()
    try:
        ae.plan(ae.beta_bandit(UNIFORM, steps=100, max_bytes=5.58 * 2**20))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak / 2**20 == pytest.approx(5.57, rel=0.02)


@pytest.mark.parametrize(("alpha", "beta", "gamma"), [(1, 1, 0.5), (0.3, 2.5, 0.8), (40, 3, 0.7)])
def test_the_gittins_index_is_the_value_of_restarting(alpha, beta, gamma):
    """Katehakis and Veinott: at any time, the arm may be put back in its first state."""
    wins, losses = np.ogrid[:90, :90]
    mean, v = (alpha + wins) / (alpha + beta + wins + losses), np.zeros((91, 91))
    for _ in range(120):
        pull = mean * (1 + gamma * v[1:, :-1]) + (1 - mean) * gamma * v[:-1, 1:]
        v[:-1, :-1] = np.maximum(pull, pull[0, 0])
    assert ae.gittins_index(alpha, beta, gamma) == pytest.approx((1 - gamma) * v[0, 0], abs=1e-8)


def test_the_index_takes_arrays_and_is_the_mean_without_a_future():
    assert_allclose(ae.gittins_index([[1], [3]], [1, 2], 0), [[1 / 2, 1 / 3], [3 / 4, 3 / 5]])
    assert ae.gittins_index(1, 1, 0.99) == pytest.approx(0.8699, abs=5e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ae.beta_bandit([1, 1]), r"priors has shape \(2,\); it must be \(arms, 2\)"),
        (lambda: ae.beta_bandit([(1, 0)]), r"priors\[0, 1\] is 0; it must be above 0"),
        (lambda: ae.beta_bandit(UNIFORM, steps=0), "steps is 0"),
        (lambda: ae.plan(ae.beta_bandit(UNIFORM), lam=1), "need a list of tasks"),
        (lambda: ae.beta_bandit(UNIFORM).posterior([0, 2, 0, 0]), r"history\[1\] is 2"),
        (lambda: ae.plan(ae.beta_bandit(UNIFORM, steps=1)).policy([0] * 4), "at most 0 times"),
        (lambda: ae.beta_bandit(UNIFORM).losses_by_step(lambda a, b: a), "rule's answer"),
        (lambda: ae.gittins_index(1, -1, 0.9), "beta is -1"),
        (lambda: ae.gittins_index(1, 1, 1), "gamma is 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
