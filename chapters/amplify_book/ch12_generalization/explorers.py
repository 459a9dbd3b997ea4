"""The explorers of chapter 12."""

from functools import cache

import numpy as np
from matplotlib.axes import Axes

import amplify_edu as ae
from amplify_book.ch10_regularization.small_cases import two_doors
from amplify_book.ch12_generalization.cliff import cliff_bounds, lone_task_rise
from amplify_edu import claims, figures
from amplify_edu.widgets import Choice, Slider, View, live


@live
def missed_door() -> View:
    """Train on one sample of five rooms, and test on each of the three doors."""
    family, lams = ae.sticky_doors(), (0, 0.5, 1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 12)
    samples = {
        "5, 0, 0: two doors missed": (5, 0, 0),
        "4, 1, 0: one door missed": (4, 1, 0),
        "3, 1, 1: none missed": (3, 1, 1),
        "1, 2, 2: none missed, wrong shares": (1, 2, 2),
    }
    best = ae.plan(family)

    @cache
    def losses(sample: str) -> np.ndarray:
        """``[lam, task]``."""
        return np.array([ae.plan(family, lam=lam, weights=samples[sample]).losses for lam in lams])

    def draw(left: Axes, right: Axes, sample: str, lam: float) -> str:
        found, i = losses(sample), lams.index(lam)
        regrets = found @ family.weights - best.objective
        figures.bars(
            range(3),
            {"ERM": found[0], "regularized": found[i], "Bayes-optimal": best.losses},
            roles=["plain", "cured", "truth"],
            ylim=(0, 20),
            title="ERM pays dearly for any door it missed",
            xlabel="the correct door",
            ylabel="steps spent inside",
            ax=left,
        )
        figures.curves(
            lams,
            {"ERM": regrets[0], "regularized": regrets},
            roles=["plain", "cured"],
            marks={"this λ": lam},
            xlim=(-0.3, 12.3),
            ylim=(-0.1, 3.1),
            title="λ helps most if a door was missed",
            xlabel="penalty λ",
            ylabel="regret of this sample",
            ax=right,
        )
        return f"regret {regrets[0]:.3f} for ERM and {regrets[i]:.3f} at λ = {lam:g}"

    controls = {
        "sample": Choice("rooms of each door", next(iter(samples)), list(samples)),
        "lam": Choice("penalty λ", 5, lams),
    }
    return View(draw, controls, panels=2)


@live
def guarantees() -> View:
    """Set four regret bounds beside the trivial one and the exact regret, on two doors."""
    delta, few = 0.1, [1, 3, 10, 30, 100]
    many = np.unique(np.geomspace(1, 1e14, 85).round())

    @cache
    def measure(steps: int, lam: float) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        family = two_doors().replace(weights=[0.7, 0.3], steps=steps)
        bounds = ae.StabilityBounds.of(family, lam=lam)
        estimated = lam * steps / 2 + bounds.erm_expected_regret(1) / np.sqrt(many * delta)
        return ae.regret_sweep(family, few, lams=[lam]).quantile(1 - delta)[:, 0], {
            "uniform stability": np.vectorize(bounds.uniform_regret)(many, delta),
            "finite family": np.vectorize(bounds.pointwise_regret)(many, delta),
            "mixture ratio": lam * steps / 2 + np.vectorize(bounds.erm_regret)(many, delta),
            "estimated prior": estimated,
        }

    def draw(ax: Axes, steps: int, lam: float) -> str:
        regrets, limits = measure(steps, lam)
        roles = ["bound", "bound", "rival", "rival", "baseline"]
        figures.curves(many, {**limits, "trivial bound nC": steps}, roles=roles, ax=ax)
        figures.curves(
            few,
            {"exact regret": regrets},
            roles=["cured"],
            log="xy",
            xlim=(0.5, 1e14),
            ylim=(1e-2, 1e7),
            title="Every bound holds, far above the regret",
            xlabel="tasks N",
            ylabel="regret, 90th percentile",
            ax=ax,
        )
        needed = []
        for name, y in limits.items():
            size = float(f"{many[np.argmax(y < steps)]:.0e}")  # to one significant digit
            needed.append(f"{name} at N ≈ {size:,.0f}" if y[-1] < steps else f"{name} never")
        return "under the trivial bound: " + ", ".join(needed)

    controls = {
        "steps": Slider("decisions n", 4, 2, 10),
        "lam": Choice("penalty λ", 1, (0.3, 0.5, 1, 1.5, 2, 5)),
    }
    return View(draw, controls)


@live
def cliff_edge() -> View:
    """Remove the one risky task from a sample on the cliff, at every horizon."""
    horizons = np.unique(np.geomspace(2, 3000, 120).astype(int))
    taught, printed = (
        np.array([cliff_bounds(kind, horizon).uniform_stability(1) for horizon in horizons])
        for kind in (ae.StabilityBounds, claims.PrintedStabilityBounds)
    )

    @cache
    def scaled_rise(size: int) -> np.ndarray:
        return size * lone_task_rise(size, horizons[-1] + 1)[horizons]

    def draw(left: Axes, right: Axes, digits: int) -> str:
        found = scaled_rise(10**digits)
        figures.curves(
            horizons,
            {"cubic bound": taught, "quadratic bound": printed, "the change": found},
            roles=["bound", "printed", "truth"],
            log="xy",
            ylim=(0.1, 1e12),
            title="The change stays under the cubic bound",
            xlabel="horizon T",
            ylabel="N × change of the risky task's loss",
            ax=left,
        )
        share = found / printed
        figures.curves(
            horizons,
            {"quadratic bound": 1, "the change": share},
            roles=["printed", "truth"],
            ylim=(0, 4),
            title="Above 1, the quadratic bound fails",
            xlabel="horizon T",
            ylabel="change over the quadratic bound",
            ax=right,
        )
        return f"at N = {10**digits:,} the change reaches {share.max():.2f} of the quadratic bound"

    return View(draw, {"digits": Slider("log₁₀ N", 9, 2, 10)}, panels=2)
