import shutil

import numpy as np
import pytest
import torch

from idps import Analyzer, InputError, UsageError
from idps.bundle import CARD, WEIGHTS
from idps.network.torch_runtime import load_network
from idps.training import loop
from idps.training.boxes import read_boxed_frames
from idps.training.building import PRETRAINED, Plan, Workshop, build_model
from idps.training.examples import crop
from idps.training.supply import Simulations


def test_training_gives_a_model_that_scores_and_a_held_out_fold_has_no_say(boxed, tmp_path):
    bundle = build_model(boxed, tmp_path / "model", Plan(steps=2), hold_out=0)
    assert b"6 real ones" in bundle.files[CARD]
    assert bundle.files[WEIGHTS] != PRETRAINED.read_bytes()
    assert not (tmp_path / "model" / "checkpoints").exists()
    lesion = Analyzer(tmp_path / "model").analyze_lesion(boxed / "frames" / "2.png")
    assert lesion.status == "scored"
    assert "not for this model" in lesion.model.fitted_on

    never_there = [frame for frame in read_boxed_frames(boxed) if frame.fold != 0]
    workshop = Workshop(tmp_path / "again", Plan(steps=2), lambda *_: None)
    assert workshop.train(never_there, "again") == bundle.files[WEIGHTS]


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
        loop.optimise(network, lambda _: batch, schedule, tmp_path / "checkpoint", note)

    with pytest.raises(KeyboardInterrupt):
        run(stop_at=22)
    first = seen[1]
    seen.clear()
    run(stop_at=None)
    assert list(seen) == list(range(21, 31))
    assert seen[30] < 0.8 * first


def test_a_fold_that_does_not_exist_or_splits_a_group_is_refused(boxed, tmp_path):
    with pytest.raises(UsageError, match="fold 7"):
        build_model(boxed, tmp_path / "model", Plan(steps=1), hold_out=7)
    leaky = shutil.copytree(boxed, tmp_path / "leaky")
    (leaky / "frames.csv").write_text((boxed / "frames.csv").read_text().replace("g8", "g0"))
    with pytest.raises(InputError, match="g0"):
        build_model(leaky, tmp_path / "model", Plan(steps=1), hold_out=0)
