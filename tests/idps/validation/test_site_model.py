import csv
import json
import re
import shutil
from dataclasses import replace
from unittest.mock import Mock

import pytest

import idps
from classifiers import RejectionReason
from idps import FrameResult, InputError, OutputError, Status, UsageError
from idps.analysis.lesion import MAX_STILLS
from idps.core.bundle import NETWORK, PROVENANCE, RULES, Bundle
from tests.fake_classifier import classifying_as

OTHER = {"outcome": "recurred", "positive": "yes"}


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row["lesion"]: row for row in csv.DictReader(file)}


def refused(frame, refusal=RejectionReason.NOT_NARROW_BAND):
    return replace(frame, status=Status.UNASSESSABLE, reason_code=refusal, probability=None)


def test_a_depth_model_beside_the_seven_fitters(made_up, labels, tmp_path):
    run = made_up()
    study = idps.fit(run, labels, tmp_path / "model")
    metrics = json.loads((tmp_path / "model/metrics.json").read_text())
    assert metrics == study.metrics
    assert (metrics["format"], metrics["lesions"], metrics["patients"]) == (1, 40, 20)
    for key in ("auc", "accuracy", "sensitivity", "specificity", "ppv", "npv"):
        assert 0 <= metrics[key]["low"] <= metrics[key]["value"] <= metrics[key]["high"] <= 1
    assert metrics["auc"]["value"] == metrics["auc_by_deal"][0] > 0.9
    assert "Over 5 random assignments" in study.report.read_text("utf-8")
    assert len(metrics["comparisons"].keys() - {"Prior", "JES rule"}) == 7
    assert len(metrics["comparisons"]) == 9
    assert metrics["features"][0]["name"] == metrics["shap"][0]["name"] == "tortuosity"

    rows = table(study.cases / "predictions.csv").values()
    assert len({(row["patient"], row["fold"]) for row in rows}) == 20
    bundle = Bundle.load(tmp_path / "model")
    assert bundle.files[NETWORK] == run.bundle.files[NETWORK]
    assert bundle.rules.waived == ()
    assert bundle.classifier_files == run.bundle.classifier_files
    assert "40 lesions (10 SM2-3) of 20 patients" in bundle.files["card.md"].decode()
    assert all(bundle.provenance.contains(frame.identifiers, "fitted") for frame in run.frames)
    assert bundle.provenance.trained == run.bundle.provenance.trained
    private = rf"L0\d\d|Name\d|labels\.csv|{re.escape(tmp_path.name)}|{run.frames[0].sha256[:16]}"
    for file in (tmp_path / "model").glob("*.*"):
        assert file.stem in ("network", "classifier") or not re.search(
            private, file.read_text("utf-8")
        )


@pytest.mark.parametrize("anonymize", [False, True])
def test_score_gives_the_rows_that_were_fitted_and_evaluate_knows_them(
    anonymize, folders, sheet, tmp_path
):
    rows = [(f"case-{n:02}", "malignant" if n % 2 else "benign") for n in range(12)]
    labels, analyzer = sheet("lesion,result", rows), idps.Analyzer(any_frame=True, zoom=2)
    idps.score(folders, tmp_path / "out", analyzer=analyzer, anonymize=anonymize, reports=False)
    study = idps.fit(
        tmp_path / "out", labels, tmp_path / "model", outcome="result", positive="malignant"
    )
    fitted = table(study.cases / "predictions.csv")
    assert "each lesion was taken as one patient" in study.metrics["cautions"][0]
    assert all("case-" in id_ for id_ in fitted) != anonymize

    again = idps.score(
        folders, tmp_path / "out", analyzer=idps.Analyzer(tmp_path / "model"), reports=False
    )
    assert len(fitted) == 12
    for lesion in again.lesions:
        assert lesion.call in ("malignant", "benign")
        assert lesion.features == {
            name: float(fitted[lesion.lesion][name]) for name in lesion.features
        }
    with pytest.raises(InputError, match="12 seen by the model"):
        idps.evaluate(tmp_path / "out", labels, tmp_path / "evaluation")
    with pytest.raises(OutputError, match="model that scored this run"):
        idps.fit(again, labels, tmp_path / "model", outcome="result", positive="malignant")
    with pytest.raises(UsageError, match="Give --outcome"):
        idps.fit(again, labels, tmp_path / "other")


def test_refused_frames_feed_another_outcome_but_never_the_depth(made_up, labels, tmp_path):
    run = made_up(change=lambda n, frames: [*map(refused, frames)] if n < 4 else frames)
    depth = idps.fit(run, labels, tmp_path / "depth")
    assert (depth.metrics["lesions"], depth.metrics["flow"]["left_out"][0]["positive"]) == (36, 1)

    other = idps.fit(run, labels, tmp_path / "other", columns={"depth": "ignore"}, **OTHER)
    assert other.metrics["lesions"] == 40
    bundle = Bundle.load(tmp_path / "other")
    assert bundle.rules.waived == ("NOT_NARROW_BAND", "ONLY_TYPE_A")
    assert {(item.direction, item.slack) for item in bundle.depth.specification.inputs} == {(0, 0)}
    for file in (other.report, *(other.out / name for name in ("card.md", "metrics.json"))):
        text = re.sub(r"(?s)<style>.*</style>", "", file.read_text("utf-8"))
        assert not re.search(r"(?i)depth|deep|shallow|SM2|prior|invasion|JES rule", text), file


