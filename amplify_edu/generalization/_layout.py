"""The arrays in which the kernels see a task family and its graph.

A *move* is a tuple (state, action, cost index, next state) that some task allows. A *row* is a pair
of a state and an action, ``s * n_actions + a``, and its moves are ``first_move[row]`` to
``first_move[row + 1]``. A second block of rows serves the steps that end an episode. A node has one
edge for each move out of its state, in the same order.
"""

from typing import NamedTuple

import numpy as np

from .._core import Floats, Ints

#: Below this, a product of likelihoods may have underflowed, so logarithms take over.
TINY = 1e-150


class SparseOutcomes(NamedTuple):
    """The sparse form of ``outcomes[m, s, a, c, s']``."""

    moves: Ints  # [move, 4], distinct and sorted
    chances: Floats  # [move, m]
    #: Log-likelihood ratios that all agree within this count as equal.
    tolerance: float = 1e-10
    #: The moves describe the tasks for only this many steps after a start.
    horizon: float = np.inf


class Dynamics(NamedTuple):
    """The tasks, with the task as the last axis so that the inner loops run along it."""

    initial: Floats  # [s, m]
    costs: Floats  # [row, m], in expectation
    moves: Ints  # [move, 4]
    chances: Floats  # [move, m]
    first_move: Ints  # [row]
    first_row: Ints  # [step]: where the block of rows that this step uses begins
    n_actions: int

    def only(self, tasks: Ints) -> "Dynamics":
        """The same moves, in just these tasks."""
        by_task = "initial", "costs", "chances"
        return self._replace(**{name: getattr(self, name).take(tasks, axis=1) for name in by_task})

    def q_values(self, step: int, v: Floats) -> Floats:
        """``[s, a, m]``: the expected cost of that step in task m, plus ``v[s', m]``."""
        q = self.costs + np.add.reduceat(self.chances * v[self.moves[:, 3]], self.first_move[:-1])
        return q[self.first_row[step] :].reshape(-1, self.n_actions, v.shape[1])[: len(v)]


class Nodes(NamedTuple):
    """The graph. Step t has nodes ``first_node[t]`` to ``first_node[t + 1]``.

    Along an edge, ``likelihood[node] * chances[move] = scale[edge] * likelihood[child]``. So one
    number for each edge carries all the tasks across it.
    """

    first_node: Ints  # [step]
    root_scale: Floats  # [node of step 0]: its chance in the task that makes it likeliest
    row: Ints  # [node]: that of its state and action 0
    log_likelihood: Floats  # [node, m], shifted so that the largest is 0
    likelihood: Floats  # [node, m]: its exponential, kept for speed; this one can underflow
    first_edge: Ints  # [node]; a node of the last step has no edges
    children: Ints  # [edge], or -1 if no task gets there
    scale: Floats  # [edge]


def sparse_outcomes(dense: Floats, tolerance: float) -> SparseOutcomes:
    """List each (s, a, c, s') that some task allows, with its chance in every task."""
    where = np.nonzero(dense.any(axis=0))
    return SparseOutcomes(np.array(where).T, dense.transpose(1, 2, 3, 4, 0)[where], tolerance)


def lay_out(
    initial: Floats,
    outcomes: SparseOutcomes,
    cost_values: Floats,
    steps: int,
    episode_length: int | None,
) -> Dynamics:
    """Arrange ``initial[m, s]`` and the outcomes of a family for the kernels."""
    moves, chances = np.ascontiguousarray(outcomes.moves), np.ascontiguousarray(outcomes.chances)
    first_move, first_row = first_moves(moves), np.zeros(steps, np.int64)
    if episode_length:
        first_row[episode_length - 1 :: episode_length] = len(first_move) - 1
        resets, reset_chances = _resets(initial, moves, chances)
        first_move = np.append(first_move[:-1], len(moves) + first_moves(resets))
        moves, chances = np.vstack([moves, resets]), np.vstack([chances, reset_chances])
    costs = np.add.reduceat(chances * cost_values[moves[:, 2], None], first_move[:-1])
    n_actions = int(moves[-1, 1]) + 1
    return Dynamics(initial.T.copy(), costs, moves, chances, first_move, first_row, n_actions)


def first_moves(moves: Ints) -> Ints:
    """``[row]``: where the moves of each state and action begin, and then where the last end."""
    n_actions = moves[-1, 1] + 1
    rows = moves[:, 0] * n_actions + moves[:, 1]
    return rows.searchsorted(np.arange(rows[-1] + 2))


def _resets(initial: Floats, moves: Ints, chances: Floats) -> tuple[Ints, Floats]:
    """The moves that end an episode: the cost as usual, and then a fresh first state."""
    moves, chances = collect(moves * np.array([1, 1, 1, 0]), chances)
    starts = np.flatnonzero(initial.any(axis=0))
    moves = np.repeat(moves, len(starts), axis=0)
    moves[:, 3] = np.tile(starts, len(chances))
    return collect(moves, (chances[:, None] * initial.T[starts]).reshape(len(moves), -1))


def collect(moves: Ints, chances: Floats) -> tuple[Ints, Floats]:
    """Sort the moves, add up the chances of equal ones, and drop those that no task allows."""
    order = np.lexsort(moves.T[::-1])
    order = order[chances.sum(axis=1)[order] > 0]
    moves = moves[order]
    first = np.flatnonzero(np.diff(moves, axis=0, prepend=-1).any(axis=1))
    return moves[first], np.add.reduceat(chances[order], first)


def ranges(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """Concatenate ranges. Return which range each entry belongs to, and the entries."""
    owner = np.repeat(np.arange(len(starts)), lengths)
    return owner, np.arange(len(owner)) + (starts + lengths - np.cumsum(lengths))[owner]
