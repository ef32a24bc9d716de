import contextlib
import struct

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from idps.errors import InputError
from idps.inputs import Recording, find_sources, probe, read_image, read_shot

JOINABLE = ["JPEG", "PNG", "BMP", "PPM", "TIFF", "GIF", "WEBP", "JPEG2000", "AVIF"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (bytes(999), "zeros"),
        (b"Rar!\x1a\7", "archive"),
        (b"%PDF-1.4", "PDF"),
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


@pytest.mark.parametrize("format", ["WEBP", "GIF", "PPM", "JPEG2000", "AVIF", "TGA", "PCX", "DDS"])
def test_other_formats_are_read_unless_cut_off(tmp_path, mucosa, encode, difference, format):
    rgb = mucosa[:160, :160]
    content = encode(rgb, format)
    (tmp_path / "IM1").write_bytes(content)
    [source] = find_sources([tmp_path])
    assert source.header.kind == "still"
    assert difference(read_image(source.path), rgb) < 4
    half = content[: len(content) // 2 - 99]
    for damaged in (half, half.ljust(len(content), b"\0")):
        with pytest.raises(InputError, match="damaged"):
            read_image(damaged)


@pytest.mark.parametrize("codec", ["dpx", "jpegls"])
def test_a_still_that_only_ffmpeg_reads(tmp_path, mucosa, codec):
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height, encoder.pix_fmt = 64, 48, "rgb24"
    [packet] = encoder.encode(av.VideoFrame.from_ndarray(mucosa[:48, :64].copy(), "rgb24"))
    (tmp_path / "a").write_bytes(bytes(packet))
    assert probe(tmp_path / "a").kind == "still"
    assert np.array_equal(read_image(tmp_path / "a"), mucosa[:48, :64])


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [8001, 10_000, 60_000])
def test_size_is_checked_from_the_header(mucosa, encode, side):
    header = bytearray(encode(mucosa, "BMP")[:200])
    struct.pack_into("<ii", header, 18, side, side)
    with pytest.raises(InputError, match="64 megapixels"):
        read_image(bytes(header))


@pytest.mark.parametrize("format", ["TIFF", "PNG", "GIF", "WEBP", "MPO"])
def test_every_page_is_read(tmp_path, mucosa, encode, difference, format):
    pages, path = [mucosa[n : n + 48, :48] for n in (0, 99, 199)], tmp_path / "a"
    others = [Image.fromarray(page) for page in pages[1:]]
    path.write_bytes(encode(pages[0], format, save_all=True, append_images=others))
    assert probe(path).kind == "stills"
    for shot, page in zip(Recording(path).shots(), pages, strict=True):
        assert difference(shot.picture, page) < 4
        assert np.array_equal(read_shot(path, shot.index, None), shot.picture)
    with pytest.raises(InputError, match="3 pages"):
        read_image(path)


@pytest.mark.parametrize("first", JOINABLE)
def test_joined_files_fail(mucosa, encode, first):
    for second in JOINABLE:
        with pytest.raises(InputError, match="several images"):
            read_image(encode(mucosa[:30, :30], first) + encode(mucosa[-25:, :25], second))


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "jpeg"])
def test_the_strips_of_a_tiff_are_not_joined_files(mucosa, encode, compression):
    content = encode(mucosa[:32, :32], "TIFF", compression=compression)
    assert read_image(content).shape == (32, 32, 3)
    with pytest.raises(InputError, match="joined"):
        read_image(content + content)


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


@pytest.mark.parametrize("format", ["TIFF", "MPO", "GIF"])
def test_a_file_joined_to_several_pages_fails_after_them(tmp_path, mucosa, encode, format):
    first, second = mucosa[:32, :32], Image.fromarray(mucosa[-32:, :32])
    pages = encode(first, format, save_all=True, append_images=[second])
    (path := tmp_path / "a").write_bytes(pages + pages)
    shots = Recording(path).shots()
    assert [next(shots).index for _ in range(2)] == [0, 1]
    with pytest.raises(InputError, match="joined"):
        next(shots)
