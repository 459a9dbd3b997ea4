"""The paper's experiment, in the paper's terms: Q-learning from a noisy view of a user.

The behavior acts at random. After each block of ``k`` equal actions, one entry of the table moves:

    Q[o, a] += learning_rate * (r_0 + ... + gamma**(k-1) * r_(k-1) + gamma**k * max Q[o'] - Q[o, a])

The greedy policy is then rolled out behind the same noisy sensor. This is ``train`` on a
:class:`Sensor`, in one endless episode, with the choices that the paper leaves open as arguments.
"""

from concurrent.futures import Executor

import numpy as np

from .._core import Floats, Ints, Record, checks, frozen
from .._core.jit import zeroed
from ..models.sensors import USERS, Sensor, User
from ._experiment import Experiment
from ._logged import LoggedRun, PaperOptions
from ._problem import NEVER, prepare
from .learner import Learner
from .loop import CLOCK
from .results import TrainingResult


@frozen
class Experience(Record):
    """One run's training data. ``observations`` are buckets, and have one entry more."""

    observations: Ints
    actions: Ints
    rewards: Floats


@frozen
class LearningResult(TrainingResult):
    """What independent runs of :func:`q_learning` learned and earned. A row is a bucket."""

    #: The observed satisfaction at the middle of each bucket.
    centers: Floats
    _experiment: Experiment

    def experience(self, run: int) -> Experience:
        """Replay the data that one run learned from."""
        done = self._experiment
        run = checks.count("run", run, at_least=0, at_most=len(self.returns) - 1)
        checks.fits("the experience", 60 * done.steps, "lower steps")
        log = LoggedRun(done.recipe(), done.options, done.seed, run, zeroed(CLOCK)).log(done.steps)
        seen = np.append(log.observations, log.next_observations[-1])
        return Experience(seen.astype(np.int64), log.actions.astype(np.int64), log.rewards)


def q_learning(
    user: User,
    *,
    gamma: float = 0.99,
    observation_noise: float = 0.0,
    hold: int = 1,
    switching_cost: float | None = None,
    runs: int = 10,
    seed: int = 0,
    steps: int = 30_000,
    buckets: int = 50,
    learning_rate: float = 0.1,
    initial_q: float = 0.0,
    start: float = 0.0,
    episode_length: int | None = None,
    behavior_hold: int | None = None,
    observed_range: tuple[float, float] = (0.0, 1.0),
    discount_within_hold: bool = True,
    tie_action: int = 0,
    rollouts: int = 100,
    penalized_returns: bool = False,
    executor: Executor | None = None,
) -> LearningResult:
    """Train and score ``runs`` learners. The defaults are the paper's protocol.

    The arguments that are not listed here are those of :class:`Sensor`, :class:`Learner` and
    :func:`train`.

    :param observation_noise: the sensor's ``noise``.
    :param episode_length: by default, training never returns to ``start``.
    :param behavior_hold: the behavior tosses its coin every this many steps; ``hold`` by default.
        Unlike a :class:`Learner`'s, it may be shorter than ``hold``. The learner then uses the
        stretches in which one action happens to repeat.
    :param discount_within_hold: if false, a block's rewards are summed as they are, and a block
        is discounted like one step.
    :param tie_action: the action that wins a tie, as in a bucket never visited.
    :param penalized_returns: whether ``returns`` pay the switching cost too.

    >>> from amplify_edu import ChocKale
    >>> q_learning(ChocKale(), observation_noise=0.3, hold=5, runs=3).q.shape
    (3, 50, 2)
    """
    if not isinstance(user, USERS):
        raise ValueError(
            f"user is {user!r}; it must be a simulated user such as ChocKale(). "
            "For any other model, use train"
        )
    noise = checks.number("observation_noise", observation_noise, at_least=0)
    sensor = Sensor(user, noise=noise, buckets=buckets, observed_range=observed_range)
    learner = Learner(
        hold=checks.count("hold", hold),
        switching_cost=switching_cost,
        learning_rate=checks.number("learning_rate", learning_rate),
        initial_q=initial_q,
    )
    length = NEVER if episode_length is None else episode_length
    problem = prepare(sensor, learner, start, gamma, length)
    options = PaperOptions(
        period=None if behavior_hold is None else checks.count("behavior_hold", behavior_hold),
        discount_within_hold=discount_within_hold,
        tie_action=checks.count("tie_action", tie_action, at_least=0, at_most=user.n_actions - 1),
        penalized_returns=penalized_returns,
    )
    rollouts = checks.count("rollouts", rollouts, at_most=10**6)
    experiment = Experiment(problem, learner, steps, seed, rollouts, options=options)
    found = experiment.run(range(checks.count("runs", runs)), executor)
    return LearningResult(**found, centers=sensor.centers, _experiment=experiment)
