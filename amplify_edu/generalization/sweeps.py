"""What happens over the random draw of N training tasks: regret and stability.

A sample matters only through its counts, which are multinomial. So the mean of any quantity f is

    E f = Σ_counts N! Π_m (P_m^counts[m] / counts[m]!) · f(counts).

K tasks have (N + K − 1 choose N) count vectors. Where these are at most ``samples``, a sweep adds
up them all and is exact. Elsewhere it draws ``samples`` of them and reports a standard error. Every
λ sees the same draws, and all share the family's graph.
"""

import math
import secrets
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import field
from functools import partial
from itertools import combinations, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, softmax

from .._core import Bools, Floats, Ints, Record, checks, frozen, workers
from . import _sweep_kernels
from ._planning_kernels import TIE_TOLERANCE
from .family import TaskFamily
from .stability import stability, trained
from .value import PolicyValue

#: Fewer samples than this are sooner planned one by one.
_SIDE_BY_SIDE = 32

#: For each size, a measurement ``[count vector, lam]`` and the chances of the count vectors.
Law = list[tuple[Floats, Floats]]
Learner = Callable[..., PolicyValue] | None


@frozen
class _Sweep(Record):
    #: The sample sizes N and the penalties λ: the two axes of every table.
    sizes: Ints
    lams: Floats
    #: ``[size]``: whether every possible sample was visited.
    exact: Bools
    samples: int = field(repr=False)

    def _require_exact(self, what: str) -> None:
        for size in self.sizes[~self.exact]:
            raise ValueError(
                f"{what} needs the rarest samples, and {self.samples:,} random ones of size {size} "
                "may miss them; raise samples until the sweep is exact, or reduce the size"
            )


@frozen
class RegretSweep(_Sweep):
    """The regret of a learner. Every table is ``[size, lam]``; an exact one has error 0."""

    #: What the learner was given. With a pseudo-count, that is more than its sample.
    told: str
    #: The expected regret, and its standard error.
    regret: Floats
    regret_error: Floats
    #: The expected generalization gap: the cost under the prior, less that on the sample.
    gap: Floats
    gap_error: Floats
    #: For each size, the regrets ``[count vector, lam]`` and the chance of each vector.
    distributions: Law = field(repr=False)

    def quantile(self, level: float) -> Floats:
        """Return the regret that is not exceeded with probability ``level``, such as 1 − δ."""
        level = checks.fraction("level", level)
        if min(level, 1 - level) * self.samples < 1:
            self._require_exact(f"the quantile at {level}")
        quantile = partial(np.quantile, q=level, axis=0, method="inverted_cdf")
        return np.array([quantile(x, weights=p) for x, p in self.distributions])

    def probability_above(self, regret: float) -> Floats:
        """Return the chance of a sample whose regret exceeds ``regret`` by more than rounding."""
        regret = checks.number("regret", regret)
        return np.array([p @ (x > regret + 1e-12) for x, p in self.distributions])


@frozen
class StabilitySweep(_Sweep):
    """How far removing one sampled task moves a regularized loss. Tables are ``[size, lam]``."""

    #: The expected change on the task that was removed, which is pointwise hypothesis stability,
    #: and its standard error.
    pointwise: Floats
    pointwise_error: Floats
    #: The same on a fresh task from the prior, which Theorem 11.9 needs as well.
    fresh: Floats
    fresh_error: Floats
    _largest: Law

    @property
    def uniform(self) -> Floats:
        """The largest change over samples and tasks. Only an exact sweep has it."""
        self._require_exact("uniform stability")
        return np.array([x.max(axis=0) for x, _ in self._largest])


