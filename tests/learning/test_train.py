"""The open learner on tables, against closed forms and a learner written without the library."""

import itertools
import multiprocessing
import pickle
import random
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from pytest import approx
from scipy import sparse, stats

import amplify_edu as ae
from amplify_edu._core import draws, workers
from amplify_edu.learning import _blocks, _callbacks, _exact, _experiment
from amplify_edu.models import table_world

ONE_STATE = ae.MDP([[[1], [1]]], [[4, 1]], 0.99)


def random_pomdp(seed, n=4, n_actions=3, n_seen=3, gamma=0.8):
    rng = np.random.default_rng(seed)
    moves = rng.dirichlet(np.full(n, 0.3), (n, n_actions))
    seen = rng.dirichlet(np.full(n_seen, 0.3), (n_actions, n))
    start = rng.dirichlet(np.ones(n))
    return ae.POMDP(moves, seen, rng.normal(size=(n, n_actions)), gamma, start=start)


def plain_run(pomdp, learner, steps, episode_length, noise, seed):
    rng, n_actions = random.Random(seed), pomdp.n_actions
    moves, sights = pomdp.transitions.tolist(), pomdp.observations.tolist()
    rewards, remembers = pomdp.rewards.tolist(), learner.switching_cost is not None
    q = np.full((pomdp.n_observations, n_actions if remembers else 1, n_actions), 0.0).tolist()

    def pick(law):
        return rng.choices(range(len(law)), law)[0]

    for t in range(0, steps, learner.hold):
        if t % episode_length == 0:
            s, previous = pick(pomdp.start), None
            z = pick(sights[0][s])
        if t % max(learner.behavior_hold, learner.hold) == 0:
            values = [
                q[z][remembers * (b if previous is None else previous)][b] for b in range(n_actions)
            ]
            a = (
                rng.randrange(n_actions)
                if rng.random() < learner.epsilon
                else values.index(max(values))
            )
        previous, gain = a if previous is None else previous, 0
        for j in range(learner.hold):
            gain += pomdp.gamma**j * rng.gauss(rewards[s][a], noise)
            s = pick(moves[s][a])
        row, z = q[z][remembers * previous], pick(sights[a][s])
        gain -= (learner.switching_cost or 0) * (a != previous)
        row[a] += 0.1 * (gain + pomdp.gamma**learner.hold * max(q[z][remembers * a]) - row[a])
        previous = a
    return np.reshape(q, (-1, n_actions))


@pytest.mark.parametrize(
    ("pomdp", "learner", "noise"),
    [
        (ae.tiger(gamma=0.8), ae.Learner(), 0),
        (random_pomdp(4), ae.Learner(epsilon=0.3), 0),
        (random_pomdp(0), ae.Learner(hold=3), 2),
        (random_pomdp(1), ae.Learner(switching_cost=0.7, epsilon=0.5), 0),
        (random_pomdp(2), ae.Learner(hold=2, behavior_hold=6), 0),
    ],
)
def test_the_tables_have_the_law_of_an_independent_learners(pomdp, learner, noise):
    theirs = np.array([plain_run(pomdp, learner, 300, 12, noise, seed) for seed in range(400)])
    ours = ae.train(pomdp, learner, 300, 600, episode_length=12, reward_noise=noise).q
    assert stats.ks_2samp(theirs, ours, method="asymp").pvalue.min() > 1e-4


@pytest.mark.parametrize(
    ("rule", "fixed_point"),
    [
        (ae.rules.q_learning, [400, 397]),
        (ae.rules.advantage(0.5), [400, 394]),
        (ae.rules.advantage(0.9), [400, 370]),
        (ae.rules.persistent_advantage(0.5), [400, 394]),
        (ae.rules.consistent, [400, 100]),
    ],
)
def test_each_rule_reaches_its_fixed_point(rule, fixed_point):
    result = ae.train(ONE_STATE, ae.Learner(rule=rule, learning_rate=1), runs=1)
    assert result.q[0, 0] == approx(fixed_point) and result.returns[0] == approx(400)


