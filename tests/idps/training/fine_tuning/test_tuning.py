import json
import shutil
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import idps
from idps.batch.morphometry import read_vessel_mask
from idps.cli.app import main
from idps.core.bundle import DEPTH, PROVENANCE, RULES, Bundle
from idps.corrections import Change, History, Step
from idps.inputs import read_image
from idps.simulator import Scene, simulate
from idps.training import loop, train
from idps.training.fine_tuning import regimes, tuning
from tests.fake_classifier import classifying_as


@pytest.fixture(scope="module")
def masked(tmp_path_factory):
    """Two simulated frames and their masks, for each of three patients."""
    folder = tmp_path_factory.mktemp("masked")
    for seed in range(6):
        frame = simulate(seed, Scene(artefacts=0.1), size=(640, 560))
        for kind, pixels in (("images", frame.picture), ("masks", frame.vessel > 0.5)):
            (folder / kind).mkdir(exist_ok=True)
            Image.fromarray(pixels).save(folder / kind / f"Lovelace{seed // 2}_{seed}.png")
    return folder


@pytest.fixture(autouse=True)
def small_crops(monkeypatch):
    for name in ("SAME_ORGAN", "OTHER_ORGAN"):
        regime = getattr(tuning, name)
        rehearsed = min(regime.rehearsed_crops, 1)  # Each is a whole frame to simulate.
        small = replace(regime, crop_px=64, own_crops=2, rehearsed_crops=rehearsed)
        monkeypatch.setattr(tuning, name, small)


def test_another_organ_is_learnt_gives_no_depth_and_scores_as_it_was_checked(
    masked, tmp_path, monkeypatch
):
    # What is learnt from the tests' small crops does not carry over to whole pictures.
    monkeypatch.setattr(tuning, "OTHER_ORGAN", regimes.OTHER_ORGAN)
    data = shutil.copytree(masked, tmp_path / "data")
    for path in (data / "images").iterdir():
        rgb = read_image(path)
        pale = (255 - rgb) * np.array([1, 0.6, 0.3]) * rgb.any(2, keepdims=True)
        Image.fromarray(pale.astype(np.uint8)).save(path)
    trained = train(data, tmp_path / "model", hold_out_patients="2", steps=40)
    dice = trained.summary["vessel_dice"]
    assert dice.after > dice.before + 0.2
    assert trained.bundle.rules.zoom == 1  # The pictures are smaller than the view.

    analyzer = idps.Analyzer(tmp_path / "model", any_frame=True)
    images = sorted((data / "images").glob("Lovelace2*"))
    idps.score(images, tmp_path / "out", analyzer=analyzer, save_masks=True, reports=False)
    saved = np.stack([read_vessel_mask(p) for p in sorted((tmp_path / "out/masks").iterdir())])
    true = np.stack([read_vessel_mask(data / "masks" / path.name) for path in images])
    assert 2 * (saved & true).sum() / (saved.sum() + true.sum()) == pytest.approx(dice.after)

    lesion = analyzer.analyze_lesion(masked / "images/Lovelace0_0.png")
    assert (lesion.depth, lesion.frames[0].p_deep) == (None, None)
    assert lesion.model.fitted_on.startswith("No depth model")
    with pytest.raises(idps.UsageError, match="another organ"):
        train(masked, tmp_path / "back", model=tmp_path / "model", organ="oesophagus")


@pytest.mark.parametrize(
    ("kind", "organ", "kept", "other_organ"),
    [
        ("usable", None, True, False),
        ("other", "oesophagus", False, False),
        ("other", None, False, True),
    ],
)
def test_the_frame_classifier_is_kept_unless_it_rejects_the_labelled_frames(
    masked, tmp_path, unexported, kind, organ, kept, other_organ
):
    start = classifying_as(kind)
    start.save(tmp_path / "start")
    train(masked, tmp_path / "new", model=tmp_path / "start", organ=organ, steps=1)
    new = Bundle.load(tmp_path / "new")
    assert new.classifier_files == (start.classifier_files if kept else {})
    assert new.rules.is_for_another_organ == other_organ
    assert (b"rejects 4 of 4 training frames" in new.files["card.md"]) == bool(organ)
    frame = idps.Analyzer(new).analyze_frame(masked / "images/Lovelace0_0.png")
    assert (frame.status == "scored") != other_organ


