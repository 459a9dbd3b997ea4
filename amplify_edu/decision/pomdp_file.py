"""Read Cassandra's ``.POMDP`` and ``.MDP`` formats.

A file is a stream of words, in which ``#`` starts a comment and line breaks mean nothing::

    discount: 0.95      values: reward | cost
    states: 3 | NAMES   actions: ...        observations: ...
    start: ROW | STATE | uniform            start include: STATES       start exclude: STATES
    T: a : s : s' P     T: a : s ROW | uniform | reset      T: a MATRIX | uniform | identity
    O: a : s' : z P     O: a : s' ROW | uniform             O: a MATRIX | uniform | identity
    R: a : s : s' : z VALUE     R: a : s : s' ROW           R: a : s MATRIX

An index is a name, a number from 0, or ``*`` for all. Entries start at 0 and the last one wins.
An MDP declares no observations, and its rewards lack the index ``z``.
"""

import math
import os
import re
import unicodedata
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from .._core import Floats, checks, workers
from .._core.text import decode
from .pomdp import POMDP

_MAX_COUNT = 100_000
_SETS = ("states", "actions", "observations")
_AXES = {
    "T": ("actions", "states", "states"),
    "O": ("actions", "states", "observations"),
    "R": ("actions", "states", "states", "observations"),
}
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_COMMA_HINT = "; write 0.5, not 0,5, and put only spaces between numbers"
_WHOLE = re.compile("[0-9]+")
# What word processors and old editors leave behind: typeset minus signs and invisible marks.
# UTF-16 that was saved without its byte order mark has a zero beside each letter.
_TYPESET = str.maketrans("\u2212\u2013", "--", "\ufeff\u200b\x1a\0")


def read_pomdp(
    path: str | os.PathLike[str] | IO[Any], *, max_bytes: float = checks.MAX_BYTES
) -> POMDP:
    """Read a ``.POMDP`` file, given by its path or already open, in UTF-8, UTF-16 or Windows-1252.

    Costs are negated, since the library maximizes. Rewards that depend on the next state or the
    observation are kept in ``outcomes``, beside their means. A row is rescaled if rounding to three
    decimals explains its sum, up to 0.005 from 1. A file that declares over 100,000 of anything, or
    tables past ``max_bytes`` (1 GiB), is refused at that line. Every error names its line.

    >>> import io
    >>> text = "discount: 0.9 states: lo hi actions: 1 observations: 1 T: * identity O: * uniform"
    >>> read_pomdp(io.StringIO(text + " values: cost R: * : hi : * : * 3")).rewards.tolist()
    [[0.0], [-3.0]]
    """
    pomdp, hidden = read_model(path, max_bytes)
    if not hidden:
        raise ValueError("the file declares no 'observations:'; read an MDP with load_model")
    return pomdp


def read_model(path: str | os.PathLike[str] | IO[Any], max_bytes: float) -> tuple[POMDP, bool]:
    """Read either format, and say whether it has observations. An MDP is given a single one."""
    max_bytes = checks.number("max_bytes", max_bytes, above=0)
    if isinstance(path, str | os.PathLike):
        # With the whole path, the error for a missing file says where it looked.
        source, content = f"{os.fspath(path)}, ", Path(path).expanduser().absolute().read_bytes()
    elif hasattr(path, "read"):
        source, content = "", path.read()
    else:
        raise ValueError(f"path is {path!r}; it must be a file's path, or an open file")
    text = unicodedata.normalize("NFC", content if isinstance(content, str) else decode(content))
    lines = re.split("\r*\n|\r", text.translate(_TYPESET))
    with workers.progress("reading", len(lines)) as advance:
        reader = _Reader(_words(lines, advance), max_bytes)
        try:
            return reader.read(), "observations" in reader.declared
        except ValueError as error:
            raise ValueError(f"{source}line {reader.line}: {error}") from None


def _words(lines: list[str], advance: Callable[[], object]) -> Iterator[tuple[str, int]]:
    for number, line in enumerate(lines, start=1):
        for word in line.partition("#")[0].replace(":", " : ").split():
            yield word, number
        advance()


