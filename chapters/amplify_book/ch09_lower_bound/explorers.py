"""The explorers of chapter 9."""

from functools import cache

import numpy as np
from matplotlib.axes import Axes

import amplify_edu as ae
from amplify_book.ch09_lower_bound.spread import regret_std
from amplify_edu import figures
from amplify_edu.widgets import Choice, Slider, View, live

#: Strings of three bits in an order in which neighbors differ in one bit.
GRAY_CODE = np.array([0, 1, 3, 2, 6, 7, 5, 4])


@figures.styled()
def _string_map(ax: Axes, losses: np.ndarray, seen: np.ndarray, labels: np.ndarray) -> None:
    """Draw the 64 strings as a board, colored by the loss on each, with the sampled labels."""
    row, column = np.argsort(GRAY_CODE)[np.array(np.divmod(np.arange(64), 8))]
    verdicts = {"correct": "#EEEEEE", "a coin": "#999999", "wrong": figures.COLORS["plain"]}
    for i, (name, color) in enumerate(verdicts.items()):
        which = np.rint(2 * losses) == i
        ax.plot(column[which], row[which], "s", color=color, markersize=19)
        ax.plot([], [], "s", color=color, markersize=9, label=name)
    for label, fill in enumerate(["white", "black"]):
        which, name = (seen > 0) & (labels == label), f"sampled, label {label}"
        ax.plot(column[which], row[which], "o", color="black", markerfacecolor=fill, label=name)
    names = [f"{code:03b}" for code in GRAY_CODE]
    ax.set_xticks(range(8), names)
    ax.set_yticks(range(8), names)
    ax.set(xlim=(-0.6, 7.6), ylim=(7.6, -0.6))
    ax.grid(False)
    figures.finish(ax, "What ERM answers on each string", "last three bits", "first three bits")


@live
def unseen_strings() -> View:
    """Grow one sample of six-bit strings, and see on which strings ERM is right."""
    rng, sizes, small = np.random.default_rng(0), range(4, 257, 4), 0.001
    draws = rng.integers(64, size=sizes[-1])
    counts = np.array([np.bincount(draws[:size], minlength=64) for size in sizes])
    labelings = {
        "parity": np.array([x.bit_count() % 2 for x in range(64)]),
        "the first bit": np.arange(64) // 32,
        "always 0": np.zeros(64, int),
        "random": rng.integers(2, size=64),
    }

    @cache
    def learn(labels: str, noise: float) -> tuple[np.ndarray, np.ndarray]:
        family = ae.LowerBound(6, noise=noise).family(labels=labelings[labels])
        losses = np.array([ae.plan(family, weights=sample).losses for sample in counts])
        return losses, np.maximum(losses.mean(axis=1) - ae.plan(family).objective, 0)

    def draw(left: Axes, right: Axes, size: int, noise: float, labels: str) -> str:
        (losses, regrets), i = learn(labels, noise), sizes.index(size)
        means = [ae.LowerBound(6, noise=noise).expected_regret(n) for n in sizes]
        _string_map(left, losses[i], counts[i], labelings[labels])
        figures.curves(
            sizes,
            {"this sample": regrets, "mean over samples, for parity": means},
            roles=["plain", "truth"],
            xlim=(0, 256),
            ylim=(-0.02, 0.8),
            marks={"this N": size},
            title="One sample beside the mean",
            xlabel="tasks N",
            ylabel="regret",
            ax=right,
        )
        return f"{np.sum(counts[i] == 0)} of 64 strings are missing; the regret is {regrets[i]:.3f}"

    controls = {
        "size": Slider("tasks N", 64, 4, 256, 4),
        "noise": Choice("noise ε", 0.0, (0.0, small)),
        "labels": Choice("labels", "parity", list(labelings)),
    }
    return View(draw, controls, panels=2)


@live
def large_regret() -> View:
    """Show the chance that ERM's regret passes a level, with N a multiple of 2^T."""
    horizons = np.arange(1, 11)

    def draw(left: Axes, right: Axes, level: float, multiple: float) -> str:
        cases = [(ae.LowerBound(t), int(multiple * 2**t)) for t in horizons.tolist()]
        mean = np.array([bound.expected_regret(size) for bound, size in cases])
        spread = np.array([regret_std(bound.horizon, size) for bound, size in cases])
        exact = [bound.probability_above(level, size) for bound, size in cases]
        variance = mean * (1 - 2 * mean) / 2 / 2.0**horizons  # a bound, from Lemma 9.2
        room = np.maximum(mean - level, 1e-9)
        figures.curves(
            horizons,
            {"mean, ± 1 standard deviation": mean, "level ν": level},
            roles=["plain", "baseline"],
            ylim=(0, 0.4),
            title="The regret settles on its mean",
            xlabel="bits T",
            ylabel="regret of ERM",
            ax=left,
        )
        left.fill_between(
            horizons,
            mean - spread,
            mean + spread,
            alpha=0.2,
            linewidth=0,
            color=figures.COLORS["plain"],
        )
        figures.curves(
            horizons,
            {"exact": exact, "Chebyshev's bound": np.maximum(1 - variance / room**2, 0)},
            roles=["plain", "bound"],
            ylim=(-0.03, 1.03),
            title="The chance of a regret above ν",
            xlabel="bits T",
            ylabel="probability",
            ax=right,
        )
        return (
            f"at T = 10 and N = {cases[-1][1]:,} the mean regret is {mean[-1]:.3f}, "
            f"and it exceeds {level:.2f} with probability {exact[-1]:.4f}"
        )

    controls = {
        "level": Slider("level ν", 0.1, 0.0, 0.35, 0.01),
        "multiple": Choice("tasks per string, N/2ᵀ", 1, (0.5, 1, 2, 3)),
    }
    return View(draw, controls, panels=2, tried={"level": (0.25,)})
