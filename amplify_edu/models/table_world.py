"""An MDP or a POMDP, one step at a time.

A step draws an *arrival*: the next state and, if the model's rewards are random, the reward. Every
draw uses Walker's alias method: a law with ``n`` outcomes is cut into ``n`` equally likely slots,
each shared by at most two outcomes. So a draw takes the same time however many there are.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._core import Floats, Ints
from .._core.draws import Stream, bits
from .._core.jit import compilable, kernel, zeroed
from ..decision.mdp import MDP
from ..decision.outcomes import Outcomes
from .world import Step

#: A slot's share is a whole number of these parts.
PARTS = 2**30
#: The share of one outcome, that outcome, and the outcome that has the rest of the slot.
SLOT = np.dtype([("share", "u4"), ("own", "u4"), ("other", "u4")])
#: ``sensor + action`` is the number of the law of what is seen on arrival.
ARRIVAL = np.dtype([("state", "u4"), ("sensor", "u4"), ("reward", "f8"), ("terminal", "?")], True)
#: The last arrival, and the action that led to it.
POSITION = np.dtype([("arrival", "u8"), ("action", "i8")])


class Laws(NamedTuple):
    """Many laws. Law ``i`` has the slots from ``first[i]`` up to ``first[i + 1]``."""

    first: Ints
    slots: NDArray[np.void]


class TableWorld(NamedTuple):
    """A finite model and its state. The pair (s, a) has the number ``s * n_actions + a``."""

    n_actions: int
    start: Laws
    #: The arrival after each pair.
    moves: Laws
    sensors: Laws
    #: A step pays the reward of its pair plus that of its arrival. One of the two is 0.
    rewards: Floats
    #: Arrival ``s`` is state ``s`` with no reward. Those with a reward follow.
    arrivals: np.recarray
    position: Any
    observation: Ints

    @compilable
    def reset(self, rng: Stream) -> None:
        """Draw a first state. It is seen as if action 0 had led there."""
        self.position.arrival = draw(self.start, 0, rng)
        self.position.action = 0

    @compilable
    def step(self, action: int, rng: Stream) -> Step:
        """Draw the next arrival."""
        pair = np.uint32(self.arrivals[self.position.arrival].state * self.n_actions + action)
        self.position.arrival = draw(self.moves, pair, rng)
        self.position.action = action
        arrival = self.arrivals[self.position.arrival]
        return self.rewards[pair] + arrival.reward, arrival.terminal, False

    @compilable
    def observe(self, rng: Stream) -> None:
        """Draw what is seen of the last arrival."""
        sensor = self.arrivals[self.position.arrival].sensor + self.position.action
        self.observation[0] = draw(self.sensors, sensor, rng)

    def fresh(self, seed: int) -> "TableWorld":
        """Return the same model with a state of its own."""
        return self._replace(position=zeroed(POSITION), observation=np.zeros(1, np.int64))


def table_world(
    mdp: MDP, outcomes: Outcomes | None, sensors: sparse.csr_array, labels: Ints, start: Floats
) -> TableWorld:
    """Simulate a model. Row ``s * n_actions + a`` of ``sensors`` is the law of the label seen.

    ``labels`` are those of the model's own observations, on which its rewards may depend.
    """
    n_states, n_actions = mdp.rewards.shape
    moves, rewards = mdp._stacked, np.take_along_axis(mdp.rewards, mdp.substitutes, axis=1)
    states, paid = np.arange(n_states), np.zeros(n_states)
    if outcomes is not None:
        numbers = n_states + np.arange(len(outcomes.pair))
        moves = sparse.csr_array((outcomes.probability, (outcomes.pair, numbers)))
        states, paid = np.append(states, outcomes.next_state), np.append(paid, outcomes.reward)
        rewards = np.zeros_like(rewards)
    sensor = states * n_actions
    if outcomes is not None and outcomes.observation is not None:
        # Such an arrival has drawn its observation already, and gets a sensor that is certain.
        sensor[n_states:] = sensors.shape[0] + outcomes.observation * n_actions
        certain = one_hot(labels.repeat(n_actions))
        sensors = sparse.vstack([sensors, certain], format="csr")
    terminal = mdp.terminal[states]
    return TableWorld(
        n_actions,
        start=laws(sparse.csr_array(start[None])),
        moves=laws(moves),
        sensors=laws(sensors),
        rewards=rewards.ravel(),
        arrivals=np.rec.fromarrays([states, sensor, paid, terminal], ARRIVAL),
        position=zeroed(POSITION),
        observation=np.zeros(1, np.int64),
    )


def one_hot(columns: Ints) -> sparse.csr_array:
    """Return the matrix whose row ``i`` has a 1 in column ``columns[i]``."""
    return sparse.csr_array((np.ones(len(columns)), columns, np.arange(len(columns) + 1)))


@compilable
def draw(laws: Laws, law: int, rng: Stream) -> int:
    """Draw an outcome of one law."""
    # An unsigned index spares numba the test for a negative one.
    first, end = laws.first[np.uint64(law)], laws.first[np.uint64(law + 1)]
    place = bits(rng, 40) * (end - first)
    slot, part = laws.slots[np.uint64(first + (place >> 40))], (place >> 10) & (PARTS - 1)
    own, other = slot.own, slot.other
    return own if part < slot.share else other


def laws(matrix: sparse.csr_array) -> Laws:
    """Prepare each row of a matrix for drawing."""
    result = Laws(matrix.indptr.astype(np.int64), np.empty(matrix.nnz, SLOT))
    widest = np.diff(result.first).max()
    _share_slots(
        *result, matrix.indices.astype(np.int64), matrix.data.copy(), np.empty(widest + 1, np.int64)
    )
    return result


@kernel
def _share_slots(first: Ints, slots: Any, outcomes: Ints, sizes: Floats, waiting: Ints) -> None:
    """Fill up the slot of each outcome smaller than a slot from one that is larger."""
    for law in range(len(first) - 1):
        # The small outcomes wait at the front, and the large ones at the back.
        n_small, large = 0, len(waiting)
        for i in range(first[law], first[law + 1]):
            sizes[i] *= first[law + 1] - first[law]
            slots[i].share, slots[i].own, slots[i].other = PARTS, outcomes[i], outcomes[i]
            waiting[n_small] = waiting[large - 1] = i
            n_small += sizes[i] < 1
            large -= sizes[i] >= 1
        while n_small > 0 and large < len(waiting):
            taker, giver = waiting[n_small - 1], waiting[large]
            slots[taker].share = int(sizes[taker] * PARTS + 0.5)
            slots[taker].other = slots[giver].own
            sizes[giver] -= 1 - sizes[taker]
            # A giver that has become small takes the taker's place.
            waiting[n_small - 1] = giver
            n_small -= sizes[giver] >= 1
            large += sizes[giver] < 1