def test_the_rules_differ_where_the_observation_changes():
    q = np.array([[5.0, 2.0], [7.0, 6.0], [9.0, 1.0]])
    assert ae.rules.q_learning(q, 0, 1, 1, 0.5, 1) == ae.rules.consistent(q, 0, 1, 1, 0.5, 1) == 2.5
    assert ae.rules.advantage(0.5)(q, 0, 1, 1, 0.5, 1) == 2.5 - 0.5 * 3
    assert ae.rules.persistent_advantage(0.5)(q, 0, 1, 1, 0.5, 1) == 2.5 - 0.5 * 1
    assert ae.rules.persistent_advantage(0.5)(q, 0, 1, 1, 0.5, 2) == 3.5 - 0.5 * 3


def test_on_a_deterministic_mdp_it_finds_the_held_optimum():
    rng = np.random.default_rng(0)
    mdp = ae.MDP.deterministic(rng.integers(6, size=(6, 3)), rng.random((6, 3)), 0.8)
    best = ae.solve(ae.aggregate(mdp, 3))
    result = ae.train(mdp, ae.Learner(hold=3, learning_rate=1), runs=2, episode_length=6)
    assert result.q[1] == approx(best.q) and result.returns == approx(best.v.mean())
    assert result.policy[1].tolist() == best.policy.tolist()
    assert result.visits.sum(axis=(1, 2)).tolist() == [10_000, 10_000]


def test_with_a_switching_cost_it_finds_the_penalized_optimum():
    mdp = ae.MDP.deterministic([[1, 1], [0, 0]], [[1, 0], [0, 1.5]], 0.5)
    result = ae.train(mdp, ae.Learner(switching_cost=2, learning_rate=1), runs=1, start=0)
    assert result.q[0] == approx(ae.solve(ae.with_switching_cost(mdp, 2)).q)
    assert result.returns[0] == approx(1 / (1 - 0.25))  # it stays with the first action


