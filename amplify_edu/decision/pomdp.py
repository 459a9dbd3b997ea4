"""A finite, partially observable Markov decision process. :mod:`.bayes` has its filter."""

import inspect
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core import Floats, Ints, Record, checks, frozen, workers
from . import bayes
from .mdp import MDP
from .outcomes import Outcomes, if_random


@frozen
class POMDP(Record):
    """A POMDP from ``transitions[s, a, s']``, ``observations[a, s', z]`` and ``rewards[s, a]``.

    ``start`` is the first belief, uniform by default. A discount of 1 is allowed, for finite
    horizons. Wherever a method takes an action or an observation, its name will do.
    ``dataclasses.replace(pomdp, gamma=0.9)`` makes a changed copy.

    Rewards may also come as ``rewards[s, a, s']`` or ``rewards[s, a, s', z]``, where an axis that
    makes no difference may have length 1. Then ``rewards`` holds their means, and :attr:`outcomes`
    their law. A copy keeps them if they still have those means, and otherwise pays the means.

    >>> from amplify_edu import tiger
    >>> pomdp = tiger()
    >>> pomdp.update(pomdp.start, "listen", "growl-left")
    array([0.85, 0.15])
    """

    transitions: Floats
    observations: Floats
    rewards: Floats
    gamma: float
    start: Floats
    state_names: tuple[str, ...]
    action_names: tuple[str, ...]
    observation_names: tuple[str, ...]
    #: ``[s, a, s', z]``: what a step pays. It is a field, so that ``replace`` hands it on.
    _payoffs: Floats

    def __init__(
        self,
        transitions: ArrayLike,
        observations: ArrayLike,
        rewards: ArrayLike,
        gamma: float,
        *,
        start: ArrayLike | None = None,
        state_names: Sequence[str] | None = None,
        action_names: Sequence[str] | None = None,
        observation_names: Sequence[str] | None = None,
        _payoffs: Floats | None = None,
    ) -> None:
        paid = checks.reals("rewards", rewards)
        rule = "finite, since an agent that cannot see the state cannot know what is feasible"
        checks.require("rewards", paid, np.isfinite(paid), rule)
        visible = MDP(transitions, np.zeros(paid.shape[:2]) if paid.ndim == 4 else paid, gamma)
        n, n_actions = visible.rewards.shape
        moves = visible._stacked.toarray().reshape(n, n_actions, n)
        seen = checks.distributions("observations", observations, (n_actions, n, "observations"))
        shape = n, n_actions, n, seen.shape[2]
        if paid.ndim < 3:
            paid = visible.rewards[..., None, None]
        else:
            paid = paid.reshape(*paid.shape[:3], -1)
            paid[~np.any(transitions, axis=(1, 2))] = 0  # a terminal state earns nothing
        if not _broadcasts(paid, shape):
            raise ValueError(f"rewards has shape {paid.shape}; it must be {shape}")
        means = _means(moves, seen, paid)
        if (
            _payoffs is not None
            and paid.size == means.size
            and _broadcasts(_payoffs, shape)
            and np.abs(_means(moves, seen, _payoffs) - means).max() <= 1e-12 * np.ptp(_payoffs)
        ):
            paid = _payoffs
        start = np.full(n, 1 / n) if start is None else start
        vars(self).update(
            transitions=moves,
            observations=seen,
            rewards=means,
            gamma=visible.gamma,
            start=checks.distributions("start", start, (n,)),
            state_names=_names("state_names", state_names, n),
            action_names=_names("action_names", action_names, n_actions),
            observation_names=_names("observation_names", observation_names, seen.shape[2]),
            _payoffs=paid,
        )
        self.__post_init__()

    @cached_property
    def outcomes(self) -> Outcomes | None:
        """The law of the rewards, or None if the state and the action fix the reward."""
        if self._payoffs.size == self.rewards.size:
            return None
        by_observation = np.ptp(self._payoffs, axis=3).any()
        seen = self.observations if by_observation else np.ones_like(self.observations[..., :1])
        # Each move is listed once for every observation that can follow it.
        rows = np.vdot(np.count_nonzero(self.transitions, 0), np.count_nonzero(seen, 2))
        checks.fits("the law of the rewards", 40 * rows, "build the POMDP from its mean rewards")
        moves = np.argwhere(self.transitions)
        move, z = np.nonzero((seen > 0)[moves[:, 1], moves[:, 2]])
        s, a, t = moves[move].T.copy()
        chances = self.transitions[s, a, t] * seen[a, t, z]
        pairs, rewards = s * self.n_actions + a, self._paid(s, a, t, z)
        return if_random(Outcomes(pairs, t, chances, rewards, z.copy() if by_observation else None))

    def _paid(self, *where: Any) -> Floats:
        """Return the rewards of the steps ``(s, a, s', z)``."""
        shape = *self.transitions.shape, self.n_observations
        return np.broadcast_to(self._payoffs, shape)[where]

    @property
    def n_states(self) -> int:
        """The number of hidden states."""
        return len(self.state_names)

    @property
    def n_actions(self) -> int:
        """The number of actions."""
        return len(self.action_names)

    @property
    def n_observations(self) -> int:
        """The number of observations."""
        return len(self.observation_names)

    def mdp(self) -> MDP:
        """Return the underlying MDP, in which the state is visible."""
        return MDP(self.transitions, self.rewards, self.gamma)._replace(outcomes=self.outcomes)

    def predict(self, belief: ArrayLike, action: int | str) -> Floats:
        """Return the distribution of the next state, before anything is observed."""
        belief = checks.distributions("belief", belief, (self.n_states,))
        a = _index("action", action, self.action_names)
        return bayes.predict(self.transitions[:, a], belief)

    def observation_probabilities(self, belief: ArrayLike, action: int | str) -> Floats:
        """Return Pr(z | belief, action) for every observation z."""
        a = _index("action", action, self.action_names)
        return self.predict(belief, a) @ self.observations[a]

    def update(self, belief: ArrayLike, action: int | str, observation: int | str) -> Floats:
        """Return the belief after an action and the observation that followed it."""
        a = _index("action", action, self.action_names)
        z = _index("observation", observation, self.observation_names)
        before = checks.distributions("belief", belief, (self.n_states,))
        chances, posteriors = bayes.update(self.transitions[:, a], self.observations[a], before)
        if chances[z] == 0:
            shown = np.array2string(np.asarray(belief), precision=4, threshold=12)
            raise ValueError(
                f"observation {self.observation_names[z]!r} is impossible after action "
                f"{self.action_names[a]!r} from belief {shown}: no state that the action can reach "
                "emits it. Check the model, or give the start belief some weight on every state"
            )
        return posteriors[z].copy()

    def simulate(
        self, policy: Callable[..., int | str], steps: int, *, seed: int | None = None
    ) -> "Trajectory":
        """Run ``policy``, a function from a belief to an action, and filter along the way.

        A policy that takes ``step``, as a solution's ``action`` does, is told how many actions it
        has taken. The rewards are those that were drawn. Without a ``seed``, each run is fresh.
        """
        if not callable(policy):
            raise ValueError("policy must be a function of the belief, such as solution.action")
        takes_step = "step" in inspect.signature(policy).parameters
        steps = checks.count("steps", steps)
        checks.fits("the trajectory", 8 * steps * (self.n_states + 20), "take fewer steps")
        rng = checks.generator(seed)
        beliefs, states = [self.start], [rng.choice(self.n_states, p=self.start)]
        actions, seen = [], []
        with workers.progress("simulating", steps) as advance:
            for step in range(steps):
                chosen = policy(beliefs[-1], step=step) if takes_step else policy(beliefs[-1])
                a = _index("the policy's action", chosen, self.action_names)
                states.append(rng.choice(self.n_states, p=self.transitions[states[-1], a]))
                seen.append(rng.choice(self.n_observations, p=self.observations[a, states[-1]]))
                beliefs.append(self.update(beliefs[-1], a, seen[-1]))
                actions.append(a)
                advance()
        rewards = self._paid(states[:-1], actions, states[1:], seen)
        return Trajectory(*map(np.array, (states, beliefs, actions, seen, rewards)))

    def __repr__(self) -> str:
        sizes = f"{self.n_states} states, {self.n_actions} actions, {self.n_observations}"
        return f"POMDP({sizes} observations, gamma={self.gamma:.6g})"


