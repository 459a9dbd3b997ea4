"""Policy iteration for large models. :func:`.bellman.policy_iteration` is its plain form.

Each round evaluates the greedy policy and improves it, until the certificate is met. A policy with
the matrix ``P`` is evaluated as a correction ``v += x``, where

    x = d + gamma * P x,        for the residual  d = Tv - v.

Solving for the small ``x`` keeps rounding errors from piling up in ``v``. Only the policy's *core*,
its cycles and what they reach, needs iteration; one pass then solves the other states. When the
state moves slowly, the core is small.
"""

import math
from functools import reduce

import numpy as np
from scipy import sparse

from .._core import Floats, Ints, workers
from . import _sweeps
from ._certificate import EPS, RELATIVE_TOL, Certificate, typical_size
from .mdp import MDP

#: One call of a kernel visits about this many entries at most, so that it can be interrupted.
ENTRIES_PER_CALL = 50_000_000
#: The most entries that the factors of a linear system may fill.
MAX_FILL = 30_000_000
#: After this many rounds without a better bound, policies are evaluated exactly.
ROUGH_STALLS = 50
#: If most values are this many times smaller than the largest, they get further rounds.
LOPSIDED = 1000
POLISHING_ROUNDS = 30


def solve_large(mdp: MDP, tol: float | None, guess: Floats) -> tuple[Floats, Ints, Certificate]:
    """Improve ``guess`` until it is certified. Return the Q-values, the policy and the proof."""
    search = _PolicyIteration(mdp, tol, guess)
    patience = 100 + min(100 / (1 - mdp.gamma), 10 * mdp.n_states)
    largest_value = search.certificate.size / (1 - mdp.gamma)
    best_bound = math.inf
    stalls = 0
    with workers.progress("solving") as advance:
        while not search.certificate.is_met:
            stalls += 1
            if search.certificate.bound < best_bound:
                best_bound = search.certificate.bound
                stalls = 0
            if stalls > patience:
                raise ValueError("rounding keeps the error bound from shrinking; pass a larger tol")
            # Where states mix very slowly, rough evaluations can go astray. Exact ones cannot.
            if stalls > ROUGH_STALLS or search.certificate.size > 4 * largest_value:
                search.is_exact = True
            search.step(search.certificate.goal)
            advance()
    answer = search.answer()
    # A few huge values can set the bound, and hide the errors of all the others.
    for _ in range(0 if tol else POLISHING_ROUNDS):
        if LOPSIDED * np.abs(search.v).min() >= search.certificate.size:
            break
        typical = typical_size(search.v)
        if LOPSIDED * typical >= search.certificate.size:
            break
        was_settled = not search.changed
        search.step(RELATIVE_TOL * typical)
        if search.certificate.is_met:
            answer = search.answer()
        if was_settled and not search.changed:
            break
    return answer