def test_a_fit_on_a_run_of_0_2_0_gets_the_classifier(made_up, labels, tmp_path, monkeypatch):
    shipped = classifying_as("usable")
    shipped.save(tmp_path / "shipped")
    monkeypatch.setattr("idps.core.bundle.SHIPPED", tmp_path / "shipped")
    rules = json.loads(shipped.files[RULES])
    del rules["acceptance"]["min_usable"]
    files = {name: part for name, part in shipped.files.items() if "classifier" not in name}
    old = Bundle("old", "1", files | {RULES: json.dumps(rules).encode()})
    idps.fit(made_up(bundle=old), labels, tmp_path / "model")
    fitted = Bundle.load(tmp_path / "model", as_stored=True)
    assert fitted.classifier_files == shipped.classifier_files
    assert fitted.rules.acceptance.max_spoilt_for_negative == 0.5


def test_corrections_are_undone_and_missing_evidence_stays_out(made_up, labels, tmp_path):
    def change(number, frames):
        first, second = frames
        if number == 1:
            return [
                replace(first, features=dict.fromkeys(first.features, 9.0), uncorrected=first),
                second,
            ]
        gone = replace(
            second, status=Status.UNASSESSABLE, reason_code="left_out", uncorrected=second
        )
        if number in (2, 3):
            return [first, *[gone] * (1 if number == 2 else MAX_STILLS)]
        return [*frames, FrameResult(status=Status.FAILED)] if number == 4 else frames

    study = idps.fit(made_up(change=change), labels, tmp_path / "model")
    rows, plain = table(study.cases / "predictions.csv"), made_up().lesions
    assert float(rows["L001"]["diameter"]) == plain[1].features["diameter"]
    assert float(rows["L002"]["diameter"]) == plain[2].features["diameter"]
    assert float(rows["L003"]["diameter"]) == plain[3].frames[0].features["diameter"]
    assert table(study.cases / "left-out.csv")["L004"]["reason"] == "a file could not be read"
    page = study.report.read_text("utf-8")
    assert study.metrics["with_corrections"]["lesions"] == study.metrics["lesions"]
    assert "with the corrections that were not blind" in page
    assert "were undone (lesions: 2)" in page
    assert "stayed out (examinations: 1)" in page


def test_patients_that_taught_the_network_stay_out(made_up, labels, tmp_path):
    run = made_up()
    seen = run.bundle.provenance.also_trained_on(run.frames[0].identifiers).to_json().encode()
    run = made_up(bundle=replace(run.bundle, files={**run.bundle.files, PROVENANCE: seen}))
    study = idps.fit(run, labels, tmp_path / "model")
    assert table(study.cases / "left-out.csv").keys() == {"L000", "L001"}


def test_too_few_events_is_a_refusal_that_writes_nothing(made_up, labels, tmp_path):
    with pytest.raises(InputError, match=r"(?s)Too few events.*28 rows matched no lesion"):
        idps.fit(made_up(12), labels, tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_only_an_earlier_fit_is_replaced(made_up, labels, tmp_path):
    run = made_up(20)
    first = idps.fit(run, labels, tmp_path / "model")
    assert idps.fit(run, labels, tmp_path / "model").metrics == first.metrics
    run.bundle.save(tmp_path / "trained")
    (tmp_path / "mine").mkdir()
    shutil.copy(labels, tmp_path / "mine/report.html")
    for place in (tmp_path / "trained", tmp_path / "mine", run.out, tmp_path, labels):
        with pytest.raises(OutputError):
            idps.fit(run, "not even read", place)


def test_the_black_box_gets_the_same_folds(made_up, labels, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    from idps.baseline import BaselineModel, out_of_fold
    from tests.tiny_resnet import tiny_weights

    spy = Mock(wraps=out_of_fold)
    monkeypatch.setattr("idps.baseline.out_of_fold", spy)
    run = made_up(20, lambda _, frames: [frames[0], frames[0], refused(frames[1])])
    network = {"network_weights": tiny_weights(monkeypatch, tmp_path), "device": "cpu"}
    with pytest.raises(UsageError, match="go with --compare-network"):
        idps.fit(run, labels, tmp_path / "model", **network)
    study = idps.fit(run, labels, tmp_path / "model", compare_network=True, **network)
    baseline = study.metrics["comparisons"]["End-to-end ResNet"]
    gap = study.metrics["auc"]["value"] - baseline["auc"]["value"]
    assert baseline["difference"]["auc"]["value"] == pytest.approx(gap)
    lesions, _, _, given = spy.call_args.args
    folds = [int(row["fold"]) - 1 for row in table(study.cases / "predictions.csv").values()]
    assert ({len(frames) for frames in lesions}, given.tolist()) == ({1}, folds)
    assert BaselineModel.load(tmp_path / "model").positive == "SM2-3"
    assert "ResNet-50" in study.report.read_text("utf-8")
    idps.fit(run, labels, tmp_path / "model")
    assert not [*(tmp_path / "model").glob("blackbox/*")]
