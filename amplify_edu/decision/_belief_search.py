"""Choose the beliefs at which to back up a POMDP's bounds, within limits on work and memory."""

import numpy as np

from .._core import Floats, Ints, checks, workers
from ._belief_kernels import MAX_DEPTH, Bounds, Model, Vectors, bounds_at, trial
from .belief_bounds import longer_plans
from .mdp import MDP
from .pomdp import POMDP, next_beliefs
from .pooling import distinct
from .solver import solve

DEFAULT_WORK = 4e9
#: What it takes to call a kernel, and the most work in one call, so that it can be interrupted.
WORK_TO_CALL, WORK_PER_CALL = 100_000, 5e8


def pack(plans: Floats, actions: Ints, informed: Floats, slopes: Floats) -> Bounds:
    """Lay out plans ``[i, s]`` with their actions, upper Q-values ``[s, a]`` and points."""

    def listed(rows: Floats) -> Vectors:
        return Vectors(rows.T.copy(), np.resize(actions, len(rows)), np.array([len(rows)]))

    return Bounds(listed(plans), listed(informed.T), listed(slopes), informed.max(axis=1))


def unroll(pomdp: POMDP, roots: Floats, horizon: int) -> list[Bounds]:
    """List the reachable beliefs step by step, then find each one's best plan, last step first.

    Return the bounds for each step, and zeros for the end.
    """
    n, size = pomdp.n_states, 0
    levels = [roots]
    children = []  # for each level, [belief, a, z]: the posterior's number in the next level
    with workers.progress("solving", 2 * horizon - 1) as advance:
        for step in range(1, horizon):
            size += 8 * len(levels[-1]) * (pomdp.observations.size // n + 4 * n)
            needed = size + 48 * len(levels[-1]) * pomdp.observations.size
            checks.fits("the tree of beliefs", needed, f"use a horizon of at most {step}, or none")
            chances, posteriors = next_beliefs(pomdp, levels[-1])
            possible = posteriors[chances > 0]
            first, group = distinct(possible.round(13))
            levels.append(possible[first])
            children.append(np.zeros(chances.shape, np.int64))  # any plan suits an impossible z
            children[-1][chances > 0] = group
            advance()
        children.append(np.zeros((1, pomdp.n_actions, pomdp.n_observations), np.int64))
        plans, informed = np.zeros((1, n)), np.zeros_like(pomdp.rewards)
        stages = [pack(plans, np.zeros(1, np.int64), informed, plans[:0])]
        for beliefs in reversed(levels):
            choices = longer_plans(pomdp, plans[children.pop()])  # [belief, a, s]
            q = np.vecdot(choices, beliefs[:, None])
            actions = q.argmax(axis=1)
            plans = np.take_along_axis(choices, actions[:, None, None], axis=1)[:, 0]
            informed = pomdp.rewards + pomdp.gamma * pomdp.transitions @ informed.max(axis=1)
            drops = beliefs @ informed.max(axis=1) - q.max(axis=1)
            with np.errstate(all="ignore"):
                slopes = (drops[:, None] / beliefs)[drops > 0]
            kept, _ = distinct(plans)
            stages.append(pack(plans[kept], actions[kept], informed, slopes))
            advance()
    return stages[::-1]


def search(pomdp: POMDP, roots: Floats, tol: float, budget: float) -> tuple[Bounds, float]:
    """Tighten the bounds until the gap at every root is within ``tol`` or the budget is spent.

    Return the bounds and their largest gap at a root.
    """
    mdp = MDP(pomdp.transitions, pomdp.rewards, pomdp.gamma)
    n, actions = pomdp.n_states, np.arange(pomdp.n_actions)
    rows = mdp._stacked
    model = Model(
        rows.indptr, rows.indices, rows.data, pomdp.observations, pomdp.rewards, pomdp.gamma
    )
    rng = np.random.default_rng(0)
    gaps = np.full(len(roots), np.inf)  # each as last measured, since a gap can only shrink
    with workers.progress("searching beliefs", int(budget)) as advance:
        # The first plans repeat one action forever.
        blind = [
            solve(MDP(pomdp.transitions[:, [a]], mdp.rewards[:, [a]], mdp.gamma)) for a in actions
        ]
        plans = np.array([solution.v - solution.error_bound for solution in blind])
        informed = _informed_bound(pomdp, mdp, tol, min(budget, DEFAULT_WORK) / 5)
        bounds = pack(plans, actions, informed, plans[:0])
        while True:
            root = gaps.argmax()
            lower, upper, _ = bounds_at(bounds, roots[root])
            gaps[root] = gap = upper - lower
            if gap < gaps.max():
                continue
            size = max(bounds.plans.size[0], bounds.points.size[0]) + 2 * MAX_DEPTH
            if gap <= tol or budget <= 0 or 32 * n * size > checks.MAX_BYTES:
                return bounds, gap
            bounds = bounds._replace(
                plans=_with_room(bounds.plans), points=_with_room(bounds.points)
            )
            draws = rng.random(MAX_DEPTH)
            allowed = min(budget - WORK_TO_CALL, WORK_PER_CALL)
            work = WORK_TO_CALL + trial(model, bounds, roots[root], gap / 2, allowed, draws)
            advance(int(min(work, budget)))
            budget -= work


def _informed_bound(pomdp: POMDP, mdp: MDP, tol: float, budget: float) -> Floats:
    """Return the fast informed bound (Hauskrecht, 2000): the agent sees each state one step late.

    Starting from the MDP's Q*, every iterate is an upper bound, so it may stop at any time.
    """
    n, n_actions = mdp.rewards.shape
    visible, matrices = solve(mdp), [mdp.matrix(a) for a in range(n_actions)]
    q = visible.q + visible.error_bound
    work = (1e5 + 4 * mdp._stacked.nnz * n_actions) * pomdp.n_observations
    for _ in range(int(budget / work)):
        previous, q = q, pomdp.rewards.copy()
        for a, matrix in enumerate(matrices):
            seen = (pomdp.observations[a, :, :, None] * previous[:, None]).reshape(n, -1)
            future = (matrix @ seen).reshape(n, -1, n_actions)
            q[:, a] += pomdp.gamma * future.max(axis=2).sum(axis=1)
        if (previous - q).max() <= tol:
            break
    return q


def _with_room(vectors: Vectors) -> Vectors:
    """Make room for what one trial can add: a vector for each belief, and for each corner."""
    table, actions, size = vectors
    if size[0] + 2 * MAX_DEPTH <= len(actions):
        return vectors
    more = 0, 3 * MAX_DEPTH
    return Vectors(np.pad(table, [(0, 0), more]), np.pad(actions, more), size)
