"""The general charts. Most figures of the book are one call of :func:`curves`."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from ..learning.results import TrainingResult, confidence_margin
from .style import canvas, finish, looks, styled

Limits = tuple[float | None, float | None] | None
Roles = Sequence[str | None] | None


def _summarize(series: Mapping[str, ArrayLike], n: int, roles: Roles) -> list[Any]:
    """Return the label, the mean, the margin and the look of each series over ``n`` points."""
    found = []
    for (label, values), look in zip(series.items(), looks(roles, len(series)), strict=True):
        y, margin = np.asarray(values, dtype=float), None
        if y.ndim > 2 or y.shape[:1] not in [(), (n,)]:
            raise ValueError(
                f"series[{label!r}] has shape {y.shape}; it must be ({n},) or ({n}, samples)"
            )
        if y.ndim == 2:
            y, margin = y.mean(axis=1), confidence_margin(y)
        elif y.ndim == 0:
            look.update(marker="", linewidth=1.3)
        found.append((label, y, margin, look))
    return found


@styled()
def curves(
    x: ArrayLike,
    series: Mapping[str, ArrayLike],
    *,
    title: str = "",
    xlabel: str = "",
    ylabel: str = "",
    roles: Roles = None,
    kind: Literal["lines", "dots", "steps"] = "lines",
    log: Literal["", "x", "y", "xy"] = "",
    xlim: Limits = None,
    ylim: Limits = None,
    marks: Mapping[str, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot each labeled series against ``x``. Call it again with the same ``ax`` to add more.

    A series is a number (a level line), ``y[x]``, or ``samples[x, run]`` (the mean, in its 95%
    interval). A label that starts with ``_`` stays out of the legend. ``marks`` are labeled
    vertical lines. ``roles`` says what each series is, and so picks its color: ``choc``, ``kale``,
    ``truth``, ``plain``, ``cured``, ``rival``, ``bound``, ``printed``, ``baseline`` or ``None``.

    >>> ax = curves([1, 2, 3], {"held": [5, 7, 8], "optimum": 9}, roles=["cured", "truth"])
    >>> ax.figure.describe()
    'It shows held; optimum.'
    """
    x = np.asarray(x, dtype=float)
    data, ax = _summarize(series, len(x), roles), canvas(ax)
    for label, y, margin, look in data:
        if y.ndim == 0:
            ax.axhline(float(y), label=label, **look)
            continue
        if kind == "dots":
            look.update(linestyle="", markersize=5.5 if len(x) <= 60 else 2.5)
        elif len(x) > 16 or kind == "steps":
            look.update(marker="", drawstyle="steps-post" if kind == "steps" else "default")
        ax.plot(x, y, label=label, **look)
        if margin is not None and kind == "dots":
            ax.vlines(x, y - margin, y + margin, color=look["color"])
        elif margin is not None:
            ax.fill_between(x, y - margin, y + margin, color=look["color"], alpha=0.2, linewidth=0)
    for (label, at), dashes in zip((marks or {}).items(), cycle([":", "--", "-."])):
        ax.axvline(at, color="#777777", linewidth=1.1, linestyle=dashes, label=label)
    if "x" in log and ax.get_xscale() != "log":
        ax.set_xscale("log")
    if "y" in log and ax.get_yscale() != "log":
        ax.set_yscale("log")
    if ax.get_xscale() == "linear" and len(x) > 2:
        whole = bool(np.all(x % 1 == 0))
        ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=whole))
    if xlim:
        ax.set_xlim(*xlim)
    if ylim:
        ax.set_ylim(*ylim)
    return finish(ax, title, xlabel, ylabel)


def learning_curves(results: Mapping[str, TrainingResult], **options: Any) -> Axes:
    """Plot what each result's greedy policy earned along the way, in its 95% interval.

    Train with ``checkpoints``. ``options`` are those of :func:`curves`.
    """
    steps = {tuple(result.checkpoints) for result in results.values()}
    if len(steps) != 1:
        raise ValueError("the results must have the same steps and checkpoints")
    labels: Any = {"xlabel": "steps of training", "ylabel": "return of the greedy policy"} | options
    return curves(steps.pop(), {name: x.curve.T for name, x in results.items()}, **labels)


@styled()
def bars(
    names: Sequence[object],
    series: Mapping[str, ArrayLike],
    *,
    title: str = "",
    xlabel: str = "",
    ylabel: str = "",
    roles: Roles = None,
    ylim: Limits = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a group of bars for each name. Series and roles are those of :func:`curves`."""
    data, ax = _summarize(series, len(names), roles), canvas(ax)
    n_bars = sum(y.ndim for _, y, _, _ in data)
    colors: list[Any] = []  # of the bars drawn so far
    for label, y, margin, look in data:
        if y.ndim == 0:
            ax.axhline(float(y), label=label, **look)
            continue
        x = np.arange(len(names)) + 0.8 * ((len(colors) + 0.5) / n_bars - 0.5)
        hatch = "//" if look["color"] in colors else None
        ax.bar(x, y, 0.8 / n_bars, color=look["color"], label=label, hatch=hatch, edgecolor="white")
        if margin is not None:
            ax.vlines(x, y - margin, y + margin, color="#333333")
        colors.append(look["color"])
    ax.set_xticks(range(len(names)), [str(name) for name in names])
    ax.grid(False, axis="x")
    if ylim:
        ax.set_ylim(*ylim)
    return finish(ax, title, xlabel, ylabel)


def histogram(
    series: Mapping[str, ArrayLike], *, bins: int | Sequence[float] = 30, **options: Any
) -> Axes:
    """Draw the share of each series' samples in every bin.

    ``bins`` is a count, or the edges. The other options are those of :func:`curves`.
    """
    edges = np.histogram_bin_edges(np.concatenate(list(series.values()), axis=None), bins)
    # An outline starts and ends on the axis.
    shares = {k: np.r_[0, np.histogram(x, edges)[0], 0] / np.size(x) for k, x in series.items()}
    options.setdefault("ylabel", "share")
    ax = curves(np.r_[edges[0], edges], shares, kind="steps", **options)
    for line in ax.lines[: len(series)]:
        ax.fill_between(*line.get_data(), step="post", color=line.get_color(), alpha=0.3)
    return ax
