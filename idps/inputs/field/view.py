"""The field of view, cut out and brought to a standard size."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.errors import UsageError
from idps.inputs.field.detection import Field
from idps.inputs.field.insets import find_insets
from idps.inputs.field.planes import Box, Plane
from idps.inputs.field.seams import find_borderless_inset
from idps.inputs.field.text import find_any_text, find_panel_lines, find_plain_text
from idps.inputs.field.transform import ViewTransform

_RIM = 0.007  # of the view's longer side: 4 px at 576
_MIN_AVERAGED_SCALE = 1.25  # a smaller reduction shows no aliasing
_TEXT_SEARCH_PX = 1000
_TEXT_MARGIN = 0.08  # of the box's longer side


@dataclass(frozen=True, eq=False)
class View:
    """The field of view at a standard size.

    Attributes:
        image: RGB, black wherever not `inside`.
        inside: The field, a little in from its rim, less what the processor drew over it.
        scale: Source pixels for each view pixel.
        field: Where the view was taken.
    """

    image: NDArray[np.uint8]
    inside: NDArray[np.bool_]
    scale: float
    field: Field

    @property
    def transform(self) -> ViewTransform:
        """Converts coordinates between this view and its source."""
        return ViewTransform(self.field.box, self.inside.shape)


def take_view(rgb: NDArray[np.uint8], field: Field, *, size: int = 576) -> View:
    """Cut the field out for measuring, with the longer side of its box `size` pixels long."""
    image = _resample(rgb, _transform(rgb, field, size))
    inside = _interior(field, image.shape)
    return _view(image, inside, field, find_plain_text(image))


def shareable_view(rgb: NDArray[np.uint8], field: Field, *, size: int) -> View:
    """Cut the field out as `take_view` does, and blank all that may be text, for sharing.

    Text is found by its looks. Text that is turned, of one or two letters, or hardly different
    from the mucosa behind it can be missed.
    """
    transform = _transform(rgb, field, size)
    pixels = resize_for_display(rgb[transform.window], size)
    inside = _interior(field, pixels.shape)

    # The search looks past the box, since the last letter of a line may be all that lies in it.
    left, top, right, bottom = field.box
    side = field.side
    margin = round(_TEXT_MARGIN * side)
    start, stop = max(left - margin, 0), min(right + margin, rgb.shape[1])
    over, under = max(top - margin // 4, 0), min(bottom + margin // 4, rgb.shape[0])
    zoom = max(_TEXT_SEARCH_PX, min(size, side)) / side
    longer = round(zoom * max(stop - start, under - over))
    searched = ViewTransform.of_size((start, over, stop, under), longer)
    image, corners = _resample(rgb, searched), np.rint(searched.edges_to_view(field.outline))
    lit = cv2.fillConvexPoly(np.zeros(searched.shape, np.uint8), corners.astype(np.int32), 1)
    text = find_any_text(image)
    text += find_panel_lines(image, lit, text)
    boxes = transform.edges_to_view(searched.edges_to_source(np.reshape(text, (-1, 4))))
    return _view(pixels, inside, field, np.rint(boxes).astype(int).tolist())


def resize_for_display(rgb: NDArray[np.uint8], size: int) -> NDArray[np.uint8]:
    """Return the image with its longer side `size` pixels long."""
    transform = ViewTransform.of_size((0, 0, rgb.shape[1], rgb.shape[0]), size)
    if 1 < transform.scale < _MIN_AVERAGED_SCALE:
        return cv2.resize(rgb, transform.shape[::-1])
    return _resample(rgb, transform)


def _transform(rgb: NDArray[np.uint8], field: Field, size: int) -> ViewTransform:
    if size < 1:
        raise UsageError(f"size must be at least 1 pixel, not {size}")
    if rgb.shape[1::-1] != tuple(field.source_size):
        raise UsageError("the field was found in an image of another size")
    return ViewTransform.of_size(field.box, size)


def _resample(rgb: NDArray[np.uint8], transform: ViewTransform) -> NDArray[np.uint8]:
    crop, scale, (height, width) = rgb[transform.window], transform.scale, transform.shape
    if scale <= 1:
        return cv2.resize(crop, (width, height), interpolation=cv2.INTER_CUBIC)
    # INTER_AREA is vectorised only for halving, so go to a power of two above the size first.
    halvings = max(1, round(math.log2(scale)))
    image = cv2.resize(crop, (width << halvings, height << halvings))
    for _ in range(halvings):
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return image


def _interior(field: Field, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    left, top, right, bottom = field.box
    height, width = shape[:2]
    corners = (np.array(field.outline) - (left, top)) / (right - left, bottom - top)
    corners = np.rint(corners * (width - 1, height - 1)).astype(np.int32)
    inside = cv2.fillConvexPoly(np.zeros((height, width), np.uint8), corners, 1)
    return cv2.polylines(inside, [corners], True, 0, max(1, 2 * round(_RIM * max(height, width))))


def _view(image: NDArray[np.uint8], inside: Plane, field: Field, text: list[Box]) -> View:
    for overlay in text + find_insets(image, inside) + find_borderless_inset(image, inside):
        cv2.rectangle(inside, overlay[:2], overlay[2:], 0, cv2.FILLED)
    scale = ViewTransform(field.box, inside.shape).scale
    return View(cv2.copyTo(image, inside), inside.view(np.bool_), scale, field)
