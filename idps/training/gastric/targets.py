"""An image prepared for training the gastric network, with people's labels or pseudo-labels."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from classifiers import RejectionReason
from idps.analysis import dark_and_glare
from idps.analysis.gastric import (
    SIZE,
    Box,
    cell_weights,
    detect,
    image_fault,
    resize_view,
    white_balance,
)
from idps.core import BASE_VIEW_SIZE, Rules
from idps.core.gastric_findings import FINDINGS
from idps.errors import InputError
from idps.inputs import ViewTransform, find_field, take_view, view_digest
from idps.network import Runtime, normalize_illumination
from idps.training.gastric.label_sheet import LabelledImage
from idps.training.labels.truth import read_keyed
from idps.training.patients import coarse_signature

UNLABELLED = -1

_MIN_BOX_CONFIDENCE, _MIN_CLASS_CONFIDENCE = 0.85, 0.9
_OVERHANG = 0.02  # of the image, by which a box may stick out of it
_MIN_BOX_PX = 12


@dataclass(frozen=True, kw_only=True, eq=False)
class GastricExample:
    """An image at the network's size. It is kept compressed, so that thousands fit in memory.

    Attributes:
        packed: The image and its field.
        identifiers: Its identifiers in a model's `Provenance`.
        coarse_signature: A descriptor that finds its copies.
        visible, box, classes: As in `LabelledImage`, with the box in the network's pixels.
    """

    packed: tuple[NDArray[np.uint8], NDArray[np.uint8]]
    identifiers: tuple[str, str]
    coarse_signature: NDArray[np.float32]
    visible: bool | None
    box: Box | None
    classes: Mapping[str, int]

    @classmethod
    def of(cls, entry: LabelledImage) -> "GastricExample | None":
        """Read the image. None if it is blank or not of white light, and has no box.

        A patient's folder holds such images too, and its row is not about them.

        Raises:
            InputError: It cannot be read, or its box does not lie on it.
        """
        rgb, key = read_keyed(entry.path)
        if (field := find_field(rgb)) is None:
            if entry.box:
                raise InputError(f"{entry.place}: the image is blank")
            return None
        view, box = take_view(rgb, field, size=BASE_VIEW_SIZE), None
        image, inside = resize_view(view)
        if entry.box:
            shares = np.divide(entry.box, field.source_size * 2)
            box = ViewTransform(field.box, inside.shape).edges_to_view(entry.box)
            box = box.clip(0, inside.shape[::-1] * 2)
            if abs(shares - 0.5).max() > 0.5 + _OVERHANG or min(box[2:] - box[:2]) < _MIN_BOX_PX:
                raise InputError(
                    f"{entry.place}: the box must be in pixels of the upright image "
                    "({}×{}), and cover at least a twentieth of the field of view each way".format(
                        *field.source_size
                    )
                )
        elif (
            image_fault(view, *dark_and_glare(view, Rules()), Rules())
            == RejectionReason.NOT_WHITE_LIGHT
        ):
            return None
        return cls(
            packed=(cv2.imencode(".png", image)[1], cv2.imencode(".png", inside.view("u1"))[1]),
            identifiers=(key, view_digest(view)),
            coarse_signature=coarse_signature(view.image),
            visible=entry.visible,
            box=box,
            classes=entry.classes,
        )

    @property
    def labelled(self) -> bool:
        return self.visible is not None or bool(self.classes)

    @property
    def located(self) -> bool:
        """Whether it is known where its lesion is, or that it has none."""
        return self.box is not None or self.visible is False

    def unpack(self) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
        image, inside = (cv2.imdecode(part, cv2.IMREAD_UNCHANGED) for part in self.packed)
        return np.asarray(image), np.asarray(inside).view(np.bool_)

    def pseudo_labelled(self, teacher: Runtime, findings: Collection[str]) -> "GastricExample":
        """Return it with the teacher's box and `findings`, where it has no labels for them.

        Only confident predictions over four flips are used. "No lesion" never is, since the network
        would then learn to miss faint ones.
        """
        lacking = set(findings) - self.classes.keys()
        if self.visible is False or (self.located and not lacking):
            return self
        detection, box = detect(teacher, *self.unpack()), self.box
        if box is None and not detection.several and detection.confidence >= _MIN_BOX_CONFIDENCE:
            box = detection.box
        if box is None:
            return self
        probabilities = detection.findings(box)
        new = {
            n: int(probabilities[n].argmax())
            for n in lacking
            if probabilities[n].max() >= _MIN_CLASS_CONFIDENCE
        }
        return replace(self, box=box, classes={**new, **self.classes})

    def crop(self, rng: np.random.Generator) -> dict[str, NDArray]:
        """The whole field, moved, stretched, turned and recoloured at random, with its targets."""
        image, inside = self.unpack()
        stretch = np.exp(rng.normal(0, 0.12) + rng.normal(0, 0.1, 2)) * rng.choice([-1, 1], 2)
        linear = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), 1)[:, :2] * stretch
        # Only so far that the landmarks at the rim, which tell the location, mostly stay in.
        shift = SIZE / 2 + rng.uniform(-10, 10, 2) - linear @ np.array(inside.shape[::-1]) / 2
        move = np.column_stack([linear, shift + (linear.sum(1) - 1) / 2])
        image, field = (
            cv2.warpAffine(plane, move, (SIZE, SIZE)) for plane in (image, inside * np.uint8(255))
        )
        inside, lesion = field == 255, np.zeros((SIZE, SIZE), np.uint8)
        box = np.zeros(4)
        if self.box is not None:
            # The box of the turned ellipse, since that of the turned box would be too large.
            middle = linear @ (self.box[:2] + self.box[2:]) / 2 + shift
            reach = np.linalg.norm(linear * (self.box[2:] - self.box[:2]) / 2, axis=1)
            box = np.r_[middle - reach, middle + reach]
            ellipse = (tuple((box[:2] + box[2:] - 1) / 2), tuple(box[2:] - box[:2] - 1), 0)
            cv2.ellipse(lesion, ellipse, 1, cv2.FILLED)
        weights = cell_weights(box, inside)
        classes = [
            self.classes.get(f.name, UNLABELLED) if weights[int(f.of_field)].any() else UNLABELLED
            for f in FINDINGS
        ]
        return {
            "image": normalize_illumination(white_balance(_recoloured(image, rng), inside), inside),
            "lesion": (lesion * inside).astype(np.float32),
            "loss_weight": (inside * self.located).astype(np.float32),
            "box": box.astype(np.float32),
            "weights": weights,
            "classes": np.array(classes, np.int64),
        }


def _recoloured(image: NDArray[np.uint8], rng: np.random.Generator) -> NDArray[np.uint8]:
    """Another white balance, contrast and grain. A lesion's tone beside the mucosa stays."""
    gains, gamma = np.exp(rng.normal(-0.1, 0.07, 3)), np.exp(rng.normal(0, 0.18))
    curves = 255 * gains * (np.arange(256)[:, None, None] / 255) ** gamma
    grain = rng.standard_normal((SIZE, SIZE, 1), np.float32) * rng.uniform(0, 2.5)
    return (cv2.LUT(image, curves.astype(np.float32)) + grain).clip(0, 255).astype(np.uint8)
