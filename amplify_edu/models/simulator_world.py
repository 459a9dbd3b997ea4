"""A :class:`Simulator`, one step at a time. Its functions are called through pointers."""

import math
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import float64, int64, literal_unroll

from .._core import Floats
from .._core.compiling import compile_function, name_of
from .._core.draws import Stream, normal
from .._core.jit import compilable
from .simulator import Simulator
from .world import Step

#: The state travels as its address and its length. The entry after it says if it is terminal.
STATE = numba.types.CPointer(float64), int64
GENERATOR = numba.typeof(np.random.default_rng(0))
#: Each copy of a caller has another function here.
FUNCTION: Any = None


class SimulatorWorld(NamedTuple):
    """A simulator, and where it stands."""

    reset_pointer: Any
    step_pointer: Any
    dt: float
    #: The deviation of the noise on each coordinate that is seen.
    deviations: Floats
    generator: np.random.Generator
    state: Floats
    observation: Floats

    @compilable
    def reset(self, rng: Stream) -> None:
        """Draw a first state."""
        self.reset_pointer(self.state.ctypes, len(self.state) - 1, self.generator)

    @compilable
    def step(self, action: int, rng: Stream) -> Step:
        """Move on by ``dt``."""
        state = self.state
        reward = self.step_pointer(state.ctypes, len(state) - 1, action, self.dt, self.generator)
        if not math.isfinite(reward):
            raise ValueError("the simulator's step raised an error, or its reward is not finite")
        return reward, state[-1] != 0, False

    @compilable
    def observe(self, rng: Stream) -> None:
        """Read the first coordinates, with noise."""
        for i in range(len(self.observation)):
            self.observation[i] = self.state[i]
            if self.deviations[i]:
                self.observation[i] += self.deviations[i] * normal(rng)
            if not math.isfinite(self.observation[i]):
                raise ValueError("the simulator's state is not finite; dt may be too large")

    def fresh(self, seed: int) -> "SimulatorWorld":
        """Return the same simulator with a state and a generator of its own."""
        generator, seen = np.random.default_rng(seed), self.observation.copy()
        return self._replace(generator=generator, state=self.state.copy(), observation=seen)


def simulator_world(simulator: Simulator) -> SimulatorWorld:
    """Try the two functions in plain Python, where a mistake has a traceback, and compile them."""
    generator, ranges = np.random.default_rng(0), np.subtract(simulator.high, simulator.low)
    first = simulator.reset(generator)
    if not isinstance(first, tuple) or len(first) < len(ranges):
        raise ValueError(f"reset returned {first!r}; it must be a tuple, at least as long as low")
    result: Any = simulator.step(np.array(first, float), 0, simulator.dt, generator)
    if not (isinstance(result, tuple) and [np.shape(x) for x in result] == [(len(first),), (), ()]):
        raise ValueError(
            f"step returned {result!r}; it must be (state, reward, terminated), "
            f"where the state is a tuple of {len(first)} numbers"
        )
    return SimulatorWorld(
        _compiled(simulator.reset, _reset_caller, numba.void(*STATE, GENERATOR)),
        _compiled(simulator.step, _step_caller, float64(*STATE, int64, float64, GENERATOR)),
        simulator.dt,
        simulator.noise * ranges,
        generator,
        state=np.zeros(len(first) + 1),
        observation=np.zeros(len(ranges)),
    )


def _compiled(function: Any, caller: Any, signature: Any) -> Any:
    compiled = compile_function(function, caller, signature)
    if isinstance(compiled, Exception):
        raise ValueError(
            f"numba cannot compile {name_of(function)}, for the reason above. Keep to numbers, "
            "tuples, math and NumPy, or else write a Gymnasium environment"
        ) from compiled
    return compiled


@compilable
def _store(values: Any, address: Any) -> None:
    i = 0
    for value in literal_unroll(values):
        address[i] = value
        i += 1  # noqa: SIM113  # numba cannot enumerate here


def _reset_caller(address: Any, size: int, generator: Any) -> None:
    try:
        _store(FUNCTION(generator), address)
    except Exception:
        address[0] = math.nan


def _step_caller(address: Any, size: int, action: int, dt: float, generator: Any) -> float:
    try:
        state, reward, terminated = FUNCTION(numba.carray(address, size), action, dt, generator)
        _store(state, address)
        address[size] = terminated
        return reward
    except Exception:
        return math.nan
