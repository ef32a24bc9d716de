import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from idps.errors import InputError
from idps.inputs import read_image, read_mask


def difference(a, b):
    return np.abs(a.astype(int) - b).mean()


@given(
    arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 9), st.just(3))),
    st.sampled_from(["PNG", "BMP", "TIFF"]),
)
def test_lossless_formats_come_back_unchanged(encode, rgb, format):
    assert np.array_equal(read_image(encode(rgb, format)), rgb)


@pytest.mark.parametrize(
    ("mode", "format"), [("RGBA", "PNG"), ("P", "PNG"), ("CMYK", "JPEG"), ("CMYK", "TIFF")]
)
def test_colour_modes(mucosa, encode, mode, format):
    image = Image.fromarray(mucosa).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert difference(read_image(encode(image, format)), mucosa) < 3


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("bits", [8, 10, 12, 16])
def test_deep_samples(mucosa, suffix, bits):
    rgb = mucosa[:40, :60]
    deep = rgb.astype(np.uint16) << (bits - 8)
    assert np.array_equal(read_image(deep), rgb)
    assert np.array_equal(read_image(cv2.imencode(suffix, deep[..., ::-1])[1].tobytes()), rgb)
    grey = read_image(cv2.imencode(suffix, deep[..., 0])[1].tobytes())
    assert np.array_equal(grey[..., 2], rgb[..., 0])


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
def test_rotation_is_undone_once(mucosa, encode, tmp_path, format):
    exif = Image.Exif()
    exif[274] = 6
    path = tmp_path / "食道 é.jpg"
    path.write_bytes(encode(np.rot90(mucosa), format, exif=exif))
    assert difference(read_image(path), mucosa) < 3
    with path.open("rb") as stream:
        assert difference(read_image(Image.open(stream)), mucosa) < 3


def test_transparent_pixels_are_black_unless_all_are():
    rgba = np.full((1, 2, 4), (9, 8, 7, 0), np.uint8)
    assert read_image(rgba).tolist() == [[[9, 8, 7], [9, 8, 7]]]
    rgba[0, 0, 3] = 255
    assert read_image(rgba).tolist() == [[[9, 8, 7], [0, 0, 0]]]


@pytest.mark.parametrize(
    "array",
    [np.zeros((3, 9, 9), "u1"), np.zeros(9, "u1"), np.zeros((0, 9, 3), "u1"), np.zeros((9, 9, 3))],
)
def test_wrong_arrays(array):
    with pytest.raises(InputError, match=r"shape|no pixels|uint8"):
        read_image(array)


def test_exif_orientations(data):
    first, *others = map(read_image, sorted((data / "formats/exif").glob("*.jpg")))
    assert len(others) == 7
    assert all(difference(first, other) < 5 for other in others)


def test_pngsuite_agrees_with_libpng(data):
    paths = sorted((data / "formats/pngsuite").glob("*.png"))
    assert paths
    for path in paths:
        raw = np.atleast_3d(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED))
        raw = raw / np.iinfo(raw.dtype).max
        expected = 255 * (raw[..., 2::-1] * raw[..., 3:] if raw.shape[2] == 4 else raw[..., ::-1])
        wrong = np.abs(read_image(path) - expected).max(axis=2) > 2
        # OpenCV ignores a grey picture's transparent level, which is black here.
        assert not (wrong & read_image(path).any(axis=2)).any(), path.name
        assert wrong.mean() < 0.5, path.name


LABELS = np.kron(np.array([[0, 1, 0], [2, 0, 3]], np.uint8), np.ones((11, 11), np.uint8))


def test_mask_palette_gives_indices(encode):
    image = Image.fromarray(LABELS)
    image.putpalette([255, 255, 255, 0, 0, 0, 9, 9, 9, 200, 0, 0])
    assert np.array_equal(read_mask(encode(image, "PNG")), LABELS)


def test_mask_keeps_16_bit_labels(encode):
    labels = LABELS.astype(np.uint16) * 256
    assert np.array_equal(read_mask(encode(labels, "PNG")), labels)


@pytest.mark.parametrize(
    ("pixels", "format"),
    [
        (LABELS > 0, "PNG"),
        (LABELS.astype(np.float32), "TIFF"),
        (np.dstack([0 * LABELS, 0 * LABELS, LABELS, 0 * LABELS + 255]), "PNG"),
        (np.dstack([0 * LABELS] * 3 + [LABELS * 80]), "PNG"),
        (np.dstack([0 * LABELS + 255] * 3 + [LABELS * 80]), "PNG"),
        ((LABELS > 0) * np.uint8(255), "JPEG"),
    ],
    ids=["1-bit", "float", "opaque", "black on clear", "white on clear", "jpeg"],
)
def test_mask_forms(encode, pixels, format):
    mask = read_mask(encode(pixels, format))
    assert mask.dtype.kind in "iu"
    assert np.array_equal(mask != 0, LABELS > 0)


def test_masks_that_cannot_be_trusted(encode):
    with pytest.raises(InputError, match="threshold"):
        read_mask(LABELS / 4)
    with pytest.raises(InputError, match="PNG"):
        read_mask(encode(LABELS))


def test_a_photograph_is_not_a_mask(put_frame):
    with pytest.raises(InputError, match="photograph"):
        read_mask(put_frame("1.jpg"))
