"""The commands of ``amplify-edu`` that serve the book: ``lab``, ``init`` and ``verify``."""

import argparse
import subprocess
import sys
from pathlib import Path
from typing import Any

from . import lab, verify, workspace

DEFAULT_WORKSPACE = "amplify-course"


def add_commands(subparsers: Any, book: Path) -> None:
    """Add the three commands. The folder ``book`` holds ``chapters/`` and ``exercises/``."""
    for name, run, summary in [
        ("lab", _lab, "run init, then open JupyterLab; flags after DIR go to JupyterLab"),
        ("init", _init, "copy the chapters and exercises into DIR, keeping what you changed"),
    ]:
        command = subparsers.add_parser(name, help=summary, description=summary)
        where = f"your workspace (default: {DEFAULT_WORKSPACE})"
        command.add_argument(
            "dir", metavar="DIR", nargs="?", type=Path, default=DEFAULT_WORKSPACE, help=where
        )
        command.set_defaults(run=run, book=book)
    verify.add_command(subparsers)


def _init(args: argparse.Namespace) -> int:
    changes = workspace.init(args.dir.expanduser(), book=args.book)
    print(f"Your workspace is {args.dir.expanduser().resolve()}\n{changes}", flush=True)
    return 0


def _lab(args: argparse.Namespace) -> int:
    _init(args)
    # A second process fills numba's cache while the learner reads.
    warm_up = [sys.executable, "-P", "-m", "amplify_book.warm_up"]
    with subprocess.Popen(warm_up, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            lab.launch(args.dir.expanduser(), args.flags)
        finally:
            process.terminate()
    return 0
