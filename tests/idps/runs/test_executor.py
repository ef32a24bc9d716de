import json
from copy import copy

import pytest

import idps
from idps.batch.cohort_tables import TABLES
from idps.core.bundle import WEIGHTS
from idps.network.torch_runtime import TorchRuntime
from idps.runs.executor import JobExecutor, open_executor, processes_are_faster
from tests.fake_classifier import BatchingClassifier


def test_processes_are_for_many_cores_and_many_frames():
    assert processes_are_faster(16, 200) and processes_are_faster(4, 1000)
    assert not (
        processes_are_faster(2, 10**6)
        or processes_are_faster(3, 10**6)
        or processes_are_faster(64, 30)
    )


def test_processes_write_what_threads_do(score, put_frame, tmp_path, out, monkeypatch):
    put_frame("in/a/1.jpg", 0)
    put_frame("in/a/copy.jpg", 0)
    put_frame("in/b/1.jpg", 2)
    put_frame("in/b/cut.jpg", cut_off=True)
    score("in", out=tmp_path / "threads")
    monkeypatch.setattr("idps.batch.scoring.processes_are_faster", lambda *_: True)
    monkeypatch.setattr(
        "idps.analysis.frame.measure_view", None
    )  # So this process cannot do the work.
    assert score("in", workers=2, processes=True).fresh == 2
    for name in (*TABLES, "run.json"):
        assert (out / name).read_bytes() == (tmp_path / "threads" / name).read_bytes()


def test_workers_borrow_a_runtime_that_batches(score, put_frame, measuring_analyzer):
    path = put_frame("in/1.jpg", 1)
    analyzer = copy(measuring_analyzer)
    analyzer.runtime = TorchRuntime(analyzer.bundle.files[WEIGHTS], "cpu")
    with open_executor(analyzer, 1, processes=True) as executor:
        (frame,) = score("in", analyzer=analyzer, processes=executor).frames
    assert analyzer.runtime._passes
    assert frame.features == pytest.approx(analyzer.analyze_frame(path).features)


def test_workers_borrow_a_classifier_that_batches(score, put_frame, measuring_analyzer):
    put_frame("in/1.jpg", 1)
    analyzer = copy(measuring_analyzer)
    analyzer.classifier = BatchingClassifier("swapped")
    with open_executor(analyzer, 1, processes=True) as executor:
        (frame,) = score("in", analyzer=analyzer, processes=executor).frames
    assert (analyzer.classifier.calls, frame.reason_code) == (1, "swapped")


def test_a_dead_worker_fails_its_frame_which_is_tried_again(score, put_frame, measuring_analyzer):
    def dead(*_):
        raise ChildProcessError

    put_frame("in/1.jpg")
    (lesion,) = score("in", processes=JobExecutor(measuring_analyzer, dead)).lesions
    assert lesion.status == idps.Status.FAILED and lesion.depth is None
    assert "worker process" in lesion.frames[0].reason
    assert score("in").fresh == 1


@pytest.mark.parametrize(("name", "value"), [("precision", "f16"), ("device", "cuda")])
def test_another_device_or_precision_scores_again(score, put_frame, out, name, value):
    put_frame("in/1.jpg")
    analyzer = idps.Analyzer(precision="f32")
    score("in", analyzer=analyzer)
    setattr(analyzer.runtime, name, value)
    assert score("in", analyzer=analyzer).fresh == 1
    assert json.loads((out / "run.json").read_bytes())[name] == value
