"""A model in which learning is needed: slow Choc-Kale users, who come and go unannounced.

On the paper's user a blind policy is nearly optimal, because the actions alone determine the
exposure. Here a newcomer may have any exposure, and only the sensor tells which. Chapter 7.
"""

from .._core import checks
from ..decision.pomdp import POMDP
from .choc_kale import ChocKale
from .sensors import bucket_chances

USER = ChocKale(beta=0.99, tau=0.1)
GAMMA, N_STATES, BUCKETS = 0.99, 201, 10


def changing_users(*, observation_noise: float = 0.15, turnover: float = 0.005) -> POMDP:
    """Return ``ChocKale(beta=0.99, tau=0.1)`` on 201 exposures, with a discount of 0.99.

    The first user has a uniformly drawn exposure. After each step, with the chance ``turnover``,
    another such user takes their place. What is seen is one of 10 equal buckets of the satisfaction
    plus Gaussian noise of deviation ``observation_noise``; the two outer ones are open-ended.

    >>> changing_users()
    POMDP(201 states, 2 actions, 10 observations, gamma=0.99)
    """
    noise = checks.number("observation_noise", observation_noise, at_least=0, at_most=1e6)
    turnover = checks.fraction("turnover", turnover)
    staying = USER.mdp(GAMMA, n_states=N_STATES)
    transitions = (1 - turnover) * staying.transitions + turnover / N_STATES

    sensor = bucket_chances(USER.satisfaction(USER.grid(N_STATES)), noise, BUCKETS)
    return POMDP(
        transitions, [sensor, sensor], staying.rewards, GAMMA, action_names=["Choc", "Kale"]
    )
