"""Choc-Kale as a Gymnasium environment. It needs the ``gym`` extra.

Importing this module registers the environment. The package never does that, but Gymnasium will:

>>> gymnasium.make("amplify_edu.amplification.gym:ChocKale-v0").reset(seed=0)
(array([0.5]), {'exposure': 0.0})
"""

from typing import Any

import gymnasium
import numpy as np
from scipy.special import ndtr, ndtri

from .._core import Floats, checks
from ..models.choc_kale import ChocKale


class ChocKaleEnv(gymnasium.Env[Floats, np.int64]):
    """A user who starts at exposure 0 and never leaves. Action 0 is Choc and 1 is Kale.

    The observation is the satisfaction, plus Gaussian noise truncated to [-1, 1], clipped to
    [0, 1]. ``info["exposure"]`` is the hidden state.
    """

    def __init__(
        self,
        *,
        user: ChocKale | None = None,
        observation_noise: float = 0.0,
        render_mode: None = None,
    ) -> None:
        if render_mode is not None:
            raise ValueError(f"render_mode is {render_mode!r}; Choc-Kale has no picture")
        self.user = ChocKale() if user is None else user
        checks.instance("user", self.user, ChocKale)
        self.observation_noise = checks.number("observation_noise", observation_noise, at_least=0)
        self.observation_space = gymnasium.spaces.Box(0, 1, (1,), np.float64)
        self.action_space = gymnasium.spaces.Discrete(2)
        self._exposure = 0.0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """Start again at exposure 0."""
        super().reset(seed=seed)
        self._exposure = 0.0
        return self._observe(), {"exposure": self._exposure}

    def step(self, action: np.int64) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        """Serve one item. The reward depends on the satisfaction before it."""
        served = checks.count("action", action, at_least=0, at_most=1)
        mean = self.user.reward(self._exposure, served)
        reward = float(self.np_random.normal(mean, self.user.reward_std))
        self._exposure = float(self.user.step(self._exposure, served))
        return self._observe(), reward, False, False, {"exposure": self._exposure}

    def _observe(self) -> Floats:
        seen, sigma = self.user.satisfaction([self._exposure]), self.observation_noise
        if sigma:
            tail = ndtr(-1 / sigma)
            seen += sigma * ndtri(self.np_random.uniform(tail, 1 - tail))
        return np.clip(seen, 0, 1)


gymnasium.register("ChocKale-v0", f"{__name__}:ChocKaleEnv", max_episode_steps=1000)
