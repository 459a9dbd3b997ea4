"""Bernoulli bandits with Beta priors, solved exactly on their counts. Chapter 8b.

Arm a wins with an unknown chance, drawn from Beta(α_a, β_a) independently of the other arms. A win
costs 0 and a loss 1. After w wins and l losses the posterior is Beta(α_a + w, β_a + l), so the
counts stand for the whole history. With μ_a the posterior mean, Bellman's equation is

    V(counts) = min_a  μ_a V(one more win of a) + (1 − μ_a) (1 + V(one more loss of a)).

Histories are those of ``bernoulli_bandits``: ``(0, a0, c0, 0, a1, c1, 0, ...)``.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import field
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike

from .._core import Floats, Ints, Record, checks, frozen, workers
from . import _bandit_kernels as kernels
from ._layout import collect
from .acting import Agent, Seen, as_distributions
from .family import TaskFamily
from .graph import checked_history

_CURE = "reduce steps or the arms, or raise max_bytes"


@frozen
class BetaBandit(Record):
    """Each arm's prior, ``priors[a] = (α, β)``, and the pulls. See ``beta_bandit``."""

    priors: Floats
    steps: int
    max_bytes: float

    def posterior(self, history: Sequence[int]) -> Floats:
        """Return ``[a, 2]``: each arm's α and β after ``history``.

        >>> beta_bandit([(1, 1), (1, 1)]).posterior([0, 1, 0, 0])  # arm 1 won
        array([[1., 1.],
               [2., 1.]])
        """
        seen = checked_history(history, self.steps, (1, len(self.priors), 2))
        found = self.priors.copy()
        np.add.at(found, (seen[1::3], seen[2::3]), 1)
        return found

    def losses_by_step(self, rule: Callable[[Floats, Floats], ArrayLike]) -> Floats:
        """Return ``[step]``: the exact chance that each pull loses, if ``rule`` chooses the arms.

        ``rule(alpha, beta)`` is given ``[node, a]`` twice: all the posteriors that it can reach at
        one step. It returns an arm, or a distribution over the arms, for each node.

        >>> greedy = lambda alpha, beta: (alpha / (alpha + beta)).argmax(axis=1)
        >>> beta_bandit([(1, 1), (1, 1)], steps=2).losses_by_step(greedy).round(4)
        array([0.5   , 0.4167])
        """
        n_counts, losses = self.priors.size, np.empty(self.steps)
        counts, visits = np.zeros((1, n_counts), int), np.ones((1, 1))
        for step in range(self.steps):
            posteriors = self.priors + counts.reshape(len(counts), -1, 2)
            flows = posteriors / posteriors.sum(axis=2, keepdims=True)  # [node, a, cost]
            answer = rule(posteriors[..., 0], posteriors[..., 1])
            shares = as_distributions("rule's answer", answer, flows.shape[:2])
            flows *= (visits * shares)[..., None]
            losses[step] = flows[..., 1].sum()
            if step + 1 < self.steps:
                checks.fits("one step alone", 5 * n_counts * counts.nbytes, _CURE, self.max_bytes)
                longer = counts[:, None] + np.eye(n_counts, dtype=int)
                counts, visits = collect(longer.reshape(-1, n_counts), flows.reshape(-1, 1))
        return losses


def beta_bandit(
    priors: ArrayLike, *, steps: int = 10, max_bytes: float = checks.MAX_BYTES
) -> BetaBandit:
    """A bandit whose arm a wins with a chance drawn from ``Beta(*priors[a])``. Give it to ``plan``.

    With A arms, a plan keeps a byte for each of the C(steps + 2A − 1, 2A) sets of counts. It is
    refused before any work if it would take more than ``max_bytes``.

    >>> from amplify_edu import plan
    >>> round(60 - plan(beta_bandit([(1, 1), (1, 1)], steps=60)).objective, 9)  # the wins
    38.562343247
    """
    return BetaBandit(
        _parameters("priors", priors, ("arms", 2)),
        checks.count("steps", steps),
        checks.number("max_bytes", max_bytes, above=0),
    )


