"""The kit with which an assignment's checks are written.

:func:`call` runs a learner's function and :func:`value` takes a learner's variable. Both give an
:class:`Answer`, whose methods accept any correct form and otherwise explain what is wrong.

>>> def total(rewards, gamma):
...     return sum(rewards)
>>> try:
...     call(total, [1, 1], 0.5).close_to(1.5, mistakes={"Discount the later rewards.": 2})
... except CheckFailed as failure:
...     print(failure)
total(rewards, gamma) with
    rewards = [1, 1]
    gamma = 0.5
expected: 1.5
got:      2
Discount the later rewards.
"""

import copy
import inspect
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from .._core import Floats
from .._core.checks import entry
from .forms import as_numbers, comparable, labeled, shape_in_words, show
from .ruling_out import Borrowed, ruled_out

__all__ = ["Answer", "CheckFailed", "call", "partial_credit", "value"]

NOT_WRITTEN = "Not written yet: the code still raises NotImplementedError."
NO_VALUE = "has no value yet."


class CheckFailed(AssertionError):
    """An answer is wrong or missing. The message is for the learner."""

    #: The author's sentence about the mistake that was recognized, if one was.
    mistake = ""

    def _render_traceback_(self) -> list[str]:
        # Jupyter shows these lines in place of a traceback through the checking code.
        return str(self).split("\n")


#: While a check runs, how each of its `partial_credit` blocks has ended: an error, or None.
graded_parts: ContextVar[list[BaseException | None]] = ContextVar("graded_parts")


@dataclass(frozen=True, eq=False)
class Answer:
    """What a learner's code gave. Each test returns the answer, so tests can be chained.

    ``mistakes`` maps a sentence of advice to the value that the mistake would produce.
    """

    #: The learner's object, untouched.
    value: Any
    _describe: Callable[[], str]
    _reveal: bool

    def fail(self, expected: str, *, advice: str = "") -> NoReturn:
        """Reject the answer, saying what was expected."""
        self._reject(expected, mistake=advice)

    def _reject(self, expected: str, *, detail: str = "", mistake: str = "") -> NoReturn:
        got = labeled("got:      ", show(self.value))
        lines = [self._describe(), labeled("expected: ", expected), got, detail, mistake]
        failure = CheckFailed("\n".join(line for line in lines if line))
        failure.mistake = mistake
        raise failure

    def satisfies(self, condition: Any, expected: str, *, advice: str = "") -> "Answer":
        """Require a property that the check has worked out, where many answers are right."""
        if not np.all(condition):
            self.fail(expected, advice=advice)
        return self

    def array(self, shape: tuple[int | None, ...] | None = None) -> Floats:
        """Return the answer as floats, without NaN. In ``shape``, None stands for any length."""
        got = as_numbers(self.value)
        wanted = "numbers" if shape is None else shape_in_words(shape)
        if got is None or np.isnan(got).any():
            self.fail(wanted)
        if shape is None:
            return got
        for form in (got, got.squeeze(), np.atleast_1d(got.squeeze())):
            if form.ndim == len(shape) and all(
                want in (None, size) for want, size in zip(shape, form.shape, strict=True)
            ):
                return form
        self._reject(wanted, detail=f"Its shape is {got.shape}.")

    def number(self) -> float:
        """Return the answer as one float."""
        return float(self.array(()))

    def parts(self, *names: str) -> list["Answer"]:
        """Split an answer such as ``(v, policy)`` into one answer for each name."""
        items = []
        with suppress(TypeError, KeyError):
            is_mapping = isinstance(self.value, Mapping)
            items = [self.value[name] for name in names] if is_mapping else list(self.value)
        if len(items) != len(names):
            self.fail(f"{len(names)} things: ({', '.join(names)})")
        return [self.part(name, item) for name, item in zip(names, items, strict=True)]

    def part(self, name: str, value: Any) -> "Answer":
        """Judge something that the check derived from the answer, such as its mean."""
        return replace(self, value=value, _describe=lambda: f"{self._describe()}\nchecking {name}")

    def close_to(
        self,
        expected: ArrayLike,
        *,
        atol: ArrayLike = 1e-8,
        rtol: float = 1e-6,
        mistakes: Mapping[str, ArrayLike] | None = None,
    ) -> "Answer":
        """Require a number or an array within ``atol + rtol * abs(expected)`` of ``expected``."""
        want, got = np.asarray(expected, dtype=float), as_numbers(self.value)

        def near(other: ArrayLike) -> Any:
            target = np.asarray(other, dtype=float)
            if got is None or got.squeeze().shape != target.squeeze().shape:
                return np.False_
            slack = atol if target.shape == want.shape else np.max(np.asarray(atol))
            return np.isclose(got.reshape(target.shape), target, rtol, slack, equal_nan=True)

        ok = near(want)
        if ok.all():
            return self
        mistake = next((text for text, wrong in (mistakes or {}).items() if near(wrong).all()), "")
        detail = ""
        if got is not None and got.squeeze().shape != want.squeeze().shape:
            detail = f"Its shape is {got.shape}; it should be {want.shape}."
        elif got is not None and want.size > 1 and not mistake:
            index = np.unravel_index(np.argmin(ok), want.shape)
            gap = f": {got.reshape(want.shape)[index]:.8g} for {want[index]:.8g}"
            detail = f"The first wrong entry is {entry('', index)}{gap if self._reveal else ''}."
        shown = show(want) if self._reveal else "other numbers" if want.ndim else "another number"
        if (slack := np.max(np.asarray(atol))) > 1e-6:
            shown += f" (an error of {slack:.2g} is allowed)"
        self._reject(shown, detail=detail, mistake=mistake)

    def equals(self, expected: Any, *, mistakes: Mapping[str, Any] | None = None) -> "Answer":
        """Require a word (in any letter case), a truth value, or a list or set of such things."""

        def same(other: Any) -> bool:
            got = comparable(self.value)
            if isinstance(other, set | frozenset) and isinstance(got, list):
                want = comparable(other)
                return all(x in want for x in got) and all(x in got for x in want)
            return bool(got == comparable(other))

        if not same(expected):
            advice = next((text for text, wrong in (mistakes or {}).items() if same(wrong)), "")
            self.fail(show(expected) if self._reveal else "another answer", advice=advice)
        return self

    def greedy_for(
        self, q: ArrayLike, *, atol: float = 1e-6, mistakes: Mapping[str, ArrayLike] | None = None
    ) -> "Answer":
        """Require actions that maximize ``q[..., a]``, with ties broken in any way."""
        scores = np.asarray(q, dtype=float)
        got = self.array(scores.shape[:-1])
        if not np.isin(got, np.arange(scores.shape[-1])).all():
            self.fail(f"actions, as whole numbers from 0 to {scores.shape[-1] - 1}")
        chosen = np.take_along_axis(scores, got.astype(int)[..., None], axis=-1)[..., 0]
        if not (chosen >= scores.max(axis=-1) - atol).all():
            known = (text for text, x in (mistakes or {}).items() if np.array_equal(got, x))
            best = f"{show(scores.argmax(axis=-1))}, or another choice among tied actions"
            self.fail(best if self._reveal else "the best actions", advice=next(known, ""))
        return self


