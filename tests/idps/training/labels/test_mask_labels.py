import cv2
import numpy as np
import pytest
from PIL import Image

from idps import InputError, UsageError
from idps.core.evidence import PALETTE
from idps.training.labels import Mark, read_labels

BAR = np.zeros((40, 60), np.uint8)
BAR[8:16, 8:48] = 1
TYPED = BAR * 3
TYPED[20:24], TYPED[26:30], TYPED[34:] = 1, 5, 6
COLOURS = np.array(list(PALETTE.values()), np.uint8)


def in_palette(labels):
    image = Image.fromarray(labels)
    image.putpalette(COLOURS.ravel().tolist())
    return image


@pytest.fixture
def read(put, truth_of):
    def read(mask, name="a.png", **options):
        put("images/a.png")
        put(f"masks/{name}", mask)
        return truth_of(**options).marks

    return read


@pytest.mark.parametrize(
    ("mask", "name"),
    [
        (BAR, "a.png"),
        (BAR * 255, "a.bmp"),
        (BAR * 255, "a.jpg"),
        (255 - BAR * 255, "a.png"),
        (BAR > 0, "a.png"),
        (BAR * np.uint16(65535), "a.tif"),
        (np.dstack([BAR * 255] * 3), "a.png"),
        (np.dstack([BAR * 200, BAR * 0, BAR * 0]), "a.png"),
        (np.dstack([BAR * 0] * 3 + [BAR * 255]), "a.png"),
    ],
)
def test_a_binary_mask_reads_the_same_however_it_was_saved(read, mask, name):
    assert np.array_equal(read(mask, name), np.where(BAR, Mark.VESSEL, Mark.BACKGROUND))


def test_soft_edges_are_cut_at_half(read):
    disc = cv2.circle(np.zeros_like(BAR), (30, 20), 10, 255, -1)
    soft = cv2.GaussianBlur(disc, (0, 0), 1)
    assert np.array_equal(read(soft) == Mark.VESSEL, soft > 127)


@pytest.mark.parametrize("saved", [in_palette(TYPED), COLOURS[TYPED]], ids=["palette", "RGB"])
def test_own_masks_give_types_and_avas_and_their_grey_teaches_nothing(read, saved):
    assert np.array_equal(read(saved), np.where(TYPED == 6, Mark.UNLABELLED, TYPED))


def test_in_a_partial_mask_zero_is_unlabelled(read):
    assert np.array_equal(read(BAR, partial=True), np.where(BAR, Mark.VESSEL, Mark.UNLABELLED))


def test_several_values_are_asked_about_and_never_guessed(read):
    mask = np.where(TYPED == 6, 255, TYPED % 5).astype(np.uint8)
    with pytest.raises(InputError, match="'1', '255', '3'"):
        read(mask)
    marks = read(mask, labels={"1": "b1", "3": "B3", "255": "ignore"})
    assert (marks[21, 0], marks[10, 10], marks[39, 0]) == (Mark.B1, Mark.B3, Mark.UNLABELLED)
    with pytest.raises(UsageError, match="B4"):
        read(mask, labels={"1": "B4"})


def test_equally_bright_colours_are_two_labels(read):
    mask = np.dstack([BAR * 255, BAR[::-1] * 255, BAR * 0])
    with pytest.raises(InputError, match="'#00ff00', '#ff0000'"):
        read(mask)
    marks = read(mask, labels={"#FF0000": "B2", "#00ff00": "AVA"})
    assert (marks[10, 10], marks[28, 10], marks[0, 0]) == (Mark.B2, Mark.AVA, Mark.MUCOSA)


def test_black_vessels_on_white_may_be_explained(read):
    marks = read(255 - BAR * 255, labels={"0": "vessel", "255": "background"})
    assert np.array_equal(marks == Mark.VESSEL, BAR)


def test_a_mask_of_another_size_is_refused(read):
    with pytest.raises(InputError, match="40 × 60 pixels, but its image is 60 × 40"):
        read(BAR.T)


