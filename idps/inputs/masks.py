"""Read a user's mask as labels, whichever way it was saved. `measure` and `train` both use this."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from idps.errors import InputError
from idps.inputs.images import read_mask, to_rgb
from idps.inputs.raster import with_square_pixels
from idps.inputs.stills import Still, decode
from idps.inputs.zip_members import files_below

_OTHER_FORMATS = {
    **dict.fromkeys((".nrrd", ".nhdr"), "NRRD"),
    **dict.fromkeys((".nii", ".nii.gz"), "NIfTI"),
    **dict.fromkeys((".mha", ".mhd"), "MetaImage"),
    **dict.fromkeys((".npy", ".npz"), "NumPy"),
    ".mat": "MATLAB",
    ".roi": "ImageJ ROI",
}
_GREY_MODES = ("1", "L", "I", "F", "I;16", "I;16L", "I;16B", "I;16N")
_MIN_CONTRAST = 16  # Grey values that lie closer together are label numbers.
_MAX_MID_TONES = 0.2
_MAX_VESSEL_SHARE, _MAX_EDGE_SHARE = 0.6, 0.9
_MAX_SPECKS, _MAX_SPECKS_PER_PIXEL = 50, 0.005
_MAX_WIDTH_SHARE, _MAX_WIDTH_PX = 0.1, 24  # A vessel's mean width; the share of the longer side.
_SQUARE = np.ones((3, 3), np.uint8)


class MaskValue(NamedTuple):
    """A grey value, palette index or brightest channel, and its colour as 0xRRGGBB (0 if grey)."""

    number: int
    colour: int


@dataclass(frozen=True, eq=False)
class Mask:
    """The labels in a mask file.

    Attributes:
        values: Each distinct label.
        indices: For each pixel, the index of its label in `values`.
        palette_keys: For each label, its key in the caller's palette, if the mask uses that.
    """

    values: tuple[MaskValue, ...]
    indices: NDArray[np.integer]
    palette_keys: tuple[int, ...] | None = None

    @cached_property
    def background(self) -> int | None:
        """The index of the label that fills most of the image and its edge, or else that of 0."""
        pixels, edge = self.indices, _edge(self.indices)
        usual = int(np.bincount(edge).argmax())
        if len(self.values) > 1 and (edge == usual).mean() > 0.5 and (pixels == usual).mean() > 0.5:
            return usual
        return next((index for index, value in enumerate(self.values) if not value.number), None)

    def paint(self, per_label: ArrayLike) -> NDArray:
        """Return an image in which each pixel has its label's entry of `per_label`."""
        return np.asarray(per_label)[self.indices]


def load_mask(path: Path, palette: Mapping[Any, tuple[int, int, int]]) -> Mask:
    """Read a mask. Soft edges and compression noise are cut at half the contrast.

    Args:
        path: The file.
        palette: Colours that have a meaning. They are recognised by colour, because an editor may
            reorder a palette or save RGB. Black and white alone are an ordinary binary mask.

    Raises:
        InputError: It cannot be read, or is not a mask. The message holds no path.
    """
    if reason := _unsupported(path):
        raise InputError(reason)
    still = decode(path)
    image, lossy, numbers = still.pixels, still.is_jpeg, read_mask(still)
    mode = image.mode if isinstance(image, Image.Image) else "L" if image.ndim == 2 else "RGB"
    rgb = None
    if lossy or mode not in _GREY_MODES:
        rgb = with_square_pixels(to_rgb(Still(image)), still.aspect, labels=True)
    if rgb is not None and not np.ptp(rgb):  # black strokes on a transparent layer
        rgb = None
    if rgb is None or lossy:
        mask = _labelled(numbers, numbers, None)
    else:
        codes = numbers if mode in ("P", "PA") else _packed(rgb) * (numbers != 0)
        mask = _labelled(codes, numbers, rgb)
        keys = {int(_packed(np.array(colour))): key for key, colour in palette.items()}
        colours = [value.colour for value in mask.values]
        if set(colours) <= keys.keys() and not set(colours) <= {0, 0xFFFFFF}:
            return Mask(mask.values, mask.indices, tuple(keys[colour] for colour in colours))
    if len(mask.values) > 3 or lossy:
        grey = numbers if rgb is None else cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        colours_or_none = None if mode in _GREY_MODES else rgb
        mask = _thresholded(grey.astype(np.float32), colours_or_none, lossy=lossy) or mask
    _check_not_specks(mask)
    return mask


def check_vessels(vessel: NDArray[np.bool_], *, any_width: bool = False) -> None:
    """Refuse a mask of something else, such as a lesion or the field of view.

    Raises:
        InputError: It covers most of the image or its edge, or wide areas that are not tubes.
    """
    if vessel.mean() > _MAX_VESSEL_SHARE:
        raise InputError("the mask covers most of the image, so it is not a mask of vessels")
    if _edge(vessel).mean() > _MAX_EDGE_SHARE:
        raise InputError("the mask has a margin that would count as a vessel; crop it")
    if any_width or not vessel.any():
        return
    distance = cv2.distanceTransform(np.pad(vessel, 1).view(np.uint8), cv2.DIST_L2, 3)
    # Across a tube, the mean distance to its edge is a quarter of its width, and the most is half.
    width = 4 * distance.sum() / np.count_nonzero(vessel)
    is_tube = 2 * distance.max() < 1.15 * width
    if width > max(_MAX_WIDTH_SHARE * max(vessel.shape), _MAX_WIDTH_PX) and not is_tube:
        raise InputError("the mask marks areas too wide for vessels, such as a whole lesion")


