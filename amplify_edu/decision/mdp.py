"""A finite Markov decision process.

In state ``s``, action ``a`` earns ``rewards[s, a]`` on average and leads to state ``t`` with
probability ``transitions[s, a, t]``. The agent maximizes the expected sum of its rewards, the
one at step ``i`` weighted by ``gamma**i``.
"""

from collections.abc import Sequence
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._core import Bools, Floats, Ints, checks, frozen
from . import _forms
from .outcomes import Outcomes


@frozen
class MDP:
    """An MDP from ``transitions[s, a, s']``, ``rewards[s, a]`` and a discount in [0, 1].

    The inputs are copied. A reward of ``-inf`` marks an infeasible action, and a discount of 1
    needs terminal states or a finite horizon.
    The manual lists the other forms that a model may take.

    ``rewards`` holds the means. Where a reward is random, as ``rewards[s, a, s']`` makes it,
    ``outcomes`` keeps its law for a learner to draw from. Otherwise ``outcomes`` is None.

    >>> MDP([[[1, 0], [0, 1]], [[0, 1], [1, 0]]], [[0, 1], [2, 0]], gamma=0.9)
    MDP(2 states, 2 actions, gamma=0.9)
    """

    rewards: Floats
    gamma: float
    _stacked: sparse.csr_array
    outcomes: Outcomes | None = None

    def __init__(self, transitions: ArrayLike, rewards: ArrayLike, gamma: float) -> None:
        self._fill(_forms.stack_dense(transitions), rewards, gamma)

    @classmethod
    def from_actions(cls, matrices: Sequence[Any], rewards: ArrayLike, gamma: float) -> Self:
        """Build an MDP from one ``[s, s']`` matrix per action, dense or ``scipy.sparse``."""
        stacked = _forms.stack_actions("matrices", matrices)
        return cls.__new__(cls)._fill(stacked, _forms.rewards_by_action(rewards, stacked), gamma)

    @classmethod
    def from_stacked(cls, matrix: Any, rewards: ArrayLike, gamma: float) -> Self:
        """Build an MDP from one matrix, whose row ``s * n_actions + a`` is the law of s'."""
        stacked = _forms.as_sparse("matrix", matrix)
        if stacked.ndim != 2 or 0 in stacked.shape or stacked.shape[0] % stacked.shape[1]:
            raise ValueError(
                f"matrix has shape {stacked.shape}; it must be (states * actions, states)"
            )
        return cls.__new__(cls)._fill(stacked, rewards, gamma)

    @classmethod
    def deterministic(cls, next_states: ArrayLike, rewards: ArrayLike, gamma: float) -> Self:
        """Build an MDP in which action ``a`` always leads from ``s`` to ``next_states[s, a]``."""
        targets = checks.reals("next_states", next_states, ("states", "actions"))
        given = checks.reals("rewards", rewards)
        if given.shape == targets.shape:
            targets[given == -np.inf] = (
                0  # an infeasible action may lead anywhere, even off the map
            )
        columns = checks.indices("next_states", targets, None, len(targets)).ravel()
        return cls.from_stacked(sparse.eye_array(len(targets), format="csr")[columns], given, gamma)

    @classmethod
    def from_outcomes(cls, outcomes: Outcomes, n_states: int, n_actions: int, gamma: float) -> Self:
        """Build an MDP from :class:`Outcomes` in any order. A state without rows is terminal."""
        shape = checks.count("n_states", n_states), checks.count("n_actions", n_actions)
        return cls.__new__(cls)._fill(*_forms.stack_outcomes(outcomes, *shape), gamma)

    def _fill(self, stacked: sparse.csr_array, rewards: ArrayLike | Outcomes, gamma: float) -> Self:
        stacked, means, outcomes = _forms.complete(stacked, rewards)
        gamma = checks.fraction("gamma", gamma)
        vars(self).update(rewards=means, gamma=gamma, _stacked=stacked, outcomes=outcomes)
        return self

    def with_discount(self, gamma: float) -> Self:
        """Return the same model with another discount."""
        return self._replace(gamma=checks.fraction("gamma", gamma))

    @property
    def n_states(self) -> int:
        """The number of states."""
        return self.rewards.shape[0]

    @property
    def n_actions(self) -> int:
        """The number of actions."""
        return self.rewards.shape[1]

    @property
    def feasible(self) -> Bools:
        """``[s, a]``: whether the action may be chosen."""
        return self.rewards > -np.inf

    @property
    def terminal(self) -> Bools:
        """``[s]``: whether the state is never left and pays nothing. An episode ends there."""
        moves, own_state = self._stacked, np.arange(self.n_states).repeat(self.n_actions)
        idle = (np.diff(moves.indptr) == 1) & (moves.indices[moves.indptr[:-1]] == own_state)
        idle &= self.rewards.ravel() == 0
        if self.outcomes is not None:
            idle[self.outcomes.pair[self.outcomes.reward != 0]] = False
        return (idle.reshape(self.rewards.shape) | ~self.feasible).all(axis=1)

    @property
    def substitutes(self) -> Ints:
        """``[s, a]``: what an agent that holds ``a`` really takes, and whose transitions ``a`` has.

        It is the feasible action nearest to ``a`` by index, the lower on a tie.
        """
        return _forms.nearest_feasible(self.feasible)

    @property
    def transitions(self) -> Floats:
        """A dense copy, ``[s, a, s']``. It is refused past 1 GiB: use :meth:`matrix` there."""
        size = 8 * self.rewards.size * self.n_states
        checks.fits("dense transitions", size, "use the sparse mdp.matrix(action)")
        return self._stacked.toarray().reshape(*self.rewards.shape, -1)

    def matrix(self, action: int) -> sparse.csr_array:
        """Return a sparse copy of one action's ``[s, s']`` matrix."""
        action = checks.count("action", action, at_least=0, at_most=self.n_actions - 1)
        return self._stacked[action :: self.n_actions]

    def stacked(self) -> sparse.csr_array:
        """Return a sparse copy of all the transitions, as :meth:`from_stacked` takes them."""
        return self._stacked.copy()

    def reachable(self, start: ArrayLike) -> Ints:
        """Return the states that some policy can reach from the distribution ``start``."""
        from scipy.sparse import csgraph  # slow to import, and seldom needed

        sources = np.flatnonzero(checks.distributions("start", start, (self.n_states,)))
        rows, n = self._stacked, self.n_states
        graph = sparse.csr_array((rows.data, rows.indices, rows.indptr[:: self.n_actions]), (n, n))
        return np.flatnonzero(
            csgraph.dijkstra(graph.copy(), indices=sources, min_only=True) < np.inf
        )

    def lookahead(self, v: ArrayLike) -> Floats:
        """Return ``q[s, a]``: the reward of one step, plus ``gamma`` times the mean of ``v``."""
        ahead = self._stacked @ checks.array("v", v, (self.n_states,))
        return self.rewards + self.gamma * ahead.reshape(self.rewards.shape)

    def _other_rewards(self, rewards: ArrayLike | None) -> Floats:
        """Check rewards that replace the model's own, if any do. Infeasible actions stay so."""
        if rewards is None:
            return self.rewards
        means, _ = _forms.read_rewards(rewards, self._stacked)
        is_usable = np.isfinite(means) | ~self.feasible
        checks.require("rewards", means, is_usable, "finite, as it is feasible")
        return np.where(self.feasible, means, -np.inf)

    def _replace(self, **fields: Any) -> Self:
        """Return a copy that shares the other fields. Nothing is checked."""
        changed = copy(self)
        vars(changed).update(fields)
        return changed

    def __repr__(self) -> str:
        return f"MDP({self.n_states} states, {self.n_actions} actions, gamma={self.gamma:.6g})"
