"""The explorers of chapter 11."""

from functools import cache

import numpy as np
from matplotlib.axes import Axes

import amplify_edu as ae
from amplify_book.ch10_regularization.small_cases import (
    PENALTIES,
    distances,
    lock,
    lock_policy,
    two_doors,
)
from amplify_edu import figures
from amplify_edu.widgets import Choice, View, live


@live
def quadratic_growth() -> View:
    """Show the parabola under the lock's loss, and mirror descent's proof closing in on it."""
    family, k, grid = lock(), np.arange(1000), np.linspace(0, 1, 13)

    @cache
    def measure(lam: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        best = ae.plan(family, lam=lam)
        values = [ae.policy_value(family, lock_policy(p, q), lam=lam) for p in grid for q in grid]
        far = np.sqrt([value.occupancy @ distances(value, best) ** 2 for value in values])
        excess = np.array([value.objective for value in values]) - best.objective
        path = ae.mirror_descent(family, lam=lam, start=values[0].policy, iterations=len(k))
        moved = ((path.probabilities[1:] - path.probabilities[0]) ** 2).sum(axis=2)
        norm = ae.StabilityBounds.of(family, lam=lam).q_norm
        slack = family.steps * (lam / 2 + norm**2 * (1 + np.log(k + 1)) / (2 * lam))
        return far, excess, (lam / 2 * (k + 2) * (moved @ values[0].occupancy) - slack) / (k + 1)

    def draw(left: Axes, right: Axes, lam: float) -> str:
        (far, excess, proved), r = measure(lam), np.linspace(0, 1.8, 50)
        top, lower = 1.25 * excess.max(), lam / 2 * far[0] ** 2
        figures.curves(far, {"a policy": excess}, roles=["truth"], kind="dots", ax=left)
        figures.curves(
            r,
            {"λr²/2": lam / 2 * r**2},
            roles=["bound"],
            xlim=(0, 1.8),
            ylim=(0, top),
            title="No policy lies under the parabola",
            xlabel="distance r from the optimum",
            ylabel="excess loss",
            ax=left,
        )
        figures.curves(
            k + 1,
            {"the truth": excess[0], "Theorem 10.6": lower, "the second proof": proved},
            roles=["truth", "bound", "cured"],
            log="x",
            xlim=(1, len(k)),
            ylim=(-top / 2, top),
            title="The second proof nears the first",
            xlabel="steps of mirror descent",
            ylabel="excess loss of the corner (0, 0)",
            ax=right,
        )
        return (
            f"the corner's excess is {excess[0]:.3f}; Theorem 10.6 proves {lower:.3f}, "
            f"and {len(k):,} steps prove {proved[-1]:.3f}"
        )

    return View(draw, {"lam": Choice("penalty λ", 0.5, PENALTIES)}, panels=2, on_release=True)


@live
def one_task_removed() -> View:
    """Remove one task from every possible sample of two rooms, with and without the penalty."""
    family = two_doors()

    @cache
    def losses(size: int, lam: float) -> np.ndarray:
        """``[copies of task 0, task]``."""
        fits = (ae.plan(family, lam=lam, weights=[k, size - k]) for k in range(size + 1))
        return np.array([fit.regularized_losses for fit in fits])

    def changes(size: int, lam: float) -> np.ndarray:
        """``[copies of task 0]``: the largest change of a loss, whichever task is removed."""
        full, short = losses(size, lam), losses(size - 1, lam)
        without_0, without_1 = (np.abs(x - short).max(axis=1) for x in (full[1:], full[:-1]))
        return np.maximum(np.append(0, without_0), np.append(without_1, 0))

    def draw(left: Axes, right: Axes, size: int, lam: float) -> str:
        share, learners = np.arange(size + 1) / size, {"ERM": 0, "regularized": lam}
        levels = {
            name: losses(size, x)[:, 0] - losses(size, x)[-1, 0] for name, x in learners.items()
        }
        moves = {name: changes(size, x) for name, x in learners.items()}
        figures.curves(
            share,
            levels,
            roles=["plain", "cured"],
            ylim=(-0.1, 1.1),
            title="The penalty turns steps into a slope",
            xlabel="share of task 0 in the sample",
            ylabel="extra loss on task 0",
            ax=left,
        )
        figures.curves(
            share,
            moves,
            roles=["plain", "cured"],
            ylim=(-0.01, 0.4),
            title="Uniform stability is the highest point",
            xlabel="share of task 0 in the sample",
            ylabel="largest change of a loss",
            ax=right,
        )
        plain, cured = (move.max() for move in moves.values())
        scaled = lam * size * cured
        return f"β = {plain:.3f} for ERM and {cured:.4f} with the penalty; λNβ = {scaled:.2f}"

    controls = {
        "size": Choice("tasks N", 20, (10, 20, 40, 80, 160)),
        "lam": Choice("penalty λ", 1, PENALTIES),
    }
    return View(draw, controls, panels=2)
