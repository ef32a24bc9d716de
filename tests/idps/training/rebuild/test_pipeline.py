import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from idps import Analyzer, InputError, UsageError
from idps.core.bundle import CARD, WEIGHTS, Bundle
from idps.network import FrameClassifier
from idps.network.torch_runtime import load_network
from idps.simulator import Scene, simulate, simulate_impostor
from idps.training import loop, train
from idps.training.examples import crop, from_simulation
from idps.training.loss import supervised_loss
from idps.training.onnx_export import mean_weights
from idps.training.rebuild import data_mixture, pipeline
from idps.training.rebuild.pipeline import PRETRAINED


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setitem(data_mixture._BATCHES, "cpu", (2, 96, 0.3))
    monkeypatch.setitem(data_mixture._WIDE_BATCHES, "cpu", (1, 128, 0.3))


@pytest.mark.usefixtures("small_batches", "unexported")
def test_a_rebuild_starts_from_simulation_and_a_held_out_fold_has_no_say(
    boxed, tmp_path, monkeypatch
):
    given, mixture, train_network = [], pipeline.Mixture, pipeline.train_network
    monkeypatch.setattr(pipeline, "Mixture", lambda *rest: given.append(rest) or mixture(*rest))
    monkeypatch.setattr(
        pipeline, "train_network", lambda *rest: given.append(rest) or train_network(*rest)
    )
    bundle = train(boxed, tmp_path / "model", steps=2, hold_out=0).bundle
    (frames, *_), (start, *_), *_ = given
    assert start == PRETRAINED.read_bytes() != bundle.files[WEIGHTS]
    assert [frame.path.stem for frame in frames] == list("345678")
    assert bundle.rules.view_size == 768
    assert b"6 real ones" in bundle.files[CARD]
    assert not (tmp_path / "model" / "checkpoints").exists()
    analyzer = Analyzer(tmp_path / "model")
    lesion = analyzer.analyze_lesion(boxed / "frames" / "2.png")
    assert lesion.status == "scored"
    assert "not for this model" in lesion.model.fitted_on
    assert not bundle.provenance.contains(lesion.frames[0].identifiers, "trained")
    for mark in analyzer.analyze_frame(boxed / "frames" / "3.png").identifiers:
        assert bundle.provenance.contains([mark], "trained")


def test_no_two_stages_train_on_the_same_frames():
    seeds = [
        schedule.seed
        for seed in (0, 1)
        for stages in (pipeline._STAGES, pipeline._STAGES_AFTER_FOLDS)
        for schedule in pipeline.stage_schedules(
            loop.Schedule(steps=10, rate=1, seed=seed), stages
        ).values()
    ]
    assert len(set(seeds)) == len(seeds) == 10


def test_the_shipped_model_knows_its_frames(data):
    analyzer = Analyzer()
    for path in (data / "ipcl" / "frames").iterdir():
        frame, seen = analyzer.analyze_frame(path), analyzer.bundle.provenance
        assert seen.contains([frame.key], "trained")
        # Enlarging a small field rounds differently on each kind of processor.
        left, _, right, _ = frame.evidence.field.box
        assert seen.contains([frame.digest], "trained") or right - left < 768


def test_a_rebuild_never_starts_from_another_model(boxed, tmp_path):
    with pytest.raises(UsageError, match="model is for fine-tuning"):
        train(boxed, tmp_path / "model", model=tmp_path / "other", folds=tmp_path / "folds")


def test_the_loss_falls_and_a_stopped_run_resumes_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_EVERY", 20)
    rng = np.random.default_rng(0)
    example = from_simulation(simulate(1, Scene(artefacts=0), size=(576, 512))).normalized()
    crops = [crop(example, 96, rng, real=False, spoil=False) for _ in range(4)]

    def run(checkpoint, stop_at=None):
        seen = {}

        def note(step, terms):
            if step == stop_at:
                raise KeyboardInterrupt
            seen[step] = sum(terms.values())

        network = load_network(PRETRAINED.read_bytes())
        torch.nn.init.zeros_(network.segmentation_head[0].weight)
        schedule, batches = loop.Schedule(steps=30, rate=5e-3), loop.stacked(lambda _: crops)
        loop.optimise(network, supervised_loss, batches, schedule, tmp_path / checkpoint, note)
        return seen

    whole = run("whole")
    assert whole[30] < 0.8 * whole[1]
    with pytest.raises(KeyboardInterrupt):
        run("stopped", stop_at=22)
    assert run("stopped") == pytest.approx({step: whole[step] for step in range(21, 31)}, rel=1e-4)


@pytest.mark.usefixtures("small_batches", "unexported")
def test_other_frames_of_a_held_out_fold_reach_neither_network(boxed, tmp_path, monkeypatch):
    others = tmp_path / "others"
    (others / "frames").mkdir(parents=True)
    for fold in range(3):
        image = simulate_impostor(fold, "white light", size=(288, 256)).picture
        Image.fromarray(image).save(others / "frames" / f"{fold}.png")
    (others / "frames.csv").write_text("file,fold\n0.png,0\n1.png,1\n2.png,2\n")
    (others / "boxes.csv").write_text("file,label,x1,y1,x2,y2\n1.png,polyp,100,100,160,150\n")
    used = {"Mixture": set(), "KindMixture": set()}

    def spy(name):
        real = getattr(pipeline, name)

        def note(frames, *rest):
            used[name].update(frame.fold for frame in (*frames, *rest[-1]))
            return real(frames, *rest)

        monkeypatch.setattr(pipeline, name, note)

    spy("Mixture"), spy("KindMixture")
    monkeypatch.setattr(pipeline, "FrameClassifier", lambda pretrained: FrameClassifier())
    bundle = train(boxed, tmp_path / "model", steps=2, hold_out=0, other_frames=others).bundle
    assert used == {"Mixture": {1, 2}, "KindMixture": {1, 2}}
    assert b"Another 2 real white-light frames" in bundle.files[CARD]
    assert bundle.classifier_files != Bundle.load().classifier_files
    assert Analyzer(tmp_path / "model").analyze_frame(boxed / "frames" / "2.png").status != "failed"


def test_the_mean_of_two_networks_lies_between_them():
    first, second = PRETRAINED.read_bytes(), Bundle.load().files[WEIGHTS]
    low, middle, high = (
        load_network(weights).region_head[0].bias
        for weights in (first, mean_weights([first, second]), second)
    )
    assert torch.allclose(middle, (low + high) / 2) and not torch.allclose(low, high)


def test_a_fold_that_does_not_exist_or_splits_a_group_is_refused(boxed, tmp_path):
    with pytest.raises(UsageError, match="fold 7"):
        train(boxed, tmp_path / "model", steps=1, hold_out=7)
    leaky = shutil.copytree(boxed, tmp_path / "leaky")
    (leaky / "frames.csv").write_text((boxed / "frames.csv").read_text().replace("g8", "g0"))
    with pytest.raises(InputError, match="g0"):
        train(leaky, tmp_path / "model", steps=1, hold_out=0)
