"""One run: a learner and a world of its own, in the loop."""

from functools import cache, partial
from typing import Any

import numpy as np

from .._core import Floats, checks
from .._core.compiling import is_ours, run_compiled
from .._core.draws import streams
from .._core.jit import kernel, zeroed
from .._core.python_side import current, seed_globals
from ..models.gym_world import Environment
from . import linear_agent, loop, table_agent
from ._callbacks import is_on_policy, python_rule, python_schedule, rule_pointer, schedule_pointer
from ._other_agents import Adapter, Coin, PythonAgent
from ._problem import NEVER, Problem
from .features import OneHot
from .learner import Learner
from .linear_agent import LinearAgent
from .table_agent import TableAgent
from .traces import Traces

#: A schedule of epsilon is read at this many steps of a run, at most.
EPSILONS = 2**16

_seed_numba = kernel(lambda seed: seed_globals(seed))


class Recipe:
    """What the runs of one learner on one problem share. With ``plain``, nothing is compiled."""

    def __init__(self, problem: Problem, learner: Learner, steps: int, plain: bool = False) -> None:
        self.problem, self.learner = problem, learner
        holds, n_actions = np.atleast_1d(learner.hold), problem.n_actions
        self.setup = loop.Setup(
            actions=np.tile(np.arange(n_actions), len(holds)),
            holds=holds.repeat(n_actions),
            switching_cost=learner.switching_cost or 0.0,
            gamma=problem.gamma,
            reward_noise=problem.reward_noise,
            time_limit=problem.time_limit or NEVER,
            episode_length=problem.episode_length,
        )
        self.scoring = self.setup._replace(
            switching_cost=0.0, reward_noise=0.0, time_limit=problem.horizon
        )
        self.rows = 1 if learner.switching_cost is None else n_actions
        self.coder = learner.features and learner.features.coder(problem.low, problem.high)
        self.epsilons = _epsilons(learner.epsilon, min(steps, EPSILONS))
        self.pace, self.on_policy = (len(self.epsilons) - 1) / steps, is_on_policy(learner.rule)
        #: Whether it is one-step learning of a table, at one rate of exploration.
        self.is_plain = not (
            learner.features
            or learner.agent
            or learner.n_step > 1
            or learner.trace_decay
            or self.on_policy
            or self.pace
        )
        schedule = learner.learning_rate if callable(learner.learning_rate) else _no_schedule
        self.has_readers_code = not all(map(is_ours, [learner.rule, schedule, *problem.functions]))
        rule, rate = rule_pointer(learner.rule), schedule_pointer(schedule)
        plain_rule, plain_rate = (plain or isinstance(x, Exception) for x in (rule, rate))
        self.rule = rule_pointer(python_rule) if plain_rule else rule
        self.schedule = schedule_pointer(python_schedule) if plain_rate else rate
        self.uses_python = bool(problem.is_environment or learner.agent or plain_rule or plain_rate)
        #: The weights at the start, for a number of observations.
        self.table = cache(self._table)

    def _table(self, n_observations: int) -> Floats:
        n_features, first, n_choices = n_observations, self.learner.initial_q, len(self.setup.holds)
        if self.coder:
            n_features, first = self.coder.n_features, first / self.coder.n_active()
        size = (44 if self.learner.trace_decay else 16) * n_features * self.rows * n_choices
        checks.fits("the table", size, "let observe return smaller numbers, or use fewer tiles")
        q = np.full((n_features, self.rows, n_choices), first)
        if self.problem.feasible is not None and not self.coder:
            q += np.where(self.problem.feasible[:, None, self.setup.actions], 0, -np.inf)
        return q.reshape(-1, n_choices)

    def agent(self, n_observations: int, clock: Any) -> TableAgent | LinearAgent:
        """Return an agent with no experience."""
        learner, q = self.learner, self.table(n_observations).copy()
        shared: dict[str, Any] = {
            "rule": self.rule,
            "rate": 0.0 if callable(learner.learning_rate) else learner.learning_rate,
            "schedule": self.schedule,
            "behavior_hold": learner.behavior_hold,
            "actions": self.setup.actions,
            "holds": self.setup.holds,
            "rows": self.rows,
            "q": q,
            "visits": np.zeros(q.shape, np.int64),
        }
        if self.is_plain:
            return TableAgent(**shared, epsilon=self.epsilons[0], memory=zeroed(table_agent.MEMORY))
        features, memory = self.coder or OneHot(n_observations), zeroed(linear_agent.MEMORY)
        memory["scale"] = max(1, abs(learner.initial_q))
        return LinearAgent(
            **shared,
            features=features,
            on_policy=self.on_policy,
            epsilons=self.epsilons,
            pace=self.pace,
            n_step=learner.n_step,
            trace_decay=learner.trace_decay,
            traces=Traces.empty(q.shape if learner.trace_decay else (0, 0)),
            blocks=np.zeros(learner.n_step + 2, linear_agent.BLOCK),
            active=np.zeros((learner.n_step + 2, features.n_active()), np.uint32),
            values=np.zeros((learner.n_step + 2, q.shape[1])),
            memory=memory,
            clock=clock,
        )


