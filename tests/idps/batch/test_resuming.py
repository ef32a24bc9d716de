"""A job is stopped at each of its writes in turn, and must end as an unbroken one does."""

import errno
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import idps

KILLED = """
import os, sys
from pathlib import Path
from idps.cli import main

left, replace = int(sys.argv.pop(1)), Path.replace

def dying(draft, target):
    global left
    left -= 1
    return replace(draft, target) if left else os._exit(9)

Path.replace = dying
main()
"""


def outputs(out):
    files = (path for path in out.rglob("*") if path.is_file() and "idps-store" not in path.parts)
    return {path.relative_to(out): path.read_bytes() for path in files}


@pytest.fixture
def unbroken(score, put_frame, tmp_path):
    put_frame("in/a/1.jpg", 0)
    put_frame("in/b/1.jpg", 1)
    score("in", out=tmp_path / "unbroken", save_masks=True)
    return outputs(tmp_path / "unbroken")


def test_a_disk_that_fills_at_any_write_costs_nothing(score, executor, unbroken, out, monkeypatch):
    replace, score = Path.replace, partial(score, processes=executor)
    for room in range(100):
        written = []

        def filling(draft, target, room=room, written=written):
            if len(written) >= room:
                raise OSError(errno.ENOSPC, "No space left on device")
            written.append(target.suffix)
            return replace(draft, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", filling)
            try:
                score("in", save_masks=True)
                break
            except idps.OutputError as error:
                assert "disk is full" in str(error)
        assert score("in", save_masks=True).fresh == 2 - written.count(".zip")
        assert outputs(out) == unbroken
        shutil.rmtree(out)
    assert 15 < room < 99


@pytest.mark.parametrize("write", [3, 16])
def test_a_killed_process_leaves_no_lock_and_no_draft(score, unbroken, out, tmp_path, write):
    command = ["score", tmp_path / "in", "-o", out, "--any-frame", "--no-reports", "--save-masks"]
    killed = subprocess.run(
        [sys.executable, "-c", KILLED, str(write), *command], cwd=Path(idps.__file__).parents[1]
    )
    assert killed.returncode == 9
    assert score("in", save_masks=True).fresh < 2
    assert outputs(out) == unbroken and not list(out.rglob("*.tmp"))


def test_a_second_job_into_the_folder_is_refused(score, unbroken, out):
    def intrude(*_):
        with pytest.raises(idps.OutputError, match="Another idps"):
            score("in")

    score("in", save_masks=True, progress=intrude)
    assert outputs(out) == unbroken
