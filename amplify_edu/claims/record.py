"""What a claim is: a statement, and the comparisons that put it to the test."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from jinja2 import Template
from numpy.typing import ArrayLike

from .._core import Floats, Record, frozen

Status = Literal["holds", "repaired", "counterexample", "cited", "own"]

#: A case is near its bound from this ratio on: it would expose a bound that is off by a factor 2.
NEAR = 0.5

RESULT = Template(
    "<p><strong>{{ headline }}</strong></p>"
    "<ul>{% for finding in findings %}<li>{{ finding }}</li>{% endfor %}</ul>",
    autoescape=True,
)


@frozen
class Comparison(Record):
    """Both sides of ``left <= right`` or ``left == right``, computed on real instances.

    With ``refutes``, the relation is a false form, and the comparison passes if it fails.
    """

    what: str
    left: Floats
    relation: Literal["≤", "="]
    right: Floats
    tolerance: float
    refutes: bool
    #: Whether one side is a bound on the other, so that it matters how near they come.
    is_bound: bool
    #: For each instance, what ``left`` can never exceed, whatever the theorem says.
    cap: Floats

    @property
    def excess(self) -> Floats:
        """By how much each instance breaks the relation; negative where it has room."""
        with np.errstate(invalid="ignore"):
            difference = np.where(self.left == self.right, 0.0, self.left - self.right)
        return np.abs(difference) if self.relation == "=" else difference

    @property
    def ok(self) -> bool:
        """Whether it came out as taught. No instance at all, or a NaN, is a failure."""
        excess = self.excess
        if excess.size == 0 or np.isnan(excess).any():
            return False
        return bool(excess.max() > self.tolerance) == self.refutes

    @property
    def nearness(self) -> float | None:
        """How near the closest instance comes to its bound: the smaller side over the larger.

        It is ``None`` unless this is a bound that holds, and one that is not 0 throughout.
        """
        if not self.is_bound or self.refutes or not self.ok:
            return None
        ratios = self._ratios()
        return None if np.isnan(ratios).all() else float(np.nanmax(ratios))

    @property
    def loose(self) -> bool:
        """Whether the instances would all pass even if the bound were twice as strong."""
        return self.nearness is not None and self.nearness < NEAR

    @property
    def vacuous(self) -> bool:
        """Whether the bound is above the trivial one in every instance, and so cannot fail."""
        return self._above_cap() == self.left.size > 0

    def _above_cap(self) -> int:
        return int(np.sum(self.right > self.cap))

    def _ratios(self) -> Floats:
        """NaN where a side is within rounding of a bound of 0, as ``0 <= 0`` shows nothing."""
        with np.errstate(all="ignore"):
            ratios = np.where(self.right > 0, self.left / self.right, self.right / self.left)
        ratios = np.clip(np.nan_to_num(ratios, nan=0.0), 0, 1)
        return np.where(np.abs(self.right) > self.tolerance, ratios, np.nan)

    def _closest_call(self) -> str:
        """Both sides in the instance that comes closest to breaking the relation, or breaks it."""
        i = np.argmax(self.excess) if self.nearness is None else np.nanargmax(self._ratios())
        broken = not self.excess[i] <= self.tolerance
        sign = {"≤": ">", "=": "≠"}[self.relation] if broken else self.relation
        # Rounded, so that noise in the last digits does not show as a number.
        left, right = (round(float(side[i]), 10) + 0.0 for side in (self.left, self.right))
        if sign == "=" and f"{left:.6g}" != f"{right:.6g}":
            sign = "≈"
        return f"{left:.6g} {sign} {right:.6g}"

    def _finding(self) -> str:
        """Say in a sentence or two what came out."""
        n = self.left.size
        if n == 0:
            return "FAILED, for there is no case to check."
        sides = self._closest_call()
        if self.refutes and self.ok:
            return f"false, as expected, since {sides}."
        if self.refutes:
            return f"FAILED, for it should be false: {sides}."
        if not self.ok:
            return f"FAILED: {sides}."
        if n == 1:
            return f"true, since {sides}.{self._weakness()}"
        if self.relation == "=":
            return f"the two agree in all {n:,} cases."
        return f"true in all {n:,} cases. The closest is {sides}.{self._weakness()}"

    def _weakness(self) -> str:
        if self.vacuous:
            return " The bound is above the trivial one, so this check cannot fail."
        remarks = ""
        if self.loose:
            remarks += f" No case comes near the bound: the best ratio is {self.nearness:.3g}."
        if above := self._above_cap():
            remarks += f" In {above:,} of the cases the bound is above the trivial one."
        return remarks

    def __str__(self) -> str:
        if self.left.size == 0:
            return f"{self.what}: no instance"
        cases = f" (the worst of {self.left.size:,})" if self.left.size > 1 else ""
        return f"{self.what}: {self._closest_call()}{cases}"


def at_most(
    what: str,
    left: ArrayLike,
    right: ArrayLike,
    *,
    tolerance: float = 1e-7,
    refutes: bool = False,
    is_bound: bool = True,
    cap: ArrayLike = np.inf,
) -> Comparison:
    """Compare ``left <= right``, entry by entry. A student reads ``what``.

    Either side may be the bound. Where neither is, as with two measurements or two bounds, pass
    ``is_bound=False``. ``cap`` is the most that ``left`` could be for trivial reasons.
    With ``refutes``, the comparison passes only if some entry is off by more than ``tolerance``.

    >>> print(at_most("a square is at most 10", [1, 4, 9], 10))
    a square is at most 10: 9 ≤ 10 (the worst of 3)
    """
    small, large, caps = np.array(np.broadcast_arrays(left, right, cap), float).reshape(3, -1)
    return Comparison(what, small, "≤", large, tolerance, refutes, is_bound, caps)


def equal(
    what: str, left: ArrayLike, right: ArrayLike, *, tolerance: float = 1e-7, refutes: bool = False
) -> Comparison:
    """Compare ``left == right``, entry by entry. The other arguments are those of :func:`at_most`.

    >>> equal("a square keeps its sign", [-2, 2], [4, 4], refutes=True).ok
    True
    """
    sides = at_most(what, left, right, tolerance=tolerance, refutes=refutes, is_bound=False)
    return replace(sides, relation="=")


def _pooled(comparisons: Iterable[Comparison]) -> tuple[Comparison, ...]:
    """Join the comparisons that say the same thing of different cases."""
    groups = defaultdict(list)
    for c in comparisons:
        groups[c.what, c.relation, c.tolerance, c.refutes].append(c)
    pooled = []
    for group in groups.values():
        left, right, cap = np.hstack([(c.left, c.right, c.cap) for c in group])
        pooled.append(replace(group[0], left=left, right=right, cap=cap))
    return tuple(pooled)


@dataclass(frozen=True)
class Claim:
    """One statement, in the form that the book teaches.

    ``status`` is ``holds`` (true as printed), ``repaired`` (the printed form is false, unproved
    or ambiguous, and a corrected one is proved), ``counterexample`` (an experiment's finding that
    did not reproduce), ``cited`` (proved elsewhere, and only checked here) or ``own`` (the book's
    own result, which is in neither paper).
    """

    #: Whose it is and which, such as ``amplification/theorem-1`` or ``book/bounded-gap``.
    id: str
    #: Where it stands in the paper, such as ``Theorem 1``. For the book's own result, its name.
    source: str
    #: The form taught, in plain text.
    statement: str
    status: Status
    #: The notebook that teaches it, such as ``04-aggregation``.
    chapter: str
    #: Computes both sides.
    check: Callable[[], Iterable[Comparison]] = field(repr=False)
    #: How the printed form differs, unless it holds.
    erratum: str = ""
    #: What the chapter calls a paper's statement, such as ``The cost of holding``.
    name: str = field(default="", kw_only=True)

    def run(self) -> "CheckResult":
        """Run the check. An exception in it is a failure, and is reported."""
        try:
            return CheckResult(self, _pooled(self.check()))
        except Exception as error:
            return CheckResult(self, (), f"{type(error).__name__}: {error}")


@dataclass(frozen=True, repr=False)
class CheckResult:
    """What a claim's check found. It displays as a sentence for each comparison."""

    claim: Claim
    comparisons: tuple[Comparison, ...]
    error: str = ""

    @property
    def ok(self) -> bool:
        """Whether there were comparisons, and each came out as taught."""
        return bool(self.comparisons) and all(c.ok for c in self.comparisons)

    def _headline(self) -> str:
        claim = self.claim
        title = f"{claim.name} [{claim.source}]" if claim.name else claim.source
        return f"{title}: the check {'passed' if self.ok else 'FAILED'}."

    def _findings(self) -> list[str]:
        if self.error:
            return [self.error]
        return [f"{_capitalized(c.what)}: {c._finding()}" for c in self.comparisons]

    def __repr__(self) -> str:
        return "\n- ".join([self._headline(), *self._findings()])

    def _repr_html_(self) -> str:
        return RESULT.render(headline=self._headline(), findings=self._findings())


def _capitalized(text: str) -> str:
    """Capitalize a first word, but not a symbol such as ``k`` or ``γ``."""
    word = text.split(" ")[0].rstrip(",:")
    is_word = word.isascii() and word.isalpha() and (len(word) > 1 or word == "a")
    return text[0].upper() + text[1:] if is_word else text


def claim(
    id: str,
    source: str,
    statement: str,
    status: Status = "own",
    chapter: str = "",
    erratum: str = "",
    *,
    name: str = "",
) -> Callable[[Callable[[], Iterable[Comparison]]], Claim]:
    """Turn the decorated generator of comparisons into a :class:`Claim` with these fields.

    Comparisons with the same words count as one, so a loop can yield one for each case.

    >>> @claim("mine/squares", "Squares", "A whole number is at most its square.")
    ... def squares():
    ...     for n in range(1, 5):
    ...         yield at_most("n is at most its square", n, n**2)
    >>> squares.run()
    Squares: the check passed.
    - n is at most its square: true in all 4 cases. The closest is 1 ≤ 1.
    """
    return lambda check: Claim(id, source, statement, status, chapter, check, erratum, name=name)
