"""Fit a model's depth prior on frames that the networks never saw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ava import AvaThresholds
from classifiers import JesType, QualityThresholds, TypingThresholds
from fitting import OutcomeModel
from fitting.cohort import TYPES, MeasuredFrame, draw_cohort
from fitting.prior import fit_prior, operating_point
from idps.analysis import measure_view
from idps.core import FEATURES, Rules
from idps.errors import InputError
from idps.inputs import View, read_image, take_view
from idps.network import Runtime, predict_maps
from idps.simulator import Canvas, tint
from idps.training.augmentation import darkened, real_shading, reprocessed
from idps.training.boxes import TRAINING_VIEW, BoxedFrame
from idps.training.rebuild.other_frames import OtherFrame

REBUILT_RULES = Rules(
    typing=TypingThresholds(
        nonloop_factor=0.6,
        least_b3_length=100,
        least_b2_length=160,
        least_b1_share=0.08,
        least_b3_certainty=0.63,
        normal_share=0.7,
        source="The types are the JES's. The values were chosen on the cross-validation folds.",
    ),
    acceptance=QualityThresholds(
        min_sharpness=0.18,
        min_usable=0.3,
        min_squamous=0.33,
        min_ipcl_length=0.6,
        source="This project's own values. min_sharpness, min_usable, min_squamous and "
        "min_ipcl_length were chosen on the cross-validation folds.",
    ),
    avas=AvaThresholds(min_radius_px=8.0, band_px=19, max_candidates=120),
    view_size=TRAINING_VIEW,
    feature_version=2,
)
"""How the maps of a rebuilt network are read. The values were chosen on the folds."""

ZOOMS = (1.0, 0.8, 0.87, 0.93, 1.0, 1.07, 1.15, 1.25, 1.33)
MIN_FLATNESS_AUC = 0.7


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


def varied_views(frame: BoxedFrame, others: Sequence[OtherFrame], seed: int) -> Iterator[View]:
    """The frame at each of `ZOOMS` through other processors, every third under real shadows."""
    rgb = read_image(frame.path)
    rng = np.random.default_rng([seed, int(frame.boxes.sum())])
    for number, zoom in enumerate(ZOOMS):
        view = take_view(rgb, frame.view.field, size=round(TRAINING_VIEW * zoom))
        image, canvas = view.image, Canvas(rng, *view.inside.shape[::-1])
        if others and number % 3 == 1:
            shading = real_shading(canvas, canvas.pick(others), 1.5)[0]
            image = darkened(image, tint(shading, 1, 1, 1))
        yield replace(view, image=reprocessed(canvas, image)) if number else view


def measure_views(
    frames: Sequence[BoxedFrame], others: Sequence[OtherFrame], runtime: Runtime, seed: int
) -> list[MeasuredFrame]:
    """Measure views of frames that the runtime's network never saw, and keep those it scores."""
    measured = []
    for frame in frames:
        worst = JesType(int(frame.types.max())).name
        for view in varied_views(frame, others, seed):
            reading = measure_view(
                view, predict_maps(runtime, view.image, view.inside), REBUILT_RULES
            )
            if (
                worst in TYPES
                and reading.jes_type
                and not REBUILT_RULES.rejection(reading.assessment)
            ):
                measured.append(
                    MeasuredFrame(
                        frame.group, worst, reading.jes_type, frame.nodular, reading.features
                    )
                )
    return measured


def calibrate(measured: Sequence[MeasuredFrame], seed: int) -> Calibration:
    """Fit the prior on these features."""
    called = {worst: dict.fromkeys(TYPES, 0) for worst in TYPES}
    for frame in measured:
        called[frame.worst][frame.called] += 1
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
    directions["flatness"] *= auc >= MIN_FLATNESS_AUC
    depth = fit_prior(measured, directions, seed=seed)
    return Calibration(
        depth=depth,
        called=called,
        flatness_auc=auc,
        operating_point=operating_point(depth, draw_cohort(measured, size=50_000, seed=seed + 1)),
    )
