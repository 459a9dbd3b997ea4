"""The explorers of chapter 4."""

from dataclasses import replace
from functools import cache

import numpy as np
from matplotlib.axes import Axes

import amplify_edu as ae
from amplify_book.ch03_noise.learners import DISCOUNT, NOISE, RATE, RUNS, draw_learners
from amplify_edu import figures
from amplify_edu.widgets import Choice, Slider, View, live

HOLD = Slider("hold k", 5, 1, 20)


@live
def held_gaps() -> View:
    """Hold each action for longer, and watch the Q-values of Choc and Kale draw apart."""

    def draw(left: Axes, right: Axes, hold: int, gamma: float) -> str:
        user = ae.ChocKale()
        mdp, s = user.mdp(gamma, n_states=401), user.satisfaction(user.grid(401))
        single, held = ae.solve(mdp), ae.solve(ae.aggregate(mdp, hold))
        top = 1.1 * single.v.max()
        figures.q_values(user, held, title="What each held action is worth", ylim=(0, top), ax=left)
        figures.curves(
            s,
            {"single action": single.action_gap, "held action": held.action_gap},
            roles=["plain", "cured"],
            xlim=(0, 1),
            ylim=(0, 28),
            title="How far the better one is ahead",
            xlabel="satisfaction s",
            ylabel="action gap",
            ax=right,
        )
        return (
            f"the median gap grows {np.median(held.action_gap / single.action_gap):.1f} times; "
            f"the value at s = 0.5 is {held.v[200]:.1f}, down {1 - held.v[200] / single.v[200]:.1%}"
        )

    controls = {"hold": HOLD, "gamma": replace(DISCOUNT, value=0.95)}
    return View(draw, controls, panels=2, tried={"hold": (10,)})


@live
def held_learner() -> View:
    """Train learners that hold their actions, beside learners that do not."""

    @cache
    def learned(hold: int, noise: float, rate: float) -> ae.LearningResult:
        user = ae.ChocKale()
        return ae.q_learning(
            user, hold=hold, observation_noise=noise, learning_rate=rate, runs=RUNS
        )

    def draw(left: Axes, right: Axes, hold: int, noise: float, rate: float) -> str:
        results = {"not held": learned(1, noise, rate), "held": learned(hold, noise, rate)}
        return draw_learners(left, right, results, ["plain", "cured"])

    controls = {"hold": HOLD, "noise": NOISE, "rate": RATE}
    return View(draw, controls, panels=2, tried={"hold": (15,)})


@live
def holding_bounds() -> View:
    """Set the bounds against the true loss and the true gaps of held actions."""
    models = {
        "ring, 1,000 states": lambda: ae.ring(n_states=1000),
        "ring, 100 states": lambda: ae.ring(n_states=100),
        "slow Choc-Kale": lambda: ae.ChocKale(beta=0.99, tau=0.1).mdp(0.95),
        "Choc-Kale": lambda: ae.ChocKale().mdp(0.95, n_states=401),
    }
    holds = range(1, 11)

    @cache
    def solved(model: str) -> tuple[ae.MDP, float, list[ae.Solution]]:
        mdp = models[model]()
        return mdp, ae.smoothness(mdp).gap_drift, [ae.solve(ae.aggregate(mdp, k)) for k in holds]

    def draw(left: Axes, right: Axes, hold: int, model: str) -> str:
        mdp, drift, held = solved(model)
        gap, truth = held[0].action_gap, held[hold - 1].action_gap
        promised = ae.amplified_gap_bound(gap, drift, mdp.gamma, hold)
        order, top = np.argsort(gap), 1.05 * held[-1].action_gap.max()
        figures.curves(gap, {"states": truth}, roles=["truth"], kind="dots", ax=left)
        figures.curves(
            gap[order],
            {"the bound A·S_k - B_k": promised[order], "no gain": gap[order]},
            roles=["bound", "baseline"],
            ylim=(0, top),
            title="No held gap is below its bound",
            xlabel="gap A of a single action",
            ylabel="gap of the held action",
            ax=left,
        )
        losses = [(held[0].v - solution.v).max() for solution in held]
        bounds = [ae.holding_loss_bound(drift, mdp.gamma, k) for k in holds]
        figures.curves(
            holds,
            {"true loss": losses, "the bound B_k": bounds},
            roles=["truth", "bound"],
            marks={"this k": hold},
            title="No loss is above its bound",
            xlabel="hold k",
            ylabel="loss from the worst state",
            ax=right,
        )
        return (
            f"Λ = {drift:.2g}; loss {losses[hold - 1]:.3g}, bound {bounds[hold - 1]:.3g}; "
            f"a wider gap is guaranteed at {np.mean(promised > gap + 1e-9):.0%} of the states"
        )

    controls = {
        "hold": Slider("hold k", 5, 1, 10),
        "model": Choice("model", "slow Choc-Kale", list(models)),
    }
    return View(draw, controls, panels=2)


@live
def best_hold() -> View:
    """Find the hold with the best worst case, as the error in the Q-values grows with it or not."""
    holds, mdp = range(1, 11), ae.ChocKale().mdp(0.99, n_states=401)
    held = [ae.aggregate(mdp, k) for k in holds]
    exact = [ae.solve(model).v[200] for model in held]

    def draw(ax: Axes, q_error: float, growth: float) -> str:
        errors = q_error * ae.discounted_steps(holds, mdp.gamma) ** growth
        worst = [ae.worst_case_value(m, error)[200] for m, error in zip(held, errors, strict=True)]
        # Holds that lead to the same policy differ by rounding alone, which must not rank them.
        best = [k for k in holds if np.isclose(worst[k - 1], max(worst))]
        figures.curves(
            holds,
            {"no error": exact, "worst case": worst},
            roles=["truth", "cured"],
            ylim=(0, 300),
            marks={"shortest best hold": best[0]},
            title="The best hold depends on the error, and on how it grows",
            xlabel="hold k",
            ylabel="return from p = 0",
            ax=ax,
        )
        if len(best) == len(holds):
            return f"all the holds tie, at a worst case of {max(worst):.1f}"
        return f"the best worst case is {max(worst):.1f}, at k = {' or '.join(map(str, best))}"

    controls = {
        "q_error": Slider("error δ", 0.5, 0.0, 2.0, 0.05),
        "growth": Slider("growth g", 0.0, 0.0, 1.0, 0.1),
    }
    return View(draw, controls, tried={"q_error": (0.25, 1, 1.05), "growth": (0.5,)})
