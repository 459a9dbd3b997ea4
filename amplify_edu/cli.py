"""The ``amplify-edu`` command. Its exit status is 1 for a failed check and 2 for bad input."""

import argparse
import io
import sys
from collections.abc import Sequence

from amplify_grader import commands

from . import __version__
from ._core import book
from .advice import command as diagnose
from .course.book import book_root


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="amplify-edu", description="An executable textbook in reinforcement learning."
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    book.module("commands").add_commands(subparsers, book_root())
    diagnose.add_command(subparsers)
    commands.add_commands(subparsers)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    words, flags = list(sys.argv[1:] if argv is None else argv), []
    if words[:1] == ["lab"] and not {"-h", "--help"} & set(words):
        ours = 2 if words[1:] and not words[1].startswith("-") else 1
        words, flags = words[:ours], words[ours:]
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a console that has no γ still gets the rest
            stream.reconfigure(errors="backslashreplace")
    args = _parser().parse_args(words, argparse.Namespace(flags=flags))
    try:
        return int(args.run(args))
    except (ValueError, OSError) as error:
        print(f"amplify-edu: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("amplify-edu: interrupted", file=sys.stderr)
        return 130
