"""A learner's own copy of the book. Nothing that they changed is ever overwritten.

The workspace's ``.amplify-edu.json`` (format 1) has two SHA-256 hashes for each notebook:
``copied``, the version put under that name, and ``offered``, the newest version handed over in
any form. A file that still matches ``copied`` is untouched, and only such a file is replaced.
"""

import hashlib
import json
import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

MANIFEST = ".amplify-edu.json"
FORMAT = 1


@dataclass
class Changes:
    """What :func:`init` did, as paths relative to the workspace."""

    added: list[str] = field(default_factory=list)
    refreshed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    #: For a kept file, where the book's new version went.
    beside: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        lines = []
        if self.added:
            noun = "notebook" if len(self.added) == 1 else "notebooks"
            lines.append(f"added {len(self.added)} {noun}")
        lines += [f"refreshed {name}, which you had not changed" for name in self.refreshed]
        for name in self.kept:
            newer = (
                f"; the book's new version is {self.beside[name]}" if name in self.beside else ""
            )
            lines.append(f"kept your {name}{newer}")
        return "\n".join(lines) or "everything is up to date"


def init(workspace: Path, *, book: Path) -> Changes:
    """Copy the chapters and the student exercises into ``workspace``, or bring them up to date."""
    sources = [*sorted(book.glob("chapters/*.ipynb")), *sorted(book.glob("exercises/*.ipynb"))]
    if not sources:
        raise ValueError(f"{book} holds no chapters; install amplify-edu again")
    for folder in (workspace, workspace / "chapters", workspace / "exercises"):
        if os.path.lexists(folder) and not folder.is_dir():
            raise ValueError(f"{folder} is not a folder; move it, or choose another workspace")
    known, changes = _read_manifest(workspace / MANIFEST), Changes()
    before = json.dumps(known)
    for source in sources:
        name, content = source.relative_to(book).as_posix(), source.read_bytes()
        target, newest, record = workspace / name, _hash(content), known.get(name, {})
        present = _hash(target.read_bytes()) if target.is_file() else None
        if not os.path.lexists(target):
            _write(target, content)
            changes.added.append(name)
        elif present and present == record.get("copied") != newest and not target.is_symlink():
            _write(target, content)
            changes.refreshed.append(name)
        elif present != newest:
            changes.kept.append(name)
            copy = target.with_name(f"{target.stem}.new-{newest[:6]}.ipynb")
            if record.get("offered") != newest and not os.path.lexists(copy):
                _write(copy, content)
                changes.beside[name] = copy.relative_to(workspace).as_posix()
            known[name] = {**record, "offered": newest}
            continue
        known[name] = {"copied": newest, "offered": newest}
    if json.dumps(known) != before:
        _write(
            workspace / MANIFEST, json.dumps({"format": FORMAT, "files": known}, indent=1).encode()
        )
    return changes


def _hash(content: bytes) -> str:
    # Git on Windows changes line endings, which is no change by the learner.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _read_manifest(path: Path) -> dict[str, dict[str, str]]:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] <= FORMAT:
            return {name: dict(record) for name, record in stored["files"].items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}  # without a record, every file that differs counts as the learner's
    raise ValueError(f"{path.parent} was made by a newer amplify-edu; upgrade to open it")


def _write(path: Path, content: bytes) -> None:
    """Write all of a file or none of it, so that a cut-off copy never passes for an edit."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".amplify-") as scratch:
        draft = Path(scratch, path.name)
        draft.write_bytes(content)
        draft.replace(path)
