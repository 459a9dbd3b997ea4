"""The claims of chapter 6: what a switching penalty loses and gains."""

from collections.abc import Iterator

import numpy as np

import amplify_edu as ae
from amplify_book.ch04_holding.printed import WRONG_L
from amplify_book.ch05_switching.instances import (
    DETOUR,
    STAIRCASE,
    Charged,
    charged_instances,
    small_charged_instances,
)
from amplify_book.ch06_lambert_w.printed import (
    printed_switch_delay,
    printed_switching_loss_bound,
    printed_switching_threshold,
)
from amplify_edu.claims import Comparison, at_most, claim, equal

CHAPTER = "06-lambert-w"


@claim(
    "amplification/kappa",
    "Theorem 3, κ",
    "For T < Λγ/(1-γ)², the equation Λ·f(κ) = T has one root κ ≥ 0: the printed formula on the "
    "branch W₋₁, with Λ for 2L. For a larger T it has none.",
    "repaired",
    CHAPTER,
    "It names no branch of W, and no limit on T. The principal branch gives a negative κ.",
    name="Theorem 6.5. The formula for the delay",
)
def kappa() -> Iterator[Comparison]:
    for gamma in (0.1, 0.5, 0.9, 0.99):
        cost = np.linspace(0.01, 0.99, 25) * 0.2 * gamma / (1 - gamma) ** 2
        delay = ae.switch_delay(cost, 0.2, gamma)
        lower = printed_switch_delay(cost, 0.1, gamma, branch=-1)
        yield equal("κ solves Λ·f(κ) = T", 0.2 * ae.discounted_ramp(delay, gamma), cost)
        yield equal("the formula on the lower branch gives κ", lower, delay)
    yield at_most("Λ·f stays below its limit", 0.2 * ae.discounted_ramp(np.arange(1000), 0.9), 18)
    principal = printed_switch_delay(1, 0.1, 0.9, branch=0)
    yield equal(
        "the principal branch gives κ", principal, ae.switch_delay(1, 0.2, 0.9), refutes=True
    )


def _patient_loss(c: Charged) -> np.ndarray:
    """``[s]``: the loss of keeping the best action until one more step would lose the cost."""
    mdp, n, best = c.mdp, c.mdp.n_states, c.best.policy
    behind, transitions = c.best.v[:, None] - c.best.q, mdp.transitions
    lost, landing = np.zeros(n), np.zeros((n, n))
    for a in range(mdp.n_actions):
        # For each block that is still going: where it began, and its discounted whereabouts.
        began, step = np.flatnonzero(best == a), mdp.gamma * transitions[:, a]
        where = step[began]
        while where.sum() > 1e-11:  # until every block has ended, or is discounted away
            total = lost[began] + where @ behind[:, a]
            going = total < c.cost
            landing[began[~going]] = where[~going]
            began, where = began[going], where[going] @ step
            lost[began] = total[going]
    return np.linalg.solve(np.eye(n) - landing, lost)


@claim(
    "amplification/lemma-4",
    "Lemma 4",
    "Keeping each best action until that would lose T loses at most T/(1-γ^⌈κ⌉) ≤ κΛ/(1-γ).",
    "repaired",
    CHAPTER,
    WRONG_L,
    name="Lemma 6.7. The patient agent",
)
def lemma_4() -> Iterator[Comparison]:
    for c in small_charged_instances():
        shortest_block = max(1, np.ceil(ae.switch_delay(c.cost, c.smooth.gap_drift, c.gamma)))
        ours = c.cost / (1 - c.gamma**shortest_block)
        theirs = printed_switching_loss_bound(c.smooth.any_action, c.gamma, c.cost)
        yield at_most("the loss is at most T/(1-γ^⌈κ⌉)", _patient_loss(c).max(), ours)
        yield at_most("that is at most the printed bound, with L_any", ours, theirs, is_bound=False)
    lost = _patient_loss(Charged(STAIRCASE, 5))[0]
    promised = printed_switching_loss_bound(4e-4, 0.99, 5)
    yield at_most(
        "as printed, the bound covers the loss on the staircase", lost, promised, refutes=True
    )


@claim(
    "amplification/theorem-3",
    "Theorem 3",
    "With any number of actions, and penalties included, the best policy under a penalty T "
    "loses at most B_T = min_k [Λ·f(k-1) + T]/(1-γ^k) ≤ κΛ/(1-γ).",
    "repaired",
    CHAPTER,
    WRONG_L,
    name="Theorem 6.1. The regret of a switching penalty",
)
def theorem_3() -> Iterator[Comparison]:
    for c in charged_instances():
        ours = ae.switching_loss_bound(*c.settings)
        theirs = printed_switching_loss_bound(c.smooth.any_action, c.gamma, c.cost)
        yield at_most("the regret is at most B_T", c.loss.max(), ours)
        yield at_most("B_T is at most the printed one, with L_any", ours, theirs, is_bound=False)
    c = Charged(STAIRCASE, 25)
    lost = c.best.v[0] - c.true_values()[:, 0].max()
    what = "as printed, the bound covers the staircase's true loss"
    yield at_most(what, lost, printed_switching_loss_bound(2e-3, 0.99, 25), refutes=True)


@claim(
    "book/regret-by-delay",
    "Theorem 6.3. The regret in terms of the delay",
    "If the delay κ is finite, then B_T ≤ κΛ/(1-γ).",
    "own",
    CHAPTER,
)
def regret_by_delay() -> Iterator[Comparison]:
    for gamma in (0.1, 0.5, 0.9, 0.99):
        for cost in np.geomspace(1e-4, 0.99, 9) * gamma / (1 - gamma) ** 2:  # with Λ = 1
            bound = ae.switching_loss_bound(gap_drift=1, gamma=gamma, cost=cost)
            by_delay = ae.switch_delay(cost, 1, gamma) / (1 - gamma)
            yield at_most("B_T is at most κΛ/(1-γ)", bound, by_delay)


@claim(
    "amplification/theorem-4",
    "Theorem 4",
    "Under a penalty T the best action leads by at least A + γ·min(T, (A-Λ)⁺) - T - γ^N·B_T, "
    "with N = ⌊A/Λ⌋ + 1, and by 2T more if it is the previous action. If A ≥ (1 + 1/(1-γ))·κΛ, "
    "the lead is at least 2T.",
    "repaired",
    CHAPTER,
    f"It comes without a proof. {WRONG_L}",
    name="Theorem 6.6. The surviving gap",
)
def theorem_4() -> Iterator[Comparison]:
    for c in charged_instances():
        gap, lead = c.best.action_gap, c.lead(c.q)
        low, high = (ae.switching_gap_bound(gap, *c.settings, keeping=x) for x in (False, True))
        yield at_most("the bound is at most the lead", np.where(c.is_best.T, high, low), lead)
        wide = gap >= printed_switching_threshold(c.smooth.any_action, c.gamma, c.cost)
        what = "as printed, with L_any, 2T is at most a wide gap's lead"
        yield at_most(what, 2 * c.cost, lead[:, wide])
    c = Charged(DETOUR, 1)
    needed = printed_switching_threshold(2e-4, 0.99, 1)
    gap_there = c.best.action_gap[4]
    yield at_most(
        "the detour's gap is as wide as the paper asks", needed, gap_there, is_bound=False
    )
    yield at_most(
        "as printed, the detour's penalized gap is at least 2T",
        2 * c.cost,
        np.abs(c.lead(c.q)[:, 4]).max(),
        refutes=True,
    )
