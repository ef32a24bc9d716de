"""DICOM frames as RGB, decoded one at a time and converted exactly once."""

import io
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from idps.errors import InputError
from idps.inputs.dicom.dataset import DAMAGED, Dicom, open_dicom, reading_dicom
from idps.inputs.dicom.fragments import Fragment, Joined, find_frames
from idps.inputs.jpeg import decode_jpeg, has_further_image
from idps.inputs.raster import check_size, is_zero_filled, with_square_pixels

# isort: split
# After `dataset`, which keeps pydicom from importing requests.
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_color_lut, as_pixel_options, get_decoder

_LOSSLESS_JPEG = (uid.JPEGLossless, uid.JPEGLosslessSV1)
_YCC = ("YBR_FULL", "YBR_FULL_422", "YBR_PARTIAL_422", "YBR_PARTIAL_420")
_YCC_TO_RGB = np.array([[1, 1, 1], [0, -0.344136, 1.772], [1.402, -0.714136, 0]], np.float32)
_ADOBE_MARKER = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00"  # and 1 for YCbCr, 0 for RGB
_NEEDS_EXTRA = (
    "JPEG of over 8 bits in DICOM needs the dicom-jpeg extra. "
    'In the idps source folder, run: pip install ".[dicom-jpeg]"'
)


def read_dicom_still(source: BinaryIO | Dataset) -> NDArray[np.uint8]:
    """Decode the one frame of a DICOM still."""
    dicom = open_dicom(source)
    check_image(dicom)
    if dicom.holds_video or dicom.frames > 1:
        what = "a video" if dicom.holds_video else f"{dicom.frames} frames"
        raise InputError(f"the DICOM file holds {what}, not one image; score it as a lesion")
    return next(read_frames(dicom))


def check_image(dicom: Dicom) -> None:
    """Refuse a file that holds no colour image."""
    with reading_dicom():
        tags = dicom.tags
        if dicom.lacks_its_pixels:
            raise InputError(DAMAGED)
        if dicom.start is None:
            raise InputError("the DICOM file holds no image: it is a report or other document")
        if tags.PhotometricInterpretation.startswith("MONOCHROME"):
            raise InputError("the DICOM image is grey; idps needs colour endoscopy")
        check_size(tags.Columns, tags.Rows)


def read_frames(dicom: Dicom, first: int = 0) -> Iterator[NDArray[np.uint8]]:
    """Decode the frames from number `first` on.

    Raises:
        InputError: At the first frame that is damaged or missing.
    """
    check_image(dicom)
    assert dicom.start is not None
    is_rle, aspect = dicom.syntax == uid.RLELossless, dicom.pixel_aspect()
    pieces = islice(find_frames(dicom.stream, dicom.start, is_rle=is_rle), first, None)
    for index in range(first, dicom.frames):
        with reading_dicom():
            if dicom.syntax in uid.UncompressedTransferSyntaxes:
                dicom.stream.seek(dicom.start)
                options = {"pixel_vr": dicom.pixel_vr, "number_of_frames": dicom.frames}
                rgb = _by_pydicom(dicom, dicom.stream, index=index, **options)
            else:
                rgb = _decompress(dicom, next(pieces))
        yield with_square_pixels(rgb, aspect)


def _decompress(dicom: Dicom, fragments: list[Fragment]) -> NDArray[np.uint8]:
    """Pillow comes first, so that the pixels do not depend on which plugins are installed."""
    joined = Joined(dicom.stream, fragments)
    if not joined.whole:
        raise InputError(DAMAGED)
    data, syntax = joined.readall(), dicom.syntax
    if syntax in uid.JPEGTransferSyntaxes and dicom.tags.BitsStored <= 8:
        return _jpeg(dicom, data)
    if syntax in uid.JPEG2000TransferSyntaxes and dicom.tags.SamplesPerPixel == 3:
        with Image.open(io.BytesIO(data), formats=["JPEG2000"]) as image:
            check_size(*image.size)
            # The decoder undoes the stream's own transform, whatever the tag calls it.
            transformed = data[data.index(b"\xff\x52", data.index(b"\xff\x4f\xff\x51")) + 8]
            colours = "RGB" if transformed else dicom.tags.PhotometricInterpretation
            return _to_rgb(np.asarray(image), colours, 8, dicom.tags)
    if syntax in uid.JPEGTransferSyntaxes:
        if not {"pylibjpeg", "gdcm"} & set(get_decoder(syntax).available_plugins):
            raise InputError(_NEEDS_EXTRA)
    elif syntax not in (uid.RLELossless, *uid.JPEGLSTransferSyntaxes):
        raise InputError("this DICOM compression is not supported; export it uncompressed")
    return _by_pydicom(dicom, encapsulate([data]), index=0, number_of_frames=1)


