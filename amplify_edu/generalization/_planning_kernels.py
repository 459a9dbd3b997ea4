"""Backward induction and evaluation on the history graph. ``induction.py`` is the plain form.

Call ``weights @ likelihood[node]`` the node's *mass*. By ``Nodes.scale``, an edge has the chance
``scale[edge] * mass[child] / mass[node]``, and a node is visited in task m with the chance
``reach[node] * likelihood[node, m]``. So neither sweep has a loop over the tasks on an edge, nor
an array with a number for each node and task.

A kernel takes a span of nodes at a time, so that the work can be interrupted in between.
"""

from typing import NamedTuple

import numpy as np

from .._core import Floats, Ints
from .._core.jit import inlined, kernel
from ._layout import TINY, Dynamics, Nodes
from .graph import HistoryGraph

#: Q-values that agree within this fraction count as tied.
TIE_TOLERANCE = 1e-12
#: What a backward sweep does at a node: keep the given policy, or find the best under a penalty.
GIVEN, SQUARE, ENTROPY = range(3)

#: A kernel whose sums may be reordered, which lets them use vector instructions. In these, a loop
#: runs over a range and never over an array, for which numba would count references at every node.
reordering = kernel(fastmath={"reassoc", "contract"})


class Tables(NamedTuple):
    """What backward induction finds."""

    policy: Floats  # [node, a]
    q: Floats  # [node, a]
    v: Floats  # [node]


class Visits(NamedTuple):
    """What following a policy finds."""

    reach: Floats  # [node]
    losses: Floats  # [m]
    penalties: Floats  # [m]: the expected sum of ½‖π‖²


class _Objective(NamedTuple):
    weights: Floats  # [m]
    support: Ints  # the tasks with a positive weight
    lam: float
    rule: int
    least_totals: Floats  # [m]: the task's cheapest cost, paid at every step


def optimize(graph: HistoryGraph, weights: Floats, lam: float, rule: int = SQUARE) -> Tables:
    """Find the best policy under the penalty ½‖π‖², or under the negative entropy."""
    return evaluate(graph, weights, lam, np.empty((graph.n_nodes, graph._tasks.n_actions)), rule)


def evaluate(
    graph: HistoryGraph, weights: Floats, lam: float, policy: Floats, rule: int = GIVEN
) -> Tables:
    """Solve Bellman's equation for ``policy[node, a]``, which any other rule overwrites."""
    # The copy is writeable. For a read-only array numba would compile once more.
    objective = _Objective(weights.copy(), weights.nonzero()[0], lam, rule, graph._least_totals)
    tables = Tables(policy, np.empty(policy.shape), np.empty(len(policy)))
    weighted_v = np.empty(len(policy))
    for span in reversed(graph._spans):
        _backward(graph._tasks, graph._nodes, objective, tables, weighted_v, *span)
    return tables


def follow(graph: HistoryGraph, policy: Floats) -> Visits:
    """Run ``policy[node, a]`` in every task."""
    n_tasks = len(graph._least_totals)
    visits = Visits(np.zeros(len(policy)), np.zeros(n_tasks), np.zeros(n_tasks))
    visits.reach[: graph._nodes.first_node[1]] = graph._nodes.root_scale
    for span in graph._spans:
        _forward(graph._tasks, graph._nodes, policy, visits, *span)
    return visits


@reordering
def _backward(
    tasks: Dynamics,
    nodes: Nodes,
    objective: _Objective,
    tables: Tables,
    weighted_v: Floats,
    start: int,
    stop: int,
) -> None:
    """Fill in the tables from the last node back. ``weighted_v`` is the mass times the value."""
    _, costs, _, _, first_move, _, n_actions = tasks
    _, _, rows, _, likelihood, first_edge, children, scale = nodes
    weights, support, lam, rule, least_totals = objective
    policy, q, v = tables
    # Negative costs can cancel in a Q-value, whose size then hides its rounding.
    cancellation = 0.0
    for i in range(len(support)):
        cancellation = max(cancellation, -least_totals[support[i]])
    for node in range(stop - 1, start - 1, -1):
        row, edge = rows[node], first_edge[node]
        goes_on = edge < first_edge[node + 1]
        mass = 0.0
        for a in range(n_actions):
            mass = total = 0.0
            # Skipping tasks gives up vector instructions, so it pays only if it skips most.
            if 3 * len(support) < len(weights):
                for i in range(len(support)):
                    joint = likelihood[node, support[i]] * weights[support[i]]
                    mass, total = mass + joint, total + joint * costs[row + a, support[i]]
            else:
                for m in range(len(weights)):
                    joint = likelihood[node, m] * weights[m]
                    mass, total = mass + joint, total + joint * costs[row + a, m]
            if goes_on:
                for _ in range(first_move[row + a], first_move[row + a + 1]):
                    if children[edge] >= 0:
                        total += scale[edge] * weighted_v[children[edge]]
                    edge += 1
            q[node, a] = total / mass if mass >= TINY else 0.0
        if mass < TINY:
            _q_by_logarithms(tasks, nodes, objective, tables, node)
        if rule != GIVEN:
            _choose(q, policy, node, lam, rule, cancellation)
        value = 0.0
        for a in range(n_actions):
            p = policy[node, a]
            if rule != ENTROPY:
                value += p * (q[node, a] + lam / 2 * p)
            elif p > 0:
                value += p * (q[node, a] + lam * np.log(p))
        v[node], weighted_v[node] = value, mass * value


