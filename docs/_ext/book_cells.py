"""A chapter's cells as plain HTML, from which the PDF and the slides are both made."""

import base64
import io
import json
import re
from html import escape
from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup
from docutils.nodes import make_id
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from PIL import Image

Cell = dict[str, Any]

CHAPTERS = Path(__file__).resolve().parents[2] / "chapters"
MARKDOWN = MarkdownIt().enable("table").use(dollarmath_plugin, double_inline=True)
#: A formula is a span that holds its TeX. The parser has three kinds.
for kind, style in [("inline", "inline"), ("inline_double", "display"), ("block", "display")]:
    MARKDOWN.renderer.rules[f"math_{kind}"] = lambda tokens, i, *_, style=style: (
        f'<span class="math {style}">{escape(tokens[i].content.strip())}</span>'
    )
#: What a Markdown cell says to the tests alone.
COMMENT = re.compile(r"\s*<!--.*?-->", re.S)
#: How the heading of a numbered result begins, and all that a link to a result or an equation says.
NUMBERED = re.compile(r"[A-Z][a-z]+ \d+[a-z]?\.\d+")
TAG = re.compile(r"\\tag\{(.*?)\}")


def chapters() -> list[Path]:
    return sorted(CHAPTERS.glob("*.ipynb"))


def cells_of(chapter: Path) -> list[Cell]:
    cells = json.loads(chapter.read_bytes())["cells"]
    return [cell | {"source": shown_source(cell)} for cell in cells]


def shown_source(cell: Cell) -> str:
    source = "".join(cell["source"])
    return COMMENT.sub("", source) if cell["cell_type"] == "markdown" else source


def tags_of(cell: Cell) -> list[str]:
    return cell["metadata"].get("tags", [])


def anchor_of(link_text: str, heading: str) -> str:
    """Name the place that a link means. In JupyterLab it can reach only an equation's heading."""
    is_equation = link_text.startswith("Equation") and NUMBERED.fullmatch(link_text)
    return make_id(link_text if is_equation else heading)


def parse(html: str) -> BeautifulSoup:
    return BeautifulSoup(html, "html.parser")


def prose(cell: Cell) -> str:
    return MARKDOWN.render(cell["source"])


def title_of(chapter: Path) -> str:
    return parse(prose(cells_of(chapter)[0])).h1.get_text()


def outputs(cell: Cell) -> str:
    return "\n".join(map(output_html, cell["outputs"]))


def output_html(output: dict[str, Any]) -> str:
    """Take the richest form that needs no kernel. A picture travels inside its tag."""
    forms = output.get("data") or {"text/plain": output["text"]}
    text = {kind: "".join(form) for kind, form in forms.items()}
    if "image/png" in text:
        return picture_html(text["image/png"].strip(), output["metadata"]["image/png"])
    if "text/markdown" in text:
        return f'<div class="result">{MARKDOWN.render(text["text/markdown"])}</div>'
    if "text/html" in text:
        return f'<div class="result">{text["text/html"]}</div>'
    return f'<pre class="printed">{escape(text["text/plain"].rstrip())}</pre>'


def picture_html(png: str, about: dict[str, Any]) -> str:
    width = about.get("width") or Image.open(io.BytesIO(base64.b64decode(png))).width
    return f'<img src="data:image/png;base64,{png}" alt="{escape(about["alt"])}" width="{width}">'


def is_external(link: str) -> bool:
    return re.match(r"[a-z]+:", link) is not None
