import errno
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from idps.errors import UsageError
from idps.inputs import find_sources


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def link(path, target):
    with suppress(OSError):
        path.symlink_to(target, target_is_directory=target.is_dir())
    if not path.is_symlink():  # Wine reports no error.
        pytest.skip("this account cannot make links")


def listed(*inputs, **options):
    return [(source.lesion, source.path.name) for source in find_sources(inputs, **options)]


def test_order_ids_and_clutter(tmp_path):
    wanted = ["0.png", "病例 2/é/2.JPG", "病例 2/é/10.jpg", "病例 10/clip.mp4"]
    clutter = ["Thumbs.db", "._0.png", "__MACOSX/a.jpg", "ExamInfo.xml", "patient.inf"]
    root = make(tmp_path / "study", *wanted, *clutter)
    (root / "0.thu").write_bytes(b"\xff\xd8\xff")
    (root / "1.2.840").write_bytes(bytes(128) + b"DICM")
    assert listed(root) == [
        ("study", "0.png"),
        ("study", "1.2.840"),
        ("病例 2/é", "2.JPG"),
        ("病例 2/é", "10.jpg"),
        ("病例 10", "clip.mp4"),
    ]


def test_ids_are_unique_across_inputs(tmp_path):
    make(tmp_path, "a/DCIM/1.jpg", "b/DCIM/1.jpg")
    expected = [("a/DCIM", "1.jpg"), ("b/DCIM", "1.jpg")]
    assert listed(tmp_path / "a", tmp_path / "b") == expected
    assert listed(tmp_path / "a/DCIM", tmp_path / "b/DCIM/1.jpg") == expected
    assert find_sources([tmp_path / "a"])[0].origin == (tmp_path / "a/DCIM").resolve()


def test_group_by_file(tmp_path):
    make(tmp_path, "a/1.jpg", "a/1.png", "a/x/2.jpg", "a/3.jpg", "b/3.jpg")
    ids = [lesion for lesion, _ in listed(tmp_path / "a", tmp_path / "b", group_by="file")]
    assert ids == ["1.jpg", "1.png", "a/3", "x/2", "b/3"]


def test_named_files_and_repeats(tmp_path, monkeypatch):
    monkeypatch.chdir(make(tmp_path / "case", "1.jpg", "notes.txt"))
    inputs = Path("notes.txt"), Path(), Path("1.jpg"), Path("../case")
    assert listed(*inputs) == [("case", "notes.txt"), ("case", "1.jpg")]


def test_skip_prunes(tmp_path):
    make(tmp_path, "a/1.jpg", "out/masks/1.png")
    assert listed(tmp_path, skip=lambda folder: folder.name == "out") == [("a", "1.jpg")]


def test_links(tmp_path):
    root = make(tmp_path, "other/1.jpg", "in/z/1.jpg") / "in"
    link(root / "alias", root / "z")
    link(root / "z/loop", root)
    link(root / "z/up", tmp_path)
    link(root / "z/again.jpg", root / "z/1.jpg")
    link(root / "z/gone", root / "nowhere")
    frame, gone = find_sources([root])
    assert (frame.lesion, frame.path.name, frame.error) == ("z", "1.jpg", None)
    assert gone.lesion == "z"
    assert "link" in gone.error


def test_an_unreadable_folder_is_a_failed_source(tmp_path, monkeypatch):
    make(tmp_path, "a/1.jpg", "b/1.jpg")
    scandir = os.scandir

    def guarded(folder):
        if folder.name == "b":
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", guarded)
        sources = find_sources([tmp_path])
    assert [(source.lesion, source.error) for source in sources] == [
        ("a", None),
        ("b", "the folder cannot be read: Permission denied"),
    ]


def test_wrong_usage(tmp_path):
    with pytest.raises(UsageError, match="absent"):
        find_sources([tmp_path / "absent"])
    with pytest.raises(UsageError, match="group_by"):
        find_sources([tmp_path], group_by="patient")


@given(
    st.sets(st.from_regex(r"([ab]/){1,3}(a|b|a\.jpg)\.(jpg|png)", fullmatch=True), min_size=1),
    st.sampled_from(["folder", "file"]),
)
def test_each_file_once_and_one_id_for_each_origin(names, group_by):
    with tempfile.TemporaryDirectory() as folder:
        root = make(Path(folder), *names)
        sources = find_sources([*root.iterdir(), root], group_by=group_by)
    assert sorted(source.path for source in sources) == sorted(root / name for name in names)
    pairs = {(source.lesion, source.origin) for source in sources}
    assert len(pairs) == len(dict(pairs)) == len({origin for _, origin in pairs})


def test_a_document_open_in_office_is_not_a_failed_frame(tmp_path, monkeypatch):
    root = make(tmp_path / "case", "1.jpg", "~$pathology.xlsx")

    def locked(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(Path, "open", locked)
    assert listed(root) == [("case", "1.jpg")]


def test_a_name_that_windows_forbids_does_not_exist(tmp_path, monkeypatch):
    def forbidden(_):
        raise OSError(errno.EINVAL, "The filename syntax is incorrect")

    monkeypatch.setattr(Path, "lstat", forbidden)
    with pytest.raises(UsageError, match="does not exist"):
        find_sources([tmp_path / "*.png"])
