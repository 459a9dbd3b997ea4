"""The many forms in which a right answer may come, and how to print one for a learner."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from .._core import Floats


def as_numbers(item: Any) -> Floats | None:
    """Return an array of real numbers, or None if the item cannot be read as one."""
    if sparse.issparse(item):
        item = item.toarray()
    elif isinstance(item, Mapping) and set(item) == set(range(len(item))):
        item = [item[i] for i in range(len(item))]
    try:
        numbers = np.array(item, dtype=complex)  # scipy's lambertw returns complex numbers
    except (TypeError, ValueError, OverflowError):
        return None
    return None if (np.abs(numbers.imag) > 1e-12).any() else numbers.real.copy()


def comparable(item: Any) -> Any:
    """Turn containers into lists and words into lower case, so that == compares the content."""
    if isinstance(item, np.ndarray | np.generic):
        item = item.tolist()
    if isinstance(item, str):
        return item.strip().casefold()
    if isinstance(item, list | tuple | set | frozenset | range):
        return [comparable(x) for x in item]
    return item


def shape_in_words(shape: tuple[int | None, ...]) -> str:
    """Describe a shape, in which None stands for any length."""
    sizes = " x ".join("n" if size is None else str(size) for size in shape)
    return f"an array of {sizes} numbers" if shape else "a number"


def show(item: Any) -> str:
    """Print a value briefly, without NumPy's type names."""
    if isinstance(item, np.ndarray | np.generic):
        item = np.asarray(item)
        digits: Any = {"float_kind": "{:.8g}".format}
        text = np.array2string(item, separator=", ", threshold=60, formatter=digits)
        text = text.replace("\n\n", "\n")
    elif type(item) in (list, tuple) and any(isinstance(x, np.generic) for x in item):
        text = repr([x.item() if isinstance(x, np.generic) else x for x in item])
    else:
        text = f"{item:.8g}" if isinstance(item, float) else repr(item)
    return text if len(text) <= 900 else text[:900] + " ..."


def labeled(label: str, text: str) -> str:
    """Put a label before a text, and keep the text's lines aligned."""
    return label + textwrap.indent(text, " " * len(label)).lstrip()
