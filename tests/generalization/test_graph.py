import math
import re
import tracemalloc
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

import amplify_edu as ae

GRID = np.array(list(product(np.linspace(0.1, 0.9, 5), repeat=2)))


@pytest.mark.parametrize(("steps", "nodes"), [(1, 1), (10, 715), (30, 40_920)])
def test_bandit_histories_merge_into_counts_of_wins_and_losses(steps, nodes):
    graph = ae.bernoulli_bandits(GRID, steps=steps).graph
    assert graph.n_nodes == nodes == math.comb(steps + 3, 4)
    assert graph.n_histories == (4**steps - 1) // 3


@pytest.mark.parametrize("seed", range(12))
def test_nodes_are_the_classes_of_histories_with_proportional_likelihoods(
    seed, plain, random_family
):
    family = random_family(seed)
    graph, (*_, tree) = family.graph, plain.tree(family, family.weights, 0)
    classes, posterior = {}, graph.posterior(family.weights)
    for history, at in tree.items():
        node = graph.node(history)
        key = (len(history) // 3, history[-1], *np.round(at.belief, 9))
        assert classes.setdefault(key, node) == node
        assert (graph.step[node], graph.state[node]) == key[:2]
        assert_allclose(posterior[node], at.belief, atol=1e-12)
    assert (graph.n_nodes, graph.n_histories) == (len(classes), len(tree))
    assert family.replace(merge=False).graph.n_nodes == len(tree)


def test_merging_does_not_depend_on_which_side_of_a_bucket_rounding_falls():
    # A third arm copies the first up to noise, so many equal nodes have slightly unequal keys.
    wins = np.random.default_rng(0).uniform(0.3, 0.7, (6, 2))
    wins = np.c_[wins, wins[:, 0] + 8e-12 * np.array([1, -1, -1, -1, -1, -1])]
    assert ae.bernoulli_bandits(wins, steps=36).graph.n_nodes == math.comb(39, 4)


def test_tasks_that_differ_slightly_are_still_told_apart():
    assert ae.bernoulli_bandits([[0.5], [0.5 + 1e-9]], steps=4).graph.n_nodes == 10


def test_a_likelihood_too_small_for_a_float_is_not_zero():
    family = ae.bernoulli_bandits([[0.5, 0.1], [1e-200, 0.9], [0, 0.1]], steps=6)
    lucky = (0, *(0, 0, 0) * 4)  # task 1 gives this a chance of 1e-800, and task 2 none
    assert family.graph.node(lucky) != family.graph.node(lucky[:-3] + (0, 1, 0))
    assert_allclose(family.graph.posterior(weights=[0, 1, 1])[family.graph.node(lucky)], [0, 1, 0])
    assert_allclose(ae.plan(family, weights=[0, 1, 1]).policy(lucky), [0, 1])
    assert_allclose(ae.plan(family, weights=[0, 0, 1]).policy(lucky), [0.5, 0.5])


def test_a_task_can_come_back_from_an_underflow():
    graph = ae.bernoulli_bandits([[1, 1e-200], [1e-200, 1]], steps=7).replace(merge=False).graph
    even = (0, *(0, 0, 0) * 3, *(1, 0, 0) * 3)
    assert_allclose(graph._nodes.likelihood[graph.node(even)], [1, 1])


def test_an_oversized_graph_is_refused_long_before_its_last_step():
    wins = np.random.default_rng(0).random((25, 5))
    with pytest.raises(ValueError, match=r"at step \d of 500.*TiB.*limit of 16 MiB; reduce steps"):
        ae.plan(ae.bernoulli_bandits(wins).replace(steps=500, max_bytes=2**24))


@pytest.mark.parametrize(("wins", "steps"), [(GRID, 22), (GRID[[3, 7, 16]] + [0.01, 0.02], 30)])
def test_the_limit_is_the_peak_of_building_and_planning(wins, steps):
    family = ae.bernoulli_bandits(wins, steps=steps)
    best = ae.plan(family)
    arrays = (*family.graph._nodes, best.v, best.q, best.policy.probabilities, best.occupancy)
    size = sum(array.nbytes for array in arrays)
    tracemalloc.start()
    try:
        ae.plan(family.replace(max_bytes=1.01 * size))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 0.99 * size < peak < 1.1 * size
    with pytest.raises(ValueError, match="past the limit"):
        ae.plan(family.replace(max_bytes=0.99 * size))


@pytest.mark.parametrize("wins", [[[0.8, 0.2], [0.2, 0.8]], [[0.9, 0.1], [0.1, 0.9]], GRID])
def test_single_precision_merges_the_same_histories(wins):
    double = ae.bernoulli_bandits(wins, steps=12)
    dense = ae.TaskFamily(double.initial, np.float32(double.outcomes), [0, 1], steps=12)
    for single in (dense, ae.bernoulli_bandits(np.float32(wins), steps=12)):
        for change in (lambda x: x, lambda x: ae.hold_actions(x, 2), ae.contextual_tasks):
            assert change(single).graph.n_nodes == change(double).graph.n_nodes
        assert_allclose(ae.plan(single, lam=1).losses, ae.plan(double, lam=1).losses, rtol=1e-5)


def test_the_graph_is_built_once_and_survives_new_weights():
    family = ae.bernoulli_bandits([[0.8, 0.2], [0.2, 0.8]], steps=3)
    assert family.graph is family.graph
    other = family.replace(weights=[3, 1])
    assert other.graph is family.graph
    assert_allclose([other.weights, family.weights], [[0.75, 0.25], [0.5, 0.5]])
    assert family.replace(steps=2).graph.n_histories == 5


@pytest.mark.parametrize(
    ("history", "message"),
    [
        ([0, 0], "has 2 entries"),
        ([1], r"history\[0\] is 1"),
        ([0, 0, 0, 0], r"history\[1:4\] is \(0, 0, 0\), which no task allows"),
        ([0, 0, 0.5, 0], r"history\[2\] is 0.5"),
        ([0, *[0, 1, 0] * 3], "at most 2 times"),
    ],
)
def test_a_bad_history_is_named(history, message):
    with pytest.raises(ValueError, match=message):
        ae.sticky_doors(steps=3).graph.node(history)


def test_a_narrow_graph_is_refused_for_the_steps_still_to_come():
    # Step t has t + 1 nodes, each of 80 bytes and with two edges of 16.
    family = ae.bernoulli_bandits([[0.3], [0.6]], steps=20_000).replace(max_bytes=2**24)
    with pytest.raises(ValueError, match=r"at step [12]\d\d of 20000.*about 20.9 GiB"):
        ae.plan(family)


@pytest.mark.parametrize(
    "family",
    [
        ae.bernoulli_bandits(GRID, steps=24),
        ae.bernoulli_bandits(GRID, steps=9).replace(merge=False),
        ae.bernoulli_bandits(np.random.default_rng(0).random((25, 4)), steps=10),
        ae.sticky_doors(steps=40),
    ],
)
def test_the_first_estimate_of_a_refused_graph_is_its_size(family):
    with pytest.raises(ValueError, match="goes on widening") as refusal:
        ae.plan(family.replace(max_bytes=2**21))
    said = float(re.search(r"about ([\d.]+) MiB", str(refusal.value))[1]) * 2**20
    ae.plan(family.replace(max_bytes=1.02 * said))
    with pytest.raises(ValueError, match="past the limit"):
        ae.plan(family.replace(max_bytes=0.98 * said))
