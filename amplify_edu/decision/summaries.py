"""Build finite summaries of a history, and measure them. :mod:`.pooling` has the mathematics."""

import math
from collections.abc import Callable, Hashable
from itertools import compress, product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._core import Floats, Ints, Record, checks, frozen, workers
from . import bayes, pooling
from .mdp import MDP
from .pomdp import POMDP, next_beliefs
from .pooling import Histories
from .solver import evaluate, solve

_MAX_MEMORIES = 20_000
#: The most numbers that one step may take in bounding the histories that were not listed.
_MAX_COVER = 1_000_000


@frozen
class Summary(Record):
    """A memory that starts at 0 and moves to ``successors[m, a, z]``; ``labels[m]`` describes it.

    >>> from amplify_edu import tiger
    >>> Summary.last_observation(tiger()).labels
    ((), ('growl-left',), ('growl-right',))
    """

    successors: Ints
    labels: tuple[Any, ...]

    def __init__(self, successors: ArrayLike, *, labels: Any = None) -> None:
        size = len(checks.array("successors", successors, ("memories", "actions", "observations")))
        labels = range(size) if labels is None else labels
        if not np.iterable(labels) or len(labels := tuple(labels)) != size:
            raise ValueError(f"labels must be a list with one entry for each of {size} memories")
        successors = checks.indices("successors", successors, None, size)
        vars(self).update(successors=successors, labels=labels)
        self.__post_init__()

    @classmethod
    def last_observation(cls, pomdp: POMDP) -> Self:
        """Remember the last observation and nothing else."""
        return cls.window(pomdp, 1, actions=False)

    @classmethod
    def window(
        cls, pomdp: POMDP, length: int, *, actions: bool = True, observations: bool = True
    ) -> Self:
        """Remember the last ``length`` steps: their actions, their observations or both."""
        checks.instance("pomdp", pomdp, POMDP)
        events = [
            tuple(compress(event, (actions, observations)))
            for event in product(pomdp.action_names, pomdp.observation_names)
        ]
        kept = len(events[0]) * checks.count("length", length, at_least=0, at_most=1000)

        def step(past: tuple[str, ...]) -> list[tuple[str, ...]]:
            return [(past + event)[-kept:] if kept else () for event in events]

        successors, labels = _explore(pomdp, (), step, tuple, "use a shorter window")
        return cls(successors, labels=labels)

    @classmethod
    def rounded_belief(cls, pomdp: POMDP, parts: int) -> Self:
        """Run the Bayes filter, but round the belief to multiples of ``1 / parts`` at each step."""
        checks.instance("pomdp", pomdp, POMDP)
        parts = checks.count("parts", parts, at_most=1e9)

        def rounded(beliefs: Floats) -> Floats:
            # Round down, then give the parts left over to the largest remainders.
            whole, remainders = np.divmod((beliefs * parts).round(9), 1)
            ranks = np.argsort(np.argsort(-remainders.round(9), kind="stable"))
            return (whole + (ranks < parts - whole.sum(axis=-1, keepdims=True))) / parts

        # Rounding can rule out the true state. After an observation that then seems impossible,
        # the filter begins again from a uniform belief.
        n = pomdp.n_states
        _, restarts = bayes.update(np.eye(n), pomdp.observations, np.ones(n))

        def step(belief: Floats) -> Floats:
            return rounded(_posteriors(pomdp, belief, restarts))

        successors, beliefs = _explore(pomdp, rounded(pomdp.start), step, bytes, "use fewer parts")
        return cls(successors, labels=[tuple(b.tolist()) for b in beliefs])

    def __repr__(self) -> str:
        return f"Summary({len(self.labels)} memories)"


@frozen
class SummaryLearner(Record):
    """The limit of a learner that takes a summary for the state."""

    #: What its greedy policy really earns from the start, and what it expects to earn.
    value: float
    promised: float
    #: Its Q-values ``[m, a]`` and greedy actions ``[m]``.
    q: Floats
    policy: Ints
    #: The pooled belief ``[m, s]``, and the share of the data at each memory.
    pooled: Floats
    visits: Floats


