"""Bound a POMDP's optimal value from both sides. :func:`solve_pomdp` is the fast form of this.

**From below.** A plan that fixes an action for every history has one value per hidden state, its
*alpha vector*, and is worth ``alpha @ b`` at belief ``b``. Any set of plans bounds V* from below.

**From above.** V* is a maximum of linear functions, so it is convex. If ``b`` is a mixture of a
belief whose value is bounded and of the corners of the simplex, the same mixture of their bounds
holds at ``b``: the *sawtooth*.

A Bellman backup of either bound is again a bound. Heuristic search value iteration (Smith and
Simmons, 2004) spends the backups where the gap between the bounds matters most to the start.
"""

import numpy as np

from .._core import Floats
from .pomdp import POMDP, next_beliefs
from .solver import evaluate, solve


def longer_plans(pomdp: POMDP, continuations: Floats) -> Floats:
    """Return the alpha vectors ``[a, s]`` of the plans that take ``a`` and then go on.

    ``continuations[a, z]`` is the alpha vector of the plan that follows observation ``z``. Any
    further axes come first.
    """
    on_arrival = np.einsum("atz,...azt->...at", pomdp.observations, continuations)
    future = np.einsum("sat,...at->...as", pomdp.transitions, on_arrival, optimize=True)
    return pomdp.rewards.T + pomdp.gamma * future


class BeliefBounds:
    """Both bounds. At first the plans repeat one action, and the corners see the state."""

    def __init__(self, pomdp: POMDP) -> None:
        self.pomdp, mdp = pomdp, pomdp.mdp()
        self.alpha_vectors = [evaluate(mdp, [a] * mdp.n_states) for a in range(mdp.n_actions)]
        self.corners = solve(mdp).v
        #: Beliefs, each with an upper bound on its value.
        self.points: list[tuple[Floats, float]] = []

    def best_plan(self, belief: Floats) -> Floats:
        """Return the alpha vector with the highest value at ``belief``."""
        return max(self.alpha_vectors, key=belief.dot)

    def upper(self, belief: Floats) -> float:
        """Bound V*(belief) from above."""
        bound = belief @ self.corners
        for point, value in self.points:
            share = (belief[point > 0] / point[point > 0]).min()  # as much of it as fits
            bound = min(bound, share * value + (belief - share * point) @ self.corners)
        return float(bound)

    def gap(self, belief: Floats) -> float:
        """Return the upper bound minus the lower one."""
        return self.upper(belief) - float(self.best_plan(belief) @ belief)

    def upper_q(self, belief: Floats) -> Floats:
        """Bound Q*(belief, a) from above, for every action."""
        chances, posteriors = next_beliefs(self.pomdp, belief)
        future = chances * np.apply_along_axis(self.upper, -1, posteriors)
        return belief @ self.pomdp.rewards + self.pomdp.gamma * future.sum(axis=1)

    def back_up(self, belief: Floats) -> None:
        """Tighten both bounds at ``belief``."""
        _, posteriors = next_beliefs(self.pomdp, belief)
        plans = longer_plans(self.pomdp, np.apply_along_axis(self.best_plan, -1, posteriors))
        self.alpha_vectors.append(max(plans, key=belief.dot))
        self.points.append((belief, self.upper_q(belief).max()))

    def explore(self, belief: Floats, tol: float) -> None:
        """Follow the most hopeful action and the most doubtful observation, and back up on return.

        Repeat this at the start until the bounds are within ``tol`` there.
        """
        if self.gap(belief) <= tol:
            return
        if self.pomdp.gamma > 0:
            later_tol = tol / self.pomdp.gamma  # a gap one step later counts for less
            chances, posteriors = next_beliefs(self.pomdp, belief)
            action = self.upper_q(belief).argmax()
            excess = np.apply_along_axis(self.gap, -1, posteriors[action]) - later_tol
            self.explore(posteriors[action, np.argmax(chances[action] * excess)], later_tol)
        self.back_up(belief)
