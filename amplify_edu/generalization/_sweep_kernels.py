"""Plain ERM on many samples side by side. The result is that of ``plan`` on each.

A plan spends its time in loops over a few actions. Here the innermost loop runs over samples, and
becomes vector instructions. One backward sweep finds each sample's policy and values it twice, on
the sample and under the prior, so no policy is stored. Values stay multiplied by the node's mass,
as ``_planning_kernels`` defines it.
"""

import numpy as np

from .._core import Floats, Ints
from ._layout import TINY, Dynamics, Nodes
from ._planning_kernels import TIE_TOLERANCE, reordering
from .family import TaskFamily


def applies(family: TaskFamily) -> bool:
    """Whether no mass can underflow and no costs can cancel, which the kernel takes for granted."""
    logs = family.graph._nodes.log_likelihood
    return bool(family.cost_values.min() >= 0 and np.isneginf(logs[logs < np.log(TINY)]).all())


def erm_losses(family: TaskFamily, counts: Ints) -> Floats:
    """``[2, sample]``: the loss of ERM on its own ``counts[sample]``, and under the prior."""
    graph = family.graph
    task, sample = np.array(counts.T.nonzero(), np.uint32)
    shares = counts[sample, task] / counts.sum(axis=1)[sample]
    v = np.empty((graph.n_nodes, 2, len(counts)))
    _backward(graph._tasks, graph._nodes, family.weights, task, sample, shares, v)
    return np.tensordot(graph._nodes.root_scale, v[graph.step == 0], axes=1)


@reordering
def _backward(
    tasks: Dynamics,
    nodes: Nodes,
    prior: Floats,
    task: Ints,
    sample: Ints,
    shares: Floats,
    v: Floats,
) -> None:
    """Fill in ``v[node, 0, i]`` under sample i, and ``v[node, 1, i]`` under the prior.

    In ``sample[j]``, ``task[j]`` has the weight ``shares[j]``. Unsigned indices need no checks.
    """
    _, costs, _, _, first_move, _, n_actions = tasks
    _, _, rows, _, likelihood, first_edge, children, scale = nodes
    n_samples = v.shape[2]
    q, ties, cost = np.empty((n_actions, 2, n_samples)), np.empty(n_samples), np.empty(len(prior))
    for node in range(len(v) - 1, -1, -1):
        row, edge = rows[node], first_edge[node]
        for a in range(n_actions):
            under_prior = 0.0
            for m in range(len(prior)):
                cost[m] = likelihood[node, m] * costs[row + a, m]
                under_prior += prior[m] * cost[m]
            for i in range(n_samples):
                q[a, 0, i], q[a, 1, i] = 0.0, under_prior
            for j in range(len(shares)):
                q[a, 0, sample[j]] += shares[j] * cost[task[j]]
            for _ in range(first_move[row + a], first_move[row + a + 1]):
                if edge < first_edge[node + 1] and children[edge] >= 0:
                    child, factor = children[edge], scale[edge]
                    for k in range(2):
                        for i in range(n_samples):
                            q[a, k, i] += factor * v[child, k, i]
                edge += 1
        for i in range(n_samples):
            v[node, 0, i], v[node, 1, i], ties[i] = np.inf, 0.0, 0.0
        for a in range(n_actions):
            for i in range(n_samples):
                v[node, 0, i] = min(v[node, 0, i], q[a, 0, i])
        for a in range(n_actions):
            for i in range(n_samples):
                cheapest = q[a, 0, i] <= v[node, 0, i] * (1 + TIE_TOLERANCE)
                v[node, 1, i] += cheapest * q[a, 1, i]
                ties[i] += cheapest
        for i in range(n_samples):
            v[node, 1, i] /= ties[i]
