"""How fast the action gaps move, and what an error in the Q-values can do to them.

If every estimated Q-value is within ``q_error`` of the truth, the greedy action can be any whose
true value is within ``2 * q_error`` of the best, and no other.
"""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .._core import Bools, Floats, Record, checks, frozen
from ..decision.mdp import MDP
from ..decision.solver import Solution, solve
from .bounds import DriftWithForcedSwitches


@frozen
class Smoothness(Record):
    """The largest changes in ``Q*`` along any transition of positive probability."""

    #: In the value of the action taken: the paper's L, which is too weak for its proofs.
    same_action: float
    #: In the value of any action.
    any_action: float
    #: In the difference between the values of two actions. At most ``2 * any_action``.
    gap_drift: float


def smoothness(mdp: MDP) -> Smoothness:
    """Measure how slowly the optimal Q-values move.

    An infeasible action counts with the value of its substitute, which a hold would take. That
    suits :func:`holding_loss_bound`. The other bounds fail where a step can change which actions
    are feasible, and they refuse the ``gap_drift`` of such a model.

    >>> smoothness(MDP.deterministic([[1, 0], [1, 1]], [[1, 0], [1, 2]], gamma=0.9)).gap_drift > 2
    True
    """
    q = np.take_along_axis(solve(mdp).q, mdp.substitutes, axis=1).T
    same_action = any_action = gap_drift = 0.0
    kind_of_drift, feasible = float, mdp.feasible
    for taken in range(mdp.n_actions):
        before, after = mdp.matrix(taken).nonzero()
        change = q.take(after, axis=1) - q.take(before, axis=1)  # [action, transition]
        same_action = max(same_action, np.abs(change[taken]).max())
        any_action = max(any_action, np.abs(change).max())
        gap_drift = max(gap_drift, np.ptp(change, axis=0).max())
        if not feasible.all() and (feasible[before] != feasible[after]).any():
            kind_of_drift = DriftWithForcedSwitches
    return Smoothness(float(same_action), float(any_action), kind_of_drift(gap_drift))


@frozen
class SignalToNoise(Record):
    """The action gaps of an MDP, set against an error in its Q-values."""

    #: The paper's SNR: the largest gap over the largest confusable gap, minus 1.
    ratio: float
    #: ``clear`` if no state is confusable, ``swamped`` if all are, otherwise ``mixed``.
    regime: Literal["clear", "swamped", "mixed"]
    #: ``[s]``: whether the error can put another action first.
    confusable: Bools
    #: The most that one admissible action loses, over ``1 - gamma``. It bounds the loss of the
    #: greedy policy.
    loss_bound: float


def _admissible(solution: Solution, q_error: float) -> Bools:
    # An action on the edge, within the solver's own error, counts as a risk.
    reach = 2 * checks.number("q_error", q_error, at_least=0) + solution._tie
    return solution.v[:, None] - solution.q <= reach[:, None]


def signal_to_noise(mdp: MDP, q_error: float) -> SignalToNoise:
    """Find the SNR and the regime when each Q-value may be off by ``q_error``.

    >>> mdp = MDP.deterministic([[0, 0], [1, 1]], [[1, 0], [4, 0]], gamma=0.5)
    >>> report = signal_to_noise(mdp, q_error=1)
    >>> round(report.ratio, 6), report.regime
    (3.0, 'mixed')
    """
    solution = solve(mdp)
    admissible = _admissible(solution, q_error)
    confusable, gap = admissible.sum(axis=1) > 1, solution.action_gap
    has_choice = np.isfinite(gap)
    loss_bound = float((solution.v[:, None] - solution.q)[admissible].max()) / (1 - mdp.gamma)
    if not confusable.any():
        return SignalToNoise(math.inf, "clear", confusable, loss_bound)
    if confusable[has_choice].all():
        return SignalToNoise(0.0, "swamped", confusable, loss_bound)
    noise = gap[confusable & (gap > solution._tie)]  # to confuse two equal actions loses nothing
    ratio = float(gap[has_choice].max() / noise.max()) - 1 if noise.size else math.inf
    return SignalToNoise(ratio, "mixed", confusable, loss_bound)


def worst_case_value(mdp: MDP, q_error: float, *, rewards: ArrayLike | None = None) -> Floats:
    """Return ``v[s]`` for the worst policy that Q-values off by ``q_error`` can make greedy.

    The MDP's own ``Q*`` decides which actions are admissible. ``rewards``, if given, are what the
    worst case is measured in: under a switching cost, pass the true ones.

    >>> worst_case_value(MDP([[[1], [1]]], [[2, 1]], gamma=0.5), q_error=0.5).tolist()
    [2.0]
    """
    admissible = _admissible(solve(mdp), q_error)
    paid = mdp._other_rewards(rewards)
    # An adversary maximizes the negated rewards, and may take only admissible actions.
    adversary = mdp._replace(rewards=np.where(admissible, -paid, -np.inf), outcomes=None)
    return 0.0 - solve(adversary).v  # a bare minus would turn 0 into -0
