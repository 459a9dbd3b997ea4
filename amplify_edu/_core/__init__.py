"""What every package uses: array types, the base of results, argument checks, kernels, threads."""

import numpy as np
from numpy.typing import NDArray

from .record import Record, frozen

__all__ = ["Bools", "Floats", "Ints", "Record", "frozen"]

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
