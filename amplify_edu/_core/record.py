"""The base of every result: a frozen dataclass of read-only arrays with a short repr."""

from dataclasses import dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

import numpy as np

Class = TypeVar("Class")


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def frozen(kind: type[Class]) -> type[Class]:
    """Make a dataclass that cannot be changed, equals only itself, and keeps its own repr."""
    return dataclass(kind, frozen=True, eq=False, repr=False)


@frozen
class Record:
    """Subclass with ``@frozen``. The repr leaves out the private fields."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)

    def __repr__(self) -> str:
        names = (x.name for x in fields(self) if x.repr and not x.name.startswith("_"))
        shown = (f"{name}={_brief(getattr(self, name))}" for name in names)
        return f"{type(self).__name__}({', '.join(shown)})"


def _brief(value: Any) -> str:
    if isinstance(value, np.ndarray):
        if value.size > 8:
            return f"<{' x '.join(map(str, value.shape))} array>"
        value = value.tolist()
    if isinstance(value, list):
        return f"[{', '.join(map(_brief, value))}]"
    return f"{value:.6g}" if isinstance(value, float) else repr(value)
