"""The claims of chapter 8: Bayesian RL, plain ERM, and how many tasks it needs."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

import amplify_edu as ae
from amplify_book.ch08_bayesian_rl.printed import PrintedStabilityBounds
from amplify_edu.claims import Comparison, at_most, claim, equal

CHAPTER = "08-bayesian-rl"


def _small_families(steps: int) -> Iterator[ae.TaskFamily]:
    """Five random families of three tasks, with two states, two actions and two costs."""
    rng = np.random.default_rng(0)
    for _ in range(5):
        outcomes = rng.dirichlet(np.full(4, 0.5), size=(3, 2, 2)).reshape(3, 2, 2, 2, 2)
        weights = rng.dirichlet([3, 3, 3])
        yield ae.TaskFamily([[1, 0]] * 3, outcomes, [0, 1], steps=steps, weights=weights)


def _two_episodes_by_clock(family: ae.TaskFamily) -> ae.TaskFamily:
    """Two episodes of two steps with no reset: states 2 and 3 are 0 and 1 on the second step."""
    outcomes = np.zeros((3, 4, 2, 2, 4))
    outcomes[:, :2, :, :, 2:] = family.outcomes
    outcomes[:, 2:, :, :, 0] = family.outcomes.sum(axis=4)
    return ae.TaskFamily([[1, 0, 0, 0]] * 3, outcomes, [0, 1], steps=4, weights=family.weights)


@claim(
    "book/backward-induction",
    "Theorem 8.1. Backward induction",
    "No history-dependent policy has a lower population loss than that of backward induction.",
    "own",
    CHAPTER,
)
def backward_induction() -> Iterator[Comparison]:
    for family in _small_families(steps=2):
        tree = family.replace(merge=False)
        policies = product((0, 1), repeat=tree.graph.n_nodes)
        least = min(ae.policy_value(tree, actions).objective for actions in policies)
        yield equal("no deterministic policy beats the plan", ae.plan(family).objective, least)


@claim(
    "stability/remark-1",
    "Remark 1",
    "Few-shot learning and contextual MDPs are task families, and Markov policies are among the "
    "history-dependent ones.",
    "holds",
    CHAPTER,
    name="Proposition 8.10. What a task family can express",
)
def remark_1() -> Iterator[Comparison]:
    for family in _small_families(steps=2):
        resets = ae.plan(family.replace(steps=4, episode_length=2)).objective
        clock = ae.plan(_two_episodes_by_clock(family)).objective
        yield equal("resets cost the same as a clock in the state", resets, clock)
        shown = ae.plan(ae.contextual_tasks(family)).objective
        known = family.weights @ [ae.plan(family, weights=w).objective for w in np.eye(3)]
        yield equal("a shown context is as good as a known task", shown, known)
        graph, tables = family.graph, np.reshape(list(product((0, 1), repeat=4)), (-1, 2, 2))
        markov = min(
            ae.policy_value(family, x).objective for x in tables[:, graph.step, graph.state]
        )
        best = ae.plan(family).objective
        yield at_most("no Markov policy beats the Bayes-optimal one", best, markov, is_bound=False)


def _two_corridors() -> ae.TaskFamily:
    """The first action picks a corridor for good, and the wrong one costs 1 on both steps."""
    outcomes = np.zeros((2, 3, 2, 2, 3))
    for task, state, action in product(range(2), range(3), range(2)):
        corridor = state - 1 if state else action
        outcomes[task, state, action, int(corridor != task), corridor + 1] = 1
    return ae.TaskFamily([[1, 0, 0]] * 2, outcomes, [0, 1], steps=2, weights=[0.6, 0.4])


@claim(
    "stability/proposition-1",
    "Proposition 1",
    "With probability 1-δ, ERM's regret is at most nC·√(2·ln(2|Π|/δ)/N), where Π is the set of "
    "deterministic history-dependent policies.",
    "repaired",
    CHAPTER,
    "It bounds a loss by CT, but there are n = T+1 decisions.",
    name="Theorem 8.6. The finite-class bound",
)
def proposition_1() -> Iterator[Comparison]:
    one_pull = ae.bernoulli_bandits([[1, 0], [0, 1]], steps=1, weights=[0.6, 0.4])
    cases = [(family, [1, 5, 20]) for family in (*_small_families(3), ae.sticky_doors(steps=4))]
    for family, sizes in [*cases, (one_pull, [1, 501]), (_two_corridors(), [501])]:
        sweep, taught = ae.regret_sweep(family, sizes), ae.StabilityBounds.of(family, lam=0)
        for delta in (0.1, 1e-6):
            yield at_most(
                "the exact 1-δ quantile of the regret is within the bound",
                sweep.quantile(1 - delta)[:, 0],
                [taught.finite_class_regret(size, delta) for size in sizes],
                cap=taught.regret_cap,
            )
    for family, size, delta in [(one_pull, 1, 0.1), (_two_corridors(), 501, 1e-6)]:
        regret = ae.regret_sweep(family, [size]).quantile(1 - delta)
        printed = PrintedStabilityBounds.of(family, lam=0).finite_class_regret(size, delta)
        case = f"T = {family.steps - 1}, N = {size}, δ = {delta:g}"
        yield at_most(
            f"as printed, the bound covers the regret at {case}", regret, printed, refutes=True
        )


def _fixed_costs(levels: int, steps: int) -> ae.TaskFamily:
    """Two arms whose fixed costs are independent and uniform on a grid in [0, 1]."""
    pairs = np.array(list(product(range(levels), repeat=2)))
    outcomes, costs = np.eye(levels)[pairs][:, None, :, :, None], (np.arange(levels) + 0.5) / levels
    return ae.TaskFamily(np.ones((len(pairs), 1)), outcomes, costs, steps=steps)


def _memorizer(family: ae.TaskFamily, known: np.ndarray) -> ae.HistoryPolicy:
    """Try both arms; then take the cheaper in a ``known`` task, and the dearer in any other."""

    def rule(step: int, state: int, posterior: np.ndarray) -> int:
        task = int(posterior.argmax())
        first, second = divmod(task, len(family.cost_values))
        return step if step < 2 else int((second < first) == known[task])

    return ae.HistoryPolicy.from_belief(family, rule, weights=family.weights)


@claim(
    "stability/appendix-f",
    "Appendix F",
    "With two arms of fixed costs, uniform on [0,1]², a policy can match try-both-then-commit on "
    "any finite sample and still have a regret of at least (n-2)/3.",
    "repaired",
    CHAPTER,
    "Trying both arms is not optimal: at n = 3 it earns 1.667, and the optimum 1.776.",
    name="Example 8.9. Memorizing the sample",
)
def appendix_f() -> Iterator[Comparison]:
    levels = 16
    family = _fixed_costs(levels, steps=3)
    counts = family.sample(5, seed=0)
    honest = ae.policy_losses(family, _memorizer(family, np.ones(levels**2, bool)))
    memorized = ae.policy_value(family, _memorizer(family, counts > 0))
    yield equal(
        "the memorizer ties on the sample", memorized.losses[counts > 0], honest[counts > 0]
    )
    # A grid gives the sampled tasks a positive probability, and moves a mean by about 1/levels².
    grid = 1 / levels**2
    yield at_most(
        "its regret is at least 1/3, less the grid's error", 1 / 3 - 6 * grid, memorized.regret
    )
    best, formula = ae.plan(family).objective, (13 - 4 * math.sqrt(2)) / 6
    yield equal("the optimum is near its closed form", best, formula, tolerance=grid)
    yield at_most("as printed, trying both arms is optimal", honest.mean(), best, refutes=True)
