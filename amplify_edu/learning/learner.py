"""How to learn. ``table_agent.py`` has the update, and ``loop.py`` the loop around it."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

from .._core import checks
from .._core.compiling import name_of
from . import rules
from ._callbacks import is_on_policy
from .features import Tiles

#: A block cannot be interrupted, so a hold has a limit.
MAX_HOLD = 10**6


@dataclass(frozen=True, repr=False)
class Learner:
    """How to learn Q-values. The defaults are the paper's Q-learner.

    :param hold: the number of steps for which each action is held. Given several, such as
        ``(1, 5)``, the learner chooses among them too: its column ``i * n_actions + a`` holds
        action ``a`` for the ``i``-th shortest.
    :param switching_cost: its penalty for changing the action. Any number, 0 too, puts the
        previous action into its row, ``observation * n_actions + previous``. The first is free.
    :param rule: one of :mod:`rules`, or a function like them. It is compiled if numba can, and
        otherwise runs as it stands, about 100 times slower.
    :param learning_rate: a number, or a function of the entry's visits, which count from 1. With
        tiles it is divided by the number of tilings.
    :param epsilon: the chance of a random action in training. Otherwise it is the greedy one. It
        may be a function of the share of the run's steps that are done.
    :param behavior_hold: training repeats a random action for at least this many steps, and
        learns from each block of them.
    :param n_step: the target sums this many blocks' rewards, and then bootstraps. It is not
        corrected for the actions in between, which the greedy policy may not have taken.
    :param trace_decay: the λ of eligibility traces, for each block. Unless the rule takes the next
        action, as Sarsa does, a choice that is not greedy cuts the traces.
    :param features: :class:`Tiles`, in place of a table.
    :param agent: a class of your own, in place of all of the above but ``hold``. Each run makes
        one, as ``agent(n_actions, rng)``. It needs ``act(observation, explore)``, and
        ``learn(observation, action, reward, discount, next_observation, last)``, which gets one
        held block. ``discount`` is 0 after a termination, and ``last`` says that an episode ended.

    >>> Learner(rule=rules.sarsa, trace_decay=0.9, epsilon=0.1, features=Tiles())
    Learner(rule=sarsa, epsilon=0.1, trace_decay=0.9, features=Tiles(tilings=8, bins=8))
    """

    hold: int | tuple[int, ...] = 1
    switching_cost: float | None = None
    rule: rules.Rule = rules.q_learning
    learning_rate: float | Callable[[int], float] = 0.1
    initial_q: float = 0.0
    epsilon: float | Callable[[float], float] = 1.0
    behavior_hold: int = 1
    n_step: int = 1
    trace_decay: float = 0.0
    features: Tiles | None = None
    agent: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        holds = tuple(
            checks.count("hold", k, at_most=MAX_HOLD) for k in checks.choices("hold", self.hold)
        )
        if not holds:
            raise ValueError("hold is empty; it must be a number of steps, or several")
        is_on_policy(self.rule)
        cost, rate = self.switching_cost, self.learning_rate
        if cost is not None:
            cost = checks.number("switching_cost", cost, at_least=0)
        if not callable(rate):
            rate = checks.number("learning_rate", rate, above=0, at_most=1)
        vars(self).update(
            hold=holds if len(holds) > 1 else holds[0],
            switching_cost=cost,
            learning_rate=rate,
            initial_q=checks.number("initial_q", self.initial_q),
            n_step=checks.count("n_step", self.n_step, at_most=10**4),
            trace_decay=checks.fraction("trace_decay", self.trace_decay),
            behavior_hold=checks.count("behavior_hold", self.behavior_hold, at_most=2**62),
        )
        if not callable(self.epsilon):
            vars(self)["epsilon"] = checks.fraction("epsilon", self.epsilon)
        if self.features is not None:
            checks.instance("features", self.features, Tiles)
        if self.n_step > 1 and self.trace_decay:
            raise ValueError("n_step and trace_decay are two ways to look further; choose one")
        if self.agent is not None and not callable(self.agent):
            raise ValueError(f"agent is {self.agent!r}; pass its class, since each run makes one")
        if self.agent and (unused := self._changed().keys() - {"agent", "hold"}):
            raise ValueError(f"an agent learns in its own way, so leave out {', '.join(unused)}")

    def _changed(self) -> dict[str, Any]:
        return {x.name: value for x in fields(self) if (value := vars(self)[x.name]) != x.default}

    def __repr__(self) -> str:
        shown = (f"{name}={name_of(value)}" for name, value in self._changed().items())
        return f"Learner({', '.join(shown)})"
