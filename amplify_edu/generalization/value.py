"""What a policy costs: its losses, regret, generalization gap and gradient. Chapters 8 and 10."""

from dataclasses import field
from typing import Self

import numpy as np
from scipy import sparse

from .._core import Floats, Record, frozen
from . import _planning_kernels as kernels
from .family import TaskFamily
from .policy import HistoryPolicy


@frozen
class PolicyValue(Record):
    """A policy and what it costs, under the weights and the penalty that it was given.

    At a node that the weights make impossible, ``q`` is 0 and nothing follows.
    """

    #: The weighted mean of ``regularized_losses``.
    objective: float
    policy: HistoryPolicy
    #: ``[m]``: the expected total cost in each task, without and with the penalty.
    losses: Floats
    regularized_losses: Floats
    #: ``[node]`` and ``[node, a]``: the cost still to come, penalties included.
    v: Floats = field(repr=False)
    q: Floats = field(repr=False)
    weights: Floats = field(repr=False)
    lam: float = field(repr=False)
    family: TaskFamily = field(repr=False)
    #: ``[node]``: the chance of a visit in a task, divided by the node's likelihood in that task.
    _reach: Floats

    @classmethod
    def _of(cls, family: TaskFamily, weights: Floats, lam: float, tables: kernels.Tables) -> Self:
        visits = kernels.follow(family.graph, tables.policy)
        regularized_losses = visits.losses + lam * visits.penalties
        return cls(
            objective=float(weights @ regularized_losses),
            policy=HistoryPolicy(family.graph, tables.policy),
            losses=visits.losses,
            regularized_losses=regularized_losses,
            v=tables.v,
            q=tables.q,
            weights=weights,
            lam=lam,
            family=family,
            _reach=visits.reach,
        )

    @property
    def regret(self) -> float:
        """The expected cost under the family's prior, less that of the Bayes-optimal policy."""
        excess = self.losses - self.family._optimal_losses
        return max(float(self.family.weights @ excess), 0.0)

    @property
    def generalization_gap(self) -> float:
        """The expected cost under the family's prior, less that under the weights."""
        return float((self.family.weights - self.weights) @ self.losses)

    @property
    def task_occupancy(self) -> Floats:
        """``[node, m]``: the chance of visiting the node in task m. A column sums to ``steps``."""
        return self._reach[:, None] * self.family.graph._nodes.likelihood

    @property
    def occupancy(self) -> Floats:
        """``[node]``: the chance of visiting the node, under the weights."""
        return self._reach * (self.family.graph._nodes.likelihood @ self.weights)

    @property
    def gradient(self) -> Floats:
        """``[node, a]``: the objective's gradient, up to a constant per row. Proposition 10.8."""
        return self.occupancy[:, None] * (self.q + self.lam * self.policy.probabilities)

    def bellman(self) -> tuple[Floats, Floats, sparse.csr_array]:
        """Return μ, C and a sparse P: ``v = C + P @ v``, ``objective = μ @ v``."""
        graph, policy = self.family.graph, self.policy.probabilities
        tasks, belief = graph._tasks, graph.posterior(self.weights)
        costs = tasks.costs.reshape(-1, tasks.n_actions, self.family.n_tasks)[graph.state]
        c = np.einsum("na,nam,nm->n", policy, costs, belief) + self.lam / 2 * (policy**2).sum(1)
        parent, move, child = graph._edges
        action = tasks.moves[move, 1]
        chance = policy[parent, action] * (belief[parent] * tasks.chances[move]).sum(axis=1)
        transitions = sparse.csr_array((chance, (parent, child)), shape=(len(c), len(c)))
        return np.where(graph.step == 0, self.occupancy, 0), c, transitions
