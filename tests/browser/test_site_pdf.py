"""The PDF, read back by another program. Without AMPLIFY_SITE, it is set without Sphinx."""

import ctypes
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numbering
import pypdfium2
import pytest
import ties
from pypdfium2 import raw

ROOT = Path(__file__).parents[2]
CHAPTERS = sorted(ROOT.glob("chapters/*.ipynb"))
COMMAND = [sys.executable, ROOT / "docs/_ext/book_pdf.py"]
UNSET = (
    r"\$|click to open|<!--|\\[a-mo-z][a-z]{2,}|</\w+>|[\0\ufffd]"  # code may have \n before a word
)
MARGIN = 62  # points; the design leaves 68, and punctuation hangs a little


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    site = os.environ.get("AMPLIFY_SITE")
    path = Path(site or tmp_path_factory.mktemp("pdf"), "amplify-edu.pdf")
    if not site:
        subprocess.run([*COMMAND, path], check=True)
    with pypdfium2.PdfDocument(path) as book:
        yield book


@pytest.fixture(scope="module")
def texts(book):
    """PDFium joins a line that ends in a hyphen to the next, which may be the page's number."""
    return [page.get_textpage().get_text_bounded().replace("\x02", "-\n") for page in book]


def letters(text):
    return re.sub(r"[^a-z0-9]", "", text.lower())


def cells(chapter):
    return json.loads(chapter.read_bytes())["cells"]


def prose(chapter):
    texts = ("".join(x["source"]) for x in cells(chapter) if x["cell_type"] == "markdown")
    return "\n".join(map(ties.prose, texts))


def links(book, page):
    """Yield the text of each link within the book, and the number of the page that it opens."""
    place, link, box = ctypes.c_int(), raw.FPDF_LINK(), raw.FS_RECTF()
    text = page.get_textpage()
    while raw.FPDFLink_Enumerate(page, place, link):
        if target := raw.FPDFLink_GetDest(book, link):
            raw.FPDFLink_GetAnnotRect(link, box)
            words = text.get_text_bounded(box.left, box.bottom + 2, box.right, box.top - 2)
            yield words, raw.FPDFDest_GetDestPageIndex(book, target) + 1


def test_every_chapter_is_in_the_contents_with_the_page_that_it_starts_on(book, texts):
    starts = [mark.get_dest().get_index() for mark in book.get_toc() if mark.level == 0]
    contents = letters("".join(texts[1 : starts[0]]))
    for chapter, start in zip(CHAPTERS, starts, strict=True):
        title = letters(prose(chapter).partition("\n")[0])
        assert letters(texts[start]).startswith(title) and f"{title}{start + 1}" in contents


def test_every_page_after_the_title_ends_with_its_number(texts):
    assert [text.split()[-1] for text in texts[1:]] == [str(n + 1) for n in range(1, len(texts))]


def test_every_run_of_plain_words_is_printed_whether_folded_or_not(texts):
    footnote = re.compile(r"\d+In the book.s repository.*", re.S)
    bodies = [footnote.sub("-", text).splitlines()[:-1] for text in texts]
    titles = {letters(prose(chapter).partition("\n")[0]) for chapter in CHAPTERS}
    printed = letters("".join(x for lines in bodies for x in lines if letters(x) not in titles))
    for chapter in CHAPTERS:
        runs = re.findall(r"(?<= )(?:[a-z]+ ){6}", prose(chapter))
        assert [run for run in runs if letters(run) not in printed] == [], chapter.name


