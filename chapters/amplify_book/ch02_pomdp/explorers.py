"""The explorers of chapter 2."""

from functools import cache

import numpy as np
from matplotlib.axes import Axes

import amplify_edu as ae
from amplify_book.ch02_pomdp.instances import pooling_errors
from amplify_edu import figures
from amplify_edu.widgets import Choice, Slider, View, live

DRIFT = Slider("switching probability", 0.1, 0.0, 0.5, 0.05)
GRID = np.linspace(0, 1, 2001)


def _grid_q(pomdp: ae.POMDP) -> np.ndarray:
    """Return Q*[b, a] of a Tiger, by value iteration on a fine grid of beliefs."""
    beliefs = np.c_[GRID, 1 - GRID]
    joint = (beliefs @ pomdp.transitions[:, 0])[:, :, None] * pomdp.observations[0]
    heard, rewards = joint.sum(axis=1).T, (beliefs @ pomdp.rewards).T
    after, v = joint[:, 0].T / heard, np.zeros(len(GRID))
    for _ in range(350):
        q = rewards + pomdp.gamma * v[len(GRID) // 2]
        q[0] = rewards[0] + pomdp.gamma * (heard * np.interp(after, GRID, v)).sum(axis=0)
        v = q.max(axis=0)
    return q.T


@live
def tiger_bounds() -> View:
    """Give the solver more work, and watch its two bounds close on Tiger's value."""
    budgets = [100_000 * factor for factor in (1, 3, 10, 30, 100, 300, 1000)]

    @cache
    def solved(accuracy: float, drift: float) -> tuple[np.ndarray, list[ae.POMDPSolution]]:
        pomdp = ae.tiger(accuracy=accuracy, drift=drift)
        return _grid_q(pomdp).max(axis=1), [ae.solve_pomdp(pomdp, work=work) for work in budgets]

    def draw(left: Axes, right: Axes, work: int, accuracy: float, drift: float) -> str:
        truth, solutions = solved(accuracy, drift)
        solution, b = solutions[budgets.index(work)], GRID[::5]
        low, high = solution.bounds(np.c_[b, 1 - b])
        figures.curves(
            b,
            {"V*": truth[::5], "upper bound": high, "lower bound": low},
            roles=["truth", "bound", "bound"],
            ylim=(-30, 60 if high.max() < 60 else 210),
            title="The bounds hold at every belief",
            xlabel="belief that the tiger is left",
            ylabel="value",
            ax=left,
        )
        figures.curves(
            budgets,
            {"_": [s.upper - s.lower for s in solutions]},
            roles=["bound"],
            log="xy",
            ylim=(1e-5, 1e3),
            marks={"this budget": work},
            title="Work closes the gap at the start",
            xlabel="work, in multiplications",
            ylabel="upper bound minus lower bound",
            ax=right,
        )
        verdict = "met" if solution.converged else "have not met"
        return f"{solution.lower:.3f} ≤ V*(start) ≤ {solution.upper:.3f}; the bounds {verdict}"

    controls = {
        "work": Choice("work", 3_000_000, budgets),
        "accuracy": Slider("accuracy of a growl", 0.85, 0.6, 0.95, 0.05),
        "drift": DRIFT,
    }
    return View(draw, controls, panels=2, on_release=True)


@live
def ice_bounds() -> View:
    """Compare Theorem 2.4 with the truth on thin ice, where its bounds are nearly attained."""
    epsilons = (1e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3)

    @cache
    def measure(epsilon: float, gamma: float) -> tuple[float, ...]:
        delta = epsilon / (1 - gamma) ** 2
        return *pooling_errors(ae.thin_ice(epsilon, gamma)), delta

    def draw(left: Axes, right: Axes, epsilon: float, gamma: float) -> str:
        error, loss, delta = np.array([measure(e, gamma) for e in epsilons]).T
        i, marks, limits = epsilons.index(epsilon), {"this ε_b": epsilon}, (1e-5, 1e4)
        figures.curves(
            epsilons,
            {"largest Q-error": error, "δ": delta},
            roles=["truth", "bound"],
            log="xy",
            ylim=limits,
            marks=marks,
            title="For small ε_b the Q-error reaches δ",
            xlabel="belief error ε_b",
            ylabel="Q-error",
            ax=left,
        )
        figures.curves(
            epsilons,
            {"true loss": loss, "2δ": 2 * delta},
            roles=["truth", "bound"],
            log="xy",
            ylim=limits,
            marks=marks,
            title="The loss stays under 2δ",
            xlabel="belief error ε_b",
            ylabel="loss from the start",
            ax=right,
        )
        return (
            f"δ = {delta[i]:.3g}; the Q-error is {error[i] / delta[i]:.3f} δ and "
            f"the loss {loss[i] / delta[i]:.3f} δ"
        )

    controls = {
        "epsilon": Choice("belief error ε_b", 1e-3, epsilons),
        "gamma": Choice("discount γ", 0.9, (0.5, 0.8, 0.9, 0.95, 0.98)),
    }
    return View(draw, controls, panels=2, on_release=True)


@live
def tiger_windows() -> View:
    """Lengthen a learner's window on Tiger, and compare epsilon with what it really loses."""
    lengths = range(5)
    windows = {
        kept: [ae.Summary.window(ae.tiger(), length, actions=actions) for length in lengths]
        for kept, actions in (("actions and growls", True), ("growls only", False))
    }

    @cache
    def best_q(drift: float) -> np.ndarray:
        return _grid_q(ae.tiger(drift=drift))

    @cache
    def measure(drift: float, kept: str, listening: float) -> np.ndarray:
        pomdp, q = ae.tiger(drift=drift), best_q(drift)
        behavior, rows = [listening, (1 - listening) / 2, (1 - listening) / 2], []
        for window in windows[kept]:
            learner = ae.learn_from_summary(pomdp, window, behavior=behavior)
            found = ae.sufficiency(pomdp, window, 8, behavior=behavior)
            truth = np.array([np.interp(found.beliefs[:, 0], GRID, column) for column in q.T]).T
            error = np.abs(truth - learner.q[found.memories]).max()
            loss = q[len(GRID) // 2].max() - learner.value
            rows.append([found.epsilon, found.mean, found.q_error_bound, error, loss])
        return np.array(rows).T

    def draw(left: Axes, right: Axes, drift: float, kept: str, listening: float) -> str:
        table = measure(drift, kept, listening)
        epsilon, mean, _, _, loss = table.round(6).clip(0) + 0.0
        figures.curves(
            lengths,
            {"largest (ε_b)": epsilon, "visit-weighted mean": mean},
            roles=["truth", "baseline"],
            ylim=(0, 1.02),
            title="How far a window is from the belief",
            xlabel="window length",
            ylabel="distance, to depth 8",
            ax=left,
        )
        names = "δ", "largest Q-error", "true loss"
        figures.curves(
            lengths,
            dict(zip(names, table[2:].clip(0.01), strict=True)),
            roles=["bound", "truth", "plain"],
            log="y",
            ylim=(0.007, 1e5),
            title="The errors stay under δ",
            xlabel="window length",
            ylabel="value (0.01 stands for less)",
            ax=right,
        )
        return (
            f"ε_b: {', '.join(f'{x:.2f}' for x in epsilon)}; "
            f"loss: {', '.join(f'{x:.2f}' for x in loss)}"
        )

    controls = {
        "drift": DRIFT,
        "kept": Choice("the window holds", "actions and growls", list(windows)),
        "listening": Choice("listening in the data", 0.5, (0.1, 0.3, 0.5, 0.7, 0.9, 0.99)),
    }
    return View(draw, controls, panels=2, on_release=True)
