"""Thin a mask to a skeleton of the same topology, without the spurs that bumps would leave.

Pixels are flat indices into the mask padded by one. A set of neighbours is a byte whose bits run
clockwise from the east. Only mask pixels are visited, each a bounded number of times.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vessel.compiling import kernel

SIDE, DIAGONAL = 5, 7  # chamfer distance to a neighbour
SPUR_PX, SPUR_RADII = 2.0, 0.75  # a branch must stand out of its parent by their sum
_GONE, _WAITING, _SETTLED = 0, 1, 2

_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little") > 0
DEGREE = _BITS.sum(axis=1)
FIRST = _BITS.argmax(axis=1)


def _removable() -> NDArray[np.bool_]:
    """Neighbourhoods whose centre is no end, and can go without changing the topology (Yokoi)."""
    following = np.roll(_BITS, -1, axis=1) | np.roll(_BITS, -2, axis=1)
    return ((~_BITS & following)[:, ::2].sum(axis=1) == 1) & (DEGREE > 1)


def _links() -> NDArray[np.uint8]:
    """The neighbours to link to, so that the graph is planar and each cycle surrounds a hole."""
    keep = _BITS.copy()
    keep[:, 1::2] &= ~(np.roll(_BITS, 1, axis=1) | np.roll(_BITS, -1, axis=1))[:, 1::2]
    keep[:, 0] &= ~(_BITS[:, 1] & _BITS[:, 2])  # the top side of a 2×2 block, from either end
    keep[:, 4] &= ~(_BITS[:, 3] & _BITS[:, 2])
    return np.packbits(keep, axis=1, bitorder="little").ravel()


_REMOVABLE, _LINKS = _removable(), _links()


@dataclass(frozen=True)
class Skeleton:
    """A mask and its skeleton, on the padded and flattened grid."""

    stride: int  # width of the padded mask
    steps: NDArray[np.int64]  # index offset to each of the eight neighbours
    pixels: NDArray[np.int64]  # of the mask, with those filled in
    filled: NDArray[np.int64]  # tips of notches
    points: NDArray[np.int64]  # of the skeleton
    links: NDArray[np.uint8]  # at each skeleton point, the neighbours it is linked to
    depth: NDArray[np.uint16]  # chamfer distance to the background

    def radius(self, points: NDArray[np.int64]) -> NDArray[np.float64]:
        """Radius of the largest disc at each point, good to about half a pixel."""
        return self.depth[points] / SIDE - 0.25


def skeletonise(mask: NDArray[np.bool_]) -> Skeleton:
    """Peel the mask from the outside in, then prune the spurs."""
    stride = mask.shape[1] + 2
    padded = np.zeros((mask.shape[0] + 2, stride), bool)
    padded[1:-1, 1:-1] = mask
    steps = np.array([1, stride + 1, stride, stride - 1, -1, -stride - 1, -stride, 1 - stride])
    filled = _fill_notches(padded.ravel(), steps)
    pixels = np.flatnonzero(padded)
    state = padded.ravel().view(np.uint8)
    links, depth = np.zeros(state.size, np.uint8), np.zeros(state.size, np.uint16)

    _measure_depth(pixels, steps, depth, links)
    order = pixels[np.argsort(depth[pixels], kind="stable")]
    _thin(order, steps, depth, links, state, np.empty_like(pixels), np.empty_like(pixels))

    points = pixels[state[pixels] != _GONE]
    links[points] = _LINKS[links[points]]
    tips = points[DEGREE[links[points]] == 1]
    _prune(tips, steps, depth, depth.copy(), links, state)
    return Skeleton(stride, steps, pixels, filled, points[state[points] != _GONE], links, depth)


def _fill_notches(flat: NDArray[np.bool_], steps: NDArray[np.int64]) -> NDArray[np.int64]:
    """Fill, and return, each one-pixel hole that meets the background at just one corner.

    The grid cuts such a pixel off the tip of a sharp notch in about one oblique crossing in
    thirty, and it would count as a loop.
    """
    row = steps[2]
    east, west = flat[row + 1 : 1 - row], flat[row - 1 : -1 - row]
    walled = east & west & flat[: -2 * row] & flat[2 * row :]
    holes = np.flatnonzero(walled & ~flat[row:-row]) + row
    for _ in range(2):  # a sharper notch loses two
        flat[holes[flat[holes[:, None] + steps[1::2]].sum(axis=1) == 3]] = True
    return holes[flat[holes]]


@kernel
def _measure_depth(pixels: NDArray, steps: NDArray, depth: NDArray, neighbours: NDArray) -> None:
    """Two-pass chamfer distance, noting each pixel's neighbours on the way."""
    for i in range(len(pixels)):
        p = pixels[i]
        least = 65535
        for k in range(4, 8):
            through = depth[p + steps[k]] + (DIAGONAL if k & 1 else SIDE)
            least = through if through < least else least
        depth[p] = least
    for i in range(len(pixels) - 1, -1, -1):
        p = pixels[i]
        least = depth[p] + 0
        code = 0
        for k in range(8):
            other = depth[p + steps[k]]
            code |= (other > 0) << k
            through = other + (DIAGONAL if k & 1 else SIDE)
            least = through if through < least else least
        depth[p] = least
        neighbours[p] = code


