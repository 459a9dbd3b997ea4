"""The explorers of chapter 8b."""

from collections.abc import Callable
from functools import cache

import numpy as np
from matplotlib.axes import Axes
from scipy import stats

import amplify_edu as ae
from amplify_book.ch08b_bandits.rules import greedy, highest, thompson
from amplify_edu import figures
from amplify_edu.widgets import Choice, Slider, View, live


@live
def bandit_episode() -> View:
    """Play one episode on two arms, and watch the posteriors move."""
    bandit, chances = ae.beta_bandit([(1, 1), (1, 1)], steps=20), (0.4, 0.6)
    x, arms = np.linspace(0, 1, 101), ["choc", "kale"]
    players: dict[str, Callable[..., np.ndarray]] = {
        "Bayes-optimal": ae.plan(bandit).policy,
        "greedy": lambda history: greedy(*bandit.posterior(history).T[:, None])[0],
        "Thompson sampling": lambda history: thompson(*bandit.posterior(history).T[:, None])[0],
    }

    @cache
    def play(player: str, episode: int) -> np.ndarray:
        """``[pulls, a, 2]``: the posteriors. An arm has the same luck with every player."""
        rng, history = np.random.default_rng(episode), [0]
        costs = [iter(rng.random(bandit.steps) > chance) for chance in chances]
        for _ in range(bandit.steps):
            arm = rng.choice(2, p=players[player](history))
            history += [arm, int(next(costs[arm])), 0]
        return np.array([bandit.posterior(history[: 3 * t + 1]) for t in range(bandit.steps + 1)])

    def draw(left: Axes, right: Axes, player: str, pulls: int, episode: int) -> str:
        posteriors = play(player, episode)
        for a, role in enumerate(arms):
            color = figures.COLORS[role]
            left.axvline(chances[a], color=color, linestyle=":", label=f"true θ of arm {a}")
        figures.curves(
            x,
            {f"arm {a}": stats.beta.pdf(x, *posteriors[pulls, a]) for a in range(2)},
            roles=arms,
            xlim=(0, 1),
            ylim=(0, 7),
            title="Only the pulled arm's posterior moves",
            xlabel="chance of a win θ",
            ylabel="posterior density",
            ax=left,
        )
        counts = posteriors - 1
        figures.curves(
            range(bandit.steps + 1),
            {f"arm {a}": counts[:, a].sum(axis=1) for a in range(2)},
            roles=arms,
            marks={"now": pulls},
            ylim=(-0.5, 20.5),
            title="Where the pulls go",
            xlabel="pulls so far",
            ylabel="pulls of each arm",
            ax=right,
        )
        right.set_yticks(range(0, bandit.steps + 1, 5))
        told = (f"arm {a}: {w:g} won, {n:g} lost" for a, (w, n) in enumerate(counts[pulls]))
        return "; ".join(told)

    controls = {
        "player": Choice("policy", "Bayes-optimal", list(players)),
        "pulls": Slider("pulls so far", 20, 0, 20),
        "episode": Slider("episode", 1, 0, 4),
    }
    return View(draw, controls, panels=2)


@live
def bandit_contest() -> View:
    """The exact regret of three rules at every horizon, under three priors."""
    horizons = range(1, 21)
    priors = {
        "both flat": [(1, 1), (1, 1)],
        "wins are rare": [(1, 4), (1, 4)],
        "arm 0 is well known": [(11, 9), (1, 1)],
    }

    @cache
    def regrets(prior: str, rule: str, gamma: float = 0) -> np.ndarray:
        rules = {
            "greedy": greedy,
            "Thompson": thompson,
            "Gittins": lambda alpha, beta: highest(np.array(ae.gittins_index(alpha, beta, gamma))),
        }
        least = [ae.plan(ae.beta_bandit(priors[prior], steps=n)).objective for n in horizons]
        return ae.beta_bandit(priors[prior], steps=20).losses_by_step(rules[rule]).cumsum() - least

    def draw(ax: Axes, prior: str, gamma: float) -> str:
        found = {rule: regrets(prior, rule) for rule in ("Thompson", "greedy")}
        found["Gittins"] = regrets(prior, "Gittins", gamma)
        figures.curves(
            horizons,
            found,
            roles=["rival", "plain", "cured"],
            ylim=(-0.02, 0.9),
            title="With a good discount, the index stays near the optimum",
            xlabel="pulls n",
            ylabel="regret",
            ax=ax,
        )
        return "at 20 pulls: " + ", ".join(f"{name} {y[-1]:.3f}" for name, y in found.items())

    controls = {
        "prior": Choice("priors", "arm 0 is well known", list(priors)),
        "gamma": Choice("the index's discount γ", 0.8, (0, 0.5, 0.8, 0.9)),
    }
    return View(draw, controls, on_release=True)
