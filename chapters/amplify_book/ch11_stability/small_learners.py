"""Learners small enough to follow the proof of Theorem 11.9 on every sample.

A learner is a table of losses in [0, 1], with an axis for each point of its sample and a last one
for the point at which it is tested. It has one table for N points, and one for N − 1.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from amplify_edu.claims import Comparison, at_most, equal


def steps_of_the_proof(
    full: np.ndarray, short: np.ndarray, prior: np.ndarray
) -> Iterator[Comparison]:
    """Check each step by exact means over every sample and two fresh points. B is 1.

    The names are the proof's.
    """
    size = short.ndim
    draws = np.indices([len(prior)] * (size + 2)).reshape(size + 2, -1)
    chances = prior[draws].prod(axis=0)
    *sample, z, z_other = draws
    first, *others = sample

    def x(trained_on: list[np.ndarray], point: np.ndarray) -> np.ndarray:
        """The loss less B/2."""
        table = full if len(trained_on) == size else short
        return table[*trained_on, point] - 0.5

    def factors(own: np.ndarray, other: np.ndarray) -> list[np.ndarray]:
        """A factor of step 5, before each of its three moves and after the last."""
        return [x(sample[2:] + stop, own) for stop in ([own, other], [other], [other, z], [z])]

    gap = full[*sample] @ prior - 0.5 - np.mean([x(sample, point) for point in sample], axis=0)
    mean_square = chances @ gap**2
    beta = max(chances @ np.abs(x(sample, point) - x(others, point)) for point in (first, z))
    p = chances @ (x(others, z) * x(others, z_other))
    p0 = chances @ (x(sample, z) * x(sample, z_other))
    p1 = chances @ (x(sample, first) * x(sample, z))
    if others:
        left, right = factors(first, others[0]), factors(others[0], first)
        products = [y * right[0] for y in left] + [left[-1] * y for y in right[1:]]
        detour = products @ chances
        noise = chances @ x(sample, first) ** 2 - detour[0]
        expanded = p0 - 2 * p1 + detour[0] + noise / size
        yield equal("step 1, the squared gap expands into four means", mean_square, expanded)
        yield at_most("step 2, the noise is at most B²/2", noise, 0.5)
    yield at_most("step 4, p₀ and p₁ are within Bβ of p", [abs(p0 - p), abs(p1 - p)], beta)
    if others:
        moves = np.abs(np.diff(detour))
        yield at_most("steps 3 and 5, each move shifts the mean by at most Bβ/2", moves, beta / 2)
        yield equal("step 5, the six moves end at p", detour[-1], p)
    yield at_most(
        "steps 6 and 7, the mean squared gap is at most B²/(2N) + 6Bβ",
        mean_square,
        1 / (2 * size) + 6 * beta,
        cap=1,
    )


def _orderless(table: np.ndarray) -> np.ndarray:
    """Give every sample the losses of its sorted form."""
    return table[*np.sort(np.indices(table.shape[:-1]), axis=0)]


def small_learners() -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield both tables and the points' chances, for learners from stable to arbitrary."""
    for size in (2, 3):
        # It ignores its sample and loses on a fair coin: all of its gap is noise.
        coin = np.indices((2,) * (size + 1))[-1]
        yield coin, coin[0], np.full(2, 0.5)
        # A memorizer of five points, which is perfect on a short sample.
        *sample, point = np.indices((5,) * (size + 1))
        yield np.all(sample != point, axis=0), np.zeros((5,) * size), np.full(5, 0.2)
    rng = np.random.default_rng(0)
    for size, n_points, whim in product((1, 2, 3, 4), (2, 3), (0, 0.05, 0.3, 1)):
        # A loss for each point, mixed with a share that depends on the sample in any way at all.
        steady = np.arange(n_points) % 2
        full, short = (
            (1 - whim) * steady + whim * _orderless(rng.integers(2, size=(n_points,) * axes))
            for axes in (size + 1, size)
        )
        yield full, short, rng.dirichlet(np.full(n_points, 5))
