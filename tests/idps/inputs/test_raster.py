from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from idps.errors import InputError
from idps.inputs import read_image, read_mask
from tests.clips import dicom_of, write_dicom


@pytest.fixture(scope="module")
def square(mucosa):
    return mucosa[:120, :160]


@pytest.fixture(scope="module")
def narrow(square):
    """The same image in pixels that are 4/3 as wide as high."""
    return cv2.resize(square, (120, 120), interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "BMP"])
def test_unequal_densities_are_stretched(square, narrow, encode, difference, format):
    assert difference(read_image(encode(narrow, format, dpi=(72, 96))), square) < 3
    assert read_image(encode(narrow, format, dpi=(300, 1))).shape == narrow.shape


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
def test_the_aspect_turns_with_the_image(square, narrow, encode, difference, format):
    exif = Image.Exif()
    exif[274] = 6
    content = encode(np.rot90(narrow), format, dpi=(96, 72), exif=exif)
    assert difference(read_image(content), square) < 3


@pytest.mark.parametrize(("codec", "layout"), [("png", "rgb24"), ("mjpeg", "yuvj444p")])
def test_a_frame_that_ffmpeg_saved(square, narrow, codec, layout):
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height, encoder.pix_fmt = 120, 120, layout
    encoder.sample_aspect_ratio = Fraction(4, 3)
    packets = encoder.encode(av.VideoFrame.from_ndarray(narrow, "rgb24")) + encoder.encode()
    assert read_image(bytes(packets[0])).shape == square.shape


@pytest.mark.parametrize(
    "tags",
    [
        {"PixelAspectRatio": [3, 4]},
        {"PixelSpacing": [0.003, 0.004]},
        {"PixelSpacing": [1, 1], "PixelAspectRatio": [3, 4]},
    ],
)
def test_dicom_is_stretched(square, narrow, difference, tags):
    assert difference(read_image(dicom_of([narrow], **tags)), square) < 1


def test_a_stretched_mask_keeps_its_labels(encode):
    labels = np.uint8([[0, 3, 0]] * 3)
    assert read_mask(encode(labels, "PNG", dpi=(50, 100))).tolist() == [[0, 0, 3, 3, 0, 0]] * 3


@pytest.mark.parametrize("format", ["BMP", "TIFF", "DICOM"])
@pytest.mark.parametrize("shape", ["octagon", "circle", None])
def test_a_zero_filled_end_fails_and_a_black_border_does_not(
    tmp_path, mucosa, screen, encode, format, shape
):
    rgb = screen(shape) if shape else mucosa
    is_dicom = format == "DICOM"
    content = write_dicom(tmp_path / "a", [rgb]).read_bytes() if is_dicom else encode(rgb, format)
    assert np.array_equal(read_image(content), rgb)
    for kept in np.random.default_rng(0).integers(0.3 * len(content), 0.8 * len(content), 6):
        with pytest.raises(InputError, match="cut off"):
            read_image(content[:kept].ljust(len(content), b"\0"))


@pytest.mark.parametrize("top", [0, 7, 200])
def test_a_field_anywhere_on_a_black_screen_is_whole(mucosa, screen, encode, top):
    for field in (mucosa, screen()[20:520, 300:880]):
        rgb = np.zeros((700, 800, 3), np.uint8)
        rgb[top : top + 500, 100:680] = field
        for format in ("BMP", "TIFF"):
            assert np.array_equal(read_image(encode(rgb, format)), rgb)


@pytest.mark.parametrize("format", ["BMP", "TIFF", "DICOM"])
def test_a_black_band_across_the_field_is_no_damage(tmp_path, screen, encode, format):
    for columns, band in ((slice(None), 130), (slice(300, 880), 220)):
        rgb = screen()[:, columns].copy()
        rgb[-band:] = 0
        for image in (rgb, rgb[::-1]):
            is_dicom = format == "DICOM"
            source = write_dicom(tmp_path / "a", [image]) if is_dicom else encode(image, format)
            assert np.array_equal(read_image(source), image)
