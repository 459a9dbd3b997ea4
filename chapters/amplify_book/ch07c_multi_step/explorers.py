"""The explorers of chapter 7c."""

from dataclasses import replace
from functools import cache

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtr

import amplify_edu as ae
from amplify_book.ch07c_multi_step.limit import n_step_mdp
from amplify_edu import figures
from amplify_edu.widgets import Choice, View, live


@live
def target_length() -> View:
    """Show where the n-step learner rests on Choc-Kale, and what its policy earns."""
    user, lengths = ae.ChocKale(), (1, 2, 3, 5, 8, 10, 15, 20)
    mdp, s = user.mdp(0.99, n_states=201), user.satisfaction(user.grid(201))
    edges = np.r_[-np.inf, np.arange(1, 50) / 50, np.inf]

    @cache
    def leads(noise: float) -> np.ndarray:
        sensor = np.diff(ndtr(np.clip(edges - s[:, None], -1, 1) / noise))
        sensor /= sensor.sum(axis=1, keepdims=True)
        return np.array([ae.solve(n_step_mdp(mdp, sensor, n)).q @ [-1, 1] for n in lengths])

    def draw(left: Axes, right: Axes, n: int, noise: float) -> str:
        lead = leads(noise)[lengths.index(n)]
        earned = ae.sensor_return(user, leads(noise) > 0, observation_noise=noise, n_states=201)
        figures.curves(
            ae.Sensor(user).centers,
            {"fixed point": lead, "_tie": 0},
            roles=["rival", "baseline"],
            ylim=(-6, 4),
            title="A longer target lifts Kale's lead",
            xlabel="observed satisfaction",
            ylabel="Kale's lead",
            ax=left,
        )
        figures.curves(
            lengths,
            {"its greedy policy": earned, "coin": 250},
            roles=["rival", "baseline"],
            marks={"this n": n},
            ylim=(70, 290),
            title="What each length earns",
            xlabel="steps n in the target",
            ylabel="return",
            ax=right,
        )
        found = earned[lengths.index(n)]
        return f"Kale leads in {sum(lead > 0)} of 50 buckets, and the policy earns {found:.0f}"

    controls = {
        "n": Choice("steps n", 1, lengths),
        "noise": Choice("noise σ_N", 0.3, (0.1, 0.2, 0.3, 0.5)),
    }
    return View(draw, controls, panels=2)


@live
def ledge() -> View:
    """Learn the value of stepping onto a ledge, with more or less exploration."""
    epsilons = (0.1, 0.25, 0.5, 0.75, 1)
    learners = {
        "two-step target": ae.Learner(n_step=2),
        "Watkins's Q(λ), λ = 0.9": ae.Learner(trace_decay=0.9),
    }

    def draw(ax: Axes, fall: int) -> str:
        mdp = ae.MDP.deterministic([[2, 1], [2, 2], [2, 2]], [[1, 0], [-fall, 4], [0, 0]], 0.9)
        values = {}
        for name, learner in learners.items():
            tried = (replace(learner, epsilon=x, learning_rate=0.02) for x in epsilons)
            values[name] = np.array([ae.train(mdp, x, start=0).q[:, 0, 1] for x in tried])
        figures.curves(
            epsilons,
            values | {"staying at home": 1},
            roles=["rival", "plain", "baseline"],
            ylim=(-14, 5),
            title="The uncorrected target pays for the exploration",
            xlabel="exploration rate ε",
            ylabel="learned value of going out",
            ax=ax,
        )
        return "at ε = 1: " + "; ".join(f"{name}: {y[-1].mean():.1f}" for name, y in values.items())

    return View(draw, {"fall": Choice("cost of a fall", 10, (0, 3, 10, 30))}, on_release=True)
