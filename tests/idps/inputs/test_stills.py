import contextlib
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from idps.errors import InputError
from idps.inputs import read_image


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"notes", "not supported"),
        (bytes(128) + b"DICM", "DICOM"),
        (b"II*\0\x08" + bytes(123) + b"DICM", "DICOM"),
        (b"\0\0\0\x18ftypmp42", "video"),
        (None, "cannot be read"),
    ],
)
def test_errors_name_the_cause_and_not_the_file(tmp_path, content, cause):
    path = tmp_path / "Jane Doe.jpg"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=cause) as caught:
        read_image(path)
    assert "Jane" not in str(caught.value)


def test_other_pillow_formats_are_refused(mucosa, encode):
    with pytest.raises(InputError, match="not supported"):
        read_image(encode(mucosa, "PPM"))


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [8001, 10_000, 60_000])
def test_size_is_checked_from_the_header(mucosa, encode, side):
    header = bytearray(encode(mucosa, "BMP")[:200])
    struct.pack_into("<ii", header, 18, side, side)
    with pytest.raises(InputError, match="64 megapixels"):
        read_image(bytes(header))


@pytest.mark.parametrize("format", ["TIFF", "PNG"])
def test_pages_are_not_dropped(mucosa, encode, format):
    second = Image.fromarray(mucosa[:9, :9] // 2)
    with pytest.raises(InputError, match="2 pages"):
        read_image(encode(mucosa[:9, :9], format, save_all=True, append_images=[second]))


def test_a_tiff_preview_is_no_page(mucosa, encode):
    preview = Image.fromarray(mucosa[::10, ::10])
    preview.encoderinfo = {"tiffinfo": {254: 1}}
    content = encode(mucosa, "TIFF", save_all=True, append_images=[preview])
    assert np.array_equal(read_image(content), mucosa)


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(["JPEG", "PNG", "BMP", "TIFF"]), st.integers(0, 400), st.binary(max_size=4))
def test_damage_gives_a_picture_or_an_input_error(mucosa, encode, format, at, junk):
    content = encode(mucosa[:24, :24], format)
    with contextlib.suppress(InputError):
        assert read_image(content[:at] + junk + content[at + 2 :]).shape[2] == 3
