"""The explorers of chapter 6."""

from functools import cache

import numpy as np
from matplotlib.axes import Axes
from scipy.special import lambertw

import amplify_edu as ae
from amplify_edu import figures
from amplify_edu.widgets import Choice, Slider, View, live

COST = "switching penalty T"


@live
def lambert_branches() -> View:
    """Solve ``y * exp(y) = x`` by a level line, and find the solutions on W's two branches."""
    lower, upper = np.linspace(-6, -1, 200), np.linspace(-1, 0.8, 200)

    def draw(left: Axes, right: Axes, z: float) -> str:
        found = {"W₀": lambertw(z, 0), "W₋₁": lambertw(z, -1)}
        real = {name: w.real for name, w in found.items() if w.imag == 0 and np.isfinite(w)}
        for w, name, role in [(upper, "W₀", "plain"), (lower, "W₋₁", "cured")]:
            figures.curves(w, {name: w * np.exp(w)}, roles=[role], ax=left)
            figures.curves(w * np.exp(w), {name: w}, roles=[role], ax=right)
        roots = [real.get(name, np.nan) for name in found]
        figures.curves(
            roots,
            {"_": [z, z], "x": z},
            roles=["truth", "baseline"],
            kind="dots",
            xlim=(-6, 1),
            ylim=(-0.55, 1.05),
            title="A level line meets the curve at most twice",
            xlabel="y",
            ylabel="y·exp(y)",
            ax=left,
        )
        figures.curves(
            [z, z],
            {"_": roots},
            roles=["truth"],
            kind="dots",
            marks={"x": z},
            xlim=(-0.55, 1.05),
            ylim=(-6, 1),
            title="Swap the axes to get the two branches",
            xlabel="x",
            ylabel="W(x)",
            ax=right,
        )
        return "; ".join(f"{name} = {w:.4f}" for name, w in real.items()) or "no real solution"

    return View(
        draw, {"z": Slider("x", -0.2, -0.5, 1.0, 0.02)}, panels=2, tried={"z": (-0.38, -0.36, 0)}
    )


@live
def delay_roots() -> View:
    """Raise the penalty, and watch the delay grow until it no longer exists."""

    def draw(left: Axes, right: Axes, cost: float, drift: float, gamma: float) -> str:
        x, costs = np.linspace(0, 60, 121), np.linspace(0, 25, 501)
        kappa, limit = ae.switch_delay(cost, drift, gamma), drift * gamma / (1 - gamma) ** 2
        figures.curves(
            x,
            {"Λ·f(t)": drift * ae.discounted_ramp(x, gamma), "T": cost, "T_max": limit},
            roles=["bound", "rival", "baseline"],
            xlim=(0, 60),
            ylim=(0, 26),
            marks={"κ": min(kappa, 100)},
            title="κ is where the ramp reaches T, if it does",
            xlabel="steps t",
            ylabel="most that waiting can lose",
            ax=left,
        )
        delays = {"κ": ae.switch_delay(costs, drift, gamma), "√(2T/Λ)": np.sqrt(2 * costs / drift)}
        figures.curves(
            costs,
            delays,
            roles=["truth", "baseline"],
            xlim=(0, 25),
            ylim=(0, 60),
            marks={"this penalty": cost},
            title="The delay grows without bound at T_max",
            xlabel=COST,
            ylabel="steps",
            ax=right,
        )
        root = f"κ = {kappa:.3f}" if cost < round(limit, 9) else "κ = ∞"
        return f"{root}; T_max = {limit:.4g}"

    controls = {
        "cost": Slider(COST, 5.0, 0.0, 25.0, 0.25),
        "drift": Choice("gap drift Λ", 0.2, (0.05, 0.1, 0.2, 0.4, 0.8)),
        "gamma": Choice("discount γ", 0.9, (0.7, 0.8, 0.9, 0.95, 0.99)),
    }
    return View(draw, controls, panels=2, tried={"cost": (1, 2, 8, 16, 18)})


@live
def switching_bounds() -> View:
    """Set the bounds on the regret and the gap against the truth, on faster or slower rings."""
    costs = (0.01, 0.03, 0.1, 0.2, 0.5, 1, 3)

    @cache
    def solved(n: int) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        mdp = ae.ring(n_states=n)
        free = ae.solve(mdp)
        q = np.array([ae.solve(ae.with_switching_cost(mdp, cost)).q for cost in costs])
        q = q.reshape(len(costs), n, 2, 2)
        losses = (free.v[:, None] - q.max(axis=3)).max(axis=(1, 2))
        closing = slice(n // 4 + 1)  # action 0 is best, by less at every step
        leads = (q[..., 0] - q[..., 1])[:, closing]
        return ae.smoothness(mdp).gap_drift, losses, free.action_gap[closing], leads

    def draw(left: Axes, right: Axes, cost: float, n: int) -> str:
        (drift, losses, gaps, leads), i = solved(n), costs.index(cost)
        bounds = [ae.switching_loss_bound(drift, 0.9, each) for each in costs]
        papers = ae.switch_delay(costs, drift, 0.9) * drift / (1 - 0.9)
        figures.curves(
            costs,
            {"worst regret": losses, "B_T": bounds, "κΛ/(1-γ)": papers},
            roles=["truth", "bound", "printed"],
            log="xy",
            xlim=(0.008, 4),
            ylim=(0.005, 50),
            marks={"this penalty": cost},
            title="The regret stays below B_T",
            xlabel=COST,
            ylabel="regret, penalties included",
            ax=left,
        )
        series = {
            "after the right action": leads[i, :, 0],
            "its bound": ae.switching_gap_bound(gaps, drift, 0.9, cost, keeping=True),
            "after the wrong one": leads[i, :, 1],
            "and its bound": ae.switching_gap_bound(gaps, drift, 0.9, cost),
        }
        figures.curves(
            gaps,
            series,
            roles=["kale", "kale", "choc", "choc"],
            xlim=(0, 1),
            ylim=(-2, 2) if cost <= 0.2 else (-4, 3) if cost <= 0.5 else (-13, 8),
            title="The lead stays above its bound",
            xlabel="gap A with no penalty",
            ylabel="best action's lead with the penalty",
            ax=right,
        )
        return (
            f"Λ = {drift:.3g}, κ = {ae.switch_delay(cost, drift, 0.9):.3g}; "
            f"the worst regret is {losses[i]:.3g} and B_T is {bounds[i]:.3g}"
        )

    controls = {
        "cost": Choice(COST, 0.5, costs),
        "n": Choice("states in the ring", 200, (40, 100, 200, 400, 1000)),
    }
    return View(draw, controls, panels=2)