def _no_schedule(visits: int) -> float:
    return 0.0


def _epsilons(epsilon: Any, parts: int) -> Floats:
    if not callable(epsilon):
        return np.array([epsilon])
    values = [epsilon(part / parts) for part in range(parts + 1)]
    if wrong := [i for i, value in enumerate(values) if not 0 <= value <= 1]:
        found = f"epsilon({wrong[0] / parts:g}) is {values[wrong[0]]}"
        raise ValueError(f"{found}; it must be from 0 to 1")
    return np.array(values, float)


class Run:
    """Use a run on the thread that made it, and make no other there meanwhile."""

    def __init__(self, recipe: Recipe, seed: int, run: int, clock: Any, n_observations: int):
        self.recipe, self.clock = recipe, clock
        problem, learner = recipe.problem, recipe.learner
        self.training_rng, self.scoring_rng, other = streams(seed, run, 3)
        self.seed = int(other[0])
        self.world: Any = problem.world.fresh(self.seed)
        clock["steps"], clock["previous"] = 0, loop.NO_ACTION
        # The reader's functions may draw from np.random.
        if recipe.has_readers_code:
            _seed_numba(self.seed >> 32)
        if recipe.uses_python:
            seed_globals(self.seed >> 32)
        current.learner, current.on_policy, current.failure = learner, recipe.on_policy, None
        self.environment = None
        if problem.is_environment:
            self.environment = Environment(problem.model, self.world, problem.read, n_observations)
        if learner.agent:
            self.agent: Any = PythonAgent(len(recipe.setup.actions))
            rng = np.random.default_rng([self.seed, 1])
            current.adapter = Adapter(learner.agent, self.agent.n_choices, rng)
        else:
            self.agent = recipe.agent(n_observations, clock)
            current.q = (
                self.agent.values if recipe.coder and recipe.coder.n_active() > 1 else self.agent.q
            )
            if self.environment and not recipe.coder:
                self.environment.on_mask = partial(self._offer, set())

    def _offer(self, met: set[int], observation: int, allowed: Any) -> None:
        """Let a row of the table offer the actions that any mask has allowed there."""
        q = self.agent.q.reshape(-1, self.recipe.rows, len(self.agent.actions))[observation]
        allowed = allowed[self.agent.actions]
        if observation not in met:
            met.add(observation)
            q[:, ~allowed] = -np.inf
        q[allowed & np.isneginf(q)] = self.recipe.learner.initial_q

    def _call(self, function: Any, world: Any, environment: Any, *arguments: Any) -> Any:
        current.environment = environment
        current.see = environment.see if environment else lambda: _copied(world.observation)
        try:
            return run_compiled(function, world, *arguments)
        finally:
            if current.failure:
                raise current.failure

    def train(self, until: int) -> None:
        """Learn up to this step."""
        arguments = self.agent, self.recipe.setup, self.clock, until, self.training_rng
        self._call(loop.learn, self.world, self.environment, *arguments)

    def score(self, rollouts: int) -> loop.Score:
        """Roll out the greedy policy."""
        return self.roll_out(self.agent, self.recipe.scoring, rollouts)

    def score_blind(self, rollouts: int) -> list[float]:
        """Estimate the return of each fixed action, and of a coin."""
        setup, n = self.recipe.scoring, self.recipe.problem.n_actions
        policies = [np.array([action]) for action in range(n)] + [np.arange(n)]
        setups = [setup._replace(actions=x, holds=np.ones_like(x)) for x in policies]
        return [self.roll_out(Coin(len(x.actions)), x, rollouts)[0] for x in setups]

    def roll_out(self, agent: Any, setup: loop.Setup, rollouts: int) -> loop.Score:
        """Score an agent in another copy of the world, so that training can go on afterwards."""
        world, environment = self.world.fresh(self.seed + 1), None
        if self.environment:
            environment = self.environment.copy(world)
            if environment.env.unwrapped is self.environment.env.unwrapped:
                self.clock["previous"] = loop.NO_ACTION  # the episode of training is lost
        arguments = agent, setup, self.clock, rollouts, self.scoring_rng.copy()
        return self._call(loop.roll_out, world, environment, *arguments)


def _copied(observation: Any) -> Any:
    """What the reader's agent gets: a number, or an array of its own."""
    return int(observation[0]) if observation.dtype.kind == "i" else observation.copy()
