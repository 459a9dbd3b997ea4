"""How far ERM's regret on the lower bound varies from one sample to the next."""

import math


def regret_std(horizon: int, size: int) -> float:
    """The standard deviation of half the missing mass, in ``size`` draws from 2^T strings."""
    k = 2**horizon
    u = math.exp(size * math.log1p(-1 / k))
    # Two strings are both unseen with chance u² (1 + excess); expm1 avoids a cancellation.
    excess = math.expm1(size * math.log1p(-1 / (k - 1) ** 2)) if k > 2 else -1.0
    return math.sqrt(max(u * (1 - u) + (k - 1) * u * u * excess, 0) / k) / 2
