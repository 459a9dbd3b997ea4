"""The explorers of chapter 3."""

from functools import cache

import numpy as np
from matplotlib.axes import Axes

import amplify_edu as ae
from amplify_book.ch03_noise.learners import DISCOUNT, RATE, RUNS, draw_learners
from amplify_edu import figures
from amplify_edu.widgets import Choice, Slider, View, live


@live
def noisy_learner() -> View:
    """Train Q-learners behind a noisy sensor, and see what they serve and earn."""

    def draw(left: Axes, right: Axes, noise: float, steps: int, rate: float) -> str:
        result = ae.q_learning(
            ae.ChocKale(), observation_noise=noise, steps=steps, learning_rate=rate, runs=RUNS
        )
        return draw_learners(left, right, {"Q-learning": result}, ["plain"])

    controls = {
        "noise": Slider("noise σ_N", 0.1, 0.0, 0.5, 0.05),
        "steps": Choice("training steps", 30_000, (3_000, 10_000, 30_000, 100_000, 300_000)),
        "rate": RATE,
    }
    return View(draw, controls, panels=2)


@live
def three_regimes() -> View:
    """Set an error in the Q-values against the gaps, and the worst loss against its bounds."""
    user, errors = ae.ChocKale(), np.arange(31) / 20
    s = user.satisfaction(user.grid(401))

    @cache
    def losses(gamma: float) -> tuple[list[float], list[float]]:
        mdp = user.mdp(gamma, n_states=401)
        best = ae.solve(mdp).v
        truth = [float((best - ae.worst_case_value(mdp, error)).max()) for error in errors]
        return truth, [ae.signal_to_noise(mdp, error).loss_bound for error in errors]

    def draw(left: Axes, right: Axes, q_error: float, gamma: float) -> str:
        mdp, (truth, bound) = user.mdp(gamma, n_states=401), losses(gamma)
        gap, report = ae.solve(mdp).action_gap, ae.signal_to_noise(mdp, q_error)
        at_risk = np.where(report.confusable, gap, np.nan)
        figures.curves(
            s,
            {
                "not confusable": np.where(report.confusable, np.nan, gap),
                "confusable": at_risk,
                "2δ": 2 * q_error,
            },
            roles=["truth", "plain", "baseline"],
            xlim=(0, 1),
            ylim=(0, 3.2),
            title="A gap under the line can be reversed",
            xlabel="satisfaction s",
            ylabel="action gap",
            ax=left,
        )
        figures.curves(
            errors,
            {"worst loss": truth, "D_max/(1-γ)": bound, "2δ/(1-γ)": 2 * errors / (1 - gamma)},
            roles=["truth", "bound", "bound"],
            marks={"this δ": q_error},
            title="The worst loss stays under both bounds",
            xlabel="error δ in the Q-values",
            ylabel="loss from the worst state",
            ax=right,
        )
        return (
            f"{report.regime}: {report.confusable.mean():.0%} of the states are confusable; "
            f"SNR {report.ratio:.3g}; worst loss {truth[round(20 * q_error)]:.1f}, "
            f"D_max/(1-γ) = {report.loss_bound:.1f}"
        )

    controls = {
        "q_error": Slider("error δ", 0.25, 0.0, 1.5, 0.05),
        "gamma": DISCOUNT,
    }
    return View(draw, controls, panels=2, tried={"q_error": (1,)})
