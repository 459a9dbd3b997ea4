"""The histories of a task family, with the equivalent ones merged.

A history is a flat sequence ``(s0, a0, c0, s1, ..., st)`` of states, actions and cost *indices*.
``histories.py`` says which of them share a node, and why one graph then serves every sample and
every test task. Likelihoods are kept as logarithms, so that a tiny one is never mistaken for zero.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from .._core import Floats, Ints, checks, frozen
from ._graph_kernels import locate
from ._layout import Dynamics, Nodes, ranges


def normalized(name: str, weights: ArrayLike, n_tasks: int | str) -> Floats:
    """Turn counts, or any other non-negative weights, into a distribution over the tasks."""
    result = checks.nonnegative(name, weights, (n_tasks,))
    if not result.any():
        raise ValueError(f"{name} is all zeros; give at least one task a positive weight")
    result /= result.max()  # so that the sum cannot overflow
    return result / result.sum()


def checked_history(history: Sequence[int], longest: int, sizes: tuple[int, int, int]) -> list[int]:
    """Check a history of at most ``longest`` moves, among so many states, actions and costs."""
    seen = checks.indices("history", history, ("3 * step + 1",), 2**62)
    if len(seen) % 3 != 1 or len(seen) > 3 * longest + 1:
        raise ValueError(
            f"history has {len(seen)} entries; it must be a first state and then at most "
            f"{longest} times an action, a cost index and a state"
        )
    rule = "a state below {}, an action below {} or a cost index below {}, in turn".format(*sizes)
    checks.require("history", seen, seen < np.resize(sizes, len(seen)), rule)
    return seen.tolist()


@frozen
class HistoryGraph:
    """The nodes at which a policy decides, numbered by step. Get it as ``family.graph``.

    >>> from amplify_edu import bernoulli_bandits
    >>> graph = bernoulli_bandits([[0.8, 0.2], [0.2, 0.8]], steps=3).graph
    >>> graph.n_nodes, graph.n_histories
    (6, 21)
    >>> graph.posterior([1, 1])[graph.node([0, 0, 0, 0])].round(2)  # arm 0 won, at cost 0
    array([0.8, 0.2])
    """

    _tasks: Dynamics
    _nodes: Nodes
    _cost_values: Floats

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return len(self._nodes.row)

    @cached_property
    def n_histories(self) -> int:
        """The number of nodes that the tree would have without merging."""
        paths = np.where(self.step, 0, 1).astype(object)  # Python's integers are exact
        parent, _, child = self._edges
        for low, high in pairwise(np.searchsorted(parent, self._nodes.first_node)):
            np.add.at(paths, child[low:high], paths[parent[low:high]])
        return int(paths.sum())

    @property
    def step(self) -> Ints:
        """``[node]``: how many decisions came before it."""
        widths = np.diff(self._nodes.first_node)
        return np.repeat(np.arange(len(widths)), widths)

    @property
    def state(self) -> Ints:
        """``[node]``: the current state."""
        return self._nodes.row // self._tasks.n_actions % len(self._tasks.initial)

    def posterior(self, weights: ArrayLike) -> Floats:
        """Return ``[node, m]``: the belief, by Bayes' rule with ``weights`` as the prior.

        A node that no task with a weight allows gets zeros.
        """
        logs = self._nodes.log_likelihood
        with np.errstate(divide="ignore"):
            logs = logs + np.log(normalized("weights", weights, logs.shape[1]))
        belief = np.exp(logs - np.nan_to_num(logs.max(axis=1, keepdims=True), neginf=0))
        return belief / np.maximum(belief.sum(axis=1, keepdims=True), 1)

    def children(self, node: int) -> dict[tuple[int, ...], int]:
        """Map each possible ``(action, cost index, next state)`` to the node that it leads to."""
        node = checks.count("node", node, at_least=0, at_most=self.n_nodes - 1)
        tasks, nodes = self._tasks, self._nodes
        found = nodes.children[nodes.first_edge[node] : nodes.first_edge[node + 1]].tolist()
        moves = tasks.moves[tasks.first_move[nodes.row[node]] :][: len(found)].tolist()
        return {(a, c, s): to for (_, a, c, s), to in zip(moves, found, strict=True) if to >= 0}

    def node(self, history: Sequence[int]) -> int:
        """Return the node of the history ``(s0, a0, c0, s1, ..., st)``."""
        seen, starts = self._checked(history), self._starts.tolist()
        if seen[0] not in starts:
            raise ValueError(f"history[0] is {seen[0]}; it must be a first state, one of {starts}")
        node = starts.index(seen[0])
        for i in range(1, len(seen), 3):
            move, options = tuple(seen[i : i + 3]), self.children(node)
            if move not in options:
                raise ValueError(
                    f"history[{i}:{i + 3}] is {move}, which no task allows there; (action, cost "
                    f"index, state) could be, for example, {list(options)[:6]}"
                )
            node = options[move]
        return node

    def _checked(self, history: Sequence[int]) -> list[int]:
        tasks = self._tasks
        sizes = len(tasks.initial), tasks.n_actions, len(self._cost_values)
        return checked_history(history, len(tasks.first_row) - 1, sizes)

    @cached_property
    def _starts(self) -> Ints:
        """The states of the roots, which are the first nodes."""
        return np.flatnonzero(self._tasks.initial.any(axis=1))

    @cached_property
    def _edges(self) -> tuple[Ints, Ints, Ints]:
        """The parent, the move and the child of every edge that some task can take."""
        nodes = self._nodes
        parent, move = ranges(self._tasks.first_move[nodes.row], np.diff(nodes.first_edge))
        live = nodes.children >= 0
        return parent[live], move[live], nodes.children[live]

    @cached_property
    def _least_totals(self) -> Floats:
        """``[m]``: the task's cheapest cost, paid at every step."""
        return len(self._tasks.first_row) * self._tasks.costs.min(axis=0)

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        """Cut the nodes into runs that a planner gets through in a fraction of a second."""
        length = 1 + 10**7 // (self._tasks.n_actions * len(self._least_totals))
        return list(pairwise([*range(0, self.n_nodes, length), self.n_nodes]))

    def _nodes_in(self, smaller: "HistoryGraph") -> Ints:
        """``[node]``: its histories' node in a graph of fewer tasks, or -1 if they have none."""
        found = np.full(self.n_nodes, -1)
        found[self._starts.searchsorted(smaller._starts)] = range(len(smaller._starts))
        locate(self._nodes, smaller._nodes, found)
        return found

    def _has_shape_of(self, other: "HistoryGraph") -> bool:
        """Whether every history has the same node in both graphs."""
        return self is other or (
            np.array_equal(self._tasks.moves, other._tasks.moves)
            and np.array_equal(self._nodes.row, other._nodes.row)
            and np.array_equal(self._nodes.children, other._nodes.children)
        )

    def __repr__(self) -> str:
        return f"HistoryGraph({self.n_nodes:,} nodes, {len(self._tasks.first_row)} steps)"
