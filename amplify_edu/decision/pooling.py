"""What a learner makes of a finite summary of the history, and what that costs. Chapter 2.

A summary is a memory ``m`` that starts at 0 and moves to ``successors[m, a, z]``. A learner that
takes ``m`` for the state pools all the histories that share it. With unlimited data it therefore
acts as if its belief were ``pooled[m]``, their mean belief under the behavior policy. Histories
are weighted by ``gamma**t``, as when each episode ends with probability ``1 - gamma`` a step.

So the learner solves :func:`believed_mdp`, and its policy is paid in :func:`true_mdp`. Let epsilon
be the largest total variation distance between a history's own belief and its pooled one, and R the
range of the rewards. Chapter 2 proves eqs. 3 and 2 of *Advantage Amplification*::

    |Q* - learned Q| <= delta = epsilon * R / (1 - gamma)**2        loss <= 2 * delta / (1 - gamma)

Its proof gives more than eq. 2: the loss is at most ``2 * delta``.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._core import Floats, Ints, workers
from . import bayes
from .mdp import MDP
from .pomdp import POMDP, next_beliefs


def believed_mdp(pomdp: POMDP, successors: Ints, beliefs: Floats) -> MDP:
    """Return the MDP on memories in which memory ``m`` stands for ``beliefs[m]``."""
    predicted = bayes.predict(pomdp.transitions, beliefs)
    chances = np.einsum("mat,atz->maz", predicted, pomdp.observations)
    m, a, z = np.nonzero(chances)
    where = m * pomdp.n_actions + a, successors[m, a, z]
    shape = (len(beliefs) * pomdp.n_actions, len(beliefs))
    stacked = sparse.csr_array((chances[m, a, z], where), shape=shape)
    return MDP.from_stacked(stacked, beliefs @ pomdp.rewards, pomdp.gamma)


def true_mdp(pomdp: POMDP, successors: Ints) -> MDP:
    """Return what really happens: the MDP on ``memory * n_states + hidden state``."""
    n, n_actions, n_memories = pomdp.n_states, pomdp.n_actions, len(successors)
    s, a, t = np.nonzero(pomdp.transitions)
    m = np.arange(n_memories)[:, None]
    chances, rows, columns = np.broadcast_arrays(  # each is [memory, move (s, a, t), observation]
        pomdp.transitions[s, a, t, None] * pomdp.observations[a, t],
        ((m * n + s) * n_actions + a)[:, :, None],
        successors[:, a] * n + t[:, None],
    )
    shape = (n_memories * n * n_actions, n_memories * n)
    stacked = sparse.csr_array((chances.ravel(), (rows.ravel(), columns.ravel())), shape=shape)
    return MDP.from_stacked(stacked, np.tile(pomdp.rewards, (n_memories, 1)), pomdp.gamma)


def pool(pomdp: POMDP, truth: MDP, behavior: Floats) -> tuple[Floats, Floats]:
    """Return each memory's pooled belief (the start's, if it is never reached) and its share.

    ``truth`` is from :func:`true_mdp`, and ``behavior[m, a]`` is the chance of an action.
    """
    n, gamma, forward = pomdp.n_states, pomdp.gamma, truth.stacked().T.tocsr()
    chances = np.repeat(behavior, n, axis=0)
    now, total, weight = np.zeros(truth.n_states), np.zeros(truth.n_states), 1.0
    now[:n] = pomdp.start
    longest = math.ceil(math.log(1e-13 * (1 - gamma), gamma))  # later steps weigh next to nothing
    # Summing positive terms keeps rare memories accurate, which a linear solver would not promise.
    with workers.progress("pooling histories", longest) as advance:
        while True:
            total += (1 - gamma) * weight * now
            weight *= gamma
            before, now = now, forward @ (now[:, None] * chances).ravel()
            if (weight * np.abs(now - before) <= 1e-13 * (1 - gamma) * total).all():
                break
            advance()
    joint = (total + weight * now).reshape(-1, n)  # from here on, the distribution stays as it is
    visits = joint.sum(axis=1)
    joint[visits == 0] = pomdp.start
    return joint / joint.sum(axis=1, keepdims=True), visits


class Histories(NamedTuple):
    """Histories, each by its memory, its own belief ``[i, s]`` and its weight in the data."""

    memories: Ints
    beliefs: Floats
    weights: Floats

    def distances(self, pooled: Floats) -> Floats:
        """Return the total variation between each history's own belief and its pooled one."""
        return np.abs(self.beliefs - pooled[self.memories]).sum(axis=1) / 2

    def merged(self) -> "Histories":
        """Make one of the histories that share their memory and, to 13 decimals, their belief."""
        first, group = distinct(np.column_stack([self.memories, self.beliefs.round(13)]))
        weights = np.bincount(group, self.weights).astype(float)
        return Histories(self.memories[first], self.beliefs[first], weights)

    def extended(self, pomdp: POMDP, successors: Ints, behavior: Floats) -> "Histories":
        """Return the histories that are one step longer."""
        chances, posteriors = next_beliefs(pomdp, self.beliefs)
        chances *= behavior[self.memories, :, None]
        i, a, z = np.nonzero(chances)
        weights = pomdp.gamma * self.weights[i] * chances[i, a, z]
        return Histories(successors[self.memories[i], a, z], posteriors[i, a, z], weights).merged()


def distinct(rows: Floats | Ints) -> tuple[Ints, Ints]:
    """Group equal rows: return the number of one row in each group, and each row's group."""
    keys = np.ascontiguousarray(rows)
    as_bytes = keys.view(f"V{keys.itemsize * keys.shape[1]}").ravel()
    return np.unique(as_bytes, return_index=True, return_inverse=True)[1:]
