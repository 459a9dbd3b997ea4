"""The claims of chapter 3: what noise does to a greedy policy."""

from collections.abc import Iterator
from itertools import product

import numpy as np

import amplify_edu as ae
from amplify_book.ch03_noise.instances import instances
from amplify_edu.claims import Comparison, at_most, claim, equal

#: One state, whose gap of 1 an error of 0.5 can just close.
EDGE = ae.MDP([[[1], [1]]], [[1, 0]], gamma=0.9)
ERRORS = 0.02, 0.2, 1.0


def _worst_loss(mdp: ae.MDP, error: float) -> np.ndarray:
    return ae.solve(mdp).v - ae.worst_case_value(mdp, error)


@claim(
    "book/bucket-mdp",
    "Theorem 3.1. The bucket MDP",
    "Under the random policy, the average TD error is zero only at the bucket MDP's Q-values.",
    "own",
    "03-snr",
)
def bucket_mdp() -> Iterator[Comparison]:
    rng = np.random.default_rng(0)
    for gamma in (0.3, 0.9, 0.99):
        moves, rewards = rng.dirichlet(np.ones(5), (5, 2)), rng.random((5, 2))
        sensor = rng.dirichlet(np.ones(3), 5)  # [s, z]
        stationary = np.linalg.matrix_power(moves.mean(axis=1), 200)[0]
        behind = stationary[:, None] * sensor / (stationary @ sensor)
        between = np.einsum("sz,sat,ty->zay", behind, moves, sensor)
        fixed = ae.solve(ae.MDP(between, behind.T @ rewards, gamma)).q
        for shift in [np.zeros((3, 2)), *rng.normal(size=(5, 3, 2))]:
            q = fixed + shift
            targets = rewards + gamma * moves @ sensor @ q.max(axis=1)  # in each hidden state
            error, least = abs(behind.T @ targets - q).max(), (1 - gamma) * abs(shift).max()
            if shift.any():
                yield at_most("elsewhere it is at least (1-γ) times the distance", least, error)
            else:
                yield equal("there the average error is zero", error, 0, tolerance=1e-6)


@claim(
    "amplification/snr",
    "Section 4.1, the first regime",
    "If every action gap is strictly above 2δ, Q-values off by at most δ lose nothing.",
    "repaired",
    "03-snr",
    "It allows a gap of exactly 2δ, where the estimates can tie.",
    name="Corollary 3.6. Three regimes, part 1",
)
def snr() -> Iterator[Comparison]:
    for mdp in instances():
        error = 0.499 * ae.solve(mdp).action_gap.min()
        if error > 1e-6:
            yield equal(
                "with 2δ just under every gap, the worst loss is 0", _worst_loss(mdp, error), 0
            )
    what = "as printed, a gap of exactly 2δ loses nothing"
    yield at_most(what, _worst_loss(EDGE, 0.5), 0, refutes=True)


@claim(
    "amplification/greedy-loss",
    "Section 4.1, the second regime",
    "A policy greedy for Q-values off by at most δ loses at most 2δ/(1-γ), and can lose that much.",
    "holds",
    "03-snr",
    name="Theorem 3.3. The loss of a greedy policy",
)
def greedy_loss() -> Iterator[Comparison]:
    for mdp, error in product(instances(), ERRORS):
        bound = 2 * error / (1 - mdp.gamma)
        yield at_most("the worst loss is at most 2δ/(1-γ)", _worst_loss(mdp, error).max(), bound)
    bound = 2 * 0.5 / (1 - EDGE.gamma)
    yield equal("an MDP of one state loses exactly that much", _worst_loss(EDGE, 0.5), bound)


@claim(
    "amplification/third-regime",
    "Section 4.2, the third regime",
    "If every action is either within D_max of the best or more than 2δ behind, the loss is at "
    "most D_max/(1-γ).",
    "repaired",
    "03-snr",
    "It asks this of the second-best action only, which suffices for two actions but not three.",
    name="Corollary 3.6. Three regimes, part 3",
)
def third_regime() -> Iterator[Comparison]:
    for mdp, error in product(instances(), ERRORS):
        bound = ae.signal_to_noise(mdp, error).loss_bound
        yield at_most("the worst loss is at most D_max/(1-γ)", _worst_loss(mdp, error).max(), bound)
    three = ae.MDP([[[1], [1], [1]]], [[1, 0.99, 0.1]], gamma=0.9)
    printed = ae.solve(three).action_gap / (1 - three.gamma)
    what = "as printed, the action gap can stand for D_max, even with three actions"
    yield at_most(what, _worst_loss(three, 0.5), printed, refutes=True)
