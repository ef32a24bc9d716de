import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from numba.misc.appdirs import AppDirs

from idps.base import startup
from idps.base.startup import hidden_modules

# Each interpreter notes, in a file of its own, what it imports and each use of a socket.
WATCH = """
import os, sys

notes = open(os.path.join(os.environ["NOTES"], str(os.getpid())), "w", buffering=1)

def watch(event, arguments):
    if event == "exec":
        print(getattr(arguments[0], "co_filename", "").replace(os.sep, "/"), file=notes)
    elif event.startswith("socket.") and event != "socket.gethostname":
        print("NETWORK", file=notes)
        raise OSError("no network")

sys.addaudithook(watch)
"""
JOB = """
import sys, threading
from idps.base.startup import prepare_to_score

prepare_to_score()
import numpy as np
import idps
from idps.runs.executor import open_executor

analyzer = idps.Analyzer(device="cpu")
threads = [
    threading.Thread(target=analyzer.runtime, args=[np.zeros((64, 64, 3), np.uint8)])
    for _ in range(2)
]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
with open_executor(analyzer, 1, processes=True) as executor:
    run = idps.score(*sys.argv[1:], analyzer=analyzer, reports=False, workers=1, processes=executor)
assert run.fresh == 1
"""


def test_hidden_modules_come_back():
    with hidden_modules("json", "not_installed"):
        assert sys.modules["json"] is None
    assert sys.modules["json"] is json and "not_installed" not in sys.modules


@pytest.mark.parametrize(
    ("system", "has_torch", "threads"),
    [("darwin", True, "1"), ("darwin", False, None), ("linux", True, None)],
)
def test_openmp_gets_one_thread_on_macos_with_torch(system, has_torch, threads, monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(sys, "platform", system)
    monkeypatch.setattr(startup, "find_spec", lambda _: has_torch)
    startup.avoid_openmp_conflict()
    assert os.environ.get("OMP_NUM_THREADS") == threads


def test_no_process_loads_telemetry_or_what_scoring_does_not_need(put_frame, tmp_path):
    home, notes, site = (tmp_path / name for name in ("home", "notes", "site"))
    for folder in (home, notes, site):
        folder.mkdir()
    (site / "sitecustomize.py").write_text(WATCH)
    # OpenVINO's telemetry holds back where it finds a variable named CI.
    environment = {name: value for name, value in os.environ.items() if name != "CI"}
    environment |= dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), str(home))
    environment.setdefault("NUMBA_CACHE_DIR", AppDirs("numba", appauthor=False).user_cache_dir)
    environment |= {"NOTES": str(notes), "PYTHONPATH": str(site)}
    subprocess.run(
        [sys.executable, "-c", JOB, put_frame("in/1.jpg"), tmp_path / "out"],
        cwd=Path(__file__).parents[3],
        env=environment,
        check=True,
        timeout=180,
    )
    parent_and_worker = [file.read_text() for file in notes.iterdir()]
    assert len(parent_and_worker) == 2
    for loaded in parent_and_worker:
        assert "/openvino/__init__.py" in loaded and "NETWORK" not in loaded
        for package in ("openvino_telemetry", "torch", "pandas", "sklearn", "av", "pydicom"):
            assert f"/{package}/__init__.py" not in loaded
    assert not list(home.iterdir())
