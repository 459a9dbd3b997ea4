"""Bound a policy's regret from held-out tasks alone. Chapters 12b and 12c.

The result is the book's own. Its first step is the betting bound for a mean of Waudby-Smith and
Ramdas, *Estimating means of bounded random variables by betting*.

Tasks i = 1, ..., M are drawn independently from the prior, and π̂ was chosen without them. Its
regret is r = E[ℓ(π̂) − ℓ(π*)], where ℓ is a task's loss and π* the Bayes-optimal policy, which
nobody knows. Two losses differ by at most R = steps · (largest cost − smallest cost).

1. *Bet against a candidate x for the regret.* A bet b in (0, 1) multiplies our wealth by

       W_i(x) = 1 + b (x − ℓ_i(π̂) + ℓ_i(π*)) / R,

   which is positive for x ≥ 0. Split a wealth of 1 evenly among several bets, chosen before the
   tasks are seen, and let W(x) be the mean over them of Π_i W_i(x). At x = r the W_i are
   independent with mean 1, so W(r) has mean 1. By Markov's inequality, W(r) < 1/δ with
   probability at least 1 − δ.
2. *Draw a chord.* Every policy's loss in task i lies in a range [lo_i, hi_i], which task i alone
   determines. There ln W_i is concave in ℓ_i(π*), so it lies above its chord:

       ln W_i(x) ≥ a_i + w_i (ℓ_i(π*) − lo_i),     with w_i ≥ 0.

3. *Plan.* Replace π* by the policy that makes the sum of the chords least. It minimizes
   Σ w_i ℓ_i(π), so it is one call of ``plan`` with the weights w. Do so for each bet, and call
   the result F(x). Then F(x) ≤ W(x), and we can compute F.
4. *Bisect.* Both ends of every chord rise with x, so F does. If F(x) ≥ 1/δ, then in the event of
   step 1 we have F(r) ≤ W(r) < 1/δ ≤ F(x), and so r < x. The certificate is such an x, as small
   as bisection finds it, or R if there is none.

Nothing in steps 2 to 4 depends on the prior, or on a task outside the sample.

*Rollouts.* The proof uses only two facts about the numbers ℓ_i(π̂): the W_i(r) are independent with
mean 1, and no W_i can be negative. Both still hold if ℓ_i(π̂) is replaced by the loss of one fresh
rollout in task i, which has the mean ℓ_i(π̂) given the task, and lies in the same range of width R.

Bisection errs on the safe side. Rounding is not directed: the comparator is optimal up to the
tolerances with which ``plan`` ties actions and merges histories, and no margin is added for them.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from .._core import Floats, Ints, Record, checks, frozen, workers
from .acting import Agent, Rule, RuleAgent, rollout_losses
from .family import TaskFamily, sample_counts
from .planning import plan, policy_losses

N_BETS = 5
BISECTIONS = 20


@frozen
class Certificate(Record):
    """With probability ``1 - delta`` over the held-out tasks, the regret is at most ``regret``."""

    regret: float
    delta: float
    #: M, the number of held-out tasks.
    size: int
    #: R. No policy has more regret, so a certificate of R says nothing.
    cap: float
    #: The bets b.
    bets: Floats = field(repr=False)
    #: What was bet on. Its ``least_log_wealth`` gives ln F(x) for any one bet.
    held_out: "HeldOut" = field(repr=False)


def certify(
    family: TaskFamily,
    policy: Agent | Rule | ArrayLike,
    counts: ArrayLike,
    delta: float = 0.1,
    *,
    seed: int | np.random.Generator | None = None,
) -> Certificate:
    """Bound the regret of ``policy`` against the Bayes-optimal policy of an unknown prior.

    ``counts[m]`` is how often task m occurs in a sample that the policy was not fitted to, and
    whose size was fixed in advance. To choose among k policies by their certificates, certify each
    with ``delta / k``. ``family.cost_values`` must span the costs of every task that the prior can
    draw. Where tasks never repeat, ``family`` is the held-out sample, and every count is 1.

    A fitted policy is scored exactly, whatever tasks it was fitted to. A function from a history
    to an action or a distribution is scored by one rollout for each held-out draw, and must not
    learn from one to the next. ``delta`` then covers the luck of the rollouts too, so to try
    several seeds is to choose among certificates.

    >>> from amplify_edu import sticky_doors
    >>> training, held_out = [400, 50, 50], [391, 57, 52]
    >>> fit = plan(sticky_doors(), lam=5, weights=training)
    >>> round(certify(fit.family, fit.policy, held_out).regret, 1), round(fit.regret, 2)
    (0.9, 0.66)
    >>> in_turn = lambda history: len(history) // 3 % 3
    >>> 0 < certify(sticky_doors(), in_turn, [40, 5, 5], seed=0).regret < 5
    True
    """
    counts = sample_counts(family, counts)
    delta, size = checks.number("delta", delta, above=0, below=1), int(counts.sum())
    cap, bets = family.steps * float(np.ptp(family.cost_values)), choose_bets(size, delta)
    seen = np.flatnonzero(counts)
    tasks = family._only(seen)
    least, most = loss_range(tasks)
    if callable(policy) and not isinstance(policy, Agent):
        checks.fits("the rollouts", 100 * size, "hold out fewer tasks", family.max_bytes)
        task, counts = np.repeat(np.arange(len(seen)), counts[seen]), np.ones(size, np.int64)
        # A stream of their own, since the same seed may well have drawn the tasks.
        (rng,) = checks.generator(seed).spawn(1)
        losses = rollout_losses(tasks, RuleAgent(policy, family.n_actions), task, rng)
    else:
        task, counts = np.arange(len(seen)), counts[seen]
        losses = policy_losses(family, policy)[seen]
    sample = HeldOut(tasks, task, counts, losses, least[task], most[task], cap)
    low, high = 0.0, cap
    with workers.progress("Certifying", BISECTIONS) as advance:
        for _ in range(BISECTIONS if cap else 0):  # where all costs are equal there is no regret
            middle = (low + high) / 2
            logs = [sample.least_log_wealth(middle, bet) for bet in bets]
            if np.logaddexp.reduce(logs) >= math.log(N_BETS) - math.log(delta):
                high = middle
            else:
                low = middle
            advance()
    return Certificate(high, delta, size, cap, bets, sample)


def choose_bets(size: int, delta: float) -> Floats:
    """Space the bets from a bold one, for losses that hardly vary, down to Hoeffding's."""
    hoeffding = math.sqrt(-8 * math.log(delta) / size)
    return np.geomspace(0.99, min(hoeffding, 0.5), N_BETS)


