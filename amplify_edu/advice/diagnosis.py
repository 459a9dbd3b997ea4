"""Should I hold actions in my problem, and for how long? Chapter 14.

List the options, score each, rank them, and add what the reader should beware of. The score is
what a learner earns in pilot runs or, given the error of its Q-values, the worst that it can earn.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core import Floats, checks, workers
from ..decision.solver import solve
from ..learning._experiment import Experiment
from ..learning._problem import Problem, prepare
from ..learning.features import Tiles
from ..learning.learner import Learner
from ..learning.results import TrainingResult, confidence_margin
from ..models import gym_world, spaces
from ..models.files import LoadedModel, load_model
from ..models.simulator import Simulator
from . import pilots
from ._commitment_solvers import is_large
from ._explanation import Explanation
from .report import DiagnosedOption, Diagnosis

HOLDS = (1, 2, 3, 5, 8, 12, 20, 30, 50)
#: The rollouts that score a pilot run, where it has no exact return or that would be slow.
FEW_ROLLOUTS, MANY_ROLLOUTS = 20, 200
#: The number of the winner's first fresh run, which no pilot reaches.
FRESH = 10**6
ENDLESS = (
    "Losses and worst cases are those of endless, discounted episodes, and this model has a time "
    "limit or no discount. To see them, pass the mdp and the start of load_model's result, at a "
    "gamma below 1."
)

Options = list[DiagnosedOption]
#: The error of a Q-value at each hold.
Errors = Callable[[int], float]


def diagnose(
    model: Any,
    q_error: float | Errors | None = None,
    *,
    learner: Learner | None = None,
    steps: int = 30_000,
    episode_length: int | None = None,
    holds: ArrayLike | Iterable[int] | None = None,
    costs: ArrayLike | Iterable[float] | None = None,
    seed: int = 0,
    start: ArrayLike | None = None,
    gamma: float | None = None,
    observe: Callable[[Any], int] | None = None,
    reward_noise: float = 0.0,
    executor: Executor | None = None,
) -> Diagnosis:
    """Recommend a hold or a switching cost, by what a learner earns with each.

    Acting at every step is always an option, and a tie goes to the simplest. The arguments that
    are not listed here are those of :func:`train`.

    :param q_error: how far a learned Q-value may be off: a number, or a function of the hold. With
        it nothing is trained, and the options are ranked by their worst cases. It cannot go with
        an argument that describes training.
    :param learner: its hold and its switching cost are replaced by each option's. By default it is
        Q-learning, on :class:`Tiles` if the observations are continuous, and each option gets the
        exploration that suits it best.
    :param holds: by default they reach the horizon ``1 / (1 - gamma)``, or 50 units of time.
    :param costs: by default none; with ``q_error``, five around it and the median gap.

    >>> from amplify_edu import MDP
    >>> lever = MDP([[[1], [1]]], [[1, 0]], gamma=0.9)
    >>> diagnose(lever).recommended.name, diagnose(lever, q_error=0.6).recommended.name
    ('every step', 'hold 2')
    """
    if q_error is not None:
        training = {
            "learner": learner is not None,
            "steps": steps != 30_000,
            "episode_length": episode_length is not None,
            "seed": seed != 0,
            "observe": observe is not None,
            "reward_noise": reward_noise != 0,
            "executor": executor is not None,
        }
        if given := [name for name, is_given in training.items() if is_given]:
            raise ValueError(
                f"with q_error nothing is trained, so {' and '.join(given)} would have no effect; "
                "leave out one or the other"
            )
        return _rank_worst_cases(load_model(model, start=start, gamma=gamma), q_error, holds, costs)
    model, is_free = gym_world.named(model), learner is None
    if learner is None:
        tiled = observe is None and _is_continuous(model)
        learner = Learner(learning_rate=0.5, features=Tiles()) if tiled else Learner()
    checks.instance("learner", learner, Learner)
    problem = prepare(model, learner, start, gamma, episode_length, observe, reward_noise)
    table, notes = _table_of(problem)
    guess = _guess_error(table) if table and not _is_cut_short(table) else math.nan
    longest = min(checks.count("steps", steps), problem.horizon)
    dt = model.dt if isinstance(model, Simulator) else 1
    lengths = _holds(holds, problem.n_actions, problem.gamma, longest, dt)
    options = _options(lengths, [] if costs is None else costs, lambda hold: guess)
    experiment = Experiment(problem, learner, steps, seed, _rollouts(problem, learner))
    options, undecided, result = _try_out(experiment, options, is_free, executor)
    return _report(experiment, options, undecided, result, table, notes)


def _is_continuous(model: Any) -> bool:
    if gym_world.is_environment(model):
        return spaces.coordinates(model.observation_space)[1].dtype.kind == "f"
    return isinstance(model, Simulator)


def _rollouts(problem: Problem, learner: Learner) -> int:
    if problem.is_environment or learner.agent or isinstance(problem.model, Simulator):
        return FEW_ROLLOUTS
    is_exact = problem.table and not (is_large(problem.table.mdp) or learner.features)
    return 0 if is_exact else MANY_ROLLOUTS


def _is_cut_short(table: LoadedModel) -> bool:
    """Whether episodes are cut off while the discount still leaves the future some weight."""
    return table.mdp.gamma ** (table.time_limit or math.inf) > 1e-4


def _holds(
    holds: Any, n_actions: int, gamma: float, steps: float = math.inf, dt: float = 1
) -> list[int]:
    if n_actions < 2:
        raise ValueError("model has only one action, so there is no choice to hold")
    if holds is None:
        horizon = max(3, round(1 / (1 - gamma))) if gamma < 1 else steps
        holds = [k for time in HOLDS if (k := math.ceil(time / dt)) <= min(steps, horizon)]
    return sorted({1, *(checks.count("a hold", k) for k in checks.choices("holds", holds))})


def _options(holds: list[int], costs: Any, errors: Errors) -> Options:
    fees = [checks.number("a cost", cost, at_least=0) for cost in checks.choices("costs", costs)]
    held = [DiagnosedOption(hold, 0.0, errors(hold)) for hold in holds]
    return held + [DiagnosedOption(1, fee, errors(1)) for fee in fees if fee]


def _rank_worst_cases(
    table: LoadedModel, q_error: float | Errors, holds: Any, costs: Any
) -> Diagnosis:
    def errors(hold: int) -> float:
        if callable(q_error):
            return checks.number(f"q_error({hold})", q_error(hold), at_least=0)
        return checks.number("q_error", q_error, at_least=0)

    checks.discount(table.mdp.gamma)
    if _is_cut_short(table):
        raise ValueError(f"with q_error the options are ranked by worst cases. {ENDLESS}")
    lengths = _holds(holds, table.mdp.n_actions, table.mdp.gamma)
    theory = Explanation(table, errors(1))
    options = _options(lengths, theory.usual_costs() if costs is None else costs, errors)
    options = _explained(theory, options)
    best, held = theory.best(options), [option for option in options if not option.cost]
    notes = [*table.notes, *theory.cautions(), *_cautions(options, best)]
    if table.pomdp:
        notes.insert(0, "This is the POMDP's underlying MDP, in which the agent sees the state.")
    if theory.is_hopeless():
        notes.append(
            "At this error, acting at every step can be as bad as the worst policy there is. "
            "An option may then lead only because it allows fewer policies, and a tie does "
            "not mean that all is well. Try a smaller error too."
        )
    if best.cost:
        notes.append(
            f"A cost is scored at the same error as acting at every step, though its table is "
            f"{table.mdp.n_actions} times as large. In the book's experiments, most learners "
            "gained nothing from one."
        )
    if len(held) > 1 and not callable(q_error):
        notes.append("The error is assumed to be the same at every hold.")
    notes.append("A learner usually earns more than its worst case. Without an error, it is tried.")
    return Diagnosis(
        n_actions=table.mdp.n_actions,
        gamma=table.mdp.gamma,
        options=tuple(options),
        recommended=best,
        best_hold=theory.best(held),
        blind=max(theory.blind()),
        notes=tuple(notes),
        **theory.facts(held),
    )


def _try_out(
    shared: Experiment, options: Options, is_free: bool, executor: Executor | None
) -> tuple[Options, tuple[str, ...], TrainingResult]:
    """Race the options' learners, and train the winner afresh.

    Return each option with its best learner, the names of those that are close, and the result.
    """
    owners, experiments = [], []
    for i, option in enumerate(options):
        learner = replace(shared.learner, hold=option.hold, switching_cost=option.cost or None)
        for variant in pilots.variants(learner) if is_free else [learner]:
            owners.append(i)
            experiments.append(replace(shared, learner=variant))
    size = 8  # the runs of a round
    if is_free:  # many more learners compete, and an environment's runs are slow
        size = 3 if shared.problem.is_environment else 16
    work = (pilots.budget(len(experiments), size) + 3 * size) * shared.work
    with workers.progress("Training pilots", work) as advance:

        def pilot(experiment: Experiment, runs: range) -> Floats:
            return experiment.run(runs, executor, advance)["curve"][:, -1]

        returns = pilots.race([partial(pilot, each) for each in experiments], size)
        fresh = range(FRESH, FRESH + 3 * size)
        result = TrainingResult(**experiments[pilots.leader(returns)].run(fresh, executor, advance))
    tried, earned = [], []
    for i, option in enumerate(options):
        own = np.flatnonzero(np.equal(owners, i))
        best = own[pilots.leader([returns[j] for j in own])]
        earned.append(returns[best])
        mean, margin = float(earned[i].mean()), float(confidence_margin(earned[i]))
        learner = experiments[best].learner
        tried.append(
            replace(option, learner=learner, mean=mean, margin=margin, runs=len(earned[i]))
        )
    return tried, tuple(options[i].name for i in pilots.undecided(earned)), result


def _report(
    experiment: Experiment,
    options: Options,
    undecided: tuple[str, ...],
    result: TrainingResult,
    table: LoadedModel | None,
    notes: tuple[str, ...],
) -> Diagnosis:
    theory, problem, rollouts = None, experiment.problem, experiment.rollouts
    facts: dict[str, Any] = {}
    if table and _is_cut_short(table):
        facts["optimum"] = float(table.start @ solve(table.mdp, horizon=problem.horizon).v[0])
    elif table:
        theory = Explanation(table, options[0].q_error)
        options = _explained(theory, options)
        facts = theory.facts([x for x in options if not x.cost])
    best, held = (
        next(x for x in options if x.learner == result.learner),
        [x for x in options if not x.cost],
    )
    blind = theory.blind() if theory else experiment.blind(5 * (rollouts or MANY_ROLLOUTS))
    cautions = [*_cautions(options, best), *(theory.cautions() if theory else ())]
    if rollouts:
        cautions.append(f"What a run earns is the mean of {rollouts} rollouts.")
    return Diagnosis(
        n_actions=problem.n_actions,
        gamma=problem.gamma,
        options=tuple(options),
        recommended=None if _learned_nothing(options, min(blind), facts.get("optimum")) else best,
        best_hold=held[pilots.leader([np.array(x.mean) for x in held])],
        undecided=undecided,
        result=result,
        blind=max(blind),
        notes=(*cautions, *notes),
        **facts,
    )


def _learned_nothing(options: Options, blind: float, optimum: float | None) -> bool:
    """Whether all options earn the same, at most the worst blind policy's, and not the optimum."""
    same, best = partial(math.isclose, rel_tol=1e-6), max(x.mean for x in options)
    is_optimal = optimum is not None and same(best, optimum)
    is_flat = all(same(x.mean, best) and same(x.mean + x.margin, best) for x in options)
    return is_flat and (best < blind or same(best, blind)) and not is_optimal