def value(name: str, value: Any, *, reveal: bool = False) -> Answer:
    """Take a learner's variable. A failure keeps the right value back unless ``reveal`` is set."""
    if value is None or value is Ellipsis:
        raise CheckFailed(f"{name} {NO_VALUE}")
    return Answer(value, lambda: name, reveal)


def call(function: Any, /, *args: Any, without: Iterable[Any] = (), **kwargs: Any) -> Answer:
    """Call a learner's function on copies of the inputs, with ``without`` ruled out.

    ``without`` lists Python functions, methods or classes, such as ``[ae.solve]``. The learner's
    code cannot reach them under any name, nor through another function.
    """
    name = getattr(function, "__name__", "your function")
    if not callable(function):
        raise CheckFailed(f"expected a function, but got {show(function)}")

    def describe() -> str:
        inputs = {f"input {i}": x for i, x in enumerate(args, 1)} | kwargs
        with suppress(TypeError, ValueError):
            inputs = dict(inspect.signature(function).bind(*args, **kwargs).arguments)
        lines = [labeled(f"    {key} = ", show(x)) for key, x in inputs.items()]
        heading = f"{name}({', '.join(inputs)})"
        return "\n".join([f"{heading} with", *lines]) if lines else heading

    own_args, own_kwargs = _copied(args), _copied(kwargs)
    with ruled_out(without):
        try:
            result = function(*own_args, **own_kwargs)
            if isinstance(result, Iterator):
                result = list(result)
        except Borrowed as borrowed:
            failure = f"{name} relies on {borrowed}. Here the task is to write that yourself."
        except NotImplementedError:
            failure = NOT_WRITTEN
        except MemoryError:
            raise
        except (Exception, SystemExit) as error:
            failure = f"{describe()}\nraised {_explain(error)}"
        else:
            if result is not None:
                return Answer(result, describe, True)
            failure = f"{describe()}\nreturned None. Is a `return` missing?"
    raise CheckFailed(failure)


@contextmanager
def partial_credit() -> Iterator[None]:
    """Make a ``with`` block one part of a check, worth an equal share of its points.

    A wrong part loses its share, and the check goes on. A failure outside every block loses all.
    Under plain nbgrader, the first wrong part fails the whole check.
    """
    parts = graded_parts.get(None)
    try:
        yield
    except (Exception, SystemExit) as error:
        if parts is None or isinstance(error, MemoryError):
            raise
        parts.append(error)
    else:
        if parts is not None:
            parts.append(None)


def _explain(error: BaseException) -> str:
    """Name an error and the line of the learner's own code at which it arose."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame.line for frame in frames if frame.filename == frames[0].filename and frame.line]
    text = f"{type(error).__name__}: {str(error)[:600]}".removesuffix(": ")
    return text + (f"\nat the line: {own[-1]}" if own else "")


def _copied(item: Any) -> Any:
    """Copy arrays and containers. Models and random generators are passed as they are."""
    if type(item) in (list, tuple):
        return type(item)(map(_copied, item))
    if type(item) is dict:
        return {key: _copied(x) for key, x in item.items()}
    return copy.copy(item) if isinstance(item, np.ndarray | set) or sparse.issparse(item) else item
