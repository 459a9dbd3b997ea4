"""Learning rules. Each looks at one block of experience, and returns a temporal-difference error.

The learner saw ``observation``, held ``action``, earned ``reward`` and saw ``next_observation``.
What comes after counts with the weight ``discount``, which is 0 if the episode terminated. The
learner adds its rate times the error to ``q[observation, action]``. Any function with these six
arguments is a rule, and one that needs the next action takes it as a seventh. With features, ``q``
has just the rows of the two observations.

Numba compiles ``max(q[o])`` to faster code than ``q[o].max()``.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .._core import Floats, checks
from .._core.jit import compilable

Rule = Callable[..., float]


@compilable
def q_learning(
    q: Floats, observation: int, action: int, reward: float, discount: float, next_observation: int
) -> float:
    """Aim at the reward plus the value of the best next action (Watkins, 1989).

    >>> import numpy as np
    >>> float(q_learning(np.array([[5, 2], [7, 6]]), 0, 1, 1.0, 0.5, 1))  # 1 + 0.5 * 7 - 2
    2.5
    """
    return reward + discount * max(q[next_observation]) - q[observation, action]


def sarsa(
    q: Floats,
    observation: int,
    action: int,
    reward: float,
    discount: float,
    next_observation: int,
    next_action: int,
) -> float:
    """Aim at the reward plus the value of the action taken next (Rummery and Niranjan, 1994).

    So it learns what its own behavior earns, exploration included.
    """
    return reward + discount * q[next_observation, next_action] - q[observation, action]


@compilable
def consistent(
    q: Floats, observation: int, action: int, reward: float, discount: float, next_observation: int
) -> float:
    """Like Q-learning, but expect the same action again if the observation has not changed.

    This is the consistent Bellman operator (Bellemare and others, 2016).
    """
    unchanged = next_observation == observation
    ahead = q[observation, action] if unchanged else max(q[next_observation])
    return reward + discount * ahead - q[observation, action]


def advantage(alpha: float) -> Rule:
    """Return advantage learning (Baird, 1999), which multiplies each gap by ``1 / (1 - alpha)``.

    It takes from Q-learning's error ``alpha`` times the amount by which the action already trails.

    >>> advantage(0.5)
    advantage(0.5)
    """
    alpha = checks.number("alpha", alpha, at_least=0, below=1)

    def rule(q: Floats, o: int, a: int, reward: float, discount: float, next_o: int) -> float:
        error = reward + discount * max(q[next_o]) - q[o, a]
        return error - alpha * (max(q[o]) - q[o, a])

    return _Made(rule, advantage, alpha)


def persistent_advantage(alpha: float) -> Rule:
    """Return persistent advantage learning (Bellemare and others, 2016).

    Its penalty is the smaller of two amounts: by how much the action trails now, and next.
    """
    alpha = checks.number("alpha", alpha, at_least=0, below=1)

    def rule(q: Floats, o: int, a: int, reward: float, discount: float, next_o: int) -> float:
        trails_now = max(q[o]) - q[o, a]
        trails_next = max(q[next_o]) - q[next_o, a]
        error = reward + discount * max(q[next_o]) - q[o, a]
        return error - alpha * min(trails_now, trails_next)

    return _Made(rule, persistent_advantage, alpha)


@dataclass(frozen=True, repr=False)
class _Made:
    """A rule that knows how it was made, and so can be shown, compared and pickled."""

    py_func: Rule = field(compare=False)
    maker: Callable[[float], Rule]
    alpha: float

    def __call__(self, *block: Any) -> float:
        return self.py_func(*block)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.maker, (self.alpha,)

    def __repr__(self) -> str:
        return f"{self.maker.__name__}({self.alpha})"
