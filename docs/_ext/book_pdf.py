"""The chapters as one PDF. Pandoc turns their HTML into Typst, and book_pdf.typ is the design.

``python docs/_ext/book_pdf.py OUT.pdf [NOTEBOOK ...]`` writes it without Sphinx.
"""

import base64
import posixpath
import re
import shutil
import sys
import tempfile
from html import escape
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote

import book_cells
import pypandoc
import typst
from book_cells import parse
from book_explorers import explorer_in
from bs4 import BeautifulSoup, Tag
from docutils.nodes import make_id
from sphinx.application import Sphinx
from sphinx.util import logging

logger = logging.getLogger(__name__)
NAME = "amplify-edu.pdf"
HERE = Path(__file__).parent
LINE = 105  # about so many letters fill a line of a table


def cell_html(cell: book_cells.Cell) -> str:
    if cell["cell_type"] == "markdown":
        return book_cells.prose(cell)
    code, shown = cell["source"], book_cells.outputs(cell)
    if name := explorer_in(code):
        code = re.sub(rf"widgets\.{name}\(\).*\s*\Z", "", code).strip()
        shown = f'<div data-call="explorer" data-with="{name}">{shown}</div>'
    if not code or "hide-input" in book_cells.tags_of(cell):
        return shown
    return f'<pre class="python">{escape(code)}</pre>{shown}'


def label(chapter: str, heading: str = "") -> str:
    """Name a place in the book, from a heading or from JupyterLab's anchor for it."""
    return f"ch-{chapter}.{make_id(heading)}".rstrip(".")


def call(tag: Tag, function: str, *arguments: str) -> None:
    """Hand an element's content to a function of book_pdf.typ, by way of book_pdf.lua."""
    tag.name = "span" if tag.name == "a" else "div"
    tag.attrs = {"data-call": function, "data-with": " ".join(arguments)}


def label_headings(page: BeautifulSoup, chapter: str) -> None:
    page.h1["id"] = label(chapter)
    # Backward, so that of two headings with one name the first keeps it, as in JupyterLab.
    named = {label(chapter, x.get_text()): x for x in reversed(page.select("h2, h3, h4"))}
    for name, heading in named.items():
        heading["id"] = name
        if book_cells.NUMBERED.match(heading.get_text()):
            call(heading.wrap(page.new_tag("div")), "numbered-result")


def unfold(page: BeautifulSoup, chapter: str) -> None:
    """Open every fold. An answer goes to the end of its chapter, out of the question's sight."""
    answers = []
    for fold in page.find_all("details"):
        summary = fold.summary.extract()
        if summary.get_text().startswith("Answer"):
            name = label(chapter, f"answer {len(answers) + 1}")
            call(pointer := page.new_tag("div"), "see-answer", name)
            answers.append(fold.replace_with(pointer))
            call(fold, "answer", name)
            if question := pointer.find_previous_sibling():
                call(question.wrap(page.new_tag("div")), "with-next")
        else:
            fold.insert(0, summary)
            call(summary, "fold-title")
            call(fold, "fold")
    if answers:
        page.extend([parse("<h2>Answers to the questions</h2>"), *answers])


def resolve_links(page: BeautifulSoup, chapter: str, printed: set[str]) -> None:
    for link in page.select("a[href]"):
        if book_cells.is_external(link["href"]):
            continue
        file, _, anchor = unquote(link["href"]).partition("#")
        path = posixpath.normpath(f"chapters/{file or chapter + '.ipynb'}")
        target = Path(path).stem
        if not path.startswith("chapters/"):
            call(link, "in-file", path)
        elif target not in printed:
            link.unwrap()
        else:  # a citation, and the number of a chapter or a result, lead the way on paper too
            text = link.get_text()
            is_plain = not anchor or "bibliography" in target or book_cells.NUMBERED.match(text)
            place = label(target, book_cells.anchor_of(text, anchor))
            call(link, "see" if is_plain else "see-page", place)


