"""Find what the book's chapters define, so that a new chapter touches no file of the library.

``amplify_book`` has a subpackage for each chapter. In any of them, ``explorers.py`` adds to
``widgets``, ``diagrams.py`` to ``figures``, and ``claims.py`` and ``printed.py`` to ``claims``.
"""

from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from pkgutil import iter_modules
from types import ModuleType
from typing import Any


def module(name: str) -> ModuleType:
    """Import a part of the book's code, such as ``commands``."""
    return import_module(f"amplify_book.{name}")


def modules(file: str) -> Iterator[ModuleType]:
    """Import the module named ``file`` of each chapter that has one, in reading order."""
    for chapter in iter_modules(import_module("amplify_book").__path__):
        name = f"amplify_book.{chapter.name}.{file}"
        if chapter.ispkg and find_spec(name):
            yield import_module(name)


def offered(file: str) -> dict[str, Any]:
    """Return the public functions and classes that the chapters define in their ``file``."""
    return {
        name: value
        for found in modules(file)
        for name, value in vars(found).items()
        if not name.startswith("_") and getattr(value, "__module__", "") == found.__name__
    }


def look_up(toolkit: str, file: str, name: str) -> Any:
    """Return what is :func:`offered` under ``name``, for the ``__getattr__`` of a toolkit."""
    # Python's own tools ask every module for names such as __wrapped__.
    if not name.startswith("_") and name in offered(file):
        return offered(file)[name]
    raise AttributeError(f"module {toolkit!r} has no attribute {name!r}")