def test_a_site_fit_is_dropped_seen_is_extended_and_no_name_is_kept(
    masked, tmp_path, unexported, capsys
):
    shipped, analyzer = Bundle.load(), idps.Analyzer()
    frames = [analyzer.analyze_frame(path) for path in sorted((masked / "images").iterdir())]
    basis = replace(shipped.depth.specification, fitted_on="Fitted on 90 lesions here.")
    site = {
        DEPTH: replace(shipped.depth, specification=basis, trees=shipped.depth.wider_trees),
        RULES: replace(shipped.rules, waived=("DARK",)),
        PROVENANCE: shipped.provenance.also_trained_on(frames[5].identifiers).fitted_on(
            frames[0].identifiers
        ),
    }
    files = {name: part.to_json().encode() for name, part in site.items()}
    Bundle("site", "1", shipped.files | files).save(tmp_path / "site")
    options = f"--model {tmp_path}/site -o {tmp_path}/new --steps 1 --hold-out-patients Lovelace2"
    with pytest.raises(SystemExit, match="0"):
        main(["train", str(masked), *options.split()])

    printed, new = capsys.readouterr().out, Bundle.load(tmp_path / "new")
    for words in ("by file names", "was not kept", "trained on 1 of the 2 held-out", "Lovelace2"):
        assert words in printed
    assert (new.depth.trees, new.rules) == (shipped.depth.trees, shipped.rules)
    assert "not for this fine-tuned one" in new.depth.specification.fitted_on
    known = [
        all(new.provenance.contains([mark], "trained") for mark in frame.identifiers)
        for frame in frames
    ]
    assert known == [True, True, True, True, False, True]
    assert (
        new.provenance.trained > shipped.provenance.trained
        and new.provenance.fitted == shipped.provenance.fitted
    )
    stored = json.loads((tmp_path / "new/training.json").read_text())
    assert stored["frames"] == {"training": 4, "held_out": 2}
    assert f"{stored['measures'][0]['after']:.3f}" in (tmp_path / "new/card.md").read_text()
    for path in (tmp_path / "new").iterdir():
        assert b"ovelace" not in path.read_bytes() and b"masked" not in path.read_bytes()


def test_a_stopped_job_resumes_unless_its_labels_have_changed(
    masked, tmp_path, unexported, monkeypatch
):
    monkeypatch.setattr(loop, "_CHECKPOINT_EVERY", 2)
    data = shutil.copytree(masked, tmp_path / "data")

    def steps_taken(stop_at=None):
        steps = []

        def note(stage, done, total):
            steps.extend([done] * (stage == "Training" and done > 0))
            if steps[-1:] == [stop_at]:
                raise KeyboardInterrupt

        with suppress(KeyboardInterrupt):
            train(
                data, tmp_path / "m", steps=4, organ="other", hold_out_patients="2", progress=note
            )
        return steps

    assert steps_taken(stop_at=3) == [1, 2, 3]
    shutil.copy(data / "masks/Lovelace0_1.png", data / "masks/Lovelace0_0.png")
    assert steps_taken(stop_at=3) == [1, 2, 3]
    assert steps_taken() == [3, 4]
    assert not (tmp_path / "m/checkpoints").exists()


def test_boxes_are_split_by_the_groups_of_their_sheet(boxed, tmp_path, unexported):
    trained = train(boxed, tmp_path / "model", steps=1, hold_out_patients=["g1", "g2"])
    assert (trained.summary.frames, trained.summary.patients_from) == ((7, 2), "a sheet")
    assert trained.summary["boxes_found"].before > 0.8
    assert trained.summary.notes[0].startswith("No background was labelled")
    assert trained.summary.started_from.startswith("idps-oesophagus")


def test_nothing_that_idps_cannot_make_again_is_replaced(masked, tmp_path):
    Bundle.load().save(tmp_path / "site")
    with pytest.raises(idps.UsageError, match="replace the starting model"):
        train(masked, tmp_path / "site", model=tmp_path / "site")
    (tmp_path / "training.json").write_text("{}")
    with pytest.raises(idps.OutputError, match=r"training\.json"):
        train(masked, tmp_path)


@pytest.mark.parametrize("told", ["folders", "the run", "a sheet"])
def test_a_reviewed_run_is_split_by_patient_and_not_by_lesion(masked, tmp_path, unexported, told):
    """Each file is a lesion in its patient's folder, or all lie in one folder with a sheet."""
    rows = ["file,lesion,patient"]
    for number, image in enumerate(sorted((masked / "images").iterdir())[:4]):
        patient, name = f"p{number // 2}", f"{number % 2 if told == 'folders' else number}.png"
        (folder := tmp_path / "in" / (patient * (told == "folders"))).mkdir(
            parents=True, exist_ok=True
        )
        shutil.copy(image, folder / name)
        rows.append(f"{name},lesion{number},{patient}")
    (sheet := tmp_path / "sheet.csv").write_text("\n".join(rows))
    options = {"folders": {"group_by": "file"}, "the run": {"manifest": sheet}}.get(told, {})
    run = idps.score(tmp_path / "in", tmp_path / "run", reports=False, workers=1, **options)
    changes = tuple(Change(frame.key, switches={"flatness": 1.0}) for frame in run.frames)
    History.load(run.out).add(Step("", changes))
    manifest = sheet if told == "a sheet" else None
    trained = train(
        run.out, tmp_path / "m", steps=1, organ="other", manifest=manifest, hold_out_patients="p1"
    )
    summary = trained.summary
    assert (summary.frames, summary.patients, summary.patients_from) == ((2, 2), (1, 1), told)
    known = [
        trained.bundle.provenance.contains(frame.identifiers, "trained") for frame in run.frames
    ]
    assert known == [True, True, False, False]
