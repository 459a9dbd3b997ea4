"""The explorers of chapter 12c."""

from functools import cache
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from scipy import special, stats

import amplify_edu as ae
from amplify_edu import figures
from amplify_edu.widgets import Choice, Slider, View, live


def _square(nodes: int) -> ae.TaskFamily:
    """Two arms and ten pulls, on Gauss-Legendre nodes that are weighted as the flat prior."""
    x, weights = special.roots_sh_legendre(nodes)
    return ae.bernoulli_bandits(list(product(x, x)), weights=np.outer(weights, weights).ravel())


@live
def prior_estimate() -> View:
    """Smooth a sample of tasks into a prior, and plan for it."""
    grid, (x, _) = _square(24), special.roots_sh_legendre(24)
    widths, chances = (0.03, 0.05, 0.1, 0.2, 0.3, 0.5, 1, 2), np.linspace(0, 1, 101)
    # The two parameters of each arm's Beta density.
    priors = {"flat": [(1, 1), (1, 1)], "arm 0 tends to be better": [(4, 2), (2, 4)]}

    def density(points: np.ndarray, tasks: np.ndarray, width: float) -> np.ndarray:
        """``[θ of arm 0, θ of arm 1]``, up to a factor."""
        first, second = np.exp(-(((points[:, None] - tasks.T[:, None]) / width) ** 2) / 2)
        return first @ second.T

    @cache
    def measure(prior: str, size: int) -> tuple[np.ndarray, np.ndarray]:
        """The first of 30 samples, and ``[learner, sample]``: the regrets, with ERM's first."""
        alpha, beta = np.transpose(priors[prior])
        truth = np.outer(*stats.beta.pdf(x[:, None], alpha, beta).T)
        world = grid.replace(weights=grid.weights * truth.ravel())
        least = ae.plan(world).objective
        samples, found = np.random.default_rng(0).beta(alpha, beta, (30, size, 2)), []
        for tasks in samples:
            fits = [ae.plan(ae.bernoulli_bandits(tasks))]
            for width in widths:
                weights = grid.weights * density(x, tasks, width).ravel()
                fits.append(ae.plan(world, weights=weights))
            found.append([world.weights @ ae.policy_losses(world, fit.policy) for fit in fits])
        return samples[0], np.transpose(found) - least

    def draw(left: Axes, right: Axes, prior: str, size: int, width: float) -> str:
        tasks, regrets = measure(prior, size)
        estimate = density(chances, tasks, width).sum(axis=1)
        figures.curves(
            chances,
            {
                "true": stats.beta.pdf(chances, *priors[prior][0]),
                "estimated": estimate / np.trapezoid(estimate, chances),
            },
            roles=["truth", "rival"],
            ax=left,
        )
        figures.curves(
            tasks[:, 0],
            {"training tasks": np.zeros(size)},
            roles=["plain"],
            kind="dots",
            title="Arm 0's prior, from one sample",
            xlabel="θ of arm 0",
            ylabel="density",
            ax=left,
        )
        figures.curves(
            widths,
            {"ERM": regrets[[0] * len(widths)], "estimate, then plan": regrets[1:]},
            roles=["plain", "rival"],
            marks={"your choice": width},
            log="x",
            title="The best width depends on the prior",
            xlabel="bandwidth",
            ylabel="regret, over 30 samples",
            ax=right,
        )
        means = regrets.mean(axis=1)
        return f"mean regret {means[0]:.3f} for ERM and {means[1 + widths.index(width)]:.3f} here"

    controls = {
        "prior": Choice("true prior", "flat", list(priors)),
        "size": Choice("training tasks N", 4, (4, 16, 64)),
        "width": Choice("bandwidth", 0.2, widths),
    }
    return View(draw, controls, panels=2, on_release=True)


@live
def rollout_certificate() -> View:
    """Certify one policy twice on the same fresh tasks: by its exact losses, and by rollouts."""
    world, sizes = _square(6), (30, 100, 300)
    beliefs = {"a wrong prior": [(16, 4), (1, 1)], "the true prior": [(1, 1), (1, 1)]}
    least = ae.plan(world).objective

    @cache
    def measure(belief: str, sample: int) -> tuple[np.ndarray, float]:
        policy, found = ae.plan(ae.beta_bandit(beliefs[belief])).policy, []
        tasks = np.random.default_rng(sample).random((sizes[-1], 2))
        # The cache saves time, and makes of the policy a mere function.
        forms = cache(lambda history: policy(history)), policy
        for size in sizes:
            fresh, once = ae.bernoulli_bandits(tasks[:size]), np.ones(size)
            found.append([ae.certify(fresh, form, once, seed=sample).regret for form in forms])
        loss = float(world.weights @ ae.policy_losses(world, policy))
        return np.transpose(found), max(loss - least, 0)

    def draw(ax: Axes, belief: str, sample: int) -> str:
        (rolled, exact), regret = measure(belief, sample)
        figures.curves(
            sizes,
            {"by rollouts": rolled, "by exact losses": exact, "true regret": regret},
            roles=["bound", "rival", "truth"],
            ylim=(-0.1, 3.5),
            title="Rollouts cost little",
            xlabel="held-out tasks M",
            ylabel="certified regret, δ = 0.1",
            ax=ax,
        )
        return f"M = 300: rollouts {rolled[-1]:.2f}, exact {exact[-1]:.2f}, truth {regret:.2f}"

    controls = {
        "belief": Choice("planned for", "a wrong prior", list(beliefs)),
        "sample": Slider("sample number", 0, 0, 2),
    }
    return View(draw, controls, on_release=True)
