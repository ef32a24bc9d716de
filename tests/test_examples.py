"""Run the examples in the docstrings and the manual, among the files that they name."""

import doctest
import re
import shutil
from functools import cache, partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import idps
from idps.simulator import Scene, simulate
from tests.clips import examination, write_clip

ROOT = Path(__file__).parents[1]
PYTHON_BLOCK = re.compile(r"```python\n(.*?)```", re.S)

MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for package in ("ava", "classifiers", "fitting", "idps", "vessel")
    for path in sorted((ROOT / package).rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]
SECTIONS = [
    ("README", (ROOT / "README.md").read_text("utf-8")),
    *re.findall(r"(?ms)^## (.*?)$(.*?)(?=^## |\Z)", (ROOT / "docs/api.md").read_text("utf-8")),
]
# idps/validation/test_tutorial.py and idps/test_integration.py run the manual's two programs.
EXAMPLES = {name: blocks for name, text in SECTIONS if (blocks := PYTHON_BLOCK.findall(text))}


@cache
def analyzer():
    return idps.Analyzer()


@cache
def frame(number):
    """A simulated frame that the model accepts. The even ones have B2 vessels."""
    scene = Scene(worst=("B2", "B1")[number % 2], artefacts=0)
    drawn = (simulate(100 * number + seed, scene, size=(640, 560)) for seed in range(100))
    return next(f for f in drawn if analyzer().analyze_frame(f.picture).status == "scored")


def save(pixels, name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(name, quality=95)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "clip.mp4"
    write_clip(path, examination([frame(0).picture], live_frames=8))
    return path


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, clip):
    monkeypatch.chdir(tmp_path)
    shutil.copy(clip, tmp_path)
    for name in ("frame", "case-017/1", "study/1", "ward-a/1", "ward-b/1"):
        save(frame(0).picture, f"{name}.jpg")
    save(frame(0).vessel > 0.5, "my-masks/1.png")


def for_explain(monkeypatch):
    """A small view, because the methods and their checks pass it through the network many times."""
    monkeypatch.setattr(idps, "explain", partial(idps.explain, zoom=3))


def for_export(monkeypatch):
    idps.score("case-017", "results", workers=1)


def for_fitting(monkeypatch):
    for seed in range(20):
        save(frame(seed).picture, f"cases/L{seed}/1.jpg")
    idps.score("cases", "out", analyzer=analyzer(), reports=False)
    rows = [(f"L{seed}", f"P{seed}", ("SM2", "LPM")[seed % 2]) for seed in range(20)]
    pd.DataFrame(rows, columns=["lesion", "patient", "depth"]).to_excel("pathology.xlsx")
    monkeypatch.setattr("idps.validation.study_charts.study_charts", lambda _: [])


def for_measuring(monkeypatch):
    mask = frame(0).vessel > 0.5
    return {"mask": mask, "field": np.ones_like(mask)}


def for_reports(monkeypatch):
    return {"lesion": analyzer().analyze_lesion("case-017")}


def for_review(monkeypatch):
    idps.score("case-017", "out", workers=1, reports=False)
    monkeypatch.setattr("idps.base.LocalServer.open_browser", lambda _: None)
    return {"input": lambda _: ""}


def for_training(monkeypatch):
    for seed, patient in enumerate(("P01", "P02", "P07", "P12")):
        save(frame(seed).picture, f"results/images/{patient}_1.png")
        save(frame(seed).vessel > 0.5, f"results/masks/{patient}_1.png")
    monkeypatch.setattr(idps, "train", partial(idps.train, steps=1))


SETUPS = {
    "Explanations": for_explain,
    "Exports": for_export,
    "Measuring masks": for_measuring,
    "Reports": for_reports,
    "Review": for_review,
    "Studies": for_fitting,
    "Training": for_training,
}


@pytest.mark.parametrize("module", MODULES)
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(import_module(module))
    assert attempted and not failed


@pytest.mark.parametrize("section", EXAMPLES)
def test_the_manual(section, monkeypatch, quick_fit, unexported):
    given = SETUPS[section](monkeypatch) if section in SETUPS else None
    names = {"idps": idps} | (given or {})
    for block in EXAMPLES[section]:
        exec(compile(block, section, "exec"), names)
