import socket

import psutil
import pytest
from distributed import LocalCluster

import idps
from idps.batch.cohort_tables import TABLES
from idps.batch.timing import write_copies


def test_a_cluster_that_loses_a_worker_writes_what_one_process_does(
    score, put_frame, tmp_path, out
):
    write_copies([put_frame("seed.jpg", n).read_bytes() for n in range(3)], tmp_path / "in", 12)
    put_frame("in/0/cut.jpg", cut_off=True)
    score("in", out=tmp_path / "alone")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster:
        victim = psutil.Process(cluster.workers[0].pid)

        def kill(stage, done, total):
            if (stage, done) == ("Frames", 3):
                victim.kill()

        run = score("in", scheduler=cluster.scheduler_address, progress=kill)
        assert not victim.is_running() or victim.status() == psutil.STATUS_ZOMBIE
        assert not cluster.scheduler.worker_plugins.keys() - {"shuffle"}
    assert run.fresh == 12 and len(run.failures) == 1
    for name in (*TABLES, "run.json"):
        assert (out / name).read_bytes() == (tmp_path / "alone" / name).read_bytes()


def test_a_scheduler_that_is_not_there_is_named(score, put_frame, out, monkeypatch):
    monkeypatch.setattr("idps.batch.cluster._CONNECT_S", 0.2)
    put_frame("in/1.jpg")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(idps.DeviceError, match="Cannot reach"):
            score("in", scheduler=f"127.0.0.1:{closed.getsockname()[1]}")
    assert not out.exists()