def unsupported_masks(folders: Iterable[Path]) -> dict[Path, str]:
    """Find the masks in formats that idps does not read, each with a message that says so."""
    paths = (path for top in folders for path in files_below(top))
    return {path: reason for path in sorted(paths) if (reason := _unsupported(path))}


def _unsupported(path: Path) -> str | None:
    for suffix, name in _OTHER_FORMATS.items():
        if path.name.lower().endswith(suffix) and not path.name.startswith("."):
            return f"idps does not read {name} masks; export each mask as a PNG or TIFF image"
    return None


def _edge(pixels: NDArray) -> NDArray:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def _check_not_specks(mask: Mask) -> None:
    """Refuse a dithered photograph, and labels that JPEG's noise has broken up."""
    marked = (mask.indices != mask.background).view(np.uint8)
    areas, holes = (
        cv2.connectedComponentsWithStats(pixels, connectivity=neighbours)[2][1:, cv2.CC_STAT_AREA]
        for pixels, neighbours in ((marked, 8), (1 - marked, 4))
    )
    specks, pinholes = np.count_nonzero(areas <= 3), np.count_nonzero(holes <= 3)
    is_dithered = specks + pinholes > max(_MAX_SPECKS, _MAX_SPECKS_PER_PIXEL * marked.size)
    if is_dithered or (len(mask.values) > 2 and specks > max(_MAX_SPECKS, len(areas) / 2)):
        raise InputError(
            "the labels are mostly specks, as in a photograph or after JPEG compression; "
            "save the mask again from its source, as PNG"
        )


def _packed(rgb: NDArray[np.integer]) -> NDArray[np.int32]:
    red, green, blue = (rgb[..., channel].astype(np.int32) for channel in range(3))
    return red << 16 | green << 8 | blue


def _labelled(
    codes: NDArray[np.integer], numbers: NDArray[np.integer], rgb: NDArray[np.uint8] | None
) -> Mask:
    """Make a label of each distinct code. It works on runs of pixels, which are far fewer."""
    flat = codes.ravel()
    starts = np.flatnonzero(np.concatenate([[True], flat[1:] != flat[:-1]]))
    found, first, runs = np.unique(flat[starts], return_index=True, return_inverse=True)
    at = np.unravel_index(starts[first], codes.shape)
    colours = np.zeros(len(found), int) if rgb is None else _packed(rgb[at])
    indices = runs.astype(np.min_scalar_type(len(found))).repeat(np.diff(starts, append=flat.size))
    values = map(MaskValue, numbers[at].tolist(), colours.tolist())
    return Mask(tuple(values), indices.reshape(codes.shape))


def _thresholded(
    grey: NDArray[np.float32], rgb: NDArray[np.uint8] | None, *, lossy: bool
) -> Mask | None:
    """Cut a blurred or noisy mask into two labels. Return None if its values are exact labels."""
    ground = np.median(grey)
    contrast = np.abs(grey - ground)
    peak = contrast.max()
    between = (contrast > 0) & (contrast < peak)
    if peak < _MIN_CONTRAST or not between.any():
        return None
    # An exact label is flat, while blur and noise nearly always have a stronger neighbour.
    sloping = (cv2.dilate(contrast, _SQUARE) > contrast)[between].mean()
    strong = contrast[contrast > peak / 2]
    levels = len(np.unique(contrast[between]))
    # The finest JPEG only scatters values by a step or two, round both levels.
    is_dithered = peak > 4 * _MIN_CONTRAST and contrast[between].min() < 3 and np.ptp(strong) > 0
    is_dithered = is_dithered and np.minimum(contrast, peak - contrast).max() < _MIN_CONTRAST / 2
    if not (is_dithered or (sloping > 0.5 and np.ptp(strong)) or (sloping > 0.25 and levels > 16)):
        return None

    contrast /= np.percentile(strong, 90)  # JPEG overshoots at edges.
    marked = contrast > 0.5
    near = cv2.dilate(marked.view(np.uint8), _SQUARE, iterations=3).view(bool)
    mid_tones = (contrast > 0.25) & (contrast < 0.8)
    faint = np.count_nonzero((contrast > 0.15) & ~near)
    plateaus = np.count_nonzero(cv2.erode(mid_tones.view(np.uint8), _SQUARE))
    if (
        mid_tones.mean() > _MAX_MID_TONES
        or np.count_nonzero((contrast > 0.02) & ~near) > max(marked.size / 4, 2 * int(marked.sum()))
        or max(faint, plateaus) > _MAX_MID_TONES * np.count_nonzero(marked)
        or (rgb is not None and _has_several_hues(rgb))
    ):
        raise InputError(
            "this is a photograph, or a mask of several labels with blurred edges; "
            "save the mask as PNG, without smoothing"
        )
    on_light = grey[marked].mean() < ground
    numbers = (marked != on_light).view(np.uint8) * np.uint8(255)
    mask = _labelled(numbers, numbers, None)
    if rgb is None or lossy or on_light:
        return mask
    # In a set of masks, each colour may be another label.
    colours = rgb[marked]
    colour = colours[colours.sum(axis=1).argmax()]
    if np.ptp(colour) < 2 * _MIN_CONTRAST:
        return mask
    return Mask((MaskValue(0, 0), MaskValue(int(colour.max()), int(_packed(colour)))), mask.indices)


def _has_several_hues(rgb: NDArray[np.uint8]) -> bool:
    ground = np.median(rgb[::4, ::4], axis=(0, 1))
    strength = cv2.absdiff(rgb, (*ground, 0)).max(axis=2)
    shifts = rgb[strength > strength.max() / 2] - ground
    lengths = np.linalg.norm(shifts, axis=1, keepdims=True)
    directions = shifts / lengths
    return bool((directions @ directions[lengths.argmax()] < 0.75).mean() > 0.05)
