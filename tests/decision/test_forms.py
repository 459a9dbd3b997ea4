"""Each form that a model may take gives the same result as its clean twin."""

import itertools
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import sparse

import amplify_edu as ae
from amplify_edu._core import checks

RNG = np.random.default_rng(0)
P, PAID = RNG.dirichlet(np.ones(3), (3, 2)), RNG.normal(size=(3, 2, 3))
MEANS = (P * PAID).sum(axis=2)
BY_ACTION = P.transpose(1, 0, 2)


def with_infeasible(seed, n=4, n_actions=3, gamma=0.9):
    """Return transitions, with rows of zeros where the rewards are -inf, and those rewards."""
    rng = np.random.default_rng(seed)
    feasible = rng.random((n, n_actions)) < 0.6
    feasible[np.arange(n), rng.integers(n_actions, size=n)] = True
    transitions = ae.random_mdp(n, n_actions, gamma, seed=seed).transitions * feasible[:, :, None]
    return transitions, np.where(feasible, rng.normal(size=feasible.shape), -np.inf)


def linear_value(transitions, rewards, policy, gamma=0.9):
    states = np.arange(len(rewards))
    step = np.eye(len(states)) - gamma * transitions[states, policy]
    return np.linalg.solve(step, rewards[states, policy])


def nearest(rewards, s, a):
    return min(np.flatnonzero(np.isfinite(rewards[s])), key=lambda b: (abs(b - a), b))


@pytest.mark.parametrize(
    "build",
    [
        lambda: ae.MDP(P, PAID, 0.9),
        lambda: ae.MDP.from_actions(BY_ACTION, PAID, 0.9),
        lambda: ae.MDP.from_actions(BY_ACTION, PAID.transpose(1, 0, 2), 0.9),
        lambda: ae.MDP.from_actions(BY_ACTION, [sparse.csr_array(PAID[:, a]) for a in (0, 1)], 0.9),
        lambda: ae.MDP.from_stacked(sparse.coo_matrix(P.reshape(6, 3)), PAID, 0.9),
        lambda: ae.MDP(np.ma.array(P), np.ma.array(MEANS, mask=False), 0.9),
        lambda: ae.POMDP(P, np.ones((2, 3, 1)), PAID, 0.9).mdp(),
    ],
)
def test_rewards_that_depend_on_the_next_state_are_averaged(build):
    assert build().rewards == approx(MEANS) and build().transitions == approx(P)


@pytest.mark.parametrize("rewards", [[1, 2, 3], [[1], [2], [3]]])
def test_a_reward_for_each_state_is_paid_for_every_action(rewards):
    assert ae.MDP(P, rewards, 0.9).rewards.tolist() == [[1, 1], [2, 2], [3, 3]]


def test_a_state_with_only_zeros_is_terminal():
    transitions = [[[0.5, 0.5], [1, 0]], [[0, 0], [0, 0]]]
    mdp = ae.MDP(transitions, [[1, 0], [0, -np.inf]], 0.8)
    assert mdp.transitions[1].tolist() == [[0, 1], [0, 1]]
    assert ae.solve(mdp).v == approx([1 / (1 - 0.4), 0])


@pytest.mark.parametrize("dtype", [float, np.float32])
@pytest.mark.parametrize("third", [0.333, 0.3333, 0.33333])
def test_thirds_may_be_typed_with_three_decimals_or_more(third, dtype):
    thirds = np.full((3, 2, 3), third, dtype)
    pomdp = ae.POMDP(thirds, thirds.transpose(1, 0, 2), MEANS, 0.9, start=thirds[0, 0])
    for table in (pomdp.transitions, pomdp.observations, pomdp.start):
        assert table == approx(np.full(table.shape, 1 / 3), abs=1e-15)


def test_minus_infinity_counts_only_where_the_action_can_lead():
    transitions = [[[1, 0], [0, 0], [0.5, 0.5]], [[0, 1], [0, 1], [0, 1]]]
    rewards = np.ones((2, 3, 2))
    rewards[0, :, 1] = -np.inf
    assert ae.MDP(transitions, rewards, 0.5).rewards.tolist() == [[1, -np.inf, -np.inf], [1, 1, 1]]


def test_an_infeasible_action_may_lead_anywhere():
    rewards = [[-np.inf, 1], [2, -np.inf]]
    for mdp in (
        ae.MDP([[[np.nan, -3], [0, 1]], [[1, 0], [0, 0]]], rewards, 0.5),
        ae.MDP.deterministic([[-1, 1], [0, 2]], rewards, 0.5),
    ):
        assert ae.solve(mdp).q == approx(np.array([[-np.inf, 8 / 3], [10 / 3, -np.inf]]))
        assert mdp.feasible.tolist() == [[False, True], [True, False]]
        assert (ae.solve(mdp).action_gap == np.inf).all()


