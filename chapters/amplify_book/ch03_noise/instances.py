"""The MDPs on which the claims of Part I are checked."""

from functools import cache

import numpy as np

import amplify_edu as ae

#: The value of the action taken never changes, yet the best action does. Holding for 2 loses 0.9.
TRAPDOOR = ae.MDP.deterministic([[1, 0], [1, 1]], [[1, 0], [1, 2]], gamma=0.9)
#: From state 0, holding for 2 steps loses exactly what chapter 4's bound allows.
ZIGZAG = ae.MDP.deterministic(
    [[1, 2], [0, 0], [0, 0]], np.array([[-0.9, -0.9], [-1, 1], [1, -1]]), gamma=0.9
)


@cache
def instances() -> list[ae.MDP]:
    """Return the book's models, and random ones from rough to nearly constant."""
    rng = np.random.default_rng(0)
    slow_user = ae.ChocKale(beta=0.99, tau=0.1)
    mdps = [TRAPDOOR, ZIGZAG, ae.ring(n_states=200), ae.ChocKale().mdp(0.95, n_states=101)]
    mdps.append(slow_user.mdp(0.95, n_states=401))
    for seed in range(24):
        n, n_actions = int(rng.integers(2, 7)), int(rng.integers(2, 5))
        gamma = rng.uniform(0.3, 0.97)
        rough = ae.random_mdp(n, n_actions, gamma, successors=1 + seed % 3, seed=seed)
        # The less the rewards depend on the state, the more states meet the hypotheses.
        rewards = rng.random(n_actions) + rng.choice([1, 0.1, 0.01]) * rough.rewards
        mdps.append(ae.MDP(rough.transitions, rewards, gamma))
    return mdps