@frozen
class Trajectory(Record):
    """One run of a POMDP. ``states`` and ``beliefs`` include the last, so they are one longer."""

    states: Ints
    beliefs: Floats
    actions: Ints
    observations: Ints
    rewards: Floats


def next_beliefs(pomdp: POMDP, belief: Floats) -> tuple[Floats, Floats]:
    """Return the chance ``[a, z]`` and the posterior ``[a, z, s']`` of every next step."""
    return bayes.update(pomdp.transitions, pomdp.observations, belief)


def _broadcasts(payoffs: Floats, shape: tuple[int, ...]) -> bool:
    return all(got in (1, wanted) for got, wanted in zip(payoffs.shape, shape, strict=True))


def _means(transitions: Floats, observations: Floats, payoffs: Floats) -> Floats:
    if payoffs.shape[2:] == (1, 1):
        return payoffs[..., 0, 0]  # exactly as given
    return np.einsum("sat,atz,satz->sa", transitions, observations, payoffs, order="C")


def _names(argument: str, names: Sequence[str] | None, size: int) -> tuple[str, ...]:
    given = range(size) if names is None else names
    result = tuple(map(str, given)) if np.iterable(given) and not isinstance(given, str) else ()
    if len(result) != size or len(set(result)) != size:
        raise ValueError(f"{argument} is {names!r}; it must be a list of {size} different names")
    return result


def _index(argument: str, value: int | str, names: tuple[str, ...]) -> int:
    if not isinstance(value, str):
        return checks.count(argument, value, at_least=0, at_most=len(names) - 1)
    if value not in names:
        raise ValueError(f"{argument} is {value!r}; it must be one of {', '.join(names)}")
    return names.index(value)