def _by_pydicom(dicom: Dicom, data: BinaryIO | bytes, **overrides: Any) -> NDArray[np.uint8]:
    options: dict[str, Any] = as_pixel_options(dicom.tags)
    options |= {"pixel_keyword": "PixelData"} | overrides
    options.pop("extended_offsets", None)
    if options.get("planar_configuration") is None:
        options["planar_configuration"] = 0
    declared = options["photometric_interpretation"]
    if declared == "YBR_PARTIAL_422":  # packed like the one that pydicom knows
        options["photometric_interpretation"] = "YBR_FULL_422"
    samples, found = get_decoder(dicom.syntax).as_array(data, raw=True, **options)
    if not dicom.syntax.is_compressed and is_zero_filled(samples):
        raise InputError(DAMAGED)
    colours = declared if "PARTIAL" in declared else found["photometric_interpretation"]
    return _to_rgb(samples, str(colours), dicom.tags.BitsStored, dicom.tags)


def _jpeg(dicom: Dicom, data: bytes) -> NDArray[np.uint8]:
    """A lossy stream's own markers override the tag, which archives often leave at RGB."""
    colours = dicom.tags.PhotometricInterpretation
    with Image.open(io.BytesIO(data), formats=["JPEG"]) as image:
        check_size(*image.size)
        layers, info = image.layer, image.info  # type: ignore[attr-defined]
    if has_further_image(data, image.size):
        raise InputError("the DICOM file holds more images than it says; export it again")
    if dicom.syntax in _LOSSLESS_JPEG or len(layers) != 3:
        transformed = False
    elif "adobe_transform" in info:
        transformed = bool(info["adobe_transform"])
        colours = colours if transformed else "RGB"
    elif bytes(layer[0] for layer in layers).upper() == b"RGB":
        transformed, colours = False, "RGB"
    else:
        subsampled = len({layer[1:3] for layer in layers}) > 1
        transformed = colours in _YCC or "jfif" in info or subsampled
    # libjpeg guesses unless it finds an Adobe marker, and lets JFIF overrule even that.
    body = data[2:].replace(b"JFIF\x00", bytes(5), 1) if "jfif" in info else data[2:]
    data = data[:2] + _ADOBE_MARKER + bytes([transformed]) + body
    samples = decode_jpeg(data, image.mode)
    return _to_rgb(samples, "RGB" if transformed else colours, 8, dicom.tags)


def _to_rgb(samples: NDArray[Any], colours: str, bits: int, tags: Dataset) -> NDArray[np.uint8]:
    if colours == "PALETTE COLOR":
        samples = apply_color_lut(samples, tags)[..., :3]
        # Many writers put 8-bit entries into a table that they declare as 16-bit.
        bits = 16 if samples.max() > 255 else 8
    elif samples.ndim != 3 or colours not in ("RGB", "YBR_ICT", "YBR_RCT", *_YCC):
        raise InputError("this DICOM colour model is not supported; export it as RGB")
    if bits != 8:
        samples = samples * np.float32(255 / (2**bits - 1))
    if colours in _YCC:
        samples = samples - np.array((0, 128, 128), np.float32)
        if "PARTIAL" in colours:
            samples = (samples - (16, 0, 0)) * (255 / 219, 255 / 224, 255 / 224)
        samples = samples @ _YCC_TO_RGB
    if samples.dtype != np.uint8:
        samples = np.rint(samples).clip(0, 255).astype(np.uint8)
    return np.ascontiguousarray(samples)
