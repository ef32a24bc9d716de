"""The whole way, from a sheet of findings to a report, on a few simulated lesions."""

import csv
import json

import numpy as np
import pytest
from PIL import Image

import idps
from idps.bundle import SHIPPED
from idps.corrections import Correction
from idps.gastric.findings import FEATURES
from idps.reports import render_report, smallest_change
from idps.review import serve
from idps.simulator.stomach import simulate_gastric

pytest.importorskip("torch")

PLAIN = {"bleeding": "no", "protrusion": "yes", "depression": "no", "boundary": "clear"}
PLAIN |= {"surface": "smooth", "location": "indistinguishable"}
ASKED = {"outcome": "pathology", "positive": "neoplastic"}


def cohort(folder, seeds, *, labelled=100):
    """Red lesions are neoplastic, and pale ones are not."""
    folder.mkdir()
    lines = ["file,patient,x1,y1,x2,y2,tone,pathology"]
    for place, seed in enumerate(seeds):
        tone, pathology = [("pale", "benign"), ("red", "neoplastic")][seed % 2]
        frame = simulate_gastric(seed, PLAIN | {"tone": tone}, size=(320, 288))
        (folder / f"p{seed}").mkdir()
        Image.fromarray(frame.picture).save(folder / f"p{seed}" / "1.png")
        said = [*frame.box, tone] if place < labelled else [""] * 5
        lines.append(",".join(map(str, [f"p{seed}/1.png", f"p{seed}", *said, pathology])))
    (folder / "findings.csv").write_text("\n".join(lines))
    return folder


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_from_a_sheet_of_findings_to_a_validated_call(tmp_path):
    data = cohort(tmp_path / "data", range(20), labelled=16)
    trained = idps.train(data, tmp_path / "network", semi_supervised=True, steps=110)
    assert trained.summary.frames == (16, 4)
    assert trained.summary["located"].after >= 0.5
    assert trained.bundle.rules.taught == ("tone",)

    others = cohort(tmp_path / "others", range(100, 140))
    run = idps.score(others, tmp_path / "run", model=trained.out, reports=False)
    measured = [x for x in run.lesions if x.count(idps.Status.SCORED)]
    assert len(measured) >= 30
    assert {(x.call, x.probability, x.features["bleeding"]) for x in run.lesions} == {(None,) * 3}
    assert "until idps fit" in render_report(measured[0])
    with pytest.raises(idps.UsageError, match="--outcome"):
        idps.fit(run, others / "findings.csv", tmp_path / "model")
    idps.fit(run, others / "findings.csv", tmp_path / "model", **ASKED)
    assert json.loads((tmp_path / "model" / "metrics.json").read_bytes())["auc"]["value"] > 0.8

    Image.new("RGB", (300, 300)).save(others / "p101" / "blank.png")
    (others / "p100" / "cut.png").write_bytes((others / "p100" / "1.png").read_bytes()[:900])
    run = idps.score(others, tmp_path / "run", model=tmp_path / "model", reports=False)
    table = {row["lesion"]: row for row in rows(run.out / "lesions.csv")}
    assert list(table["p101"])[8:25] == [feature.name for feature in FEATURES]
    assert {row["depth"] + row["p_deep"] for row in table.values()} == {""}
    assert table["p100"]["call"] != "benign"
    called = max(idps.load_run(run.out).lesions, key=lambda lesion: lesion.probability or 0)
    page = render_report(called)
    assert called.call == "neoplastic"
    assert 'class="layer lesion"' in page
    assert "one focal gastric lesion" in page
    assert not any(word in page for word in ("SM2", "oesophag", "JES", "Vessel"))
    changed = called.features | smallest_change(called).values
    assert changed["red_tone"] + changed["pale_tone"] <= 1 + 1e-9

    analyzer, frame = idps.Analyzer(tmp_path / "model"), called.frames[0]
    assert analyzer.correct_frame(frame, Correction(flatness=0.0)) is frame
    assert (
        analyzer.analyze_frame(np.zeros((300, 300, 3), np.uint8)).features.keys() == changed.keys()
    )
    for refused in (
        lambda: idps.Analyzer(tmp_path / "model", zoom=2),
        lambda: idps.export(run.out, "graphml"),
        lambda: idps.explain(frame.path, model=tmp_path / "model"),
        lambda: serve(run.out).__enter__(),
    ):
        with pytest.raises(idps.UsageError, match="gastric"):
            refused()
    assert idps.export(run.out, "fhir").files

    # The patients that the network learnt from are kept out, and a fit is not carried over.
    idps.score(data, tmp_path / "seen", model=tmp_path / "model", reports=False)
    seen = idps.Analyzer(tmp_path / "model").bundle.seen
    frames = [lesion.frames[0] for lesion in idps.load_run(tmp_path / "seen").lesions]
    assert sum(seen.knows(frame.marks, "trained") for frame in frames) == 16


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": SHIPPED}, "cannot start from one of vessels"),
        ({"organ": "other", "semi_supervised": True}, "--organ stomach only"),
        ({"zoom": 2}, "zoom is not for a gastric model"),
        ({"from_simulation": True}, "Only the oesophageal"),
        ({}, "needs 5 boxes, and finds 1"),
    ],
)
def test_training_that_cannot_work_is_refused_at_once(tmp_path, options, cause):
    with pytest.raises(idps.IdpsError, match=cause):
        idps.train(cohort(tmp_path / "data", [1]), tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()
