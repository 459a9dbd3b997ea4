"""The pictures of a report from ``diagnose``."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .charts import curves
from .style import BookFigure, fill, styled


def worst_cases(report: Any, *, costs: bool = False, **looks: Any) -> Axes:
    """Plot the return of each hold, or of each switching cost, with no error and at worst.

    The other options, such as ``title`` and ``ax``, are those of :func:`curves`.
    """
    if not report.n_states:
        raise ValueError("this report has no worst cases, for the reason that its notes give")
    plain = report.options[0]
    options = [o for o in report.options if bool(o.cost) == costs and not o.refused]
    if costs:
        helps = any(o.q_error < o.break_even for o in options)
        finding = f"{'A' if helps else 'No'} switching cost lifts the worst case"
    else:
        best = max(options, key=lambda o: o.worst_case) if plain.runs else report.best_hold
        lifts = f"A hold of {best.hold} has the best worst case"
        finding = "No hold lifts the worst case" if best is plain else lifts
    series = {
        "no error": [report.optimum - o.loss for o in options],
        "worst case": [o.worst_case for o in options],
        "worst, every step": plain.worst_case,
    }
    roles = ["truth", "rival" if costs else "cured", "plain"]
    return _by_option(options, costs, series, roles=roles, **{"title": finding} | looks)


@styled()
def earnings(report: Any, *, costs: bool = False, ax: Axes | None = None) -> Axes:
    """Plot what the pilots of each hold, or of each switching cost, earned."""
    options = [o for o in report.options if bool(o.cost) == costs]
    best = max(options, key=lambda o: o.mean) if costs else report.best_hold
    finding = f"The learner earns most with {best.name}".replace("with every", "acting at every")
    series = {"the learner": [o.mean for o in options], "best fixed action or coin": report.blind}
    if not np.isnan(report.optimum):
        series["optimum"] = report.optimum
    roles = ["rival" if costs else "cured", "baseline", "truth"][: len(series)]
    title = finding if report.recommended else "No option learned anything"
    ax = _by_option(options, costs, series, roles=roles, title=title, ax=ax)
    line = ax.lines[0]
    ax.errorbar(*line.get_data(), [o.margin for o in options], fmt="none", color=line.get_color())
    return ax


@styled()
def _by_option(options: list[Any], costs: bool, series: Any, **looks: Any) -> Axes:
    """Draw returns against the options' holds or costs, with a tick for each."""
    x = [o.cost or o.hold for o in options]
    xlabel, ylabel = "switching cost T" if costs else "hold k", "return from the start"
    ax = curves(x, series, xlabel=xlabel, ylabel=ylabel, log="x" if x else "", **looks)
    if len(x) <= 12:
        ax.set_xticks(x, [f"{value:.2g}" if value % 1 else f"{value:g}" for value in x])
        ax.minorticks_off()
    return ax


@styled()
def overview(report: Any) -> BookFigure:
    """Draw the holds beside the costs, on a figure that pyplot will not show a second time."""
    figure = BookFigure()
    axes = fill(figure, 1 + any(o.cost and not o.refused for o in report.options))
    draw = earnings if report.options[0].runs else worst_cases
    for costs, ax in enumerate(axes):
        draw(report, costs=bool(costs), ax=ax)
    limits = [limit for ax in axes for limit in ax.get_ylim()]
    for ax in axes:
        ax.set_ylim(min(limits), max(limits))
    return figure
