"""Find lines of burned-in text.

Ink is whatever is thin and stands out. Glare and vessels are ink too, so ink is smeared sideways
into words, and a word must look set in type: many strokes, clear space above and below, and edges
that run along the picture's axes. Each word is then followed to both ends of its line.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.inputs.field import Box, Plane

_STROKE = np.ones((7, 7), np.uint8)  # anything wider is left to the next, halved, level
_LETTER_GAP = np.ones((1, 13), np.uint8)
_STROKE_GAP = np.ones((3, 1), np.uint8)
_SMALLEST_WORD = np.ones((5, 11), np.uint8)
_MAX_HEIGHT = 40
_LEVELS = 3
# Cuts on `_score`. A miss costs a measurement little, and a report a name.
_CERTAIN, _LIKELY, _POSSIBLE, _DOUBTFUL = 31.0, 28.0, 26.0, 22.0
_LEVEL_PENALTY = 1.0  # a mistake at a coarser level blanks more
_COLOUR_BONUS = 4.0  # tissue is never bright yellow, green or cyan in thin strokes


@dataclass(frozen=True)
class _Word:
    left: int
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
        inks = (
            (green, (18, 40, 80), 0),  # white, yellow, green and cyan are all high in green
            (pale, (12, 28), 0),  # grey that is as bright as the mucosa is still paler
            (cv2.subtract(green, pale), (30,), _COLOUR_BONUS),
            (cv2.bitwise_not(cv2.max(red, green)), (16, 32, 64), 0),  # outlines and dark type
        )
        for plane, contrasts, bonus in inks:
            cut = _DOUBTFUL + level * _LEVEL_PENALTY - bonus
            words += _words(plane, contrasts, cut, zoom=2**level)
        if min(rgb.shape[:2]) < 2:
            break
        rgb = cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

    # Lines of a panel start at one margin, so a clear line vouches for short or faint ones.
    margins = {(word.left, word.height) for word in words if word.spare >= _CERTAIN - _DOUBTFUL}
    return [
        word.line
        for word in words
        if word.spare >= _POSSIBLE - _DOUBTFUL
        or any(abs(word.left - x) <= h and h / 2 <= word.height <= 1.5 * h for x, h in margins)
    ]


def _words(plane: Plane, contrasts: tuple[int, ...], cut: float, zoom: int = 1) -> Iterator[_Word]:
    ink = _ink(plane)
    for contrast in contrasts:
        strokes = cv2.threshold(ink, contrast, 1, cv2.THRESH_BINARY)[1]
        words = cv2.morphologyEx(strokes, cv2.MORPH_CLOSE, _LETTER_GAP)
        words = cv2.morphologyEx(words, cv2.MORPH_CLOSE, _STROKE_GAP)
        words = cv2.morphologyEx(words, cv2.MORPH_OPEN, _SMALLEST_WORD)
        for contour in cv2.findContours(words, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            x, y, w, h = cv2.boundingRect(contour)
            word = (x, y, x + w, y + h)
            if h > _MAX_HEIGHT or w < max(14, 1.2 * h):
                continue
            spare = _score(plane, ink, strokes, word, cv2.contourArea(contour), cut) - cut
            if spare >= 0:
                left, top, right, bottom = (zoom * side for side in _whole_line(ink, word))
                yield _Word(zoom * x, zoom * h, (left, top, right, bottom), spare)


def _ink(plane: Plane) -> Plane:
    """How far thin strokes rise. Mucosa between two vessels is thin, but not above the average."""
    thin = cv2.morphologyEx(plane, cv2.MORPH_TOPHAT, _STROKE)
    return cv2.min(thin, cv2.addWeighted(plane, 1.5, cv2.blur(plane, (25, 25)), -1.5, 0))


def _score(plane: Plane, ink: Plane, strokes: Plane, word: Box, area: float, cut: float) -> float:
    """How much a word looks like type, or 0 as soon as it is clear that it cannot reach `cut`.

        8 ln(crossings) - 2.8 ln(width / height) + 14 fill + 2.6 ln(clearance) + 7.5 squareness

    Crossings are the strokes that a row meets, fill is the smeared word's share of its box, and
    clearance is the ink in the word over the ink just above and below it. The weights are a
    logistic regression of names drawn onto real frames against those frames' glare and vessels.
    """
    left, top, right, bottom = word
    width, height = right - left, bottom - top
    marks = strokes[top:bottom, left:right]
    starts = np.count_nonzero(marks[:, 1:] > marks[:, :-1]) + np.count_nonzero(marks[:, 0])
    if starts < 2 * height:
        return 0
    band = ink[:, left:right]
    beside = sum(cv2.mean(rows)[0] for rows in _flanks(band, top, bottom)) / 2
    score = (
        8 * math.log(starts / height)
        - 2.8 * math.log(width / height)
        + 14 * area / (width * height)
        + 2.6 * math.log((cv2.mean(band[top:bottom])[0] + 1) / (beside + 1))
    )
    if score + 7.5 < cut:
        return 0
    patch = plane[max(top - 2, 0) : bottom + 2, max(left - 1, 0) : right + 1]
    upright, squareness = _edge_directions(patch)
    # Sharpening draws a bright, ragged line along the field's rim, but it has no upright strokes.
    return score + 7.5 * squareness if upright > 0.15 else 0


def _flanks(ink: Plane, top: int, bottom: int) -> tuple[Plane, Plane]:
    """Three rows just above a band, and three just below."""
    return ink[max(top - 4, 0) : max(top - 1, 1)], ink[min(bottom + 1, len(ink) - 1) : bottom + 4]


def _edge_directions(patch: Plane) -> tuple[float, float]:
    """The means of cos² θ and cos 4θ over gradient directions θ, weighted by energy."""
    across, down = cv2.Scharr(patch, cv2.CV_32F, 1, 0), cv2.Scharr(patch, cv2.CV_32F, 0, 1)
    energy = across**2 + down**2 + 1
    total = float(energy.sum())
    diagonal = float(((across * down) ** 2 / energy).sum())
    return float((across**2).sum()) / total, 1 - 8 * diagonal / total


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