def regret_sweep(
    family: TaskFamily,
    sizes: ArrayLike,
    *,
    lams: ArrayLike = 0.0,
    pseudo_count: float = 0.0,
    samples: int = 2000,
    seed: int | None = None,
    executor: Executor | None = None,
    learner: Learner = None,
) -> RegretSweep:
    """Train on N sampled tasks and test on the prior, for each N in ``sizes`` and each λ.

    With π̂ the policy learned from a sample, L the loss under the prior and L̂ that on the sample,

        regret = L(π̂) − min_π L(π),      gap = L(π̂) − L̂(π̂).

    Args:
        family: The tasks, and the prior that samples are drawn from.
        sizes: The numbers N of tasks in a sample.
        lams: The penalties λ.
        pseudo_count: Added to the count of every task that the prior can draw. However small, it
            tells the learner all those tasks, and the result's ``told`` says so.
        samples: The most count vectors to visit for each size, up to a million.
        seed: Repeats the draws of a sweep that is not exact. With none, every call draws afresh.
        executor: Spreads the work over its workers.
        learner: Called as ``learner(family, lam=lam, weights=counts)`` in place of ``plan``, on a
            family whose prior is the counts. It may be ``entropy_plan``, ``policy_gradient``, or
            any function that returns the ``policy_value`` of what it has learned.

    >>> from amplify_edu import sticky_doors
    >>> regret_sweep(sticky_doors(), [5], lams=[0, 5]).regret.round(3)
    array([[1.719, 0.873]])
    >>> regret_sweep(sticky_doors(), [5], pseudo_count=0.5).told
    'every task that the prior can draw, by a pseudo-count of 0.5'
    """
    # Beside a larger one the counts are lost to rounding, though they still decide the ties.
    pseudo_count = checks.number("pseudo_count", pseudo_count, at_least=0, at_most=1e9)
    if not (learner is None or callable(learner)):
        raise ValueError(f"learner is {learner!r}; it must be a function such as entropy_plan")
    measure = partial(_regrets_and_gaps, learner, pseudo_count)
    plans = math.inf if learner else 1  # a learner may take any time
    fields, regrets, gaps = _sweep(measure, plans, family, sizes, lams, samples, seed, executor)
    told = f"every task that the prior can draw, by a pseudo-count of {pseudo_count:g}"
    told = told if pseudo_count else "only its sample"
    fields += told, regrets.mean, regrets.error, gaps.mean, gaps.error, regrets.law
    return RegretSweep(*fields)


def _regrets_and_gaps(
    learner: Learner,
    pseudo_count: float,
    family: TaskFamily,
    job: tuple[float, Ints],
) -> Floats:
    """Train with a λ on each of ``counts[sample, m]``. Return ``[sample]`` twice, as columns."""
    lam, counts = job
    plain_erm = not (learner or pseudo_count or lam)
    if plain_erm and len(counts) >= _SIDE_BY_SIDE and _sweep_kernels.applies(family):
        on_sample, on_prior = _sweep_kernels.erm_losses(family, counts)
    else:
        padded = counts + pseudo_count * (family.weights > 0)
        losses = np.array([_trained_losses(learner, family, row, lam) for row in padded])
        on_sample, on_prior = np.average(losses, axis=1, weights=counts), losses @ family.weights
    regrets = on_prior - family.weights @ family._optimal_losses
    regrets[regrets < TIE_TOLERANCE * np.abs(on_prior)] = 0
    return np.c_[regrets, on_prior - on_sample]


def _trained_losses(learner: Learner, family: TaskFamily, weights: Floats, lam: float) -> Floats:
    """``[m]``: the losses of what is learned from these weights."""
    if learner is None:
        return trained(family, weights, lam).losses
    fit = learner(family.replace(weights=weights), lam=lam, weights=weights)
    checks.instance("learner's result", fit, PolicyValue)
    return fit.losses


def stability_sweep(
    family: TaskFamily,
    sizes: ArrayLike,
    *,
    lams: ArrayLike = 0.0,
    samples: int = 2000,
    seed: int | None = None,
    executor: Executor | None = None,
) -> StabilitySweep:
    """Measure the leave-one-out stability β, for each N in ``sizes`` and each λ.

    With π̂ the plan for a sample, π̂₋ⱼ the plan without one copy of its task j, and ℓ_m the
    regularized loss on task m, the change is |ℓ_m(π̂₋ⱼ) − ℓ_m(π̂)|. The arguments are those of
    ``regret_sweep``.

    >>> from amplify_edu import sticky_doors
    >>> doors = sticky_doors(weights=[1, 1], right=0.6, wrong=0.3, steps=4)
    >>> stability_sweep(doors, [100], lams=[0, 1]).uniform.round(2)
    array([[0.19, 0.01]])
    """
    checks.instance("family", family, TaskFamily)
    plans = 1 + family.n_tasks
    fields, pointwise, fresh, uniform = _sweep(
        _stabilities, plans, family, sizes, lams, samples, seed, executor
    )
    fields += pointwise.mean, pointwise.error, fresh.mean, fresh.error, uniform.law
    return StabilitySweep(*fields)