@frozen
class Sufficiency(Record):
    """How far a summary is from sufficient, over the histories of at most ``depth`` steps."""

    #: The largest and the visit-weighted mean distance. The true epsilon is at least ``epsilon``.
    epsilon: float
    mean: float
    depth: int
    #: Eqs. 3 and 2, at an epsilon that covers the longer histories too.
    q_error_bound: float
    loss_bound: float
    #: The belief ``[i, s]`` and the memory ``[i]`` of the histories, without repeats.
    beliefs: Floats
    memories: Ints


def belief_mdp(pomdp: POMDP) -> tuple[MDP, Floats]:
    """Return the MDP on the beliefs reachable from the start, and those beliefs, the start first.

    Beliefs that agree to nine decimals become one state. Past 20,000 states it is refused: most
    POMDPs need :func:`solve_pomdp`, or :meth:`Summary.rounded_belief`.

    >>> from amplify_edu import tiger
    >>> mdp, beliefs = belief_mdp(tiger())
    >>> round(float(solve(mdp).v[0]), 6)
    19.371368
    """
    checks.instance("pomdp", pomdp, POMDP)
    successors, found = _explore(
        _discounted(pomdp),
        pomdp.start,
        lambda belief: _posteriors(pomdp, belief),
        lambda belief: bytes(belief.round(9)),
        "use solve_pomdp",
    )
    beliefs = np.array(found)
    return pooling.believed_mdp(pomdp, successors, beliefs), beliefs


def learn_from_summary(
    pomdp: POMDP, summary: Summary, *, behavior: ArrayLike | None = None
) -> SummaryLearner:
    """Compute what a learner on ``summary`` converges to, and what its policy really earns.

    The data come from ``behavior[a]`` or ``behavior[m, a]``, uniform by default, which must try
    every action. Nothing is sampled: memory and hidden state together form a finite MDP.

    >>> from amplify_edu import tiger
    >>> round(learn_from_summary(tiger(), Summary.last_observation(tiger())).value, 6)
    -20.0
    """
    chances = _behavior(pomdp, summary, behavior)
    checks.require("behavior", chances, chances > 0, "above 0, or that action is never learned")
    world = _true_mdp(pomdp, summary)
    pooled, visits = pooling.pool(pomdp, world, chances)
    learned = solve(pooling.believed_mdp(pomdp, summary.successors, pooled))
    truth = evaluate(world, np.repeat(learned.policy, pomdp.n_states))
    value = float(truth[: pomdp.n_states] @ pomdp.start)
    return SummaryLearner(value, float(learned.v[0]), learned.q, learned.policy, pooled, visits)


def sufficiency(
    pomdp: POMDP, summary: Summary, depth: int, *, behavior: ArrayLike | None = None
) -> Sufficiency:
    """Measure epsilon over every history of at most ``depth`` steps that ``behavior`` can produce.

    ``behavior`` is as in :func:`learn_from_summary`, but may leave actions out. The two bounds
    are then ``inf``, since they need the histories of every policy. Otherwise they hold at any
    ``depth``, and a greater one tends to tighten them.

    >>> from amplify_edu import tiger
    >>> round(sufficiency(tiger(), Summary.window(tiger(), 1), depth=20).epsilon, 6)
    0.85
    """
    chances = _behavior(pomdp, summary, behavior)
    depth = checks.count("depth", depth, at_least=0, at_most=10_000)
    pooled, visits = pooling.pool(pomdp, _true_mdp(pomdp, summary), chances)
    levels = [Histories(np.zeros(1, np.int64), pomdp.start[None], np.ones(1))]
    size = 0
    with workers.progress("listing histories", depth) as advance:
        for step in range(depth):
            size += 40 * (levels[-1].beliefs.size + len(levels[-1].weights))
            needed = max(size, 48 * len(levels[-1].weights) * pomdp.observations.size)
            checks.fits("the histories", needed, f"use a depth of at most {step}")
            levels.append(levels[-1].extended(pomdp, summary.successors, chances))
            advance()
    listed = Histories(*map(np.concatenate, zip(*levels, strict=True))).merged()
    distances = listed.distances(pooled)
    epsilon, mean = float(distances.max()), float(np.average(distances, weights=listed.weights))
    delta, steps = math.inf, 1 / (1 - pomdp.gamma)
    if chances.all():
        unlisted = _beyond(pomdp, summary, chances, pooled, visits, depth)
        delta = max(epsilon, unlisted) * float(np.ptp(pomdp.rewards)) * steps**2
    return Sufficiency(
        epsilon, mean, depth, delta, 2 * delta * steps, listed.beliefs, listed.memories
    )


