"""Find lines of burned-in text.

Ink is whatever is thin and stands out. Glare and vessels are ink too, so ink is smeared sideways
into words, and a word must look set in type: many strokes, clear space above and below, and edges
that run along the image's axes. Each word is then followed to both ends of its line.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.inputs.field.planes import Box, Plane, brightness

_STROKE = np.ones((7, 7), np.uint8)  # anything wider is left to the next, halved, level
_LETTER_GAP = np.ones((1, 13), np.uint8)
_STROKE_GAP = np.ones((3, 1), np.uint8)
_BLOCK_GAP = np.ones((9, 1), np.uint8)
_SMALLEST_WORD = np.ones((5, 11), np.uint8)
_RULED_STROKE = np.ones((1, 11), np.uint8)
_RULED_CONTRAST = 45
_MAX_HEIGHT = 40
_LEVELS = 3
_DARKEST_GREY = 115
_TRIMMED_FILL = 0.7  # trimming fills a box whatever is in it, so its fill counts for less
# Cuts on `_score`. A miss costs a measurement little, and a report a name.
_CERTAIN, _LIKELY, _POSSIBLE, _DOUBTFUL = 31.0, 28.0, 26.0, 22.0
_LEVEL_PENALTY = 1.0  # a mistake at a coarser level blanks more
_RIM_DOUBT_PX = 6  # the outline's error, and the bright line that sharpening draws along it
_PANEL_CONTRAST, _LIGHTEST_PANEL = 60, 110
_MIN_REACH = 0.25  # of the field's width
_COLOUR_BONUS = 4.0  # tissue is never bright yellow, green or cyan in thin strokes


@dataclass(frozen=True)
class _Word:
    left: int
    top: int
    height: int
    line: Box
    spare: float  # its score, less the cut


def find_plain_text(rgb: NDArray[np.uint8]) -> list[Box]:
    """Boxes round bright text of ordinary size, in one quick pass."""
    return [word.line for word in _words(cv2.extractChannel(rgb, 1), (36,), _LIKELY)]


def find_any_text(rgb: NDArray[np.uint8]) -> list[Box]:
    """Boxes round all that may be text, of any size and colour, at the cost of some glare."""
    words: list[_Word] = []
    for level in range(_LEVELS):
        red, green, blue = cv2.split(rgb)
        pale = cv2.min(red, blue)
        cut, zoom = _DOUBTFUL + level * _LEVEL_PENALTY, 2**level
        # White, yellow, green and cyan are all high in green.
        words += _words(green, (18, 40, 80), cut, zoom=zoom, blocks_at=40)
        # Grey that is as bright as the mucosa is still paler.
        words += _words(pale, (12, 28), cut, zoom=zoom, darkest=_DARKEST_GREY, blocks_at=28)
        colour = cv2.subtract(green, pale)
        words += _words(colour, (30,), cut - _COLOUR_BONUS, zoom=zoom, blocks_at=30)
        outlines = cv2.bitwise_not(cv2.max(red, green))
        words += _words(outlines, (24, 60), cut, zoom=zoom)
        if min(rgb.shape[:2]) < 2:
            break
        rgb = cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

    clear = [word for word in words if word.spare >= _CERTAIN - _DOUBTFUL]
    return [
        word.line
        for word in words
        if word.spare >= _POSSIBLE - _DOUBTFUL or any(_in_panel(word, other) for other in clear)
    ]


def find_panel_lines(rgb: NDArray[np.uint8], field: Plane, text: list[Box]) -> list[Box]:
    """Return boxes round the lines that run from the surround into the `field`, a mask.

    Glare can hide such a line from `find_any_text`, but its start is clear against the surround.
    Its end is unknown, so each line gets the width of the panel's longest line in `text`.
    """
    plane = brightness(rgb)
    ground = cv2.morphologyEx(plane, cv2.MORPH_OPEN, _STROKE)
    outside = 1 - cv2.dilate(field, np.ones((2 * _RIM_DOUBT_PX + 1,) * 2, np.uint8))
    ink = (plane - ground > _PANEL_CONTRAST) & (ground < _LIGHTEST_PANEL)
    smeared = cv2.morphologyEx(ink * outside, cv2.MORPH_CLOSE, _LETTER_GAP)
    reach, lines = round(_MIN_REACH * cv2.boundingRect(field)[2]), []
    for contour in cv2.findContours(smeared, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, w, h = cv2.boundingRect(contour)
        columns = np.flatnonzero(field[y : y + h].any(axis=0))
        if not (5 <= h <= 2 * _MAX_HEIGHT and w >= h / 2 and columns.size):
            continue
        on_left = x < columns.mean()
        edge = int(columns[0] if on_left else columns[-1])
        if (edge - x - w if on_left else x - edge) > _RIM_DOUBT_PX + h:
            continue
        start, stop = (x, edge + reach) if on_left else (edge - reach, x + w)
        panel = [
            box for box in text if abs(box[1] - y) <= 12 * h and box[0] < stop and box[2] > start
        ]
        if on_left:
            stop = max([stop, *(box[2] for box in panel if box[0] < edge + 2 * h)])
        else:
            start = min([start, *(box[0] for box in panel if box[2] > edge - 2 * h)])
        lines.append((start, y - 3 - h // 2, stop, y + h + 3 + h // 2))
    return lines


def _in_panel(word: _Word, clear: _Word) -> bool:
    """Lines of a panel start at one margin, so a clear line confirms short or faint ones."""
    return (
        abs(word.left - clear.left) <= clear.height
        and abs(word.top - clear.top) <= 12 * clear.height
        and 0.5 <= word.height / clear.height <= 1.5
    )


def _words(
    plane: Plane,
    contrasts: tuple[int, ...],
    cut: float,
    *,
    zoom: int = 1,
    darkest: int = 0,
    blocks_at: int | None = None,
) -> Iterator[_Word]:
    """The words that reach `cut` at any of the contrasts, in ink no darker than `darkest`.

    At the contrast `blocks_at` ink is also smeared upwards, to join characters such as 王 and 三,
    and giving it brings in the search for single ruled strokes too.
    """
    ink = _ink(plane)
    if blocks_at is not None and zoom <= 2:
        yield from _ruled(plane, ink, zoom)
    if ink.max() <= min(contrasts):
        return
    # Morphology commutes with thresholding, so the ink is smeared once for all contrasts.
    smeared = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, _LETTER_GAP)
    lines = _joined(smeared, _STROKE_GAP)
    for contrast in contrasts:
        strokes = _above(ink, contrast)
        candidates = set(_candidates(_above(lines, contrast)))
        if contrast == blocks_at:
            candidates.update(_candidates(_above(_joined(smeared, _BLOCK_GAP), contrast)))
        for word, area in candidates:
            region = np.s_[word[1] : word[3], word[0] : word[2]]
            if darkest and cv2.mean(plane[region], strokes[region])[0] < darkest:
                continue
            spare = _score(plane, ink, strokes, word, area, cut) - cut
            if spare >= 0:
                left, top, right, bottom = (zoom * side for side in _whole_line(ink, word))
                x, y, _, baseline = (zoom * side for side in word)
                yield _Word(x, y, baseline - y, (left, top, right, bottom), spare)


def _ruled(plane: Plane, ink: Plane, zoom: int) -> Iterator[_Word]:
    """Strong ink round each ruler-straight, level stroke: 丁一 has too few strokes for a word."""
    strokes = _above(ink, _RULED_CONTRAST)
    level = cv2.morphologyEx(strokes, cv2.MORPH_OPEN, _RULED_STROKE)
    for contour in cv2.findContours(level, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, w, h = cv2.boundingRect(contour)
        above, below = (cv2.mean(rows)[0] for rows in _flanks(plane[:, x : x + w], y, y + h))
        if w > _MAX_HEIGHT or 4 * h > w or abs(above - below) > _RULED_CONTRAST:
            continue  # the last is the field's rim, or the side of a patch of glare
        upright, squareness = _edge_directions(plane[max(y - 2, 0) : y + h + 2, x + 2 : x + w - 2])
        if squareness < 0.93 or upright > 0.25:
            continue
        left, top = max(x - 4 * w, 0), max(y - w - 2, 0)
        u, v, width, height = cv2.boundingRect(strokes[top : y + h + w + 2, left : x + 5 * w])
        if height >= w / 2:  # more than a lone streak
            line = (left + u - 4, top + v - 4, left + u + width + 4, top + v + height + 4)
            left, top, right, bottom = (zoom * side for side in line)
            yield _Word(left, top, bottom - top, (left, top, right, bottom), _POSSIBLE - _DOUBTFUL)


def _above(plane: Plane, level: int) -> Plane:
    return cv2.threshold(plane, level, 1, cv2.THRESH_BINARY)[1]


def _joined(smeared: Plane, gap: Plane) -> Plane:
    """Close the gaps between strokes, and remove what is smaller than a word."""
    closed = cv2.morphologyEx(smeared, cv2.MORPH_CLOSE, gap)
    return cv2.morphologyEx(closed, cv2.MORPH_OPEN, _SMALLEST_WORD)


def _candidates(words: Plane) -> Iterator[tuple[Box, float]]:
    """The box and area of each smear that has a word's proportions."""
    for contour in cv2.findContours(words, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, w, h = cv2.boundingRect(contour)
        if w < 14:
            continue
        area = cv2.contourArea(contour)
        if h <= _MAX_HEIGHT and w >= 1.2 * h:
            yield (x, y, x + w, y + h), area
        if w >= 40 and 12 <= h <= 3 * _MAX_HEIGHT and area < 0.6 * w * h:
            # Glare or a vessel may touch a word, so its widest rows are tried by themselves.
            widths = words[y : y + h, x : x + w].sum(axis=1)
            wide = np.flatnonzero(widths > 0.6 * widths.max())
            top, bottom = y + int(wide[0]), y + int(wide[-1]) + 1
            if 7 <= bottom - top <= min(_MAX_HEIGHT, w / 2.5):
                area = _TRIMMED_FILL * float(widths[wide].sum())
                yield (x, top, x + w, bottom), area


def _ink(plane: Plane) -> Plane:
    """How far thin strokes rise. Mucosa between two vessels is thin, but not above the average."""
    thin = cv2.morphologyEx(plane, cv2.MORPH_TOPHAT, _STROKE)
    return cv2.min(thin, cv2.addWeighted(plane, 1.5, cv2.blur(plane, (25, 25)), -1.5, 0))


def _score(plane: Plane, ink: Plane, strokes: Plane, word: Box, area: float, cut: float) -> float:
    """How much a word looks like type, or 0 as soon as it lies far below `cut`.

        8 ln(crossings) - 2.8 ln(width / height) + 14 fill + 2.6 ln(clearance) + 7.5 squareness

    Crossings are the strokes that a row meets, fill is the smeared word's share of its box, and
    clearance is the ink in the word over the ink just above and below it. The weights are a
    logistic regression of names drawn onto real frames against those frames' glare and vessels.
    Squareness is the mean of cos 4θ over the directions θ of the word's edges.
    """
    left, top, right, bottom = word
    width, height = right - left, bottom - top
    marks = strokes[top:bottom, left:right]
    starts = np.count_nonzero(marks[:, 1:] > marks[:, :-1]) + np.count_nonzero(marks[:, 0])
    if starts < 1.5 * height:
        return 0
    band = ink[:, left:right]
    beside = sum(cv2.mean(rows)[0] for rows in _flanks(band, top, bottom)) / 2
    score = (
        8 * math.log(starts / height)
        - 2.8 * math.log(width / height)
        + 14 * area / (width * height)
        + 2.6 * math.log((cv2.mean(band[top:bottom])[0] + 1) / (beside + 1))
    )
    if score + 10 < cut:
        return 0
    patch = plane[max(top - 2, 0) : bottom + 2, max(left - 1, 0) : right + 1]
    upright, squareness = _edge_directions(patch)
    # Sharpening draws a bright, ragged line along the field's rim, but it has no upright strokes.
    if upright < 0.15:
        return 0
    # Simple Chinese characters have few crossings, but are squarer than any tissue.
    bonus = 20 * max(0, squareness - 0.45) if upright < 0.7 else 0
    return score + 7.5 * squareness + bonus


def _flanks(ink: Plane, top: int, bottom: int) -> tuple[Plane, Plane]:
    """Three rows just above a band, and three just below."""
    return ink[max(top - 4, 0) : max(top - 1, 1)], ink[min(bottom + 1, len(ink) - 1) : bottom + 4]


def _edge_directions(patch: Plane) -> tuple[float, float]:
    """The means of cos² θ and cos 4θ over gradient directions θ, weighted by energy."""
    across = np.square(cv2.Scharr(patch, cv2.CV_32F, 1, 0))
    down = np.square(cv2.Scharr(patch, cv2.CV_32F, 0, 1))
    energy = across + down + 1
    total, diagonal = cv2.sumElems(energy)[0], cv2.sumElems(across * down / energy)[0]
    return cv2.sumElems(across)[0] / total, 1 - 8 * diagonal / total


def _whole_line(ink: Plane, word: Box) -> Box:
    """Follow a word both ways for as long as its band holds more ink than the rows round it."""
    left, top, right, bottom = word
    height = bottom - top
    within, above, below = (
        cv2.blur(cv2.reduce(rows, 0, cv2.REDUCE_AVG, dtype=cv2.CV_32F), (height, 1))[0]
        for rows in (ink[top:bottom], *_flanks(ink, top, bottom))
    )
    faintest = max(1.5, 0.08 * float(within[left:right].mean()))
    inked = within > 2 * np.maximum(above, below) + faintest
    inked[left:right] = True
    columns = np.flatnonzero(inked)
    line = np.cumsum(np.diff(columns, prepend=0) > 3 * height)
    columns = columns[line == line[np.searchsorted(columns, left)]]
    margin = 3 + height // 2  # a word's band may leave out its ascenders, descenders and accents
    return int(columns[0]) - height, top - margin, int(columns[-1]) + height, bottom + margin
