"""The claims of chapter 12: what stability guarantees, and the cliff that the paper's β misses."""

import math
from collections.abc import Callable, Iterator
from functools import cache
from itertools import product

import numpy as np
from scipy.stats import binom

import amplify_edu as ae
from amplify_book.ch08_bayesian_rl.printed import PrintedStabilityBounds
from amplify_book.ch10_regularization.appendix import restated
from amplify_book.ch10_regularization.instances import cases
from amplify_book.ch10_regularization.small_cases import opposites, two_doors
from amplify_book.ch12_generalization import cliff
from amplify_edu.claims import Comparison, at_most, claim, equal

CHAPTER = "12-generalization"
DELTA = 0.1
#: The values of T at which the cliff is put to the printed bounds.
HORIZONS = (1000, 2000)
BOTH_FORMS = ae.StabilityBounds, PrintedStabilityBounds


def _smoothed(family: ae.TaskFamily, zeta: float) -> ae.TaskFamily:
    """With probability ζ, replace the pair (cost, next state) by a uniform one."""
    outcomes = (1 - zeta) * family.outcomes + zeta / (family.n_states * len(family.cost_values))
    return ae.TaskFamily(
        family.initial,
        outcomes,
        family.cost_values,
        steps=family.steps,
        episode_length=family.episode_length,
    )


@cache
def _trials() -> list[tuple[ae.StabilityBounds, np.ndarray, np.ndarray]]:
    """Where D is finite: the bounds, a sample, and its changes ``[removed, tested]``."""
    settings = [
        (_smoothed(case.family, 0.5), case.lam, counts)
        for case in cases()
        for counts in (case.counts, 300 * case.counts + 1)
    ]
    # One decision between opposite arms comes nearest to both bounds on β.
    settings += [(opposites(1), 1.0, np.array([1, 19])), (opposites(1), 0.05, np.array([476, 524]))]
    return [
        (
            ae.StabilityBounds.of(family, lam=lam),
            counts,
            abs(ae.leave_one_out(family, counts, lam=lam)),
        )
        for family, lam, counts in settings
    ]


@cache
def _tilted(steps: int) -> ae.TaskFamily:
    """The two doors with unequal weights. With one step, two arms of opposite costs."""
    return (two_doors() if steps > 1 else opposites(1)).replace(weights=[0.7, 0.3], steps=steps)


def _one_good_arm(lam: float) -> ae.TaskFamily:
    """One task with 32 arms. One is better by λ/2, where the penalty's bias is at its largest."""
    return ae.bernoulli_bandits([np.append(lam / 2, np.zeros(31))], steps=1)


def _within(
    name: str,
    bound: Callable[[ae.StabilityBounds, int, float], float],
    family: ae.TaskFamily,
    size: int,
    lam: float,
    delta: float = DELTA,
) -> Comparison:
    bounds = ae.StabilityBounds.of(family, lam=lam)
    return at_most(
        f"the exact 1-δ quantile of the regret is within {name}",
        ae.regret_sweep(family, [size], lams=[lam]).quantile(1 - delta),
        bound(bounds, size, delta),
        cap=bounds.regret_cap,
    )


def _regrets_within(bound: Callable[..., float]) -> Iterator[Comparison]:
    settings = product((_tilted(1), _tilted(4)), (3, 100), (0.1, 1.0, 5.0))
    for setting in (*settings, (_one_good_arm(1.0), 10**12, 1.0)):
        yield _within("the bound", bound, *setting)


def _occupancy(family: ae.TaskFamily) -> np.ndarray:
    """``[node, m]`` under the uniform policy, which visits every history that a task allows."""
    return ae.policy_value(family, ae.HistoryPolicy.uniform(family)).task_occupancy


@claim(
    "stability/assumption-1",
    "Assumption 1",
    "Any two tasks' occupancies obey d_m·x ≤ D d_m'·x for every policy and every x ≥ 0. The "
    "smallest such D is the largest likelihood ratio of a history, and is at most q^T if all "
    "tasks start alike.",
    "repaired",
    CHAPTER,
    "It is stated for every x, which forces D = 1 and equal occupancies.",
    name="Assumption 12.2. Bounded likelihood ratios",
)
def assumption_1() -> Iterator[Comparison]:
    smoothed = [_smoothed(case.family, 0.5) for case in cases()[::3]]
    for family in (*smoothed, opposites(1), two_doors()):
        d, ratio = _occupancy(family), family.history_ratio
        largest = (d.max(axis=1) / d.min(axis=1)).max()
        yield equal("the smallest D is the largest likelihood ratio", largest, ratio)
        if (family.initial == family.initial[0]).all():
            yield at_most("D is at most q^T", ratio, family.step_ratio ** (family.steps - 1))
    first, second = -_occupancy(two_doors()).sum(axis=0)
    yield at_most(
        "as printed, the inequality holds for x = -1",
        first,
        two_doors().history_ratio * second,
        refutes=True,
    )


