"""The code of one of the book's explorers, with all that it needs to run in a cell of its own.

Helpers are followed through ``from amplify_book.CHAPTER.MODULE import NAME``, so the book's modules
import each other in that form.
"""

import ast
import inspect
import re
import symtable
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any


def source(explorer: Callable[..., Any]) -> str:
    """Do the work of ``widgets.source``."""
    if not inspect.isfunction(explorer) or not explorer.__module__.startswith("amplify_book."):
        raise ValueError(f"explorer is {explorer!r}; name one of the book's, as in widgets.diet")
    imports: dict[str, set[str]] = defaultdict(set)  # under the words that precede the names
    definitions: list[str] = []  # each after those that it needs
    seen = set()

    def add(module: str, name: str) -> None:
        """Add the statement that gives ``name`` its value in ``module``. A builtin has none."""
        for node, text, scope in _statements(module):
            if name not in scope.get_identifiers() or not scope.lookup(name).is_local():
                continue
            if isinstance(node, ast.Import):
                imports[text] = set()
            elif isinstance(node, ast.ImportFrom):
                origin = str(node.module)
                alias = next(x for x in node.names if (x.asname or x.name) == name)
                if re.match(r"amplify_book\.\w+\.", origin):
                    add(origin, name)
                else:
                    imports[f"from {origin} import "].add(ast.unparse(alias))
            elif text not in seen:
                seen.add(text)
                for other in _globals_read(scope):
                    add(module, other)
                definitions.append(text)

    add(explorer.__module__, explorer.__name__)
    lines = sorted(start + ", ".join(sorted(names)) for start, names in imports.items())
    return "\n\n\n".join(["\n".join(lines), *definitions, f"{explorer.__name__}()"])


@cache
def _statements(module: str) -> list[tuple[ast.stmt, str, symtable.SymbolTable]]:
    """List a module's statements, each with its text, comments included, and its names."""
    code, start, found = inspect.getsource(import_module(module)), 0, []
    for node in ast.parse(code).body:
        text = "\n".join(code.split("\n")[start : node.end_lineno]).strip()
        found.append((node, text, symtable.symtable(text, module, "exec")))
        start = node.end_lineno or 0
    return found


def _globals_read(scope: symtable.SymbolTable) -> list[str]:
    """List the global names that a scope, or any function inside it, reads."""
    own = [x.get_name() for x in scope.get_symbols() if x.is_global() and x.is_referenced()]
    return own + [name for inner in scope.get_children() for name in _globals_read(inner)]