@kernel
def _thin(
    order: NDArray,
    steps: NDArray,
    depth: NDArray,
    neighbours: NDArray,
    state: NDArray,
    active: NDArray,
    removed: NDArray,
) -> None:
    """Remove pixels by depth; at equal depth, one side at a time and all at once (Rosenfeld).

    Removing them one by one would eat a strip two pixels wide from its end.
    """
    admitted = 0
    count = 0
    while admitted < len(order) or count:
        if count == 0:
            level = depth[order[admitted]]
            while admitted < len(order) and depth[order[admitted]] == level:
                active[count] = order[admitted]
                count += 1
                admitted += 1
        for side in (0, 4, 2, 6):
            found = 0
            kept = 0
            for i in range(count):
                p = active[i]
                goes = _REMOVABLE[neighbours[p]] & ~(neighbours[p] >> side) & 1
                removed[found] = p  # written both ways, as a branch here is mispredicted
                active[kept] = p
                found += goes
                kept += 1 - goes
            count = kept
            for i in range(found):
                state[removed[i]] = _GONE
            for i in range(found):
                for k in range(8):
                    q = removed[i] + steps[k]
                    neighbours[q] &= ~(1 << (k ^ 4))
                    if (state[q] == _SETTLED) & _REMOVABLE[neighbours[q]]:
                        state[q] = _WAITING
                        active[count] = q
                        count += 1
        kept = 0
        for i in range(count):
            p = active[i]
            if _REMOVABLE[neighbours[p]]:
                active[kept] = p
                kept += 1
            else:
                state[p] = _SETTLED
        count = kept


@kernel
def _prune(
    tips: NDArray, steps: NDArray, depth: NDArray, reach: NDArray, links: NDArray, state: NDArray
) -> None:
    """Remove end branches that barely stand out of the disc at their junction.

    All are judged before any is removed, so both prongs of a blunt end go. The junction remembers
    their reach, so a row of bumps cannot wear a vessel down round by round.
    """
    count = len(tips)
    while count:
        spurs = 0
        for i in range(count):
            p = tips[i]
            if DEGREE[links[p]] != 1:
                continue
            span = reach[p] + 0
            onward = links[p] + 0
            while DEGREE[onward] == 1:
                k = FIRST[onward]
                p += steps[k]
                span += DIAGONAL if k & 1 else SIDE
                onward = links[p] & ~(1 << (k ^ 4))
            if onward and span < depth[p] * (1 + SPUR_RADII) + SPUR_PX * SIDE:
                reach[p] = span if span > reach[p] else reach[p] + 0
                tips[spurs] = tips[i]
                spurs += 1
                state[p] = _WAITING  # marks where removal stops
        count = 0
        for i in range(spurs):
            p = tips[i]
            while state[p] != _WAITING:
                k = FIRST[links[p]]
                state[p] = _GONE
                p += steps[k]
                links[p] &= ~(1 << (k ^ 4))
            tips[i] = p
        for i in range(spurs):
            if state[tips[i]] == _WAITING:
                state[tips[i]] = _SETTLED
                tips[count] = tips[i]
                count += 1
