"""Features: what an observation activates. A Q-value is the sum of the active features' weights.

A table is the case of one feature, the observation's own number. *Tile coding* (Albus, 1971;
Sutton, 1996) lays several grids, the *tilings*, over a box, each shifted by a fraction of a tile.
An observation activates the tile that it falls into in each. Near observations share most of their
tiles, so what is learned at one carries over to the other.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core import Floats, checks
from .._core.jit import compilable, method

Active = NDArray[np.uint32]

encode, n_active = method("encode"), method("n_active")


@dataclass(frozen=True, repr=False)
class Tiles:
    """Tile coding, for ``Learner(features=...)``.

    Along coordinate ``d``, tiling ``t`` is shifted by ``t * (2 * d + 1) / tilings`` of a tile, less
    any whole tiles. An observation outside the box counts as the nearest one inside.

    :param bins: the tiles that span each coordinate: a number, or one for each.
    :param low: with ``high``, the box. By default it is the model's own.

    >>> Tiles(tilings=2, bins=4, low=[0], high=[1]).coder().features([0.4]).tolist()
    [1, 7]
    """

    tilings: int = 8
    bins: Any = 8
    low: ArrayLike | None = None
    high: ArrayLike | None = None

    def __post_init__(self) -> None:
        bins = tuple(checks.count("bins", n, at_most=10**4) for n in np.ravel(self.bins))
        vars(self).update(
            tilings=checks.count("tilings", self.tilings, at_most=128),
            bins=bins[0] if len(bins) == 1 else bins,
        )
        if self.low is not None or self.high is not None:
            vars(self)["low"], vars(self)["high"] = checks.box(self.low, self.high)

    def __repr__(self) -> str:
        return f"Tiles({', '.join(f'{name}={x}' for name, x in vars(self).items() if x)})"

    def coder(self, low: Any = None, high: Any = None) -> "TileCoder":
        """Lay the tilings over their own box or, if they have none, over this one, a model's."""
        seen = low
        if self.low is not None:
            low, high = self.low, self.high
        elif low is None or np.abs([low, high]).max() > 1e30:
            raise ValueError(
                f"the observations are unbounded, from {low} to {high}; "
                "give Tiles a low and a high that span the values that matter"
            )
        low, high = map(np.array, checks.box(low, high))
        if len(low) != len(low if seen is None else seen) or np.size(self.bins) not in (
            1,
            len(low),
        ):
            raise ValueError(f"{self} does not have one entry for each of {len(seen)} coordinates")
        bins, tilings = np.broadcast_to(self.bins, low.shape), np.arange(self.tilings)
        tiles = math.prod((bins + 1).tolist())
        checks.fits("the tiles", 32 * tiles * self.tilings, "lower bins or tilings")
        # A tile is `tilings` cells wide, and all that lie in one cell share all their tiles.
        cells = np.arange(bins.max() * self.tilings)[:, None]
        shifts = np.outer(2 * np.arange(len(low)) + 1, tilings) % self.tilings
        strides = tiles // np.cumprod(bins + 1)
        parts = (cells + shifts[:, None]) // self.tilings * strides[:, None, None]
        parts[0] += tiles * tilings
        n_cells = bins * float(self.tilings)
        scale = n_cells / (high - low)
        return TileCoder(tiles * self.tilings, low, scale, n_cells - 1, parts.astype(np.uint32))


class TileCoder(NamedTuple):
    """Tiles over one box."""

    n_features: int
    low: Floats
    #: For each coordinate, the cells in one unit, and the number of the last cell.
    scale: Floats
    last: Floats
    #: ``[coordinate, cell, tiling]``. The number of a tile is the sum over the coordinates.
    parts: Active

    @compilable
    def n_active(self) -> int:
        """One feature is active in each tiling."""
        return self.parts.shape[2]

    @compilable
    def encode(self, observation: Any, active: Active) -> None:
        """Fill ``active`` with the tile of each tiling."""
        for d in range(len(self.low)):
            place = (observation[d] - self.low[d]) * self.scale[d]
            cell = np.uint32(min(max(place, 0.0), self.last[d]))
            for tiling in range(len(active)):
                active[tiling] = self.parts[d, cell, tiling] + (active[tiling] if d else 0)

    def features(self, observation: ArrayLike) -> Active:
        """Return the features that an observation activates."""
        active = np.empty(self.n_active(), np.uint32)
        self.encode(checks.array("observation", np.ravel(observation), self.low.shape), active)
        return active


class OneHot(NamedTuple):
    """The features of a table."""

    n_features: int

    @compilable
    def n_active(self) -> int:
        """Only the observation's own feature is active."""
        return 1

    @compilable
    def encode(self, observation: Any, active: Active) -> None:
        """Fill ``active`` with the observation's number."""
        active[0] = observation[0]
