from pathlib import Path

import pytest

from idps import InputError, UsageError
from idps.training.labels.pairing import pair_masks


@pytest.fixture
def pair(tmp_path):
    def pair(names, masks=None, data="."):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        pairs, _ = pair_masks(tmp_path / data, masks and Path(masks))
        return {
            image.relative_to(tmp_path).as_posix(): mask.relative_to(tmp_path).as_posix()
            for image, mask in pairs.items()
        }

    return pair


@pytest.mark.parametrize(
    "layout",
    [
        {"images/1.jpg": "masks/1.png", "images/1_2.jpg": "masks/1_2.png"},
        {"Images/a.JPG": "Ground Truth/A.jpg.png"},
        {"a.jpg": "a_mask.png", "b.jpg": "b-seg.png"},
        {"img/img_1.png": "gt/mask_1.png", "img/img_10.png": "gt/mask_10.png"},
        {"img/img1.png": "gt/mask1.png", "img/img10.png": "gt/mask10.png"},
        {"images/p1/1.jpg": "labels/p1/1.png", "images/p2/1.jpg": "labels/p2/1.png"},
        {"train/images/1.jpg": "train/masks/1.png", "test/images/1.jpg": "test/masks/1.png"},
        {"甲/image.jpg": "甲/mask.png", "乙/image.jpg": "乙/mask.png"},
        {"p1/1.jpg": "masks/p1_1.png", "p2/1.jpg": "masks/p2_1.png"},
        {"imagesTr/case_1_0000.png": "labelsTr/case_1.png"},
        {"train_images/1.jpg": "train_masks/1.png", "val_images/1.jpg": "val_masks/1.png"},
        {"images/21_training.tif": "manual/21_manual1.png"},
    ],
    ids=lambda layout: next(iter(layout.values())),
)
def test_usual_layouts_are_paired(pair, layout):
    assert pair([*layout, *layout.values(), "masks/._1.png", "Thumbs.db"]) == layout


def test_the_folder_of_masks_is_asked_for_and_can_be_named(pair, tmp_path):
    names = ["d/images/Image_01L.jpg", "d/obs1/Image_01L_1stHO.png", "d/obs2/Image_01L_2ndHO.png"]
    with pytest.raises(UsageError, match=r"--masks obs1.*obs1, obs2"):
        pair(names, data="d")
    for masks in ("obs2", tmp_path / "d/obs2"):
        assert pair([], masks, "d") == {names[0]: names[2]}
    assert pair([], tmp_path / "d/obs1", "d/images") == {names[0]: names[1]}
    with pytest.raises(UsageError, match="obs3"):
        pair([], "obs3", "d")


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["images/1.jpg", "masks/1_2.png"], "has no image"),
        (["images/1.jpg", "masks/10.png"], "has no image"),
        (["images/1_left.jpg", "masks/1_right.png"], "has no image"),
        (["images/p1/1.jpg", "masks/p2/1.png"], "has no image"),
        (["images/1.jpg", "masks/1_a.png", "masks/1_b.png"], "two masks"),
        (["images/p1/1.jpg", "images/p2/1.jpg", "masks/1.png"], "may be the mask of"),
        (["1.jpg", "2.jpg"], "no labels"),
    ],
)
def test_a_doubtful_pair_is_refused(pair, names, message):
    with pytest.raises(InputError, match=message):
        pair(names)


def test_the_masks_that_a_run_wrote_are_not_labels(put_frame, score, tmp_path):
    put_frame("in/1.jpg")
    score("in", save_masks=True)
    with pytest.raises(InputError, match="no labels"):
        pair_masks(tmp_path, None)
