"""The bounds of Part II, in the form in which they are true.

There are n decisions, A actions, K tasks and N samples, and a step costs between 0 and C. The
penalty ½‖π‖² is at most ½, so a loss is at most B = n(C + λ/2), and a Q-value lies between 0 and
ρ = nC + (n − 1)λ/2. Policies differ by vectors that sum to 0, so Q can be centered, and its norm
is then at most L = ρ√A/2. With the penalty's slope, one Bellman step is Lipschitz in π with the
constant G = L + λ√(1 − 1/A).

Stability follows in three lines. Let x be the distance between the policies with and without one
copy of task j, and d and d_m the occupancies of the latter on the sample and on task m. Each has
mass n. Suppose that d_m ≤ r_m d. Then

    (λ/2) d·x² ≤ Δ ≤ (G/N) d_j·x ≤ (G/N) √(n r_j d·x²),     (Theorem 11.4, Cauchy-Schwarz)
    |change on task m| ≤ G d_m·x ≤ G √(n r_m d·x²) ≤ 2G²n √(r_j r_m) / (λN).

Assumption 12.2 gives r = D: Corollary 12.7. A task seen N_m times has r_m = N/N_m, which gives
Corollary 12.9. The forms printed in the paper are in ``claims.PrintedStabilityBounds``.
"""

import math
from dataclasses import dataclass
from typing import Self

from .._core import Floats, Record, checks
from .family import TaskFamily
from .graph import normalized


