import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from idps import DeviceError, InputError
from idps.base.processes import Processes

JOBS = """
import os
from idps import InputError

def equip(ask):
    return ask

def pid(ask):
    print("noise on the standard output", flush=True)
    return os.getpid()

def relay(ask, question):
    return ask(question)

def refuse(ask):
    raise InputError("a bad file")

def die(ask, only_if=None):
    if only_if:
        if not only_if.exists():
            return "survived"
        only_if.unlink()
    os._exit(9)
"""


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    (tmp_path / "worker_jobs.py").write_text(JOBS)
    monkeypatch.syspath_prepend(tmp_path)
    yield __import__("worker_jobs")
    del sys.modules["worker_jobs"]


def test_results_questions_and_errors_cross_and_the_worker_is_kept(jobs):
    with Processes(2, jobs.equip, bytes.upper) as call:
        worker = call(jobs.pid)
        assert call(jobs.relay, b"a" * 3_000_000) == b"A" * 3_000_000
        with pytest.raises(InputError, match="a bad file"):
            call(jobs.refuse)
        assert call(jobs.pid) == worker != os.getpid()
        with pytest.raises(TypeError):
            call(jobs.relay, "the parent cannot answer this")
        assert call(jobs.relay, b"b") == b"B"


def test_a_death_is_retried_once_and_spares_the_next_job(jobs, tmp_path):
    (tmp_path / "once").touch()
    with Processes(1, jobs.equip, str) as call:
        assert call(jobs.die, tmp_path / "once") == "survived"
        with pytest.raises(ChildProcessError):
            call(jobs.die)
        assert call(jobs.relay, 7) == "7"


def test_a_worker_that_cannot_start_stops_the_job(jobs):
    with Processes(1, partial(jobs.die), str) as call, pytest.raises(DeviceError, match="start"):
        call(jobs.pid)


def test_no_main_guard_is_needed_and_workers_end_with_their_parent(jobs, tmp_path):
    script = tmp_path / "unguarded.py"
    script.write_text(
        "import os, worker_jobs as jobs\n"
        "from idps.base.processes import Processes\n"
        "print(Processes(1, jobs.equip, str)(jobs.relay, 7), flush=True)\n"
        "os._exit(0)\n"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])}
    # The worker shares the parent's standard error, so this returns only once both have ended.
    done = subprocess.run(
        [sys.executable, script], capture_output=True, text=True, timeout=120, env=environment
    )
    assert (done.stdout, done.stderr) == ("7\n", "")