def test_every_picture_is_printed(book):
    outputs = [
        x for chapter in CHAPTERS for cell in cells(chapter) for x in cell.get("outputs", [])
    ]
    pictures = [x for page in book for x in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
    assert len(pictures) == sum("image/png" in output.get("data", {}) for output in outputs)


def test_a_reference_opens_the_page_that_it_names_and_every_question_has_its_answer(book, texts):
    answered = 0
    for page in book:
        for words, target in links(book, page):
            if named := re.search(r"\bp\.\s(\d+)", words):
                assert int(named[1]) == target, words
            if answer := re.search(r"(Answer \d+), p\.", words):
                assert f"{answer[1]} to the question" in texts[target - 1]
                answered += 1
    assert answered == sum(prose(x).count("<summary>Answer") for x in CHAPTERS) > 0


def test_no_page_begins_with_the_pointer_to_an_answer(book):
    for number, page in enumerate(book, start=1):
        width, height = page.get_size()
        first_line = page.get_textpage().get_text_bounded(0, height - 82, width, height - MARGIN)
        assert not re.match(r"\s*Answer \d+, p\.", first_line), number


def test_a_mention_opens_the_page_of_its_result_or_equation_and_names_no_page(book, texts):
    followed = 0
    for page in book:
        for words, target in links(book, page):
            if numbering.MENTION.fullmatch(name := words.strip(" .,()")):
                kind, number = name.split()
                assert (f"({number})" if kind == "Equation" else f"{name}. ") in texts[target - 1]
                followed += 1
    assert followed and not re.search(rf"{numbering.MENTION.pattern}\s\(p\.", "".join(texts))


def test_nothing_enters_the_margins_and_no_markup_or_missing_letter_shows(book, texts):
    faults = []
    for number, (page, text) in enumerate(zip(book, texts, strict=True), start=1):
        width, height = page.get_size()
        for left, right in [(0, MARGIN), (width - MARGIN, width)]:
            if outside := page.get_textpage().get_text_bounded(left, 0, right, height).strip():
                faults.append((number, outside))
        faults += [(number, x) for x in re.findall(UNSET, text)]
    assert faults == []


def set_alone(folder, *cells):
    """Set a chapter of these cells, where a string is Markdown, and return its pages' texts."""
    cells = [{"cell_type": "markdown", "source": x} if isinstance(x, str) else x for x in cells]
    (folder / "one.ipynb").write_text(json.dumps({"cells": cells}), encoding="utf-8")
    subprocess.run([*COMMAND, "one.pdf", "one.ipynb"], cwd=folder, check=True)
    return [page.get_textpage() for page in pypdfium2.PdfDocument(folder / "one.pdf")][2:]


def left_of(page, words):
    return page.get_charbox(page.get_text_range().index(words))[0]


def test_a_formula_keeps_its_tag_its_large_brackets_and_its_spaces(tmp_path):
    formula = r"\big\lVert 1 \big\rVert \Big\lceil 2 \Big\rceil \quad 3\!4\;5 \tag{move}"
    (page,) = set_alone(tmp_path, f"# Title\n\n$${formula}$$")
    three, four, five = (left_of(page, digit) for digit in "345")
    assert "".join(page.get_text_range().split()).startswith("Title‖1‖⌈2⌉345(move)")
    assert 0 < four - three < five - four - 2 and left_of(page, "(move)") > 480
    bottoms = [page.get_charbox(page.get_text_range().index(x))[1] for x in ("4", "move")]
    assert abs(bottoms[0] - bottoms[1]) < 3


def test_collapsed_code_and_ties_are_left_out_and_the_answers_follow_the_appendix(tmp_path):
    def code(source, printed, *tags):
        cell = {"cell_type": "code", "source": source, "outputs": [{"text": printed}]}
        return cell | {"metadata": {"tags": tags}}

    (page,) = set_alone(
        tmp_path,
        "# Title\n\nWhy?\n\n<details><summary>Answer (click to open)</summary>\n\nSo.\n\n</details>"
        "\n\n<!-- numbers\nSo: 1 < tied\n-->",
        code("# Draw it.\nhidden()", "drawn", "hide-input"),
        code(longest := "x" * 40 + " " + "y" * 39, "computed"),
        "## Appendix: More",
    )
    assert page.get_text_range().splitlines() == [
        *["Title", "Why?", "Answer 1, p.\xa03", "drawn", longest, "computed", "Appendix: More"],
        *["Answers to the questions", "Answer 1 to the question on p.\xa03", "So.", "3"],
    ]


def test_a_question_at_the_foot_of_a_page_takes_its_pointer_along(tmp_path):
    asked = "Why?\n\n<details><summary>Answer</summary>\n\nSo.\n\n</details>"
    # Each chapter's question is a little lower than the last one's.
    lines = ["Line.\n\n" * (30 + n // 2) + "Line.\\\n" * (n % 2) for n in range(16)]
    pages = set_alone(tmp_path, *(f"# Title\n\n{text}{asked}" for text in lines))
    texts = [page.get_text_range() for page in pages]
    assert all(text.count("Why?") == len(re.findall(r"Answer \d+, p", text)) for text in texts)
    assert {"Line." in text for text in texts if "Why?" in text} == {True, False}


def test_a_column_of_sentences_is_not_squeezed_by_columns_of_single_words(tmp_path):
    row = f"| The cost of holding | Proposition 1 | repaired | {'It loses little. ' * 12}|\n"
    (page,) = set_alone(tmp_path, f"# Title\n\n|Result|Source|Status|Taught|\n|-|-|-|-|\n{row * 3}")
    assert left_of(page, "Taught") < 298  # the middle of the line
    assert page.get_text_range().count("Proposition") == 3
