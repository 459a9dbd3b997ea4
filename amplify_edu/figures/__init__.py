"""Figures in the book's style. Each takes results, draws on matplotlib axes and returns them.

For a picture of your own in that style, draw with matplotlib under :func:`styled`, on
:func:`panels` or a :func:`sheet`, in the ``COLORS`` of the roles, and :func:`finish` it.
The book's own diagrams, such as ``hold_timeline``, are found here too.
"""

from typing import Any

from .._core import book
from .charts import bars, curves, histogram, learning_curves
from .diagnosis import earnings, worst_cases
from .style import COLORS, finish, panels, sheet, styled
from .tables import table

__all__ = [
    "COLORS",
    "bars",
    "curves",
    "earnings",
    "finish",
    "histogram",
    "learning_curves",
    "panels",
    "sheet",
    "styled",
    "table",
    "worst_cases",
]


def __getattr__(name: str) -> Any:
    return book.look_up(__name__, "diagrams", name)


def __dir__() -> list[str]:
    return [*__all__, *book.offered("diagrams")]
