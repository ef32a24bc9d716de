import io

import cv2
import numpy as np
import pytest
from PIL import Image

from idps import InputError
from idps.batch.morphometry import read_vessel_mask

CLEAN = np.zeros((120, 160), np.uint8)
cv2.ellipse(CLEAN, (60, 60), (40, 30), 20, 0, 300, 255, 5)
cv2.line(CLEAN, (115, 10), (150, 110), 255, 3)


def once_a_jpeg(pixels, quality=90):
    Image.fromarray(pixels).save(stream := io.BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(stream))


def coloured(vessel, ground):
    return np.where(CLEAN[..., None], vessel, ground).astype(np.uint8)


@pytest.fixture
def read(tmp_path):
    def read(pixels, name="a.png"):
        image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
        image.save(tmp_path / name)
        return read_vessel_mask(tmp_path / name)

    return read


SAVED = {
    "black on white": 255 - CLEAN,
    "0 on 1": (CLEAN == 0).astype(np.uint8),
    "light on dark grey": coloured([220] * 3, [30] * 3),
    "red on white": coloured([255, 0, 0], [255] * 3),
    "numbered vessels": cv2.connectedComponents(CLEAN)[1].astype(np.uint16) * 300,
    **{f"JPEG at {q}": once_a_jpeg(CLEAN, q) for q in (40, 90, 100)},
    "JPEG of grey": once_a_jpeg(CLEAN // 2),
    "JPEG, inverted": once_a_jpeg(255 - CLEAN),
    "JPEG in red": once_a_jpeg(coloured([255, 0, 0], [0] * 3)),
    "JPEG in 16 bits": once_a_jpeg(CLEAN).astype(np.uint16) * 257,
    "JPEG with a palette": Image.fromarray(once_a_jpeg(CLEAN)).quantize(32),
    "blurred": cv2.GaussianBlur(CLEAN, (0, 0), 0.6),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_mask_reads_the_same_however_it_was_saved(read, how):
    assert np.count_nonzero(read(SAVED[how]) != (CLEAN > 0)) <= 0.01 * np.count_nonzero(CLEAN)


def test_a_black_on_white_jpeg(read):
    assert np.array_equal(read(255 - CLEAN, "a.jpg"), CLEAN > 0)


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
@pytest.mark.parametrize("brightness", [0.2, 1])
def test_a_photograph_is_refused(read, name, brightness):
    noise = cv2.GaussianBlur(np.random.default_rng(0).random((120, 160, 3)), (0, 0), 3)
    photo = cv2.normalize(noise, None, 0, 255 * brightness, cv2.NORM_MINMAX).astype(np.uint8)
    photo[50:53, 50:53] = 255
    with pytest.raises(InputError, match="photograph"):
        read(photo, name)


@pytest.mark.parametrize("brightness", [0.15, 0.5, 1, 1.7])
def test_a_dithered_photograph_is_refused(read, screen, brightness):
    photo = Image.fromarray(cv2.convertScaleAbs(screen(), alpha=brightness)).convert("1")
    for image in (photo, photo.convert("RGB"), photo.crop((400, 120, 780, 420))):
        with pytest.raises(InputError, match="photograph"):
            read(image)


def test_thin_lines_and_some_specks_are_no_dithering(read):
    thin = np.tile(np.eye(8, dtype=np.uint8), (40, 40))
    thin[4::32, ::32] = 1
    assert np.array_equal(read(thin), thin > 0)


@pytest.mark.parametrize(("radius", "message"), [(40, "too wide"), (75, "most of the image")])
def test_a_mask_of_a_lesion_or_the_field_is_refused(read, radius, message):
    with pytest.raises(InputError, match=message):
        read(cv2.circle(CLEAN * 0, (80, 60), radius, 255, -1))


def test_one_wide_vessel_is_a_vessel(read):
    tube = cv2.line(CLEAN * 0, (20, 30), (140, 90), 255, 30)
    assert np.array_equal(read(tube), tube > 0)


def test_the_finest_jpeg_of_a_large_mask_leaves_no_specks(read):
    vessel = np.tile(CLEAN, (3, 3))
    steps = np.random.default_rng(0).random(vessel.shape) < 0.03
    assert np.array_equal(read(np.where(steps, vessel ^ 1, vessel)), vessel > 0)


def test_labels_0_and_1_that_went_through_jpeg_are_refused(read):
    steps = np.random.default_rng(0).random(CLEAN.shape) < 0.02
    with pytest.raises(InputError, match="specks"):
        read(CLEAN // 255 + steps)


def test_a_white_margin_is_not_measured_as_a_vessel(read):
    with pytest.raises(InputError, match="margin"):
        read(np.pad(CLEAN, 4, constant_values=255))
