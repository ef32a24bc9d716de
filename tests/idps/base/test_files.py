import errno
from itertools import cycle
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from idps.base.files import write_atomically
from idps.corrections import History
from idps.errors import OutputError
from idps.runs.folder import Folder, open_folder


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "lesions.csv"
    path.write_bytes(b"old")
    return path


def assert_untouched(path):
    assert path.read_bytes() == b"old"
    assert list(path.parent.iterdir()) == [path]


@given(st.lists(st.binary()))
def test_chunks_are_written_in_order(tmp_path_factory, chunks):
    path = tmp_path_factory.mktemp("chunks") / "file"
    write_atomically(path, iter(chunks))
    assert path.read_bytes() == b"".join(chunks)
    assert list(path.parent.iterdir()) == [path]


def test_a_new_file_gets_its_folders_and_ordinary_permissions(old):
    path = old.parent / "病例" / "reports" / "a.html"
    write_atomically(path, b"new")
    assert path.read_bytes() == b"new"
    assert path.stat().st_mode == old.stat().st_mode


def test_readers_see_the_old_file_until_the_new_one_is_whole(old):
    def chunks():
        yield b"new" * 10_000
        assert old.read_bytes() == b"old"

    write_atomically(old, chunks())
    assert old.read_bytes() == b"new" * 10_000


@pytest.mark.parametrize(
    ("error", "raised", "message"),
    [
        (OSError(errno.ENOSPC, "No space"), OutputError, "lesions.csv: the disk is full"),
        (KeyboardInterrupt("stop"), KeyboardInterrupt, "stop"),
    ],
)
def test_a_failure_half_way_loses_nothing(old, error, raised, message):
    def chunks():
        yield b"new"
        raise error

    with pytest.raises(raised, match=message):
        write_atomically(old, chunks())
    assert_untouched(old)


def test_a_file_that_excel_holds_open_is_named(old, monkeypatch):
    def refuse_as_windows_does(self, target):
        raise PermissionError(errno.EACCES, "Access is denied")

    monkeypatch.setattr(Path, "replace", refuse_as_windows_does)
    monkeypatch.setattr("idps.base.files._RETRY_AFTER_S", (0,))
    with pytest.raises(OutputError, match=r"lesions\.csv.*open in Excel"):
        write_atomically(old, b"new")
    assert_untouched(old)


def test_things_in_the_way_are_named(old):
    with pytest.raises(OutputError, match="a file stands where its folder should be"):
        write_atomically(old / "a.html", b"new")
    with pytest.raises(OutputError, match="a folder has that name"):
        write_atomically(old.parent, b"new")
    assert_untouched(old)


def test_a_rename_that_is_refused_briefly_is_tried_again(tmp_path, monkeypatch):
    replace, refusals = Path.replace, [PermissionError(13, "Access is denied")] * 2

    def scanned(draft, target):
        if refusals:
            raise refusals.pop()
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", scanned)
    write_atomically(tmp_path / "a.zip", b"whole")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"whole"]


def test_a_run_is_read_while_another_process_replaces_its_files(tmp_path, monkeypatch):
    with open_folder(tmp_path, job="score") as folder:
        folder.write("lesions.csv", b"whole")
    opened, refusing = Path.open, cycle([True, False])

    def as_on_windows(path, *arguments, **options):
        if next(refusing):
            raise PermissionError(errno.EACCES, "The file is being used by another process")
        return opened(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", as_on_windows)
    assert Folder(tmp_path).holds("lesions.csv")
    assert History.load(tmp_path).revision == 0
