"""The explorers of chapter 5."""

from functools import cache

import numpy as np
from matplotlib.axes import Axes

import amplify_edu as ae
from amplify_edu import figures
from amplify_edu.widgets import Choice, Slider, View, live

COST = "switching penalty T"


@live
def hysteresis() -> View:
    """Widen the band of exposures in which the best feed keeps to its previous action."""
    user, n = ae.ChocKale(), 2001  # the chapter's grid, so that the two show the same numbers
    p, mdp = user.grid(n), user.mdp(0.99, n_states=n)
    true_rewards = ae.with_switching_cost(mdp, 0).rewards

    @cache
    def solved(cost: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        extended = ae.with_switching_cost(mdp, cost)
        solution = ae.solve(extended)
        return solution.q, solution.v, ae.evaluate(extended, solution.policy, rewards=true_rewards)

    def draw(left: Axes, right: Axes, cost: float) -> str:
        q, penalized, true = solved(cost)
        lead = q[ae.KALE :: 2, ae.KALE] - q[ae.CHOC :: 2, ae.CHOC]
        first = action = int(lead[n // 2] > 0)
        path = [0.0]
        for _ in range(80):
            ahead = np.interp(path[-1], p, lead)
            action = int(ahead > 0) if abs(ahead) > cost else action
            path.append(user.step(path[-1], action))
        figures.curves(
            p,
            {"lead Δ of Kale": lead, "to Kale above T": cost, "to Choc below -T": -cost},
            roles=["truth", "kale", "choc"],
            ylim=(-6, 6) if cost <= 3 else (-25, 25),
            title="Between the lines, the action is kept",
            xlabel="exposure p",
            ylabel="lead before the penalty",
            ax=left,
        )
        figures.curves(
            np.arange(81),
            {"_": path},
            roles=["rival"],
            ylim=(-6, 10.5),
            title="The penalty sets the streaks' length",
            xlabel="step",
            ylabel="exposure p",
            ax=right,
        )
        band, start = p[np.abs(lead) <= cost], n - 1 + first
        where = f"the band runs from {band[0]:.1f} to {band[-1]:.1f}" if band.size else "no band"
        return f"{where}; true return {true[start]:.1f}, penalized {penalized[start]:.1f}"

    costs = (0, 0.25, 0.5, 1, 2, 3, 5, 8, 12, 20)
    return View(draw, {"cost": Choice(COST, 1, costs)}, panels=2)


@live
def shock() -> View:
    """Sound a rare alarm, and compare holding with a switching penalty."""
    sizes, weather = (0.5, 1, 2, 3, 5, 10, 20, 50), [[[0.98, 0.02]] * 2, [[0.3, 0.7]] * 2]
    mdps = [ae.MDP(weather, np.diag([1, size]), gamma=0.9) for size in sizes]
    best = np.array([ae.solve(mdp).v[0] for mdp in mdps])
    steps = np.arange(25)
    alarm = ((steps >= 7) & (steps < 12)).astype(int)

    @cache
    def holding(hold: int) -> tuple[list[np.ndarray], np.ndarray]:
        solutions = [ae.solve(ae.aggregate(mdp, hold)) for mdp in mdps]
        return [s.policy for s in solutions], best - [s.v[0] for s in solutions]

    @cache
    def penalized(cost: float) -> tuple[list[np.ndarray], np.ndarray]:
        policies = [ae.solve(ae.with_switching_cost(mdp, cost)).policy for mdp in mdps]
        free = (ae.with_switching_cost(mdp, 0) for mdp in mdps)
        return policies, best - [ae.evaluate(*pair)[0] for pair in zip(free, policies, strict=True)]

    def draw(left: Axes, right: Axes, size: float, hold: int, cost: float) -> str:
        (held, held_loss), (paid, paid_loss), i = holding(hold), penalized(cost), sizes.index(size)
        actions = [0]
        for state in alarm:
            actions.append(paid[i][2 * state + actions[-1]])
        traces = {
            "alarm": alarm,
            "holding": held[i][alarm[steps // hold * hold]] - 0.03,
            "switching penalty": np.array(actions[1:]) + 0.03,
        }
        figures.curves(
            steps,
            traces,
            roles=["baseline", "cured", "rival"],
            kind="steps",
            ylim=(-0.1, 1.1),
            title="One alarm, two responses",
            xlabel="step",
            ylabel="action",
            ax=left,
        )
        left.set_yticks([0, 1])
        figures.curves(
            sizes,
            {"holding": held_loss, "switching penalty": paid_loss},
            roles=["cured", "rival"],
            log="x",
            ylim=(-0.3, 10),
            marks={"this shock": size},
            title="What each agent loses, starting calm",
            xlabel="size of the shock",
            ylabel="true loss",
            ax=right,
        )
        for ax in (left, right):  # both cures are blue, so one is dashed
            next(x for x in ax.lines if x.get_label() == "switching penalty").set_linestyle("--")
        return f"holding loses {abs(held_loss[i]):.2f}; the penalty {abs(paid_loss[i]):.2f}"

    controls = {
        "size": Choice("size of the shock", 10, sizes),
        "hold": Slider("hold k", 5, 1, 10),
        "cost": Slider(COST, 1.5, 0.0, 5.0, 0.5),
    }
    return View(draw, controls, panels=2)


@live
def switching_learner() -> View:
    """Train Q-learners under a switching penalty, and see what they believe and earn."""
    costs = (0, 0.5, 1, 2, 3)

    @cache
    def train(noise: float, cost: float | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        result = ae.q_learning(ae.ChocKale(), observation_noise=noise, switching_cost=cost)
        return result.returns, result.centers, result.q[..., ae.KALE] - result.q[..., ae.CHOC]

    def draw(left: Axes, right: Axes, cost: float, noise: float) -> str:
        (returns, s, lead), plain = train(noise, cost), train(noise, None)[0]
        leads, often = lead.reshape(len(lead), -1, 2).T, (s > 0.25) & (s < 0.75)
        series = {"after Choc": leads[ae.CHOC, often], "after Kale": leads[ae.KALE, often]}
        figures.curves(
            s[often],
            {**series, "_": 0},
            roles=["choc", "kale", "baseline"],
            ylim=(-12, 12),
            title="Above zero, the learner serves Kale",
            xlabel="observed satisfaction",
            ylabel="learned lead of Kale",
            ax=left,
        )
        earned = {
            "switching penalty": np.array([train(noise, each)[0] for each in costs]),
            "plain learner": np.array([plain] * len(costs)),
        }
        figures.curves(
            costs,
            earned,
            roles=["rival", "plain"],
            ylim=(60, 290),
            marks={"this penalty": cost},
            title="What ten learners earn",
            xlabel=COST,
            ylabel="true return",
            ax=right,
        )
        change = returns - plain
        margin = ae.confidence_margin(change)
        return f"true return less the plain learner's: {change.mean():+.0f} ± {margin:.0f}"

    controls = {
        "cost": Choice(COST, 1, costs),
        "noise": Choice("noise σ_N", 0.1, (0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5)),
    }
    return View(draw, controls, panels=2, on_release=True)
