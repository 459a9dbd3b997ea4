"""The kernels of :mod:`._large_solver`: its passes over the transitions.

They allocate nothing and take no slice, since each would add to the time that they take to
compile. Their indices are unsigned, which spares them a test for negative ones.
"""

import numpy as np
from numpy.typing import NDArray

from .._core import Floats
from .._core.jit import kernel

Indices = NDArray[np.uint32]
#: A sparse matrix: where each row starts and stops, then each entry's column and probability.
Matrix = tuple[Indices, Indices, Indices, Floats]

ONE = np.uint64(1)


@kernel(fastmath={"reassoc", "contract"})
def _add_product(total: float, x: float, y: float) -> float:
    """Add to a sum whose terms may be reordered, which lets it use vector instructions."""
    return total + x * y


@kernel
def compensated_means(matrix: Matrix, v: Floats, out: Floats) -> None:
    """Find each row's mean by Kahan's summation, whose error does not grow with its length."""
    starts, stops, columns, p = matrix
    for row in range(len(out)):
        total = lost = 0.0
        for j in range(starts[row], stops[row]):
            term = p[j] * v[columns[j]] - lost
            before, total = total, total + term
            lost = (total - before) - term
        out[row] = total


@kernel
def improve(
    matrix: Matrix,
    rewards: Floats,
    gamma: float,
    v: Floats,
    has_means: bool,
    q: Floats,
    greedy_rows: Indices,
    chain: Matrix,
    is_dense: bool,
    residual: Floats,
) -> int:
    """Fill in the flat ``q``, the greedy rows and ``Tv - v``. Count the rows that changed.

    With ``has_means``, ``q`` arrives holding the mean of ``v`` under each row. ``chain`` becomes
    the greedy policy's matrix. Sparse rows are copied into it, side by side, where the processor's
    cache can hold them. Dense ones stay where they are, and it points to them.
    """
    starts, stops, columns, p = matrix
    chain_starts, chain_stops, chain_columns, chain_p = chain
    n_actions = np.uint64(len(q) // len(v))
    row, changed = np.uint64(0), 0
    for s in range(len(v)):
        best, choice, next_state_row = -np.inf, row, row + n_actions
        while row < next_state_row:
            if has_means:
                mean = q[row]
            else:
                mean, j, stop = 0.0, np.uint64(starts[row]), np.uint64(stops[row])
                while j < stop:
                    mean += p[j] * v[columns[j]]
                    j += ONE
            q[row] = value = rewards[row] + gamma * mean
            choice = row if value > best else choice
            best = value if value > best else best
            row += ONE
        residual[s] = best - v[s]
        if choice != greedy_rows[s]:
            greedy_rows[s] = choice
            changed += 1
            if is_dense:
                chain_starts[s], chain_stops[s] = starts[choice], stops[choice]
            else:
                j, k = np.uint64(starts[choice]), np.uint64(chain_starts[s])
                while j < stops[choice]:
                    chain_columns[k], chain_p[k] = columns[j], p[j]
                    j, k = j + ONE, k + ONE
                chain_stops[s] = k
    return changed


@kernel
def peel(chain: Matrix, arrivals: Indices, order: Indices) -> int:
    """Order the states so that, past a core, each leads only to itself and to earlier ones.

    A state that nothing leads to is peeled off, again and again. The core, whose size is returned,
    is what remains: the policy's cycles and what they reach. When the state moves slowly it is
    small. ``arrivals`` must come as zeros.
    """
    starts, stops, columns, _ = chain
    n_core = position = len(order)
    for s in range(len(order)):
        for j in range(starts[s], stops[s]):
            arrivals[columns[j]] += columns[j] != s
    for s in range(len(order)):
        if arrivals[s] == 0:
            n_core -= 1
            order[n_core] = s
    while position > n_core:
        position -= 1
        peeled = order[position]
        for j in range(starts[peeled], stops[peeled]):
            t = columns[j]
            if t != peeled:
                arrivals[t] -= 1
                if arrivals[t] == 0:
                    n_core -= 1
                    order[n_core] = t
    position = 0
    for s in range(len(order)):
        if arrivals[s] > 0:
            order[position] = s
            position += 1
    return n_core


@kernel
def iterate(
    chain: Matrix,
    is_dense: bool,
    core: Indices,
    gamma: float,
    d: Floats,
    enough: float,
    most_sweeps: int,
    x: Floats,
    spare: Floats,
) -> bool:
    """Repeat ``x = d + gamma * P x`` on the core until the changes differ by ``enough`` at most.

    Say whether it got there within ``most_sweeps``.
    """
    starts, stops, columns, p = chain
    old, new, low, high = d, spare, 0.0, 0.0
    for sweep in range(most_sweeps):
        low, high = np.inf, -np.inf
        for i in range(len(core)):
            s = core[i]
            mean, j, stop = 0.0, np.uint64(starts[s]), np.uint64(stops[s])
            if is_dense:  # a full row needs no column numbers
                for t in range(len(d)):
                    mean = _add_product(mean, p[j + np.uint64(t)], old[t])
            else:
                while j < stop:
                    mean += p[j] * old[columns[j]]
                    j += ONE
            new[s] = value = d[s] + gamma * mean
            change = value - old[s]
            low = change if change < low else low
            high = change if change > high else high
        old, new = new, (spare if sweep % 2 else x)
        if high - low <= enough:
            break
    for i in range(len(core)):  # add all the changes still to come, were they equal at every state
        x[core[i]] = old[core[i]] + gamma / (1 - gamma) * (low + high) / 2
    return high - low <= enough


@kernel
def substitute(chain: Matrix, states: Indices, gamma: float, d: Floats, x: Floats) -> None:
    """Solve ``x = d + gamma * P x`` in one pass over states that lead only to earlier ones."""
    starts, stops, columns, p = chain
    for i in range(len(states)):
        s = states[i]
        total, stay = d[s], 0.0
        for j in range(starts[s], stops[s]):
            if columns[j] == s:
                stay = p[j]
            else:
                total += gamma * p[j] * x[columns[j]]
        x[s] = total / (1 - gamma * stay) if stay else total
