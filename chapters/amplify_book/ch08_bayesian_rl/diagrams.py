"""Pictures of histories: a small tree with its policy, and the family of the lower bound."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgba
from matplotlib.patches import BoxStyle, FancyArrowPatch
from matplotlib.text import Text
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D, IdentityTransform

import amplify_edu as ae
from amplify_edu import figures

ACTION_COLORS = figures.COLORS["choc"], figures.COLORS["kale"]
GRAY = figures.COLORS["baseline"]


@cache
def _outline(text: str) -> TextPath:
    return TextPath((0, 0), text, size=8.5)


class _Label(Text):
    """A centered text, drawn from a kept outline: typesetting every node anew is too slow."""

    def draw(self, renderer: RendererBase) -> None:
        if self.get_visible():
            outline, pen = _outline(self.get_text()), renderer.new_gc()
            place = Affine2D().translate(*-np.max(outline.vertices, axis=0) / 2)
            place.scale(np.asarray(renderer.points_to_pixels(1.0)).item())
            place.translate(*self.get_transform().transform(self.get_position()))
            pen.set_linewidth(0)
            renderer.draw_path(pen, outline, place, to_rgba(self.get_color()))
            pen.restore()


def _canvas(ax: Axes | None, height: float) -> Axes:
    if ax is None:
        ax = figures.panels(1)[0]
        figure: Any = ax.figure
        figure.set_figheight(height)
    return ax


@figures.styled()
def history_tree(
    value: ae.PolicyValue,
    *,
    title: str = "",
    actions: Sequence[str] = ("action 0", "action 1"),
    task: str = "task 0",
    ax: Axes | None = None,
) -> Axes:
    """Draw the histories of a small family, and a policy on them: the result of ``plan``, say.

    A node shows the posterior of the first task, named ``task``, and its rim the action taken
    there, gray for a mixture. What the policy never reaches is pale. A family made with
    ``merge=False`` gives the tree, and any other the merged graph.
    """
    family, graph, policy = value.family, value.family.graph, value.policy.probabilities
    step = graph.step
    widths = np.bincount(step)
    if family.n_actions != 2 or len(family.cost_values) > 2 or max(*widths, len(widths)) > 16:
        raise ValueError(
            f"value is for {family}, {widths.max()} nodes wide; a drawing needs 2 actions, at "
            "most 2 costs, and at most 16 steps of at most 16 nodes"
        )
    if len(actions) != 2:
        raise ValueError(f"actions is {actions!r}; it must hold 2 names")
    ax = _canvas(ax, max(3.9, 1.6 + 0.25 * widths.max()))
    belief, reached = graph.posterior(weights=value.weights)[:, 0], value.occupancy > 0
    height = np.empty(graph.n_nodes)
    for t, width in enumerate(widths):
        nodes, offsets = np.flatnonzero(step == t), np.arange(width) - (width - 1) / 2
        if family.merge:
            height[nodes[np.argsort(belief[nodes], kind="stable")]] = offsets / widths.max()
        else:  # siblings are numbered in a row, so no two branches cross
            height[nodes] = -offsets / width

    lines, colors, dashes, thickness, rims = [], [], [], [], []
    for node in range(graph.n_nodes):
        for (a, cost, _), child in graph.children(node).items():
            taken = reached[node] and policy[node, a] > 0
            lines.append([(step[node], height[node]), (step[child], height[child])])
            colors.append(to_rgba(ACTION_COLORS[a], 1 if taken else 0.3))
            dashes.append("--" if cost else "-")
            thickness.append(2.2 if taken else 1.0)
        rim = ACTION_COLORS[policy[node].argmax()] if policy[node].max() > 1 - 1e-9 else GRAY
        rims.append(to_rgba(rim, 1 if reached[node] else 0.4))
        ink = "black" if reached[node] else GRAY
        ax.add_artist(_Label(step[node], height[node], f"{belief[node]:.2f}", color=ink, zorder=4))
    ax.add_collection(LineCollection(lines, colors=colors, linestyles=dashes, linewidths=thickness))
    boxes = PathCollection(
        [BoxStyle.Round(pad=2)(-9.5, -4, 19, 8, 1)], sizes=[1], transform=IdentityTransform(),
        offsets=np.c_[step, height], offset_transform=ax.transData, zorder=3,
        facecolors="white", edgecolors=rims, linewidths=np.where(reached, 2.0, 1.0),
    )  # fmt: skip
    ax.add_collection(boxes)
    for name, color in zip(actions, ACTION_COLORS, strict=True):
        ax.plot([], [], color=color, label=name)
    for cost, dash in zip(family.cost_values, ("-", "--"), strict=False):
        ax.plot([], [], color=GRAY, linestyle=dash, label=f"cost {cost:g}")
    ax.set(xlim=(-0.35, family.steps - 0.65), ylim=(-0.52, 0.52), yticks=[])
    ax.set_xticks(range(family.steps))
    ax.spines["left"].set_visible(False)
    ax.grid(False)
    return figures.finish(ax, title, "step t", f"histories, with the posterior of {task}")


@figures.styled()
def string_task(
    bits: Sequence[int], label: int, *, title: str = "", ax: Axes | None = None
) -> Axes:
    """Draw one task of the lower bound: the string ``bits``, whose free answer is ``label``."""
    n = len(bits)
    if not (1 <= n <= 6 and {*bits, label} <= {0, 1}):
        raise ValueError(
            f"bits is {bits} and label is {label}; a drawing needs 1 to 6 bits and a bit"
        )
    ax = _canvas(ax, 3.3)
    likely: dict[str, Any] = {"color": "black", "linewidth": 1.8}
    flipped: dict[str, Any] = {"color": GRAY, "linewidth": 0.9, "linestyle": ":"}

    def arrow(start: tuple[float, float], end: tuple[float, float], **look: Any) -> None:
        ends: Any = {"shrinkA": 15, "shrinkB": 15, "arrowstyle": "-|>", "mutation_scale": 12}
        ax.add_patch(FancyArrowPatch(start, end, **ends, **look))

    def state(place: tuple[float, float], name: str, on_path: bool) -> None:
        fill = "#D9D9D9" if on_path else "white"
        ax.plot(*place, "o", markersize=27, markerfacecolor=fill, markeredgecolor="black")
        ax.text(*place, name, ha="center", va="center", size=9 if len(name) > 1 else 11)

    state((0, 0.5), "start", True)
    for t, b in product(range(1, n + 1), (0, 1)):
        state((t, b), str(b), b == bits[t - 1])
        for before in (0, 1) if t > 1 else (0.5,):
            arrow((t - 1, before), (t, b), **(likely if b == bits[t - 1] else flipped))
    for t, bit in enumerate(bits, start=1):
        ax.text(t, 1.33, f"x{'₀₁₂₃₄₅₆'[t]} = {bit}", ha="center", va="center")
    ax.text(n + 1.3, 1.33, f"label {label}", ha="center", va="center")
    for a, color in enumerate(ACTION_COLORS):
        box = {"boxstyle": "round,pad=0.4", "facecolor": "white", "edgecolor": color}
        words = f"answer {a}\ncosts {int(a != label)}"
        ax.text(n + 1.06, 0.15 + 0.7 * a, words, va="center", bbox=box, zorder=3)
        for b in (0, 1):
            arrow((n, b), (n + 1.12, 0.15 + 0.7 * a), color=color, linewidth=1.3)
    ax.plot([], [], label="probability 1 − ε", **likely)
    ax.plot([], [], label="probability ε", **flipped)
    for a, color in enumerate(ACTION_COLORS):
        ax.plot([], [], color=color, label=f"action {a}")
    ax.set(xlim=(-0.35, n + 1.85), ylim=(-0.3, 1.5))
    ax.set_axis_off()
    return figures.finish(ax, title)
