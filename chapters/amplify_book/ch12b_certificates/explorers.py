"""The explorers of chapter 12b."""

from functools import cache

import numpy as np
from matplotlib.axes import Axes

import amplify_edu as ae
from amplify_edu import figures
from amplify_edu.widgets import Choice, Slider, View, live

DELTA = 0.1


@live
def one_bet() -> View:
    """Bet against each claimed regret on the doors, and show what the chord gives up."""
    doors = ae.sticky_doors()
    fit, best, cap = ae.plan(doors, lam=5), ae.plan(doors), doors.steps
    candidates = np.linspace(0, 3, 31)

    @cache
    def certified(size: int) -> ae.Certificate:
        return ae.certify(doors, fit.policy, np.round(size * doors.weights))

    def draw(left: Axes, right: Axes, bet: float, size: int) -> str:
        sample = certified(size).held_out
        unknown = np.linspace(sample.least[0], sample.most[0], 40)
        logs = np.log1p(bet * (fit.regret - fit.losses[0] + unknown) / cap)
        figures.curves(
            unknown,
            {"the logarithm φ": logs, "its chord": np.linspace(logs[0], logs[-1], len(logs))},
            roles=["truth", "bound"],
            xlim=(0, cap),
            ylim=(-0.05, 0.65),
            title="The chord lies under the logarithm",
            xlabel="the unknown loss v, when door 0 is right",
            ylabel="log of one factor, at the true regret",
            ax=left,
        )
        computed = np.array([sample.least_log_wealth(x, bet) for x in candidates])
        gains = candidates[:, None] - fit.losses + best.losses
        actual = np.log1p(bet * gains / cap) @ sample.counts
        goal = -np.log(DELTA)
        figures.curves(
            candidates,
            {"true wealth": actual, "by the chord": computed, "ln(1/δ)": goal},
            roles=["truth", "bound", "baseline"],
            marks={"true regret": fit.regret},
            xlim=(0, 3),
            ylim=(-6, 10),
            title="Wealth rules out the high claims",
            xlabel="claimed regret x",
            ylabel="log of the wealth",
            ax=right,
        )
        if computed[-1] < goal:
            return "this bet alone rules out no claim up to 3"
        found, ideal = (np.interp(goal, wealth, candidates) for wealth in (computed, actual))
        return f"this bet alone certifies {found:.2f}; with excess losses seen, {ideal:.2f}"

    controls = {
        "bet": Choice("bet b", 0.5, (0.03, 0.1, 0.2, 0.3, 0.5, 0.7, 0.99)),
        "size": Choice("held-out tasks M", 500, (50, 500, 5000)),
    }
    return View(draw, controls, panels=2)


@live
def certificate_and_truth() -> View:
    """Split a growing sample of rooms, train on one part, and certify on the other."""
    doors, sizes, floor = ae.sticky_doors(), (10, 100, 1000, 10_000), 0.01

    @cache
    def measure(lam: float, share: float, sample: int) -> np.ndarray:
        """``[size]`` twice: the certificates and the regrets."""
        rooms = np.random.default_rng(sample).choice(3, sizes[-1], p=doors.weights)
        rows = []
        for size in sizes:
            parts = np.split(rooms[:size], [round(share * size)])
            training, held_out = (np.bincount(part, minlength=3) for part in parts)
            fit = ae.plan(doors, lam=lam, weights=training)
            rows.append((ae.certify(doors, fit.policy, held_out, DELTA).regret, fit.regret))
        return np.transpose(rows)

    def draw(ax: Axes, lam: float, share: float, sample: int) -> str:
        certificates, regrets = measure(lam, share, sample)
        figures.curves(
            sizes,
            {
                "trivial bound nC": doors.steps,
                "certificate": certificates,
                "true regret": np.maximum(regrets, floor),
            },
            roles=["baseline", "bound", "truth"],
            log="xy",
            xlim=(8, 12_000),
            ylim=(0.008, 30),
            title="The certificate comes down toward the truth",
            xlabel="tasks N, for training and held out together",
            ylabel="regret",
            ax=ax,
        )
        return "; ".join(
            f"N = {sizes[i]:,}: certificate {certificates[i]:.2f}, truth {regrets[i]:.2f}"
            for i in (1, 2)
        )

    controls = {
        "lam": Choice("penalty λ", 5, (0, 5)),
        "share": Choice("share for training", 0.5, (0.1, 0.5, 0.9)),
        "sample": Slider("sample number", 0, 0, 2),
    }
    return View(draw, controls, on_release=True)
