"""The instances of Part I under a switching penalty, for the claims of chapters 5 and 6."""

from functools import cache

import numpy as np

import amplify_edu as ae
from amplify_book.ch03_noise.instances import instances
from amplify_book.ch04_holding.instances import Instance

# In both, the value of the action taken never changes, so they are L-smooth for every L.
#: Each step toward the prize takes a switch, and a penalty of 25 makes the agent give it up.
STAIRCASE = ae.MDP.deterministic(
    [[1, 0], [1, 2], [3, 2], [3, 4], [5, 4], [5, 5]],
    [[-0.99, -1], [-0.99, -0.98], [-0.97, -0.98], [-0.97, -0.96], [-0.95, -0.96], [-0.95, 0.05]],
    gamma=0.99,
)
#: In state 4 the best action leads by 4, but only for an agent that goes on to switch four times.
DETOUR = ae.MDP.deterministic(
    [[1, 0], [1, 2], [3, 2], [3, 3], [5, 0], [5, 5]],
    [[-1.98, -2], [-1.98, -1.96], [-1.94, -1.96], [-1.94, 0.06], [-0.06, -2], [-0.06, -0.06]],
    gamma=0.99,
)


class Charged(Instance):
    """An instance under a switching penalty. Its arrays have the previous action first."""

    def __init__(self, mdp: ae.MDP, cost: float) -> None:
        super().__init__(mdp)
        self.cost, self.charged = cost, ae.solve(ae.with_switching_cost(mdp, cost))
        #: ``q[previous action, s, action]``.
        self.q = self.charged.q.reshape(mdp.n_states, mdp.n_actions, -1).swapaxes(0, 1)
        #: The loss, penalties included.
        self.loss = self.best.v - self.q.max(axis=2)
        #: The arguments of the taught bounds.
        self.settings = self.smooth.gap_drift, self.gamma, cost

    def true_values(self) -> np.ndarray:
        """Return what the best policy under the penalty earns in true rewards."""
        values = ae.evaluate(ae.with_switching_cost(self.mdp, 0), self.charged.policy)
        return values.reshape(self.mdp.n_states, -1).T


@cache
def charged_instances() -> list[Charged]:
    """Return every instance under a small, a middling and a large penalty."""
    return [Charged(mdp, cost) for mdp in instances() for cost in (0.002, 0.05, 1.0)]


def small_charged_instances() -> list[Charged]:
    """Return those whose transitions are quick to handle as dense arrays."""
    return [c for c in charged_instances() if c.mdp.n_states <= 101]
