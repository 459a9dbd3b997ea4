import json
import os
from pydoc import locate

import numpy as np
import pytest

from amplify_book.commands import lab
from amplify_edu import cli


def test_bad_input_is_one_line_and_status_2(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert cli.main(["init", str(tmp_path / "file")]) == 2
    assert "is not a folder" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "folder", "flags"),
    [
        ([], "amplify-course", []),
        (["--port", "8899"], "amplify-course", ["--port", "8899"]),
        (["mine", "--no-browser"], "mine", ["--no-browser"]),
    ],
)
def test_lab_fills_the_workspace_and_passes_flags_on(tmp_path, monkeypatch, words, folder, flags):
    launched = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(lab, "launch", lambda where, flags: launched.append((where.name, flags)))
    assert cli.main(["lab", *words]) == 0
    assert launched == [(folder, flags)] and (tmp_path / folder / lab.START_PAGE).is_file()


@pytest.mark.parametrize("user", [0, 1000])
def test_lab_allows_root_only_for_root_and_leaves_token_and_address(tmp_path, monkeypatch, user):
    monkeypatch.setattr(os, "geteuid", lambda: user, raising=False)
    arguments = " ".join(lab.lab_arguments(tmp_path, ["--LabApp.default_url=/lab"]))
    assert ("--allow-root" in arguments) == (user == 0) and arguments.count("default_url") == 1
    assert "token" not in arguments and ".ip" not in arguments
    assert callable(locate(arguments.split("pre_save_hook=")[1].split()[0]))


def test_diagnose_without_an_error_guesses_one_and_says_so(tmp_path, capsys):
    np.savez(tmp_path / "m.npz", transitions=np.ones((1, 2, 1)), rewards=[[7, 5]], gamma=0.9)
    assert cli.main(["diagnose", str(tmp_path / "m.npz"), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["options"][0]["q_error"] == pytest.approx(0.2) and "guess" in report["notes"][0]
