import contextlib
import io
import tracemalloc

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom import uid
from pydicom.pixels import apply_color_lut, convert_color_space, get_decoder

from idps.errors import InputError
from idps.inputs import Recording, probe, read_image, read_shot
from idps.inputs.raster import with_square_pixels
from tests.clips import dicom_of, write_dicom


def saved(dataset):
    stream = io.BytesIO()
    dataset.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


def first_frame(path):
    return read_image(path) if probe(path).kind == "still" else read_shot(path, 0, None)


@pytest.mark.filterwarnings("ignore")
def test_public_files_have_the_right_colours(data, difference):
    folder = data / "formats/dicom"
    bars, checked = pydicom.dcmread(folder / "SC_rgb.dcm").pixel_array, 0
    assert bars[5, 5].tolist() == [255, 0, 0]
    for path in sorted(folder.iterdir()):
        if path.stem in ("MR_small", "reportsi"):
            continue
        rgb, dataset = first_frame(path), pydicom.dcmread(path, force=True)
        if rgb.shape == bars.shape and path.stem.startswith(("SC_rgb", "SC_ybr")):
            expected, tolerance = bars, 3
        elif get_decoder(dataset.file_meta.TransferSyntaxUID).is_available:
            expected, tolerance = pydicom.pixels.pixel_array(dataset, index=0), 0.6
            if expected.ndim == 2:
                expected = apply_color_lut(expected, dataset) / 257
        else:
            # HTJ2K, which pydicom needs a plugin for. Lossy decoders round differently.
            assert rgb[160, 295].tolist() == pytest.approx([90, 38, 1], abs=1)
            continue
        expected = with_square_pixels(expected, probe(path).pixel_aspect)
        assert difference(rgb, expected) < tolerance, path.name
        checked += 1
    assert checked >= 35


@pytest.mark.parametrize(("name", "cause"), [("MR_small", "grey"), ("reportsi", "no image")])
def test_grey_and_documents_are_refused(data, name, cause):
    with pytest.raises(InputError, match=cause):
        read_image(data / f"formats/dicom/{name}.dcm")


def test_path_bytes_and_dataset_agree(tmp_path, mucosa):
    path = write_dicom(tmp_path / "IM0001", [mucosa])
    dataset = pydicom.dcmread(path)
    for source in (path, path.read_bytes(), path.read_bytes()[132:], dataset):
        assert np.array_equal(read_image(source), mucosa)
    assert dataset == pydicom.dcmread(path)


@pytest.mark.parametrize(
    "syntax",
    [
        uid.ImplicitVRLittleEndian,
        uid.DeflatedExplicitVRLittleEndian,
        uid.RLELossless,
        uid.JPEGLSLossless,
    ],
)
@pytest.mark.parametrize("colours", ["RGB", "YBR_FULL"])
def test_ybr_is_converted_once(mucosa, difference, syntax, colours):
    rgb = mucosa[:41, :51]
    dataset = dicom_of(
        [convert_color_space(rgb, "RGB", colours)], PhotometricInterpretation=colours
    )
    if syntax.is_compressed:
        dataset.compress(syntax)
    dataset.file_meta.TransferSyntaxUID = syntax
    assert difference(read_image(saved(dataset)), rgb) < 0.5


def test_planar_and_twelve_bit(mucosa):
    planes = np.rint(mucosa.transpose(2, 0, 1) / 255 * 4095).astype("<u2")
    dataset = dicom_of([mucosa], PlanarConfiguration=1, BitsAllocated=16, BitsStored=12, HighBit=11)
    dataset.PixelData = planes.tobytes()
    assert np.array_equal(read_image(dataset), mucosa)


@pytest.mark.parametrize("colours", ["RGB", "YBR_FULL_422"])
@pytest.mark.parametrize("options", [{}, {"keep_rgb": True}])
def test_a_jpegs_own_markers_outrank_the_tag(mucosa, encode, colours, options):
    jpeg = encode(mucosa, **options)
    dataset = dicom_of(
        [mucosa], syntax=uid.JPEGBaseline8Bit, encoded=[jpeg], PhotometricInterpretation=colours
    )
    assert np.array_equal(read_image(dataset), read_image(jpeg))


@pytest.mark.parametrize(("colours", "transform"), [("RGB", 0), ("YBR_RCT", 1), ("YBR_FULL", 1)])
def test_jpeg_2000(mucosa, encode, colours, transform):
    rgb = mucosa[:64, :64]
    stream = encode(rgb, "JPEG2000", no_jp2=True, mct=transform)
    dataset = dicom_of(
        [rgb], syntax=uid.JPEG2000Lossless, encoded=[stream], PhotometricInterpretation=colours
    )
    assert np.array_equal(read_image(dataset), rgb)


def test_deep_jpeg_names_the_extra(mucosa, encode):
    if {"pylibjpeg", "gdcm"} & set(get_decoder(uid.JPEGLosslessSV1).available_plugins):
        pytest.skip("a decoder for it is installed")
    tags = {"BitsAllocated": 16, "BitsStored": 12}
    dataset = dicom_of([mucosa], syntax=uid.JPEGLosslessSV1, encoded=[encode(mucosa)], **tags)
    with pytest.raises(InputError, match="dicom-jpeg"):
        read_image(dataset)


