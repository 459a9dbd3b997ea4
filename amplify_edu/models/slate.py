"""A user who picks from a slate, as in the paper's second experiment.

An item has a kaleness ``v`` between 0 and 1. Each step draws ``items`` of them from a Gaussian
around the last item consumed, truncated to [0, 1]. The action is a target ``theta``, and the user
picks an item with probability proportional to its weight ``w = exp(-|v - theta| / temperature)``.
Choc and Kale are the two ends of the scale: the mean reward is ``s * ((1 - v) * mu_choc +
v * mu_kale)``, and the exposure becomes ``beta * p + 2 * v - 1``.

Only the item consumed matters, so a simulator draws it directly. Since ``1 / x`` is the integral
of ``exp(-t * x)`` over ``t > 0``, an item that is offered with probability ``f`` is consumed with

    items * f * w * integral of exp(-t * w) * E[exp(-t * W)]**(items - 1) dt,

where ``W`` is the weight of another item on the slate. Kaleness is rounded to one of 65 levels,
and a draw from a table follows this law to within 1/2,048 in its distribution function.
"""

from dataclasses import KW_ONLY, dataclass, field
from typing import ClassVar

import numpy as np
from scipy.special import ndtr

from .._core import Floats, checks
from .choc_kale import ChocKale

EDGES = np.linspace(0, 1, 66)


@dataclass(frozen=True)
class SlateUser:
    """A user whose actions are the five ``targets``.

    ``spread`` is the deviation of the Gaussian before truncation; the paper does not give it. It
    and ``temperature`` must be at least 0.05, which is three levels of kaleness.

    >>> slate = SlateUser()
    >>> (slate.choice_law(0.5) @ slate.kaleness).round(2).tolist()
    [0.33, 0.38, 0.5, 0.62, 0.67]
    """

    user: ChocKale = field(default_factory=ChocKale)
    _: KW_ONLY
    spread: float = 0.25
    temperature: float = 0.2
    items: int = 7
    targets: ClassVar[tuple[float, ...]] = (0.0, 0.25, 0.5, 0.75, 1.0)
    n_actions: ClassVar[int] = len(targets)

    def __post_init__(self) -> None:
        checks.instance("user", self.user, ChocKale)
        vars(self).update(
            spread=checks.number("spread", self.spread, at_least=0.05, at_most=1000),
            temperature=checks.number("temperature", self.temperature, at_least=0.05),
            items=checks.count("items", self.items, at_most=1000),
        )

    @property
    def kaleness(self) -> Floats:
        """The kaleness at the middle of each level."""
        return (EDGES[:-1] + EDGES[1:]) / 2

    def choice_law(self, previous: float) -> Floats:
        """Return ``[action, level]``, the law of the item consumed after one of that kaleness."""
        previous = checks.fraction("previous", previous)
        return self._laws(np.array([previous]))[:, 0]

    def _laws(self, previous: Floats) -> Floats:
        offered = np.diff(ndtr((EDGES - previous[:, None]) / self.spread))
        offered /= offered.sum(axis=1, keepdims=True)
        distance = np.abs(self.kaleness - np.array(self.targets)[:, None])
        weight = np.exp(-distance / self.temperature)[:, :, None]
        # The trapezoid rule in log t, which is exact to rounding for so smooth an integrand.
        t = np.exp(np.arange(-40, 4 + 1 / self.temperature, 0.25))
        decay = np.exp(-weight * t)  # [action, level, t]
        others = (offered @ decay) ** (self.items - 1)  # [action, previous, t]
        return self.items * offered * (others @ (0.25 * t * weight * decay).transpose(0, 2, 1))
