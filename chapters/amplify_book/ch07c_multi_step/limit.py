"""Where an n-step learner rests, if a coin gathers its data."""

import numpy as np

import amplify_edu as ae


def n_step_mdp(mdp: ae.MDP, sensor: np.ndarray, n: int) -> ae.MDP:
    """Return the MDP of Theorem 7c.1. State ``s`` shows as ``z`` with chance ``sensor[s, z]``."""
    coin, coin_rewards = mdp.transitions.mean(axis=1), mdp.rewards.mean(axis=1)
    joint = np.linalg.matrix_power(coin, 512).mean(axis=0) * sensor.T
    behind = joint / joint.sum(axis=1, keepdims=True)
    rewards, where = behind @ mdp.rewards, np.tensordot(behind, mdp.transitions, axes=1)
    for j in range(1, n):
        rewards += mdp.gamma**j * where @ coin_rewards
        where = where @ coin
    return ae.MDP(where @ sensor, rewards, mdp.gamma**n)
