"""Find an inset that has no border, by the seam along its sides.

One mucosa can differ little from another, and the step between them changes sign along the seam.
But the step stays on one row or column, and is sharper there than on those next to it.
"""

import itertools

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.inputs.field.planes import Box, Plane

_SKETCH_PX = 384
_CELL_PX = 8  # averaging along a line weakens vessels and leaves a seam
_STEP = 6  # levels, summed over the channels
_SHARPER = 1.2
_NEIGHBOURS = np.array([[1, 1, 1, 1, 0, 0, 0, 1, 1, 1, 1]], np.uint8)
_FOR, _AGAINST = 3, -1  # the evidence of a cell with a seam and of one without
_CANDIDATES = 8
_MIN_SIDE, _MIN_TOTAL = 9, 28
_SHORTEST, _LONGEST = 0.08, 0.55  # of the field
_NEAR_SIDE, _OFF_SIDE = 0.2, 12


def find_borderless_inset(rgb: NDArray[np.uint8], inside: Plane) -> list[Box]:
    """The box whose sides have the most seam within `inside`, if that is more than by chance."""
    size = (_SKETCH_PX, _SKETCH_PX)
    sketch = cv2.resize(rgb, size)
    within = cv2.resize(inside, size, interpolation=cv2.INTER_NEAREST)
    level = _evidence(cv2.transpose(sketch), within.T)
    upright = _evidence(sketch, within)
    (rows, row_ends), (columns, column_ends) = _seams(level), _seams(upright)
    if not rows and not columns:
        return []
    tops, bottoms = _spans(rows + column_ends)
    lefts, rights = _spans(columns + row_ends)
    across = _along(level, tops, lefts, rights) + _along(level, bottoms, lefts, rights)
    down = _along(upright, lefts, tops, bottoms) + _along(upright, rights, tops, bottoms)
    total = across + down.T - _off_side(tops, bottoms)[:, None] - _off_side(lefts, rights)
    if not total.size or total.max() < _MIN_TOTAL:
        return []
    y, x = np.unravel_index(total.argmax(), total.shape)
    box = np.array([lefts[x] - 2, tops[y] - 2, rights[x] + 3, bottoms[y] + 3])
    left, top, right, bottom = np.rint(box * (inside.shape[::-1] * 2) / _SKETCH_PX).astype(int)
    return [(int(left), int(top), int(right), int(bottom))]


def _evidence(sketch: NDArray[np.uint8], within: Plane) -> NDArray[np.int32]:
    """The evidence of a seam down each column, summed from the top to each cell."""
    cells: NDArray[np.uint8] = sketch.reshape(_SKETCH_PX, -1)
    while len(cells) > _SKETCH_PX // _CELL_PX:
        cells = cv2.addWeighted(cells[::2], 0.5, cells[1::2], 0.5, 0)
    cells = cells.reshape(-1, _SKETCH_PX, 3)
    step = cv2.transform(cv2.absdiff(cells[:, 2:], cells[:, :-2]), np.ones((1, 3)))
    beside = cv2.convertScaleAbs(cv2.dilate(step, _NEIGHBOURS), alpha=_SHARPER, beta=_STEP)
    seen = cv2.erode(within[_CELL_PX // 2 :: _CELL_PX].copy(), np.ones((1, 7), np.uint8))
    votes = (step > beside).view(np.int8) * (_FOR - _AGAINST) + _AGAINST
    evidence = np.zeros((len(cells) + 1, _SKETCH_PX), np.int32)
    evidence[1:, 1:-1] = votes * seen[:, 1:-1].view(np.int8)
    return evidence.cumsum(axis=0, out=evidence)


def _seams(evidence: NDArray[np.int32]) -> tuple[list[int], list[int]]:
    """The lines with the best stretch of seam, and where the best of those starts and ends."""
    gain = evidence - np.minimum.accumulate(evidence)
    best = gain.max(axis=0)
    lines = [int(line) for line in np.argsort(-best)[:_CANDIDATES] if best[line] >= _MIN_SIDE]
    if not lines:
        return [], []
    end = int(gain[:, lines[0]].argmax())
    start = int(np.flatnonzero(gain[:end, lines[0]] == 0)[-1])
    return lines, [start * _CELL_PX, min(end * _CELL_PX, _SKETCH_PX - 1)]


def _spans(lines: list[int]) -> NDArray[np.intp]:
    """The pairs of lines that may be an inset's opposite sides. One may lie beyond the field."""
    last = _SKETCH_PX - 1
    pairs = [
        (low, high)
        for low, high in itertools.combinations(sorted({0, last, *lines}), 2)
        if high - low <= _LONGEST * last
        and (high - low >= _SHORTEST * last or low == 0 or high == last)
    ]
    return np.array(pairs, np.intp).reshape(-1, 2).T


def _off_side(lows: NDArray[np.intp], highs: NDArray[np.intp]) -> NDArray[np.intp]:
    """The further evidence that a span needs if it is far from both sides, as few insets are."""
    return _OFF_SIDE * (np.minimum(lows, _SKETCH_PX - highs) > _NEAR_SIDE * _SKETCH_PX)


def _along(
    evidence: NDArray[np.int32],
    lines: NDArray[np.intp],
    starts: NDArray[np.intp],
    stops: NDArray[np.intp],
) -> NDArray[np.int32]:
    """The evidence on each of the lines, over each of the spans."""
    first, last = ((ends + _CELL_PX // 2) // _CELL_PX for ends in (starts, stops))
    return (evidence[np.ix_(last, lines)] - evidence[np.ix_(first, lines)]).T
