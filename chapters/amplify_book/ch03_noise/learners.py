"""The controls and the drawing that the explorers of chapters 3 and 4 share."""

import numpy as np
from matplotlib.axes import Axes

import amplify_edu as ae
from amplify_edu import figures
from amplify_edu.widgets import Choice, Slider

RUNS = 20
NOISE = Slider("noise σ_N", 0.2, 0.0, 0.5, 0.05)
RATE = Choice("learning rate α", 0.1, (0.01, 0.03, 0.1, 0.3, 1.0))
DISCOUNT = Choice("discount γ", 0.99, (0.9, 0.95, 0.99))


def draw_learners(
    left: Axes, right: Axes, results: dict[str, ae.LearningResult], roles: list[str]
) -> str:
    """Draw what learners serve and earn, beside the optimum and the random policy."""
    user = ae.ChocKale()
    mdp, s = user.mdp(0.99, n_states=401), user.satisfaction(user.grid(401))
    best, coin = ae.solve(mdp), ae.evaluate(mdp, np.full((401, 2), 0.5))[200]
    figures.curves(s, {"optimum": best.policy}, roles=["truth"], kind="steps", ax=left)
    # [bucket, run]: 1 where the run's greedy policy serves Kale, which is action 1.
    votes = {name: result.q.argmax(axis=2).T for name, result in results.items()}
    figures.curves(
        next(iter(results.values())).centers,
        votes,
        roles=roles,
        xlim=(0, 1),
        ylim=(-0.03, 1.03),
        title="Where the learners serve Kale",
        xlabel="observed satisfaction",
        ylabel="share of runs",
        ax=left,
    )
    runs = np.arange(1, RUNS + 1)
    returns = {name: np.sort(result.returns) for name, result in results.items()}
    figures.curves(
        runs,
        {**returns, "optimum": best.v[200], "random policy": coin},
        roles=[*roles, "truth", "baseline"],
        kind="dots",
        ylim=(0, 300),
        title="What each run earns",
        xlabel="runs, from worst to best",
        ylabel="return",
        ax=right,
    )
    means = (f"{name} {r.mean:.1f} ± {r.margin:.1f}" for name, r in results.items())
    return f"{'; '.join(means)}; optimum {best.v[200]:.1f}; random policy {coin:.1f}"
