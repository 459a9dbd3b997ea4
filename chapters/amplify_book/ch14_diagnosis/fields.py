"""Eleven small models from different fields, on which to try a learner or a piece of advice.

In most of them the state is a level that moves up or down by one, and is read with noise.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

from amplify_edu import POMDP, ChocKale, choc_kale_pomdp

Floats = NDArray[np.float64]


def models() -> dict[str, POMDP]:
    """Build the models of ``ae.gallery``."""
    return {
        "thermostat": _thermostat(),
        "machine repair": _machine(),
        "fishery": _fishery(),
        "epidemic": _epidemic(),
        "drug dosing": _dosing(),
        "news feed": choc_kale_pomdp(ChocKale(reward_std=2), 0.99, n_states=21),
        "inventory": _inventory(),
        "queue": _queue(),
        "forest": _forest(),
        "river": _river(),
        "market": _market(),
    }


def _ladder(up: ArrayLike, down: ArrayLike, n_states: int) -> Floats:
    """Return the transitions of a level that rises or falls with these chances, ``[s, a]``."""
    level, stay = np.arange(n_states), np.eye(n_states)
    rise, fall = stay[np.minimum(level + 1, n_states - 1)], stay[np.maximum(level - 1, 0)]
    up, down = np.atleast_2d(up)[..., None], np.atleast_2d(down)[..., None]
    return up * rise[:, None] + down * fall[:, None] + (1 - up - down) * stay[:, None]


def _model(
    transitions: Floats, rewards: Floats, gamma: float, start: int, noise: float = 0, marks: int = 0
) -> POMDP:
    """Read the level, scaled to [0, 1], with Gaussian ``noise`` on a scale of so many ``marks``."""
    n_states, n_actions = rewards.shape
    seen = np.eye(n_states)
    if noise:
        edges = np.r_[-np.inf, np.arange(1, marks) / marks, np.inf]
        seen = np.diff(ndtr((edges - np.linspace(0, 1, n_states)[:, None]) / noise))
    first = np.eye(n_states)[start]
    return POMDP(transitions, [seen] * n_actions, rewards, gamma, start=first)


def _thermostat() -> POMDP:
    """The heater is off or on. Comfort peaks at 20 degrees, and fuel costs a little."""
    degrees = np.linspace(14, 26, 25)[:, None]
    rewards = 1 - ((degrees - 20) / 4) ** 2 - np.array([0, 0.1])
    return _model(_ladder([0.05, 0.3], [0.3, 0.05], 25), rewards, 0.98, 8, noise=0.15, marks=7)


def _machine() -> POMDP:
    """Run a machine, which wears and yields less, or pay to renew it. Inspection is rough."""
    transitions = _ladder([0.1, 0], 0, 10)
    transitions[:, 1] = np.eye(10)[0]
    rewards = np.c_[1 - np.linspace(0, 1, 10) ** 2, np.full(10, -3)]
    return _model(transitions, rewards, 0.98, 0, noise=0.15, marks=5)


def _fishery() -> POMDP:
    """Close the fishery, or fish lightly or hard. The stock grows logistically."""
    stock, effort = np.linspace(0.05, 1, 20)[:, None], np.array([0, 0.15, 0.5])
    transitions = _ladder(stock * (1 - stock), effort * stock, 20)
    return _model(transitions, 10 * effort * stock - effort, 0.99, 10, noise=0.2, marks=6)


def _epidemic() -> POMDP:
    """Stay open, or restrict contacts at a price. Case counts are unreliable."""
    cases = np.linspace(0, 1, 20)[:, None]
    transitions = _ladder([0.3, 0.05], [0.1, 0.25], 20)
    return _model(transitions, -3 * cases**2 - np.array([0, 0.5]), 0.99, 3, noise=0.2, marks=6)


def _dosing() -> POMDP:
    """Give no dose, a low or a high one. The drug helps in a narrow range, and harms above it."""
    level = np.linspace(0, 1, 15)[:, None]
    benefit = np.exp(-(((level - 0.55) / 0.15) ** 2)) - 2 * (level > 0.8)
    transitions = _ladder([0, 0.2, 0.6], 0.4 * level, 15)
    return _model(transitions, benefit - np.array([0, 0.02, 0.06]), 0.97, 0, noise=0.1, marks=8)


def _inventory() -> POMDP:
    """Order 0, 2 or 4 units for a shelf of 10. Each of four customers buys with chance 0.4."""
    transitions, rewards = np.zeros((11, 3, 11)), np.zeros((11, 3))
    for stock, action, demand in np.ndindex(11, 3, 5):
        shelf = min(stock + 2 * action, 10)
        chance = math.comb(4, demand) * 0.4**demand * 0.6 ** (4 - demand)
        sold = min(shelf, demand)
        transitions[stock, action, shelf - sold] += chance
        rewards[stock, action] += chance * (3 * sold - 2 * action - 0.1 * shelf)
    return _model(transitions, rewards, 0.95, 0)


def _queue() -> POMDP:
    """Serve slowly, or quickly at a price. Each waiting customer costs."""
    rewards = -0.2 * np.arange(15)[:, None] - np.array([0, 1])
    return _model(_ladder([0.3, 0.15], [0.2, 0.45], 15), rewards, 0.98, 0)


def _forest() -> POMDP:
    """Wait, at the risk of a fire, or cut. The timber's worth levels off with age."""
    transitions = _ladder([1, 0], 0, 12)
    transitions[:, 0] = 0.95 * transitions[:, 0] + 0.05 * np.eye(12)[0]
    transitions[:, 1] = np.eye(12)[0]
    rewards = np.c_[np.zeros(12), 10 / (1 + np.exp(5 - np.arange(12))) - 1]
    return _model(transitions, rewards, 0.95, 0)


def _river() -> POMDP:
    """Drift down to a small reward, or swim against the current to a large one."""
    rewards = np.zeros((12, 2))
    rewards[0, 0], rewards[-1, 1] = 0.01, 1
    return _model(_ladder([0, 0.5], [1, 0.1], 12), rewards, 0.99, 0)


def _market() -> POMDP:
    """Hold cash or stock, in a market that turns one step in ten, on a rough signal."""
    rewards = np.array([[0, -1], [0, 1.2]])
    return _model(_ladder([0.1, 0.1], 0.1, 2), rewards, 0.99, 1, noise=0.5, marks=2)