assumption_2 = restated(assumption_1, "Assumption 2")


def _on_the_cliff(
    rises: np.ndarray, beta: Callable[[ae.StabilityBounds], float]
) -> Iterator[Comparison]:
    for horizon in HORIZONS:
        taught, printed = (
            rises[horizon] / beta(cliff.cliff_bounds(kind, horizon)) for kind in BOTH_FORMS
        )
        yield at_most("on the cliff, the change over its bound is at most 1", taught, 1)
        what = f"as printed, the change over its bound is at most 1 at T = {horizon}"
        yield at_most(what, printed, 1, refutes=True)


@claim(
    "stability/corollary-1",
    "Corollary 1",
    "Under Assumption 12.2, regularized ERM has uniform stability β = κ/(λN) with κ = 2DG²n. With "
    "probability 1 - δ its regret is at most λn/2 + 2β + (4Nβ + B + nC)√(ln(2/δ)/(2N)).",
    "repaired",
    CHAPTER,
    "Its κ = 2D²C²T²A is quadratic in the horizon, and the cliff needs a cube. Its regret bound "
    "rests on that κ. For T ≥ 1 it is true all the same, by an argument that needs no "
    "stability.",
    name="Corollary 12.7. Uniform stability of regularized ERM",
)
def corollary_1() -> Iterator[Comparison]:
    for bounds, counts, changes in _trials():
        beta = bounds.uniform_stability(counts.sum())
        yield at_most("no loss moves by more than β", changes.max(), beta, cap=bounds.max_loss)
    yield from _regrets_within(ae.StabilityBounds.uniform_regret)
    small = cliff.cliff([0.3, 0.7], 0.3 + 0.4 / 50 - 0.1, 12)
    planned = ae.leave_one_out(small, [49, 1], lam=float(cliff.LAM))[1, 1]
    yield equal("the recursion agrees with the planner", cliff.lone_task_rise(50, 12)[-1], planned)
    rises = cliff.lone_task_rise(10**9, HORIZONS[-1] + 1)
    yield from _on_the_cliff(rises, lambda bounds: bounds.uniform_stability(10**9))


corollary_3 = restated(corollary_1, "Corollary 3")


@claim(
    "stability/corollary-2",
    "Corollary 2",
    "In a family of K tasks, removing a task seen N_j times moves the loss on one seen N_m times "
    "by at most 2G²n/(λ√(N_j N_m)). So regularized ERM has stability on average β = 3G²nK/(λN) + "
    "B Σ P_m(1 - P_m)^N, and with probability 1 - δ a regret of at most λn/2 + "
    "√((B² + 12BNβ)/(Nδ)) + nC√(ln(2/δ)/(2N)).",
    "repaired",
    CHAPTER,
    "Its stability bound is quadratic in the horizon, and the cliff needs a cube. Its proof of "
    "the regret bound rests on that, and drops a term of order 1/√N. For T ≥ 1 that regret bound "
    "is true all the same, by an argument that needs no stability.",
    name="Corollary 12.9. Stability in a finite family",
)
def corollary_2() -> Iterator[Comparison]:
    for bounds, counts, changes in _trials():
        for j, m in product(np.flatnonzero(counts), repeat=2):
            allowed = bounds.count_stability(counts[j], counts[m])
            yield at_most(
                "the change on a sampled task is within its bound", changes[j, m], allowed
            )
    for family, lam in ((opposites(1), 0.2), (_tilted(1), 1), (_tilted(4), 1), (opposites(2), 1)):
        bounds = ae.StabilityBounds.of(family, lam=lam)
        for size in (3, 100):
            sweep = ae.stability_sweep(family, [size], lams=[lam])
            removed, fresh = bounds.pointwise_stability(size), bounds.fresh_stability(size)
            yield at_most(
                "the mean change on the removed task is within β", sweep.pointwise, removed
            )
            yield at_most("the mean change on a fresh task is within β", sweep.fresh, fresh)
    yield from _regrets_within(ae.StabilityBounds.pointwise_regret)
    rises = cliff.expected_rise(10**16, HORIZONS[-1] + 1)
    yield from _on_the_cliff(rises, lambda bounds: bounds.pointwise_stability(10**16))


