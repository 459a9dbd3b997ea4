"""Find the book's claims, which stand in each chapter's ``claims.py``, and run them."""

from collections.abc import Sequence
from functools import cache

from .._core import book, workers
from .record import CheckResult, Claim


@cache
def all_claims() -> tuple[Claim, ...]:
    """Return every statement that the book checks, in the order of the chapters."""
    modules = book.modules("claims")
    found = (value for m in modules for value in vars(m).values() if isinstance(value, Claim))
    return tuple(sorted(dict.fromkeys(found), key=lambda claim: claim.chapter))


def _find(id: str) -> Claim:
    for claim in all_claims():
        if claim.id == id:
            return claim
    raise ValueError(f"there is no claim {id!r}; there are {', '.join(c.id for c in all_claims())}")


def verify(ids: Sequence[str] | None = None) -> list[CheckResult]:
    """Run the claims with these ids, or all of them, and return what each found."""
    chosen = all_claims() if ids is None else [_find(id) for id in ids]
    return workers.parallel_map(Claim.run, chosen, "verifying", threads=1)


def check(id: str) -> CheckResult:
    """Run one claim. A notebook shows the result as a few sentences that say what was found.

    Unlike :func:`verify`, it raises an ``AssertionError`` on a failure.

    >>> check("amplification/theorem-1").ok
    True
    """
    result = _find(id).run()
    if not result.ok:
        raise AssertionError(repr(result))
    return result


def check_chapter(chapter: str) -> None:
    """Run the claims of one chapter, such as ``04-aggregation``, and say so in one line.

    Like :func:`check`, it raises an ``AssertionError`` on a failure.
    """
    results = [check(claim.id) for claim in all_claims() if claim.chapter == chapter]
    if not results:
        raise ValueError(f"no claim belongs to a chapter named {chapter!r}")
    print(f"Claims checked: {len(results)}. All hold. Chapter 15 has the details.")
