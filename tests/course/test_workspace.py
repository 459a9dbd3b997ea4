import json

import pytest

from amplify_book.commands.workspace import MANIFEST, init

ONE, TWO = "chapters/01-a.ipynb", "exercises/01-a.ipynb"


@pytest.fixture
def book(tmp_path):
    for name in (ONE, TWO, "exercises/source/01-a/01-a.ipynb"):
        (tmp_path / "book" / name).parent.mkdir(parents=True)
        (tmp_path / "book" / name).write_bytes(b"first\n")
    return tmp_path / "book"


@pytest.fixture
def home(tmp_path, book):
    init(tmp_path / "mon cours é", book=book)
    return tmp_path / "mon cours é"


def files(folder):
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*.ipynb")}


def test_it_copies_chapters_and_exercises_and_no_solution(home, book):
    assert files(home) == {ONE: b"first\n", TWO: b"first\n"}
    assert str(init(home, book=book)) == "everything is up to date"


def test_it_adds_what_is_missing_and_says_what_it_kept(home, book):
    (home / ONE).write_bytes(b"mine")
    (home / TWO).unlink()
    assert str(init(home, book=book)) == f"added 1 notebook\nkept your {ONE}"
    assert files(home) == {ONE: b"mine", TWO: b"first\n"}


def test_an_upgrade_refreshes_the_untouched_and_goes_beside_the_rest(home, book):
    (home / ONE).write_bytes(b"mine")
    (home / TWO).write_bytes(b"first\r\n")
    for name in (ONE, TWO):
        (book / name).write_bytes(b"second\n")
    changes = init(home, book=book)
    beside = changes.beside[ONE]
    assert files(home) == {ONE: b"mine", beside: b"second\n", TWO: b"second\n"}
    assert changes.refreshed == [TWO] and beside in str(changes)

    (home / beside).write_bytes(b"mine too")
    (home / MANIFEST).unlink()
    init(home, book=book)
    assert files(home)[beside] == b"mine too"
    (home / beside).unlink()
    assert not init(home, book=book).beside


@pytest.mark.parametrize("damage", [b"", b"[]", b'{"format": 1, "files": 3}', b"\xff"])
def test_a_damaged_record_loses_no_work(home, book, damage):
    (home / MANIFEST).write_bytes(damage)
    (home / ONE).write_bytes(b"mine")
    assert init(home, book=book).kept == [ONE] and files(home)[ONE] == b"mine"


def test_a_format_1_workspace_opens(home, book):
    first = "b640e840b19d378660b32fb51ae18d67dccb4a8596a29e7bd72c1b2ae5928f41"
    stored = {"format": 1, "files": {ONE: {"copied": first, "offered": first}}}
    (home / MANIFEST).write_text(json.dumps(stored), encoding="utf-8")
    (book / ONE).write_bytes(b"second\n")
    assert init(home, book=book).refreshed == [ONE]


def test_a_newer_format_and_a_file_in_the_way_are_refused(home, book):
    (home / MANIFEST).write_text('{"format": 2}', encoding="utf-8")
    with pytest.raises(ValueError, match="newer amplify-edu"):
        init(home, book=book)
    with pytest.raises(ValueError, match="is not a folder"):
        init(home / ONE, book=book)