@pytest.fixture
def read_all(put, tmp_path):
    def read_all(*masks, **options):
        for number, mask in enumerate(masks):
            put(f"images/{number}.png")
            put(f"masks/{number}.png", mask)
        return [each.truth(each.image()[0]) for each in read_labels(tmp_path, **options).frames]

    return read_all


@pytest.mark.parametrize(
    ("masks", "names"),
    [
        ((BAR, BAR * 2), ("1", "2")),
        ((BAR[..., None] * np.uint8(c) for c in ((255, 0, 0), (0, 99, 0))), ("#ff0000", "#006300")),
    ],
)
def test_a_mask_with_one_of_the_sets_labels_is_not_taken_for_vessels(read_all, masks, names):
    masks = list(masks)
    with pytest.raises(InputError, match=names[1]):
        read_all(*masks)
    truths = read_all(*masks, labels=dict(zip(names, ("B2", "AVA"), strict=True)))
    for truth, mark in zip(truths, (Mark.B2, Mark.AVA), strict=True):
        assert np.array_equal(truth.marks, np.where(BAR, mark, Mark.MUCOSA))


def test_binary_masks_from_two_tools_go_together(read_all):
    first, second = read_all(BAR, BAR * 255)
    assert np.array_equal(first.marks, second.marks)


def test_a_palette_is_explained_by_index_or_by_colour(read):
    image = Image.fromarray(BAR)
    image.putpalette([0, 0, 0, 128, 0, 0])
    for name in ("1", "#800000"):
        assert read(image, labels={name: "B2"})[10, 10] == Mark.B2


@pytest.mark.parametrize(("meaning", "rest"), [("AVA", Mark.NO_AVA), ("artefact", Mark.UNLABELLED)])
def test_masks_of_something_else_do_not_deny_the_vessels(read, meaning, rest):
    assert read(BAR, labels={"1": meaning})[0, 0] == rest


def test_an_empty_mask_is_background_only_if_masks_were_said_to_be_complete(read_all):
    assert not read_all(BAR, BAR * 0)[1]
    assert (read_all(BAR, BAR * 0, partial=False)[1].marks == Mark.BACKGROUND).all()


def test_a_lesions_outline_is_not_taken_for_a_vessel(put, truth_of):
    put("images/a.png", np.full((200, 300, 3), 120, np.uint8))
    put("masks/a.png", cv2.circle(np.zeros((200, 300), np.uint8), (150, 100), 50, 255, -1))
    with pytest.raises(InputError, match="too wide for vessels"):
        truth_of()
    assert truth_of(labels={"255": "vessel"}).marks[100, 150] == Mark.VESSEL


def test_several_labels_with_soft_edges_are_not_run_together(read):
    mask = cv2.circle(BAR * 150, (30, 29), 8, 255, -1)
    with pytest.raises(InputError, match="blurred edges"):
        read(cv2.GaussianBlur(mask, (0, 0), 0.6))


def test_soft_masks_keep_their_colours_apart(read_all):
    soft = cv2.GaussianBlur(BAR * 255, (0, 0), 1)
    with pytest.raises(InputError, match="'#00ff00', '#ff0000'"):
        read_all(np.dstack([soft, BAR * 0, BAR * 0]), np.dstack([BAR * 0, soft, BAR * 0]))


@pytest.mark.parametrize("others", [(), ("b.png",)])
def test_masks_in_another_format_are_named(put, tmp_path, others):
    for name in ("images/a.png", "images/b.png", *(f"masks/{name}" for name in others)):
        put(name, BAR)
    (tmp_path / "masks").mkdir(exist_ok=True)
    (tmp_path / "masks/a.seg.nrrd").write_bytes(b"NRRD0004\n")
    with pytest.raises(InputError, match="does not read NRRD"):
        read_labels(tmp_path)


@pytest.mark.parametrize("stretch", [1, 2])
def test_a_mask_is_stretched_with_an_image_of_wide_pixels(put, truth_of, tmp_path, stretch):
    image = put("images/a.png")
    Image.open(image).save(image, dpi=(150, 300))
    put("masks/a.png", BAR.repeat(stretch, axis=1))
    assert np.array_equal(truth_of().marks == Mark.VESSEL, BAR.repeat(2, axis=1))
