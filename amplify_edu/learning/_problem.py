"""Every kind of model that ``train`` takes, brought to one form."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core import Bools, Ints, checks
from ..decision._forms import compress
from ..models import gym_world, spaces
from ..models.files import LoadedModel, load_model
from ..models.gym_world import GymWorld
from ..models.sensors import USERS, Sensor
from ..models.simulator import Simulator
from ..models.simulator_world import simulator_world
from ..models.spaces import Observe, observed
from ..models.table_world import one_hot, table_world
from ..models.user_world import user_world
from .learner import Learner

#: A number of steps that no run reaches.
NEVER = 2**62
#: With no discount and no time limit, an episode is cut off after this many steps by default.
LONGEST = 1000


@dataclass
class Problem:
    """A model with the settings of its training."""

    #: A :class:`LoadedModel`, a :class:`Sensor`, a :class:`Simulator` or an environment.
    model: Any
    #: A :class:`World`.
    world: Any
    n_actions: int
    #: The discount of one step.
    gamma: float
    #: 0 if they are not numbered. An environment may turn out to have more.
    n_observations: int = 0
    #: The box in which the observations lie. By default that is the range of their numbers.
    low: Any = None
    high: Any = None
    time_limit: int | None = None
    #: ``[observation, action]``, if some actions are infeasible.
    feasible: Bools | None = None
    #: With a table, row ``s * n_actions + a`` is the law of what is seen when ``a`` leads to ``s``.
    sensors: Any = None
    #: What turns an observation into its number or its coordinates, if anything does.
    read: Any = None
    reward_noise: float = 0.0
    episode_length: int = NEVER

    def __post_init__(self) -> None:
        if self.n_observations:
            self.low, self.high = [0], [self.n_observations]

    @property
    def table(self) -> LoadedModel | None:
        """The model, if it is a table."""
        return self.model if isinstance(self.model, LoadedModel) else None

    @property
    def is_environment(self) -> bool:
        """Whether the model is stepped in plain Python."""
        return isinstance(self.world, GymWorld)

    @property
    def functions(self) -> list[Any]:
        """The model's functions that are compiled."""
        return [self.model.reset, self.model.step] if isinstance(self.model, Simulator) else []

    @property
    def horizon(self) -> int:
        """The steps of a rollout: to the time limit, or until the discount is below 5e-5."""
        usual = round(10 / (1 - self.gamma)) if self.gamma < 1 else self.episode_length
        return self.time_limit or usual


def prepare(
    model: Any,
    learner: Learner,
    start: Any = None,
    gamma: float | None = None,
    episode_length: int | None = None,
    observe: Observe | None = None,
    reward_noise: float = 0.0,
) -> Problem:
    """Check the arguments of :func:`train` that describe the model, which it documents."""
    if observe is not None and not callable(observe):
        raise ValueError(f"observe is {observe!r}; it must be a function of what is seen")
    if gamma is not None:
        gamma = checks.fraction("gamma", gamma)
    model = Sensor(model) if isinstance(model, USERS) else gym_world.named(model)
    if isinstance(model, Sensor):
        problem = _user(model, start, gamma, observe)
    elif not (isinstance(model, Simulator) or gym_world.is_environment(model)):
        problem = _table(load_model(model, start=start, gamma=gamma), observe)
    elif start is not None:
        raise ValueError("this model chooses its own start; leave start out")
    elif isinstance(model, Simulator):
        problem = _simulator(model, learner, gamma, observe)
    else:
        problem = _environment(model, learner, gamma, observe)
    added = checks.number("reward_noise", reward_noise, at_least=0)
    problem.reward_noise = math.hypot(problem.reward_noise, added)
    if episode_length is None:
        # Three horizons are long enough to see all but 5% of a return.
        usual = max(100, round(3 / (1 - problem.gamma))) if problem.gamma < 1 else LONGEST
        episode_length = problem.time_limit or usual
    problem.episode_length = checks.count("episode_length", episode_length, at_most=NEVER)
    return problem


