"""Independent runs, and how sure their mean is."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from .._core import Floats, Ints, Record, checks, frozen
from .._core.compiling import name_of
from .learner import Learner


def confidence_margin(samples: ArrayLike) -> Any:
    """Return half the width of Student's 95% interval for the mean, along the last axis.

    >>> round(float(confidence_margin([1, 2, 3])), 3)
    2.484
    """
    values = np.atleast_1d(checks.array("samples", samples))
    n = values.shape[-1]
    if n < 2:
        return np.full(values.shape[:-1], np.inf)[()]
    return stdtrit(n - 1, 0.975) * values.std(axis=-1, ddof=1) / math.sqrt(n)


def interval(mean: float, margin: float, digits: int = 4) -> str:
    """Write a mean with its margin. Runs that differ only by rounding have none.

    >>> interval(37.0213, 0.416), interval(20.0, 1e-15)
    ('37.02 ± 0.42', '20 ± 0')
    """
    return f"{mean:.{digits}g} ± {float(f'{margin:.2g}') if margin > 1e-8 * abs(mean) else 0:g}"


class Policy(NamedTuple):
    """What it takes to get from an observation to a choice, besides the weights."""

    read: Any
    coder: Any
    rows: int
    actions: Ints


@frozen
class TrainingResult(Record):
    """What independent runs of a :class:`Learner` learned and earned."""

    #: ``curve[run, checkpoint]``, the expected discounted return of the greedy policy.
    curve: Floats
    #: The step of each checkpoint. The last is the end of training.
    checkpoints: Ints
    #: ``q[run, observation, action]``; minus infinity for an infeasible action. With tiles, it has
    #: their weights.
    q: Floats
    #: ``visits[run, observation, action]``, the number of updates behind each entry of ``q``.
    visits: Ints
    #: Each run's trained agent, if it is of your own class.
    agents: tuple[Any, ...]
    learner: Learner
    #: The model and the other settings. ``gamma`` is that of one step, an episode is scored for
    #: at most ``horizon`` steps, and with no ``rollouts`` the scores are exact.
    settings: dict[str, Any]
    _episodes: Callable[[], Any]
    _policy: Policy

    @property
    def returns(self) -> Floats:
        """``returns[run]``, the expected discounted return of the greedy policy at the end."""
        return self.curve[:, -1]

    @property
    def mean(self) -> float:
        """The mean of ``returns``."""
        return float(self.returns.mean())

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval around ``mean``."""
        return float(confidence_margin(self.returns))

    @cached_property
    def _totals_and_cut_off(self) -> Any:
        return self._episodes()  # on a table this takes longer than training, so it waits

    @property
    def totals(self) -> Floats:
        """``totals[run]``, the mean plain sum of an episode's rewards."""
        return self._totals_and_cut_off[0]

    @property
    def cut_off(self) -> Floats:
        """``cut_off[run]``, the share of the scored episodes that did not terminate in time."""
        return self._totals_and_cut_off[1]

    @property
    def policy(self) -> Ints:
        """``policy[run, observation]``, the greedy action; the lowest of them in a tie."""
        if self.learner.features or self.agents:
            raise AttributeError("this learner has no table; use act(observation, run)")
        return self.q.argmax(axis=2)

    def act(self, observation: Any, run: int = 0, *, previous: int | None = None) -> int:
        """Return a run's greedy choice at any observation, as the model gives it.

        ``previous`` is the previous action, which matters under a switching cost.
        """
        read, coder, rows, actions = self._policy
        seen = read(observation) if read else observation
        if self.agents:
            return int(self.agents[run].act(seen, False))
        active = coder.features(seen) if coder else [checks.count("observation", seen, at_least=0)]
        q = self.q[run].reshape(-1, rows, len(actions))
        if active[0] >= len(q):  # it was never met, so all its choices tie
            return 0
        before = (actions if previous is None else previous) % rows
        return int(q[active].sum(axis=0)[before, np.arange(len(actions))].argmax())

    def records(self) -> list[dict[str, Any]]:
        """Return a row for each run and checkpoint, as ``pandas.DataFrame`` takes them."""
        learner = {
            name: value if isinstance(value, int | float | None) else name_of(value)
            for name, value in vars(self.learner).items()
        }
        rows = []
        for (run, i), earned in np.ndenumerate(self.curve):
            rows.append({"run": run, "step": int(self.checkpoints[i]), "return": float(earned)})
            if i == len(self.checkpoints) - 1:
                rows[-1].update(total=float(self.totals[run]), cut_off=float(self.cut_off[run]))
            rows[-1].update(self.settings | learner)
        return rows

    def __repr__(self) -> str:
        text = f"{len(self.curve)} runs of {self.learner} earn {interval(self.mean, self.margin)}"
        if (self.settings["rollouts"] or self.settings["gamma"] == 1) and self.cut_off.any():
            share = self.cut_off.mean()
            text += f"; {share:.1%} of the episodes were cut off at step {self.settings['horizon']}"
        return f"{type(self).__name__}({text})"

    def __getstate__(self) -> bytes:
        return cloudpickle.dumps(vars(self))  # which can store a lambda among the settings

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))
