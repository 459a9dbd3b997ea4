"""The Bayes filter of chapter 2.

In a POMDP the state is hidden. After action ``a`` has led to state ``t``, the agent sees ``z`` with
probability ``observations[a, t, z]``. All that the history says about the state is in the *belief*,
which Bayes' rule carries forward:

    Pr(z, t) = observations[a, t, z] * sum_s belief[s] * transitions[s, a, t]
    posterior[t] = Pr(z, t) / Pr(z)

Beliefs are the states of an ordinary MDP, the belief MDP (eq. 1 of *Advantage Amplification*).

Both functions take one belief or many, with the state as the last axis. Given the tables of one
action, ``transitions[:, a]`` and ``observations[a]``, they filter for that action. Given the whole
tables, their results gain an axis for the action.
"""

import numpy as np

from .._core import Floats


def predict(transitions: Floats, belief: Floats) -> Floats:
    """Return the distribution of the next state, before anything is observed."""
    return np.tensordot(belief, transitions, axes=1)


def update(transitions: Floats, observations: Floats, belief: Floats) -> tuple[Floats, Floats]:
    """Return each observation's chance ``[z]``, and the posterior ``[z, t]`` that it leads to.

    The posterior of an impossible observation is all zeros.

    >>> stay, sensor = np.eye(2), np.array([[0.75, 0.25], [0.25, 0.75]])
    >>> chances, posteriors = update(stay, sensor, np.array([0.5, 0.5]))
    >>> chances.tolist(), posteriors.tolist()
    ([0.5, 0.5], [[0.75, 0.25], [0.25, 0.75]])
    """
    joint = predict(transitions, belief)[..., None, :] * observations.swapaxes(-1, -2)
    chances = joint.sum(axis=-1)
    return chances, joint / np.where(chances > 0, chances, 1)[..., None]
