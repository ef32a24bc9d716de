"""The loops behind `Sketch`. As array expressions they cost half as much as decoding does.

Planes are kept tile by tile, a row of pixels each, so that each sum is one vectorised loop.
"""

import numpy as np
from numpy.typing import NDArray

from vessel.compiling import kernel

TILE = 16
PIXELS = TILE * TILE
_DOUBT = 2.5

Bytes = NDArray[np.uint8]
Table = NDArray[np.float64]


@kernel
def describe(tiles: Bytes, out: Table) -> None:
    """Each tile's darkest and brightest level, and its variance."""
    for number in range(len(tiles)):
        tile = tiles[number]
        low, high, total, squares = np.uint8(255), np.uint8(0), np.int32(0), np.int32(0)
        for at in range(PIXELS):
            low, high = min(low, tile[at]), max(high, tile[at])
            total = np.int32(total + tile[at])
            squares = np.int32(squares + np.int32(tile[at]) * np.int32(tile[at]))
        out[0, number], out[1, number] = low, high
        out[2, number] = squares / PIXELS - (total / PIXELS) ** 2


@kernel
def compare(before: Bytes, after: Bytes, chosen: NDArray[np.intp], out: Table) -> None:
    """Of the chosen tiles' differences: the mean, the variance, the covariance of neighbours, and
    the larger of the shifts across and down that noise cannot account for, in pixels.

    A shift is the least-squares slope of the difference on the earlier tile's gradient, less
    2.5 standard errors.
    """
    for place in range(len(chosen)):
        old, new = before[chosen[place]], after[chosen[place]]
        total = squares = lagged = np.int32(0)
        sum_x = sum_y = along_x = along_y = squares_x = squares_y = np.int32(0)
        for at in range(TILE, PIXELS - TILE):
            change = np.int32(new[at]) - np.int32(old[at])
            within = np.int32(0 < at % TILE < TILE - 1)
            across = within * (np.int32(old[at + 1]) - np.int32(old[at - 1]))
            down = np.int32(old[at + TILE]) - np.int32(old[at - TILE])
            total = np.int32(total + change)
            squares = np.int32(squares + change * change)
            lagged = np.int32(lagged + change * (np.int32(new[at + TILE]) - old[at + TILE]))
            sum_x, sum_y = np.int32(sum_x + across), np.int32(sum_y + down)
            along_x = np.int32(along_x + change * across)
            along_y = np.int32(along_y + change * down)
            squares_x = np.int32(squares_x + across * across)
            squares_y = np.int32(squares_y + down * down)
        count = PIXELS - 2 * TILE
        mean = total / count
        variance = max(squares / count - mean**2, 0.0)
        shift = 0.0
        for summed, along, squared in ((sum_x, along_x, squares_x), (sum_y, along_y, squares_y)):
            length = max(squared - summed / count * summed, 1.0) ** 0.5
            certain = abs(along - mean * summed) / length - _DOUBT * variance**0.5
            shift = max(shift, 2 * certain / length)
        out[0, place], out[1, place] = mean, variance
        out[2, place], out[3, place] = lagged / count - mean**2, shift


@kernel
def detail(fine: Bytes, chosen: NDArray[np.intp], out: Table) -> None:
    """The chosen tiles' mean second difference in a plane of twice the size, across or down,
    whichever is less."""
    side = 2 * TILE
    columns = fine.shape[1] // side
    for place in range(len(chosen)):
        top, left = chosen[place] // columns * side, chosen[place] % columns * side
        across = down = np.int32(0)
        for y in range(top + 1, top + side - 1, 3):
            above, row, below = fine[y - 1, left:], fine[y, left:], fine[y + 1, left:]
            for x in range(1, side - 1):
                twice = 2 * np.int32(row[x])
                across = np.int32(across + abs(twice - row[x - 1] - row[x + 1]))
                down = np.int32(down + abs(twice - above[x] - below[x]))
        out[place] = min(across, down) / ((side - 2) ** 2 / 3)