@pytest.mark.parametrize("seed", range(8))
def test_a_hold_takes_the_nearest_feasible_action_on_the_way(seed):
    transitions, rewards = with_infeasible(seed, n_actions=5)
    mdp = ae.MDP(transitions, rewards, 0.9)
    held = ae.aggregate(mdp, 3)
    assert np.array_equal(held.feasible, np.isfinite(rewards))
    for a in range(5):
        taken = [nearest(rewards, s, a) for s in range(4)]
        assert mdp.substitutes[:, a].tolist() == taken
        step, reward = transitions[range(4), taken], rewards[range(4), taken]
        earned, starts = reward + 0.9 * step @ (reward + 0.9 * step @ reward), mdp.feasible[:, a]
        assert held.rewards[starts, a] == approx(earned[starts])
        assert held.transitions[starts, a] == approx((step @ step @ step)[starts])
    loss = ae.solve(mdp).v - ae.solve(held).v
    assert loss.min() > -1e-9
    assert loss.max() <= ae.holding_loss_bound(ae.smoothness(mdp).gap_drift, 0.9, 3) + 1e-9


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("q_error", [0, 0.4, 100])
def test_the_worst_case_takes_no_infeasible_action(seed, q_error):
    transitions, rewards = with_infeasible(seed)
    mdp = ae.MDP(transitions, rewards, 0.9)
    allowed = [np.flatnonzero(row >= row.max() - 2 * q_error) for row in ae.solve(mdp).q]
    policies = [list(policy) for policy in itertools.product(*allowed)]
    values = [linear_value(transitions, rewards, policy) for policy in policies]
    assert ae.worst_case_value(mdp, q_error) == approx(np.min(values, axis=0))
    assert ae.worst_case_value(mdp, q_error, rewards=2 * rewards) == approx(2 * np.min(values, 0))
    assert ae.evaluate(mdp, policies[-1], rewards=rewards) == approx(values[-1])


def test_a_state_without_a_choice_has_no_part_in_the_signal_to_noise_ratio():
    rewards = [[1, 0], [4, 0], [-np.inf, 7]]
    mdp = ae.MDP.deterministic([[0, 0], [1, 1], [2, 2]], rewards, 0.5)
    assert ae.signal_to_noise(mdp, 1).ratio == approx(3)
    assert ae.signal_to_noise(mdp, 2).regime == "swamped"
    assert ae.signal_to_noise(mdp, 100).loss_bound == approx(4 / (1 - mdp.gamma))


def test_a_forced_switch_pays_the_switching_cost():
    mdp = ae.MDP.deterministic([[1, 1], [0, 0]], [[3, -np.inf], [-np.inf, 3]], 0.5)
    assert ae.solve(ae.with_switching_cost(mdp, 1)).v == approx([5, 4, 4, 5])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.filterwarnings("ignore:infinite horizon solution methods")
def test_infeasible_actions_and_finite_horizons_agree_with_quantecon(seed):
    from quantecon.markov import DiscreteDP, backward_induction

    transitions, rewards = with_infeasible(seed, n=30, n_actions=4)
    for gamma in (0.9, 1):
        product = DiscreteDP(rewards, transitions, gamma)
        for peer in (product, product.to_sa_pair_form(), product.to_sa_pair_form(sparse=False)):
            mdp = ae.load_model(peer).mdp
            assert np.array_equal(mdp.rewards, rewards)
            values, policies = backward_induction(peer, 7)
            finite = ae.solve(mdp, horizon=7)
            assert np.abs(finite.v - values[:-1]).max() <= finite.error_bound < 1e-12
            assert np.array_equal(finite.policy, policies) and finite.action_gap.shape == (7, 30)
    theirs = DiscreteDP(rewards, transitions, 0.9).solve("policy_iteration")
    ours = ae.solve(ae.MDP(transitions, rewards, 0.9))
    assert ours.v == approx(theirs.v, abs=1e-10) and np.array_equal(ours.policy, theirs.sigma)


def test_holding_in_a_pomdp_keeps_the_last_observation():
    tiger = ae.tiger(drift=0.1)
    held = ae.aggregate(tiger, 2)
    assert held.gamma == approx(0.95**2) and held.rewards[:, 0] == approx(-1.95)
    assert held.rewards[0, 1] == approx(-100 + 0.95 * -45)
    left, right = 0.82 * 0.85, 0.18 * 0.15
    assert held.update([1, 0], "listen", "growl-left")[0] == approx(left / (left + right))


def test_only_feasible_actions_reach_a_state():
    rewards = [[0, -np.inf], [0, 0], [0, 0], [0, 0]]
    mdp = ae.MDP.deterministic([[1, 3], [1, 2], [2, 2], [0, 0]], rewards, 0.5)
    assert mdp.reachable([1, 0, 0, 0]).tolist() == [0, 1, 2]
    assert mdp.reachable([0, 0.5, 0.5, 0]).tolist() == [1, 2]


