"""The `release` and `grade` commands. The work is imported only when a command runs."""

import argparse
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from amplify_edu.course import source

_NAME = "an assignment of the book, such as 01-choc-kale, or the path of a source notebook"
_ROSTER = "the class list; a Canvas gradebook export or a Moodle worksheet comes back filled in"
_MARKS = "files of marks, such as those saved from written.html; give any number"
_UNCONFINED = "let the students' code read and write whatever you can, and use the network"


def add_commands(subparsers: Any) -> None:
    """Add `release` and `grade` to the command line."""
    release = subparsers.add_parser(
        "release",
        help="write the student notebook of an assignment",
        description="Write an assignment without its solutions and hidden checks.",
    )
    add = release.add_argument
    add("source", metavar="SOURCE", help=f"{_NAME}, or a folder of assignments")
    add("--out", metavar="DIR", type=Path, required=True, help="where to write it")
    add("--gradescope", action="store_true", help="also write autograder.zip, for Gradescope")
    release.set_defaults(run=_release)

    grade = subparsers.add_parser(
        "grade",
        help="grade a folder or a zip of submissions",
        description="Grade a download from Canvas, Moodle, Blackboard or nbgrader. Run it again "
        "to resume, or to take in marks or late work. Each submission runs confined to a folder.",
    )
    add = grade.add_argument
    add("name", metavar="NAME", help=_NAME)
    add("submissions", metavar="SUBMISSIONS", type=Path, help="a folder or a zip")
    add("--out", metavar="DIR", type=Path, required=True, help="where grades and feedback go")
    add("--roster", metavar="FILE", type=Path, help=_ROSTER)
    add("--marks", metavar="FILE", type=Path, nargs="+", action="extend", default=[], help=_MARKS)
    add("--late-penalty", metavar="P", help="what late work loses: points, or a share such as 10%%")
    add("--column", metavar="TITLE", help="this assignment's title in the Canvas export")
    add("--jobs", metavar="N", type=int, help="submissions at a time (default: one for each core)")
    for flag, unit, default, meaning in [
        ("--timeout", "SECONDS", 30, "time for one cell or check"),
        ("--memory", "MIB", 2048, "memory for one submission"),
        ("--max-size", "MIB", 25, "size of one file"),
    ]:
        add(flag, metavar=unit, type=float, default=default, help=f"{meaning} (default: {default})")
    add("--unconfined", action="store_true", help=_UNCONFINED)
    grade.set_defaults(run=_grade)


def _require_teach(command: str) -> None:
    if absent := [name for name in ("nbgrader", "cattrs") if find_spec(name) is None]:
        raise ValueError(
            f"`{command}` needs {', '.join(absent)}; install amplify-edu with its teach extra, "
            'for example with pip install ".[teach]" in a checkout'
        )


def _find(name: str, *, just_one: bool) -> list[Path]:
    """Find the sources meant by a name in the book, a notebook, or a folder."""
    path, book = Path(name), source.built_in()
    if name in book:  # before the path: a folder of submissions often has this name too
        return [book[name]]
    if path.is_file():
        return [path]
    found = sorted(path.glob("*.ipynb")) or sorted(path.glob("[!.]*/*.ipynb"))
    if not found:
        raise ValueError(
            f"there is no assignment {name!r}; give the path of a source notebook, "
            f"or one of {', '.join(book)}"
        )
    if just_one and found[1:]:
        raise ValueError(f"{name} holds {len(found)} notebooks; name one, such as {found[0]}")
    return found


def _release(args: argparse.Namespace) -> int:
    _require_teach("release")
    from .gradescope import write_autograder
    from .release import release

    for path in _find(args.source, just_one=args.gradescope):
        assignment = source.read(path)
        handout = release(assignment, args.out)
        print(f"Wrote {handout}")
        if args.gradescope:
            write_autograder(assignment, handout)
    return 0


def _grade(args: argparse.Namespace) -> int:
    _require_teach("grade")
    from .grade import grade

    for name in ("jobs", "timeout", "memory", "max_size"):
        value = getattr(args, name)
        if value is not None and not 0 < value <= 10**6:
            flag = name.replace("_", "-")
            raise ValueError(f"--{flag} is {value:g}; it must be above 0, and at most a million")
    (path,) = _find(args.name, just_one=True)
    return grade(source.read(path), args)
