"""A finite family of tasks, and a prior over them.

Nature draws task m with probability ``weights[m]`` and keeps it secret. The first state is drawn
from ``initial[m]``. In state ``s``, action ``a`` costs ``cost_values[c]`` and leads to state ``t``
with probability ``outcomes[m, s, a, c, t]``. The agent sees ``c`` and ``t``, and minimizes its
expected total cost over ``steps`` decisions, the paper's T + 1. After every ``episode_length``
decisions the next state is drawn from ``initial[m]`` instead; the task and the memory stay.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core import Floats, Ints, checks, frozen
from . import _planning_kernels as kernels
from ._graph_kernels import build
from ._layout import Dynamics, SparseOutcomes, lay_out, sparse_outcomes
from .graph import HistoryGraph, normalized

_SETTINGS = ("steps", "weights", "episode_length", "merge", "max_bytes")


@frozen
class TaskFamily:
    """Tasks from ``initial[m, s]``, ``outcomes[m, s, a, c, s']`` and ``cost_values[c]``.

    ``weights`` is rescaled to sum to 1 and is uniform by default. A task of weight 0 is never
    sampled, but a policy can be tested on it. With ``merge=False`` the graph is the plain tree,
    one node for each history. A graph is refused if it and one plan on it would take more than
    ``max_bytes``. Likelihoods merge if they are proportional within the rounding of the given
    arrays. Single precision that was converted to double merges less, and gives the same plans.

    >>> coins = [[[[[0.8], [0.2]]]], [[[[0.2], [0.8]]]]]
    >>> TaskFamily([[1], [1]], coins, cost_values=[0, 1], steps=4)
    TaskFamily(2 tasks, 1 states, 1 actions, 4 steps)
    """

    initial: Floats
    cost_values: Floats
    steps: int
    weights: Floats
    episode_length: int | None
    merge: bool
    max_bytes: float
    _outcomes: SparseOutcomes

    def __init__(
        self,
        initial: ArrayLike,
        outcomes: ArrayLike | SparseOutcomes,
        cost_values: ArrayLike,
        *,
        steps: int = 10,
        weights: ArrayLike | None = None,
        episode_length: int | None = None,
        merge: bool = True,
        max_bytes: float = checks.MAX_BYTES,
    ) -> None:
        # The library's own families come sparse, and checked.
        if not isinstance(outcomes, SparseOutcomes):
            initial = checks.distributions("initial", initial, ("tasks", "states"))
            n_costs = len(checks.array("cost_values", cost_values, ("costs",)))
            shape = (*initial.shape, "actions", n_costs, initial.shape[1])
            dense = checks.distributions("outcomes", outcomes, shape, axes=2)
            outcomes = sparse_outcomes(dense, merge_tolerance(outcomes))
        initial, cost_values = np.asarray(initial), np.array(cost_values, dtype=float)
        n = len(initial)
        weights = np.full(n, 1 / n) if weights is None else normalized("weights", weights, n)
        for array in (initial, cost_values, weights):
            array.setflags(write=False)
        if episode_length is not None:
            episode_length = checks.count("episode_length", episode_length)
        checks.instance("merge", merge, bool)
        vars(self).update(
            initial=initial,
            cost_values=cost_values,
            steps=checks.count("steps", steps),
            weights=weights,
            episode_length=episode_length,
            merge=merge,
            max_bytes=checks.number("max_bytes", max_bytes, above=0),
            _outcomes=outcomes,
        )
        if min(steps, episode_length or steps) > outcomes.horizon:
            raise ValueError(
                f"steps is {steps}, and these tasks were built for episodes of at most "
                f"{outcomes.horizon:g}; build them again with more steps"
            )

    def replace(self, **changes: Any) -> "TaskFamily":
        """Return the same tasks with other keyword arguments. New weights alone keep the graph."""
        for name in changes.keys() - _SETTINGS:
            raise ValueError(f"{name} cannot be replaced; choose from {', '.join(_SETTINGS)}")
        other = self._derive(self.initial, self._outcomes, self.cost_values, **changes)
        if "graph" in vars(self) and changes.keys() <= {"weights"}:
            vars(other)["graph"] = self.graph
        return other

    def _derive(self, *tasks: Any, **changes: Any) -> "TaskFamily":
        """Build a family of other tasks with this one's settings."""
        settings = {name: getattr(self, name) for name in _SETTINGS}
        return TaskFamily(*tasks, **settings | changes)

    def _only(self, tasks: Ints) -> "TaskFamily":
        """The family of just these tasks, with equal weights. It keeps this one's list of moves."""
        outcomes = self._outcomes._replace(chances=self._outcomes.chances.take(tasks, axis=1))
        other = self._derive(self.initial[tasks], outcomes, self.cost_values, weights=None)
        vars(other)["_dynamics"] = self._dynamics.only(tasks)
        return other

    def _speaks(self, n_actions: int, cost_values: ArrayLike, steps: int) -> bool:
        """Whether a policy made for these actions, costs and steps can act in this family."""
        same = self.n_actions == n_actions and np.array_equal(self.cost_values, cost_values)
        return same and self.steps <= steps

    @property
    def n_tasks(self) -> int:
        """The number of tasks, K."""
        return self.initial.shape[0]

    @property
    def n_states(self) -> int:
        """The number of states."""
        return self.initial.shape[1]

    @property
    def n_actions(self) -> int:
        """The number of actions."""
        return int(self._outcomes.moves[-1, 1]) + 1

    @property
    def outcomes(self) -> Floats:
        """A dense copy, ``[m, s, a, c, s']``."""
        shape = (self.n_tasks, self.n_states, self.n_actions, len(self.cost_values), self.n_states)
        size = 8 * np.prod(shape, dtype=float)
        checks.fits("dense outcomes", size, "use fewer tasks, states or costs", self.max_bytes)
        dense = np.zeros(shape)
        dense[:, *self._outcomes.moves.T] = self._outcomes.chances.T
        return dense

    @cached_property
    def graph(self) -> HistoryGraph:
        """The graph of histories. It is built on first use and then kept."""
        least = 16 * self.steps * (self.n_tasks + 1)
        checks.fits("one history alone", least, "reduce steps or raise max_bytes", self.max_bytes)
        nodes = build(self._dynamics, self.merge, self._outcomes.tolerance, self.max_bytes)
        return HistoryGraph(self._dynamics, nodes, self.cost_values)

    @cached_property
    def _dynamics(self) -> Dynamics:
        return lay_out(
            self.initial, self._outcomes, self.cost_values, self.steps, self.episode_length
        )

    @cached_property
    def _optimal_losses(self) -> Floats:
        """``[m]``: the losses of the Bayes-optimal policy, which every regret is measured from."""
        best = kernels.optimize(self.graph, self.weights, 0.0)
        return kernels.follow(self.graph, best.policy).losses

    def sample(self, size: int, *, seed: int | np.random.Generator | None = None) -> Ints:
        """Draw ``size`` tasks from the prior, and count how often each came up.

        With no ``seed``, every call draws afresh. To repeat an experiment that needs several
        samples, give them all one generator: the same number twice gives the same sample twice.

        >>> from amplify_edu import sticky_doors
        >>> doors, rng = sticky_doors(), np.random.default_rng(0)
        >>> training, held_out = doors.sample(100, seed=rng), doors.sample(100, seed=rng)
        >>> int(training.sum()), bool((training == held_out).all())
        (100, False)
        """
        size = checks.count("size", size, at_most=2**62)
        return checks.generator(seed).multinomial(size, self.weights)

    @property
    def history_ratio(self) -> float:
        """The least D of Assumption 12.2: the largest ratio of two tasks' likelihoods."""
        with np.errstate(over="ignore"):
            return float(np.exp(-self.graph._nodes.log_likelihood.min()))

    @property
    def step_ratio(self) -> float:
        """The paper's q: how much likelier one task can make a single outcome than another."""
        chances = self._outcomes.chances
        with np.errstate(all="ignore"):  # a move that no task allows gives 0/0, and is skipped
            return float(np.nanmax(chances.max(axis=1) / chances.min(axis=1)))

    def __repr__(self) -> str:
        resets = f", episodes of {self.episode_length}" if self.episode_length else ""
        return (
            f"TaskFamily({self.n_tasks} tasks, {self.n_states} states, {self.n_actions} actions, "
            f"{self.steps} steps{resets})"
        )


def sample_counts(family: TaskFamily, counts: ArrayLike) -> Ints:
    """Check that ``counts`` says how often each of the family's tasks occurs in a sample."""
    checks.instance("family", family, TaskFamily)
    normalized("counts", counts, family.n_tasks)
    return checks.indices("counts", counts, None, 2**53)


def merge_tolerance(chances: Any) -> float:
    """How far rounding in these chances can move the log-likelihoods of equivalent histories."""
    return 2e-5 if np.asarray(chances).dtype == np.float32 else 1e-10
