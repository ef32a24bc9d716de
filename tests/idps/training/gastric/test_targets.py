import cv2
import numpy as np
import pytest
from PIL import Image

from idps.errors import InputError
from idps.training.gastric.label_sheet import LabelledImage
from idps.training.gastric.targets import UNLABELLED, GastricExample

BOX = (500, 150, 740, 310)


@pytest.fixture
def example(tmp_path, screen):
    def example(*drawn, colour=(200, 110, 100), **labels):
        Image.fromarray(screen(*drawn, colour=colour)).save(tmp_path / "1.png")
        return GastricExample.of(LabelledImage(tmp_path / "1.png", "1.png", "row 2", **labels))

    return example


def test_targets_follow_the_picture_through_every_distortion(example):
    boxed, rng = example(BOX, box=BOX, classes={"surface": 1}), np.random.default_rng(0)
    for _ in range(20):
        crop = boxed.crop(rng)
        bluish = crop["image"][..., 2] > 2.0 * crop["image"][..., 0]
        drawn, seen = (cv2.boundingRect(np.uint8(plane)) for plane in (crop["lesion"], bluish))
        assert drawn == pytest.approx(seen, abs=4)
        assert crop["weights"][0][bluish[4::8, 4::8]].sum() == pytest.approx(
            np.pi / 4 / 1.44, abs=0.12
        )
        assert crop["classes"].tolist() == [UNLABELLED] * 4 + [1] + [UNLABELLED] * 2


def test_a_lesion_without_a_box_is_never_taught_as_mucosa(example):
    crop = example(BOX, visible=True, classes={"surface": 1, "location": 2}).crop(
        np.random.default_rng(0)
    )
    assert not crop["loss_weight"].any()
    assert crop["classes"].tolist() == [UNLABELLED] * 6 + [2]


def test_the_model_fills_in_and_overrules_nobody(example, painter):
    filled = example(BOX, classes={"surface": 0}).pseudo_labelled(painter, ("surface", "tone"))
    assert filled.classes == {"surface": 0, "tone": 2}
    assert filled.box == pytest.approx(example(BOX, box=BOX).box, abs=1.5)
    assert not example().pseudo_labelled(painter, ("tone",)).located
    assert example(BOX, visible=False).pseudo_labelled(painter, ("tone",)).box is None


def test_a_folder_s_blank_and_narrow_band_pictures_teach_nothing(example):
    assert example(colour=(0, 0, 0), visible=True) is None
    assert example(BOX, colour=(130, 120, 95), classes={"tone": 1}) is None
    assert example(BOX, colour=(130, 120, 95), box=BOX).located


@pytest.mark.parametrize("box", [(0.4, 0.2, 0.7, 0.5), (900, 600, 1400, 900), (10, 10, 200, 200)])
def test_a_box_in_other_units_or_off_the_field_is_refused(example, box):
    with pytest.raises(InputError, match=r"row 2: .* pixels of the upright image \(1100×720\)"):
        example(box=box)
