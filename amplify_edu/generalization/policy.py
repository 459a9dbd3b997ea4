"""A policy: for every history, a distribution over the actions."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._core import Floats, Record, checks, frozen, workers
from .._core.checks import as_distributions
from .acting import MAX_CALLS, Agent, Rule, Seen
from .family import TaskFamily
from .graph import HistoryGraph


@frozen
class HistoryPolicy(Record, Agent):
    """A policy, as ``probabilities[node, a]`` on the nodes of a family's graph.

    Get one from a plan, from the class methods, or from an array by ``policy_value(...).policy``.

    Call it with a history ``(s0, a0, c0, s1, ..., st)`` to learn what it does there. From the
    first outcome that no task of its family allows, it picks uniformly for the rest of the run.
    That is also what ``plan`` does where its weights rule a history out. So it can act in any task
    with the same states, actions and ``cost_values``, and ``policy_losses`` tests it there.

    >>> from amplify_edu import bernoulli_bandits, plan
    >>> policy = plan(bernoulli_bandits([[0.8, 0.2], [0.2, 0.8]], steps=3)).policy
    >>> policy([0, 0, 1, 0])  # arm 0 lost, at cost 1
    array([0., 1.])
    """

    graph: HistoryGraph
    probabilities: Floats

    @classmethod
    def uniform(cls, family: TaskFamily) -> Self:
        """Return the policy that always picks at random: the limit of a large penalty."""
        checks.instance("family", family, TaskFamily)
        shape = (family.graph.n_nodes, family.n_actions)
        return cls(family.graph, np.full(shape, 1 / family.n_actions))

    @classmethod
    def from_belief(
        cls,
        family: TaskFamily,
        rule: Callable[[int, int, Floats], ArrayLike],
        *,
        weights: ArrayLike,
    ) -> Self:
        """Follow ``rule(step, state, posterior)``, which gives an action or a distribution.

        The posterior starts from ``weights``: a sample's counts for a learner, or
        ``family.weights`` for an agent that is told the true prior. As in ``plan``, a history that
        the weights make impossible gets the uniform policy.

        >>> from amplify_edu import sticky_doors
        >>> likeliest = lambda step, state, posterior: posterior.argmax()
        >>> HistoryPolicy.from_belief(sticky_doors(), likeliest, weights=[1, 3, 0])([0])
        array([0., 1., 0.])
        """
        rows, graph = cls.uniform(family).probabilities.copy(), family.graph
        nodes = zip(graph.step, graph.state, graph.posterior(weights), strict=True)
        with workers.progress("Asking the rule", graph.n_nodes) as advance:
            for row, (step, state, belief) in zip(rows, nodes, strict=True):
                if belief.any():
                    answer = rule(step, state, belief)
                    row[:] = as_distributions("rule's answer", answer, row.shape)
                advance()
        return cls(graph, rows)

    @classmethod
    def from_history(cls, family: TaskFamily, rule: Rule) -> Self:
        """Follow ``rule(history)``, which gives an action or a distribution.

        The rule is asked about every history. One that tells merged histories apart, such as
        "repeat the last action", needs ``family.replace(merge=False)``.

        >>> from amplify_edu import bernoulli_bandits
        >>> tree = bernoulli_bandits([[0.8, 0.2], [0.2, 0.8]], steps=3).replace(merge=False)
        >>> switch_after_a_loss = lambda h: h[-3] ^ h[-2] if len(h) > 1 else 0
        >>> HistoryPolicy.from_history(tree, switch_after_a_loss)([0, 0, 1, 0])
        array([0., 1.])
        """
        rows, graph = cls.uniform(family).probabilities.copy(), family.graph
        if graph.n_histories > MAX_CALLS:
            raise ValueError(
                f"family has more than {MAX_CALLS:,} histories to ask the rule about; "
                "reduce steps, or use from_belief"
            )
        waiting: list[Any] = [((state,), node) for node, state in enumerate(graph._starts.tolist())]
        first_asked: dict[int, Any] = {}
        with workers.progress("Asking the rule", graph.n_histories) as advance:
            while waiting:
                history, node = waiting.pop()
                answer = as_distributions(f"rule({history})", rule(history), rows.shape[1:])
                first = first_asked.setdefault(node, history)
                if history != first and np.abs(answer - rows[node]).max() > 1e-12:
                    raise ValueError(
                        f"rule treats {first} and {history} differently, but they share a "
                        "node; use family.replace(merge=False)"
                    )
                rows[node] = answer
                waiting += [(history + move, to) for move, to in graph.children(node).items()]
                advance()
        return cls(graph, rows)

    def __call__(self, history: Sequence[int]) -> Floats:
        """Return the probability of each action after ``history``."""
        return self._answer(self.graph._checked(history))

    # The memory is the node, or None once the history has left the graph.

    def _first(self, state: int) -> int | None:
        starts = self.graph._starts.tolist()
        return starts.index(state) if state in starts else None

    def _next(self, memory: int | None, move: Seen) -> int | None:
        return None if memory is None else self.graph.children(memory).get(move)

    def _act(self, memory: int | None) -> Floats:
        n = self.probabilities.shape[1]
        return np.full(n, 1 / n) if memory is None else self.probabilities[memory]

    def _suits(self, family: TaskFamily) -> bool:
        tasks = self.graph._tasks
        return family._speaks(tasks.n_actions, self.graph._cost_values, len(tasks.first_row))


def table(name: str, family: TaskFamily, policy: object) -> Floats:
    """Return a copy of ``[node, a]`` for a policy that fits the family's graph."""
    if not isinstance(policy, HistoryPolicy):
        if callable(policy) or hasattr(policy, "policy"):
            raise ValueError(
                f"{name} must be a HistoryPolicy or an array; take a result's .policy, "
                "or pass a function through HistoryPolicy.from_history"
            )
        return as_distributions(name, policy, (family.graph.n_nodes, family.n_actions))
    if not family.graph._has_shape_of(policy.graph):
        raise ValueError(
            f"{name} was made for another family's graph; policy_losses can test it on these "
            "tasks, if they have its actions and cost_values, and no more steps"
        )
    return policy.probabilities.copy()
