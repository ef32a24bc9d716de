"""Give each mask pixel to the nearest point of the graph, and sum each point's pixels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vessel.compiling import kernel
from vessel.graph import Graph
from vessel.skeleton import Skeleton


@dataclass(frozen=True)
class Territory:
    """The pixels of each branch, and their moments."""

    branch_map: NDArray[np.int32]
    area: NDArray[np.int64]  # of each branch in `branch_map`
    running: NDArray[np.float64]  # (points + 1, 3): sums of 1, x, y over all earlier points
    squares: NDArray[np.float64]  # (branches, 3): sums of x², y², xy
    boxes: NDArray[np.int64]  # (vessels, 4): left, top, right, bottom; the last two exclusive

    def between(self, a: NDArray[np.int64], b: NDArray[np.int64]) -> NDArray[np.float64]:
        """Sums of 1, x, y over the pixels of the points from a up to b, or from b up to a."""
        return np.abs(self.running.take(b, axis=0) - self.running.take(a, axis=0))


def assign_pixels(skeleton: Skeleton, graph: Graph) -> Territory:
    """Grow outwards from the graph inside the mask, so that no pixel is claimed across a gap."""
    sizes = np.diff(graph.bounds)
    owner = np.zeros(skeleton.depth.size, np.int32)
    owner[skeleton.pixels] = -1
    owner[graph.path] = np.arange(1, len(graph.path) + 1)
    stubs = graph.bounds[:-1][sizes == 2]  # these have no point but those that they share
    owner[graph.path[stubs]] = stubs + 1
    queue = np.empty(len(skeleton.pixels) + len(graph.path) + 1, np.int64)
    _grow(graph.path, graph.xy, skeleton.steps, owner, queue)

    branch_map = np.zeros((owner.size // skeleton.stride - 2, skeleton.stride - 2), np.int32)
    sums, squares = np.zeros((len(graph.path) + 1, 3)), np.zeros((len(sizes), 3))
    boxes = np.tile([owner.size, owner.size, 0, 0], (len(graph.loops), 1))
    branch = np.repeat(np.arange(len(sizes)), sizes)
    _tally(skeleton.pixels, owner, branch, graph.vessel, branch_map, sums, squares, boxes)
    area = np.diff(sums[graph.bounds, 0]).astype(np.int64)
    rows, columns = np.divmod(skeleton.filled, skeleton.stride)
    np.subtract.at(area, branch_map[rows - 1, columns - 1] - 1, 1)
    branch_map[rows - 1, columns - 1] = 0
    return Territory(branch_map, area, sums, squares, boxes)


@kernel
def _grow(path: NDArray, xy: NDArray, steps: NDArray, owner: NDArray, queue: NDArray) -> None:
    """Breadth first; a pixel takes the nearest of its neighbours' owners.

    `owner` is 0 outside the mask, -1 if unseen, -2 if queued, and otherwise a point's index + 1.
    """
    count = len(path)
    for i in range(count):
        queue[i] = path[i]
    done = 0
    while done < count:
        p = queue[done]
        done += 1
        if owner[p] < 0:
            row = p // steps[2]
            x = p - row * steps[2] - 1.0
            least = np.inf
            nearest = 0
            for k in range(8):
                point = owner[p + steps[k]] - 1
                if point >= 0:
                    dx = xy[point, 0] - x
                    dy = xy[point, 1] - (row - 1.0)
                    if dx * dx + dy * dy < least:
                        least = dx * dx + dy * dy
                        nearest = point
            owner[p] = nearest + 1
        for k in range(8):
            q = p + steps[k]
            unseen = owner[q] == -1
            owner[q] -= unseen
            queue[count] = q
            count += unseen


@kernel
def _tally(
    pixels: NDArray,
    owner: NDArray,
    branch: NDArray,
    vessel: NDArray,
    branch_map: NDArray,
    sums: NDArray,
    squares: NDArray,
    boxes: NDArray,
) -> None:
    stride = branch_map.shape[1] + 2
    for i in range(len(pixels)):
        y = pixels[i] // stride - 1
        x = pixels[i] - (y + 1) * stride - 1
        point = owner[pixels[i]]
        b = branch[point - 1]
        branch_map[y, x] = b + 1
        sums[point, 0] += 1
        sums[point, 1] += x
        sums[point, 2] += y
        squares[b, 0] += x * x
        squares[b, 1] += y * y
        squares[b, 2] += x * y
        v = vessel[b]
        boxes[v, 0] = x if x < boxes[v, 0] else boxes[v, 0]
        boxes[v, 1] = y if y < boxes[v, 1] else boxes[v, 1]
        boxes[v, 2] = x + 1 if x >= boxes[v, 2] else boxes[v, 2]
        boxes[v, 3] = y + 1
    for i in range(1, len(sums)):
        for k in range(3):
            sums[i, k] += sums[i - 1, k]
