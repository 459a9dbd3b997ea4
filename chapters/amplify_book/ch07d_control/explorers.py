"""The explorers of chapter 7d."""

from functools import cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes

import amplify_edu as ae
from amplify_edu import figures
from amplify_edu.widgets import Choice, Slider, View, live


@live
def shared_tiles() -> View:
    """Show how far one update spreads under tile coding."""
    positions = np.linspace(-1.2, 0.6, 361)

    def draw(ax: Axes, tilings: int, bins: int) -> str:
        coder = ae.Tiles(tilings, bins, low=[-1.2], high=[0.6]).coder()
        shares = np.mean([coder.features([x]) == coder.features([-0.5]) for x in positions], axis=1)
        figures.curves(
            positions,
            {"after one update": shares},
            roles=["cured"],
            kind="steps",
            marks={"the update was here": -0.5},
            ylim=(-0.05, 1.1),
            title="An update spreads to the positions that share its tiles",
            xlabel="position",
            ylabel="rise in Q, as a share of the update",
            ax=ax,
        )
        return f"the update reaches {np.mean(shares > 0):.0%} of the road"

    controls = {
        "tilings": Choice("tilings", 8, (1, 2, 4, 8, 16)),
        "bins": Choice("tiles across", 8, (2, 4, 8, 16)),
    }
    return View(draw, controls)


@live
def watch_the_car() -> View:
    """Train one learner at a time step of 1/8, and follow one drive of its greedy policy."""
    road = np.linspace(-1.2, 0.6, 100)
    methods: dict[str, dict[str, Any]] = {
        "every step": {"learning_rate": 0.5},
        "holding": {"learning_rate": 0.5, "hold": 64},
    }

    @cache
    def drive(method: str, noise: float) -> np.ndarray:
        car, setting = ae.MountainCar(dt=1 / 8, noise=noise, time_limit=1000), methods[method]
        learner = ae.Learner(epsilon=0, features=ae.Tiles(), **setting)
        result = ae.train(car, learner, 320_000, runs=1, rollouts=1)
        rng, blur = np.random.default_rng(0), noise * np.subtract(car.high, car.low)
        state, arrived = car.reset(rng), False
        path = [state[0]]
        while not arrived and len(path) <= 2000:
            if (len(path) - 1) % setting.get("hold", 1) == 0:
                action = result.act(rng.normal(state, blur))
            state, _, arrived = car.step(state, action, car.dt, rng)
            path.append(state[0])
        return np.array(path)

    def draw(left: Axes, right: Axes, method: str, noise: float, time: int) -> str:
        path, role = drive(method, noise), "cured" if method == "holding" else "plain"
        here = path[min(8 * time, len(path) - 1)]
        figures.curves(
            road, {"_road": np.sin(3 * road)}, roles=["truth"], marks={"goal": 0.5}, ax=left
        )
        figures.curves(
            [here],
            {"the car": [np.sin(3 * here) + 0.05]},
            roles=[role],
            kind="dots",
            ylim=(-1.1, 1.2),
            title="The car must swing to climb the hill",
            xlabel="position",
            ylabel="height",
            ax=left,
        )
        figures.curves(
            np.arange(len(path)) / 8,
            {method: path, "goal": 0.5},
            roles=[role, "baseline"],
            marks={"now": time},
            xlim=(0, 250),
            ylim=(-1.25, 0.65),
            title="The whole drive",
            xlabel="time",
            ylabel="position",
            ax=right,
        )
        if path[-1] < 0.5:
            return "the car has not arrived by time 250"
        return f"the car arrives at time {len(path) / 8:.0f}"

    controls = {
        "method": Choice("learner", "holding", list(methods)),
        "noise": Choice("noise", 0.03, (0.0, 0.03)),
        "time": Slider("time", 60, 0, 250, 10),
    }
    return View(draw, controls, panels=2)
