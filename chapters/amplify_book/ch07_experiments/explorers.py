"""The explorers of chapter 7."""

from functools import cache
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes

import amplify_edu as ae
from amplify_edu import figures
from amplify_edu.widgets import Choice, Slider, View, live, progress


@live
def open_choices() -> View:
    """Redraw a panel of Figure 3 under other values of two settings that the paper leaves open."""
    noises = (0.0, 0.1, 0.2, 0.3, 0.5)
    holds = {"k = 3": {"hold": 3}, "k = 5": {"hold": 5}}
    costs = {f"T = {cost}": {"switching_cost": cost} for cost in (1, 3)}
    experiments = {
        "holding": (ae.ChocKale(), holds, "cured"),
        "a switching penalty": (ae.ChocKale(), costs, "rival"),
        "holding on slates": (ae.SlateUser(), holds, "cured"),
    }

    @cache
    def returns(user: ae.ChocKale | ae.SlateUser, **settings: Any) -> Any:
        return ae.q_learning(user, rollouts=20, **settings).returns

    def draw(ax: Axes, panel: str, learning_rate: float, initial_q: int) -> str:
        user, cures, role = experiments[panel]
        shared = {"learning_rate": learning_rate, "initial_q": initial_q}

        earned = []
        with progress("learning", 3 * len(noises)) as advance:
            for cure, noise in product([{}, *cures.values()], noises):
                earned.append(returns(user, observation_noise=noise, **shared, **cure))
                advance()
        plain, *cured = np.split(np.array(earned), 3)
        figures.curves(
            noises,
            {"plain": plain, **dict(zip(cures, cured, strict=True))},
            roles=["plain", role, role],
            ylim=(70, 290),
            title=f"The effect of {panel}, at this setting",
            xlabel="noise σ_N",
            ylabel="return",
            ax=ax,
        )
        ratios = np.mean(cured, axis=2) / plain.mean(axis=1)
        i, j = np.unravel_index(ratios.argmax(), ratios.shape)
        best, base = (
            f"{x.mean():.0f} ± {ae.confidence_margin(x):.0f}" for x in (cured[i][j], plain[j])
        )
        return (
            f"the largest ratio is {ratios.max():.2f}, for {list(cures)[i]} at "
            f"σ_N = {noises[j]:g}: {best} against {base}"
        )

    controls = {
        "panel": Choice("experiment", "holding", list(experiments)),
        "learning_rate": Choice("learning rate", 0.1, (0.01, 0.03, 0.1, 0.3, 1.0)),
        "initial_q": Choice("table's first value", 0, (0, 100, 200, 300, 400)),
    }
    return View(draw, controls, on_release=True)


@live
def infinite_data() -> View:
    """Show the fixed point of Q-learning behind a noisy sensor, and what its policy earns."""
    user, control = ae.ChocKale(), Slider("noise σ_N", 0.1, 0.0, 0.5, 0.02)
    noises = control.options
    s = user.satisfaction(user.grid(201))

    @cache
    def limits(hold: int) -> list[ae.LearningLimit]:
        found = []
        with progress("solving", len(noises)) as advance:
            for noise in noises:
                found.append(
                    ae.q_learning_limit(user, observation_noise=noise, hold=hold, n_states=201)
                )
                advance()
        return found

    def draw(left: Axes, right: Axes, noise: float, hold: int) -> str:
        limit = limits(hold)[noises.index(noise)]
        best = ae.solve(ae.aggregate(user.mdp(0.99, n_states=201), hold))
        lead = np.where(limit.shares.min(axis=1) > 1e-6, np.diff(limit.q)[:, 0], np.nan)
        figures.curves(
            s,
            {"with no noise": np.diff(best.q)[:, 0], "_": 0},
            roles=["truth", "baseline"],
            ax=left,
        )
        figures.curves(
            limit.centers,
            {"at the fixed point": lead},
            roles=["cured"],
            xlim=(0, 1),
            ylim=(-3.5 * hold, 3.5 * hold),
            title="Kale is served where it leads",
            xlabel="satisfaction, true or observed",
            ylabel="Kale's lead",
            ax=left,
        )
        earned = {
            "k = 1": [x.greedy_return for x in limits(1)],
            f"k = {hold}, as chosen": [x.greedy_return for x in limits(hold)],
        }
        figures.curves(
            noises,
            earned,
            roles=["plain", "cured"],
            ylim=(70, 290),
            marks={"this noise": noise},
            title="What the fixed point's policy earns",
            xlabel="noise σ_N",
            ylabel="return",
            ax=right,
        )
        return (
            f"Kale leads in {(lead > 0).sum()} of 50 buckets; the policy earns "
            f"{limit.greedy_return:.1f}, and this hold's optimum is {best.v[100]:.1f}"
        )

    controls = {
        "noise": control,
        "hold": Slider("hold k", 3, 1, 10),
    }
    return View(
        draw,
        controls,
        panels=2,
        on_release=True,
        tried={"noise": (0.02, 0.04, 0.06, 0.08), "hold": (5,)},
    )