class _Reader:
    """One pass over the words of a file. ``line`` is always the line to blame."""

    def __init__(self, words: Iterator[tuple[str, int]], max_bytes: float) -> None:
        self.words, self.max_bytes, self.line = words, max_bytes, 1
        self.ahead: deque[tuple[str, int]] = deque()
        self.declared: dict[str, int] = {}
        self.names: dict[str, dict[str, int]] = {}
        self.tables: dict[str, Floats] = {}
        self.row_lines: dict[str, Floats] = {}
        self.gamma, self.sign = 1.0, 1.0
        self.start: Floats | None = None

    def peek(self, offset: int = 0) -> str:
        while len(self.ahead) <= offset:
            self.ahead.append(next(self.words, ("", 0)))
        return self.ahead[offset][0]

    def take(self, wanted: str) -> str:
        if not self.peek():
            raise ValueError(f"the file ends where {wanted} should follow")
        word, self.line = self.ahead.popleft()
        return word

    def at_statement(self) -> bool:
        listing = self.peek().lower() == "start" and self.peek(1).lower() in ("include", "exclude")
        return not self.peek() or self.peek(2 if listing else 1) == ":"

    def rest(self) -> Iterator[str]:
        """Yield the words up to the next statement, of which there must be one."""
        if self.at_statement():
            raise ValueError("nothing follows the colon")
        while not self.at_statement():
            yield self.take("a word")

    def read(self) -> POMDP:
        while self.peek():
            head = self.take("a keyword")
            key = head.upper() if head.upper() in _AXES else head.lower()
            if _NUMBER.fullmatch(head):
                raise ValueError(f"{head} is left over: the entry before it has too many numbers")
            if key not in (*_AXES, *_SETS, "discount", "values", "start"):
                known = "discount, values, states, actions, observations, start, T, O or R"
                raise ValueError(f"found {head[:40]!r} where {known} should be")
            listing = key == "start" and self.peek().lower() in ("include", "exclude")
            form = self.take("a word").lower() if listing else ""
            if self.peek() != ":":
                raise ValueError(f"{head!r} must be followed by a colon")
            self.take("a colon")
            if key in _AXES:
                self.entry(key)
            else:
                self.declare(key, form)
        for key in ("discount", "states", "actions"):
            if key not in self.declared:
                raise ValueError(f"the file ends without declaring '{key}:'")
        if "observations" not in self.declared:
            self.names["observations"] = {"0": 0}
            self.table("O")[:] = 1
        transitions, observations = self.distributions("T"), self.distributions("O")
        rewards = self.sign * self.table("R").swapaxes(0, 1) + 0.0  # adding 0 turns -0 into 0
        if rewards.shape[2:] == (1, 1):
            rewards = rewards[..., 0, 0]
        states, actions, seen = (list(self.names[key]) for key in _SETS)
        return POMDP(
            transitions.transpose(1, 0, 2),
            observations,
            rewards,
            self.gamma,
            start=self.start,
            state_names=states,
            action_names=actions,
            observation_names=seen,
        )

    def declare(self, key: str, form: str) -> None:
        if key in self.declared:
            raise ValueError(f"'{key}:' was already declared on line {self.declared[key]}")
        self.declared[key] = self.line
        if key == "discount":
            self.gamma = checks.fraction(key, self.numbers((), key)[0])
        elif key == "values":
            word = self.take("reward or cost")
            if word.lower() not in ("reward", "rewards", "cost", "costs"):
                raise ValueError(f"values is {word!r}; it must be reward or cost")
            self.sign = -1.0 if word.lower().startswith("cost") else 1.0
        elif key == "start":
            if self.start is not None:
                raise ValueError("'start:' must come before the 'reset' that uses it")
            self.start = self.first_belief(form)
        elif key in self.names:
            raise ValueError("'observations:' must come before the rewards")
        else:
            self.name(key)

    def name(self, key: str) -> None:
        counted = _WHOLE.fullmatch(self.peek())
        names: dict[str, int] = {}
        for word in () if counted else self.rest():
            if word in names:
                raise ValueError(f"{word!r} is listed twice among the {key}")
            if word == "*" or _NUMBER.fullmatch(word) or re.search("[,;]", word):
                raise ValueError(f"{word!r} is no name; give a count, or words between spaces")
            names[word] = len(names)
        size = float(self.take("a count")) if counted else len(names)
        if not 1 <= size <= _MAX_COUNT:
            raise ValueError(f"there are {size:,.0f} {key}; the limit is 1 to {_MAX_COUNT:,}")
        n, m, z = (size if k == key else len(self.names.get(k, "1")) for k in _SETS)
        checks.fits("the model", 8 * m * n * (n + z), "raise max_bytes", self.max_bytes)
        self.names[key] = names or {str(i): i for i in range(int(size))}

    def size(self, key: str) -> int:
        if key not in self.names:
            raise ValueError(f"'{key}:' must be declared before this line")
        return len(self.names[key])

    def index(self, key: str, word: str) -> int | slice:
        size, names = self.size(key), self.names[key]
        if word == "*" or word in names:
            return names.get(word, slice(None))
        if _WHOLE.fullmatch(word) and float(word) < size:
            return int(word)
        listed = ", ".join(list(names)[:8]) + (", ..." if size > 8 else "")
        raise ValueError(f"{word!r} is not one of the {size} {key} ({listed})")

    def numbers(self, shape: tuple[int, ...], what: str, chances: bool = False) -> tuple[Any, Any]:
        """Read an array, and the line on which each of its rows starts."""
        size, width = math.prod(shape), shape[-1] if shape else 1
        values, lines = np.empty(size), []
        for i in range(size):
            if self.at_statement() and not _NUMBER.fullmatch(self.peek()):
                noun = "numbers" if size > 1 else "number"
                raise ValueError(f"{what} needs {size} {noun} but has {i}")
            word = self.take("a number")
            word += self.take("a number") if word in "+-" else ""
            if not _NUMBER.fullmatch(word) or not math.isfinite(float(word)):
                hint = _COMMA_HINT if "," in word else ""
                raise ValueError(f"{what} has {word[:40]!r} where a number should be{hint}")
            values[i] = float(word)
            if chances and not 0 <= values[i] <= 1.005:
                raise ValueError(f"{what} has {word} where a probability should be")
            if i % width == 0:
                lines.append(self.line)
        return values.reshape(shape), np.reshape(lines, shape[:-1])

    def first_belief(self, form: str) -> Floats:
        n, word = self.size("states"), self.peek()
        chosen = np.zeros(n)
        alone = not _NUMBER.fullmatch(self.peek(1)) and (n > 1 or word == "0")
        if form:
            for word in self.rest():
                chosen[self.index("states", word)] = 1
            chosen = 1 - chosen if form == "exclude" else chosen
            if not chosen.any():
                raise ValueError("'start exclude:' leaves no state")
        elif word.lower() == "uniform" and word not in self.names["states"]:
            self.take("uniform")
            chosen[:] = 1
        elif _NUMBER.fullmatch(word) and not (alone and _WHOLE.fullmatch(word)):
            chosen = self.numbers((n,), "start", chances=True)[0]
            if _beyond_rounding(chosen):
                raise ValueError(f"start sums to {chosen.sum():.10g}, not 1")
        else:
            chosen[self.index("states", next(self.rest()))] = 1
            if not self.at_statement() and self.peek() in self.names["states"]:
                raise ValueError("'start:' takes one state; for several, write 'start include:'")
        return chosen / chosen.sum()

    def table(self, key: str) -> Floats:
        if key not in self.tables:
            shape = [self.size(axis) for axis in _AXES[key]]
            self.tables[key] = np.zeros([*shape[:2], 1, 1] if key == "R" else shape)
            self.row_lines[key] = np.zeros(shape[:2])
        return self.tables[key]

    def entry(self, key: str) -> None:
        visible = "observations" not in self.declared
        if visible and key == "O":
            raise ValueError("'observations:' must be declared before this line")
        if visible and key == "R":
            self.names["observations"] = {"0": 0}
        axes, table = _AXES[key], self.table(key)
        words: list[str] = []
        where: list[int | slice] = []
        while not words or self.peek() == ":":
            if words:
                self.take("a colon")
            if len(words) == len(axes):
                raise ValueError(f"'{key}:' takes at most {len(axes)} indices")
            words.append(self.take("an index"))
            where.append(self.index(axes[len(where)], words[-1]))
        what = f"'{key}: {' : '.join(words)}'"
        shape = tuple(self.size(axis) for axis in axes[len(where) :])
        if key == "R":
            if len(where) < 2 and not visible:
                raise ValueError(f"{what} must name a state too")
            for axis in (2, 3):  # rewards gain the axes s' and z only when an entry needs them
                size = self.size(axes[axis])
                if table.shape[axis] < size and words[axis : axis + 1] != ["*"]:
                    checks.fits("rewards", table.nbytes * size, "raise max_bytes", self.max_bytes)
                    self.tables[key] = table = np.repeat(table, size, axis=axis)
            table[tuple(where)] = self.numbers(shape, what)[0]
            return
        word = self.peek().lower()
        if word not in ("uniform", "identity", "reset"):
            values, lines = self.numbers(shape, what, chances=True)
        else:
            self.take(word)
            lines = self.line
            if word == "uniform" and shape:
                values = 1 / shape[-1]
            elif word == "identity" and len(shape) == 2 and shape[0] == shape[1]:
                values = np.eye(shape[0])
            elif word == "reset" and key == "T" and shape:
                uniform = np.full(shape[-1], 1 / shape[-1])
                values = self.start = uniform if self.start is None else self.start
            else:
                raise ValueError(f"{what} cannot be followed by {word!r}")
        table[tuple(where)] = values
        self.row_lines[key][tuple(where[:2])] = lines

    def distributions(self, key: str) -> Floats:
        table = self.table(key)
        wrong = _beyond_rounding(table)
        if key == "T":  # a state whose rows were all given as zeros is terminal
            wrong[:, ~table.any(axis=(0, 2)) & self.row_lines[key].all(axis=0)] = False
        for a, s in np.argwhere(wrong)[:1]:
            row = f"'{key}: {list(self.names['actions'])[a]} : {list(self.names['states'])[s]}'"
            if not self.row_lines[key][a, s]:
                raise ValueError(f"the file ends without giving the row {row}")
            self.line = int(self.row_lines[key][a, s])
            raise ValueError(f"the row {row} sums to {table[a, s].sum():.10g}, not 1")
        sums = table.sum(axis=2, keepdims=True)
        return np.divide(table, sums, out=table, where=sums > 0)


def _beyond_rounding(rows: Floats) -> Any:
    allowed = 5e-4 * np.minimum(np.count_nonzero(rows, axis=-1), 10)
    return np.abs(rows.sum(axis=-1) - 1) > allowed + 1e-12
