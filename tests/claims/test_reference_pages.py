"""The errata, the glossary and the bibliography keep up with the chapters."""

import re
from pathlib import Path

import numbering
import pytest
import reading

from amplify_edu import claims

CHAPTERS = Path(__file__).parents[2] / "chapters"
CLAIMS = CHAPTERS / "15-claims.ipynb"
GLOSSARY = CHAPTERS / "16-glossary.ipynb"
BIBLIOGRAPHY = CHAPTERS / "17-bibliography.ipynb"


def section(chapter):
    """The prose and the code under a chapter's heading in chapter 15."""
    whole = "\n".join(map(reading.source, reading.cells(CLAIMS)))
    number = chapter.partition("-")[0].removeprefix("0")
    return re.split(r"\n##+ ", whole.partition(f"### Chapter {number}\n")[2])[0]


@pytest.mark.parametrize("chapter", sorted({record.chapter for record in claims.all_claims()}))
def test_a_chapter_with_claims_has_a_section_that_shows_them(chapter):
    assert f'show("{chapter.partition("-")[0]}")' in section(chapter)


@pytest.mark.parametrize(
    "record", [record for record in claims.all_claims() if record.erratum], ids=lambda x: x.id
)
def test_each_erratum_is_headed_by_the_number_of_its_result(record):
    headings = "\n".join(re.findall(r"^\*\*.*", section(record.chapter), re.M))
    numbers = numbering.MENTION.findall(record.name)
    assert headings and all(f"[{number}]" in headings for number in numbers)


def test_each_word_of_the_glossary_occurs_in_the_chapter_that_it_names():
    prose = reading.text(GLOSSARY, "markdown")
    entries = re.findall(r"^- \*\*(.*?)\.?\*\*.*\((\S+\.ipynb)\)\)$", prose, re.M)
    assert len(entries) == prose.count("\n- ") > 0
    texts = {name: reading.text(CHAPTERS / name, "markdown") for _, name in entries}
    plain = {name: text.replace("*", "").lower() for name, text in texts.items()}
    assert [(word, name) for word, name in entries if word.lower() not in plain[name]] == []


def test_every_work_in_the_bibliography_is_cited_and_is_listed_once():
    listed = re.findall(r"^- \*\*(.*?)\.\*\*", reading.text(BIBLIOGRAPHY, "markdown"), re.M)
    prose = "\n".join(reading.text(path, "markdown") for path in CHAPTERS.glob("*.ipynb"))
    assert sorted(listed) == sorted({label for label, _ in reading.CITATION.findall(prose)})