def loss_range(family: TaskFamily) -> tuple[Floats, Floats]:
    """Return ``[m]`` twice: the least and the largest loss that any policy has in each task.

    A known task is an ordinary MDP, so this is backward induction on its states.
    """
    least = most = np.zeros((family.n_states, family.n_tasks))
    for step in reversed(range(family.steps)):
        least = family._dynamics.q_values(step, least).min(axis=1)
        most = family._dynamics.q_values(step, most).max(axis=1)
    return (family.initial * least.T).sum(axis=1), (family.initial * most.T).sum(axis=1)


@dataclass(frozen=True)
class HeldOut:
    """The distinct held-out tasks, and a row for each of them, or else for each rollout.

    A row has the number of its task, how often it counts, ℓ(π̂), lo and hi. ``cap`` is R.
    """

    tasks: TaskFamily
    task: Ints
    counts: Ints
    losses: Floats
    least: Floats
    most: Floats
    cap: float

    def least_log_wealth(self, regret: float, bet: float) -> float:
        """Steps 2 and 3: a lower bound on Σ ln W_i(regret), whichever policy π* is."""
        # Where all policies have the same loss, any wider range serves, and has a slope.
        width = np.maximum(self.most - self.least, 1e-6 * self.cap)
        at_least = np.log1p(bet * (regret - self.losses + self.least) / self.cap)
        at_most = np.log1p(bet * (regret - self.losses + self.least + width) / self.cap)
        weights = self.counts * (at_most - at_least) / width
        best = plan(self.tasks, weights=np.bincount(self.task, weights))
        return float(self.counts @ at_least + weights @ (best.losses[self.task] - self.least))