corollary_4 = restated(corollary_2, "Corollary 4")


@claim(
    "stability/example-1",
    "Example 1",
    "Replacing the pair (cost, next state) by a uniform one with probability ζ gives "
    "q ≤ 1 + (1 - ζ)SJ/ζ, for S states and J costs.",
    "repaired",
    CHAPTER,
    "It lacks the 1.",
    name="Example 12.3. Smoothing",
)
def example_1() -> Iterator[Comparison]:
    for case, zeta in product(cases()[::3], (0.01, 0.5, 1)):
        outcomes = case.family.n_states * len(case.family.cost_values)
        ratio, limit = _smoothed(case.family, zeta).step_ratio, 1 + (1 - zeta) * outcomes / zeta
        yield at_most("q is within the bound on random families", ratio, limit)
    ratio, printed = _smoothed(opposites(2), 0.5).step_ratio, (1 - 0.5) * 2 / 0.5
    yield equal("two opposite tasks attain it", ratio, 1 + printed)
    yield at_most(
        "as printed, the bound on q covers two opposite tasks", ratio, printed, refutes=True
    )


def _gate(visits: int, episode_length: int, steps: int) -> ae.TaskFamily:
    """A corridor, in which two tasks differ only in the costs of the first few states."""
    states = np.arange(episode_length)
    outcomes = np.zeros((2, episode_length, 1, 2, episode_length))
    for task, chance in enumerate((0.25, 0.75)):
        costly = np.where(states < visits, chance, 0.5)
        outcomes[task, states, 0, :, np.roll(states, -1)] = np.c_[1 - costly, costly]
    initial = [states == 0] * 2
    return ae.TaskFamily(initial, outcomes, [0, 1], steps=steps, episode_length=episode_length)


@claim(
    "stability/example-2",
    "Example 2",
    "If all tasks start alike and differ only in states that are visited at most i times in an "
    "episode of H steps, then D is of the order of q^(iT/H): it is at most q^(i⌈T/H⌉).",
    "holds",
    CHAPTER,
    name="Example 12.8. Tasks that differ in few states",
)
def example_2() -> Iterator[Comparison]:
    for visits, length, steps in product((1, 2), (3, 4), (2, 6, 12)):
        family = _gate(visits, length, steps)
        limit = family.step_ratio ** (visits * math.ceil((steps - 1) / length))
        yield at_most("D is within the bound in corridors", family.history_ratio, limit)
    yield equal("whole episodes attain it", family.history_ratio, limit)


def _by_weights(bounds: ae.StabilityBounds, size: int, delta: float) -> float:
    """λn/2 + nC√(K/(Nδ)), which needs only that the sample's shares are near the prior."""
    return bounds.lam * bounds.steps / 2 + bounds.erm_expected_regret(size) / math.sqrt(delta)


def _corollary_2_at(power: float) -> Iterator[Comparison]:
    """At λ = N^power: the regret, under Proposition 12.12, under both forms of Corollary 12.9."""
    for size in (3, 30, 300, 10**6, 10**12):
        lam = size**power
        family = _tilted(4) if size <= 1000 else _one_good_arm(lam)
        yield _within("λn/2 + nC√(K/(Nδ))", _by_weights, family, size, lam)
        taught, printed = (kind.of(_tilted(4), lam=lam) for kind in BOTH_FORMS)
        simple = _by_weights(taught, size, DELTA)
        for what, bounds in [
            ("that is below Corollary 12.9", taught),
            ("it is below the printed bound too", printed),
        ]:
            yield at_most(what, simple, bounds.pointwise_regret(size, DELTA), is_bound=False)


