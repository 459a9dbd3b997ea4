"""The explorers of chapter 7b."""

from functools import cache

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtr

import amplify_edu as ae
from amplify_edu import figures
from amplify_edu.widgets import Choice, View, live, progress


@live
def wider_gaps() -> View:
    """Widen the gaps of the fixed point by advantage learning, and read the table with errors."""
    user, errors = ae.ChocKale(), np.geomspace(0.01, 100, 13)

    @cache
    def limit(noise: float) -> ae.LearningLimit:
        return ae.q_learning_limit(user, observation_noise=noise)

    def lead(noise: float, alpha: float) -> np.ndarray:
        return np.diff(limit(noise).q)[:, 0] / (1 - alpha)

    @cache
    def earned(noise: float, alpha: float) -> np.ndarray:
        # The difference of two independent errors has √2 times the deviation of each.
        kale = ndtr(lead(noise, alpha) / (np.sqrt(2) * errors[:, None]))
        return ae.sensor_return(user, kale, observation_noise=noise, n_states=201)

    def draw(left: Axes, right: Axes, alpha: float, noise: float) -> str:
        alphas = {"Q-learning": 0.0, "advantage learning": alpha}
        visited = limit(noise).shares.min(axis=1) > 1e-6
        leads = {name: np.where(visited, lead(noise, x), np.nan) for name, x in alphas.items()}
        figures.curves(
            limit(noise).centers,
            {**leads, "_tie": 0},
            roles=["plain", "rival", "baseline"],
            xlim=(0, 1),
            ylim=(-40, 25),
            title="The lead grows, and keeps its sign",
            xlabel="observed satisfaction",
            ylabel="Kale's lead at the fixed point",
            ax=left,
        )
        figures.curves(
            errors,
            {name: earned(noise, x) for name, x in alphas.items()},
            roles=["plain", "rival"],
            log="x",
            ylim=(70, 290),
            title="Wider gaps resist errors in the table",
            xlabel="standard deviation of each error",
            ylabel="return",
            ax=right,
        )
        plain, widened = (np.interp(1, errors, earned(noise, x)) for x in alphas.values())
        return (
            f"with no error both earn {limit(noise).greedy_return:.0f}; with errors of 1, "
            f"Q-learning earns {plain:.0f} and advantage learning {widened:.0f}"
        )

    controls = {
        "alpha": Choice("strength η", 0.8, (0.0, 0.3, 0.5, 0.8, 0.9)),
        "noise": Choice("noise σ_N", 0.0, (0.0, 0.05, 0.1, 0.2)),
    }
    return View(draw, controls, panels=2)


def _falling_rate(visits: int) -> float:
    return visits**-0.7


@live
def how_long_to_repeat() -> View:
    """Repeat actions always, or only while gathering data, on users who come and go."""
    lengths = (1, 3, 10, 30, 100, 300)

    def draw(ax: Axes, steps: int, noise: float, turnover: float) -> str:
        model = ae.changing_users(observation_noise=noise, turnover=turnover)
        coin = ae.evaluate(model.mdp(), np.full((model.n_states, 2), 0.5)).mean()

        pairs, returns = [(k, 1) for k in lengths] + [(1, k) for k in lengths], []
        with progress("learning", len(pairs)) as advance:
            for hold, behavior_hold in pairs:
                learner = ae.Learner(
                    hold, behavior_hold=behavior_hold, learning_rate=_falling_rate, initial_q=coin
                )
                result = ae.train(model, learner, steps, reward_noise=0.5, episode_length=steps)
                returns.append(result.returns)
                advance()
        held, explored = np.split(np.array(returns), 2)
        series = {"holding": held, "persistent exploration": explored}
        figures.curves(
            lengths,
            {**series, "random policy": coin},
            roles=["cured", "rival", "baseline"],
            log="x",
            ylim=(150, 370),
            title="What each length earns on changing users",
            xlabel="steps for which an action is repeated",
            ylabel="return",
            ax=ax,
        )
        means = {name: y.mean(axis=1) for name, y in series.items()}
        return "; ".join(
            f"{name} earns at most {y.max():.0f}, at {lengths[y.argmax()]}"
            for name, y in means.items()
        )

    controls = {
        "steps": Choice("training steps", 30_000, (1_000, 3_000, 30_000)),
        "noise": Choice("noise σ_N", 0.15, (0.0, 0.15, 0.3)),
        "turnover": Choice("turnover", 0.005, (0.005, 0.015, 0.05)),
    }
    return View(draw, controls, on_release=True)
