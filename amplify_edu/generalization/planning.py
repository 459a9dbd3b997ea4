"""The learners of Part II: exact planning, mirror descent and policy gradient. Chapters 8 to 12.

They work on the nodes of ``family.graph``, so a policy is an array ``[node, a]``. The kernels
``optimize``, ``evaluate`` and ``follow`` compute there what ``induction.py`` does on histories.
"""

from typing import overload

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from .._core import Floats, Record, checks, frozen, workers
from . import _planning_kernels as kernels
from .acting import Agent, Rule, RuleAgent, exact_losses
from .bandits import BanditPlan, BetaBandit, plan_on_counts
from .family import TaskFamily
from .graph import normalized
from .policy import HistoryPolicy, table
from .value import PolicyValue


def _checked(family: TaskFamily, weights: ArrayLike | None, lam: float) -> tuple[Floats, float]:
    """Return the weights as a distribution, by default the prior, and λ as a number."""
    checks.instance("family", family, TaskFamily)
    shares = family.weights if weights is None else normalized("weights", weights, family.n_tasks)
    return shares, checks.number("lam", lam, at_least=0)


@overload
def plan(family: BetaBandit) -> BanditPlan: ...
@overload
def plan(
    family: TaskFamily, *, lam: float = ..., weights: ArrayLike | None = ...
) -> PolicyValue: ...
def plan(
    family: TaskFamily | BetaBandit, *, lam: float = 0.0, weights: ArrayLike | None = None
) -> PolicyValue | BanditPlan:
    """Find the best policy by backward induction. ``weights=counts`` is ERM on a sample.

    Actions tied within rounding share the probability equally, and a history that the weights
    make impossible gets the uniform policy. A task of weight 0 still gets its loss.

    A ``beta_bandit`` is planned on its counts, for its own prior and with no penalty.

    >>> from amplify_edu import bernoulli_bandits
    >>> family = bernoulli_bandits([[0.8, 0.2], [0.2, 0.8]], steps=4, weights=[0.7, 0.3])
    >>> round(plan(family).objective, 6), plan(family, weights=[3, 0]).losses.round(6)
    (1.244, array([0.8, 3.2]))
    """
    if isinstance(family, BetaBandit):
        if lam or weights is not None:
            raise ValueError("lam and weights need a list of tasks; use bernoulli_bandits")
        return plan_on_counts(family)
    shares, lam = _checked(family, weights, lam)
    return PolicyValue._of(family, shares, lam, kernels.optimize(family.graph, shares, lam))


def entropy_plan(
    family: TaskFamily, *, lam: float, weights: ArrayLike | None = None
) -> PolicyValue:
    """Plan with the penalty λ Σ π ln π, which rewards entropy. The result is valued without it.

    At every history, π(a) is then proportional to exp(−Q(a)/λ).

    >>> from amplify_edu import bernoulli_bandits
    >>> entropy_plan(bernoulli_bandits([[1, 0]], steps=1), lam=1).policy([0]).round(3)
    array([0.731, 0.269])
    """
    shares, lam = _checked(family, weights, lam)
    policy = kernels.optimize(family.graph, shares, lam, kernels.ENTROPY).policy
    return policy_value(family, policy, weights=shares)


def policy_value(
    family: TaskFamily,
    policy: HistoryPolicy | ArrayLike,
    *,
    lam: float = 0.0,
    weights: ArrayLike | None = None,
) -> PolicyValue:
    """Find the values, occupancy, gradient and regret of any policy on a task family.

    ``policy`` is a ``HistoryPolicy``, an array ``[node, a]``, or one action for each node. Its
    values solve V(h) = π(h)·Q(h) + (λ/2)‖π(h)‖², under ``weights`` or else under the prior.

    >>> from amplify_edu import sticky_doors
    >>> doors = sticky_doors()
    >>> round(policy_value(doors, HistoryPolicy.uniform(doors)).regret, 3)
    1.634
    """
    shares, lam = _checked(family, weights, lam)
    tables = kernels.evaluate(family.graph, shares, lam, table("policy", family, policy))
    return PolicyValue._of(family, shares, lam, tables)


def policy_losses(
    family: TaskFamily, policy: Agent | Rule | ArrayLike, *, lam: float = 0.0
) -> Floats:
    """Return ``[m]``: the policy's expected total cost in each task, with the penalty ``lam``.

    It is Σ_h d_m(h) (E[cost | h, m] + (λ/2)‖π(h)‖²), where d_m is the occupancy in task m.

    The policy may have been fitted to other tasks, or planned for a ``beta_bandit``. It may also be
    a function from a history to an action or a distribution, which is asked once about each history
    that it can reach. So a function that means to be random must return its distribution.

    >>> from amplify_edu import bernoulli_bandits
    >>> policy_losses(bernoulli_bandits([[1, 0], [0, 1]], steps=1), [[0.75, 0.25]])
    array([0.25, 0.75])
    >>> fitted = plan(bernoulli_bandits([[0.8, 0.2], [0.2, 0.8]], steps=2)).policy
    >>> policy_losses(bernoulli_bandits([[0.9, 0.5]], steps=2), fitted).round(2)
    array([0.52])
    """
    _, lam = _checked(family, None, lam)
    if callable(policy) and not (isinstance(policy, HistoryPolicy) and _is_table(family, policy)):
        agent = policy if isinstance(policy, Agent) else RuleAgent(policy, family.n_actions)
        return exact_losses(family, agent, lam)
    visits = kernels.follow(family.graph, table("policy", family, policy))
    return visits.losses + lam * visits.penalties


