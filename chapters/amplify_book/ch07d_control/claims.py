"""The claim of chapter 7d: the action gap shrinks with the time step, unless actions are held."""

from collections.abc import Iterator
from itertools import product

import numpy as np

import amplify_edu as ae
from amplify_edu.claims import Comparison, at_most, claim, equal


@claim(
    "book/time-step",
    "The gap and the time step",
    "For a point that moves at unit speed and is paid its position, the action gap is between "
    "γ^Δt·2Δt/ν and 2Δt/ν, where ν = ln(1/γ). A hold of k multiplies it by S_k. "
    "After Baird (1994).",
    "own",
    "07d-control",
    name="Theorem 7d.1. The gap and the time step",
)
def time_step() -> Iterator[Comparison]:
    for gamma, steps in product((0.2, 0.5), (1, 2, 8)):
        dt, middle = 1 / steps, 40 * steps  # the ends of the line are too far away to matter
        places = np.arange(2 * middle + 1)[:, None]
        moves = np.clip(places + [-1, 1], 0, 2 * middle)
        line = ae.MDP.deterministic(moves, (places - middle) * [dt**2, dt**2], gamma**dt)
        gap, limit = ae.solve(line).action_gap[middle], 2 * dt / -np.log(gamma)
        yield at_most("the gap is at most 2Δt/ν", gap, limit)
        yield at_most("it is at least γ^Δt times that", gamma**dt * limit, gap)
        held = ae.solve(ae.aggregate(line, 3)).action_gap[middle]
        yield equal("a hold multiplies it by S_k", held, gap * ae.discounted_steps(3, gamma**dt))
