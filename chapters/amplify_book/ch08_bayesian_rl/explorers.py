"""The explorers of chapter 8."""

from functools import cache

import numpy as np
from matplotlib.axes import Axes
from scipy.special import bdtr

import amplify_edu as ae
from amplify_book.ch08_bayesian_rl.diagrams import history_tree
from amplify_edu import figures
from amplify_edu.widgets import Choice, Slider, View, live


def _two_arms(steps: int) -> ae.TaskFamily:
    """A safe arm, and a risky one that is good in the first task and bad in the second."""
    return ae.bernoulli_bandits([[0.5, 0.9], [0.5, 0.1]], steps=steps, weights=[0.4, 0.6])


@live
def worth_exploring() -> View:
    """Watch the Bayes-optimal policy of a safe and a risky arm change with prior and horizon."""
    priors, most = np.linspace(0, 1, 101), 6

    @cache
    def first_decision(steps: int) -> tuple[ae.TaskFamily, np.ndarray]:
        family = _two_arms(steps)
        return family, np.array([ae.plan(family, weights=[p, 1 - p]).q[0] for p in priors])

    def draw(left: Axes, right: Axes, prior: float, steps: int) -> str:
        family, q = first_decision(steps)
        best = ae.plan(family, weights=[prior, 1 - prior])
        history_tree(
            best, actions=["safe", "risky"], task="good", title="The Bayes-optimal policy", ax=left
        )
        left.set_xlim(-0.35, most - 0.65)  # one frame for every n, so it is painted only once
        left.set_xticks(range(most))
        figures.curves(
            priors,
            {"all n pulls": q[:, 1] - q[:, 0], "the first pull": 0.4 - 0.8 * priors, "_": 0},
            roles=["truth", "plain", "baseline"],
            xlim=(0, 1),
            ylim=(-0.45, 0.45),
            marks={"this prior": prior},
            title="Below zero, the risky arm goes first",
            xlabel="prior of good",
            ylabel="extra cost of starting risky",
            ax=right,
        )
        safe, risky = best.q[0]
        return f"starting safe costs {safe:.3f} in all, and starting risky {risky:.3f}"

    controls = {
        "prior": Slider("prior of good", 0.4, 0.05, 0.95, 0.05),
        "steps": Slider("decisions n", 4, 1, most),
    }
    return View(draw, controls, panels=2)


@live
def luckiest_policy() -> View:
    """Pick the best of many equally good policies on a sample, and see how good it looks."""
    many, delta = [10**digits for digits in range(7)], 0.1

    def draw(left: Axes, right: Axes, policies: int, size: int) -> str:
        losses = np.arange(size + 1) / size
        one = bdtr(np.arange(size + 1), size, 0.5)

        def lowest(count: float) -> np.ndarray:
            return 1 - (1 - one) ** count

        luck = np.array([0.5 - losses[np.argmax(lowest(count) >= delta)] for count in many])
        bound = np.sqrt(np.log(np.divide(many, delta)) / (2 * size))
        figures.curves(
            losses,
            {"a policy fixed in advance": one, "the best on the sample": lowest(policies)},
            roles=["truth", "plain"],
            kind="steps",
            xlim=(0, 1),
            ylim=(0, 1.02),
            title="Every policy has a true loss of 0.5",
            xlabel="empirical loss",
            ylabel="chance of this loss or less",
            ax=left,
        )
        figures.curves(
            many,
            {"exact": luck, "Hoeffding and the union bound": bound},
            roles=["plain", "bound"],
            log="x",
            ylim=(0, 1),
            marks={"this many": policies},
            title="More policies widen the gap slowly",
            xlabel="policies to choose from",
            ylabel="90th percentile of the gap",
            ax=right,
        )
        i = many.index(policies)
        return f"the gap is at most {luck[i]:.3f} nine times in ten; the bound says {bound[i]:.3f}"

    controls = {
        "policies": Choice("policies", 1000, many),
        "size": Choice("tasks N", 50, (10, 20, 50, 100, 200, 500, 1000)),
    }
    return View(draw, controls, panels=2)


@live
def finite_class_bound() -> View:
    """Set the finite-class bound beside the exact regret of ERM on a safe and a risky arm."""
    sizes, axis, delta = (1, 2, 5, 10, 20, 50, 100, 200), np.logspace(0, 8, 33).round(), 0.1

    @cache
    def measured(steps: int) -> tuple[ae.RegretSweep, ae.StabilityBounds]:
        family = _two_arms(steps)
        return ae.regret_sweep(family, sizes), ae.StabilityBounds.of(family, lam=0)

    def draw(left: Axes, right: Axes, steps: int, size: int) -> str:
        sweep, bounds = measured(steps)
        regrets, chances = sweep.distributions[sizes.index(size)]
        levels, typical = np.linspace(0, 2.5, 501), sweep.quantile(1 - delta)[:, 0]
        figures.curves(
            levels,
            {"exact": chances @ (regrets > levels + 1e-9), "δ = 0.1": delta},
            roles=["plain", "baseline"],
            kind="steps",
            xlim=(0, 2.5),
            ylim=(0, 1.02),
            title="The regret of ERM depends on the sample",
            xlabel="regret",
            ylabel="chance of a larger regret",
            ax=left,
        )
        promised = [bounds.finite_class_regret(n, delta) for n in axis]
        figures.curves(
            axis,
            {"the finite-class bound": promised, "the trivial bound nC": bounds.regret_cap},
            roles=["bound", "baseline"],
            ax=right,
        )
        figures.curves(
            sizes,
            {"ERM, exact": np.where(typical > 1e-9, typical, np.nan)},
            roles=["plain"],
            kind="dots",
            log="xy",
            xlim=(0.7, 1e8),
            ylim=(1e-3, 1e4),
            marks={"this N": size},
            title="The bound is far above the truth",
            xlabel="tasks N",
            ylabel="90th percentile of the regret",
            ax=right,
        )
        return (
            f"histories: {bounds.n_histories:,.0f}; nine times in ten the regret is at most "
            f"{typical[sizes.index(size)]:.3f}; the bound says "
            f"{bounds.finite_class_regret(size, delta):,.1f}"
        )

    controls = {
        "steps": Slider("decisions n", 5, 1, 10),
        "size": Choice("tasks N", 2, sizes),
    }
    return View(draw, controls, panels=2)
