"""A picture of a function of two numbers, such as the value of each belief."""

from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from amplify_edu import figures


@figures.styled()
def heatmap(
    x: ArrayLike,
    y: ArrayLike,
    values: ArrayLike,
    *,
    title: str = "",
    xlabel: str = "",
    ylabel: str = "",
    label: str = "",
    contours: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Color ``values[y, x]``, with a scale named ``label`` and that many level lines."""
    ax = ax or figures.panels(1)[0]
    mesh = ax.pcolormesh(x, y, values, cmap="cividis")
    if contours:
        ax.contour(x, y, values, contours, colors="white", linewidths=0.7, linestyles="-")
    ax.grid(False)
    ax.figure.colorbar(mesh, cax=ax.inset_axes((1.03, 0, 0.035, 1)), label=label)
    return figures.finish(ax, title, xlabel, ylabel)
