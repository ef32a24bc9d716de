"""Find the image on a slide or page, within a margin of any plain colour.

Glare and smooth mucosa are plain too. What tells a margin from them is that it ends in a sharp
edge, which is straight or has the shape of a field.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.inputs.field.planes import Box, Plane, brightness, largest_patch, subsample

_DARK = 40  # anything darker is a processor's own surround
_FLAT = 3  # the range of levels among a margin's neighbouring pixels
_ALIKE = 8  # how far a margin may lie from its local mean
_STEP = 6
_EDGE_PX = 3
_LAYERS = 4  # such as a viewer's background, the page, a title band and a frame line
_SMALLEST_PX = 64
_MIN_PLAIN = 0.005  # of the image; a thinner margin is found from the image's edge
_MIN_CONTENT = 0.1  # of its longer side
_LONGEST_ASPECT = 3  # a longer strip is a band of the image, and no image on a page
_LINES = 51
_MIDDLE_LINES, _CENTRE_LINES = slice(10, 41), slice(23, 28)
_AGREEING = 0.55  # of the lines; glare or mucosa of the margin's colour may hide the rest
_UNBROKEN = 0.85  # of the lines; a caption may cross the rest
_GRADIENT = 20
_SQUARE = np.ones((3, 3), np.uint8)


def trim_margins(rgb: NDArray[np.uint8]) -> tuple[Box, Plane | None]:
    """The box within the margins, which is the whole image if there are none.

    If the margin's colour also fills the field's corners, the second value marks that area in the
    `subsample` the box.
    """
    left, top, right, bottom = 0, 0, rgb.shape[1], rgb.shape[0]
    for layer in range(_LAYERS + 1):
        crop = rgb[top:bottom, left:right]
        height, width = crop.shape[:2]
        if min(height, width) < _SMALLEST_PX or np.sum(_corners(crop).max(axis=1) > _DARK) < 2:
            break
        content, shaped = _content(subsample(crop))
        box = _inner_box(crop, content, shaped)
        if box == (0, 0, width, height) or layer == _LAYERS:
            return (left, top, right, bottom), 1 - content if shaped else None
        short, long = sorted((box[2] - box[0], box[3] - box[1]))
        if long > _LONGEST_ASPECT * short or (not shaped and _only_dim_edges(crop, box)):
            break
        left, top, right, bottom = left + box[0], top + box[1], left + box[2], top + box[3]
    return (left, top, right, bottom), None


def _corners(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return image[(0, 0, -1, -1), (0, -1, 0, -1)]


def _only_dim_edges(rgb: NDArray[np.uint8], box: Box) -> bool:
    """The outermost rows of a digitised video are often dim, and are no margin."""
    left, top, right, bottom = box
    if max(left, top, rgb.shape[1] - right, rgb.shape[0] - bottom) > _EDGE_PX:
        return False
    outer, inner = _corners(rgb).max(axis=1), _corners(rgb[top:bottom, left:right]).max(axis=1)
    return bool(np.all(inner > 0.75 * outer))


def _content(sketch: NDArray[np.uint8]) -> tuple[Plane, bool]:
    """The largest area that is no margin, and whether a margin cuts off all four of its corners."""
    plain = _plain_from_corners(sketch)
    if cv2.countNonZero(plain) < _MIN_PLAIN * plain.size:
        return np.ones_like(plain), False
    distance = _distance_from_margin(sketch, plain)
    content = largest_patch(distance, _ALIKE)
    x, y, w, h = cv2.boundingRect(content)
    if min(w, h) < _MIN_CONTENT * max(content.shape):
        return np.ones_like(content), False
    if _corners(content[y : y + h, x : x + w]).any():
        return content, False
    rim = distance[content > cv2.erode(content, _SQUARE)]
    return content, bool(np.median(rim) > 2 * _ALIKE)


def _distance_from_margin(sketch: NDArray[np.uint8], plain: Plane) -> Plane:
    """How far each pixel is from the plain area's colour nearby, which shows between letters."""
    known = plain[::4, ::4].copy()
    weight = cv2.blur(known.astype(np.float32), (17, 17))[..., None]
    total = cv2.blur(cv2.copyTo(sketch[::4, ::4].copy(), known).astype(np.float32), (17, 17))
    colour = np.where(weight > 1e-4, total / (weight + 1e-6), cv2.mean(sketch, plain)[:3])
    colour = cv2.resize(cv2.convertScaleAbs(colour), plain.shape[::-1])
    return cv2.copyTo(brightness(cv2.absdiff(sketch, colour)), 1 - plain)


