"""The book's numbered results and equations, and the links to them.

A result is a heading, ``### Theorem 4.2. The cost of holding``, and an equation has a tag,
``\\tag{4.1}``. The prose names them as "Theorem 4.2" and "Equation 4.1", and :func:`linked` makes
each such mention a link.
"""

import json
import re

KINDS = "Theorem|Lemma|Proposition|Corollary|Definition|Assumption|Example"
NUMBER = r"\d+[bcd]?\.\d+"
RESULT = re.compile(rf"^### ((?:{KINDS}) ({NUMBER}))\. (.+)$", re.M)
TAG = re.compile(rf"\\tag\{{({NUMBER})\}}")
MENTION = re.compile(rf"\b(?:{KINDS}|Equation) {NUMBER}(?!\.?\d)")
#: A heading, a fold's title, a comment or a link is taken whole, so that no link is put inside it.
PIECE = re.compile(
    rf"\[(?P<linked>{MENTION.pattern})\]\([^)]*\)"
    r"|^#+ [^\n]*|<summary>.*?</summary>|<!--.*?-->|\[[^\[\]]*\]\([^)]*\)|\$\$.*?\$\$"
    rf"|(?P<bare>{MENTION.pattern})",
    re.M | re.S,
)


def places(folder):
    """Map "Theorem 4.2" and "Equation 4.1" to the heading under which each stands."""
    found = {}
    for path in sorted(folder.glob("*.ipynb")):
        cells = json.loads(path.read_bytes())["cells"]
        prose = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
        for line in "\n".join(prose).splitlines():
            if heading := re.match(r"#+ (.*)", line):
                place = f"{path.name}#{heading[1].replace(' ', '-')}"
            if result := RESULT.match(line):
                found[result[1]] = place
            found |= {f"Equation {number}": place for number in TAG.findall(line)}
    return found


def linked(markdown, places):
    """Link each mention to its place. One that has none is left as plain text."""

    def link(piece):
        if not (name := piece["linked"] or piece["bare"]):
            return piece[0]
        return f"[{name}]({places[name]})" if name in places else name

    return PIECE.sub(link, markdown)