def _parameters(name: str, values: ArrayLike, shape: tuple[str, int] | None = None) -> Floats:
    result = checks.array(name, values, shape)
    checks.require(name, result, (result > 0) & (result < 1e300), "above 0 and below 1e300")
    return result


@frozen
class BanditPolicy(Agent):
    """The Bayes-optimal policy of a Beta bandit. Call it with a history.

    It is deterministic: of several best arms it always takes the same.
    """

    bandit: BetaBandit
    #: The kernels' table, and the best arm at each node of each step.
    _ways: Ints
    _arms: list[Ints]

    def __call__(self, history: Sequence[int]) -> Floats:
        """Return the probability of each arm after ``history``."""
        sizes = 1, len(self.bandit.priors), 2
        return self._answer(checked_history(history, self.bandit.steps - 1, sizes))

    # The memory is the counts: the wins and the losses of each arm in turn.

    def _first(self, state: int) -> Seen:
        return (0,) * self.bandit.priors.size

    def _next(self, memory: Seen, move: Seen) -> Seen:
        counts = list(memory)
        counts[2 * move[0] + move[1]] += 1
        return tuple(counts)

    def _act(self, memory: Seen) -> Floats:
        arm = self._arms[sum(memory)][kernels.node_of(memory, self._ways)]
        return np.eye(1, len(self.bandit.priors), int(arm))[0]

    def _suits(self, family: TaskFamily) -> bool:
        return family._speaks(len(self.bandit.priors), [0, 1], self.bandit.steps)


@frozen
class BanditPlan(Record):
    """What ``plan`` finds for a Beta bandit."""

    #: The expected number of losses, under the prior.
    objective: float
    policy: BanditPolicy = field(repr=False)


def plan_on_counts(bandit: BetaBandit) -> BanditPlan:
    """Backward induction, which keeps the values of one step at a time."""
    steps, n_counts = bandit.steps, bandit.priors.size
    kind = np.min_scalar_type(len(bandit.priors))
    n_nodes = math.comb(steps + n_counts - 1, n_counts)
    widest = math.comb(steps + n_counts - 1, steps)
    checks.fits(
        "the plan", min(kind.itemsize * n_nodes + 8 * widest, 1e300), _CURE, bandit.max_bytes
    )
    ways, values = kernels.count_ways(n_counts, steps), np.zeros(widest)
    arms = np.split(np.empty(n_nodes, kind), ways[-1, : steps - 1].cumsum())
    with workers.progress("Planning", n_nodes) as advance:
        for step in reversed(range(steps)):
            kernels.back_up(bandit.priors, ways, step, values, arms[step])
            advance(len(arms[step]))
    return BanditPlan(float(values[0]), BanditPolicy(bandit, ways, arms))


def gittins_index(alpha: ArrayLike, beta: ArrayLike, gamma: float) -> float | Floats:
    """The Gittins index of an arm with the posterior Beta(α, β), at the discount ``gamma``.

    It is the best ratio of discounted wins to discounted pulls, over all ways to pull the arm at
    least once and then stop at a time τ that depends on what it showed:

        max_τ  E[Σ_{t<τ} γ^t μ_t] / E[Σ_{t<τ} γ^t].

    ``alpha`` and ``beta`` may be arrays. The result is within 1e-9. The work grows like
    1/(1 − γ)², and ``gamma`` may be at most 0.999.

    >>> gittins_index([1, 2, 1], [1, 1, 2], 0.9).round(4)
    array([0.7029, 0.8001, 0.5001])
    """
    gamma = checks.number("gamma", gamma, at_least=0, at_most=0.999)
    # Stopping by then at the latest lowers the ratio by at most γ^depth / (1 − γ).
    depth = math.ceil(math.log(1e-9 * (1 - gamma), gamma)) if gamma else 1
    arms = _parameters("alpha", alpha), _parameters("beta", beta)
    index = cache(partial(kernels.best_ratio, gamma=gamma, depth=depth))  # arrays repeat their arms
    return checks.float_or_array(np.vectorize(index, "d")(*arms))
