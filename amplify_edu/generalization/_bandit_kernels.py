"""Backward induction on the counts of a Beta bandit. Chapter 8b has both in plain form.

The *counts* are (wins of arm 0, losses of arm 0, wins of arm 1, ...), and ``sums[j]`` adds up the
first j of them. The nodes of a step are numbered in the order of ``sums`` read from the back, by
the combinatorial number system. Nodes that differ only in how arm 0's pulls came out are then
neighbors, and so are their children. So the inner loop runs along memory, and searches for nothing.
"""

from itertools import accumulate

import numpy as np

from .._core import Floats, Ints
from .._core.jit import borrowed, inlined, kernel


def count_ways(n_counts: int, steps: int) -> Ints:
    """``[j, total]``: in how many ways j ≥ 1 counts can add up to ``total``."""
    ways = np.ones((n_counts + 1, steps + 1), np.int64)
    for j in range(1, n_counts):
        ways[j + 1] = ways[j].cumsum()
    return ways


def node_of(counts: tuple[int, ...], ways: Ints) -> int:
    """Number these counts among those of their step."""
    sums = enumerate(accumulate(counts[:-1]), 1)
    return sum(ways[j + 1, total - 1] for j, total in sums if total)


@inlined
def _q(mean: float, won: float, lost: float) -> float:
    """The losses to come if an arm is pulled, from the values after a win and after a loss."""
    return 1 + lost + mean * (won - (1 + lost))


@kernel(fastmath={"contract"})
def back_up(priors: Floats, ways: Ints, step: int, values: Floats, best: Ints) -> None:
    """Turn the next step's values into this step's, and fill in the best arms.

    That can be done in place, since no child has a lower number than its parent.
    """
    values, best = borrowed((values, best))
    last = len(priors) - 1
    sums = np.zeros(2 * last + 4, np.int64)
    sums[-2], sums[-1] = step, step + 2  # the second ends the search for the next run
    means, children = np.empty(last + 1), np.empty((last + 1, 2), np.int64)
    node = 0
    while node < len(best):
        run, child = sums[2] + 1, node
        for arm in range(last, -1, -1):
            before, wins, pulls = sums[2 * arm], sums[2 * arm + 1], sums[2 * arm + 2]
            # One more of a count raises every later sum but the last, and each moves the child on.
            lost = child + ways[2 * arm + 2, pulls] if arm < last else child
            child = lost + ways[2 * arm + 1, wins]  # after a win
            children[arm, 0], children[arm, 1] = child, lost
            unit = 1 / (priors[arm, 0] + priors[arm, 1] + (pulls - before))
            means[arm] = (priors[arm, 0] + (wins - before)) * unit
        # Along the run only arm 0's mean changes. Two arms take one pass, in vector instructions.
        # If arm 0 is the last as well, q_last has its lowest mean, and never wins.
        now, chosen = values[node:], best[node:]
        first, after_first = means[0], values[children[0, 1] :]
        other, after_other = means[last], values[children[last, 0] :]
        for k in range(run):
            q = _q(first + unit * np.int32(k), after_first[k + 1], after_first[k])
            q_last = _q(other, after_other[k], now[k])
            now[k], chosen[k] = min(q, q_last), last * (q_last < q)
        for arm in range(1, last):
            for k in range(run):
                q = _q(means[arm], values[children[arm, 0] + k], values[children[arm, 1] + k])
                if q < now[k]:
                    now[k], chosen[k] = q, arm
        node += run
        j = 2
        while sums[j] == sums[j + 1]:
            sums[j] = 0
            j += 1
        sums[j] += 1


@kernel
def best_ratio(alpha: float, beta: float, gamma: float, depth: int) -> float:
    """The Gittins index of an arm that may be pulled at most ``depth`` times.

    Charge a price for each pull, and find the best way to stop. Its ratio of wins to pulls is the
    next price. That is Newton's method on a convex, piecewise linear profit, and so it ends.
    """
    price, rise = alpha / (alpha + beta), 1.0
    while rise > 1e-13:
        profit, pulls = np.zeros(depth + 1), np.zeros(depth + 1)  # by the number of wins
        for step in range(depth - 1, -1, -1):
            unit = 1 / (alpha + beta + step)
            for w in range(step + 1):
                mean = (alpha + w) * unit
                gain = mean - price + gamma * (mean * profit[w + 1] + (1 - mean) * profit[w])
                length = 1 + gamma * (mean * pulls[w + 1] + (1 - mean) * pulls[w])
                goes_on = (gain > 0) | (step == 0)
                profit[w], pulls[w] = gain * goes_on, length * goes_on
        rise = profit[0] / pulls[0]
        price += rise
    return price
