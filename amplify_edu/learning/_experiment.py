"""Carry out the runs of a learner: on threads or an executor, with progress and clear errors."""

from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from .._core import Floats, Ints, checks, workers
from .._core.compiling import name_of
from .._core.jit import zeroed
from .._core.python_side import current, taking_turns
from ..models.gym_world import NewObservation
from . import _logged
from ._callbacks import FAILED
from ._exact import exact_episodes, exact_returns
from ._logged import LoggedRun, PaperOptions
from ._problem import NEVER, Problem
from ._run import Recipe, Run
from .learner import Learner
from .loop import CLOCK
from .results import Policy

#: A compiled run that fails is replayed with its functions in plain Python, as far as this.
REPLAYED_STEPS = 100_000

Advance = Callable[[int], None]


class Outcome(NamedTuple):
    """What a run leaves behind."""

    #: At each checkpoint, its score in rollouts or, for exact returns, its Q-values.
    marks: list[Any]
    q: Floats
    visits: Ints
    agent: Any = None


@dataclass
class Experiment:
    """One learner on one problem. With no ``rollouts``, the returns are exact, from a table."""

    problem: Problem
    learner: Learner
    steps: int
    seed: int
    rollouts: int
    checkpoints: int = 1
    options: PaperOptions = PaperOptions()

    def __post_init__(self) -> None:
        self.steps = checks.count("steps", self.steps, at_most=NEVER)
        self.seed = checks.count("seed", self.seed, at_least=0)
        self.checkpoints = checks.count(
            "checkpoints", self.checkpoints, at_most=min(self.steps, 1e4)
        )
        checks.count("hold", np.max(self.learner.hold), at_most=self.steps)

    @property
    def work(self) -> int:
        """The most steps that one run takes, in training and in rollouts."""
        return self.steps + self.checkpoints * self.rollouts * self.problem.horizon

    @property
    def stops(self) -> list[int]:
        """The step of each checkpoint."""
        return [self.steps * (i + 1) // self.checkpoints for i in range(self.checkpoints)]

    def recipe(self, plain: bool = False) -> Recipe:
        """Compile what the runs share."""
        return Recipe(self.problem, self.learner, self.steps, plain)

    def run(
        self, runs: range, executor: Executor | None = None, advance: Advance | None = None
    ) -> dict[str, Any]:
        """Return the fields of a result. ``advance`` is told of the work done."""
        if advance is None:
            with workers.progress("Training", len(runs) * self.work) as advance:
                return self.run(runs, executor, advance)
        recipe, problem = self.recipe(), self.problem
        copies = 4 if self.rollouts else 3 + 2 * self.checkpoints
        size = copies * recipe.table(problem.n_observations).nbytes + 1000 * self.checkpoints
        checks.fits("the results", len(runs) * size, "lower runs or checkpoints")
        if executor is None:
            outcomes = self._on_threads(recipe, self._run_one, runs, advance)
        else:
            # Unlike pickle, cloudpickle can send a function that was written in a cell.
            job = partial(_run_pickled, cloudpickle.dumps(self))
            done = workers.gather(executor, job, runs, lambda n: advance(n * self.work))
            outcomes = list(map(cloudpickle.loads, done))
        marks, tables, visits, agents = zip(*outcomes, strict=True)
        q, every = _stacked(tables, self.learner.initial_q), np.array(marks)
        if self.rollouts:
            curve, episodes = every[..., 0], partial(tuple, every[:, -1, 1:].T)
        else:
            limited = recipe.setup if problem.gamma < 1 else recipe.scoring
            curve = exact_returns(problem, limited, every.reshape(-1, *q.shape[1:]))
            episodes = partial(exact_episodes, problem, recipe.scoring, q)
        return {
            "curve": curve.reshape(len(runs), -1),
            "checkpoints": np.array(self.stops),
            "q": q,
            "visits": _stacked(visits, 0),
            "agents": agents if self.learner.agent else (),
            "learner": self.learner,
            "settings": self._settings(),
            "_episodes": episodes,
            "_policy": Policy(problem.read, recipe.coder, recipe.rows, recipe.setup.actions),
        }

    def _settings(self) -> dict[str, Any]:
        problem, model = self.problem, self.problem.model
        if problem.table:
            model = model.pomdp or model.mdp
        return {
            "model": getattr(getattr(model, "spec", None), "id", None) or str(model),
            "steps": self.steps,
            "seed": self.seed,
            "gamma": problem.gamma,
            "episode_length": problem.episode_length,
            "horizon": problem.horizon,
            "reward_noise": problem.reward_noise,
            "rollouts": self.rollouts,
        }

    def blind(self, rollouts: int) -> list[float]:
        """Estimate the return of each fixed action, and of a coin, by rollouts."""

        def job(recipe: Recipe, run: int, clock: Any) -> list[float]:
            return self._growing(recipe, run, clock, lambda x: x.score_blind(rollouts))

        with workers.progress("Scoring") as advance:
            return self._on_threads(self.recipe(), job, range(1), advance)[0]

    def begin(self, recipe: Recipe, run: int, clock: Any, n_observations: int) -> Run:
        """Set a run up, in the quickest form that applies."""
        if _logged.applies(recipe):
            return LoggedRun(recipe, self.options, self.seed, run, clock)
        return Run(recipe, self.seed, run, clock, n_observations)

    def _on_threads(
        self, recipe: Recipe, job: Callable[..., Any], runs: range, advance: Advance
    ) -> list[Any]:
        """Keep the caller's thread out of the kernels, so that it can take an interrupt."""
        clocks, reported = np.zeros(len(runs), CLOCK), 0
        waiting, results = iter(range(len(runs))), [None] * len(runs)

        def work(_: int) -> None:
            try:
                for i in waiting:
                    if not clocks[i]["stopped"]:
                        results[i] = job(recipe, runs[i], clocks[i])
            except BaseException:
                clocks["stopped"] = True
                raise

        def report(_: int) -> None:
            nonlocal reported
            done = int(clocks["steps"].sum() + clocks["scored"].sum())
            advance(done - reported)
            reported = done

        threads = 1 if recipe.uses_python else min(workers.cores(), len(runs))
        turn = taking_turns() if recipe.uses_python else nullcontext()
        with turn, ThreadPoolExecutor(threads) as pool:
            try:
                workers.gather(pool, work, range(threads), report)
            finally:
                clocks["stopped"] = True
        return results

    def _growing(self, recipe: Recipe, run: int, clock: Any, job: Callable[[Run], Any]) -> Any:
        """Do a job on a new run. If the table has too few rows, do it again with more."""
        n_observations = self.problem.n_observations
        while True:
            try:
                return job(self.begin(recipe, run, clock, n_observations))
            except NewObservation as found:
                n_observations = max(found.args[0] + 1, 2 * n_observations)

    def _run_one(self, recipe: Recipe, run: int, clock: Any) -> Outcome:
        def job(started: Run) -> Outcome:
            marks, agent = [], started.agent
            for until in self.stops:
                try:
                    started.train(until)
                except ValueError as error:
                    if recipe.has_readers_code and str(error) == FAILED:
                        # If the run uses Python, the caller's thread has the turn already.
                        with nullcontext() if recipe.uses_python else taking_turns():
                            self._explain(error, run, clock)
                    raise
                if not clock["stopped"]:
                    marks.append(started.score(self.rollouts) if self.rollouts else agent.q.copy())
            if self.learner.agent:
                nothing = np.empty((0, agent.n_choices), np.int64)
                return Outcome(marks, nothing.astype(float), nothing, current.adapter.agent)
            return Outcome(marks, agent.q, agent.visits)

        return self._growing(recipe, run, clock, job)

    def _explain(self, error: Exception, run: int, clock: Any) -> None:
        """Compiled code leaves no traceback, so replay the run's beginning in plain Python."""
        failed_at, plain = int(clock["steps"]), self.recipe(plain=True)
        if failed_at < REPLAYED_STEPS:
            until = min(self.steps, REPLAYED_STEPS)
            # A clock of its own, since another run's failure stops all the others.
            self._growing(plain, run, zeroed(CLOCK), lambda replay: replay.train(until))
        raise ValueError(
            f"at step {failed_at:,} of run {run}, the rule {name_of(self.learner.rule)} or the "
            f"learning rate failed: {error}"
        ) from error


def _run_pickled(pickled: bytes, run: int) -> bytes:
    given = cloudpickle.loads(pickled)
    (outcome,) = given._on_threads(given.recipe(), given._run_one, range(run, run + 1), int)
    return cloudpickle.dumps(outcome)


def _stacked(tables: tuple[Any, ...], filler: float) -> Any:
    """Stack the runs' tables. One that met fewer observations gets the rows that it lacks."""
    stacked = np.full((len(tables), *max(x.shape for x in tables)), filler, tables[0].dtype)
    for whole, table in zip(stacked, tables, strict=True):
        whole[: len(table)] = table
    return stacked
