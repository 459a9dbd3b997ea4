"""The compiled form of :mod:`.belief_bounds`. It also drops what a backup makes redundant.

A point ``p`` of the sawtooth, whose value lies ``drop`` below the corners' chord, is stored as the
vector ``slopes = drop / p``. It lowers the bound at belief ``b`` by ``min_s b[s] * slopes[s]``. So
among points, as among alpha vectors, one that is no larger than another at any state can go.

The kernels that Python calls return only numbers, since numba cannot hand back an array safely
while an interrupt is pending.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import Floats, Ints
from .._core.jit import kernel

MAX_DEPTH = 1000


class Model(NamedTuple):
    """A POMDP, with its stacked transitions as compressed rows."""

    starts: NDArray[np.int32]
    targets: NDArray[np.int32]
    chances: Floats
    observations: Floats
    rewards: Floats
    gamma: float


class Vectors(NamedTuple):
    """A growing list of vectors. They are columns, so that the inner loops run along memory."""

    table: Floats  # [s, i]
    actions: Ints  # [i]: a plan's first action
    size: Ints  # its one entry counts the columns in use


class Bounds(NamedTuple):
    """Both bounds on the optimal value."""

    plans: Vectors  # the best of these alpha vectors is the lower bound
    informed: Vectors  # the best of these, one for each action, is an upper bound
    points: Vectors  # the slopes of the sawtooth, which is another upper bound
    corners: Floats  # [s]: the sawtooth where the state is known


@kernel
def best(vectors: Vectors, belief: Floats) -> tuple[float, Any]:
    """Return the highest value of any of the vectors at ``belief``, and that vector's number."""
    values = np.zeros(vectors.size[0])
    for s in range(len(belief)):
        weight, row = belief[s], vectors.table[s]
        if weight > 0:
            for i in range(len(values)):
                values[i] += weight * row[i]
    highest = values.argmax()
    return values[highest], highest


@kernel
def bounds_at(bounds: Bounds, belief: Floats) -> tuple[float, float, int]:
    """Return the lower bound, the upper bound and the best plan. They scale with the belief."""
    drops = np.full(bounds.points.size[0], np.inf)
    chord = deepest = 0.0
    for s in range(len(belief)):
        weight, slopes = belief[s], bounds.points.table[s]
        chord += weight * bounds.corners[s]
        for j in range(len(drops)):
            drop = weight * slopes[j]  # NaN where both beliefs are 0, which then sets no limit
            drops[j] = drop if drop < drops[j] else drops[j]
    for drop in drops:
        deepest = max(deepest, drop)
    lower, plan = best(bounds.plans, belief)
    return lower, min(chord - deepest, best(bounds.informed, belief)[0]), plan


@kernel
def _look_ahead(model: Model, bounds: Bounds, belief: Floats) -> Any:
    """Apply eq. 1 to both bounds.

    Return each action's lower and upper Q-value; for each (a, z), the chances Pr(z, s'), the gap
    between the bounds there and the best plan; and the work that this took.
    """
    starts, targets, chances, observations, rewards, gamma = model
    n_actions, n, n_observations = observations.shape
    lower_q, upper_q = np.zeros(n_actions), np.zeros(n_actions)
    joint = np.zeros((n_actions, n_observations, n))
    gaps = np.zeros((n_actions, n_observations))
    plans = np.zeros(gaps.shape, np.int64)
    work = 4000 + 4 * len(chances) + 8 * joint.size
    for a in range(n_actions):
        predicted = np.zeros(n)
        for s in range(n):
            lower_q[a] += belief[s] * rewards[s, a]
            for e in range(starts[s * n_actions + a], starts[s * n_actions + a + 1]):
                predicted[targets[e]] += belief[s] * chances[e]
        upper_q[a] = lower_q[a]
        for z in range(n_observations):
            for t in range(n):
                joint[a, z, t] = predicted[t] * observations[a, t, z]
            if joint[a, z].sum() > 0:
                lower, upper, plans[a, z] = bounds_at(bounds, joint[a, z])
                lower_q[a] += gamma * lower
                upper_q[a] += gamma * upper
                gaps[a, z] = upper - lower
                work += (n + 4) * (bounds.plans.size[0] + bounds.points.size[0])
    return lower_q, upper_q, joint, gaps, plans, work


