import csv
import hashlib
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import idps
from fitting.baselines import FITTERS
from idps.simulator import Scene, simulate


@pytest.fixture(autouse=True)
def one_rival(request, monkeypatch):
    """The seven fitters and the further deals take most of a fit's time; few tests need them."""
    from idps.validation import site_model

    if "seven" not in request.node.name:
        monkeypatch.setattr("fitting.crossvalidation.REPEATS", 1)
        whole = site_model.cross_validate
        few = [name for name in FITTERS if "Bayes" in name]
        monkeypatch.setattr(
            site_model, "cross_validate", lambda *a, **k: whole(*a, fitters=few, **k)
        )


@pytest.fixture
def with_charts():
    """Ask for this to have the figures drawn, which takes seconds."""


@pytest.fixture(autouse=True)
def no_charts(request, monkeypatch):
    if "with_charts" not in request.fixturenames:
        monkeypatch.setattr("idps.validation.study_charts.study_charts", lambda _: [])
        monkeypatch.setattr("idps.validation.site_model.wider_out_of_fold", lambda *_, **__: None)


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    """Twelve lesions of one simulated frame each. The odd ones have B3 vessels."""
    root = tmp_path_factory.mktemp("frames")
    for number in range(12):
        scene = Scene(worst="B3" if number % 2 else "B1", artefacts=0)
        (folder := root / f"case-{number:02}").mkdir()
        Image.fromarray(simulate(number, scene, size=(512, 448)).picture).save(
            folder / "a.jpg", quality=95
        )
    return root


@pytest.fixture(scope="session")
def scored(folders, tmp_path_factory):
    analyzer = idps.Analyzer(any_frame=True)
    return idps.score(folders, tmp_path_factory.mktemp("run"), analyzer=analyzer, workers=1)


@pytest.fixture
def sheet(tmp_path):
    def write(header, rows, name="labels.csv"):
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header.split(","), *rows])
        return tmp_path / name

    return write


@pytest.fixture
def made_up(scored, tmp_path):
    """Makes a run of lesions L000... with drawn features. Every fourth is deep, and shows it."""
    import shutil

    group = next(g for g in scored.groups.values() if g.rows[0][1].status == "scored")
    entry, frame = group.rows[0]
    shutil.copytree(scored.out, tmp_path / "out")

    def make(count=40, change=lambda number, frames: frames, **fields):
        chance, groups = np.random.default_rng(0), {}
        for number in range(count):
            frames = []
            for view in range(2):
                features = {
                    k: (v + 0.01) * chance.lognormal(0, 0.2) for k, v in frame.features.items()
                }
                features["tortuosity"] *= 1 + (number % 4 == 0)
                mark = hashlib.sha256(f"{number} {view}".encode()).hexdigest()
                frames.append(replace(frame, features=features, sha256=mark, digest=mark[:16]))
            name, rows = f"L{number:03}", tuple((entry, f) for f in change(number, frames))
            groups[name] = replace(group, id=name, real_id=name, shown_id=name, rows=rows)
        run = replace(scored, out=tmp_path / "out", groups=groups, **fields)
        return replace(run, lesions=tuple(map(run.predict, groups.values())))

    return make


@pytest.fixture
def labels(sheet):
    """The pathology of `made_up`'s lesions, two to a patient."""
    depths = ["SM2", "LPM", "MM", "EP"]
    rows = [
        (f"L{n:03}", f"Name{n // 2}", depths[n % 4], "yes" if n % 4 == 0 else "no")
        for n in range(40)
    ]
    return sheet("lesion,patient,depth,recurred", rows)
