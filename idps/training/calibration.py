"""Fit a model's depth prior on frames that the networks never saw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from classifiers import JES_TYPES
from fitting import OutcomeModel
from fitting.cohort import MeasuredFrame, draw_cohort
from fitting.prior import fit_prior, operating_point
from idps.analysis import read_view
from idps.core import FEATURES, Rules
from idps.errors import InputError
from idps.inputs import View, read_image, take_view
from idps.network import VIEW_SIZE, Maps, Runtime, predict_maps
from idps.training.boxes import BoxedFrame

ZOOMS = (1.0, 0.8, 0.9, 1.12, 1.25)
LEAST_FLATNESS_AUC = 0.85


@dataclass(frozen=True)
class CalibrationFrame:
    """A frame at each of `ZOOMS`, with the maps of a network that never saw it."""

    frame: BoxedFrame
    looks: list[tuple[View, Maps]]


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """A fitted prior, with what the card says of it.

    Attributes:
        depth: The prior.
        called: For each true worst type, how often each type was called.
        flatness_auc: How well flatness told nodular frames from flat ones; NaN without labels.
        operating_point: Sensitivity and specificity on a fresh simulated cohort.
    """

    depth: OutcomeModel
    called: dict[str, dict[str, int]]
    flatness_auc: float
    operating_point: tuple[float, float]


def sight(frame: BoxedFrame, runtime: Runtime) -> CalibrationFrame:
    rgb = read_image(frame.path)
    views = [take_view(rgb, frame.view.field, size=round(VIEW_SIZE * zoom)) for zoom in ZOOMS]
    return CalibrationFrame(frame, [(v, predict_maps(runtime, v.picture, v.inside)) for v in views])


def calibrate(sightings: Sequence[CalibrationFrame], seed: int) -> Calibration:
    """Fit the prior on the features of the sightings."""
    measured, called = [], {name: dict.fromkeys(JES_TYPES[1:], 0) for name in JES_TYPES[1:]}
    for seen in sightings:
        worst = JES_TYPES[seen.frame.types.max() - 1]
        for reading in (read_view(view, maps, Rules()) for view, maps in seen.looks):
            if worst in called and reading.jes_type and not Rules().rejection(reading.assessment):
                called[worst][reading.jes_type] += 1
                measured.append(
                    MeasuredFrame(
                        seen.frame.group,
                        worst,
                        reading.jes_type,
                        seen.frame.nodular,
                        reading.features,
                    )
                )
    if lacking := [name for name, row in called.items() if not sum(row.values())]:
        raise InputError(
            f"The depth prior needs assessable frames whose worst type is {lacking[0]} "
            "in at least two folds. Train without --folds to keep the shipped prior."
        )

    flat, bumpy = (
        [f.features["flatness"] for f in measured if f.nodular is k] for k in (False, True)
    )
    auc = (
        float(np.greater.outer(np.array(flat), np.array(bumpy)).mean())
        if flat and bumpy
        else np.nan
    )
    directions = {feature.name: feature.direction for feature in FEATURES}
    directions["flatness"] *= auc >= LEAST_FLATNESS_AUC
    depth = fit_prior(measured, directions, seed=seed)
    return Calibration(
        depth=depth,
        called=called,
        flatness_auc=auc,
        operating_point=operating_point(depth, draw_cohort(measured, size=50_000, seed=seed + 1)),
    )
