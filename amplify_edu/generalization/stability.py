"""Stability: how far a loss moves when one task leaves the sample. Chapter 11."""

import numpy as np
from numpy.typing import ArrayLike

from .._core import Floats, Ints, checks, workers
from . import _planning_kernels as kernels
from .family import TaskFamily, sample_counts


def trained(family: TaskFamily, counts: Floats | Ints, lam: float) -> kernels.Visits:
    """Follow the plan for a sample: ``plan``, without the checks that cost more than a small graph.

    An empty sample gives the uniform policy.
    """
    weights = counts / max(counts.sum(), 1)
    return kernels.follow(family.graph, kernels.optimize(family.graph, weights, lam).policy)


def _changes(family: TaskFamily, counts: Ints, lam: float) -> Floats:
    """``[i, m]``: how removing a copy of the i-th sampled task changes the loss on task m."""
    seen = np.flatnonzero(counts)
    samples = [counts, *(counts - (np.arange(len(counts)) == j) for j in seen)]
    losses = []
    with workers.progress("Leaving one out", len(samples)) as advance:
        for sample in samples:
            visits = trained(family, sample, lam)
            losses.append(visits.losses + lam * visits.penalties)
            advance()
    return np.array(losses[1:]) - losses[0]


def leave_one_out(family: TaskFamily, counts: ArrayLike, *, lam: float = 0.0) -> Floats:
    """Return ``[j, m]``: how task m's regularized loss rises when one copy of task j is removed.

    The row of a task that is not in the sample is 0. An empty sample gives the uniform policy.

    >>> from amplify_edu import bernoulli_bandits
    >>> leave_one_out(bernoulli_bandits([[1, 0], [0, 1]], steps=1), [2, 1])
    array([[ 0.5, -0.5],
           [ 0. ,  0. ]])
    """
    counts, lam = sample_counts(family, counts), checks.number("lam", lam, at_least=0)
    result = np.zeros((family.n_tasks, family.n_tasks))
    result[counts > 0] = _changes(family, counts, lam)
    return result


def stability(family: TaskFamily, counts: Ints, lam: float) -> tuple[float, float, float]:
    """Measure the change when one of the sampled tasks, picked at random, is removed.

    Return its mean on the task that was removed, its mean on a fresh task, and its largest.
    ``stability_sweep`` takes these over all samples.
    """
    size, chances = np.abs(_changes(family, counts, lam)), counts[counts > 0] / counts.sum()
    return chances @ size[:, counts > 0].diagonal(), chances @ size @ family.weights, size.max()