def _is_table(family: TaskFamily, policy: HistoryPolicy) -> bool:
    """Whether to read a policy as a table on the family's graph, which is far quicker."""
    if not policy._suits(family):
        return True  # other cost_values are fine on a graph of the same shape, and only there
    # A test set may be too large for a graph, so none is built for the sake of this question.
    return "graph" in vars(family) and family.graph._has_shape_of(policy.graph)


def project_simplex(points: ArrayLike) -> Floats:
    """Return the distribution nearest to each point, along the last axis.

    >>> project_simplex([1.0, 0.5, -1.0])
    array([0.75, 0.25, 0.  ])
    """
    result = checks.array("points", points)
    if result.ndim == 0 or result.shape[-1] == 0:
        raise ValueError(f"points has shape {result.shape}; it must have a last axis to project")
    result -= result.max(axis=-1, keepdims=True)
    kernels.project_rows(result.reshape(-1, result.shape[-1]))
    return result


@frozen
class MirrorDescent(Record):
    """The iterates k = 0, ..., iterations. ``step_sizes[k]`` leads from k to k + 1."""

    #: ``[k]``, ``[k, node, a]`` and ``[k, node]``.
    objectives: Floats
    probabilities: Floats
    v: Floats
    step_sizes: Floats
    #: The last iterate.
    policy: HistoryPolicy


def mirror_descent(
    family: TaskFamily,
    *,
    lam: float,
    iterations: int = 100,
    weights: ArrayLike | None = None,
    start: HistoryPolicy | ArrayLike | None = None,
    step_sizes: float | None = None,
) -> MirrorDescent:
    """Run uniform trust-region policy optimization: π ← Proj((1 − αλ)π − αQ) at every node.

    It starts from the uniform policy, with the paper's steps α = 1/(λ(k + 2)). ``step_sizes``
    replaces them by one number. Appendix B.4.

    >>> from amplify_edu import sticky_doors
    >>> doors = sticky_doors(steps=3)
    >>> run = mirror_descent(doors, lam=1, iterations=50, step_sizes=0.5)
    >>> bool(abs(run.objectives[-1] - plan(doors, lam=1).objective) < 1e-9)
    True
    """
    shares, lam = _checked(family, weights, lam)
    graph, n = family.graph, checks.count("iterations", iterations, at_least=0)
    policy = table("start", family, HistoryPolicy.uniform(family) if start is None else start)
    size = 8 * (n + 1) * (policy.size + len(policy))
    checks.fits("the iterates", size, "reduce iterations or steps", family.max_bytes)
    iterates, v = np.empty((n + 1, *policy.shape)), np.empty((n + 1, len(policy)))
    alphas = _step_sizes(step_sizes, lam, n)
    with workers.progress("Mirror descent", n + 1) as advance:
        for k in range(n + 1):
            iterates[k], q, v[k] = kernels.evaluate(graph, shares, lam, policy)
            if k < n:
                policy = project_simplex((1 - alphas[k] * lam) * policy - alphas[k] * q)
            advance()
    objectives = v[:, graph.step == 0] @ (shares @ family.initial)[graph._starts]
    return MirrorDescent(objectives, iterates, v, alphas, HistoryPolicy(graph, policy))


def _step_sizes(given: float | None, lam: float, iterations: int) -> Floats:
    if given is not None:
        return np.full(iterations, checks.number("step_sizes", given, above=0))
    if lam == 0:
        raise ValueError("lam is 0, so the steps 1/(lam (k + 2)) are infinite; give step_sizes")
    return 1 / (lam * (np.arange(iterations) + 2))


def policy_gradient(
    family: TaskFamily,
    *,
    iterations: int = 50,
    step_size: float = 1.0,
    lam: float = 0.0,
    weights: ArrayLike | None = None,
) -> PolicyValue:
    """Descend the exact gradient from the uniform policy, with a softmax at each node.

    Each iteration is θ ← θ − step_size · π ⊙ (g − π·g), where g is ``PolicyValue.gradient``.
    Stopping early regularizes, for the policy stays nearly uniform where the sample seldom goes.

    Histories share their logits θ if the tasks of positive weight cannot tell them apart, so no
    other task has a say in the result. With ``family.replace(merge=False)`` each has its own.

    >>> from amplify_edu import sticky_doors
    >>> policy_gradient(sticky_doors(steps=2), weights=[3, 1, 0]).policy([0]).round(2)
    array([0.97, 0.02, 0.01])
    """
    shares, lam = _checked(family, weights, lam)
    iterations = checks.count("iterations", iterations, at_least=0)
    step_size = checks.number("step_size", step_size, above=0)
    seen = np.flatnonzero(shares)
    sample, seen_shares = family._only(seen), shares[seen]
    logits = np.zeros((sample.graph.n_nodes, family.n_actions))
    with workers.progress("Policy gradient", iterations) as advance:
        for _ in range(iterations):
            policy = softmax(logits, axis=1)
            tables = kernels.evaluate(sample.graph, seen_shares, lam, policy)
            slope = PolicyValue._of(sample, seen_shares, lam, tables).gradient
            # The chain rule, through the softmax.
            logits -= step_size * policy * (slope - (policy * slope).sum(axis=1, keepdims=True))
            advance()
    nodes = family.graph._nodes_in(sample.graph)
    logits = np.where(nodes[:, None] >= 0, logits[nodes], 0)
    return policy_value(family, softmax(logits, axis=1), lam=lam, weights=shares)
