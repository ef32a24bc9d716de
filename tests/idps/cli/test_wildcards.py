import sys
from pathlib import Path

import pytest

from idps.cli import main
from idps.cli.wildcards import expand_wildcards


@pytest.fixture(autouse=True)
def cases(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("case1", "case2", "case[1]"):
        Path(name).mkdir()
        Path(name, "a.jpg").touch()


@pytest.mark.parametrize("name", ["case[1]", "case[2]", "%CASE%", "$CASE", "9%%", "~case", "*.png"])
def test_a_name_is_never_taken_for_another(name, monkeypatch):
    monkeypatch.setenv("CASE", "case1")
    assert expand_wildcards(["-o", name]) == ["-o", name]


def test_wildcards_and_the_home_folder_are_expanded():
    found = expand_wildcards(["case?", "case[1]/*.jpg", "~/new folder"])
    wanted = ["case1", "case2", "case[1]/a.jpg", Path.home() / "new folder"]
    assert list(map(Path, found)) == list(map(Path, wanted))


def test_the_program_expands_on_windows(monkeypatch):
    given = []
    monkeypatch.setattr(sys.modules[main.__module__], "app", lambda args, **_: given.extend(args))
    monkeypatch.setattr(sys, "argv", ["idps", "score", "case[1]", "case?"])
    monkeypatch.setattr(sys, "platform", "win32")
    main()
    assert given == ["score", "case[1]", "case1", "case2"]
