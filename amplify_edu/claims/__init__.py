"""Statements as checks that run: what a claim is, and how it is checked.

The book's claims are found by their ids, and the papers' bounds as printed by their names, such as
``printed_holding_loss_bound``.
"""

from typing import Any

from .._core import book
from .record import NEAR, CheckResult, Claim, Comparison, at_most, claim, equal
from .registry import all_claims, check, check_chapter, verify

__all__ = [
    "NEAR",
    "CheckResult",
    "Claim",
    "Comparison",
    "all_claims",
    "at_most",
    "check",
    "check_chapter",
    "claim",
    "equal",
    "verify",
]


def __getattr__(name: str) -> Any:
    return book.look_up(__name__, "printed", name)


def __dir__() -> list[str]:
    return [*__all__, *book.offered("printed")]