def _size_and_risk(size: int, delta: float) -> tuple[int, float]:
    """Check a sample size and a failure probability."""
    return checks.count("size", size), checks.number("delta", delta, above=0, below=1)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StabilityBounds(Record):
    """The bounds for given constants. ``StabilityBounds.of(family, lam=...)`` measures them.

    ``size`` is N. A regret bound holds with probability ``1 - delta``. A bound that says nothing,
    because λ is 0 or D is infinite, is ``inf``; none is clipped at ``regret_cap``.

    >>> bounds = StabilityBounds(steps=2, n_actions=4, max_cost=1, lam=2, history_ratio=3)
    >>> bounds.q_range, bounds.q_norm, bounds.max_loss, round(bounds.uniform_stability(1000), 4)
    (3.0, 3.0, 4.0, 0.1344)
    """

    steps: int
    n_actions: int
    lam: float
    max_cost: float = 1.0
    #: D, for Corollary 12.7.
    history_ratio: float = math.inf
    #: D̄: the most by which a history multiplies a task's weight. It is never above D.
    mixture_ratio: float = math.inf
    #: The prior, for Corollary 12.9.
    weights: Floats | None = None
    #: The number of histories, for Theorem 8.6.
    n_histories: float = math.inf

    def __post_init__(self) -> None:
        clean = vars(self)
        for name in ("steps", "n_actions"):
            clean[name] = checks.count(name, clean[name])
        for name in ("lam", "max_cost"):
            clean[name] = checks.number(name, clean[name], at_least=0)
        for name in ("history_ratio", "mixture_ratio", "n_histories"):
            if clean[name] != math.inf:
                clean[name] = checks.number(name, clean[name], at_least=1)
        if self.weights is not None:
            clean["weights"] = normalized("weights", self.weights, "tasks")
        super().__post_init__()

    @classmethod
    def of(cls, family: TaskFamily, *, lam: float) -> Self:
        """Measure the constants of a family. Negative costs are shifted up to start at 0."""
        checks.instance("family", family, TaskFamily)
        histories, prior = family.graph.n_histories, family.weights
        gains = family.graph.posterior(prior).max(axis=0)[prior > 0] / prior[prior > 0]
        return cls(
            steps=family.steps,
            n_actions=family.n_actions,
            lam=lam,
            max_cost=family.cost_values.max() - min(family.cost_values.min(), 0),
            history_ratio=family.history_ratio,
            mixture_ratio=gains.max(initial=1),
            weights=prior,
            n_histories=histories if histories < 1e300 else math.inf,
        )

    @property
    def regret_cap(self) -> float:
        """nC: no policy has more regret."""
        return self.steps * self.max_cost

    @property
    def max_loss(self) -> float:
        """B: the largest regularized loss."""
        return self.regret_cap + self._bias

    @property
    def q_range(self) -> float:
        """ρ: the largest Q-value."""
        return self.max_loss - self.lam / 2

    @property
    def q_norm(self) -> float:
        """L of Proposition 10.11: the largest norm of a centered row of Q-values."""
        return math.sqrt(self.n_actions) * self.q_range / 2

    @property
    def lipschitz(self) -> float:
        """G of Lemma 11.3 and Theorem 11.4."""
        return self.q_norm + self.lam * math.sqrt(1 - 1 / self.n_actions)

    def finite_class_regret(self, size: int, delta: float) -> float:
        """Theorem 8.6: plain ERM, by Hoeffding and a union over the deterministic policies."""
        size, delta = _size_and_risk(size, delta)
        log_policies = self.n_histories * math.log(self.n_actions) if self.n_actions > 1 else 0
        return self.regret_cap * math.sqrt(2 * (math.log(2 / delta) + log_policies) / size)

    def erm_expected_regret(self, size: int) -> float:
        """nC√(K/N): plain ERM's expected regret, since the sample's weights near the prior."""
        return self.regret_cap * math.sqrt(len(self._prior) / checks.count("size", size))

    def every_policy_gap(self, size: int, delta: float) -> float:
        """The book's own: the gap of all policies at once, nC √(2D̄(n ln A + ln(1/δ))/N).

        A task's loss is the mean, over the policy's paths under the prior's mixture, of the costs
        weighted by likelihood ratios. Their total has a mean square of at most D̄(nC)², which bounds
        its lower tail on each path, and so on average over the paths of the uniform policy. Any
        other policy's paths are within n ln A of those in KL divergence, which is the price of a
        change of measure. Hoeffding's lemma gives D²/4 in place of D̄, and the less is taken.
        """
        size, delta = _size_and_risk(size, delta)
        if self.regret_cap == 0:
            return 0.0
        price = self.steps * math.log(self.n_actions) - math.log(delta)
        ratio = min(self.history_ratio, 2 * math.sqrt(min(self.mixture_ratio, self.history_ratio)))
        return ratio * self.regret_cap * math.sqrt(price / (2 * size))

    def erm_regret(self, size: int, delta: float) -> float:
        """Theorem 12.5: plain ERM's regret. It needs neither a penalty nor Assumption 12.2.

        >>> bounds = StabilityBounds(steps=20, n_actions=3, lam=0, mixture_ratio=10)
        >>> round(bounds.erm_regret(1000, delta=0.1), 1)
        14.9
        """
        return self._luck(size, delta) + self.every_policy_gap(size, delta / 2)

    def descent_gap(self, iteration: int) -> float:
        """Theorem 10.12: how far V is above V* after that many of the paper's steps."""
        k = checks.count("iteration", iteration, at_least=0)
        remainders = self._per_lam(self.q_norm**2 * (1 + math.log(k + 1)) / 2)
        return self.steps * (1.5 * self.lam + remainders) / (k + 1)

    def uniform_stability(self, size: int) -> float:
        """Corollary 12.7: β = κ/(λN) with κ = 2DG²n, on every task and for every sample."""
        return self.history_ratio * self._stability_scale / checks.count("size", size)

    def uniform_regret(self, size: int, delta: float) -> float:
        """Corollary 12.7: the regret, by Theorem 11.8."""
        luck, beta = self._luck(size, delta), self.uniform_stability(size)
        return self._bias + self.uniform_gap(beta, self.max_loss, size, delta / 2) + luck

    def count_stability(self, removed_count: int, tested_count: int) -> float:
        """Corollary 12.9: the change on one sampled task when a copy of any task goes."""
        removed = checks.count("removed_count", removed_count)
        tested = checks.count("tested_count", tested_count)
        return self._stability_scale / math.sqrt(removed * tested)

    def pointwise_stability(self, size: int) -> float:
        """Corollary 12.9: the expected change on the removed task, 2G²nK/(λN)."""
        return self._stability_scale * len(self._prior) / checks.count("size", size)

    def fresh_stability(self, size: int) -> float:
        """Corollary 12.9: the expected change on a fresh task, which the sample may have missed.

        A seen task gets √2 times the pointwise bound, rounded up to 1.5, because
        E[1/N_m; N_m ≥ 1] ≤ 2/(N P_m). An unseen one gets B.
        """
        seen = 1.5 * self.pointwise_stability(size)
        return seen + self.max_loss * float(self._prior @ (1 - self._prior) ** size)

    def pointwise_regret(self, size: int, delta: float) -> float:
        """Corollary 12.9: the regret, by Theorem 11.9. Examples 12.10 and 12.11 choose λ."""
        luck, beta = self._luck(size, delta), self.fresh_stability(size)
        return self._bias + self.pointwise_gap(beta, self.max_loss, size, delta / 2) + luck

    @staticmethod
    def pointwise_gap(beta: float, max_loss: float, size: int, delta: float) -> float:
        """Theorem 11.9: the generalization gap, if β covers both the removed and a fresh task."""
        size, delta = _size_and_risk(size, delta)
        _require_beta(beta, max_loss)
        return math.sqrt((max_loss**2 + 12 * max_loss * size * beta) / (2 * size * delta))

    @staticmethod
    def uniform_gap(beta: float, max_loss: float, size: int, delta: float) -> float:
        """Theorem 11.8: the generalization gap under uniform stability β."""
        size, delta = _size_and_risk(size, delta)
        _require_beta(beta, max_loss)
        return 2 * beta + (4 * size * beta + max_loss) * math.sqrt(-math.log(delta) / (2 * size))

    def _per_lam(self, value: float) -> float:
        return value / self.lam if self.lam else math.inf

    @property
    def _stability_scale(self) -> float:
        return self._per_lam(2 * self.lipschitz**2 * self.steps)

    @property
    def _prior(self) -> Floats:
        if self.weights is None:
            raise ValueError("weights is None; this bound needs the prior of a finite family")
        return self.weights[self.weights > 0]

    @property
    def _bias(self) -> float:
        """λn/2: the most that the penalty can cost."""
        return self.lam * self.steps / 2

    def _luck(self, size: int, delta: float) -> float:
        """How far the Bayes-optimal policy's loss on the sample exceeds its mean, at risk δ/2."""
        size, delta = _size_and_risk(size, delta)
        return self.regret_cap * math.sqrt(math.log(2 / delta) / (2 * size))


def _require_beta(beta: float, max_loss: float) -> None:
    checks.number("max_loss", max_loss, at_least=0)
    if beta != math.inf:
        checks.number("beta", beta, at_least=0)
