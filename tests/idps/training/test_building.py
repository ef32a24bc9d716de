import shutil

import numpy as np
import pytest
import torch

from idps import Analyzer, InputError, UsageError
from idps.core.bundle import CARD, WEIGHTS
from idps.network.torch_runtime import load_network
from idps.training import building, loop, train
from idps.training.building import PRETRAINED
from idps.training.examples import crop
from idps.training.loss import taught
from idps.training.supply import Simulations


def test_a_rebuild_starts_from_simulation_and_a_held_out_fold_has_no_say(
    boxed, tmp_path, monkeypatch
):
    given, adapt = [], building.adapt
    monkeypatch.setattr(building, "adapt", lambda *rest: given.append(rest) or adapt(*rest))
    bundle = train(boxed, tmp_path / "model", steps=2, hold_out=0).bundle
    ((start, frames, *_),) = given
    assert start == PRETRAINED.read_bytes() != bundle.files[WEIGHTS]
    assert [frame.path.stem for frame in frames] == list("345678")
    assert b"6 real ones" in bundle.files[CARD]
    assert not (tmp_path / "model" / "checkpoints").exists()
    analyzer = Analyzer(tmp_path / "model")
    lesion = analyzer.analyze_lesion(boxed / "frames" / "2.png")
    assert lesion.status == "scored"
    assert "not for this model" in lesion.model.fitted_on
    assert not bundle.seen.knows(lesion.frames[0].marks, "trained")
    for mark in analyzer.analyze_frame(boxed / "frames" / "3.png").marks:
        assert bundle.seen.knows([mark], "trained")


def test_the_shipped_model_knows_its_frames(data):
    analyzer = Analyzer()
    for path in (data / "ipcl" / "frames").iterdir():
        frame, seen = analyzer.analyze_frame(path), analyzer.bundle.seen
        assert seen.knows([frame.key], "trained")
        # Enlarging a small field rounds differently on each kind of processor.
        left, _, right, _ = frame.evidence.field.box
        assert seen.knows([frame.digest], "trained") or right - left < 576


def test_a_rebuild_never_starts_from_another_model(boxed, tmp_path):
    with pytest.raises(UsageError, match="model is for fine-tuning"):
        train(boxed, tmp_path / "model", model=tmp_path / "other", folds=tmp_path / "folds")


def test_the_loss_falls_and_a_stopped_run_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_EVERY", 20)
    rng, supply, seen = np.random.default_rng(0), Simulations(), {}
    batch = [crop(supply.take(rng), 96, rng, real=False) for _ in range(4)]

    def run(stop_at):
        def note(step, terms):
            if step == stop_at:
                raise KeyboardInterrupt
            seen[step] = sum(terms.values())

        network = load_network(PRETRAINED.read_bytes())
        torch.nn.init.zeros_(network.segmentation_head[0].weight)
        schedule = loop.Schedule(steps=30, rate=5e-3)
        loop.optimise(network, taught, lambda _: batch, schedule, tmp_path / "checkpoint", note)

    with pytest.raises(KeyboardInterrupt):
        run(stop_at=22)
    first = seen[1]
    seen.clear()
    run(stop_at=None)
    assert list(seen) == list(range(21, 31))
    assert seen[30] < 0.8 * first


def test_a_fold_that_does_not_exist_or_splits_a_group_is_refused(boxed, tmp_path):
    with pytest.raises(UsageError, match="fold 7"):
        train(boxed, tmp_path / "model", steps=1, hold_out=7)
    leaky = shutil.copytree(boxed, tmp_path / "leaky")
    (leaky / "frames.csv").write_text((boxed / "frames.csv").read_text().replace("g8", "g0"))
    with pytest.raises(InputError, match="g0"):
        train(leaky, tmp_path / "model", steps=1, hold_out=0)