def brute_return(pomdp, q, holds, remembers, steps=32):
    """Push the law of (state, choice, steps left) forward, a step at a time."""
    n_actions, law, total = pomdp.n_actions, {}, 0

    def decide(into, s, previous, mass):
        for z, chance in enumerate(pomdp.observations[previous or 0, s]):
            rows = [
                z * n_actions + (c % n_actions if previous is None else previous)
                if remembers
                else z
                for c in range(q.shape[1])
            ]
            c = int(np.argmax([q[row, c] for c, row in enumerate(rows)]))
            key = s, c % n_actions, holds[c // n_actions]
            into[key] = into.get(key, 0) + mass * chance

    for s, mass in enumerate(pomdp.start):
        decide(law, s, None, mass)
    for t in range(steps):
        before, law = law, {}
        for (s, a, left), mass in before.items():
            total += pomdp.gamma**t * mass * pomdp.rewards[s, a]
            for ahead, chance in enumerate(pomdp.transitions[s, a]):
                if left == 1:
                    decide(law, ahead, a, mass * chance)
                else:
                    law[ahead, a, left - 1] = law.get((ahead, a, left - 1), 0) + mass * chance
    return total


@pytest.mark.parametrize("method", ["as it comes", "linear system", "sparse sweeps"])
@pytest.mark.parametrize(("holds", "cost"), [((1,), None), ((3,), None), ((1,), 0.1), ((1, 2), 0)])
def test_the_returns_are_exact(monkeypatch, method, holds, cost):
    if method == "linear system":
        monkeypatch.setattr(_exact, "PATIENCE", 0)
    if method == "sparse sweeps":
        monkeypatch.setattr(_exact, "SMALL", 0)
        monkeypatch.setattr(_blocks, "SMALL", 0)
    pomdp = random_pomdp(3, n=3, n_actions=2, gamma=0.5)
    result = ae.train(pomdp, ae.Learner(holds, cost), steps=60, runs=5, reward_noise=5)
    expected = [brute_return(pomdp, q, holds, cost is not None) for q in result.q]
    assert result.returns == approx(expected, abs=1e-8) and np.ptp(expected) > 0.01


@pytest.mark.parametrize(("holds", "cost"), [((1,), None), ((3,), None), ((9,), 0.1), ((1, 2), 0)])
def test_the_returns_within_a_time_limit_are_exact(holds, cost):
    pomdp = random_pomdp(3, n=3, n_actions=2, gamma=0.95)
    limited = replace(ae.load_model(pomdp), time_limit=7)
    result = ae.train(limited, ae.Learner(holds, cost), steps=60, runs=5, reward_noise=5)
    expected = [brute_return(pomdp, q, holds, cost is not None, 7) for q in result.q]
    assert result.returns == approx(expected, abs=1e-10) and np.ptp(expected) > 0.01
    sampled = ae.train(limited, ae.Learner(holds, cost), 60, 5, reward_noise=5, rollouts=20_000)
    assert sampled.returns == approx(expected, abs=0.06)


def test_a_learner_with_several_holds_values_each():
    result = ae.train(ae.MDP([[[1], [1]]], [[4, 1]], 0.5), ae.Learner({3, 1}), runs=1)
    assert result.q[0, 0] == approx([8, 5, 8, 1.75 + 1])


def test_a_falling_rate_of_one_over_n_takes_the_mean():
    learner = ae.Learner(learning_rate=lambda n: n**-1)
    result = ae.train(ONE_STATE, learner, 200, 2000, gamma=0, reward_noise=3)
    errors = (result.q - [4, 1]) * np.sqrt(result.visits) / 3
    assert stats.kstest(errors.ravel(), "norm").pvalue > 0.001


def test_by_default_an_absorbing_state_does_not_swallow_the_training():
    ahead = [[1, 3], [2, 3], [3, 3], [3, 3]]
    corridor = ae.MDP.deterministic(ahead, [[0, 1], [0, 1], [9, 1], [0, 0]], 0.99)
    result = ae.train(corridor, steps=2000, start=0)
    assert result.returns == approx(9 * 0.99**2) and not result.visits[:, 3].any()
    trap = ae.MDP.deterministic(ahead, [[0, 1], [0, 1], [0, 1], [-1, -1]], 0.9)
    assert ae.train(trap, steps=2000, start=0).visits[:, 0].sum() == 10 * 20


def test_an_episode_ends_when_it_terminates_whatever_its_length():
    lake = ae.load_model(gymnasium.make("FrozenLake-v1").unwrapped, gamma=0.99)
    usual, long = (ae.train(lake, runs=3, episode_length=n) for n in (None, 100))
    assert not long.visits[:, -1].any() and np.array_equal(usual.q, long.q)


def mean_of_draws(model, **options):
    """With no future and a rate of 1/n, a Q-value is the mean of its rewards."""
    return ae.train(model, ae.Learner(learning_rate=lambda n: 1 / n), 40, 1500, gamma=0, **options)


def test_training_draws_the_rewards_that_the_model_gives(tmp_path):
    moves, paid = [[[0.55, 0.45], [0.45, 0.55]]] * 2, np.tile([0, 1], (2, 2, 1))
    np.savez(tmp_path / "m.npz", transitions=moves, rewards=paid, gamma=0.9)
    text = (
        "discount: .9 values: reward states: 2 actions: 2 T: 0 .55 .45 .55 .45 T: 1 .45 .55 .45 .55"
    )
    (tmp_path / "m.MDP").write_text(f"{text} R: * : * : 1 1", encoding="ascii")
    for model in (ae.MDP(moves, paid, 0.9), tmp_path / "m.npz", tmp_path / "m.MDP"):
        result = mean_of_draws(model, observe=lambda state: 0)
        wins, tries = (result.q * result.visits)[:, 0], result.visits[:, 0]
        assert wins == approx(wins.round())
        errors = (wins - tries * [0.45, 0.55]) / np.sqrt(tries * 0.45 * 0.55)
        assert errors.mean(axis=0) == approx(0, abs=0.1) and errors.std() == approx(1, abs=0.05)


def test_a_reward_that_depends_on_the_observation_comes_with_that_observation(tmp_path):
    text = "discount: .9 values: reward states: 1 actions: 2 observations: 3 T: * identity"
    (path := tmp_path / "m.POMDP").write_text(f"{text} O: * uniform R: * : * : * 5 6 7", "ascii")
    pairs = set()
    learner = ae.Learner(rule=lambda q, o, a, reward, d, seen: pairs.add((reward, seen)) or 0)
    ae.train(path, learner, 100, 1, observe=lambda z: 2 - z)
    assert pairs == {(5, 2), (6, 1), (7, 0)}


def shaken(q, observation, action, reward, discount, following):
    return reward + np.random.normal() + random.random() - q[observation, action]  # noqa: NPY002


@pytest.mark.parametrize("rule", [shaken, lambda *block: shaken(*block)], ids=["compiled", "plain"])
def test_a_rule_that_draws_random_numbers_is_repeatable_and_leaves_the_readers_stream_alone(rule):
    before = np.random.get_state()[1].copy(), random.getstate()  # noqa: NPY002
    one, two = (ae.train(ONE_STATE, ae.Learner(rule=rule), 50, runs).q for runs in (4, 2))
    assert np.array_equal(one[:2], two) and len(np.unique(one)) == 8
    assert np.array_equal(before[0], np.random.get_state()[1])  # noqa: NPY002
    assert before[1] == random.getstate()


def test_the_replay_of_a_failed_rule_leaves_the_readers_stream_alone():
    def broken(q, observation, action, reward, discount, next_observation):
        return np.nan

    before = random.getstate()
    with pytest.raises(ValueError, match="the rule broken returned nan"):
        ae.train(ONE_STATE, ae.Learner(rule=broken), 50, runs=2)
    assert before == random.getstate()


@pytest.mark.parametrize("maker", [ae.rules.advantage, ae.rules.persistent_advantage])
def test_a_learner_pickles_and_shows_its_rule(maker):
    learner = ae.Learner(rule=maker(0.5))
    assert pickle.loads(pickle.dumps(learner)) == learner != ae.Learner(rule=maker(0.4))
    assert f"{maker.__name__}(0.5)" in repr(learner)


def test_an_infeasible_action_is_never_chosen_and_a_held_one_is_replaced():
    rewards = [[1, 2, -np.inf], [-np.inf, -np.inf, 5]]
    mdp = ae.MDP.deterministic([[1, 1, 1], [0, 0, 0]], rewards, 0.5)
    for hold in (1, 2):
        result = ae.train(mdp, ae.Learner(hold, learning_rate=1), runs=1, episode_length=10)
        best = ae.solve(ae.aggregate(mdp, hold))
        assert result.q[0] == approx(best.q) and result.returns[0] == approx(best.v.mean())
        assert not result.visits[0][~mdp.feasible].any()


@pytest.mark.parametrize("n_step", [1, 2])
def test_persistent_exploration_ends_where_its_action_is_infeasible(n_step):
    rewards = [[1, 2, -np.inf], [-np.inf, -np.inf, 5]]
    mdp = ae.MDP.deterministic([[1, 1, 1], [0, 0, 0]], rewards, 0.5)
    result = ae.train(mdp, ae.Learner(behavior_hold=5, n_step=n_step), runs=1)
    assert not result.visits[0][~mdp.feasible].any()
    assert result.mean == approx(ae.solve(mdp).v.mean())


def test_observe_merges_states_as_a_sensor_would():
    mdp = ae.random_mdp(6, 2, 0.9)
    sensor = np.tile(np.eye(2)[np.arange(6) % 2], (2, 1, 1))
    pomdp = ae.POMDP(mdp.transitions, sensor, mdp.rewards, 0.9)
    merged, seen = ae.train(mdp, observe=lambda s: s % 2, steps=500), ae.train(pomdp, steps=500)
    assert np.array_equal(merged.q, seen.q) and merged.returns == approx(seen.returns)


def test_a_model_file_trains_like_its_model(tmp_path):
    mdp = ae.random_mdp(4, 2, 0.9)
    np.savez(tmp_path / "m.npz", transitions=mdp.transitions, rewards=mdp.rewards, gamma=0.9)
    assert ae.train(tmp_path / "m.npz", steps=500).q == approx(ae.train(mdp, steps=500).q)


@pytest.mark.parametrize(("hold", "mean", "margin"), [(1, 117, 5), (5, 230, 2)])
def test_behind_the_sensor_it_repeats_the_papers_experiment(hold, mean, margin):
    sensor = ae.Sensor(ae.ChocKale(), noise=0.2)
    result = ae.train(sensor, ae.Learner(hold), runs=30, episode_length=30_000)
    assert abs(result.mean - mean) < 1.7 * np.hypot(margin, result.margin)


@np.errstate(over="ignore")
def test_the_alias_tables_hold_the_laws():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet(np.full(9, 0.5), 50) * (rng.random((50, 9)) < 0.7) + np.eye(50, 9)
    chances[:, 0] += 1e-3
    chances = np.vstack([chances / chances.sum(axis=1, keepdims=True), np.full(9, 1 / 9)])
    laws = table_world.laws(sparse.csr_array(chances))
    for i, (begin, end) in enumerate(itertools.pairwise(laws.first)):
        slots = laws.slots[begin:end]
        share, own, other = slots["share"] / table_world.PARTS, slots["own"], slots["other"]
        found = np.bincount(own, share, 9) + np.bincount(other, 1 - share, 9)
        assert found / (end - begin) == approx(chances[i], abs=1e-9)
    stream, laws = draws.streams(0, 0, 1)[0], laws._replace(slots=laws.slots.view(np.recarray))
    counts = np.bincount([table_world.draw(laws, 0, stream) for _ in range(5000)], minlength=9)
    possible = chances[0] > 0
    assert stats.chisquare(counts[possible], 5000 * chances[0, possible]).pvalue > 0.001


@pytest.mark.parametrize("n", [2, 3, 7])
@np.errstate(over="ignore")
def test_a_whole_number_is_drawn_evenly(n):
    stream = draws.streams(0, 0, 1)[0]
    counts = np.bincount([draws.below(stream, n) for _ in range(3000)])
    assert len(counts) == n
    assert stats.chisquare(counts).pvalue > 0.001


def test_a_run_depends_on_the_seed_and_its_number_alone():
    pomdp, options = random_pomdp(0), {"steps": 500, "reward_noise": 1}
    learner = ae.Learner(3, 0.1, lambda q, o, a, r, d, f: r - q[o, a], lambda n: 1 / n, epsilon=0.5)
    one = ae.train(pomdp, learner, runs=3, **options)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert np.array_equal(ae.train(pomdp, learner, runs=3, executor=pool, **options).q, one.q)
    assert np.array_equal(ae.train(pomdp, learner, runs=5, **options).q[:3], one.q)
    another = ae.train(pomdp, learner, runs=3, seed=1, **options)
    assert len({q.tobytes() for q in [*one.q, *another.q]}) == 6


@pytest.mark.parametrize("model", [random_pomdp(0), ae.Sensor(ae.SlateUser(), noise=0.1)])
def test_a_rule_that_cannot_be_compiled_learns_the_same(model):
    calls = []

    def spy(q, observation, action, reward, discount, following):
        calls.append(discount)
        return reward + discount * q[following].max() - q[observation, action]

    options = {"steps": 200, "runs": 1, "gamma": 0.5, "episode_length": 7}
    plain, fast = (
        ae.train(model, ae.Learner(2, rule=rule, epsilon=0.5), **options)
        for rule in (spy, ae.rules.q_learning)
    )
    assert plain.q == approx(fast.q) and plain.returns == approx(fast.returns)
    assert calls == [0.25] * 100


BONUS = 0.0


def with_bonus(q, observation, action, reward, discount, following):
    return reward + BONUS + 0 * np.exp(q[following]).max() - q[observation, action]


def test_a_rule_is_compiled_and_sees_a_variable_that_has_changed(monkeypatch):
    monkeypatch.setattr(_callbacks, "_checked", None)  # which only a plain function meets
    for bonus in (0.0, 2.0):
        monkeypatch.setitem(globals(), "BONUS", bonus)
        result = ae.train(ONE_STATE, ae.Learner(rule=with_bonus), steps=2000, runs=1)
        assert result.q[0, 0] == approx([4 + bonus, 1 + bonus])


def not_a_number(q, observation, action, reward, discount, following):
    return np.nan


def off_the_table(q, observation, action, reward, discount, following):
    return q[following + 1, action]


def forgets_to_return(q, observation, action, reward, discount, following):
    pass


def spoils_the_table(q, observation, action, reward, discount, following):
    q[observation, 0] = q[observation, 1] = np.nan
    return 0.0


def fails_late(q, observation, action, reward, discount, following):
    if q[0, 0] > 8000:
        raise OverflowError
    return 1.0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rule": not_a_number}, "the rule not_a_number returned nan at observation=0, action="),
        ({"rule": off_the_table}, "the rule off_the_table raised IndexError"),
        ({"rule": forgets_to_return}, "the rule forgets_to_return returned None"),
        ({"rule": spoils_the_table}, "a rule must return its error"),
        ({"rule": fails_late}, "at step .* the rule fails_late or the learning rate failed"),
        ({"learning_rate": lambda n: n}, "the learning rate <lambda> returned 2 at visits=2"),
    ],
)
def test_a_mistake_in_the_readers_function_is_laid_at_its_door(monkeypatch, settings, message):
    monkeypatch.setattr(_experiment, "REPLAYED_STEPS", 100)
    with pytest.raises(ValueError, match=message):
        ae.train(ONE_STATE, ae.Learner(**settings), steps=200_000, runs=2)


