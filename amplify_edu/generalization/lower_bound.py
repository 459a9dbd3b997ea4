"""The family on which ERM needs about 2^T tasks: Theorem 9.3.

A task is a string x of T bits, drawn uniformly. Step t shows bit t, flipped with probability ε.
Only the last of the T + 1 decisions costs anything: 1 if the action differs from the label y(x).

With ε = 0, ERM knows the label of each string it has seen and tosses a coin on the others, so its
regret is half the unseen fraction, whose mean is u = (1 − 2^−T)^N.

With 0 < ε < min(1/2, 1/N), one nearer string outvotes all the others, so ERM copies the label of
the nearest sampled string. Under parity that is wrong just when the distance is odd. If v_d is the
fraction of strings within distance d, the expected regret is

    (1 − 2ε)^T · Σ_{d odd} [(1 − v_{d−1})^N − (1 − v_d)^N].
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from itertools import accumulate, product

import numpy as np
from numpy.typing import ArrayLike

from .._core import checks
from ._layout import SparseOutcomes
from .family import TaskFamily


def _all_miss(fraction: float, size: int) -> float:
    """Return (1 − fraction)^size, accurately even for a tiny fraction."""
    return math.exp(size * math.log1p(-fraction)) if fraction < 1 else 0.0


@dataclass(frozen=True, init=False)
class LowerBound:
    """The construction for strings of ``horizon`` bits, T, and the chance ``noise`` of a flip, ε.

    >>> round(LowerBound(3).expected_regret(8), 6), LowerBound(20).tasks_needed(0.05)
    (0.171804, 2414435)
    """

    horizon: int
    noise: float

    def __init__(self, horizon: int, *, noise: float = 0.0) -> None:
        vars(self).update(
            horizon=checks.count("horizon", horizon, at_most=50),
            noise=checks.fraction("noise", noise),
        )

    def family(self, *, labels: ArrayLike | None = None, episodes: int = 1) -> TaskFamily:
        """Build it as a real family. Task m is the string that spells m in binary.

        ``labels[m]`` is y, and the default is parity.
        State 0 is the start, and state ``2 t - 1 + b`` shows b at step t. ``episodes`` above 1
        gives the k-shot setting.
        """
        n, k = self.horizon, 2**self.horizon
        checks.fits("the lower bound's graph", 32 * k * k, "reduce horizon, or use the formulas")
        bits = np.array(list(product((0, 1), repeat=n)))
        y = bits.sum(axis=1) % 2 if labels is None else checks.indices("labels", labels, (k,), 2)
        moves, chances = [], []
        for s, a, b in product(range(2 * n + 1), (0, 1), (0, 1)):
            t = (s + 1) // 2
            if t < n:
                moves.append((s, a, 0, 2 * t + 1 + b))
                chances.append(np.where(bits[:, t] == b, 1 - self.noise, self.noise))
            else:
                moves.append((s, a, b, 0))
                chances.append((y != a) == b)
        episodes = checks.count("episodes", episodes)
        return TaskFamily(
            np.tile(np.eye(1, 2 * n + 1), (k, 1)),
            SparseOutcomes(np.array(moves), np.array(chances)),
            cost_values=[0, 1],
            steps=episodes * (n + 1),
            episode_length=n + 1 if episodes > 1 else None,
        )

    def expected_regret(self, size: int, *, lam: float = 0.0) -> float:
        """Return ERM's expected regret on ``size`` tasks: for any y if ε = 0, else for parity."""
        size, lam = checks.count("size", size), checks.number("lam", lam, at_least=0)
        n = self.horizon
        if self.noise == 0:
            trust = 1 / max(1, lam)  # how far the policy leans toward a label that it has seen
            return (1 - trust + trust * _all_miss(2.0**-n, size)) / 2
        if lam > 0 or self.noise >= min(0.5, 1 / size):
            raise ValueError(
                f"noise is {self.noise:g}, and the closed form then needs lam = 0 and noise below "
                f"{min(0.5, 1 / size):g}; use regret_sweep on .family()"
            )
        within = accumulate(math.comb(n, d) for d in range(n + 1))
        beyond = [_all_miss(count / 2**n, size) for count in within]
        return (1 - 2 * self.noise) ** n * sum(
            beyond[d - 1] - beyond[d] for d in range(1, n + 1, 2)
        )

    def tasks_needed(self, regret: float) -> int:
        """Return the smallest N whose expected regret is at most ``regret``, for ε = 0."""
        self._require_no_noise()
        regret = checks.number("regret", regret, above=0)
        sizes = range(1, 2**62)
        return sizes[bisect_left(sizes, True, key=lambda n: self.expected_regret(n) <= regret)]

    def probability_above(self, regret: float, size: int) -> float:
        """Return the chance of a sample on which ERM's regret exceeds ``regret``, for ε = 0.

        The regret is half the unseen fraction. This follows the law of the number of distinct
        strings from draw to draw, which is exact, and takes ``size`` up to 20,000.
        """
        self._require_no_noise()
        size, k = checks.count("size", size, at_most=20_000), 2**self.horizon
        allowed = 2 * k * checks.number("regret", regret) + 1e-9  # unseen strings
        seen = np.arange(min(size, k) + 1)
        chances, novel = np.eye(1, len(seen))[0], 1 - seen / k
        for _ in range(size):
            moved = chances * novel
            chances -= moved
            chances[1:] += moved[:-1]
        return min(float(chances[k - seen > allowed].sum()), 1.0)

    def _require_no_noise(self) -> None:
        if self.noise:
            raise ValueError(f"noise is {self.noise:g}; this closed form needs noise = 0")
