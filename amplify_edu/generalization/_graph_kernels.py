"""Grow the history graph within a limit on memory. ``histories.merged`` is the plain form.

To find a node's equal without comparing all pairs, nodes are filed in a hash table under a weighted
mean of their log-likelihoods, cut into buckets. A search covers every bucket within the tolerance,
and then compares task by task, so neither the boundary of a bucket nor a collision changes the
graph.
"""

from typing import Any, NamedTuple

import numpy as np

from .._core import Floats, Ints, checks, workers
from .._core.jit import inlined, kernel
from ._layout import TINY, Dynamics, Nodes

#: One call of the kernel works out at most about this many likelihoods. Between calls, the work can
#: be interrupted or refused.
_LIKELIHOODS_PER_CALL = 2**20


class _Search(NamedTuple):
    """What it takes to look for a node with given likelihoods."""

    merge: bool
    #: Log-likelihood ratios that all agree within this count as equal.
    tolerance: float
    log_chances: Floats  # [move, m]
    mix: Floats  # [m]: the weights of the mean; irregular, with a sum below 1
    #: No node has more edges.
    widest: int


def build(tasks: Dynamics, merge: bool, tolerance: float, max_bytes: float) -> Nodes:
    """Grow the graph step by step, and refuse it as soon as it is sure to be too large."""
    n_tasks, steps = tasks.costs.shape[1], len(tasks.first_row)
    mix = (1.5 + np.sin(np.arange(1, n_tasks + 1) ** 2)) / (2.5 * n_tasks)
    by_state = tasks.first_move[:: tasks.n_actions]
    widest = int((by_state[1:] - by_state[:-1]).max())
    with np.errstate(divide="ignore"):  # the logarithm of a chance of 0
        nodes, search = _roots(tasks), _Search(merge, tolerance, np.log(tasks.chances), mix, widest)
    first_node, _, row, logs, likelihood, first_edge, children, scale = nodes
    by_node, by_edge = (row, logs, likelihood, first_edge), (children, scale)
    node_bytes = 16 * (n_tasks + tasks.n_actions + 2)  # in the graph and in one plan
    step, node, n_nodes, n_edges = 0, 0, len(row), 0
    with workers.progress("Merging histories", steps - 1) as advance:
        while step < steps - 1:
            if n_nodes + widest >= len(row):
                room = widest + min(4 * n_nodes + 2**19 // node_bytes, int(max_bytes // node_bytes))
                _resize(by_node, room + 1)
                # A new hash table is empty, so the step starts again.
                table = np.zeros(2 << room.bit_length(), np.int64)
                node, n_nodes = first_node[step : step + 2].tolist()
            if n_edges + widest > len(children):
                _resize(by_edge, n_edges + n_edges // 16 + widest + 4096)
            before = step
            step, node, n_nodes, n_edges = _grow(tasks, nodes, search, table, step, node, n_nodes)
            size = n_nodes * node_bytes + 16 * n_edges
            # Graphs seldom narrow, so a sizable start is enough to condemn one.
            if size > max_bytes / 16:
                start, end = first_node[step : step + 2].tolist()
                at_least = (end + (steps - 1 - step) * (end - start)) * node_bytes + 16 * n_edges
                if (size := max(size, at_least)) > max_bytes:
                    _refuse(nodes, step, node_bytes, size, max_bytes)
            advance(step - before)
    _resize(by_edge, n_edges)
    _resize(by_node, n_nodes)
    _resize([first_edge], n_nodes + 1)
    first_edge[node:] = n_edges
    return nodes


def _refuse(nodes: Nodes, step: int, node_bytes: int, size: float, max_bytes: float) -> None:
    """Raise. ``size`` is the least that the graph takes, and a law of its widths tells the rest.

    Where the order of outcomes does not matter, the width w(t) ends up a polynomial in t. And
    t·w(t)/w(t − 1) is one from the start, both in a tree and where only counts merge.
    """
    first_node, steps = nodes.first_node, len(nodes.first_node) - 1
    widths, t = np.diff(first_node[: step + 2]).astype(float), np.arange(1, steps)
    left = steps - 1 - step
    ahead, growth = _continued(widths, left), _continued(t[:step] * widths[1:] / widths[:-1], left)
    how = "even if it stopped widening"
    with np.errstate(all="ignore"):
        if ahead is None and growth is not None:
            ahead = widths[-1] * np.cumprod(growth / t[step:])
        if ahead is not None:
            whole = np.append(widths, ahead)
            edges = nodes.first_edge[first_node[step]] / first_node[step]  # for each node so far
            projected = node_bytes * whole.sum() + 16 * edges * whole[:-1].sum()
            if size <= projected < np.inf:
                size, how = projected, "if it goes on widening as"
    checks.fits(
        f"the history graph, {how} at step {step} of {steps} ({widths[-1]:,.0f} nodes),",
        size,
        "reduce steps, the tasks or the outcomes of an action, or raise max_bytes",
        max_bytes,
    )


def _continued(values: Floats, length: int) -> Floats | None:
    """The next values, if a polynomial fits the last ones with two to spare."""
    if len(values) < 3:
        return None
    if np.ptp(values[-3:]) < 1e-7:
        return np.full(length, values[-1])
    rises = _continued(np.diff(values[-12:]), length)
    return None if rises is None else values[-1] + rises.cumsum()


def _roots(tasks: Dynamics) -> Nodes:
    """The graph of step 0, with a node for each first state."""
    top = tasks.initial.max(axis=1)
    states = top.nonzero()[0]
    likelihood = tasks.initial[states] / top[states, None]
    first_node = np.zeros(len(tasks.first_row) + 1, np.int64)
    first_node[1] = len(states)
    return Nodes(
        first_node=first_node,
        root_scale=top[states],
        row=tasks.first_row[0] + states * tasks.n_actions,
        log_likelihood=np.log(likelihood),
        likelihood=likelihood,
        first_edge=np.zeros(1, np.int64),
        children=np.zeros(0, np.int64),
        scale=np.zeros(0),
    )


def _resize(arrays: Any, length: int) -> None:
    """Resize buffers in place, since a copy would double the peak of memory."""
    for array in arrays:
        # NumPy fills only a writeable array with zeros, which would touch room that is never used.
        array.setflags(write=False)
        array.resize((length, *array.shape[1:]), refcheck=False)
        array.setflags(write=True)


@kernel(fastmath={"reassoc", "contract", "nnan", "nsz"})
def _grow(
    tasks: Dynamics, nodes: Nodes, search: _Search, table: Ints, step: int, node: int, n_nodes: int
) -> tuple[int, int, int, int]:
    """Give the nodes their children, from ``node`` of ``step`` on, while there is room and time.

    Each candidate is written as node ``n_nodes``, and stays if ``table`` does not hold its equal.
    Return the step and the node to go on from, and the numbers of nodes and of edges.
    """
    _, _, moves, chances, first_move, first_row, n_actions = tasks
    first_node, _, row, logs, likelihood, first_edge, children, scale = nodes
    merge, tolerance, log_chances, mix, widest = search
    edge = first_edge[node]
    last_edge = min(edge + _LIKELIHOODS_PER_CALL // len(mix), len(children) - widest)
    while step < len(first_row) - 1 and edge <= last_edge and n_nodes + widest < len(row):
        end = first_node[step + 1]
        for move in range(first_move[row[node]], first_move[row[node] + n_actions]):
            top, largest, key = -np.inf, 0.0, 0.0
            for m in range(len(mix)):
                top = max(top, logs[node, m] + log_chances[move, m])
                largest = max(largest, likelihood[node, m] * chances[move, m])
            child, slot = -1, 0
            if top > -np.inf:
                child = n_nodes
                row[child] = first_row[step + 1] + moves[move, 3] * n_actions
                for m in range(len(mix)):
                    logs[child, m] = log = logs[node, m] + log_chances[move, m] - top
                    key += mix[m] * (log if log > -np.inf else 1.0)
                if merge:
                    child, slot = _find(table, end, row, logs, child, key, tolerance)
            if child == n_nodes:
                underflows = 0
                for m in range(len(mix)):
                    product = likelihood[node, m] * chances[move, m]
                    likelihood[child, m] = product / largest
                    underflows += (product < TINY) & (logs[child, m] > -np.inf)
                if underflows:
                    for m in range(len(mix)):
                        likelihood[child, m] = np.exp(logs[child, m])
                table[slot] = child
                n_nodes += 1
            children[edge], scale[edge] = child, largest
            edge += 1
        node += 1
        first_edge[node] = edge
        if node == end:
            step += 1
            first_node[step + 1] = n_nodes
    return step, node, n_nodes, edge


@inlined
def _find(
    table: Ints, first: int, row: Ints, logs: Floats, node: int, key: float, tolerance: float
) -> tuple[int, int]:
    """Return the node in ``table`` that equals this one, or else this one and a slot for it.

    An entry below ``first`` is a node of an earlier step, and marks a free slot.
    """
    per_unit, mask, found, free = 0.001 / tolerance, len(table) - 1, node, 0
    low, high = int((key - 2 * tolerance) * per_unit), int((key + 2 * tolerance) * per_unit)
    for bucket in range(low, high + 1):
        slot = ((bucket + row[node] * 1000003) * 0x2545F4914F6CDD1D >> 32) & mask
        while found == node and table[slot] >= first:
            other, apart = table[slot], 0
            for m in range(logs.shape[1]):
                mine, theirs = logs[node, m], logs[other, m]
                apart += (mine > theirs + tolerance) | (theirs > mine + tolerance)
            if apart == 0 and row[other] == row[node]:
                found = other
            slot = (slot + 1) & mask
        if bucket == int(key * per_unit):
            free = slot
    return found, free


@kernel
def locate(nodes: Nodes, others: Nodes, found: Ints) -> None:
    """Extend ``found[node]`` from the roots on: the node of ``others`` that has its histories.

    The two graphs have the same moves, and ``others`` has fewer tasks. -1 stands for no node.
    """
    for node in range(len(found)):
        if found[node] >= 0:
            shift = others.first_edge[found[node]] - nodes.first_edge[node]
            for edge in range(nodes.first_edge[node], nodes.first_edge[node + 1]):
                if nodes.children[edge] >= 0:
                    found[nodes.children[edge]] = others.children[edge + shift]
