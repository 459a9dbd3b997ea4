"""Measure a chapter as its reader meets it."""

import json
import re

import ties

FOLD = re.compile(r"<details>.*?</details>", re.S)
FORMULA = re.compile(r"\$\$.*?\$\$|\$.*?\$", re.S)
CITATION = re.compile(r"\[([^\[\]]+)\]\(17-bibliography\.ipynb#([^)]+)\)")
DIAGRAMS = "flow|agent_loop|hold_timeline|shared_bucket|diagram|history_tree|string_task"
SOURCES = "## Where this comes from"


def cells(path, kind=None):
    notebook = json.loads(path.read_text(encoding="utf-8"))
    return [cell for cell in notebook["cells"] if kind in (None, cell["cell_type"])]


def source(cell):
    """What a reader is shown of a cell's text."""
    whole = "".join(cell["source"])
    return ties.prose(whole) if cell["cell_type"] == "markdown" else whole


def is_collapsed(cell):
    return "hide-input" in cell["metadata"].get("tags", [])


def text(path, kind):
    return "\n".join(map(source, cells(path, kind)))


def main_line(path):
    return text(path, "markdown").partition("\n## Appendix")[0]


def words(markdown):
    """Count the words outside folds. A formula counts as one."""
    plain = FORMULA.sub("x", re.sub(r"\]\([^)]*\)", "", FOLD.sub("", markdown)))
    return sum(bool(re.search(r"\w", word)) for word in plain.split())


def diagrams(path):
    return re.findall(rf"figures\.({DIAGRAMS})\(", text(path, "code"))


def questions(path):
    """The cells that ask a question and fold its answer."""
    asked = (source(cell) for cell in cells(path, "markdown"))
    return [cell for cell in asked if "**Question.**" in cell and FOLD.search(cell)]


def sources(path):
    """The works that are cited under "Where this comes from"."""
    section = text(path, "markdown").partition(SOURCES)[2].partition("\n## ")[0]
    return {label for label, _ in CITATION.findall(section)}


def slides(path):
    """The cells of each slide."""
    deck = []
    for cell in cells(path):
        tags = cell["metadata"].get("tags", [])
        if "slide" in tags:
            deck.append([cell])
        elif "slide-more" in tags:
            assert deck, "a cell tagged slide-more stands before the first slide"
            deck[-1].append(cell)
    return deck


def slide_lines(slide):
    """Estimate how many lines of text a slide is tall, with its code and its folds hidden."""
    lines = 0
    for cell in slide:
        if cell["cell_type"] == "markdown":
            shown = FOLD.sub("fold", source(cell))
            lines += 1.5 * shown.count("$$") / 2
            lines += sum(1 + words(line) // 15 for line in shown.splitlines() if words(line))
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            plain = "".join(output.get("text") or data.get("text/plain", ""))
            rows = sum(1 + len(line) // 90 for line in plain.splitlines())
            lines += 10 if "image/png" in data else rows
    return lines