def test_an_endless_run_reports_progress_and_can_be_interrupted():
    reports = []

    def interrupt(label, done, total):
        reports.append((label, total))
        raise KeyboardInterrupt

    token = workers.listener.set(interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            ae.train(ONE_STATE, steps=10**13)
    finally:
        workers.listener.reset(token)
    assert reports[0] == ("Training", 10**14)


def test_memory_does_not_grow_with_the_steps():
    peaks = []
    for steps in (10, 1000, 3_000_000):
        tracemalloc.start()
        ae.train(ONE_STATE, steps=steps, runs=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 20_000


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ae.Learner(hold=0), "hold is 0"),
        (lambda: ae.Learner(hold=[]), "hold is empty"),
        (lambda: ae.Learner(epsilon=1.5), "epsilon"),
        (lambda: ae.Learner(learning_rate=0), "learning_rate"),
        (lambda: ae.Learner(switching_cost=-1), "switching_cost"),
        (lambda: ae.Learner(rule=ae.rules.advantage), r"rule is advantage;.*advantage\(0.5\)"),
        (lambda: ae.rules.advantage(1), "alpha"),
        (lambda: ae.train(ONE_STATE, ae.Learner), "learner must be of type Learner"),
        (lambda: ae.train(ONE_STATE, ae.Learner(hold=9), steps=8), "hold is 9"),
        (lambda: ae.train(ONE_STATE, gamma=1), "gamma"),
        (lambda: ae.train(ONE_STATE, runs=10**9), "lower runs"),
        (lambda: ae.train(ONE_STATE, observe=lambda s: 0.5), r"observe\(0\) is 0.5"),
        (lambda: ae.train(ONE_STATE, observe=lambda s: random.randrange(2)), "different answers"),
        (lambda: ae.Learner(hold=10**7), "at most 1e\\+06"),
        (lambda: ae.train([[1]]), "model is of type list"),
        (lambda: ae.q_learning(ONE_STATE), "use train"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_sweeps_leap_to_the_values_of_two_traps():
    # State 0 falls into a trap that pays 1 or one that pays 0. Plain sweeps would need 2,000.
    moves, rewards = np.array([[0, 0.3, 0.7], [0, 1, 0], [0, 0, 1]]), np.array([[0], [1], [0]])
    truth = np.array([[0.99 * 30], [100], [0]])
    sweeps = _blocks.bounded_sweeps(
        lambda v: rewards + 0.99 * moves @ v, np.zeros((3, 1)), (0.99, 0.99)
    )
    for _ in range(20):
        v, low, high = next(sweeps)
        assert (v + low - 1e-9 <= truth).all() and (truth <= v + high + 1e-9).all()
    assert high - low < 1e-9


def test_sweeps_do_not_leap_when_the_bounds_close_by_themselves():
    rng = np.random.default_rng(0)
    moves, rewards = rng.dirichlet(np.ones(200), 200), rng.random((200, 1))
    sweeps = _blocks.bounded_sweeps(
        lambda v: rewards + 0.99 * moves @ v, np.zeros((200, 1)), (0.99, 0.99)
    )
    widths = [(high - low).item() for _, low, high in itertools.islice(sweeps, 10)]
    assert (np.diff(widths) < 0).all()