@kernel
def trial(
    model: Model, bounds: Bounds, root: Floats, target: float, budget: float, draws: Floats
) -> int:
    """Walk from ``root`` to where the gap is small enough, then back up. Return the work."""
    path, spent = [root], 0
    while len(path) < MAX_DEPTH and 2 * spent < budget and model.gamma > 0:
        _, upper_q, joint, gaps, _, work = _look_ahead(model, bounds, path[-1])
        spent += work
        target /= model.gamma
        # Take the most hopeful action, and draw an observation by its gap beyond the target.
        # Always taking the largest would circle through the same few beliefs.
        a, total = upper_q.argmax(), 0.0
        cumulative = np.zeros(gaps.shape[1])
        for z in range(len(cumulative)):
            total += max(gaps[a, z] - target * joint[a, z].sum(), 0.0)
            cumulative[z] = total
        if total == 0:
            break
        posterior = joint[a, (cumulative < (1 - draws[len(path)]) * total).sum()]
        posterior *= posterior > 1e-14 * posterior.sum()  # no slow subnormal numbers
        path.append(posterior / posterior.sum())
    while path:
        belief = path.pop()
        if len(path) % 4 == 0:  # every point leans on the corners, so they must come down too
            corner = np.zeros(len(belief))
            corner[belief.argmax()] = 1.0
            spent += back_up(model, bounds, corner)
        spent += back_up(model, bounds, belief)
    return spent


@kernel
def back_up(model: Model, bounds: Bounds, belief: Floats) -> int:
    """Add the best plan at ``belief`` and its upper bound, where they gain. Return the work."""
    starts, targets, chances, observations, rewards, gamma = model
    n_actions, n, n_observations = observations.shape
    lower_q, upper_q, _, _, plans, work = _look_ahead(model, bounds, belief)
    lower, upper, _ = bounds_at(bounds, belief)
    a = lower_q.argmax()
    if lower_q[a] > lower:
        on_arrival, plan = np.zeros(n), rewards[:, a].copy()
        for t in range(n):
            for z in range(n_observations):
                on_arrival[t] += observations[a, t, z] * bounds.plans.table[t, plans[a, z]]
        for s in range(n):
            for e in range(starts[s * n_actions + a], starts[s * n_actions + a + 1]):
                plan[s] += gamma * chances[e] * on_arrival[targets[e]]
        work += _add(bounds.plans, plan, a)
    value, likeliest = upper_q[upper_q.argmax()], belief.argmax()
    if value < upper:
        drop = (belief * bounds.corners).sum() - value
        if (belief > 0).sum() > 1:
            work += _add(bounds.points, drop / belief, a)
        else:  # a corner comes down, and every point keeps its value, rounded to the safe side
            bounds.corners[likeliest] = value
            slopes = bounds.points.table
            for j in range(bounds.points.size[0]):
                left = max(1 - 1e-15 - drop / slopes[likeliest, j], 1e-300)
                for s in range(n):
                    slopes[s, j] *= left
    return work + (n + 12) * (bounds.plans.size[0] + bounds.points.size[0])


@kernel
def _add(vectors: Vectors, new: Floats, action: int) -> int:
    """Add a vector, drop those that are nowhere larger, and return the work.

    To drop a plan that is larger somewhere could make the policy fall short of the lower bound.
    """
    table, actions, size = vectors
    work = 0
    for i in range(size[0] - 1, -1, -1):
        s = 0
        while s < len(new) and table[s, i] <= new[s]:
            s += 1
        work += 4 * s
        if s == len(new):  # the last vector takes its place
            size[0] -= 1
            actions[i] = actions[size[0]]
            for s in range(len(new)):
                table[s, i] = table[s, size[0]]
    for s in range(len(new)):  # a slice assignment would take seconds longer to compile
        table[s, size[0]] = new[s]
    actions[size[0]] = action
    size[0] += 1
    return work
