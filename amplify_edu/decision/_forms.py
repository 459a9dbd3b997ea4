"""Turn a model, in any of the forms of docs/model-forms.md, into the one that an MDP stores.

That form is ``rewards[s, a]`` and a *stacked* sparse matrix, whose row ``s * n_actions + a`` is
the law of the next state.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._core import Bools, Floats, Ints, checks
from .outcomes import Outcomes, completed, if_random


def stack_dense(transitions: ArrayLike) -> sparse.csr_array:
    """Stack ``transitions[s, a, s']``."""
    if sparse.issparse(transitions):
        raise ValueError("transitions is sparse; use MDP.from_actions or MDP.from_stacked")
    dense = checks.reals("transitions", transitions, ("states", "actions", "states"))
    n, n_actions, n_next = dense.shape
    if n_next != n:
        raise ValueError(
            f"transitions has shape {dense.shape}; it must be (states, actions, states). "
            "For one matrix per action, use MDP.from_actions"
        )
    return compress(dense.reshape(n * n_actions, n))


def compress(dense: Floats) -> sparse.csr_array:
    """Return ``csr_array(dense)``, several times as fast."""
    kept = dense != 0
    columns = np.broadcast_to(np.arange(dense.shape[1], dtype=np.int32), dense.shape)[kept]
    first = np.zeros(len(dense) + 1, np.int32)
    first[1:] = np.count_nonzero(kept, axis=1).cumsum()
    return sparse.csr_array((dense[kept], columns, first), shape=dense.shape)


def stack_actions(name: str, matrices: Sequence[Any]) -> sparse.csr_array:
    """Stack one ``[s, s']`` matrix per action."""
    if sparse.issparse(matrices) or not np.iterable(matrices):
        raise ValueError(f"{name} must be a list with one square matrix per action")
    blocks = [as_sparse(f"{name}[{a}]", matrix) for a, matrix in enumerate(matrices)]
    if not blocks:
        raise ValueError(f"{name} is empty; it must hold one square matrix per action")
    n = blocks[0].shape[0]
    for a, block in enumerate(blocks):
        if block.shape != (n, n) or n == 0:
            raise ValueError(f"{name}[{a}] has shape {block.shape}; it must be ({n}, {n})")
    by_state = np.arange(len(blocks) * n).reshape(-1, n).T.ravel()
    return sparse.vstack(blocks, format="csr")[by_state]


def stack_outcomes(given: Outcomes, n: int, n_actions: int) -> tuple[sparse.csr_array, Outcomes]:
    """Check a list of outcomes. Return its stacked transitions, and the rows that can happen."""
    checks.instance("outcomes", given, Outcomes)
    pair = checks.indices("pair", given.pair, (np.size(given.pair),), n * n_actions)
    next_state = checks.indices("next_state", given.next_state, pair.shape, n)
    probability = checks.nonnegative("probability", given.probability, pair.shape)
    reward = checks.reals("reward", given.reward, pair.shape)
    stacked = sparse.csr_array((probability, (pair, next_state)), (n * n_actions, n))
    kept = probability > 0
    return stacked, Outcomes(pair[kept], next_state[kept], probability[kept], reward[kept])


def as_sparse(name: str, matrix: Any) -> sparse.csr_array:
    """Return a sparse copy of a dense or sparse matrix."""
    if not sparse.issparse(matrix):
        matrix = checks.reals(name, matrix, ("states", "states"))
    elif np.iscomplexobj(matrix):
        raise ValueError(f"{name} must hold real numbers")
    return sparse.csr_array(matrix, dtype=np.float64, copy=True)


def rewards_by_action(rewards: Any, stacked: sparse.csr_array) -> Any:
    """Reorder rewards that come as one ``[s, s']`` matrix per action, and pass on any others."""
    n, n_actions = _shape(stacked)
    listed = isinstance(rewards, list | tuple) or getattr(rewards, "dtype", None) == np.object_
    if listed and any(sparse.issparse(matrix) for matrix in rewards):
        paid = stack_actions("rewards", rewards)
        if paid.shape != stacked.shape:
            raise ValueError(f"rewards must hold {n_actions} matrices of shape ({n}, {n})")
        return _on_arrival(paid, stacked)
    rewards = checks.reals("rewards", rewards)
    if rewards.shape != (n_actions, n, n):
        return rewards
    swapped = rewards.transpose(1, 0, 2)
    if n == n_actions and not np.array_equal(swapped, rewards):
        raise ValueError(
            f"rewards has shape {rewards.shape}, which is ambiguous with as many actions as "
            "states. For rewards[a, s, s'], give a list of scipy.sparse matrices; for "
            "rewards[s, a, s'], use MDP(transitions, rewards, gamma)"
        )
    return swapped


def complete(
    stacked: sparse.csr_array, rewards: ArrayLike | Outcomes
) -> tuple[sparse.csr_array, Floats, Outcomes | None]:
    """Check a model, and make every row a distribution. It may change ``stacked`` in place."""
    stacked.sum_duplicates()
    stacked.eliminate_zeros()
    means, outcomes = read_rewards(rewards, stacked)
    feasible = means > -np.inf
    if not feasible.all():
        for s in np.flatnonzero(~feasible.any(axis=1))[:1]:
            raise ValueError(
                f"rewards[{s}] is -inf for every action; a state needs a feasible action, and a "
                "terminal state has rewards of 0"
            )
        first_rows = means.shape[1] * np.arange(len(means))[:, None]
        stacked = stacked[(first_rows + nearest_feasible(feasible)).ravel()]
    stacked = _close_terminal_states(stacked, means)
    _normalize(stacked, feasible)
    # One index type, so that the solver is compiled once.
    stacked.indices, stacked.indptr = sparse.safely_cast_index_arrays(stacked, np.int32)
    means.setflags(write=False)
    return stacked, means, outcomes and if_random(completed(outcomes, nearest_feasible(feasible)))


def nearest_feasible(feasible: Bools) -> Ints:
    """Return ``[s, a]``: the feasible action nearest to ``a`` by index, the lower on a tie."""
    n_actions = feasible.shape[1]
    actions, far = np.arange(n_actions, dtype=np.int64), 2 * n_actions
    below = np.maximum.accumulate(np.where(feasible, actions, -far), axis=1)
    above = np.minimum.accumulate(np.where(feasible, actions, far)[:, ::-1], axis=1)[:, ::-1]
    return np.where(actions - below <= above - actions, below, above)


def _shape(stacked: sparse.csr_array) -> tuple[int, int]:
    return stacked.shape[1], stacked.shape[0] // stacked.shape[1]


def read_rewards(
    rewards: ArrayLike | Outcomes, stacked: sparse.csr_array
) -> tuple[Floats, Outcomes | None]:
    """Return the mean ``rewards[s, a]``, and the outcomes if the rewards came with next states."""
    n, n_actions = _shape(stacked)
    given = rewards.reward if isinstance(rewards, Outcomes) else checks.reals("rewards", rewards)
    checks.require("rewards", given, given < np.inf, "a finite number, or -inf if infeasible")
    if isinstance(rewards, Outcomes):
        totals = np.bincount(rewards.pair, rewards.probability, n * n_actions)
        sums = np.bincount(rewards.pair, rewards.probability * given, n * n_actions)
        return (sums / np.where(totals, totals, 1)).reshape(n, n_actions), rewards
    if given.shape == (n, n_actions):
        return given, None
    if given.shape == (n, n_actions, n):
        return read_rewards(_on_arrival(given.reshape(-1, n), stacked), stacked)
    if given.shape == (n,) and n == n_actions > 1:
        raise ValueError(
            f"rewards has shape ({n},), which is ambiguous with as many actions as states. For one "
            f"reward per state, give a column, np.c_[rewards]; otherwise a ({n}, {n}) table"
        )
    if given.shape in [(n,), (n, 1)]:
        return np.repeat(given.reshape(n, 1), n_actions, axis=1), None
    message = (
        f"rewards has shape {given.shape}; it must be ({n}, {n_actions}) for rewards[s, a], "
        f"({n},) for rewards[s] or ({n}, {n_actions}, {n}) for rewards[s, a, s']"
    )
    if given.shape[:2] == (n_actions, n):
        message += ". If the action comes first, use np.swapaxes(rewards, 0, 1)"
    raise ValueError(message)


def _on_arrival(paid: Any, stacked: sparse.csr_array) -> Outcomes:
    """List the moves with their rewards, from a stacked ``rewards[s, a, s']``, dense or sparse."""
    moves = stacked.copy()
    # What is wrong with a row of transitions is reported later, under its own name.
    moves.data[~(np.isfinite(moves.data) & (moves.data > 0))] = 0
    # An infeasible action needs no transitions, so any -inf in its row of rewards marks it.
    moves += sparse.csr_array(paid == -np.inf) * (moves.sum(axis=1) == 0)[:, None]
    pair, next_state = moves.nonzero()
    return Outcomes(
        pair, next_state, moves.data, paid[pair, next_state] if moves.nnz else moves.data
    )


def _close_terminal_states(stacked: sparse.csr_array, rewards: Floats) -> sparse.csr_array:
    """Make each state whose rows are all zeros lead to itself."""
    n_actions = rewards.shape[1]
    terminal = np.diff(stacked.indptr[::n_actions]) == 0
    if not terminal.any():
        return stacked
    for s, a in np.argwhere(terminal[:, None] & np.isfinite(rewards) & (rewards != 0))[:1]:
        raise ValueError(
            f"transitions[{s}] is all zeros, as for a terminal state, but rewards[{s}, {a}] is "
            f"{rewards[s, a]:g}, which could be paid once or forever. To pay it once, lead state "
            f"{s} to an added terminal state that earns 0; to pay it forever, lead it to itself"
        )
    rows = np.flatnonzero(np.repeat(terminal, n_actions))
    loops = sparse.csr_array((np.ones(len(rows)), (rows, rows // n_actions)), shape=stacked.shape)
    return stacked + loops


def _normalize(stacked: sparse.csr_array, feasible: Bools) -> None:
    """Rescale each row to sum to 1, or name the first feasible one that is no distribution."""
    for i in np.flatnonzero(~(stacked.data >= 0)):
        s, a = divmod(np.searchsorted(stacked.indptr, i, "right") - 1, feasible.shape[1])
        if feasible[s, a]:
            entry = f"transitions[{s}, {a}, {stacked.indices[i]}]"
            raise ValueError(f"{entry} is {stacked.data[i]:.10g}; it must be a probability")
    sums = stacked @ np.ones(stacked.shape[1])
    off = np.flatnonzero(feasible.ravel() & ~(np.abs(sums - 1) <= checks.SUM_TOLERANCE))
    for row in off:
        if not checks.rounds_to_one(stacked.data[stacked.indptr[row] : stacked.indptr[row + 1]]):
            s, a = divmod(row, feasible.shape[1])
            message = f"transitions[{s}, {a}] sums to {sums[row]:.10g}, not 1"
            if sums[row] == 0:
                message += "; if the action is infeasible there, give it a reward of -inf"
            raise ValueError(message)
    stacked.data /= np.repeat(sums, np.diff(stacked.indptr))
