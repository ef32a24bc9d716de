"""Compare a model's masks with labels, on the labelled pixels only and at the source's size."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from idps.core import Label
from idps.training.held_out_summary import Measure
from idps.training.labels.truth import NOT_AVAS, NOT_VESSELS, TYPED, VESSELS, Mark, Truth, is_any_of

MEANINGS = {
    "vessel_dice": "Vessel Dice",
    "vessel_recall": "Vessel pixels found",
    "background_clear": "Background left free of vessels",
    "type_accuracy": "Vessel types right, mean over types",
    "boxes_found": "Boxes with a vessel found",
    "box_type_accuracy": "Box types right, mean over types",
    "ava_dice": "AVA Dice",
    "ava_recall": "AVA pixels found",
    "no_ava_clear": "Mucosa left free of AVAs",
    "artefacts_set_aside": "Artefact pixels set aside",
    "frames_accepted": "Frames accepted",
}


class ConfusionCounts:
    """One model's counts, pooled over frames."""

    def __init__(self) -> None:
        self._pixels = np.zeros((len(Mark), len(Label)), np.int64)
        self._boxes = np.zeros((len(Mark), len(Label)), np.int64)
        self._frames: Counter[bool] = Counter()

    def add(self, truth: Truth, mask: NDArray[np.uint8], *, accepted: bool | None = None) -> None:
        cells = truth.marks.ravel().astype(np.intp) * len(Label) + mask.ravel()
        self._pixels += np.bincount(cells, minlength=self._pixels.size).reshape(self._pixels.shape)
        for mark, left, top, right, bottom in truth.boxes.round().astype(int):
            within = mask[top:bottom, left:right]
            # Most of the vessel pixels decide; with none it is mucosa.
            self._boxes[
                mark, np.bincount(within[is_any_of(within, TYPED)], minlength=1).argmax()
            ] += 1
        if accepted is not None:
            self._frames[accepted] += 1

    @property
    def vessel_share(self) -> float:
        """The share of all pixels predicted as vessel, labelled or not."""
        return float(self._pixels[:, TYPED].sum() / max(int(self._pixels.sum()), 1))

    def figures(self) -> dict[str, float]:
        """Those of `MEANINGS` that the labels allow."""
        pixels, boxes, frames = self._pixels, self._boxes, self._frames
        artefacts = pixels[Mark.ARTEFACT]
        shares = {
            **_overlap(pixels, VESSELS, NOT_VESSELS, TYPED, "vessel", "background_clear"),
            "type_accuracy": _types_right(pixels),
            "boxes_found": (boxes[:, TYPED].sum(), boxes.sum()),
            "box_type_accuracy": _types_right(boxes),
            "artefacts_set_aside": (artefacts[Label.UNASSESSABLE], artefacts.sum()),
            "frames_accepted": (frames[True], frames.total()),
        }
        if pixels[[Mark.MUCOSA, Mark.AVA, Mark.NO_AVA]].any():
            shares |= _overlap(pixels, (Mark.AVA,), NOT_AVAS, (Mark.AVA,), "ava", "no_ava_clear")
        return {name: float(part / whole) for name, (part, whole) in shares.items() if whole}


def compare(before: ConfusionCounts, after: ConfusionCounts) -> tuple[Measure, ...]:
    old, new = before.figures(), after.figures()
    return tuple(Measure(n, text, old[n], new[n]) for n, text in MEANINGS.items() if n in old)


def cautions(before: ConfusionCounts, after: ConfusionCounts) -> list[str]:
    """Warn if only vessels are labelled, since false positives then go uncounted."""
    names = before.figures().keys()
    if "vessel_dice" in names or not names & {"vessel_recall", "boxes_found"}:
        return []
    return [
        "No background was labelled, so false vessels count against neither model. Vessels cover "
        f"{before.vessel_share:.1%} of the held-out images before, and "
        f"{after.vessel_share:.1%} after."
    ]


def _overlap(
    table: NDArray[np.int64],
    present: tuple[Mark, ...],
    absent: tuple[Mark, ...],
    predicted: tuple[Mark, ...],
    name: str,
    clear: str,
) -> dict[str, tuple[float, float]]:
    """Dice needs both kinds of label. With one kind, it is the share of that kind that is right."""
    there, not_there = table[list(present)], table[list(absent)]
    hits, false = int(there[:, predicted].sum()), int(not_there[:, predicted].sum())
    positives, negatives = int(there.sum()), int(not_there.sum())
    if positives and negatives:
        return {f"{name}_dice": (2 * hits, positives + hits + false)}
    return {f"{name}_recall": (hits, positives), clear: (negatives - false, negatives)}


def _types_right(table: NDArray[np.int64]) -> tuple[float, float]:
    """A vessel that was missed is wrong, so that finding fewer can never raise the figure."""
    labelled = [mark for mark in TYPED if table[mark].any()]
    return sum(table[mark, mark] / table[mark].sum() for mark in labelled), len(labelled)
