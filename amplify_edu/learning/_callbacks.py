"""A rule and a learning rate as the loop calls them: through pointers, which cannot raise.

One that fails returns NaN. A function runs in plain Python if numba cannot compile it, and again
after a compiled run has failed. Its errors then name it.
"""

import inspect
import math
import numbers
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numba
from numba import float64, int64

from .._core import Floats
from .._core.compiling import compile_function, name_of
from .._core.jit import compilable
from .._core.python_side import current

#: The last is only for a rule such as Sarsa.
RULE_ARGUMENTS = (
    "q",
    "observation",
    "action",
    "reward",
    "discount",
    "next_observation",
    "next_action",
)
# The table travels as its address and its shape, which fit in the processor's registers.
RULE = float64(numba.types.CPointer(float64), *[int64] * 4, float64, float64, int64, int64)
# Not int64: to numba, a negative power of an integer is 0.
SCHEDULE = float64(float64)
#: What a kernel raises when one of them has failed.
FAILED = "an error is not finite, or a rate is not from 0 to 1"
#: Each copy of a caller has another function here.
FUNCTION: Any = None


def is_on_policy(rule: Any) -> bool:
    """Say whether a rule needs the next action. Raise unless it can be called as a rule."""
    for n_arguments in (6, 7):
        with suppress(TypeError, ValueError):
            inspect.signature(rule).bind(*RULE_ARGUMENTS[:n_arguments])
            return n_arguments == 7
    raise ValueError(
        f"rule is {name_of(rule)}; it must be a function of ({', '.join(RULE_ARGUMENTS[:6])}), "
        "such as rules.q_learning or rules.advantage(0.5)"
    )


def rule_pointer(rule: Any) -> Any:
    """Compile a rule, or return why that failed."""
    return compile_function(rule, _on_policy_caller if is_on_policy(rule) else _rule_caller, RULE)


def schedule_pointer(schedule: Any) -> Any:
    """Compile a function of one number, or return why that failed."""
    return compile_function(schedule, _schedule_caller, SCHEDULE)


@compilable
def apply(rule: Any, q: Floats, *block: Any) -> float:
    """Call a rule through its pointer."""
    return rule(q.ctypes, q.shape[0], q.shape[1], *block)


def _rule_caller(address, rows, columns, o, a, reward, discount, next_o, next_a):  # type: ignore[no-untyped-def]
    try:
        return FUNCTION(numba.carray(address, (rows, columns)), o, a, reward, discount, next_o)
    except Exception:
        return math.nan


def _on_policy_caller(address, rows, columns, o, a, reward, discount, next_o, next_a):  # type: ignore[no-untyped-def]
    try:
        q = numba.carray(address, (rows, columns))
        return FUNCTION(q, o, a, reward, discount, next_o, next_a)
    except Exception:
        return math.nan


def _schedule_caller(x: float) -> float:
    try:
        return FUNCTION(x)
    except Exception:
        return math.nan


def python_rule(
    q: Floats, o: int, a: int, reward: float, discount: float, next_o: int, next_a: int
) -> float:
    """Stand in for the rule of the current run."""
    with numba.objmode(error="float64"):
        error = _call_rule(o, a, reward, discount, next_o, next_a)
    return error


def python_schedule(visits: float) -> float:
    """Stand in for the learning rate of the current run."""
    with numba.objmode(rate="float64"):
        rate = _call_schedule(visits)
    return rate


def _call_rule(*block: Any) -> float:
    rule, block = current.learner.rule, (current.q, *block)[: 6 + current.on_policy]
    return _checked("the rule", rule, RULE_ARGUMENTS, block, math.isfinite, "a finite number")


def _call_schedule(visits: float) -> float:
    schedule, role = current.learner.learning_rate, "the learning rate"
    return _checked(role, schedule, ["visits"], [int(visits)], lambda x: 0 <= x <= 1, "from 0 to 1")


def _checked(
    role: str,
    function: Callable[..., Any],
    names: Sequence[str],
    arguments: Sequence[Any],
    is_allowed: Callable[[Any], bool],
    wanted: str,
) -> float:
    """Call a function. If it fails, leave the reason for the run to raise, and return NaN."""
    cause = None
    try:
        result = function(*arguments)
        if isinstance(result, float | numbers.Real) and is_allowed(result):
            return float(result)
        fault, cure = f"returned {result}", f"; it must be {wanted}"
    except Exception as error:
        fault, cure, cause = f"raised {type(error).__name__}: {error},", "", error
    shown = (f"{name}={x:.6g}" for name, x in zip(names, arguments, strict=False) if name != "q")
    current.failure = ValueError(f"{role} {name_of(function)} {fault} at {', '.join(shown)}{cure}")
    current.failure.__cause__ = cause
    return math.nan
