"""The explorers of chapter 13."""

from functools import cache

import numpy as np
from matplotlib.axes import Axes

import amplify_edu as ae
from amplify_edu import figures
from amplify_edu.widgets import Choice, Slider, View, live


def _kale_chances(fit: ae.PolicyValue, hold: int) -> np.ndarray:
    """``[step]``: the chance that a user from the whole population is served Kale."""
    visits = fit.task_occupancy @ fit.family.weights
    by_block = np.bincount(fit.family.graph.step, visits * fit.policy.probabilities[:, 1])
    return by_block.astype(float).repeat(hold)


@live
def few_users() -> View:
    """Train with and without holding on one sample of users, and show the feeds that result."""
    users = ae.choc_kale_population()
    held = {hold: ae.hold_actions(users, hold) for hold in (1, 2, 4, 8)}
    best, items, samples = ae.plan(users), np.arange(1, users.steps + 1), range(20)

    @cache
    def train(size: int, hold: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """``[sample]``: the feeds, the gaps and the regrets."""
        fits = (ae.plan(held[hold], weights=users.sample(size, seed=seed)) for seed in samples)
        rows = [(_kale_chances(fit, hold), fit.generalization_gap, fit.losses) for fit in fits]
        feeds, gaps, losses = map(np.array, zip(*rows, strict=True))
        return feeds, gaps, np.maximum(losses @ users.weights - best.objective, 0)

    def draw(left: Axes, right: Axes, size: int, sample: int, hold: int) -> str:
        found = {"ERM": train(size, 1), "held": train(size, hold)}
        feeds = {name: x[0][sample] for name, x in found.items()}
        figures.curves(
            items,
            {"optimal": _kale_chances(best, 1), **feeds},
            roles=["truth", "plain", "cured"],
            ylim=(-0.05, 1.05),
            title="A feed serves its Kale early",
            xlabel="item",
            ylabel="chance of Kale",
            ax=left,
        )
        figures.curves(
            samples,
            {name: np.maximum(x[2], 1e-4) for name, x in found.items()},
            roles=["plain", "cured"],
            kind="dots",
            log="y",
            ylim=(7e-5, 2),
            marks={"this sample": sample},
            xlabel="sample number",
            ylabel="regret, or 0.0001 if less",
            ax=right,
        )
        right.lines[1].set(markerfacecolor="none", markersize=8)  # ERM's dots show through
        figures.finish(right, "The held regret never falls below its bias")
        return "; ".join(
            f"{name}: gap {gaps[sample]:.3f}, regret {regrets[sample]:.4f}"
            for name, (_, gaps, regrets) in found.items()
        )

    controls = {
        "size": Choice("users seen N", 3, (1, 2, 3, 4, 8, 16, 64)),
        "sample": Slider("sample number", 0, 0, samples[-1]),
        "hold": Choice("hold k", 4, (2, 4, 8)),
    }
    return View(draw, controls, panels=2, tried={"sample": (6,)})


@live
def price_of_holding() -> View:
    """Split the exact expected regret of each hold into bias and estimation, on three types."""
    holds = (1, 2, 4)

    @cache
    def measure(tau: float, mu_kale: float, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        users = ae.choc_kale_population(types=[(tau * x, 0.7, mu_kale) for x in (1 / 3, 1, 3)])
        families = [ae.hold_actions(users, hold) for hold in holds]
        optima = [ae.plan(family) for family in families]
        bias = np.array([fit.objective for fit in optima]) - optima[0].objective
        estimation = np.array(
            [ae.regret_sweep(family, [size]).regret.item() for family in families]
        )
        feeds = [_kale_chances(fit, hold) for fit, hold in zip(optima, holds, strict=True)]
        return np.array(feeds), np.maximum(bias, 0), estimation

    def draw(left: Axes, right: Axes, tau: float, mu_kale: float, size: int) -> str:
        feeds, bias, estimation = measure(tau, mu_kale, size)
        figures.curves(
            np.arange(1, 9),
            dict(zip(["no hold", "hold 2", "hold 4"], feeds, strict=True)),
            roles=["truth", "rival", "cured"],
            ylim=(-0.05, 1.05),
            title="The best feed that each hold allows",
            xlabel="item",
            ylabel="chance of Kale",
            ax=left,
        )
        regrets = bias + estimation
        figures.bars(
            holds,
            {"bias": bias, "estimation error": estimation, "regret": regrets},
            roles=["baseline", "plain", "truth"],
            ylim=(0, 0.5),
            title="Regret is bias plus estimation error",
            xlabel="hold k",
            ylabel="expected clicks lost",
            ax=right,
        )
        parts = (f"{regret:.3f} at k = {hold}" for regret, hold in zip(regrets, holds, strict=True))
        return "expected regret " + ", ".join(parts)

    controls = {
        "tau": Choice("middle sensitivity", 0.3, (0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 1, 2)),
        "mu_kale": Choice("Kale's appeal", 0.5, (0.1, 0.2, 0.3, 0.4, 0.5)),
        "size": Choice("users seen N", 2, (1, 2, 4, 8)),
    }
    return View(draw, controls, panels=2, on_release=True)
