"""The claims of chapter 4: what holding an action costs and gains."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

import amplify_edu as ae
from amplify_book.ch02_pomdp.instances import FALLEN, pooling_errors
from amplify_book.ch03_noise.instances import TRAPDOOR, ZIGZAG, instances
from amplify_book.ch04_holding.instances import Held
from amplify_book.ch04_holding.printed import (
    WRONG_L,
    printed_amplified_gap_bound,
    printed_epsilon_max,
    printed_holding_loss_bound,
    printed_lossless_gap_bound,
)
from amplify_edu.claims import Comparison, at_most, claim, equal

CHAPTER = "04-aggregation"


@cache
def _all() -> list[Held]:
    return [Held(mdp, k) for mdp in instances() for k in (2, 3, 5)]


@claim(
    "amplification/lemma-1",
    "Lemma 1",
    "V^π - V^π′ is the expected discounted sum, along the path of π′, of V^π(s) - Q^π(s, π′(s)).",
    "holds",
    CHAPTER,
    name="Lemma 4.5. The performance difference of any two policies",
)
def lemma_1() -> Iterator[Comparison]:
    rng = np.random.default_rng(0)
    for mdp in instances():
        pi, other = rng.integers(mdp.n_actions, size=(2, mdp.n_states))
        v = ae.evaluate(mdp, pi)
        total = ae.evaluate(mdp, other, rewards=v[:, None] - mdp.lookahead(v))
        what = "the sum is the difference of two random policies' values"
        yield equal(what, v - ae.evaluate(mdp, other), total)


def _summed_advantages(case: Held, terms: int) -> np.ndarray:
    """``[s, a]``: the discounted sum of V* - Q*(., a) over ``terms`` steps of holding ``a``."""
    behind = case.best.v[:, None] - case.best.q
    total = np.zeros_like(behind)
    for a in range(case.mdp.n_actions):
        step = case.gamma * case.mdp.matrix(a)
        for _ in range(terms):
            total[:, a] = behind[:, a] + step @ total[:, a]
    return total


@claim(
    "amplification/lemma-2",
    "Lemma 2",
    "Holding an action for k steps, and acting optimally afterwards, loses the expected "
    "discounted sum of its advantages over steps 0 to k-1.",
    "repaired",
    CHAPTER,
    "Its sum runs to k, one step too far.",
    name="Lemma 4.6. The loss of one block",
)
def lemma_2() -> Iterator[Comparison]:
    for c in _all():
        loss = c.best.v[:, None] - c.lossless
        yield equal("the loss is the sum of k advantages", loss, _summed_advantages(c, c.k))
    still = Held(ae.MDP([[[1], [1]]], [[1, 0]], gamma=0.9), 2)
    too_many = _summed_advantages(still, 3)[:, 1]
    yield equal(
        "as printed, the loss is the sum of k + 1 advantages",
        still.lead(still.lossless),
        too_many,
        refutes=True,
    )


def _gap_comparisons(
    taught: Callable, printed: Callable, q_of: Callable[[Held], np.ndarray]
) -> Iterator[Comparison]:
    """Set a bound on the gap, as taught and as printed, against the gap in ``q_of(case)``."""
    for c in _all():
        gap, size, lead = c.best.action_gap, c.smooth.any_action, c.lead(q_of(c))
        ours, theirs = taught(gap, *c.settings), printed(gap, size, c.gamma, c.k)
        applies, wide = np.isfinite(ours), gap >= 2 * c.k * size
        yield at_most("the bound is at most the gap", ours[applies], lead[applies])
        yield at_most("so is the printed one, with L_any", theirs[wide], lead[wide])
    c = Held(TRAPDOOR, 2)
    promised = printed(c.best.action_gap[0], c.smooth.same_action, c.gamma, 2)
    what = "as printed, the bound is at most the gap on two states"
    yield at_most(what, promised, c.lead(q_of(c))[0], refutes=True)


@claim(
    "amplification/lemma-3",
    "Lemma 3",
    "If A ≥ (k-1)Λ, holding only the first action widens the gap to at least A·S_k - Λ·f(k-1).",
    "repaired",
    CHAPTER,
    WRONG_L,
    name="Lemma 4.7. One block widens the gap",
)
def lemma_3() -> Iterator[Comparison]:
    def taught(gap: np.ndarray, drift: float, gamma: float, k: int) -> np.ndarray:
        bound = gap * ae.discounted_steps(k, gamma) - drift * ae.discounted_ramp(k - 1, gamma)
        return np.where(gap >= (k - 1) * drift, bound, -np.inf)

    return _gap_comparisons(taught, printed_lossless_gap_bound, lambda c: c.lossless)


@claim(
    "amplification/theorem-1",
    "Theorem 1",
    "Holding every action for k steps loses at most B_k = Λ·f(k-1)/(1-γ^k) ≤ (k-1)·L_any/(1-γ).",
    "repaired",
    CHAPTER,
    WRONG_L,
    name="Theorem 4.3. The cost of holding",
)
def theorem_1() -> Iterator[Comparison]:
    for c in _all():
        bound = ae.holding_loss_bound(*c.settings)
        simple = (c.k - 1) * c.smooth.any_action / (1 - c.gamma)
        yield at_most("the loss is at most B_k", c.loss.max(), bound)
        yield at_most("B_k is at most (k-1)·L_any/(1-γ)", bound, simple, is_bound=False)
    c = Held(ZIGZAG, 2)
    yield equal("three states lose exactly B_2", c.loss[0], ae.holding_loss_bound(*c.settings))
    c = Held(TRAPDOOR, 2)
    promised = printed_holding_loss_bound(c.smooth.same_action, c.gamma, 2)
    yield at_most(
        "as printed, the bound covers the loss on two states", c.loss[0], promised, refutes=True
    )


@claim(
    "amplification/theorem-2",
    "Theorem 2",
    "If A ≥ (k-1)Λ, holding every action for k steps leaves a gap of at least A·S_k - B_k.",
    "repaired",
    CHAPTER,
    WRONG_L,
    name="Theorem 4.4. The amplified gap",
)
def theorem_2() -> Iterator[Comparison]:
    return _gap_comparisons(ae.amplified_gap_bound, printed_amplified_gap_bound, lambda c: c.q)


@claim(
    "amplification/epsilon-max",
    "Section 4.2, ε_max",
    "In the held problem, a belief error ε_b gives a Q-error of at most ε_b·R/((1-γ)²·S_k), with "
    "R the range of the rewards. If A ≥ (k-1)Λ and ε_b < (1-γ)²·S_k·(A·S_k - B_k)/(2R), that "
    "cannot hide the best held action. The printed ε_max uses the single step's Q-error, which is "
    "S_k times as large, and the printed Theorem 2 at A = 2kL/(1-γ).",
    "holds",
    CHAPTER,
    name="Proposition 4.12. The tolerable error",
)
def epsilon_max() -> Iterator[Comparison]:
    ice = ae.thin_ice(epsilon=0.001, gamma=0.9)
    for k in (2, 3, 5):
        held = ae.aggregate(ice, k)
        error, _ = pooling_errors(held)
        single = (
            ae.sufficiency(held, FALLEN, 3).epsilon * np.ptp(ice.rewards) / (1 - ice.gamma) ** 2
        )
        allowed = single / ae.discounted_steps(k, ice.gamma)
        yield at_most("on held thin ice, the Q-error is at most δ_k", error, allowed)
    for c in _all():
        top, size = np.ptp(c.mdp.rewards), c.smooth.any_action
        epsilon = ae.tolerable_epsilon(c.best.action_gap, *c.settings, reward_range=top)
        epsilon = epsilon * ae.discounted_steps(c.k, c.gamma)
        delta = epsilon * np.ptp(c.held.rewards) / (1 - c.held.gamma) ** 2
        what = "at ε_max, twice the held problem's δ is at most the held gap"
        yield at_most(what, 2 * delta[epsilon > 0], c.lead(c.q)[epsilon > 0])
        gap = printed_amplified_gap_bound(2 * c.k * size / (1 - c.gamma), size, c.gamma, c.k)
        yield equal(
            "the printed formula follows from the single step's δ",
            printed_epsilon_max(size, c.gamma, c.k, max_reward=top),
            gap * (1 - c.gamma) ** 2 / (2 * top),
        )


@claim(
    "amplification/corollary-1",
    "Corollary 1",
    "As Λ → 0 the loss of holding vanishes, and a fixed gap A > 0 grows to A·S_k in the limit.",
    "repaired",
    CHAPTER,
    "It needs L_any, and is not uniform: at any fixed smoothness, a near-tie can shrink.",
    name="Corollary 4.8. The slow limit",
)
def corollary_1() -> Iterator[Comparison]:
    for n in (50, 500, 5000):
        c = Held(ae.ring(n_states=n), 5)
        vanishing = c.smooth.gap_drift * ae.holding_loss_bound(1, 0.9, 5)
        what = "on ever slower rings, the loss is at most a constant times Λ"
        yield at_most(what, c.loss.max(), vanishing)
        distance = abs(c.lead(c.q) - c.best.action_gap * ae.discounted_steps(5, 0.9))[0]
        yield at_most("so is the held gap's distance from A·S_k", distance, vanishing)
    c = Held(ae.ChocKale().mdp(0.95, n_states=401), 5)
    held_gap = np.abs(c.lead(c.q))
    yield at_most(
        "as printed, every gap of Choc-Kale grows", c.best.action_gap, held_gap, refutes=True
    )
