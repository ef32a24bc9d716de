import io
import os
import shutil
from pathlib import Path

import cv2
import pytest

from idps.base import LocalServer
from idps.cli import dropping
from idps.runs import FileIndex


@pytest.fixture
def drop(capsys, monkeypatch, tmp_path, measuring_analyzer):
    """Returns the status, the text, and how many review pages were opened."""
    pages, threads = [], cv2.getNumThreads()
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "home")
    monkeypatch.setattr(LocalServer, "open_browser", lambda server: pages.append(server.url))
    monkeypatch.setattr(dropping, "interrupt_on_signals", lambda: None)
    monkeypatch.setattr("idps.batch.scoring.analyzer_for", lambda *_: measuring_analyzer)

    def call(*names, language="en", typed=""):
        pages.clear()
        monkeypatch.setattr(dropping, "_display_language", lambda: language)
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        with pytest.raises(SystemExit) as stop:
            dropping.main([str(tmp_path / name) for name in names])
        return stop.value.code, "".join(capsys.readouterr()), len(pages)

    yield call
    cv2.setNumThreads(threads)


@pytest.mark.parametrize(
    "paths",
    [
        [],
        [r"D:\A&B", r"D:\50%OS%^(1)!,;=[2]"],
        [r"D:\病例 一", "D:\\山田\u3000太郎", r"D:\a & b", r"\\server\share\c.cmd d"],
        ["E:\\"],
    ],
)
def test_dropped_paths_arrive_as_they_are(paths):
    written = " ".join(f'"{path}"' if " " in path else path for path in paths)
    line = rf'C:\Windows\system32\cmd.exe /c ""C:\R&D tools\IDPS.CMD" {written}" '
    assert dropping.dropped_paths(line) == paths


def test_folders_are_scored_into_one_run_beside_them_that_follows_a_move(drop, put_frame, tmp_path):
    put_frame("E/病例 [1]/1.jpg", 0)
    put_frame("E/A&B/1.jpg", 1, cut_off=True)
    status, text, pages = drop("E/病例 [1]", "E/A&B", language="zh")
    assert (status, pages) == (1, 1) and "以下文件无法分析" in text
    assert f"{tmp_path / 'E/idps-results'}" in text

    shutil.copytree(tmp_path / "E", tmp_path / "F")
    put_frame("F/A&B/1.jpg", 1)
    assert drop("F/A&B", "F/idps-results")[::2] == (0, 1)
    index = FileIndex.load(tmp_path / "F/idps-results")
    assert index.language == "zh"
    assert [(entry.lesion, Path(entry.file)) for entry in index.entries] == [
        (name, tmp_path / "F" / name / "1.jpg") for name in ("病例 [1]", "A&B")
    ]

    (tmp_path / "F").rename(tmp_path / "G")
    assert drop(typed=f'"{tmp_path / "G/idps-results"}"\n')[::2] == (0, 1)
    assert all(entry.is_intact() for entry in FileIndex.load(tmp_path / "G/idps-results").entries)


def test_results_of_a_read_only_folder_go_to_the_users_folder(tmp_path, monkeypatch):
    inputs = [tmp_path / "cases/1", tmp_path / "2"]
    assert dropping.results_folder(inputs) == tmp_path / "idps-results"
    assert not list(tmp_path.iterdir())

    def refuse(_):
        raise PermissionError

    monkeypatch.setattr(Path, "mkdir", refuse)
    assert dropping.results_folder(inputs) == Path.home() / "idps-results"


def test_an_error_gets_advice_in_the_users_language_and_leaves_nothing(drop, tmp_path):
    (tmp_path / "empty").mkdir()
    status, text, pages = drop("empty", language="ja")
    assert (status, pages) == (4, 0) and "見つかりません" in text
    assert list(tmp_path.iterdir()) == [tmp_path / "empty"]
