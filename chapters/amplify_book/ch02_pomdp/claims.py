"""The claims of chapter 2: the belief MDP, and what a summary of the history costs."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

import amplify_edu as ae
from amplify_book.ch02_pomdp.instances import FALLEN, pooling_errors
from amplify_edu.claims import Comparison, at_most, claim, equal


class _Case(NamedTuple):
    """Upper bounds on a learner's largest Q-error and on its loss, beside its epsilon."""

    q_error: float
    loss: float
    measured: ae.Sufficiency


def _random_pomdp(rng: np.random.Generator, gamma: float) -> ae.POMDP:
    n = rng.integers(2, 4)
    transitions, observations = rng.dirichlet(np.ones(n), (n, 2)), rng.dirichlet([1, 1], (2, n))
    return ae.POMDP(transitions, observations, rng.normal(size=(n, 2)), gamma)


@cache
def _cases() -> list[_Case]:
    """Measure each summary to a depth of 3."""
    rng, cases = np.random.default_rng(0), []
    models = [_random_pomdp(rng, gamma) for gamma in (0.1, 0.5, 0.8) for _ in range(4)]
    for pomdp in [*models, ae.tiger(gamma=0.8), ae.tiger(drift=0.2, gamma=0.8)]:
        behavior = rng.dirichlet(np.full(pomdp.n_actions, 3))
        summaries = [ae.Summary.window(pomdp, 2), ae.Summary.rounded_belief(pomdp, 6)]
        summaries.append(ae.Summary.last_observation(pomdp))
        measures = [ae.sufficiency(pomdp, summary, 3, behavior=behavior) for summary in summaries]
        best = ae.solve_pomdp(pomdp, work=3e7, beliefs=measures[0].beliefs)
        for summary, measured in zip(summaries, measures, strict=True):
            learner = ae.learn_from_summary(pomdp, summary, behavior=behavior)
            errors = np.abs(best.q_bounds(measured.beliefs) - learner.q[measured.memories])
            cases.append(_Case(errors.max(), best.upper - learner.value, measured))
    return cases


def _on_ice(ice: ae.POMDP) -> _Case:
    return _Case(*pooling_errors(ice), ae.sufficiency(ice, FALLEN, 3))


def _shifted_ice() -> tuple[_Case, float]:
    """Return thin ice with every reward lowered by 1, and eq. 3 with the largest reward for R."""
    ice = ae.thin_ice(0.001, 0.9)
    pomdp = replace(ice, rewards=ice.rewards - 1)
    case = _on_ice(pomdp)
    return case, case.measured.epsilon * pomdp.rewards.max() / (1 - pomdp.gamma) ** 2


@claim(
    "amplification/equation-1",
    "Equation 1",
    "With the Bayes filter as the update, a policy's value obeys the Bellman equation on beliefs.",
    "holds",
    "02-pomdp",
    name="Theorem 2.1. The belief MDP",
)
def equation_1() -> Iterator[Comparison]:
    def by_beliefs(pomdp: ae.POMDP, belief: np.ndarray, steps: int) -> float:
        total = 0.0
        for a, share in enumerate([belief[0], 1 - belief[0]]):  # a random policy of the belief
            total += share * belief @ pomdp.rewards[:, a]
            for z, chance in enumerate(pomdp.observation_probabilities(belief, a)):
                later = by_beliefs(pomdp, pomdp.update(belief, a, z), steps - 1) if steps > 1 else 0
                total += share * pomdp.gamma * chance * later
        return total

    def by_states(pomdp: ae.POMDP, belief: np.ndarray, s: int, steps: int) -> float:
        total = 0.0
        for a, share in enumerate([belief[0], 1 - belief[0]]):
            total += share * pomdp.rewards[s, a]
            for t, z in np.ndindex(pomdp.n_states, 2) if steps > 1 else ():
                chance = share * pomdp.transitions[s, a, t] * pomdp.observations[a, t, z]
                later = by_states(pomdp, pomdp.update(belief, a, z), t, steps - 1)
                total += pomdp.gamma * chance * later
        return total

    rng = np.random.default_rng(0)
    for _ in range(4):
        pomdp = _random_pomdp(rng, 0.9)
        paths = sum(p * by_states(pomdp, pomdp.start, s, 3) for s, p in enumerate(pomdp.start))
        what = "the equation gives the same as a sum over every path of hidden states"
        yield equal(what, by_beliefs(pomdp, pomdp.start, 3), paths)
    value, solution = ae.solve(ae.belief_mdp(ae.tiger())[0]).v[0], ae.solve_pomdp(ae.tiger())
    what = "on Tiger, the belief MDP's value lies between a second solver's two bounds"
    yield at_most(what, [solution.lower, value], [value, solution.upper])


@claim(
    "amplification/equation-3",
    "Equation 3",
    "If every history's belief in the current state is within ε_b of its summary's in total "
    "variation, and the rewards span R, the learner's limit is within δ = ε_b R/(1-γ)² of Q*.",
    "repaired",
    "02-pomdp",
    "It bounds Q^π, the true value of the learned policy, which can be almost 2δ from Q*. Its "
    "r_max must be the range of the rewards. And it is said to follow from eq. 2, which is weaker.",
    name="Theorem 2.4. The error of a summary, part 1",
)
def equation_3() -> Iterator[Comparison]:
    ice = _on_ice(ae.thin_ice(0.001, 0.9))
    for c in [*_cases(), ice]:
        yield at_most(
            "the learner's Q-values are within δ of Q*", c.q_error, c.measured.q_error_bound
        )
    # At the start both actions are optimal, so the loss is Q* - Q^π of the learner's action.
    what = "as printed, on thin ice the learned policy's true Q-values are within δ of Q*"
    yield at_most(what, ice.loss, ice.measured.q_error_bound, refutes=True)
    shifted, printed = _shifted_ice()
    what = "as printed, with the largest reward (here 0) for R, the Q-error is within the bound"
    yield at_most(what, shifted.q_error, printed, refutes=True)


@claim(
    "amplification/equation-2",
    "Equation 2",
    "Under the conditions of part 1, the learner's greedy policy loses at most 2δ, and so at "
    "most 2ε_b R/(1-γ)³.",
    "repaired",
    "02-pomdp",
    "Its r_max must be the range of the rewards, and ε must concern the state in which the next "
    "action is taken. It then holds, with a factor 1/(1-γ) to spare.",
    name="Theorem 2.4. The error of a summary, part 2",
)
def equation_2() -> Iterator[Comparison]:
    for c in [*_cases(), _on_ice(ae.thin_ice(1e-5, 0.99))]:
        yield at_most("the learner loses at most 2δ", c.loss, 2 * c.measured.q_error_bound)
    shifted, printed = _shifted_ice()
    what = "as printed, with the largest reward (here 0) for R, the loss is within the bound"
    yield at_most(what, shifted.loss, 2 * printed / 0.1, refutes=True)
    coin = ae.POMDP(np.full((2, 2, 2), 0.5), [np.eye(2)] * 2, np.eye(2), 0.9)
    forecasts = np.array([coin.predict(b, a) for b in np.eye(2) for a in range(2)])
    bound = 2 * np.ptp(forecasts, axis=0).max() / (1 - coin.gamma) ** 3
    forgetful = ae.learn_from_summary(coin, ae.Summary.window(coin, 0))
    loss = ae.solve(ae.belief_mdp(coin)[0]).v[0] - forgetful.value
    what = "with ε measured one step too late, the bound covers the loss of forgetting a coin toss"
    yield at_most(what, loss, bound, refutes=True)