@given(st.integers(0, 10**6), st.sampled_from([1e-7, 1e7]), st.sampled_from([0.9, 1 - 1e-7]))
def test_scaling_the_rewards_scales_the_answers(seed, scale, gamma):
    mdp = ae.random_mdp([4, 400][seed % 2], 3, gamma, successors=3, seed=seed)
    scaled = ae.MDP.from_stacked(mdp.stacked(), scale * mdp.rewards, gamma)
    one, other = ae.solve(mdp), ae.solve(scaled)
    assert np.array_equal(one.policy, other.policy) and other.v / scale == approx(one.v, rel=1e-7)
    assert other.error_bound <= 1e-14 / (1 - gamma) * other.v.max() + 1e-12 * other.v.max()
    worst = ae.worst_case_value(scaled, 0.1 * scale) / scale
    assert worst == approx(ae.worst_case_value(mdp, 0.1), rel=1e-7)
    reports = ae.signal_to_noise(mdp, 0.1), ae.signal_to_noise(scaled, 0.1 * scale)
    assert np.array_equal(reports[0].confusable, reports[1].confusable)


@given(st.integers(0, 10**6))
def test_a_huge_penalty_acts_like_an_infeasible_action(seed):
    mdp = ae.random_mdp([4, 400][seed % 2], 3, 0.99, successors=3, seed=seed)
    twins = []
    for penalty in (-1e10, -np.inf):
        rewards = mdp.rewards.copy()
        rewards[seed % 4, seed % 3] = penalty
        twins.append(ae.MDP.from_stacked(mdp.stacked(), rewards, 0.99))
    one, other = map(ae.solve, twins)
    assert np.array_equal(one.policy, other.policy) and one.error_bound < 1e-9
    assert ae.worst_case_value(twins[0], 0.05) == approx(ae.worst_case_value(twins[1], 0.05))


@pytest.mark.parametrize(
    ("rewards", "gamma"), [([0.01, 0, -1e10], 0.99), ([0.01, 0], 1 - 1e-7), ([1e-9, 0], 0.99)]
)
def test_an_error_below_half_the_gap_costs_nothing(rewards, gamma):
    mdp, gap = ae.MDP([[[1]] * len(rewards)], [rewards], gamma), rewards[0]
    assert ae.worst_case_value(mdp, 0.49 * gap) == approx(gap / (1 - gamma), rel=1e-7, abs=0)
    assert ae.worst_case_value(mdp, 0.5 * gap) == 0


def test_choices_may_be_a_set():
    for holds in ({3, 2}, range(2, 4), iter([3, 2, 3]), np.array([[2], [3]])):
        assert checks.choices("holds", holds).tolist() == [2, 3]


SQUARE = np.full((2, 2, 2), 0.5)
BLOCKED = ae.MDP(SQUARE, [[0, 1], [-np.inf, 1]], 0.9)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ae.MDP(P, MEANS.T, 0.9), "use np.swapaxes(rewards, 0, 1)"),
        (lambda: ae.MDP(P, np.ones(2), 0.9), "it must be (3, 2) for rewards[s, a]"),
        (lambda: ae.MDP.from_actions(SQUARE, PAID[:2, :, :2], 0.9), "ambiguous"),
        (lambda: ae.MDP.from_actions(BY_ACTION, [sparse.eye(3)], 0.9), "must hold 2 matrices"),
        (lambda: ae.MDP.from_stacked(np.ones((3, 2)), MEANS, 0.9), "(states * actions, states)"),
        (lambda: ae.MDP(SQUARE, [[0, 0], [-np.inf] * 2], 0.9), "rewards[1] is -inf for every"),
        (lambda: ae.MDP([[[0]]], [[5]], 0.9), "could be paid once or forever"),
        (lambda: ae.MDP([[[1], [0]]], [[0, 0]], 0.9), "give it a reward of -inf"),
        (lambda: ae.MDP(np.full((3, 1, 3), 0.33), [0] * 3, 0.9), "sums to 0.99,"),
        (lambda: ae.MDP(P * 0.9999, MEANS, 0.9), "sums to 0.9999,"),
        (lambda: ae.MDP(SQUARE, np.ma.masked_equal([[0, 1], [2, 3]], 2), 0.9), "[1, 0] is masked"),
        (lambda: ae.MDP(SQUARE, [[0, 1], np.ma.masked_equal([2, 3], 3)], 0.9), "[1, 1] is masked"),
        (lambda: ae.MDP(P, MEANS, np.ma.masked), "gamma is masked"),
        (lambda: ae.POMDP(SQUARE, SQUARE, BLOCKED.rewards, 0.9), "cannot know what is feasible"),
        (lambda: ae.evaluate(BLOCKED, [0, 0]), "takes action 0 in state 1, where it is infeasible"),
        (lambda: ae.evaluate(BLOCKED, [0, 1], rewards=BLOCKED.rewards.T), "rewards[0, 1] is -inf"),
        (lambda: ae.solve(BLOCKED, horizon=0), "horizon is 0"),
        (lambda: ae.solve(BLOCKED, horizon=10**12), "lower horizon"),
    ],
)
def test_a_form_that_is_wrong_or_ambiguous_names_the_cure(build, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        build()
