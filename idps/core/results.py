"""What the library returns for a frame and for a lesion."""

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from classifiers import RejectionReason
from fitting import OutcomeModel
from idps.core.evidence import Evidence, Label
from idps.core.features import FEATURES, Feature
from idps.core.modality import MODALITIES, VESSELS, Modality
from idps.core.notebook import result_html
from idps.core.overlay import Overlay
from idps.inputs import Header
from idps.inputs.video import Timeline

if TYPE_CHECKING:
    import networkx as nx
    from pydicom import Dataset

FORMAT = 1
"""The version of what the results' `to_dict` gives. Adding a key does not raise it."""

UNNAMED = "lesion"
"""The id of a lesion that was given none, and is not a folder."""

_NOTEBOOK_FRAMES = 4
_FINDINGS = (
    *("status", "reason", "reason_code", "jes_type", "features"),
    *("probability", "assessable", "load_evidence"),
)


class Status(StrEnum):
    """Only what is `SCORED` has a probability or a prediction."""

    SCORED = "scored"
    UNASSESSABLE = "unassessable"
    FAILED = "failed"


def _unknown_features() -> dict[str, float | None]:
    return dict.fromkeys(feature.name for feature in FEATURES)


@dataclass(frozen=True, kw_only=True)
class ModelInfo:
    """Which model gave a result.

    Attributes:
        name: The model's name.
        version: Its version.
        digest: Changes whenever anything in it that can change a result does.
        fitted_on: The data that it was fitted on. Show this wherever you show them.
        threshold: The probability from which the prediction is `positive`.
        weighted: The features that carry weight in it.
        outcome: What it predicts, or None for the depth.
        negative: Its prediction under the threshold.
        positive: Its other prediction.
        kind: The name of its `modality`.
    """

    name: str
    version: str
    digest: str
    fitted_on: str
    threshold: float
    weighted: tuple[str, ...]
    outcome: str | None = None
    negative: str = "EP-SM1"
    positive: str = "SM2-3"
    kind: str = VESSELS

    @property
    def modality(self) -> Modality:
        """What it finds in a frame."""
        return MODALITIES[self.kind]

    @property
    def features(self) -> tuple[Feature, ...]:
        """What it measures in a frame."""
        return self.modality.features

    def to_dict(self) -> dict[str, Any]:
        """Plain values that JSON can hold."""
        return asdict(self) | {"weighted": list(self.weighted)}


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class FrameResult:
    """The result for one frame.

    Attributes:
        status: Whether it was scored.
        reason: Why not, in words. It never holds a path or a file name.
        reason_code: The same as a stable code: the value of a `RejectionReason`.
        jes_type: The worst JES type in it.
        features: The features by name, with None for unknown.
        probability: Of the model's positive class, from this frame alone.
        assessable: The share of its field in which vessels could be seen.
        digest: Identifies its content, so that copies count once.
        model: The model that gave the probability.
        path: The file that it came from, if any.
        sha256: The hash of that file, or of the bytes that were given.
        index: Its place in the file, from 0.
        time_s: Its time in a video.
        timeline: That video's.
        grouped: Whether a person has assigned it to a lesion.
        corrections: What a person changed in it, in words.
        uncorrected: The result before review, if it was corrected.
        header: Whose it is, for DICOM that an `Analyzer` was given. A run does not keep it.
        dicom_tags: Likewise, a copy of its tags up to group 0028.
        load_evidence: Gives `evidence`; a run reads it from disk only when asked.
        load_image: Gives the upright RGB source again, or raises `InputError`.
    """

    status: Status
    reason: str | None = None
    reason_code: str | None = None
    jes_type: str | None = None
    features: dict[str, float | None] = field(default_factory=_unknown_features)
    probability: float | None = None
    assessable: float | None = None
    digest: str | None = None
    model: ModelInfo | None = field(default=None, repr=False)
    path: str | None = field(default=None, repr=False)
    sha256: str | None = field(default=None, repr=False)
    index: int = 0
    time_s: float | None = None
    timeline: Timeline | None = field(default=None, repr=False)
    grouped: bool = False
    corrections: tuple[str, ...] = ()
    uncorrected: "FrameResult | None" = field(default=None, repr=False)
    header: Header | None = field(default=None, repr=False)
    dicom_tags: "Dataset | None" = field(default=None, repr=False)
    load_evidence: Callable[[], Evidence] | None = field(default=None, repr=False)
    load_image: Callable[[], NDArray[np.uint8]] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if rejection := self.rejection:
            object.__setattr__(self, "reason_code", str(self.reason_code or rejection))
            object.__setattr__(self, "reason", self.reason or rejection.message)

    @property
    def p_deep(self) -> float | None:
        """The probability of SM2-3, if that is what the model predicts."""
        return None if self.model and self.model.outcome else self.probability

    @property
    def key(self) -> str | None:
        """Names the frame by its file's content, wherever the file is and whatever scored it."""
        return f"{self.sha256}-{self.index}" if self.sha256 else None

    @property
    def identifiers(self) -> tuple[str, ...]:
        """Two frames that share any of these are the same image."""
        return tuple(filter(None, (self.key, self.digest)))

    @property
    def evidence(self) -> Evidence | None:
        """The maps, vessels and avascular areas, if the frame was measured."""
        return self.load_evidence() if self.load_evidence else None

    @property
    def rejection(self) -> RejectionReason | None:
        """Why it is not scored. A code that this release does not know gives `UNKNOWN`."""
        if self.status == Status.SCORED:
            return None
        if self.status == Status.FAILED and not self.reason_code:
            return RejectionReason.FAILED
        return RejectionReason.of(self.reason_code)

    @property
    def is_left_out(self) -> bool:
        """Whether a person left it out in review."""
        return self.rejection == RejectionReason.LEFT_OUT

    @property
    def is_missing_evidence(self) -> bool:
        """Whether it is not scored, and may be a spoilt view of the lesion."""
        return self.rejection is not None and self.rejection.is_missing_evidence

    @property
    def is_me_nbi(self) -> bool:
        """Whether it was taken for magnified narrow-band imaging, usable or not."""
        if self.is_left_out and self.uncorrected:
            return self.uncorrected.is_me_nbi
        if self.model and not self.model.modality.has_vessels:
            return False
        return self.rejection is None or self.rejection.is_me_nbi

    def overlay(self) -> NDArray[np.uint8] | None:
        """Return the field of view with its findings, as RGB, if the frame was measured.

        As in a report, text is blanked, and a plain field replaces a file that is gone or changed.
        """
        evidence = self.evidence
        return Overlay.of(evidence, self.load_image).annotated() if evidence else None

    def vessel_graph(self) -> "nx.MultiGraph | None":
        """Return `Evidence.vessel_graph`, if the frame was measured."""
        evidence = self.evidence
        return evidence.vessel_graph() if evidence else None

    def _repr_html_(self) -> str:
        title = (
            "Frame: scored" if self.status == Status.SCORED else f"Frame not scored: {self.reason}"
        )
        return _html(self, title, {"Corrections": "; ".join(self.corrections) or None}, [self])

    def corrected_to(self, after: "FrameResult", corrections: tuple[str, ...]) -> "FrameResult":
        """Return this frame with the findings of `after`, and itself as `uncorrected`."""
        findings = {name: getattr(after, name) for name in _FINDINGS}
        return replace(self, **findings, corrections=corrections, uncorrected=self)

    def to_dict(self) -> dict[str, Any]:
        """Plain values that JSON can hold, without the evidence and the image."""
        return {
            "format": FORMAT,
            "path": self.path,
            "frame": self.index,
            "time_s": self.time_s,
            "status": self.status.value,
            "reason": self.reason,
            "reason_code": self.reason_code,
            "jes_type": self.jes_type,
            "features": dict(self.features),
            "p_deep": self.p_deep,
            "probability": self.probability,
            "assessable": self.assessable,
            "digest": self.digest,
            "corrections": list(self.corrections),
            "uncorrected": self.uncorrected.to_dict() if self.uncorrected else None,
            "model": self.model.to_dict() if self.model else None,
        }


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class LesionResult:
    """The result for one lesion.

    Attributes:
        lesion: Its id.
        code: Replaces the id in reports and exports, if the id may hold a patient's name.
        frames: Every frame, used or not.
        model: The model, and what it was fitted on.
        status: Whether it got a prediction.
        reason: Why not, in words.
        reason_code: The same as a stable code: the value of a `NoCallReason`, or the
            `reason_code` that all its frames have.
        jes_type: The worst JES type in the frames used.
        features: The one pooled row that the probabilities come from.
        probability: Of the model's positive class.
        p_mm_or_deeper: The probability of MM or deeper; never below `p_deep`.
        call: The model's `negative` or `positive`.
        contributions: Each feature's exact SHAP value, in log-odds of the positive class.
        baseline: The log-odds before any feature; with the contributions it gives `probability`.
        patient: A code for the patient, if DICOM or a manifest says who it is.
        uncorrected: The result before review, if a person has corrected any frame.
        before_regrouping: If review regrouped it, the model's result for the lesion it came from.
        predictor: The trees that made the prediction.
    """

    lesion: str
    frames: tuple[FrameResult, ...] = field(repr=False)
    model: ModelInfo
    status: Status
    reason: str | None = None
    reason_code: str | None = None
    jes_type: str | None = None
    features: dict[str, float | None] = field(default_factory=_unknown_features)
    probability: float | None = None
    p_mm_or_deeper: float | None = None
    call: str | None = None
    contributions: dict[str, float] = field(default_factory=dict)
    baseline: float | None = None
    patient: str | None = None
    uncorrected: "LesionResult | None" = field(default=None, repr=False)
    predictor: OutcomeModel | None = field(default=None, repr=False)
    code: str | None = None
    before_regrouping: "LesionResult | None" = field(default=None, repr=False)

    @property
    def shown_id(self) -> str:
        """The id that may be shared."""
        return self.code or self.lesion

    @property
    def p_deep(self) -> float | None:
        """The probability of SM2-3, if that is what the model predicts."""
        return None if self.model.outcome else self.probability

    @property
    def depth(self) -> str | None:
        """The call, "EP-SM1" or "SM2-3", if the model predicts the depth."""
        return None if self.model.outcome else self.call

    def count(self, status: Status) -> int:
        """How many frames have this status."""
        return sum(frame.status == status for frame in self.frames)

    def to_dict(self) -> dict[str, Any]:
        """Plain values that JSON can hold, with those of each frame."""
        return {
            "format": FORMAT,
            "lesion": self.lesion,
            "patient": self.patient,
            "status": self.status.value,
            "reason": self.reason,
            "reason_code": self.reason_code,
            "jes_type": self.jes_type,
            "features": dict(self.features),
            "p_deep": self.p_deep,
            "p_mm_or_deeper": self.p_mm_or_deeper,
            "depth": self.depth,
            "probability": self.probability,
            "call": self.call,
            "contributions": dict(self.contributions),
            "baseline": self.baseline,
            "model": self.model.to_dict(),
            "frames": [frame.to_dict() for frame in self.frames],
            "uncorrected": self.uncorrected.to_dict() if self.uncorrected else None,
        }

    def _repr_html_(self) -> str:
        outcome = self.call or f"no prediction, which is not a negative result: {self.reason}"
        rows = {
            "Frames": ", ".join(f"{n} {status}" for status in Status if (n := self.count(status))),
            "Corrections": "Corrected in review" if self.uncorrected else None,
        }
        # A folder too large for one lesion has no features, and may hold several patients.
        pooled = any(value is not None for value in self.features.values())
        measured = [frame for frame in self.frames if frame.load_evidence and pooled]
        measured.sort(key=lambda frame: frame.probability or 0, reverse=True)
        return _html(self, f"{self.lesion}: {outcome}", rows, measured[:_NOTEBOOK_FRAMES])

    def save_report(self, path: str | os.PathLike[str], *, language: str = "en") -> None:
        """Write one self-contained HTML page, in the language "en", "zh" or "ja"."""
        from idps.reports import save_report

        save_report(self, path, language=language)


def _html(
    result: FrameResult | LesionResult,
    title: str,
    details: dict[str, str | None],
    frames: list[FrameResult],
) -> str:
    model, rows = result.model, {"JES type": result.jes_type, **details}
    if model and result.probability is not None:
        probability = f"{result.probability:.4g} (threshold {model.threshold:.4g})"
        rows = {f"Probability of {model.positive}": probability, "Model": model.fitted_on, **rows}
    features = {
        f"{item.label} ({item.unit})" if item.unit else item.label: result.features.get(item.name)
        for item in (model.features if model else FEATURES)
    }
    images = [image for frame in frames if (image := frame.overlay()) is not None]
    legend = () if model and not model.modality.has_vessels else tuple(Label)[1:]
    return result_html(title, {**rows, **features}, images, legend)