class _PolicyIteration:
    """A guess ``v``, with its Q-values, its greedy policy, its residual and its certificate."""

    def __init__(self, mdp: MDP, tol: float | None, guess: Floats) -> None:
        self.mdp, self.tol, self.v = mdp, tol, guess
        stacked, n = mdp._stacked, mdp.n_states
        edges = stacked.indptr.view(np.uint32)
        lengths = edges[1:] - edges[:-1]
        self.matrix = edges[:-1], edges[1:], stacked.indices.view(np.uint32), stacked.data
        self.widest_row, self.mean_row = int(lengths.max()), stacked.nnz / len(lengths)
        self.is_dense = self.mean_row == n > 1
        self.is_exact = self.is_compensated = self.has_factored = False
        # The chain is the greedy policy's matrix, which _sweeps.improve fills in.
        if self.is_dense:
            self.table = stacked.data.reshape(-1, n)
            self.chain = np.empty(n, np.uint32), np.empty(n, np.uint32), *self.matrix[2:]
        else:
            room = reduce(np.maximum, lengths.reshape(n, -1).T)  # for each state's longest row
            stops = room.cumsum(dtype=np.uint32)
            self.chain = stops - room, stops, np.empty(stops[-1], np.uint32), np.empty(stops[-1])
        self.greedy_rows = np.full(n, mdp.rewards.size, np.uint32)
        self.order, self.n_core = np.arange(n, dtype=np.uint32), n
        self.q = np.zeros(mdp.rewards.size)
        self.residual, self.x, self.spare = np.empty((3, n))
        self._improve(has_means=not guess.any())

    def answer(self) -> tuple[Floats, Ints, Certificate]:
        """Return the Q-values in the middle of their bounds, the greedy actions, and the proof."""
        q = self.q.reshape(len(self.v), -1) + self.certificate.shift
        return q, self.greedy_rows - np.arange(0, q.size, q.shape[1]), self.certificate

    def step(self, goal: float) -> None:
        """Evaluate the greedy policy, well enough for an error of ``goal``, and improve it."""
        roughness = 1e-9
        if self.is_exact:  # an exact correction would multiply the residual's own rounding
            self.residual[np.abs(self.residual) <= 4 * EPS * np.abs(self.v)] = 0
        elif self.changed:  # while the policy changes, a rough correction is enough
            roughness = min(0.1, 3 * self.changed / len(self.v))
        self._evaluate(max(goal * (1 - self.mdp.gamma) / 2, roughness * self.certificate.span))
        if self.widest_row > 2 and self.certificate.rounding > 0.6 * self.certificate.goal:
            self.is_compensated = True
        if self.is_compensated:
            _sweeps.compensated_means(self.matrix, self.v, self.q)
        elif self.is_dense:
            self.table.dot(self.v, out=self.q)
        self._improve(has_means=self.is_compensated or self.is_dense)

    def _improve(self, has_means: bool) -> None:
        self.changed = _sweeps.improve(
            self.matrix,
            self.mdp.rewards.ravel(),
            self.mdp.gamma,
            self.v,
            has_means,
            self.q,
            self.greedy_rows,
            self.chain,
            self.is_dense,
            self.residual,
        )
        terms = 2 if self.is_compensated else self.widest_row
        self.certificate = Certificate(self.v, self.residual, self.mdp.gamma, terms, self.tol)

    def _evaluate(self, enough: float) -> None:
        """Add the correction ``x`` to ``v``. Its changes may differ by ``enough`` at the end."""
        gamma, d, x = self.mdp.gamma, self.residual, self.x
        if self.changed and self.mean_row <= 4:  # with wider rows, few states would peel off
            self.n_core = _sweeps.peel(self.chain, np.zeros(len(d), np.uint32), self.order)
        core, peeled = self.order[: self.n_core], self.order[self.n_core :]
        if len(core) and not (self.is_exact and self._factor(core)):
            sweeps = 10 + int(ENTRIES_PER_CALL / (len(core) * self.mean_row))
            sweeps = min(sweeps, 200 if self.has_factored else 20_000)
            if self.is_dense:  # more would take longer than to factor
                sweeps = 10 + len(d) // 10
            is_done = _sweeps.iterate(
                self.chain, self.is_dense, core, gamma, d, enough, sweeps, x, self.spare
            )
            if not (is_done or self.is_exact):
                self._factor(core)
        if len(peeled):
            _sweeps.substitute(self.chain, peeled, gamma, d, x)
        self.v += x

    def _factor(self, core: _sweeps.Indices) -> bool:
        """Solve for the correction on a slowly mixing core, unless the factors would fill in."""
        from scipy.sparse import csgraph, linalg  # slow to import, and seldom needed

        if self.is_dense:
            step = self.mdp.gamma * self.table[self.greedy_rows]
            self.x[:] = np.linalg.solve(np.eye(len(step)) - step, self.residual)
            return True
        step = self.mdp.gamma * self.mdp._stacked[self.greedy_rows[core]][:, core]
        rank = np.argsort(csgraph.reverse_cuthill_mckee(step))
        rows, columns = step.nonzero()
        bandwidth = np.abs(rank[rows] - rank[columns]).max(initial=0)
        self.has_factored = len(core) * bandwidth <= MAX_FILL
        if self.has_factored:
            system = sparse.eye_array(len(core)) - step
            self.x[core] = linalg.spsolve(system.tocsc(), self.residual[core])
        return self.has_factored
