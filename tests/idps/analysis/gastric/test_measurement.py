from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from classifiers import RejectionReason
from idps.analysis.gastric.measurement import image_fault, measure_lesion
from idps.analysis.measurement import dark_and_glare
from idps.core import GASTRIC, Rules
from idps.core.evidence import Label
from idps.core.gastric_findings import PLANE_COUNT
from idps.inputs import find_field, read_image, take_view

BOX = (500, 150, 740, 310)
RULES = Rules(kind=GASTRIC, taught=("surface", "tone", "bleeding"))


def read(picture, runtime):
    return measure_lesion(take_view(picture, find_field(picture)), runtime, RULES, None)


@cache
def views(folder):
    images = map(read_image, sorted(folder.rglob("*.jpg")))
    return [take_view(rgb, find_field(rgb)) for rgb in images]


def refusal(view):
    return image_fault(view, *dark_and_glare(view, RULES), RULES)


def test_the_box_is_in_source_pixels_and_untaught_findings_are_unknown(screen, painter):
    reading = read(screen(BOX), painter)
    features = reading.features
    assert reading.assessment.fault is None
    assert reading.evidence.lesion == pytest.approx(BOX, abs=4)
    assert features["aspect_ratio"] == pytest.approx(1.5, abs=0.05)
    assert features["rough_surface"] == pytest.approx(1 / (1 + np.exp(-4)), abs=1e-3)
    assert features["pale_tone"] > 0.98 > 0.02 > max(features["red_tone"], features["bleeding"])
    assert features["protrusion"] is features["lower_stomach"] is None
    rows, columns = np.nonzero(reading.evidence.mask() == Label.MUCOSA)
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == pytest.approx(BOX, abs=5)


def test_a_turned_picture_has_its_box_turned(screen, painter):
    turned = np.ascontiguousarray(screen(BOX).swapaxes(0, 1)[::-1])
    assert read(turned, painter).evidence.lesion == pytest.approx((150, 360, 310, 600), abs=4)


def test_a_model_without_a_locator_gets_its_box_from_the_fine_map(screen, painter):
    def earlier(image):
        fine, planes = painter(image)
        return fine, planes[:PLANE_COUNT]

    assert read(screen(BOX), earlier).evidence.lesion == pytest.approx(BOX, abs=4)
    assert read(screen(), earlier).assessment.fault == RejectionReason.NO_LESION


def test_frames_that_cannot_be_read_say_why(screen, painter):
    glaring = screen(BOX)
    cv2.ellipse(glaring, ((620, 230), (222, 142), 0), (200, 250, 255), -1)
    for image, why in (
        (screen(), RejectionReason.NO_LESION),
        (screen(BOX, (600, 450, 820, 600)), RejectionReason.SEVERAL_LESIONS),
        (glaring, RejectionReason.HIDDEN_LESION),
        (screen(BOX, colour=(130, 120, 95)), RejectionReason.NOT_WHITE_LIGHT),
        (cv2.GaussianBlur(screen(BOX), (0, 0), 7), RejectionReason.BLURRED),
    ):
        assert read(image, painter).assessment.fault == why
    assert set(read(screen(), painter).features.values()) == {None}


def test_real_white_light_passes_and_narrow_band_light_does_not(data):
    assert [refusal(view) for view in views(data / "white-light")] == [None] * 32
    narrow_band = [refusal(view) for view in views(data / "ipcl" / "frames")]
    assert narrow_band == [RejectionReason.NOT_WHITE_LIGHT] * 32


def test_bright_or_brownish_stomach_is_white_light(data):
    images = map(read_image, sorted((data / "stomach" / "frames").iterdir())[::10])
    refusals = [refusal(take_view(rgb, find_field(rgb))) for rgb in images]
    assert len(refusals) - refusals.count(None) <= 1


@pytest.mark.parametrize(("blur", "grain"), [(3, 0), (6, 2)])
def test_a_sensor_s_grain_does_not_pass_for_focus(data, blur, grain):
    rng, refusals = np.random.default_rng(0), []
    for view in views(data / "white-light"):
        inside = view.inside[..., None].repeat(3, 2).astype(np.float32)
        sums, weights = (cv2.GaussianBlur(x, (0, 0), blur) for x in (view.image * inside, inside))
        soft = sums / (weights + 1e-6) + rng.normal(0, grain, (*view.inside.shape, 1))
        refusals.append(refusal(replace(view, image=(soft * inside).clip(0, 255).astype("u1"))))
    assert refusals.count(None) == 0
    assert refusals.count(RejectionReason.BLURRED) >= 30
