"""Results as a table."""

import numbers
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from .._core.table import Table
from ..learning.results import confidence_margin, interval


def table(
    header: Sequence[object],
    rows: Iterable[Sequence[object]],
    *,
    digits: int = 4,
    links: Mapping[str, str] | None = None,
) -> Table:
    """Lay out rows under a header. An array of samples shows as its mean and 95% margin.

    A cell whose text is a key of ``links`` leads to that address.

    >>> table(["hold", "return"], [[1, 280.0612], [5, np.array([268.0, 269.0, 271.0])]])
    hold  return
    1     280.1
    5     269.3 ± 3.8
    """

    def text(cell: object) -> str:
        if isinstance(cell, np.ndarray) and cell.ndim == 1:
            return interval(cell.mean(), confidence_margin(cell), digits)
        if isinstance(cell, numbers.Real) and not isinstance(cell, numbers.Integral):
            return f"{cell:.{digits}g}"
        return str(cell)

    lines = [[text(cell) for cell in row] for row in [header, *rows]]
    for i, line in enumerate(lines[1:]):
        if len(line) != len(header):
            raise ValueError(f"rows[{i}] has {len(line)} cells; the header has {len(header)}")
    return Table(lines, dict(links or {}))