@claim(
    "stability/example-3",
    "Example 3",
    "With λ = N^(-1/3), the regret bound of Corollary 12.9 falls like N^(-1/3). Plain ERM's regret "
    "is at most nC√(K/(Nδ)) with probability 1 - δ, which falls faster.",
    "repaired",
    CHAPTER,
    "Its formula comes from the printed Corollary 2, whose proof fails. For T ≥ 1 it is true.",
    name="Example 12.10. A fading penalty",
)
def example_3() -> Iterator[Comparison]:
    yield from _corollary_2_at(-1 / 3)
    early, late = (
        ae.StabilityBounds.of(_tilted(4), lam=n ** (-1 / 3)).pointwise_regret(n, DELTA)
        for n in (10**15, 10**18)
    )
    yield equal("a thousand times the tasks divide it by 10", early / late, 10, tolerance=0.01)


@claim(
    "stability/example-4",
    "Example 4",
    "With λ = 1, the regret bound of Corollary 12.9 falls to n/2 as N grows, and no further.",
    "repaired",
    CHAPTER,
    "Its bound is at least 2T, so for C ≤ 2 it never beats the paper's own cap CT.",
    name="Example 12.11. A fixed penalty",
)
def example_4() -> Iterator[Comparison]:
    yield from _corollary_2_at(0)
    family, size = _tilted(4), 10**18
    taught = ae.StabilityBounds.of(family, lam=1).pointwise_regret(size, DELTA)
    yield equal("the bound tends to n/2", taught, family.steps / 2, tolerance=1e-4)
    printed = PrintedStabilityBounds.of(family, lam=1)
    limit = printed.pointwise_regret(size, DELTA)
    yield at_most(
        "as printed, the bound gets under the cap at C = 1", limit, printed.regret_cap, refutes=True
    )


def _largest_gap(family: ae.TaskFamily, size: int, delta: float) -> float:
    """The exact 1 - δ quantile of the largest gap of any policy, in a family of two tasks."""
    rules = product(range(family.n_actions), repeat=family.graph.n_nodes)
    losses, seen = np.array([ae.policy_losses(family, rule) for rule in rules]), np.arange(size + 1)
    gaps = ((family.weights - np.c_[seen, size - seen] / size) @ losses.T).max(axis=1)
    chances = binom.pmf(seen, size, family.weights[0])
    return float(np.quantile(gaps, 1 - delta, weights=chances, method="inverted_cdf"))


@claim(
    "book/no-penalty",
    "Theorem 12.5. Generalization without a penalty",
    "Let no history multiply a task's weight by more than D̄. With probability 1 - δ, every policy "
    "at once has a generalization gap of at most nC√(2D̄(n ln A + ln(1/δ))/N). So with probability "
    "1 - δ plain ERM's regret is at most nC√(2D̄(n ln A + ln(2/δ))/N) + nC√(ln(2/δ)/(2N)). Under "
    "Assumption 12.2, D̄ ≤ D, and D²/4 may also stand for D̄.",
    "own",
    CHAPTER,
)
def no_penalty() -> Iterator[Comparison]:
    # One pull tells these two apart for certain, so D is infinite.
    telling = ae.bernoulli_bandits([[1, 0], [0, 1]], steps=3, weights=[0.7, 0.3])
    families = _tilted(1), _tilted(2), telling
    for family, size, delta in product(families, (30, 1000), (DELTA, 0.001)):
        bounds = ae.StabilityBounds.of(family, lam=0)
        yield at_most(
            "the exact 1-δ quantile of the largest gap is within the bound",
            _largest_gap(family, size, delta),
            bounds.every_policy_gap(size, delta),
            cap=bounds.regret_cap,
        )
    close_call = opposites(1).replace(weights=[0.6, 0.4])
    settings = (close_call, 501, 1e-6), (close_call, 31, DELTA), (_tilted(4), 150, DELTA)
    for family, size, delta in settings:
        yield _within("the bound", ae.StabilityBounds.erm_regret, family, size, 0.0, delta)
    for steps, actions, ratio, lam in product((2, 30), (2, 9), (1, 50), (0.01, 1, 100)):
        own, printed = (
            kind(steps=steps, n_actions=actions, lam=lam, history_ratio=ratio)
            for kind in BOTH_FORMS
        )
        for size, delta in product((1, 10**3, 10**9), (1e-6, 0.1, 0.99)):
            yield at_most(
                "with the penalty's bias λn/2, it implies the printed regret bound of Corollary 1",
                min(lam * steps / 2 + own.erm_regret(size, delta), own.regret_cap),
                printed.uniform_regret(size, delta),
                is_bound=False,
            )
