"""Slides from the chapters. A cell tagged ``slide`` starts one, and ``slide-more`` adds to it.

``python docs/_ext/book_slides.py FOLDER [NOTEBOOK ...]`` writes decks without Sphinx, with the thin
grid of frames. Their links to the chapters lead nowhere.
"""

import base64
import hashlib
import posixpath
import shutil
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import unquote

import book_cells
import book_explorers
import book_frames
from book_cells import parse
from bs4 import BeautifulSoup
from jinja2 import Environment, FileSystemLoader
from sphinx.application import Sphinx

DOCS = Path(__file__).resolve().parents[1]
TEMPLATES = Environment(loader=FileSystemLoader(DOCS / "_templates"), autoescape=True)
#: The folds that a lecturer opens. The others, such as proofs, are for reading.
REVEALED = ("Answer", "What to notice")


@dataclass
class Slide:
    #: The heading that the slide's first cell has, or stands under.
    heading: str
    cells: list[book_cells.Cell]


def slides_of(chapter: Path) -> list[Slide]:
    slides, heading = [], ""
    for cell in book_cells.cells_of(chapter):
        tags = book_cells.tags_of(cell)
        is_prose = cell["cell_type"] == "markdown"
        headings = parse(book_cells.prose(cell)).select("h1, h2, h3") if is_prose else []
        if "slide" in tags or ("slide-more" in tags and not slides):
            slides.append(Slide(heading, [cell]))
        elif "slide-more" in tags:
            slides[-1].cells.append(cell)
        if headings:
            heading = headings[-1].decode_contents()
    return slides


def cell_html(app: Sphinx, cell: book_cells.Cell) -> str:
    if cell["cell_type"] == "markdown":
        return book_cells.prose(cell)
    page = parse(book_cells.outputs(cell))
    name = book_explorers.explorer_in(cell["source"])
    pictures = page.find_all("img")
    for picture in pictures:
        picture["src"] = save_picture(picture["src"], Path(app.outdir, "slides"))
        html = str(picture)
        if name and picture is pictures[-1]:
            html = book_explorers.markup(app, name, html, "../")
        picture.replace_with(parse(f'<figure style="--pixels: {picture["width"]}">{html}</figure>'))
    return str(page)


def save_picture(source: str, folder: Path) -> str:
    content = base64.b64decode(source.partition(",")[2])
    name = f"pictures/{hashlib.sha256(content).hexdigest()[:16]}.png"
    (folder / name).write_bytes(content)
    return name


def link_to_site(page: BeautifulSoup, chapter: Path) -> None:
    for link in page.select("a[href]"):
        if not book_cells.is_external(link["href"]):
            file, _, anchor = unquote(link["href"]).partition("#")
            path = posixpath.normpath(f"chapters/{file or chapter.name}").removeprefix("docs/")
            anchor = book_cells.anchor_of(link.get_text(), anchor)
            link["href"] = f"../{posixpath.splitext(path)[0]}.html#{anchor}".rstrip("#")


def veil_outcome(page: BeautifulSoup) -> None:
    """Fold the picture after a prediction, so that the class predicts before it sees."""
    prediction = page.find("strong", string="Predict.")
    if prediction and (figure := prediction.find_next("figure")):
        fold = figure.wrap(page.new_tag("details", attrs={"class": "outcome"}))
        fold.insert(0, parse("<summary>Try it</summary>"))


def slide_html(app: Sphinx, slide: Slide, chapter: Path) -> str:
    page = parse("\n".join(cell_html(app, cell) for cell in slide.cells))
    if page.find().name not in ("h1", "h2", "h3"):
        page.insert(0, parse(f"<h2>{slide.heading}</h2>"))
    for heading in page.select("h2, h3"):
        if book_cells.NUMBERED.match(heading.get_text()):
            heading["class"] = "numbered"
    for fold in page.find_all("details"):
        if not fold.summary.get_text().startswith(REVEALED):
            fold.decompose()
    veil_outcome(page)
    for formula in page.select(".math"):
        left, right = "[]" if "display" in formula["class"] else "()"
        formula.string = f"\\{left}{formula.get_text()}\\{right}"
    link_to_site(page, chapter)
    return str(page)


def write_decks(app: Sphinx, chapters: list[Path]) -> None:
    folder = Path(app.outdir, "slides")
    (folder / "pictures").mkdir(parents=True, exist_ok=True)
    titles = {}
    for chapter in chapters:
        if slides := [slide_html(app, slide, chapter) for slide in slides_of(chapter)]:
            title = titles[chapter.stem] = book_cells.title_of(chapter)
            write_page(folder / f"{chapter.stem}.html", title, chapter=chapter.stem, slides=slides)
    write_page(folder / "index.html", "Slides", decks=titles)


def write_page(path: Path, title: str, **content: object) -> None:
    html = TEMPLATES.get_template("slides.html").render(title=title, **content)
    path.write_text(html, encoding="utf-8")


def add_to_site(app: Sphinx, error: Exception | None) -> None:
    if not error and app.builder.format == "html":
        shutil.rmtree(Path(app.outdir, "slides"), ignore_errors=True)
        write_decks(app, book_cells.chapters())


def offer_deck(app: Sphinx, page: str, template: str, context: Any, doctree: Any) -> None:
    folder, _, name = page.partition("/")
    if folder == "chapters" and slides_of(book_cells.CHAPTERS / f"{name}.ipynb"):
        context["deck"] = f"slides/{name}.html"


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("html-page-context", offer_deck)
    app.connect("build-finished", add_to_site)
    return {"parallel_read_safe": True}


def write_without_site(folder: Path, chapters: list[Path]) -> None:
    """Supply what the decks otherwise take from the site: frames, styles, scripts and MathJax."""
    cells = [cell for chapter in chapters for slide in slides_of(chapter) for cell in slide.cells]
    code = [cell["source"] for cell in cells if cell["cell_type"] == "code"]
    names = set(filter(None, map(book_explorers.explorer_in, code)))
    for _, error in book_frames.draw_missing(names, "thin"):
        if error:
            raise error
    book_explorers.publish([book_frames.folder_of(x, "thin") for x in names], folder / "_explorers")
    package = metadata.distribution("sphinx-mathjax-offline")
    for static in (DOCS / "_static", package.locate_file("sphinx-mathjax-offline/static")):
        shutil.copytree(static, folder / "_static", dirs_exist_ok=True)
    app = SimpleNamespace(outdir=folder, config=SimpleNamespace(explorer_grid="thin"))
    write_decks(app, chapters)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    write_without_site(Path(sys.argv[1]), [*map(Path, sys.argv[2:])] or book_cells.chapters())
