"""The ``verify`` command."""

import argparse
import json
from typing import Any

from amplify_edu.claims import NEAR, CheckResult, verify


def add_command(subparsers: Any) -> None:
    """Add ``verify`` to the commands of ``amplify-edu``."""
    summary = "check every statement that the book teaches"
    command = subparsers.add_parser("verify", help=summary, description=summary)
    command.add_argument("ids", metavar="ID", nargs="*", help="only these claims, in detail")
    command.add_argument("--json", action="store_true", help="print JSON instead of a table")
    command.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    results = verify(args.ids or None)
    failed = [result for result in results if not result.ok]
    if args.json:
        print(json.dumps([_as_data(result) for result in results], indent=1))
        return int(bool(failed))
    from amplify_edu.figures import table  # it loads matplotlib, which no other command needs

    print(table(["claim", "status", "chapter", "    cases", "check"], map(_row, results)))
    for result in results if args.ids else failed:
        print(f"\n{result.claim.statement}\n{result!r}")
    print(f"\n{len(results) - len(failed)} of {len(results)} claims check out")
    if any(c.loose for result in results for c in result.comparisons):
        print(f"A case is near a bound when the smaller side is at least {NEAR:.0%} of the larger.")
    return int(bool(failed))


def _as_data(result: CheckResult) -> dict[str, Any]:
    about = "id", "source", "name", "statement", "status", "chapter", "erratum"
    measures = "refutes", "ok", "nearness", "loose", "vacuous"
    comparisons = [
        {"text": str(c)} | {key: getattr(c, key) for key in measures} for c in result.comparisons
    ]
    found = {"ok": result.ok, "comparisons": comparisons, "error": result.error}
    return {key: getattr(result.claim, key) for key in about} | found


def _row(result: CheckResult) -> list[str]:
    claim, cases = result.claim, sum(c.left.size for c in result.comparisons)
    return [claim.id, claim.status, claim.chapter, f"{cases:9,}", _verdict(result)]


def _verdict(result: CheckResult) -> str:
    if not result.ok:
        return "FAILED"
    remarks = ["ok"]
    if result.claim.status == "counterexample":
        remarks = ["ok, and the paper's finding does not reproduce"]
    elif result.claim.status != "own" and any(c.refutes for c in result.comparisons):
        remarks = ["ok, and the printed form fails"]
    bounds = [c for c in result.comparisons if c.nearness is not None]
    if loose := sum(c.loose for c in bounds):
        which = "its bound" if loose == len(bounds) else f"{loose} of its {len(bounds)} bounds"
        remarks.append(f"no case comes near {which}")
    if any(c.vacuous for c in result.comparisons):
        remarks.append("a bound is above the trivial one")
    return "; ".join(remarks)
