"""Tie the numbers in a chapter's prose to the cells that compute them.

A Markdown cell ends with a comment, which no reader sees. Each line quotes the prose, and gives
an expression in the chapter's variables:

    <!-- numbers
    4.7: np.median(held.action_gap / single.action_gap)
    3.0%: 1 - held.v[middle] / single.v[middle]
    about doubles: 1.7 < ratio < 2.4
    0.01: given
    -->

A number must be its expression, rounded. A phrase must be true. ``given`` marks an input that
nothing computes, such as that of a question. An expression is tried where its cell stands, and
again after the next code cell, since prose may come before what it describes.
"""

import re
from typing import NamedTuple

import numbering

COMMENT = re.compile(r"\s*<!-- numbers\n(.*?)\n?-->", re.S)
DECIMAL = re.compile(r"(?<![\w.])\d*\.\d+(?!\.?\d)")
QUOTED_NUMBER = re.compile(r"(-?\d[\d,]*(?:\.(\d+))?)(%?)")
#: What has a point in it, and is no quantity.
NAME = re.compile(
    r"\]\([^)]*\)|\\tag\{.*?\}|arXiv[: ][\d.]+"
    r"|(?:Sections?|Appendix|Python|Gymnasium) [A-Z\d.]+(?: (?:and|to) [\d.]+)?"
    rf"|{numbering.MENTION.pattern}"
)


class Tie(NamedTuple):
    quote: str
    expression: str


def prose(markdown):
    """What the reader sees of a cell."""
    return COMMENT.sub("", markdown)


def ties_of(markdown):
    lines = "\n".join(COMMENT.findall(markdown)).splitlines()
    return [Tie(*line.partition(": ")[::2]) for line in lines if line.strip()]


def decimals(markdown):
    return DECIMAL.findall(NAME.sub("", prose(markdown)))


def loose_ends(markdown):
    """List the decimals that have no tie, and the ties that quote nothing."""
    ties = ties_of(markdown)
    numbers = [tie.quote for tie in ties if QUOTED_NUMBER.fullmatch(tie.quote)]
    tied = set(DECIMAL.findall(" ".join(numbers)))
    shown = prose(markdown).replace("\\%", "%").replace("{,}", ",").replace("−", "-")
    return [f"{x} has no tie" for x in decimals(markdown) if x not in tied] + [
        f"{quote!r} is not in the prose"
        for quote, _ in ties
        if not re.search(rf"(?<![\d.]){re.escape(quote)}(?!\.?\d)", shown)
    ]


def disagreement(tie, reply):
    """Say how a kernel's value for a tie differs from the prose, if it does."""
    if reply["status"] != "ok":
        return f"{reply['ename']}: {reply['evalue']}"
    value = reply["data"]["text/plain"]
    if not (number := QUOTED_NUMBER.fullmatch(tie.quote)):
        return None if value == "True" else f"it is {value}"
    digits, places, percent = number.groups("")
    if value in ("True", "False"):
        return "a number needs a number, and not a condition"
    computed = float(value) * (100 if percent else 1)
    agrees = abs(computed - float(digits.replace(",", ""))) <= 0.5001 * 10.0 ** -len(places)
    return None if agrees else f"it is {computed:.8g}{percent}"


def broken(ties, execute):
    """Evaluate ties in a kernel, and map each that fails to the reason.

    ``execute`` is a blocking kernel client's ``execute_interactive``.
    """
    ties = [tie for tie in ties if tie.expression != "given"]
    if not ties:
        return {}
    plain = "__import__('numpy').asarray({}).item()"
    asked = {str(i): plain.format(f"({tie.expression})") for i, tie in enumerate(ties)}
    reply = execute("", silent=True, user_expressions=asked, output_hook=lambda message: None)
    replies = reply["content"]["user_expressions"]
    found = {tie: disagreement(tie, replies[str(i)]) for i, tie in enumerate(ties)}
    return {tie: reason for tie, reason in found.items() if reason}


class Checker:
    """Follow a notebook's run. Call ``before`` and ``after`` around each of its code cells."""

    def __init__(self, cells):
        #: Entry i has the ties between code cells i - 1 and i.
        self.stretches = [[]]
        for cell in cells:
            if cell["cell_type"] == "code":
                self.stretches.append([])
            else:
                self.stretches[-1] += ties_of("".join(cell["source"]))
        self.waiting = {}

    def before(self, number, execute):
        self.waiting = broken(self.stretches[number], execute)

    def after(self, number, execute):
        """Return a line for each tie that is broken for good."""
        found = {
            tie: reason if self.waiting[tie].startswith("NameError") else self.waiting[tie]
            for tie, reason in broken(self.waiting, execute).items()
        }
        if number == len(self.stretches) - 2:
            found |= broken(self.stretches[-1], execute)
        return [f"{tie.quote}: {tie.expression}  <- {reason}" for tie, reason in found.items()]
