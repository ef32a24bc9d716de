"""Simulated hospitals, for the fitting benchmark and tests. Nothing here is a patient's data."""

from dataclasses import replace

import numpy as np
from scipy import special

from fitting import OutcomeModel
from fitting.cases import Cases
from fitting.cohort import MeasuredFrame, draw_cohort
from fitting.intervals import placements
from fitting.step_functions import Steps
from idps.core.features import FEATURES

NAMES = tuple(feature.name for feature in FEATURES)
DIRECTIONS = {feature.name: feature.direction for feature in FEATURES}


def made_up_frames() -> list[MeasuredFrame]:
    """Frames from a classifier that mistakes a quarter of them."""
    rng, types = np.random.default_rng(0), ("B1", "B2", "B3")

    def frame(index: int, worst: str) -> MeasuredFrame:
        called = worst if index % 4 else str(rng.choice(types, p=[0.6, 0.35, 0.05]))
        nonloop, nodular = called != "B1", bool(rng.random() < 0.3)
        features = dict(zip(NAMES, rng.normal(0.5, 0.1, len(NAMES)).tolist(), strict=True)) | {
            "flatness": rng.uniform(0.5, 0.9) if nodular else rng.uniform(0.8, 1),
            "b2_share": rng.uniform(0.05, 0.8) * nonloop,
            "b3_share": rng.uniform(0.02, 0.2) * (called == "B3"),
            "diameter": rng.normal(0.005 + 0.0003 * nonloop, 0.0004),
            "ava_major_axis": 0.0,
            "nonloop_extent": rng.uniform(0.1, 1) * nonloop,
        }
        return MeasuredFrame(str(index), worst, called, nodular, features)

    return [frame(index, worst) for index, worst in enumerate(types * 300)]


def draw_site(frames: list[MeasuredFrame], size: int, seed: int, *, differs: bool) -> Cases:
    """A cohort from the prior's own tables.

    At a site that differs, a third of the shallow lesions show B2 vessels as a deep one would, and
    deep lesions are more tortuous by one deviation, of which the prior knows nothing.
    """
    cohort, rng = draw_cohort(frames, size=size, seed=seed), np.random.default_rng([seed, 1])
    deep, features = cohort.depth == 2, dict(cohort.features)
    for name in ("background_color", "dominant_color", "tortuosity", "vessel_density"):
        features[name] = rng.normal(0.5, 0.1, size)
    if differs:
        features["tortuosity"] += 0.1 * deep
        mimics = ~deep & (rng.random(size) < 1 / 3)
        features["b2_share"] = np.where(mimics, rng.uniform(0.05, 0.8, size), features["b2_share"])
        extent = features["nonloop_extent"]
        features["nonloop_extent"] = np.where(mimics, rng.uniform(0.1, 1, size), extent)
    table = np.column_stack([features[name] for name in NAMES])
    return Cases(NAMES, table, deep, np.arange(size), (cohort.depth > 0).astype(float))


def plain_cohort(patients: int, copies: int, seed: int, *, signal: float = 0.0) -> Cases:
    """Near-identical lesions for each patient. 30% are positive, `signal` higher in 4 features."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(patients) < 0.3 * patients
    table = rng.normal(size=(patients, len(NAMES)))
    table[truth, :4] += signal
    cases = Cases(NAMES, table, truth, np.arange(patients), np.full(patients, np.nan))
    cases = cases[np.repeat(np.arange(patients), copies)]
    return replace(cases, table=cases.table + rng.normal(0, 0.01, cases.table.shape))


SIGNALS = ("four features", "one feature", "correlated", "skewed", "subtypes", "outliers")


def shaped_cohort(signal: str, patients: int, seed: int) -> Cases:
    """30% are positive, and differ from the others in one of the ways in `SIGNALS`."""
    rng = np.random.default_rng(seed)
    truth = rng.permutation(patients) < 0.3 * patients
    table = rng.normal(size=(patients, len(NAMES)))
    if signal in ("four features", "outliers"):
        table[truth, :4] += 1
    if signal == "outliers":
        table += (rng.random(table.shape) < 0.03) * rng.exponential(10, table.shape)
    if signal == "one feature":
        table[truth, 0] += 2
    if signal in ("correlated", "skewed"):
        table[:, :8] = 0.7 * (table[:, :8] + (rng.normal(size=patients) + 1.8 * truth)[:, None])
        table[:, 5:11] += 0.7 * rng.normal(size=(patients, 1))
    if signal == "skewed":
        table[:, ::2] = np.maximum(np.exp(table[:, ::2]) - 1, 0)
    if signal == "subtypes":  # Each stands out in its own two features.
        subtype = rng.integers(3, size=patients)
        table[:, :6] += 2.2 * (truth[:, None] & (subtype[:, None] == np.arange(6) // 2))
    return Cases(NAMES, table, truth, np.arange(patients), np.full(patients, np.nan))


def judge(model: OutcomeModel, cases: Cases) -> tuple[float, float, float]:
    """The AUC, Youden's index at the model's threshold, and the Brier score."""
    risk = special.expit(Steps.from_trees(model.trees).logit(cases.table).round(9))
    called, deep = risk >= model.specification.threshold, cases.truth
    youden = called[deep].mean() - called[~deep].mean()
    return placements(deep, risk)[0], youden, ((risk - deep) ** 2).mean()
