"""Undiscounted episodes: the best plain sum of rewards, among the policies that surely terminate.

This is policy iteration for a stochastic shortest path (Bertsekas and Tsitsiklis, 1991). It starts
from a policy that heads for the end. An improvement on such a policy terminates too, unless some
cycle pays more than nothing, and then no policy is best.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import spsolve

from .._core import Bools, Floats, Ints, workers
from .mdp import MDP


def solve_episodic(mdp: MDP) -> tuple[Floats, Ints, float]:
    """Return the Q-values, a best policy, and a bound on the error of that policy's values."""
    n, n_actions = mdp.rewards.shape
    states, moves, going = np.arange(n), mdp._stacked, ~mdp.terminal
    any_action = sparse.kron(sparse.eye_array(n), np.ones((1, n_actions))) @ moves
    distance = _steps_to_the_end(any_action, going, "no action leads to a terminal state")
    entries = moves.tocoo()
    is_nearer = distance[entries.col] < distance[entries.row // n_actions]
    progress = np.bincount(entries.row, entries.data * is_nearer, n * n_actions)
    policy = np.where(mdp.feasible, progress.reshape(n, n_actions), -1).argmax(axis=1)
    with workers.progress("solving") as advance:
        while True:
            chain = moves[states * n_actions + policy]
            _steps_to_the_end(chain, going, "a cycle pays forever")
            system = sparse.eye_array(n) - sparse.diags_array(1.0 * going) @ chain
            v, steps = spsolve(system.tocsc(), np.c_[mdp.rewards[states, policy], going]).T
            q = mdp.lookahead(v)
            residual = np.abs(q[states, policy] - v).max() + 4e-16 * np.abs(v).max()
            error = float(residual * (1 + steps.max()))
            is_better = q.max(axis=1) > q[states, policy] + 2 * error
            if not is_better.any():
                return q, policy, error
            policy = np.where(is_better, q.argmax(axis=1), policy)
            advance()


def _steps_to_the_end(chain: sparse.csr_array, going: Bools, fault: str) -> Floats:
    """Return the fewest steps from each state to a terminal one, if all can get there."""
    distance = np.full(len(going), np.inf)
    if not going.all():
        ends = np.flatnonzero(~going)
        distance = dijkstra(chain.T, indices=ends, unweighted=True, min_only=True)
    if np.isinf(distance).any():
        raise ValueError(
            f"gamma is 1, and from state {distance.argmax()} {fault}, so the return may be "
            "infinite; lower gamma, or use solve(mdp, horizon=...)"
        )
    return distance
