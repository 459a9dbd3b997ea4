"""What a learner loses by its summary on thin ice, where that can be found exactly."""

import numpy as np

import amplify_edu as ae

#: The walker on thin ice who remembers only whether it has fallen.
FALLEN = ae.Summary([[[0, 1]] * 2, [[1, 1]] * 2])


def pooling_errors(ice: ae.POMDP) -> tuple[float, float]:
    """Return that walker's largest Q-error and its loss, from the belief MDP."""
    learner = ae.learn_from_summary(ice, FALLEN)
    mdp, beliefs = ae.belief_mdp(ice)
    best, has_fallen = ae.solve(mdp), beliefs[:, -1].astype(int)
    return np.abs(best.q - learner.q[has_fallen]).max(), best.v[0] - learner.value