def _plain_from_corners(sketch: NDArray[np.uint8]) -> Plane:
    """The areas without texture that reach a corner of the image and are not dark."""
    spread = brightness(cv2.morphologyEx(sketch, cv2.MORPH_GRADIENT, _SQUARE))
    flat = ((spread <= _FLAT) & (brightness(sketch) > _DARK)).view(np.uint8)
    for x in (0, flat.shape[1] - 1):
        for y in (0, flat.shape[0] - 1):
            if flat[y, x] == 1:
                cv2.floodFill(flat, None, (x, y), 2)
    return (flat == 2).view(np.uint8)


def _inner_box(rgb: NDArray[np.uint8], content: Plane, shaped: bool) -> Box:
    height, width = rgb.shape[:2]
    turned = rgb.swapaxes(0, 1)
    return (
        _left_margin(rgb, content, shaped),
        _left_margin(turned, content.T, shaped),
        width - _left_margin(rgb[:, ::-1], content[:, ::-1], shaped),
        height - _left_margin(turned[:, ::-1], content.T[:, ::-1], shaped),
    )


def _left_margin(rgb: NDArray[np.uint8], content: Plane, shaped: bool) -> int:
    """The width of the margin on the left, read from the source along lines through the content."""
    down, across = np.divide(rgb.shape[:2], content.shape)
    top, bottom = (np.flatnonzero(content.any(axis=1))[[0, -1]] + (0, 1)) * down
    left, right = (np.flatnonzero(content.any(axis=0))[[0, -1]] + (0, 1)) * across
    # A caption may touch the content, and mucosa of the margin's colour may be missing from it.
    start, stop = max(0, int(left - 0.15 * (right - left))), int(left + 0.35 * (right - left))
    rows = (top + (bottom - top) * np.linspace(0.02, 0.98, _LINES)).astype(np.intp)
    colour = cv2.medianBlur(rgb[rows, max(0, int(left - 2 * across))][:, None], 9)
    if max(cv2.mean(colour)) <= _DARK or stop - start < 4:
        return 0
    # Black corners add to a faint edge, and a round field's side is straight only in its middle.
    tested = (_MIDDLE_LINES, _CENTRE_LINES if shaped and left else slice(None))
    edge = _straight_edge(rgb[rows, start:stop], colour, tested)
    return start + edge if edge else 0


def _straight_edge(
    lines: NDArray[np.uint8], colour: NDArray[np.uint8], tested: tuple[slice, ...]
) -> int:
    """The column at which most of the first or next `tested` lines leave their `colour`, or 0."""
    difference = cv2.absdiff(lines, cv2.repeat(colour, 1, lines.shape[1]))
    distance = cv2.copyMakeBorder(brightness(difference), 0, 0, 2, 1, cv2.BORDER_REPLICATE)
    before, after = distance[:, :-3], distance[:, 3:]
    leaves = after > cv2.convertScaleAbs(before, alpha=2.5, beta=_STEP)
    for part in tested:
        columns = np.flatnonzero(leaves[part].mean(axis=0) >= _AGREEING)
        if not columns.size:
            continue
        # JPEG blurs colour more than lightness, so the exact column is read mostly from grey.
        grey = cv2.cvtColor(lines[part], cv2.COLOR_RGB2GRAY).astype(np.int16)
        steps = 2 * np.abs(grey[:, columns] - grey[:, np.maximum(columns - 1, 0)])
        steps += distance[part, columns + 2].astype(np.int16) - distance[part, columns + 1]
        edge = int(columns[np.percentile(steps, 25, axis=0).argmax()])
        # Glare can have a sharp edge too, but it does not run straight along the whole side.
        beside = lines[:, max(edge - 2, 0)]
        unlike = np.abs(beside - np.median(beside, axis=0)).max(axis=1)
        if np.mean(unlike <= max(_GRADIENT, np.median(after[part, edge]) / 2)) >= _UNBROKEN:
            return edge
    return 0
