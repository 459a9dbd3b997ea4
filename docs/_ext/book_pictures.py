"""A View, drawn in advance: one picture for each setting on a grid, for a page with no kernel."""

import itertools
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from amplify_edu import figures
from amplify_edu.widgets import Slider, View
from amplify_edu.widgets._screen import Screen

Grid = dict[str, list[Any]]

#: The most frames of a quick View and of one that draws on release, unless more are promised.
MOST_QUICK, MOST_SLOW = 400, 150
#: A slider that skips notches keeps round values: the multiples of one of these many steps.
STRIDES = (1, 2, 4, 5, 10, 20, 50, 100)


def full_grid(view: View) -> Grid:
    """Keep every setting, or skip notches of the longest sliders until few enough are left."""
    most = MOST_SLOW if view.on_release else MOST_QUICK
    ladders = {name: _coarser_and_coarser(view, name) for name in view.controls}
    while math.prod(len(ladder[0]) for ladder in ladders.values()) > most:
        unfinished = [ladder for ladder in ladders.values() if len(ladder) > 1]
        if not unfinished:
            break
        max(unfinished, key=lambda ladder: len(ladder[0])).pop(0)
    return {name: ladder[0] for name, ladder in ladders.items()}


def _coarser_and_coarser(view: View, name: str) -> list[list[Any]]:
    control, promised = view.controls[name], view.promised(name)
    if not isinstance(control, Slider):
        return [promised]
    ladder = [
        [x for x in control.options if x in promised or round(x / control.step) % stride == 0]
        for stride in STRIDES
    ]
    return [*ladder, promised]


def thin_grid(view: View) -> Grid:
    """Keep each control's start and one neighbor: the least that lets every control move."""
    grid = {}
    for name, control in view.controls.items():
        values = list(control.options)
        first = max(values.index(control.value) - 1, 0)
        grid[name] = values[first : first + 2]
    return grid


def write_frames(view: View, grid: Grid, folder: Path) -> None:
    """Write ``0.webp``, ``1.webp`` and so on, and ``frames.json``, which says what each shows.

    The frames count through the grid as an odometer does, with the last control fastest.
    """
    screen, frames = Screen(view), []
    width, height = screen.show(view.defaults)[0].size  # as live, the start fixes the layout
    for number, setting in enumerate(itertools.product(*grid.values())):
        values = dict(zip(grid, setting, strict=True))
        try:
            picture, numbers = screen.show(values)
        except Exception as error:
            raise RuntimeError(f"at {values}, {type(error).__name__}: {error}") from error
        _save(picture, folder / f"{number}.webp")
        seam = _seam(screen) if view.panels == 2 else None
        frames.append({"numbers": numbers, "alt": screen.figure.describe(), "seam": seam})
    described = {
        "controls": [_describe(view, name, values) for name, values in grid.items()],
        "coarse": any(grid[name] != list(view.controls[name].options) for name in grid),
        "width": width,
        "height": height,
        "frames": frames,
    }
    (folder / "frames.json").write_text(json.dumps(described), encoding="utf-8")


def _describe(view: View, name: str, values: list[Any]) -> dict[str, Any]:
    control = view.controls[name]
    return {
        "name": name,
        "label": control.label,
        "menu": control.is_menu,
        "readouts": [control.readout(value) for value in values],
        "start": values.index(control.value),
    }


def _save(picture: Image.Image, path: Path) -> None:
    """Save in few colors, which halves the file."""
    reduced = picture.quantize(64, method=Image.Quantize.FASTOCTREE)
    # Each color is an average, so the paper would come out a gray that changes from frame to frame.
    palette = np.array(reduced.getpalette(), dtype=np.uint8).reshape(-1, 3)
    palette[palette.min(axis=1) >= 250] = 255
    reduced.putpalette(palette.tobytes())
    reduced.save(path, lossless=True, method=2, quality=25)


@figures.styled()
def _seam(screen: Screen) -> float | None:
    """Find where a phone can cut two panels apart, each with its labels, title and legend."""
    first, second = (ax.get_tightbbox() for ax in screen.axes)
    low, high = first.x1 + 2, second.x0 - 2  # ink blurs a little beyond its box
    if low > high:
        return None
    width = screen.figure.bbox.width
    return round(float(np.clip(width / 2, low, high) / width), 4)
