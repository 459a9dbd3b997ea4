"""The explorers of chapter 15, which search random models for the tightest case of a bound.

A model is a vector of whole numbers. Each try redraws two of them, and is kept unless it lowers
the ratio of the bound's small side to its large side. A true bound keeps that ratio at 1 or less.
"""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from matplotlib.axes import Axes

import amplify_edu as ae
from amplify_book.ch04_holding.instances import Held
from amplify_book.ch04_holding.printed import printed_holding_loss_bound
from amplify_book.ch05_switching.instances import Charged
from amplify_edu import figures
from amplify_edu.widgets import Choice, Slider, View, live, progress

TRIES = Choice("tries", 100, (10, 30, 100, 300))
SEED = Slider("seed", 0, 0, 9)
#: A ratio past this, an infinite one too, is shown as this.
LARGEST = 1.5


def _ratio(small: float, large: float) -> float:
    return 0.0 if small < 1e-6 else min(small / max(large, 1e-12), LARGEST)


def _climb(
    ratio: Callable[..., float], sizes: list[int], tries: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best model found, and the ratio of every try."""
    rng, ratios = np.random.default_rng(seed), [0.0]
    best = rng.integers(sizes)
    with progress("searching", tries) as advance:
        for _ in range(tries):
            redrawn = rng.permutation(len(sizes)) < 2
            model = np.where(redrawn, rng.integers(sizes), best)
            ratios.append(ratio(*model))
            if ratios[-1] >= max(ratios):
                best = model
            advance()
    return best, np.array(ratios[1:])


def _show(ax: Axes, ratios: np.ndarray) -> str:
    tries, best = np.arange(1, len(ratios) + 1), ratios.max()
    broken = best > 1 + 1e-6
    figures.curves(tries, {"each try": ratios}, roles=["baseline"], kind="dots", ax=ax)
    figures.curves(
        tries,
        {"best so far": np.maximum.accumulate(ratios), "the bound": 1},
        roles=["truth", "bound"],
        kind="steps",
        ylim=(-0.05, LARGEST + 0.05),
        title="The search breaks the bound" if broken else "No try exceeds the bound",
        xlabel="try",
        ylabel="small side / large side",
        ax=ax,
    )
    numbers = f"the largest ratio is {best:.3f}"
    return f"{numbers} or more" if best == LARGEST else numbers


def _holding_loss(mdp: ae.MDP) -> float:
    c = Held(mdp, 2)
    return _ratio(c.loss.max(), ae.holding_loss_bound(*c.settings))


def _printed_holding_loss(mdp: ae.MDP) -> float:
    c = Held(mdp, 2)
    return _ratio(c.loss.max(), printed_holding_loss_bound(c.smooth.same_action, c.gamma, 2))


def _amplified_gap(mdp: ae.MDP) -> float:
    c = Held(mdp, 2)
    return max(map(_ratio, ae.amplified_gap_bound(c.best.action_gap, *c.settings), c.lead(c.q)))


def _switching_loss(mdp: ae.MDP) -> float:
    c = Charged(mdp, 1)
    return _ratio(c.loss.max(), ae.switching_loss_bound(*c.settings))


@live
def tightest_mdp() -> View:
    """Search deterministic MDPs of three states for the one that a bound of Part I fits best."""
    ratios = {
        "Theorem 4.3, k = 2": _holding_loss,
        "Theorem 4.4, k = 2": _amplified_gap,
        "Theorem 6.1, T = 1": _switching_loss,
        "the paper's Theorem 1, k = 2": _printed_holding_loss,
    }

    def build(model: np.ndarray) -> ae.MDP:
        return ae.MDP.deterministic(model[:6].reshape(3, 2), model[6:].reshape(3, 2) / 2, gamma=0.9)

    @cache  # a longer search repeats a shorter one's tries
    def ratio(bound: str, *model: int) -> float:
        return ratios[bound](build(np.array(model)))

    def draw(left: Axes, right: Axes, bound: str, tries: int, seed: int) -> str:
        best, found = _climb(partial(ratio, bound), [3] * 6 + [5] * 6, tries, seed)
        figures.diagram(build(best), title="The tightest MDP found, at γ = 0.9", ax=right)
        return _show(left, found)

    bound = Choice("bound", next(iter(ratios)), list(ratios))
    return View(
        draw,
        {"bound": bound, "tries": TRIES, "seed": SEED},
        panels=2,
        on_release=True,
        tried={"seed": (1, 3)},
    )


def _quadratic_growth(family: ae.TaskFamily, counts: np.ndarray) -> float:
    best = ae.plan(family, lam=1, weights=counts)
    other = ae.policy_value(family, ae.HistoryPolicy.uniform(family), lam=1, weights=counts)
    distance = ((other.policy.probabilities - best.policy.probabilities) ** 2).sum(axis=1)
    return _ratio(other.occupancy @ distance / 2, other.objective - best.objective)


def _erm_regret(family: ae.TaskFamily, counts: np.ndarray) -> float:
    distance = np.abs(counts / counts.sum() - family.weights).sum()
    return _ratio(ae.plan(family, weights=counts).regret, family.steps * distance)


def _stability(family: ae.TaskFamily, counts: np.ndarray) -> float:
    moved, bounds = (
        np.abs(ae.leave_one_out(family, counts, lam=1)),
        ae.StabilityBounds.of(family, lam=1),
    )
    pairs = [(j, m) for j in np.flatnonzero(counts) for m in np.flatnonzero(counts)]
    return max(_ratio(moved[j, m], bounds.count_stability(counts[j], counts[m])) for j, m in pairs)


@live
def tightest_family() -> View:
    """Search families of three bandits, and samples of them, for a bound of Part II."""
    ratios = {
        "Theorem 10.6, λ = 1": _quadratic_growth,
        "Proposition 12.12": _erm_regret,
        "Corollary 12.9, λ = 1": _stability,
    }

    def parts(model: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return model[:6].reshape(3, 2) / 10, model[6:] + np.array([1, 0, 0])

    @cache
    def ratio(bound: str, steps: int, *model: int) -> float:
        wins, counts = parts(np.array(model))
        return ratios[bound](ae.bernoulli_bandits(wins, steps=steps), counts)

    def draw(left: Axes, right: Axes, bound: str, steps: int, tries: int) -> str:
        best, found = _climb(partial(ratio, bound, steps), [11] * 6 + [6] * 3, tries, seed=0)
        wins, counts = parts(best)
        figures.bars(
            counts.tolist(),
            {"arm 0": wins[:, 0], "arm 1": wins[:, 1]},
            roles=["choc", "kale"],
            title="The tightest three bandits found",
            ylim=(0, 1.05),
            xlabel="copies of the task in the sample",
            ylabel="chance of a win",
            ax=right,
        )
        return _show(left, found)

    controls = {
        "bound": Choice("bound", "Corollary 12.9, λ = 1", list(ratios)),
        "steps": Slider("decisions n", 2, 1, 6),
        "tries": TRIES,
    }
    return View(draw, controls, panels=2, on_release=True)
