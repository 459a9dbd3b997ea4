"""Put the chapters and the exercises on the site.

Sphinx reads only what is under docs/, so the notebooks are copied there for the length of a build.
"""

import base64
import hashlib
import json
import re
import shutil
from html import escape
from pathlib import Path

import book_cells
from docutils import nodes
from sphinx.application import Sphinx

DOCS = Path(__file__).resolve().parents[1]
FOLDERS = ("chapters", "exercises")


def copy_in(app: Sphinx) -> None:
    remove_copies(app)
    for folder in FOLDERS:
        (DOCS / folder).mkdir()
        for notebook in (DOCS.parent / folder).glob("*.ipynb"):
            shutil.copy2(notebook, DOCS / folder)
    for chapter in book_cells.chapters():
        copy = DOCS / "chapters" / chapter.name
        uncommented = json.loads(copy.read_bytes()) | {"cells": book_cells.cells_of(copy)}
        copy.write_text(json.dumps(uncommented, indent=1, ensure_ascii=False), encoding="utf-8")
        shutil.copystat(chapter, copy)  # Sphinx reads a page again only if it is newer
    # myst-nb would unpack the pictures beside the output folder, among the manual's pages.
    unpacked = str(Path(app.doctreedir, "outputs"))
    app.env.mystnb_config = app.env.mystnb_config.copy(output_folder=unpacked)


def remove_copies(app: Sphinx, error: Exception | None = None) -> None:
    for folder in FOLDERS:
        shutil.rmtree(DOCS / folder, ignore_errors=True)


def adapt_links(app: Sphinx, name: str, source: list[str]) -> None:
    """Links are written for the repository and for JupyterLab, whose anchors keep their case."""
    if "/" in name:
        text = source[0].replace("](../docs/", "](../")
    else:
        text = re.sub(r"\]\(\.\./((?:chapters|exercises)/[\w-]+\.ipynb)", r"](\1", source[0])
    source[0] = re.sub(
        r"(?<=\.ipynb#)[^)\s]+(?=\))", lambda anchor: re.sub(r"[^\w-]", "", anchor[0].lower()), text
    )


def describe_pictures(app: Sphinx, doctree: nodes.document) -> None:
    """Give each picture the alt text of its output. myst-nb names its file by its hash."""
    path = app.env.doc2path(app.env.docname)
    if path.suffix != ".ipynb":
        return
    descriptions = {}
    for cell in json.loads(path.read_bytes())["cells"]:
        for output in cell.get("outputs", []):
            if picture := output.get("data", {}).get("image/png"):
                name = hashlib.sha256(base64.b64decode("".join(picture))).hexdigest()
                descriptions[name] = output["metadata"].get("image/png", {}).get("alt", "")
    for image in doctree.findall(nodes.image):
        if (name := Path(image["uri"]).stem) in descriptions:
            image["alt"] = descriptions[name]


def collapse_code(app: Sphinx, doctree: nodes.document) -> None:
    """Fold the code of a ``hide-input`` cell under its first line, in place of myst-nb's banner."""
    for cell in list(doctree.findall(nodes.container)):
        if cell.attributes.pop("hide_mode", None):
            comment = cell[0].astext().partition("\n")[0].removeprefix("# ")
            opening = f'<details class="collapsed-code"><summary>{escape(comment)}</summary>'
            cell.insert(1, nodes.raw("", "</details>", format="html"))
            cell.insert(0, nodes.raw("", opening, format="html"))


def mark_numbered(app: Sphinx, doctree: nodes.document) -> None:
    """Give each numbered result its style, and each numbered equation its anchor."""
    for section in doctree.findall(nodes.section):
        if app.env.docname.startswith("chapters/") and book_cells.NUMBERED.match(section.astext()):
            section["classes"].append("numbered")
    for formula in doctree.findall(nodes.math_block):
        if numbers := book_cells.TAG.findall(tex := formula.astext()):
            formula["ids"] += [nodes.make_id(f"Equation {number}") for number in numbers]
            # Sphinx would put several lines into a `split`, which allows no tag.
            formula["no-wrap"], formula[:] = True, [nodes.Text(rf"\[{tex}\]")]


def link_to_equations(app: Sphinx, doctree: nodes.document, page: str) -> None:
    for link in doctree.findall(nodes.reference):
        if anchor := book_cells.anchor_of(link.astext(), heading=""):
            link["refuri"] = f"{link.get('refuri', '').partition('#')[0]}#{anchor}"


def drop_spare_mathjax(app: Sphinx, error: Exception | None) -> None:
    """MathJax comes in a dozen bundles, 15 MB in all, of which the pages load one."""
    for bundle in Path(app.outdir, "_static", "mathjax").glob("*.js"):
        if bundle.name != Path(app.config.mathjax_path).name:
            bundle.unlink()


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("builder-inited", copy_in, priority=900)
    app.connect("source-read", adapt_links)
    app.connect("doctree-read", describe_pictures)
    app.connect("doctree-read", collapse_code)
    app.connect("doctree-read", mark_numbered)
    app.connect("doctree-resolved", link_to_equations)
    app.connect("build-finished", remove_copies)
    app.connect("build-finished", drop_spare_mathjax, priority=900)
    return {"parallel_read_safe": True}
