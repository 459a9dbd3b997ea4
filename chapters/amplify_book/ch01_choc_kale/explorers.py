"""The explorers of chapter 1."""

import numpy as np
from matplotlib.axes import Axes

import amplify_edu as ae
from amplify_edu import figures
from amplify_edu.widgets import Choice, Slider, View, live

MEMORY = Slider("memory β", 0.9, 0.5, 0.99, 0.01)
DISCOUNTS = (0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99)


@live
def diet() -> View:
    """Serve a fixed share of Kale, evenly spread, and watch satisfaction and reward."""

    def draw(left: Axes, right: Axes, kale: int, beta: float) -> str:
        user, steps, shares = ae.ChocKale(beta=beta), np.arange(601), np.arange(11)
        served = np.diff(shares[:, None] * steps // 10)  # [share, step]: 1 where Kale is due
        p = np.array([user.exposures(actions)[:-1] for actions in served])
        settled = user.reward(p, served)[:, -100:].mean(axis=1)
        best = settled.argmax()
        figures.curves(
            steps[:101],
            {"_": user.satisfaction(p[kale, :101])},
            roles=["truth"],
            ylim=(0, 1),
            title="The share of Kale sets the satisfaction",
            xlabel="step",
            ylabel="satisfaction s",
            ax=left,
        )
        figures.curves(
            shares,
            {"_": settled},
            roles=["truth"],
            ylim=(0, 5),
            marks={"this share": kale},
            title="A mix earns the most" if best else "Here Kale never pays for itself",
            xlabel="Kale in every 10 items",
            ylabel="long-run reward per step",
            ax=right,
        )
        return (
            f"{settled[kale]:.2f} per step; the best diet, {best} in 10, earns {settled[best]:.2f}"
        )

    controls = {"kale": Slider("Kale in every 10 items", 2, 0, 10), "beta": MEMORY}
    return View(draw, controls, panels=2)


@live
def value_iteration() -> View:
    """Step through value iteration on Choc-Kale, with MacQueen's bounds around the truth."""

    def draw(left: Axes, right: Axes, sweeps: int, gamma: float) -> str:
        user = ae.ChocKale()
        mdp, s = user.mdp(gamma, n_states=201), user.satisfaction(user.grid(201))
        truth, iterates = ae.solve(mdp).v, [np.zeros(201)]
        for _ in range(100):
            iterates.append(mdp.lookahead(iterates[-1]).max(axis=1))
        v, change = np.array(iterates[1:]), gamma / (1 - gamma) * np.diff(iterates, axis=0)
        low, high = v + change.min(axis=1)[:, None], v + change.max(axis=1)[:, None]
        error, width, i = np.abs(truth - v).max(axis=1), (high - low)[:, 0] / 2, sweeps - 1
        figures.curves(
            s,
            {"V*": truth, "iterate": v[i], "upper bound": high[i], "lower bound": low[i]},
            roles=["truth", "plain", "bound", "bound"],
            ylim=(0, 1.05 * high.max()),
            title="V* lies between the bounds",
            xlabel="satisfaction s",
            ylabel="value",
            ax=left,
        )
        figures.curves(
            np.arange(1, 101),
            {
                "error of the iterate": error.clip(1e-5),
                "half-width of the bounds": width.clip(1e-5),
            },
            roles=["plain", "bound"],
            log="y",
            ylim=(5e-6, 1e3),
            marks={"this sweep": sweeps},
            title="Each sweep shrinks both by γ or better",
            xlabel="sweeps",
            ylabel="distance from V*, down to 10⁻⁵",
            ax=right,
        )
        return f"the iterate is off by {error[i]:.3g}; the bounds' middle by at most {width[i]:.3g}"

    controls = {
        "sweeps": Slider("sweeps", 8, 1, 100),
        "gamma": Choice("discount γ", 0.95, DISCOUNTS[2:]),
    }
    return View(draw, controls, panels=2, tried={"sweeps": range(1, 31)})


@live
def advantage() -> View:
    """Show the Q-values of Choc and Kale, and the gap between them."""

    def draw(left: Axes, right: Axes, gamma: float, beta: float, tau: float) -> str:
        user = ae.ChocKale(beta=beta, tau=tau)
        solution, s = ae.solve(user.mdp(gamma, n_states=801)), user.satisfaction(user.grid(801))
        lead, share = (
            solution.q[:, ae.KALE] - solution.q[:, ae.CHOC],
            solution.action_gap / solution.v,
        )
        figures.q_values(user, solution, title="What each action is worth", ylim=(0, None), ax=left)
        sides = {"Kale leads": lead, "Choc leads": -lead}
        figures.curves(
            s,
            {name: np.where(gap > 0, gap, np.nan) for name, gap in sides.items()},
            roles=["kale", "choc"],
            xlim=(0, 1),
            ylim=(0, max(6, 1.05 * lead.max())),
            title="How far the better one is ahead",
            xlabel="satisfaction s",
            ylabel="action gap",
            ax=right,
        )
        return (
            f"at s = 0.5 the value is {solution.v[400]:.2f} and the gap "
            f"{solution.action_gap[400]:.2f}, or {share[400]:.2%} of it; "
            f"the largest gap is {solution.action_gap.max():.2f}"
        )

    controls = {
        "gamma": Choice("discount γ", 0.95, DISCOUNTS),
        "beta": MEMORY,
        "tau": Slider("sensitivity τ", 0.25, 0.05, 1.0, 0.05),
    }
    return View(draw, controls, panels=2)