def _stabilities(family: TaskFamily, job: tuple[float, Ints]) -> ArrayLike:
    lam, counts = job
    return [stability(family, row, lam) for row in counts]


class _Estimate:
    """A measurement's mean and its standard error. An exact mean has infinitely many ``draws``."""

    def __init__(self, law: Law, draws: Floats) -> None:
        self.law, self.mean = law, np.array([p @ x for x, p in law])
        variance = np.array([p @ (x - p @ x) ** 2 for x, p in law])
        self.error = np.sqrt(variance / (draws[:, None] - 1))


def _sweep(
    measure: Callable[..., ArrayLike],
    plans_per_sample: float,
    family: TaskFamily,
    sizes: ArrayLike,
    lams: ArrayLike,
    samples: int,
    seed: int | None,
    executor: Executor | None,
) -> list[Any]:
    """Call ``measure(family, (lam, counts))`` on batches of samples.

    Return the fields that all sweeps have, and then an estimate for each column that it measured.
    """
    checks.instance("family", family, TaskFamily)
    sizes = checks.indices("sizes", np.atleast_1d(sizes), ("sizes",), 2**53)
    checks.require("sizes", sizes, sizes > 0, "at least 1")
    lams = checks.nonnegative("lams", np.atleast_1d(lams), ("lams",))
    samples = checks.count("samples", samples, at_least=2, at_most=10**6)
    seed = checks.count("seed", secrets.randbits(53) if seed is None else seed, at_least=0)
    memory = 8 * samples * len(sizes) * (family.n_tasks + 3 * len(lams))
    checks.fits("the samples", memory, "reduce samples", family.max_bytes)
    draws = [_count_vectors(family.weights, size, samples, seed) for size in sizes.tolist()]
    counts, chances, exact = zip(*draws, strict=True)

    # A batch takes about a tenth of a second: it is worth sending, and an interrupt waits for it.
    # Where one sample takes far longer, it runs in this thread, which an interrupt reaches at once.
    work = plans_per_sample * (family.graph.n_nodes * (family.n_tasks + 20) + 30_000)
    rows, threads = np.vstack(counts), 1 if work > 3e8 else None
    batches = np.array_split(rows, math.ceil(len(rows) * min(work / 10**8, 1)))
    jobs = list(product(lams.tolist(), batches))
    results = workers.parallel_map(
        partial(measure, family), jobs, "Sampling tasks", threads=threads, executor=executor
    )
    found: list[Any] = [(sizes, lams, np.array(exact), samples)]
    cuts = np.cumsum([len(p) for p in chances])[:-1]
    for column in np.vstack(results).T:
        by_size = np.split(column.reshape(len(lams), -1).T, cuts)
        law = list(zip(by_size, chances, strict=True))
        found.append(_Estimate(law, np.where(exact, np.inf, samples)))
    return found


def _count_vectors(prior: Floats, size: int, samples: int, seed: int) -> tuple[Ints, Floats, bool]:
    """Return distinct count vectors, their probabilities, and whether these are all of them."""
    support = np.flatnonzero(prior)
    places, n_bars = size + len(support) - 1, len(support) - 1
    if math.comb(places, n_bars) > samples:
        rng = np.random.default_rng([seed, size])
        times = Counter(tuple(rng.multinomial(size, prior).tolist()) for _ in range(samples))
        return np.array(list(times)), np.array(list(times.values())) / samples, False
    # Stars and bars: each choice of places for the bars cuts the sample into one count a task.
    bars = np.array(list(combinations(range(places if n_bars else 0), n_bars)), np.int64)
    seen = np.diff(bars, prepend=-1, append=places) - 1
    counts = np.zeros((len(seen), len(prior)), np.int64)
    counts[:, support] = seen
    return counts, softmax(seen @ np.log(prior[support]) - gammaln(seen + 1).sum(axis=1)), True
