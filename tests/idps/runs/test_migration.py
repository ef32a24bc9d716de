"""release-0.2.0.zip holds simulated frames, a site model, and a run with corrections.

Release 0.2.0 wrote them all. The model's network is a plain threshold, to keep the file small.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import idps
from idps.batch import refresh
from idps.core import GASTRIC, NEVER_SQUAMOUS, RULES, Bundle, bundle
from idps.corrections import Change, History, Step
from idps.review import serve
from idps.runs import records
from tests.fake_classifier import classifying_as

CALLS = {
    "listed": None,
    "mixed": "EP-SM1",
    "painted": "SM2-3",
    "spoilt": "EP-SM1",
    "taken": "EP-SM1",
}
STAMPS = {
    "listed": "146f474b0949793ca6d3b5d6",
    "mixed": "49440c8efe9469729641f5d5",
    "painted": "b8a84a29d3ca206add30d4c4",
    "spoilt": "05cf1e1c72593b4199bff939",
    "taken": "e491ffe50f6c5659bde7990b",
}


@pytest.fixture(autouse=True)
def site(tmp_path, out, monkeypatch):
    """Unpacks them, and ships a model whose classifier takes every frame for usable."""
    shutil.unpack_archive(Path(__file__).with_name("release-0.2.0.zip"), tmp_path)
    file_index = out / "idps-store/roster.json"
    file_index.write_text(file_index.read_text().replace("/site", tmp_path.as_posix()))
    classifying_as("usable").save(tmp_path / "shipped")
    monkeypatch.setattr(bundle, "SHIPPED", tmp_path / "shipped")


def calls(run):
    return {lesion.lesion: lesion.depth for lesion in run.lesions}


def test_a_run_opens_whole_without_its_pictures(tmp_path, out, table):
    shutil.rmtree(tmp_path / "in")
    lesions, vessels = table("lesions.csv"), table("vessels.csv")
    run = refresh(out)
    assert calls(run) == CALLS
    for old, new in zip(lesions, table("lesions.csv"), strict=True):
        assert old.items() <= new.items()
    assert [row | {"file": ""} for row in table("vessels.csv")] == [
        row | {"file": ""} for row in vessels
    ]
    assert table("frames.csv", "reason_code") == [
        *("", "not_found", "", "discoloured", "left_out", "", "", "too_small", "too_small", "")
    ]
    # Reports and exports are deleted when their stamp changes.
    assert {lesion.lesion: run.stamp(lesion) for lesion in run.lesions} == STAMPS
    assert (out / "idps-store/index.sqlite").exists() and calls(idps.load_run(out)) == CALLS


def test_its_corrections_are_missed(out):
    shutil.rmtree(out / "corrections")
    assert calls(idps.load_run(out)) == CALLS | dict.fromkeys(("mixed", "painted", "taken"))


def test_it_keeps_its_site_model(out):
    assert idps.score(None, out, reports=False).model.name == Bundle.load(out.parent / "model").name


def test_a_run_is_reviewed_and_exported_with_its_own_model(out):
    run = idps.load_run(out)
    (frame,) = run.lesions[2].frames
    with serve(out) as review:
        assert review.unmatched == 0
        History.load(out).add(Step("flat", (Change(frame.key, switches={"flatness": 0.5}),)))
    (after,) = idps.load_run(out).lesions[2].frames
    assert (after.jes_type, after.features["flatness"]) == ("B3", 0.5)
    assert not idps.export(out, to="pdf").refused


def test_scoring_again_with_a_new_model_keeps_the_corrections(score):
    run = score("in", analyzer=idps.Analyzer())
    lesions = {lesion.lesion: lesion for lesion in run.lesions}
    assert (run.dropped, lesions["painted"].jes_type) == (0, "B3")
    assert lesions["mixed"].frames[2].is_left_out
    assert lesions["taken"].frames[0].corrections == ("frame taken in",)


def test_lesions_whose_pictures_are_gone_are_kept_as_they_were(score, put_frame, tmp_path):
    shutil.rmtree(tmp_path / "in")
    put_frame("new/1.jpg")
    run = score("new", analyzer=idps.Analyzer())
    assert calls(idps.load_run(run.earlier)) == CALLS


def test_an_unknown_reason_is_missing_evidence(out, monkeypatch):
    monkeypatch.setattr(records, "code_for_sentence", lambda sentence: sentence and "later")
    frame = idps.load_run(out).lesions[1].frames[1]
    assert (frame.reason_code, frame.rejection, frame.is_missing_evidence) == (
        "later",
        "unknown",
        True,
    )


def test_a_site_model_gets_the_classifier_and_gives_the_same_features(score, tmp_path, out):
    before = idps.load_run(out)
    analyzer = idps.Analyzer(tmp_path / "model", precision="f32")
    assert analyzer.bundle.classifier_files == Bundle.load().classifier_files
    assert analyzer.model.digest != before.model.digest
    after = score("in/spoilt", analyzer=analyzer)
    old, new = (next(a for a in run.lesions if a.lesion == "spoilt") for run in (before, after))
    assert new.features == pytest.approx(old.features, rel=1e-6)
    assert (new.depth, new.reason_code) == (None, "mostly_spoilt")


@pytest.mark.parametrize(
    ("change", "thresholds", "gets_it"),
    [
        ({"waived": ["ONLY_TYPE_A"]}, {}, True),
        ({"waived": ["NO_IPCLS", "ONLY_TYPE_A"]}, {}, False),
        ({"kind": GASTRIC}, {}, False),
        ({}, {"min_squamous": NEVER_SQUAMOUS}, False),
        ({}, {"min_usable": 0.5}, False),
    ],
)
def test_only_an_old_model_of_me_nbi_gets_the_classifier(tmp_path, change, thresholds, gets_it):
    old = Bundle.load(tmp_path / "model", as_stored=True)
    rules = json.loads(old.files[RULES]) | change
    rules["acceptance"] |= thresholds
    replace(old, files=old.files | {RULES: json.dumps(rules).encode()}).save(tmp_path / "other")
    assert bool(Bundle.load(tmp_path / "other").classifier_files) == gets_it


def test_exports_without_a_label_still_follow_their_results(out):
    files = idps.export(out, "graphml", lesions=["painted", "spoilt", "taken"]).files
    ledger = out / "exports/idps-store/written.jsonl"
    lines = [json.loads(line)[:4] for line in ledger.read_text().splitlines() if line]
    ledger.write_text("\n".join(map(json.dumps, lines)))
    lesions, left = idps.load_run(out).lesions, {"painted", "spoilt", "taken"}
    for lesion in (lesions[2], lesions[4]):
        change = Change(lesion.frames[0].key, switches={"left_out": True})
        History.load(out).add(Step("", (change,)))
        refresh(out, tables=False)
        left.remove(lesion.lesion)
        names = {file.name.partition("-frame")[0] for file in files if file.exists()}
        assert names == {each.shown_id for each in lesions if each.lesion in left}
