"""The explorers of chapter 14."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes

import amplify_edu as ae
from amplify_edu import figures
from amplify_edu.widgets import Choice, Slider, View, live

#: The state of 18 degrees.
START = 16
ERROR = Slider("error δ", 0.25, 0.0, 1.0, 0.05)


@cache
def _room(speed: int) -> ae.MDP:
    """A room whose temperature is seen, and moves by ``speed`` quarters of a degree."""
    state, action = np.indices((49, 2))
    transitions = np.zeros((49, 2, 49))
    for move, chance in [(1, 0.6), (0, 0.3), (-1, 0.1)]:
        ahead = np.clip(state + speed * move * (2 * action - 1), 0, 48)
        transitions[state, action, ahead] += chance
    return ae.MDP(transitions, 1 - ((state - 24) / 16) ** 2 - 0.1 * action, 0.98)


@live
def thermostat_advice() -> View:
    """Diagnose the thermostat, as the error, its growth and the speed of the room change."""

    def draw(ax: Axes, q_error: float, growth: float, speed: int) -> str:
        def error(hold: int) -> float:
            return q_error * ae.discounted_steps(hold, 0.98) ** growth

        report = ae.diagnose(_room(speed), error, start=START, holds=[2, 3, 5, 8, 12], costs=[])
        figures.worst_cases(report, ylim=(-10, 50), ax=ax)
        best = report.best_hold
        return (
            f"recommended: {best.name}, with a worst case of {best.worst_case:.1f}; "
            f"with no error it loses {best.loss:.1f}"
        )

    controls = {
        "q_error": ERROR,
        "growth": Slider("growth g", 0.0, 0.0, 1.5, 0.1),
        "speed": Choice("speed of the room", 1, [1, 2, 4, 8]),
    }
    return View(draw, controls, on_release=True)


@live
def thermostat_luck() -> View:
    """Set the returns under random errors beside the worst that such errors allow."""

    def draw(ax: Axes, q_error: float, hold: int) -> str:
        held = ae.aggregate(_room(1), hold)
        errors = np.random.default_rng(0).uniform(-q_error, q_error, (100, 49, 2))
        policies = (ae.solve(held).q + errors).argmax(axis=2)
        returns = np.array([ae.evaluate(held, policy)[START] for policy in policies])
        worst = ae.worst_case_value(held, q_error)[START]
        figures.histogram(
            {"100 tables with random errors": returns},
            roles=["cured"],
            bins=range(-4, 48),
            marks={"worst case": worst},
            ylim=(0, 1),
            title="No table falls below the worst case",
            xlabel="return from 18 degrees",
            ax=ax,
        )
        return (
            f"the mean is {returns.mean():.2f} ± {ae.confidence_margin(returns):.2f}, the lowest "
            f"{returns.min():.1f}, and the worst case {worst:.1f}"
        )

    return View(
        draw,
        {"q_error": ERROR, "hold": Slider("hold k", 1, 1, 12)},
        on_release=True,
        tried={"hold": (6, 8)},
    )


@live
def your_advice(model: Any = None, **settings: Any) -> View:
    """Diagnose any model as its learner changes. ``settings`` are arguments of :func:`diagnose`.

    Without a model it is the thermostat of :func:`gallery`.
    """
    model = ae.gallery()["thermostat"] if model is None else model
    learner, steps = settings.pop("learner", None), settings.pop("steps", 30_000)
    epsilons = {"ε = 0.03": 0.03, "ε = 0.1": 0.1, "random actions": 1.0}
    if learner is None:  # a two-step trial tells whether the model needs tiles
        trial: Any = ae.diagnose(model, **{**settings, "steps": 2, "holds": [2]})
        learner, first = trial.options[-1].learner, "ε = 0.1"
    else:
        epsilons[first := "your learner's"] = learner.epsilon

    def draw(ax: Axes, steps: int, exploration: str = first) -> str:
        tried = replace(learner, epsilon=epsilons[exploration])
        report = ae.diagnose(model, learner=tried, steps=steps, **settings)
        figures.earnings(report, ax=ax)
        return report.advice

    controls = {
        "steps": Choice("training steps", steps, sorted({-(-steps // 10), steps, 2 * steps}))
    }
    if not learner.agent:  # an agent explores in its own way
        controls["exploration"] = Choice("exploration", first, list(epsilons))
    return View(draw, controls, on_release=True)
