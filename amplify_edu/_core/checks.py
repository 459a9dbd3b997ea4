"""Argument checks. Each returns a clean value or raises a ValueError naming the entry."""

import math
import numbers
from collections.abc import Iterator, Set
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import Bools, Floats, Ints

#: How far a distribution may sum from 1. It admits single precision.
SUM_TOLERANCE = 1e-6
#: The default limit on the estimated size of anything that the library builds.
MAX_BYTES = 2**30


def entry(name: str, index: Any) -> str:
    """Write an array entry as a user would: ``rewards[3, 1]``."""
    return f"{name}[{', '.join(str(int(i)) for i in index)}]" if len(index) else name


def _scalar(value: Any) -> Any:
    if isinstance(value, np.ma.MaskedArray) and value.mask.any():
        return value
    return value.item() if isinstance(value, np.generic | np.ndarray) and not value.ndim else value


def number(
    name: str,
    value: Any,
    *,
    at_least: float = -math.inf,
    above: float = -math.inf,
    at_most: float = math.inf,
    below: float = math.inf,
) -> float:
    """Return a finite real number within the given limits."""
    value = _scalar(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise ValueError(f"{name} is {value!r}; it must be a finite number")
    result = float(value)
    if not (at_least <= result <= at_most and above < result < below):
        limits = {"at least": at_least, "above": above, "at most": at_most, "below": below}
        rule = " and ".join(f"{word} {x:g}" for word, x in limits.items() if math.isfinite(x))
        raise ValueError(f"{name} is {value!r}; it must be {rule}")
    return result


def count(name: str, value: Any, *, at_least: int = 1, at_most: float = math.inf) -> int:
    """Return a whole number within the given limits."""
    if number(name, value, at_least=at_least, at_most=at_most) % 1:
        raise ValueError(f"{name} is {_scalar(value)!r}; it must be a whole number")
    return int(value)


def fraction(name: str, value: Any) -> float:
    """Return a number from 0 to 1."""
    return number(name, value, at_least=0, at_most=1)


def generator(seed: int | np.random.Generator | None) -> np.random.Generator:
    """Check a seed, and return its stream of random numbers. None gives a fresh one."""
    if not isinstance(seed, np.random.Generator | None):
        seed = count("seed", seed, at_least=0)
    return np.random.default_rng(seed)


def discount(gamma: Any) -> float:
    """Return a discount factor in [0, 1)."""
    return number("gamma", gamma, at_least=0, below=1)


def require(name: str, values: NDArray[Any], ok: Bools, rule: str) -> None:
    """Raise for the first entry of ``values`` at which ``ok`` is false."""
    if not ok.all():
        index = np.unravel_index(np.argmin(ok), ok.shape)
        raise ValueError(f"{entry(name, index)} is {values[index]:.10g}; it must be {rule}")


def reals(name: str, values: ArrayLike, shape: tuple[int | str, ...] | None = None) -> Floats:
    """Return a float copy, finite or not. In ``shape``, a word stands for any length but zero."""
    _require_unmasked(name, values)
    try:
        if np.iscomplexobj(values):
            raise TypeError
        result = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a rectangular array of real numbers") from None
    if shape is not None and not _has_shape(result, shape):
        wanted = f"{shape[0]}," if len(shape) == 1 else ", ".join(map(str, shape))
        raise ValueError(f"{name} has shape {result.shape}; it must be ({wanted})")
    return result


def _has_shape(values: Floats, shape: tuple[int | str, ...]) -> bool:
    return values.ndim == len(shape) and all(
        got > 0 if isinstance(wanted, str) else got == wanted
        for got, wanted in zip(values.shape, shape, strict=True)
    )


def _require_unmasked(name: str, values: Any, index: tuple[int, ...] = ()) -> None:
    """Raise for a masked entry, whose hidden value NumPy would otherwise use without a word."""
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        where = entry(name, (*index, *np.argwhere(np.ma.getmaskarray(values))[0]))
        raise ValueError(
            f"{where} is masked; say what it stands for with .filled(value). "
            "The reward of an infeasible action is -inf"
        )
    if isinstance(values, list | tuple):
        for i, item in enumerate(values):
            if not isinstance(item, float | int):
                _require_unmasked(name, item, (*index, i))


def array(name: str, values: ArrayLike, shape: tuple[int | str, ...] | None = None) -> Floats:
    """Return a finite float copy, of a ``shape`` as in :func:`reals`."""
    result = reals(name, values, shape)
    require(name, result, np.isfinite(result), "a finite number")
    return result


def choices(name: str, values: Any) -> Floats:
    """Return the distinct numbers of any collection, a set too, in rising order."""
    listed = list(values) if isinstance(values, Set | Iterator) else values
    return np.unique(array(name, listed))


def box(low: Any, high: Any) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Return the two corners of a box."""
    bottom = array("low", low, ("coordinates",))
    top = array("high", high, bottom.shape)
    require("high", top, top > bottom, "above low")
    return tuple(bottom.tolist()), tuple(top.tolist())


def nonnegative(name: str, values: ArrayLike, shape: tuple[int | str, ...] | None = None) -> Floats:
    """Return a finite float copy whose entries are at least 0."""
    result = array(name, values, shape)
    require(name, result, result >= 0, "at least 0")
    return result


def probabilities(name: str, values: ArrayLike, shape: tuple[int | str, ...] | None) -> Floats:
    """Return a float copy whose entries lie between 0 and 1."""
    result = array(name, values, shape)
    require(name, result, (result >= 0) & (result <= 1), "a probability")
    return result


def indices(name: str, values: ArrayLike, shape: tuple[int | str, ...] | None, size: int) -> Ints:
    """Return an integer copy whose entries lie in ``range(size)``."""
    result = array(name, values, shape)
    ok = (result % 1 == 0) & (result >= 0) & (result < size)
    require(name, result, ok, f"a whole number from 0 to {size - 1}")
    return result.astype(np.int64)


def rounds_to_one(row: Floats) -> bool:
    """Say whether ``row`` is a distribution typed to three decimals or a few more, as .333 is."""
    typed = np.allclose(row, row.round(6), rtol=1e-7, atol=0)
    allowed = 5e-4 * min(int(np.count_nonzero(row)), 10)
    return bool(typed and abs(row.sum() - 1) <= allowed + 1e-7)


def distributions(
    name: str, values: ArrayLike, shape: tuple[int | str, ...], *, axes: int = 1
) -> Floats:
    """Return a copy whose last ``axes`` axes hold distributions, rescaled to sum to 1."""
    result = array(name, values, shape)
    require(name, result, result >= 0, "a probability")
    sums = result.sum(axis=tuple(range(-axes, 0)), keepdims=True)
    off = np.abs(sums.reshape(result.shape[:-axes]) - 1) > SUM_TOLERANCE
    for index in map(tuple, np.argwhere(off)):
        if not rounds_to_one(result[index]):
            raise ValueError(f"{entry(name, index)} sums to {result[index].sum():.10g}, not 1")
    result /= sums
    return result


def as_distributions(name: str, values: Any, shape: tuple[int, ...]) -> Floats:
    """Accept distributions over the last axis of ``shape``, or actions in their place."""
    if array(name, values).ndim >= len(shape):
        return distributions(name, values, shape)
    return 1.0 * (indices(name, values, shape[:-1], shape[-1])[..., None] == np.arange(shape[-1]))


def float_or_array(values: Any) -> Any:
    """Return a Python float for a scalar, and an array as it is."""
    return float(values) if np.ndim(values) == 0 else values


def instance(name: str, value: Any, *kinds: type) -> None:
    """Raise unless ``value`` is of one of these kinds."""
    if not isinstance(value, kinds):
        names = " or ".join(kind.__name__ for kind in kinds)
        raise ValueError(f"{name} must be of type {names}, not {type(value).__name__}")


def fits(what: str, size: float, cure: str, max_bytes: float = MAX_BYTES) -> None:
    """Refuse to build something whose estimated size in bytes is past the limit."""
    if size > max_bytes:
        raise ValueError(
            f"{what} would take about {_bytes(size)}, past the limit of {_bytes(max_bytes)}; {cure}"
        )


def _bytes(size: float) -> str:
    for unit in ("bytes", "KiB", "MiB", "GiB"):
        if size < 1000:
            return f"{size:.3g} {unit}"
        size /= 1024
    return f"{size:.3g} TiB"
