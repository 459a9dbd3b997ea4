"""What Q-learning behind a noisy sensor finds with infinite data, computed without sampling.

The learner treats its bucket ``o`` as a state. In the long run its data are those of an MDP on
buckets: draw the exposure from the behavior policy's stationary law given ``o`` and the action,
act, and read the sensor again. The expected update is zero just at the optimal Q-values of that
MDP. But a real user is not drawn afresh at every step, so these are not the values of any policy,
and what their greedy policy earns is a second computation. Chapter 3 has the proof.
"""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from .._core import Floats, Record, checks, frozen, workers
from ..decision.mdp import MDP
from ..decision.solver import evaluate, solve
from ..decision.transforms import aggregate
from ..models.choc_kale import ChocKale


@frozen
class LearningLimit(Record):
    """The table at which Q-learning's expected update is zero."""

    #: ``q[bucket, action]``. An entry that is never updated stays at 0.
    q: Floats
    #: ``rewards[bucket, action]``, the part of ``q`` that is earned within the block.
    rewards: Floats
    #: ``shares[bucket, action]``, the share of all updates that each entry gets.
    shares: Floats
    #: The observed satisfaction at the middle of each bucket.
    centers: Floats
    #: What the greedy policy earns from ``p = 0`` behind the same sensor. Choc wins a tie.
    greedy_return: float


def q_learning_limit(
    user: ChocKale,
    *,
    gamma: float = 0.99,
    observation_noise: float = 0.0,
    hold: int = 1,
    behavior_hold: int | None = None,
    buckets: int = 50,
    n_states: int = 2001,
) -> LearningLimit:
    """Return the fixed point of :func:`q_learning`, exact on a grid of ``n_states`` exposures.

    The settings that are not listed here have that function's defaults.

    >>> q_learning_limit(ChocKale(), buckets=1).q.round(3).tolist()
    [[400.0, 397.0]]
    """
    checks.instance("user", user, ChocKale)
    hold = checks.count("hold", hold)
    period = hold if behavior_hold is None else checks.count("behavior_hold", behavior_hold)
    mdp = user.mdp(gamma, n_states=n_states)
    held, sensor = aggregate(mdp, hold), _sensor(user, observation_noise, buckets, n_states)
    checks.fits("the MDP on buckets", 80 * buckets**2, "lower buckets")
    behaving = held if period == hold else aggregate(mdp, period)
    mass = _update_starts(mdp, _stationary(behaving, user.beta**period), hold, period)
    joint = mass[:, None] * sensor.T  # [action, bucket, exposure]
    shares = joint.sum(axis=2).T
    imagined = _bucket_mdp(held, sensor, joint)
    q = np.where(shares > 0, solve(imagined).q[:-1], 0)
    earned = _earned(held, sensor @ np.eye(2)[q.argmax(axis=1)])
    centers = (np.arange(len(q)) + 0.5) / len(q)
    return LearningLimit(q, imagined.rewards[:-1], shares / shares.sum(), centers, earned)


def _update_starts(mdp: MDP, law: Floats, hold: int, period: int) -> Floats:
    """``[action, exposure]``: how often an update starts there, up to a common factor.

    The behavior tosses a coin every ``period`` steps, when the exposure has the given ``law``.
    """
    mass = np.zeros((2, mdp.n_states))
    for a in (0, 1):
        now, forward = law, mdp.matrix(a).T
        for phase in range(period):
            if phase % math.gcd(hold, period) == 0:
                # A block counts if every new toss within it repeats the action.
                tosses, fewest = (phase + hold - 1) // period, (hold - 1) // period
                mass[a] += now * 0.5 ** (tosses - fewest)
            now = forward @ now
    return mass


def _bucket_mdp(held: MDP, sensor: Floats, joint: Floats) -> MDP:
    """Draw the exposure given the action and the bucket, play a block, and read the sensor."""
    totals = joint.sum(axis=2, keepdims=True)
    given = joint / np.where(totals > 0, totals, 1)
    moves = np.array([given[a] @ (held.matrix(a) @ sensor) for a in (0, 1)])
    rewards = np.einsum("aop,pa->oa", given, held.rewards)
    # An entry without data leads to an extra state that is worth nothing.
    moves = np.pad(moves, ((0, 0), (0, 1), (0, 1)))
    moves[..., -1] = ~moves.any(axis=2)
    return MDP(moves.transpose(1, 0, 2), np.pad(rewards, ((0, 1), (0, 0))), held.gamma)


def sensor_return(
    user: ChocKale,
    kale: ArrayLike,
    *,
    gamma: float = 0.99,
    observation_noise: float = 0.0,
    hold: int = 1,
    n_states: int = 2001,
) -> Floats:
    """Return the expected return from ``p = 0`` of policies that see only the noisy bucket.

    ``kale[..., bucket]`` is the probability of Kale, and the result has its leading axes.
    The sensor is that of :func:`q_learning`, and the answer is exact on the grid.

    >>> sensor_return(ChocKale(), [[0.0], [0.5], [1.0]]).round(1).tolist()
    [83.4, 250.0, 179.2]
    """
    checks.instance("user", user, ChocKale)
    kale = checks.probabilities("kale", kale, None)
    if kale.ndim == 0 or kale.size == 0:
        raise ValueError(f"kale has shape {kale.shape}; its last axis must list the buckets")
    held = aggregate(user.mdp(gamma, n_states=n_states), hold)
    sensor = _sensor(user, observation_noise, kale.shape[-1], n_states)
    policies = np.stack([1 - kale, kale], axis=-1).reshape(-1, kale.shape[-1], 2)
    returns = workers.parallel_map(
        lambda x: _earned(held, sensor @ x), list(policies), "scoring", threads=1
    )
    return np.reshape(returns, kale.shape[:-1])[()]


def _sensor(user: ChocKale, noise: float, buckets: int, n_states: int) -> Floats:
    """``[exposure, bucket]``: the law of the bucket, under noise truncated to [-1, 1]."""
    noise = checks.number("observation_noise", noise, at_least=0, at_most=1e6)
    buckets = checks.count("buckets", buckets)
    checks.fits("the sensor", 64 * buckets * n_states, "lower buckets or n_states")
    room = np.arange(1, buckets) / buckets - user.satisfaction(user.grid(n_states))[:, None]
    tail = ndtr(-1 / noise) if noise else 0.0
    below = (ndtr(room / noise) - tail) / (1 - 2 * tail) if noise else 1.0 * (room > 0)
    return np.diff(below.clip(0, 1), prepend=0, append=1).clip(0)


def _stationary(mdp: MDP, memory: float) -> Floats:
    """The long-run law of the exposure under a fair coin. The start fades by ``memory`` a step."""
    forward, law = (mdp.matrix(0) + mdp.matrix(1)).T / 2, np.full(mdp.n_states, 1 / mdp.n_states)
    steps = math.ceil(40 / (1 - memory))
    with workers.progress("mixing", steps) as advance:
        for _ in range(steps):
            law = forward @ law
            advance()
    return law


def _earned(mdp: MDP, policy: Floats) -> float:
    """The value at ``p = 0``: the middle grid point, or the mean of the two middle ones."""
    v = evaluate(mdp, policy)
    return float(v[len(v) // 2] + v[(len(v) - 1) // 2]) / 2
