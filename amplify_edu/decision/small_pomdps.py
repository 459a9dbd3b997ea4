"""Two POMDPs that are small enough to follow by hand."""

import numpy as np

from .._core import checks
from .pomdp import POMDP


def tiger(*, accuracy: float = 0.85, drift: float = 0.0, gamma: float = 0.95) -> POMDP:
    """Return the Tiger problem of Kaelbling, Littman and Cassandra (1998).

    A tiger (-100) is behind one door and a prize (+10) behind the other. Listening costs 1 and
    names the tiger's side with probability ``accuracy``; opening a door starts a new round. With
    probability ``drift``, 0 in the original, the tiger changes sides just before it is heard.
    """
    right = checks.fraction("accuracy", accuracy)
    moves = checks.fraction("drift", drift)
    coin = [[0.5, 0.5], [0.5, 0.5]]
    return POMDP(
        np.stack([[[1 - moves, moves], [moves, 1 - moves]], coin, coin], axis=1),
        [[[right, 1 - right], [1 - right, right]], coin, coin],
        [[-1, -100, 10], [-1, 10, -100]],
        gamma,
        state_names=["tiger-left", "tiger-right"],
        action_names=["listen", "open-left", "open-right"],
        observation_names=["growl-left", "growl-right"],
    )


def thin_ice(epsilon: float, gamma: float) -> POMDP:
    """Return a POMDP on which the bounds for a summary are tight as ``epsilon`` shrinks.

    A walker earns 1 for each safe step. A step cracks the ice on its own side with probability
    ``2 * epsilon``, unseen and for one step only; stepping on a crack ends the walk. Alternating
    is safe. To a walker who forgets the last step, each side is cracked with chance ``epsilon``.
    """
    crack = 2 * checks.number("epsilon", epsilon, at_least=0, at_most=0.5)
    left, right, fall = [1 - crack, crack, 0, 0], [1 - crack, 0, crack, 0], [0, 0, 0, 1.0]
    return POMDP(
        [[left, right], [fall, right], [left, fall], [fall, fall]],
        [[[1, 0], [1, 0], [1, 0], [0, 1]]] * 2,
        [[1, 1], [0, 1], [1, 0], [0, 0]],
        gamma,
        start=np.add(left, right) / 2,
        state_names=["solid", "cracked-left", "cracked-right", "fallen"],
        action_names=["left", "right"],
        observation_names=["dry", "wet"],
    )