def _beyond(
    pomdp: POMDP, summary: Summary, behavior: Floats, pooled: Floats, visits: Floats, depth: int
) -> float:
    """Bound the distance from its pooled belief of every history of more than ``depth`` steps.

    Its belief is a mixture of those that it would have, had the agent been told the state some
    steps ago. The distance is convex, so it is largest at one of them.
    """
    memories, states = np.nonzero(visits[:, None] * pooled)
    most = _MAX_COVER / pomdp.observations.size
    if len(states) > most:
        return 1.0
    told = Histories(memories, np.eye(pomdp.n_states)[states], visits[memories])
    steps = 1 + depth // 2  # any number up to depth + 1 would do, and more are tighter but slower
    with workers.progress("bounding longer histories", steps) as advance:
        for _ in range(steps):
            told = told.extended(pomdp, summary.successors, behavior)
            advance()
            if len(told.weights) > most:
                break
    return float(told.distances(pooled).max())


def _true_mdp(pomdp: POMDP, summary: Summary) -> MDP:
    entries = len(summary.labels) * np.count_nonzero(pomdp.transitions) * pomdp.n_observations
    checks.fits("memory and state together", 64 * float(entries), "use a smaller summary")
    return pooling.true_mdp(pomdp, summary.successors)


def _discounted(pomdp: POMDP) -> POMDP:
    if pomdp.gamma == 1:
        raise ValueError("the discount is 1; lower it with dataclasses.replace(pomdp, gamma=...)")
    return pomdp


def _explore(
    pomdp: POMDP, first: Any, step: Callable[[Any], Any], key: Callable[[Any], Hashable], cure: str
) -> tuple[Ints, list[Any]]:
    """Number the memories reachable from ``first``; ``step`` lists one for each (a, z)."""
    found, numbers, successors = [first], {key(first): 0}, []
    with workers.progress("listing memories") as advance:
        for memory in found:  # the list grows while it is read
            for successor in step(memory):
                successors.append(numbers.setdefault(key(successor), len(found)))
                if len(numbers) > len(found):
                    found.append(successor)
            if len(found) > _MAX_MEMORIES:
                raise ValueError(f"there are over {_MAX_MEMORIES:,} memories to list; {cure}")
            checks.fits("the memories", 8 * len(found) * pomdp.observations.size, cure)
            advance()
    return np.reshape(successors, (len(found), pomdp.n_actions, -1)), found


def _posteriors(pomdp: POMDP, belief: Floats, restarts: Floats | float = 0) -> Floats:
    """List the posterior for each (a, z). An impossible z gives its restart, or else ``belief``."""
    _, posteriors = next_beliefs(pomdp, belief)
    for fallback in (restarts, belief):
        posteriors = np.where(posteriors.any(axis=2, keepdims=True), posteriors, fallback)
    return posteriors.reshape(-1, len(belief))


def _behavior(pomdp: POMDP, summary: Summary, behavior: ArrayLike | None) -> Floats:
    """Check the arguments, and return the behavior policy as ``[m, a]``."""
    checks.instance("pomdp", pomdp, POMDP)
    checks.instance("summary", summary, Summary)
    checks.number("pomdp.gamma", _discounted(pomdp).gamma, above=0)
    shape = (len(summary.labels), pomdp.n_actions, pomdp.n_observations)
    if summary.successors.shape != shape:
        got = summary.successors.shape
        raise ValueError(f"summary.successors has shape {got}; this POMDP needs {shape}")
    if behavior is None:
        return np.full(shape[:2], 1 / pomdp.n_actions)
    wanted = shape[:2] if checks.array("behavior", behavior).ndim > 1 else shape[1:2]
    return np.broadcast_to(checks.distributions("behavior", behavior, wanted), shape[:2])
