"""Pictures that answer to sliders. The book's own, such as ``held_gaps``, are found here too."""

from collections.abc import Callable
from typing import Any

from .._core import book
from .._core.workers import progress
from .controls import Choice, Slider
from .explorer import Explorer, live
from .view import View

__all__ = ["Choice", "Explorer", "Slider", "View", "live", "progress", "source"]


def source(explorer: Callable[..., Any]) -> str:
    """Return the code of an explorer of the book: its imports, its helpers, itself, and a call.

    In a notebook, ``%load widgets.source(widgets.held_gaps)`` puts that code in the cell.

    >>> from amplify_edu import widgets
    >>> source(widgets.held_gaps).splitlines()[-1]
    'held_gaps()'
    """
    return book.module("sources").source(explorer)


def __getattr__(name: str) -> Any:
    return book.look_up(__name__, "explorers", name)


def __dir__() -> list[str]:
    return [*__all__, *book.offered("explorers")]
