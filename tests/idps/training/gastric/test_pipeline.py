"""The whole way, from a sheet of findings to a report.

The network trains for a few steps only, and benchmarks/gastric.py shows that it learns. From there
on a stand-in finds the lesions.
"""

import csv
import json
import re

import cv2
import numpy as np
import pytest
from PIL import Image

import idps
from idps.core.bundle import SHIPPED
from idps.core.gastric_findings import FEATURES, PLANES
from idps.corrections import Correction
from idps.reports import render_report, smallest_change
from idps.review import serve
from idps.simulator.stomach import simulate_gastric

pytest.importorskip("torch")

PLAIN = {"bleeding": "no", "protrusion": "yes", "depression": "no", "boundary": "clear"}
PLAIN |= {"surface": "smooth", "location": "indistinguishable"}
ASKED = {"outcome": "pathology", "positive": "neoplastic"}
QUICK = {"reports": False, "workers": 1}


def cohort(folder, seeds, *, labelled=100):
    """Red lesions are neoplastic, and pale ones are not. Each is stained for the stand-in."""
    folder.mkdir()
    lines = ["file,patient,x1,y1,x2,y2,tone,pathology"]
    for place, seed in enumerate(seeds):
        tone, pathology = [("pale", "benign"), ("red", "neoplastic")][seed % 2]
        frame = simulate_gastric(seed, PLAIN | {"tone": tone}, size=(320, 288))
        middle = np.reshape(frame.box, (2, 2)).sum(0) // 2
        cv2.circle(frame.picture, middle.tolist(), 22, (90, [120, 60][seed % 2], 190), cv2.FILLED)
        (folder / f"p{seed}").mkdir()
        Image.fromarray(frame.picture).save(folder / f"p{seed}" / "1.png")
        said = [*frame.box, tone] if place < labelled else [""] * 5
        lines.append(",".join(map(str, [f"p{seed}/1.png", f"p{seed}", *said, pathology])))
    (folder / "findings.csv").write_text("\n".join(lines))
    return folder


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    home = tmp_path_factory.mktemp("gastric")
    data = cohort(home / "data", range(15), labelled=12)
    Image.new("RGB", (300, 300)).save(data / "p0" / "blank.png")
    with (data / "findings.csv").open("a") as sheet:
        sheet.write("\np0,p0,,,,,,")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("idps.training.gastric.optimisation._CROPS_PER_POOL", 1)
        return idps.train(data, home / "network", semi_supervised=True, steps=3)


@pytest.fixture
def stand_in(monkeypatch, painter):
    """The painter in place of the network, with a lesion red where it has little green."""

    def call(runtime, levelled):
        fine, planes = painter(levelled)
        _, green, blue = levelled[fine > 0].mean(0)
        planes[PLANES["tone"]] = np.reshape([1, -1], (2, 1, 1)) * 20 * (0.45 - green / blue)
        return fine, planes

    monkeypatch.setattr("idps.network.openvino_runtime.OpenVinoRuntime.__call__", call)


def test_a_quarter_of_the_labelled_patients_are_held_out_and_never_learnt(trained):
    assert (trained.summary.frames, trained.bundle.rules.taught) == ((12, 3), ("tone",))
    assert "Images skipped as blank, or not of white light: 1." in trained.summary.notes
    home = trained.out.parent
    run = idps.score(home / "data", home / "seen", model=trained.out, **QUICK)
    seen = trained.bundle.provenance
    unseen = {
        x.lesion for x in run.lesions if not seen.contains(x.frames[0].identifiers, "trained")
    }
    assert unseen == set(trained.held_out) < {f"p{seed}" for seed in range(12)}
    assert {(x.call, x.probability) for x in run.lesions} == {(None, None)}


@pytest.mark.usefixtures("stand_in", "quick_fit")
def test_from_findings_to_a_validated_call(trained, tmp_path):
    others = cohort(tmp_path / "others", range(100, 130))
    run = idps.score(others, tmp_path / "run", model=trained.out, **QUICK)
    assert [x.count(idps.Status.SCORED) for x in run.lesions] == [1] * 30
    assert {(x.call, x.probability, x.features["bleeding"]) for x in run.lesions} == {(None,) * 3}
    assert "until idps fit" in render_report(run.lesions[0])
    with pytest.raises(idps.UsageError, match="--outcome"):
        idps.fit(run, others / "findings.csv", tmp_path / "model")
    idps.fit(run, others / "findings.csv", tmp_path / "model", **ASKED)
    assert json.loads((tmp_path / "model" / "metrics.json").read_bytes())["auc"]["value"] > 0.9

    files = {seed: others / f"p{seed}" / "1.png" for seed in range(100, 106)}
    (others / "p100" / "cut.png").write_bytes(files[100].read_bytes()[:900])
    Image.new("RGB", (300, 300)).save(others / "p101" / "blank.png")
    folders = [file.parent for file in files.values()]
    run = idps.score(folders, tmp_path / "new", model=tmp_path / "model", **QUICK)
    table = rows(run.out / "lesions.csv")
    assert list(table[0])[8:25] == [feature.name for feature in FEATURES]
    assert {row["depth"] + row["p_deep"] for row in table} == {""}
    assert [row["call"] for row in table[:3]] == ["", "neoplastic", "benign"]

    called = idps.load_run(run.out).lesions[1]
    page = render_report(called)
    assert 'class="layer lesion"' in page
    assert "one focal gastric lesion" in page
    for html in (page, (tmp_path / "model" / "report.html").read_text(encoding="utf-8")):
        words = re.sub(r'(?s)<style.*?</style>|<script.*?</script>|data:[^"]*', "", html)
        assert not re.search("(?i)SM2|oesophag|JES|vessel|vascular|IPCL|depth", words)
    assert "vessel" not in (tmp_path / "model" / "card.md").read_text(encoding="utf-8")
    changed = called.features | smallest_change(called).values
    assert changed["red_tone"] + changed["pale_tone"] <= 1 + 1e-9

    analyzer, frame = idps.Analyzer(tmp_path / "model"), called.frames[0]
    assert analyzer.correct_frame(frame, Correction(flatness=0.0)) is frame
    blank = analyzer.analyze_frame(np.zeros((300, 300, 3), np.uint8))
    assert blank.features.keys() == changed.keys()
    tiny = analyzer.analyze_frame(cv2.resize(frame.load_image(), (120, 108)))
    assert tiny.reason.endswith("too few pixels to show the lesion")
    for refused in (
        lambda: idps.Analyzer(tmp_path / "model", zoom=2),
        lambda: idps.export(run.out, "graphml"),
        lambda: idps.explain(frame.path, model=tmp_path / "model"),
        lambda: serve(run.out).__enter__(),
    ):
        with pytest.raises(idps.UsageError, match=r"zoom|vessel|JES"):
            refused()
    assert idps.export(run.out, "pdf", workers=1, lesions=[called.lesion]).files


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
