"""Read images as RGB arrays, and masks as integer arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from idps.errors import InputError
from idps.inputs.raster import check_size, is_zero_filled, with_square_pixels
from idps.inputs.stills import DAMAGED, ImageSource, Still, decode

_WIDE_MODES = ("I", "F", "I;16", "I;16L", "I;16B", "I;16N")
_JPEG_NOISE = 32
_MAX_MID_TONES = 0.2  # of all pixels; a mask has them only along its edges


def read_image(source: ImageSource) -> NDArray[np.uint8]:
    """Read a still as upright RGB with square pixels, height × width × 3.

    Transparent pixels are laid over black. 16-bit samples are scaled from 8, 10, 12 or 16 bits,
    the fewest that hold the brightest one. An array is uint8 or uint16, and grey, RGB or RGBA.
    The result may be read-only or share memory with an array that was passed in.

    EXIF orientation is applied, and colour profiles are ignored. Pixels that are not square are
    stretched, up to 4:1. A JPEG file that was cut off or zero-filled fails, but a PIL image cannot
    be checked. Zero-filled rows of an uncompressed image can be missed.

    Raises:
        InputError: With the cause, and never a path or file name.
    """
    return to_rgb(decode(source))


def to_rgb(still: Still) -> NDArray[np.uint8]:
    """Convert a decoded image as `read_image` describes."""
    pixels = _with_channels(_colours(still.pixels))
    if pixels.dtype.kind != "u" or pixels.itemsize > 2:
        raise InputError(f"pixels must be uint8 (0 to 255) or uint16, not {pixels.dtype}")
    colour, alpha = _split_alpha(pixels)
    if still.row_order and is_zero_filled(colour[:: still.row_order]):
        raise InputError(DAMAGED)
    colour = _to_8_bits(colour)
    if alpha is not None:
        colour = ((colour * _to_8_bits(alpha).astype(np.uint16) + 127) // 255).astype(np.uint8)
    rgb = np.ascontiguousarray(colour if colour.shape[2] == 3 else colour.repeat(3, axis=2))
    return with_square_pixels(rgb, still.aspect)


def read_mask(source: ImageSource | Still) -> NDArray[np.integer]:
    """Read a mask as upright integers with square pixels, in which non-zero is vessel.

    Palette indices and grey values are kept. Of colours the brightest channel is kept, and
    transparent pixels are 0. A JPEG is cut at half its brightest value, into 0 and 1, because
    compression scatters small values round every edge.

    Raises:
        InputError: With the cause, and never a path or file name.
    """
    still = source if isinstance(source, Still) else decode(source)
    mask = _jpeg_mask(still) if still.is_jpeg else _lossless_mask(still.pixels)
    return with_square_pixels(mask, still.aspect, labels=True)


def _jpeg_mask(still: Still) -> NDArray[np.uint8]:
    grey = np.asarray(Image.fromarray(_colours(still.pixels)).convert("L"))
    peak = int(grey.max())
    if 0 < peak < _JPEG_NOISE // 2:
        raise InputError("the mask's values are too faint to survive JPEG; save it as PNG")
    if ((grey > peak // 4) & (grey < 3 * peak // 4)).mean() > _MAX_MID_TONES:
        raise InputError("this JPEG is a photograph or has several labels; give a PNG mask")
    return (grey > peak // 2).astype(np.uint8)


def _lossless_mask(image: Image.Image | NDArray[Any]) -> NDArray[np.integer]:
    as_stored = getattr(image, "mode", None) in ("1", "L", "LA", "P", "PA", *_WIDE_MODES)
    pixels = _with_channels(np.asarray(image) if as_stored else _colours(image))
    if pixels.dtype.kind == "b":
        pixels = np.where(pixels, np.uint8(1), np.uint8(0))
    elif pixels.dtype.kind == "f" and (np.abs(pixels) < 2**31).all() and not (pixels % 1).any():
        pixels = pixels.astype(np.int32)
    if pixels.dtype.kind not in "iu":
        raise InputError("a mask must hold whole numbers; threshold it first")
    colour, alpha = _split_alpha(pixels)
    mask = colour.max(axis=2)
    if alpha is None:
        return mask
    # Black strokes on a transparent layer exist only in the alpha channel.
    painted = np.where(alpha[..., 0] > 0, mask, 0)
    return painted if painted.any() else alpha[..., 0]


def _colours(image: Image.Image | NDArray[Any]) -> NDArray[Any]:
    if isinstance(image, np.ndarray):
        return image
    if image.mode in _WIDE_MODES:
        pixels = np.asarray(image)
        fits = pixels.dtype.kind == "i" and pixels.min() >= 0 and pixels.max() < 2**16
        return pixels.astype(np.uint16) if fits else pixels
    mode = "RGBA" if image.has_transparency_data else "RGB"
    try:
        return np.asarray(image if image.mode == mode else image.convert(mode))
    except ValueError as error:
        raise InputError(f"the colour mode {image.mode} is not supported; save as RGB") from error


def _with_channels(pixels: NDArray[Any]) -> NDArray[Any]:
    if pixels.ndim != 2 and not (pixels.ndim == 3 and 1 <= pixels.shape[2] <= 4):
        raise InputError(
            f"expected height × width, or height × width × 3 or 4, not the shape {pixels.shape}"
        )
    check_size(pixels.shape[1], pixels.shape[0])
    return np.atleast_3d(pixels)


def _split_alpha(pixels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """An alpha channel that is the same everywhere says nothing; capture cards leave it at 0."""
    if pixels.shape[2] % 2:
        return pixels, None
    alpha = pixels[..., -1:]
    return pixels[..., :-1], alpha if alpha.min() < alpha.max() else None


def _to_8_bits(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    if pixels.itemsize == 1:
        return pixels
    used = int(pixels.max()).bit_length()
    bits = next(bits for bits in (8, 10, 12, 16) if used <= bits)
    return (pixels >> (bits - 8)).astype(np.uint8)