def test_a_missing_planar_configuration_means_interleaved(mucosa):
    dataset = dicom_of([mucosa])
    del dataset.PlanarConfiguration
    assert np.array_equal(read_image(saved(dataset)), mucosa)


@pytest.mark.parametrize("declared", [None, 2])
@pytest.mark.parametrize("form", ["plain", "deflated", "jpeg", "rle"])
def test_frames_that_the_header_leaves_out_are_read(tmp_path, views, encode, form, declared):
    images = [view[100:140, 200:240].copy() for view in views]
    dataset = dicom_of(images)
    if form == "jpeg":
        dataset = dicom_of(images, syntax=uid.JPEGBaseline8Bit, encoded=[*map(encode, images)])
        images = [read_image(encode(image)) for image in images]
    elif form == "rle":
        dataset.compress(uid.RLELossless)
    elif form == "deflated":
        dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    dataset.NumberOfFrames = declared
    (tmp_path / "IM1").write_bytes(saved(dataset))
    for source in (tmp_path / "IM1", dataset):
        assert np.array_equal([shot.picture for shot in Recording(source).shots()], images)


def test_part_of_a_further_frame_fails_and_padding_does_not(mucosa):
    dataset = dicom_of([mucosa])
    dataset.PixelData += bytes(512)
    assert probe(dataset).kind == "still"
    dataset.PixelData += mucosa[:200].tobytes()
    with pytest.raises(InputError, match="cut off"):
        list(Recording(dataset).shots())


@pytest.mark.parametrize(("rows", "cause"), [(30_000, "64 megapixels"), (0, "100 times")])
def test_a_deflated_file_is_refused_before_it_is_expanded(mucosa, rows, cause, monkeypatch):
    monkeypatch.setattr("idps.inputs.zip_members._FREE_BYTES", 0)
    dataset = dicom_of([mucosa], syntax=uid.DeflatedExplicitVRLittleEndian)
    dataset.Rows, dataset.Columns, dataset.PixelData = rows or 2000, rows or 2000, bytes(12 * 10**6)
    with pytest.raises(InputError, match=cause):
        read_image(saved(dataset))


def test_frames_are_never_dropped_silently(mucosa):
    with pytest.raises(InputError, match="2 frames"):
        read_image(dicom_of([mucosa, mucosa]))


@pytest.mark.parametrize("pieces", [None, 1, 3])
def test_thousands_of_frames_are_read_one_at_a_time(tmp_path, mucosa, encode, pieces):
    images = [np.roll(mucosa[:48, :48], step, 0) for step in range(40)] * 50
    options = {}
    if pieces:
        jpegs = [encode(one, quality=100, subsampling=0) for one in images[:40]]
        images = [read_image(jpeg) for jpeg in jpegs] * 50
        options = {"syntax": uid.JPEGBaseline8Bit, "encoded": jpegs * 50, "pieces": pieces}
    path = write_dicom(tmp_path / "many", images, **options)
    assert np.array_equal(read_shot(path, 1999, None), images[1999])
    tracemalloc.start()
    shots = Recording(path).shots()
    early = [np.array_equal(next(shots).picture, image) for image in images[:50]]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert all(early)
    assert peak < path.stat().st_size / 5
    assert [shot.index for shot in shots] == list(range(50, 2000))


@pytest.mark.parametrize("compressed", [False, True])
def test_a_cut_off_file_gives_its_sound_frames_and_then_fails(tmp_path, views, encode, compressed):
    options = {"syntax": uid.JPEGBaseline8Bit, "encoded": [encode(one) for one in views]}
    path = write_dicom(tmp_path / "a.dcm", views, **(options if compressed else {}))
    path.write_bytes(path.read_bytes()[:-2000])
    shots = Recording(path).shots()
    assert [next(shots).index, next(shots).index] == [0, 1]
    with pytest.raises(InputError, match="cut off"):
        next(shots)


def test_a_cut_off_jpeg_in_a_whole_file_fails(mucosa, encode):
    jpeg = encode(mucosa)
    half = jpeg[: len(jpeg) // 2] + b"\xff\xd9"
    assert np.asarray(Image.open(io.BytesIO(half))).shape == mucosa.shape
    with pytest.raises(InputError, match="cut off"):
        read_image(dicom_of([mucosa], syntax=uid.JPEGBaseline8Bit, encoded=[half]))


@given(st.integers(132, 1300))
def test_any_cut_is_called_that(mucosa, keep):
    with pytest.raises(InputError, match="cut off"):
        read_image(saved(dicom_of([mucosa[:20, :20]]))[:keep])


@pytest.mark.filterwarnings("error")
@given(st.integers(132, 900), st.binary(max_size=4))
def test_damage_gives_a_picture_or_an_input_error(mucosa, at, junk):
    content = saved(dicom_of([mucosa[:20, :20]], SOPInstanceUID="1.2.3"))
    content = content[:at] + junk + content[at + 2 :]
    probe(content)
    with contextlib.suppress(InputError):
        assert read_image(content).shape[2] == 3


@pytest.mark.parametrize("compressed", [False, True])
def test_two_files_joined_into_one_fail(mucosa, encode, compressed):
    rgb = mucosa[:20, :20]
    options = {"syntax": uid.JPEGBaseline8Bit, "encoded": [encode(rgb)]} if compressed else {}
    with pytest.raises(InputError, match="joined"):
        read_image(saved(dicom_of([rgb], **options)) * 2)