def _explained(theory: Explanation, options: Options) -> Options:
    # One at a time, since each option may take all the memory that is allowed.
    return workers.parallel_map(theory.explain, options, "Worst cases", threads=1)


def _table_of(problem: Problem) -> tuple[LoadedModel | None, tuple[str, ...]]:
    """Return the table that explains the pilots' results, if there is one, and notes on it."""
    table = problem.table
    if problem.is_environment and hasattr(problem.model.unwrapped, "P"):
        try:
            table = load_model(problem.model, gamma=problem.gamma)
        except ValueError as refusal:
            return None, (f"The columns that need a table are left out: {refusal}.",)
    if table is None:
        return None, ("The model is no table, so the columns that need one are left out.",)
    guessed = "The error behind the worst cases is a guess, 1% of the range of returns."
    notes = [ENDLESS if _is_cut_short(table) else guessed]
    if table.pomdp:
        notes.append(
            "The pilots see the latest observation. The optimum and the columns from the loss on "
            "are those of an agent that sees the state."
        )
    if problem.is_environment:
        notes.append(
            "The pilots step the environment. The optimum and the rest are from its table."
        )
    return table, (*notes, *table.notes)


def _guess_error(table: LoadedModel) -> float:
    rewards = table.mdp.rewards[table.mdp.feasible]
    return 0.01 * float(rewards.max() - rewards.min()) / (1 - table.mdp.gamma)


def _cautions(options: Options, best: DiagnosedOption) -> Iterator[str]:
    alike = [option for option in options if bool(option.cost) == bool(best.cost)]
    if best is alike[-1] and best is not options[0]:
        yield "The best option is the largest of its kind that was tried. Try larger ones."
    for option in options:
        if option.refused:
            yield f"No worst case for {option.name}: {option.refused}."
