"""Solve an MDP, or evaluate a policy, with a bound on the error.

:mod:`.bellman` has the algorithms. This module checks the arguments, chooses the plain or the fast
policy iteration by the model's size, and certifies whatever they return.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._core import Floats, Ints, Record, checks, frozen, workers
from . import bellman
from ._certificate import EPS, FLOOR, RELATIVE_TOL, Certificate, typical_size
from ._large_solver import solve_large
from .episodic import solve_episodic
from .mdp import MDP

#: Up to this many states and dense entries, plain policy iteration is quick and compiles nothing.
SMALL, SMALL_TABLE = 64, 2**20


@frozen
class Solution(Record):
    """The optimal values of an MDP. At a finite horizon, the step is every first axis."""

    #: ``v[s]``, the best expected return from each state.
    v: Floats
    #: ``q[s, a]``, the return of taking ``a`` once and acting optimally afterwards; ``-inf`` if
    #: ``a`` is infeasible.
    q: Floats
    #: ``policy[s]``, a best action; the lowest among exact ties, unless ``gamma`` is 1 and that
    #: one might never terminate.
    policy: Ints
    #: No entry of ``v`` is farther than this from the truth. The same holds for ``q``, up to the
    #: last digit of its entries.
    error_bound: float

    @property
    def action_gap(self) -> Floats:
        """``[s]``: the lead of the best action over the second best; ``inf`` if there is none."""
        others = self.q.copy()
        np.put_along_axis(others, self.policy[..., None], -np.inf, axis=-1)
        return self.v - others.max(axis=-1)

    @property
    def _tie(self) -> Floats:
        """``[s]``: two Q-values closer than this may be equal in truth.

        The error bound answers for the largest value and for the worst that rounding can do. So it
        is capped by the size of this state's value and of a typical one.
        """
        sizes = np.abs(self.v)
        return 2 * np.minimum(self.error_bound, RELATIVE_TOL * (sizes + typical_size(self.v)))


def solve(mdp: MDP, *, tol: float | None = None, horizon: int | None = None) -> Solution:
    """Find the optimal values to within ``tol``. It never returns with a larger error.

    By default the error follows the scale of the values, at about 12 digits, and is at most 1e-8,
    or ``16 * eps * max|v| / (1 - gamma)`` where rounding allows no better. An explicit ``tol``
    below that limit raises, and the message gives the limit. With a ``horizon``, a number of
    decisions, ``v[t, s]`` is the return left after ``t`` decisions. With none and ``gamma`` 1, it
    finds the best of the policies that surely reach a terminal state.

    >>> mdp = MDP.deterministic([[0, 1], [1, 1]], [[1, 0], [2, 2]], gamma=0.9)
    >>> solve(mdp).q.round(6).tolist()
    [[17.2, 18.0], [20.0, 20.0]]
    >>> solve(mdp, horizon=3).policy[:, 0].tolist()
    [1, 0, 0]
    """
    checks.instance("mdp", mdp, MDP)
    tol = None if tol is None else checks.number("tol", tol, above=0)
    if horizon is not None:
        solution = _solve_finite(mdp, checks.count("horizon", horizon))
        attainable = solution.error_bound
    elif mdp.gamma == 1:
        q, policy, attainable = solve_episodic(mdp)
        solution = Solution(q[np.arange(len(q)), policy], q, policy, attainable)
    else:
        solution = _solve_discounted(mdp, tol)
        attainable = FLOOR * EPS * max(solution.v.max(), -solution.v.min()) / (1 - mdp.gamma)
    if tol is not None and tol < attainable:
        limit = f"{attainable * 1.01:.3g}"
        raise ValueError(f"tol is {tol:g}, but rounding allows no better than {limit} here")
    return solution


def _solve_discounted(mdp: MDP, tol: float | None) -> Solution:
    v = np.zeros(mdp.n_states)
    if mdp.n_states <= SMALL and mdp.n_states * mdp.rewards.size <= SMALL_TABLE:
        with np.errstate(all="ignore"):  # the certificate reports an overflow
            v = bellman.policy_iteration(mdp.transitions, mdp.rewards, mdp.gamma)
            q = mdp.rewards + mdp.gamma * (mdp._stacked @ v).reshape(mdp.rewards.shape)
            best = q.max(axis=1)
            proof = Certificate(v, best - v, mdp.gamma, _widest_row(mdp), tol)
        if proof.is_met:
            # A linear solver leaves actions that tie by symmetry a few last digits apart.
            policy = (q >= (best - 64 * EPS * np.abs(best))[:, None]).argmax(axis=1)
            return Solution(best + proof.shift, q + proof.shift, policy, proof.bound)
    q, policy, proof = solve_large(mdp, tol, v)
    return Solution(q[np.arange(len(q)), policy], q, policy, proof.bound)


def _widest_row(mdp: MDP) -> int:
    edges = mdp._stacked.indptr
    return int((edges[1:] - edges[:-1]).max())


def _solve_finite(mdp: MDP, horizon: int) -> Solution:
    size = 8 * horizon * mdp.n_states * (mdp.n_actions + 2)
    checks.fits(f"the values of {horizon:,} steps", size, "lower horizon")
    q, v = np.empty((horizon, *mdp.rewards.shape)), np.zeros(mdp.n_states)
    slip = (_widest_row(mdp) + 4) * EPS
    error = worst = 0.0
    with workers.progress("solving", horizon) as advance, np.errstate(over="ignore"):
        for step in reversed(range(horizon)):
            q[step], before = mdp.lookahead(v), np.abs(v).max()
            v = q[step].max(axis=1)
            if not np.isfinite(v).all():
                raise ValueError("the values overflow; scale the rewards down")
            error = mdp.gamma * error + slip * max(before, np.abs(v).max())
            worst = max(worst, error)
            advance()
    return Solution(q.max(axis=2), q, q.argmax(axis=2), float(worst))


def evaluate(mdp: MDP, policy: ArrayLike, *, rewards: ArrayLike | None = None) -> Floats:
    """Return ``v[s]`` for a policy, to the default accuracy of :func:`solve`.

    ``policy`` is an action for each state, or ``policy[s, a]`` is a probability. ``rewards``
    replaces the MDP's own, for instance to leave out a switching cost.

    >>> mdp = MDP.deterministic([[0, 1], [1, 1]], [[1, 0], [2, 2]], gamma=0.9)
    >>> evaluate(mdp, [0, 0]).round(6).tolist()
    [10.0, 20.0]
    """
    checks.instance("mdp", mdp, MDP)
    n, n_actions = mdp.rewards.shape
    paid = mdp._other_rewards(rewards)
    chances = checks.as_distributions("policy", policy, (n, n_actions))
    for s, a in np.argwhere((chances > 0) & ~mdp.feasible)[:1]:
        raise ValueError(
            f"the policy takes action {a} in state {s}, where it is infeasible; "
            "mdp.substitutes[s, a] is the nearest feasible action"
        )
    # Following a policy is an MDP with one action.
    s, a = np.nonzero(chances)
    mixer = sparse.csr_array((chances[s, a], (s, s * n_actions + a)), (n, n * n_actions))
    chain = MDP.from_stacked(mixer @ mdp._stacked, (mixer @ paid.ravel())[:, None], mdp.gamma)
    return solve(chain).v.copy()