def unpack_pictures(page: BeautifulSoup, chapter: str, folder: Path) -> None:
    for number, picture in enumerate(page.find_all("img")):
        file = folder / f"{chapter}-{number}.png"
        file.write_bytes(base64.b64decode(picture["src"].partition(",")[2]))
        picture["src"] = file.name


def mark_formulas(page: BeautifulSoup, chapter: str) -> None:
    """Pandoc reads TeX from a script. It drops a tag, and rounds two spaces to a whole em."""
    for formula in page.select(".math"):
        tex = formula.get_text()
        formula.string = book_cells.TAG.sub("", tex).replace(r"\;", r"\:").replace(r"\!", " ")
        mode = "; mode=display" if "display" in formula["class"] else ""
        formula.name, formula.attrs = "script", {"type": f"math/tex{mode}"}
        for number in book_cells.TAG.findall(tex):
            place = label(chapter, f"Equation {number}")
            call(formula.wrap(page.new_tag("div")), "numbered-equation", place, number)


def share_width(table: Tag) -> None:
    """In a table of sentences, a column gets its longest word, and the rest by what it says."""
    rows = [[as_set(cell) for cell in row.select("th, td")] for row in table.select("tr")]
    columns = list(zip(*rows, strict=True))
    if sum(max(map(len, column)) for column in columns) < 1.35 * LINE:  # Typst shrinks it
        return
    texts = [" ".join(column) for column in columns]
    least = [max(map(len, text.split()), default=0) * 1.1 + 3 for text in texts]
    spare = max(LINE - sum(least), 0) / sum(map(len, texts))
    needs = [word + spare * len(text) for word, text in zip(least, texts, strict=True)]
    widths = "".join(f'<col width="{need / sum(needs):.1%}">' for need in needs)
    table.insert(0, parse(f"<colgroup>{widths}</colgroup>"))


def as_set(cell: Tag) -> str:
    """Return text about as long as a cell's is in print, where a command of TeX is one sign."""
    return re.sub(r"\\[a-zA-Z]+", "x", re.sub(r"[{}^]", "", cell.get_text()))


def chapter_html(chapter: Path, printed: set[str], folder: Path) -> str:
    page = parse("\n".join(map(cell_html, book_cells.cells_of(chapter))))
    label_headings(page, chapter.stem)
    unfold(page, chapter.stem)
    resolve_links(page, chapter.stem, printed)
    unpack_pictures(page, chapter.stem, folder)
    for table in page.find_all("table"):
        share_width(table)
    mark_formulas(page, chapter.stem)
    for result in page.select(".result"):
        call(result, "result")
    return str(page)


def write_pdf(chapters: list[Path], target: Path) -> None:
    """Set these chapters. A formula that cannot be set, or a link to nowhere, is an error."""
    printed = {chapter.stem for chapter in chapters}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        html = "\n".join(chapter_html(chapter, printed, folder) for chapter in chapters)
        options = ["--fail-if-warnings", "--wrap=none", f"--lua-filter={HERE / 'book_pdf.lua'}"]
        body = pypandoc.convert_text(html, "typst", "html-auto_identifiers", options)
        shutil.copy(HERE / "book_pdf.typ", folder)
        opening = f'#show: book.with("{metadata.version("amplify-edu")}")'
        source = folder / "book.typ"
        source.write_text(f'#import "book_pdf.typ": *\n{opening}\n{body}', encoding="utf-8")
        # Typst's own fonts only, so that every machine sets the same pages.
        target.write_bytes(typst.compile(source, ignore_system_fonts=True))


def add_to_site(app: Sphinx, error: Exception | None) -> None:
    if error or app.builder.format != "html":
        return
    try:
        write_pdf(book_cells.chapters(), Path(app.outdir, NAME))
    except RuntimeError as fault:
        logger.warning("%s could not be set: %s", NAME, fault)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("build-finished", add_to_site)
    return {"parallel_read_safe": True}


if __name__ == "__main__":
    if len(sys.argv) < 2 or not sys.argv[1].endswith(".pdf"):
        sys.exit(__doc__)
    write_pdf([*map(Path, sys.argv[2:])] or book_cells.chapters(), Path(sys.argv[1]))
