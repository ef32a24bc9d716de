import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from idps.errors import InputError
from idps.inputs import read_image

END = b"\xff\xd9"
KINDS = [{}, {"optimize": True}, {"progressive": True}, {"restart_marker_rows": 1}]


@pytest.mark.parametrize("options", KINDS)
@given(st.floats(0.1, 0.95), st.sampled_from([b"", b"\0", b"\xff"]), st.sampled_from([b"", END]))
def test_a_cut_file_fails(mucosa, encode, options, share, filler, end):
    whole = encode(mucosa[:320, :320], quality=95, **options)
    kept = int(share * len(whole))
    with pytest.raises(InputError, match="cut off"):
        read_image(whole[:kept] + filler * (len(whole) - kept) + end)


def test_a_cut_at_a_restart_marker_fails(mucosa, encode):
    whole = encode(mucosa, restart_marker_rows=1)
    with pytest.raises(InputError, match="cut off"):
        read_image(whole[: whole.rindex(b"\xff\xd3")] + END)


@pytest.mark.parametrize("options", KINDS)
@pytest.mark.parametrize("surround", [0, 128])
def test_flat_surrounds_and_harmless_padding_are_read(screen, encode, options, surround):
    rgb = screen(surround=surround)
    rgb[200:] = surround
    whole = encode(rgb, **options)
    for content in (whole, whole + bytes(4096), whole[:-2] + bytes(4096) + END):
        assert read_image(content)[-1, -1].tolist() == [surround] * 3


@pytest.mark.parametrize("options", KINDS)
@pytest.mark.parametrize("end", [b"", END])
def test_a_screen_with_a_zeroed_second_half_fails(screen, encode, options, end):
    whole = encode(screen(), **options)
    with pytest.raises(InputError, match="cut off"):
        read_image(whole[: len(whole) // 2].ljust(len(whole) - len(end), b"\0") + end)


@pytest.mark.parametrize("options", [*KINDS, {"subsampling": 0}, {"keep_rgb": True}])
def test_harmless_faults_give_pillows_pixels(mucosa, encode, options):
    whole = encode(mucosa[:99, :77], **options)
    for content in (
        whole,
        whole[:-2],
        whole[:-2] + b"\xff" * 99 + END,
        whole[:-2] + b" " * 99 + END,
        whole + b"a camera's notes" + encode(mucosa[:9, :9]),
        whole.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1),
        whole.replace(b"JFIF\0\1", b"JFIF\0\2", 1),
    ):
        assert np.array_equal(read_image(content), Image.open(io.BytesIO(whole)))


@pytest.mark.parametrize("code", [0xC0, 0xC4, 0xDB, 0xE0, 0xE1, 0xFE])
def test_a_recorders_data_after_the_image_is_harmless(mucosa, encode, code):
    whole = encode(mucosa[:99, :77])
    trailer = bytes([0xFF, 0xD8, 0xFF, code]) + np.random.default_rng(code).bytes(2000)
    assert np.array_equal(read_image(whole + trailer), read_image(whole))
