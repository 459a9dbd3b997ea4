"""A quicker run, for Q-learning on a user from purely random actions.

Such a behavior never looks at the table. So a stretch of experience can be logged first and learned
from afterwards, each in a tight kernel. The tables have the same law as the loop's.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._core import Floats, Ints
from .._core.compiling import run_compiled
from .._core.jit import kernel
from ..models.choc_kale import ChocKale
from ..models.sensors import Sensor
from ..models.user_world import STATE
from . import _user_kernels as kernels
from . import rules
from ._exact import greedy_choices
from ._run import Recipe, Run
from ._user_kernels import Behavior, Log
from .loop import Score

#: The steps that are logged at a time.
STRETCH = 2**15


class PaperOptions(NamedTuple):
    """The choices that the paper leaves open and ``train`` does not. See :func:`q_learning`."""

    #: The steps between two tosses of the behavior's coin.
    period: int | None = None
    discount_within_hold: bool = True
    tie_action: int = 0
    penalized_returns: bool = False


def applies(recipe: Recipe) -> bool:
    """Say whether a learner on a problem can learn from a log."""
    problem, learner = recipe.problem, recipe.learner
    return (
        isinstance(problem.model, Sensor)
        and problem.read is None
        and recipe.is_plain
        and learner.epsilon == 1
        and learner.rule is rules.q_learning
        and isinstance(learner.hold, int)
        and not callable(learner.learning_rate)
    )


class LoggedRun(Run):
    """A run that logs its steps, and then learns from each block of equal actions among them."""

    def __init__(self, recipe: Recipe, options: PaperOptions, seed: int, run: int, clock: Any):
        super().__init__(recipe, seed, run, clock, recipe.problem.n_observations)
        self.options = options
        self.hold = int(recipe.setup.holds[0])
        self.behavior = Behavior(
            n_actions=recipe.problem.n_actions,
            period=options.period or self._whole_blocks(recipe.learner.behavior_hold),
            episode_length=self._whole_blocks(recipe.setup.episode_length),
            reward_noise=recipe.setup.reward_noise,
        )
        self.is_choc_kale = isinstance(recipe.problem.model.user, ChocKale)
        #: The end of the last log, where a block has begun and is not complete.
        self.unfinished = Log.empty(0)

    def _whole_blocks(self, steps: int) -> int:
        return -(-steps // self.hold) * self.hold

    def log(self, steps: int) -> Log:
        """Take the next steps. What happens does not depend on how many are taken at a time."""
        log = Log.empty(steps)
        record = kernels.record_choc_kale if self.is_choc_kale else kernels.record
        run_compiled(record, self.world, log, self.behavior, self.clock, self.training_rng)
        self.clock["steps"] += steps
        return log

    def train(self, until: int) -> None:
        """Learn up to this step."""
        agent, setup, hold = self.agent, self.recipe.setup, self.hold
        within, after = setup.gamma, setup.gamma**hold
        if not self.options.discount_within_hold:
            within, after = 1.0, setup.gamma
        blocks = hold, math.gcd(hold, self.behavior.period), within, after, setup.switching_cost
        while self.clock["steps"] < until and not self.clock["stopped"]:
            log = self.log(min(STRETCH, until - self.clock["steps"]))
            if len(self.unfinished.actions):
                log = Log._make(map(np.append, self.unfinished, log))
            used = _learn(*log, *blocks, agent.rate, agent.rows, agent.q, agent.visits)
            self.unfinished = Log._make(column[used:] for column in log)

    def score(self, rollouts: int) -> Score:
        """Roll out the greedy policy."""
        q, setup, tie = self.agent.q.copy(), self.recipe.scoring, self.options.tie_action
        q[:, tie] = np.nextafter(q[:, tie], np.inf)
        if self.options.penalized_returns:
            setup = setup._replace(switching_cost=self.recipe.setup.switching_cost)
        greedy = greedy_choices(q, self.agent.rows, setup.actions)
        policy = greedy.T[np.append(setup.actions % self.agent.rows, -1)].copy()
        shared, rng = (self.world, policy, setup, self.clock), self.scoring_rng.copy()
        if self.is_choc_kale:
            return run_compiled(kernels.roll_out_choc_kale, *shared, rollouts, rng)
        states, misfits = np.zeros(rollouts, STATE), np.zeros((rollouts, len(self.world.misfits)))
        return run_compiled(kernels.roll_out, *shared, states, misfits, rng)


@kernel
def _learn(
    starts: np.ndarray,
    actions: np.ndarray,
    previous: np.ndarray,
    observations: np.ndarray,
    rewards: Floats,
    next_observations: np.ndarray,
    hold: int,
    stride: int,
    within: float,
    after: float,
    cost: float,
    rate: float,
    rows: int,
    q: Floats,
    visits: Ints,
) -> int:
    """Try a block at every ``stride`` steps. Return the step of the first that is not complete."""
    t = 0
    while t + hold <= len(actions):
        end, action = t + hold - 1, actions[t]
        is_block, earned = True, rewards[end]
        for j in range(end - 1, t - 1, -1):
            is_block &= (actions[j + 1] == action) & ~starts[j + 1]
            earned = rewards[j] + within * earned
        if is_block:
            here, there = observations[t], next_observations[end]
            if rows > 1:
                here, there = np.uint32(here * rows + previous[t]), np.uint32(there * rows + action)
                earned -= cost * (action != previous[t])
            best = q[there, 0]
            for other in range(1, q.shape[1]):
                best = max(best, q[there, other])
            q[here, action] += rate * (earned + after * best - q[here, action])
            visits[here, action] += 1
        t += stride
    return t