def _user(sensor: Sensor, start: Any, gamma: float | None, observe: Observe | None) -> Problem:
    labels = _labels(observe, sensor.buckets)
    world = user_world(sensor, checks.number("start", 0 if start is None else start), labels)
    gamma, noise = checks.discount(0.99 if gamma is None else gamma), world.user.reward_std
    n_actions, n_seen = sensor.user.n_actions, int(labels.max()) + 1
    return Problem(sensor, world, n_actions, gamma, n_seen, read=observe, reward_noise=noise)


def _simulator(
    model: Simulator, learner: Learner, gamma: float | None, observe: Observe | None
) -> Problem:
    if observe or not (learner.features or learner.agent):
        raise ValueError(
            "a simulator's observations are continuous; give the learner features=Tiles(), and no "
            "observe. Tiles(tilings=1) is a table of bins"
        )
    gamma = (model.gamma if gamma is None else gamma) ** model.dt
    world, steps = simulator_world(model), round(model.time_limit / model.dt)
    return Problem(model, world, model.n_actions, gamma, 0, model.low, model.high, steps)


def _environment(env: Any, learner: Learner, gamma: float | None, read: Any) -> Problem:
    if gamma is None:
        raise ValueError("an environment has no discount; pass gamma, such as gamma=0.99")
    n_actions, space = gym_world.count_actions(env), env.observation_space
    n_seen, low, high = 0, [0], [1]
    if read:
        n_seen = spaces.count_bins(read, space)
    elif learner.features:
        read, low, high = spaces.coordinates(space)
    elif not learner.agent:
        read, n_seen = spaces.numbering(space)
        checks.fits("the table", min(16 * n_seen, 1e300), "give the learner features or an agent")
    world, limit = GymWorld(np.zeros(len(low))), gym_world.time_limit(env)
    return Problem(env, world, n_actions, gamma, n_seen, low, high, limit, read=read)


def _table(loaded: LoadedModel, observe: Observe | None) -> Problem:
    mdp, pomdp, limit = loaded.mdp, loaded.pomdp, loaded.time_limit
    if mdp.gamma == 1 and not (limit or mdp.terminal.any()):
        raise ValueError("gamma is 1, and no episode of this model ever ends; lower gamma")
    if pomdp is None:
        sensors = one_hot(np.arange(mdp.n_states).repeat(mdp.n_actions))
    else:
        sensors = compress(pomdp.observations.transpose(1, 0, 2).reshape(mdp.rewards.size, -1))
    labels = _labels(observe, sensors.shape[1])
    if observe is not None:
        sensors = sensors @ one_hot(labels)
    feasible = None
    if not mdp.feasible.all():
        # An observation offers whatever is feasible in one of its states; one of no state, all.
        feasible = sensors[:: mdp.n_actions].T @ mdp.feasible > 0
        feasible[~feasible.any(axis=1)] = True
    world = table_world(mdp, (pomdp or mdp).outcomes, sensors, labels, loaded.start)
    return Problem(
        loaded,
        world,
        mdp.n_actions,
        mdp.gamma,
        sensors.shape[1],
        time_limit=limit,
        feasible=feasible,
        sensors=sensors,
        read=observe,
    )


def _labels(observe: Observe | None, n_seen: int) -> Ints:
    """Apply ``observe`` once and for all, to each thing that can be seen."""
    if observe is None:
        return np.arange(n_seen)
    tries = [[observed(observe, seen) for seen in range(n_seen)] for _ in range(2 + 1000 // n_seen)]
    if any(labels != tries[0] for labels in tries):
        raise ValueError(
            "observe gives different answers for one observation; "
            "a noisy sensor belongs to the model, as in a POMDP or a Sensor"
        )
    checks.fits("the table", 16 * max(tries[0]), "let observe return smaller numbers")
    return np.array(tries[0])