@reordering
def _q_by_logarithms(
    tasks: Dynamics, nodes: Nodes, objective: _Objective, tables: Tables, node: int
) -> None:
    """Add up ``q[node]`` where the mass underflows. It stays 0 if the node is truly impossible."""
    weights, support, logs, q = objective.weights, objective.support, nodes.log_likelihood, tables.q
    top, mass, row = -np.inf, 0.0, nodes.row[node]
    for i in range(len(support)):
        top = max(top, logs[node, support[i]])
    if top > -np.inf:
        for i in range(len(support)):
            m, edge = support[i], nodes.first_edge[node]
            joint = weights[m] * np.exp(logs[node, m] - top)
            mass += joint
            for a in range(tasks.n_actions):
                q[node, a] += joint * tasks.costs[row + a, m]
                for move in range(tasks.first_move[row + a], tasks.first_move[row + a + 1]):
                    if edge < nodes.first_edge[node + 1] and nodes.children[edge] >= 0:
                        q[node, a] += (
                            joint * tasks.chances[move, m] * tables.v[nodes.children[edge]]
                        )
                    edge += 1
        for a in range(tasks.n_actions):
            q[node, a] /= mass


@inlined
def _choose(
    q: Floats, policy: Floats, node: int, lam: float, rule: int, cancellation: float
) -> None:
    """Overwrite ``policy[node]`` with the best row for ``q[node]``."""
    n_actions, best, worst, total = q.shape[1], np.inf, -np.inf, 0.0
    for a in range(n_actions):
        best = q[node, a] if q[node, a] < best else best
        worst = q[node, a] if q[node, a] > worst else worst
    tie = TIE_TOLERANCE * (abs(best) + cancellation)
    if lam <= tie or worst <= best + tie:
        for a in range(n_actions):
            total += q[node, a] <= best + tie
        for a in range(n_actions):
            policy[node, a] = 1 / total if q[node, a] <= best + tie else 0.0
    elif rule == ENTROPY:
        for a in range(n_actions):
            policy[node, a] = np.exp((best - q[node, a]) / lam)
            total += policy[node, a]
        for a in range(n_actions):
            policy[node, a] /= total
    else:
        for a in range(n_actions):
            policy[node, a] = (best - q[node, a]) / lam
        _project(policy, node)


@inlined
def _project(points: Floats, i: int) -> None:
    """Replace row ``i``, whose largest entry is 0, by the nearest distribution.

    That is ``max(x - level, 0)``. Michelot's method finds the level as if all entries above the
    last level stayed, and repeats.
    """
    n = points.shape[1]
    level, kept = -1.0, n + 1
    while kept > 1:
        total, above = 0.0, 0
        for a in range(n):
            if points[i, a] > level:
                total += points[i, a]
                above += 1
        if above >= kept:
            break
        level, kept = (total - 1) / above, above
    for a in range(n):
        points[i, a] = max(points[i, a] - level, 0.0)


@reordering
def project_rows(points: Floats) -> None:
    """Replace each row, whose largest entry is 0, by the nearest distribution."""
    for i in range(len(points)):
        _project(points, i)


@reordering
def _forward(
    tasks: Dynamics, nodes: Nodes, policy: Floats, visits: Visits, start: int, stop: int
) -> None:
    """Add up the visits from the first node on."""
    _, costs, _, _, first_move, _, n_actions = tasks
    _, _, rows, _, likelihood, first_edge, children, scale = nodes
    reach, losses, penalties = visits
    for node in range(start, stop):
        if reach[node] == 0:
            continue
        row, edge = rows[node], first_edge[node]
        for a in range(n_actions):
            flow, half = reach[node] * policy[node, a], policy[node, a] / 2
            if flow > 0:
                for m in range(len(losses)):
                    taken = flow * likelihood[node, m]
                    losses[m] += taken * costs[row + a, m]
                    penalties[m] += taken * half
            for _ in range(first_move[row + a], first_move[row + a + 1]):
                if edge < first_edge[node + 1] and children[edge] >= 0:
                    reach[children[edge]] += flow * scale[edge]
                edge += 1
