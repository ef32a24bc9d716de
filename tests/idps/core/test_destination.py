import pytest

from idps import OutputError
from idps.core.destination import Destination


def test_only_its_own_unchanged_files_are_replaced_or_removed(tmp_path):
    Destination(tmp_path, "job", "ab").write({"a": b"1", "b": b"1", "c": b"1"})
    (tmp_path / "c").write_text("edited")
    Destination(tmp_path, "job", "a").write({"a": b"2"})
    assert {f.name: f.read_text() for f in tmp_path.glob("[abc]")} == {"a": "2", "c": "edited"}
    for name in "ad":
        (tmp_path / name).write_text("notes")
    for name, message in (("a", "has been edited"), ("d", "not written by idps")):
        with pytest.raises(OutputError, match=message):
            Destination(tmp_path, "job", name)


def test_a_file_or_another_job_is_refused(tmp_path):
    Destination(tmp_path, "fit", "a").write({"a": b"1"})
    with pytest.raises(OutputError, match="results of idps fit"):
        Destination(tmp_path, "evaluate", "a")
    with pytest.raises(OutputError, match="is a file"):
        Destination(tmp_path / "a" / "below", "fit", "a")
