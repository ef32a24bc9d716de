"""The six findings that are computed from the lesion's box."""

import warnings

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, stats
from scipy.cluster.vq import kmeans2
from skimage.color import rgb2gray
from skimage.feature import hog, local_binary_pattern
from skimage.util import view_as_blocks

Rgb = NDArray[np.uint8]
Mask = NDArray[np.bool_]

_MAIN_COLOURS, _MAX_SAMPLED = 10, 4096
_NEIGHBOURS = 8
_ORIENTATIONS, _CELL_PX = 9, 16


def computed_features(crop: Rgb, usable: Mask) -> dict[str, float | None]:
    """The features of a lesion's box, from its `usable` pixels alone. None is unknown."""
    pixels, height, width = crop[usable], *usable.shape
    grey = np.rint(rgb2gray(crop) * 255).astype(np.uint8)
    # A pattern or a gradient that touches glare or the black surround is not the mucosa's.
    interior = ndimage.binary_erosion(usable, np.ones((3, 3)))
    mean, deviation, skewness = colour_moments(pixels)
    return {
        "aspect_ratio": width / height,
        "main_color_level": main_colour_level(pixels),
        "saturation_entropy": saturation_entropy(pixels),
        "lbp_entropy": lbp_entropy(grey, interior),
        "hog_coherence": hog_coherence(grey, ndimage.minimum_filter(usable, 3)),
        "color_mean": mean,
        "color_deviation": deviation,
        "color_skewness": skewness,
    }


def main_colour_level(pixels: Rgb) -> float:
    """The median, over ten k-means colours, of each one's mean of red, green and blue."""
    # Sorted first, so that the result is of the colours and not of where they lie.
    ranked = pixels[np.lexsort((*pixels.T, pixels.sum(1)))]
    sample = ranked[:: -(-len(ranked) // _MAX_SAMPLED)].astype(float)
    starts = np.unique(sample, axis=0)
    if len(starts) > _MAIN_COLOURS:
        middles = (np.arange(_MAIN_COLOURS) + 0.5) / _MAIN_COLOURS
        starts = starts[np.argsort(starts.sum(1), kind="stable")][
            (middles * len(starts)).astype(int)
        ]
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of an empty cluster
        colours, members = kmeans2(sample, starts, minit="matrix")
    return float(np.median(colours[np.unique(members)].mean(1))) / 255


def saturation_entropy(pixels: Rgb) -> float:
    """The entropy, over 256 levels, of HSI's saturation 1 - 3 min(R, G, B) / (R + G + B)."""
    total = pixels.sum(1, dtype=int)
    saturation = (total - 3 * pixels.min(1).astype(int)) / np.maximum(total, 1)
    return _bits(np.rint(saturation * 255).astype(int))


def lbp_entropy(grey: NDArray[np.uint8], counted: Mask) -> float | None:
    """The entropy of the ten rotation-invariant uniform patterns of eight neighbours."""
    patterns = local_binary_pattern(grey, _NEIGHBOURS, 1, "uniform")[counted]
    return _bits(patterns.astype(int)) if len(patterns) else None


def hog_coherence(grey: NDArray[np.uint8], counted: Mask) -> float | None:
    """The mean share of a cell's strongest orientation: 1/9 for noise and 1 for straight edges."""
    rows, columns = (side // _CELL_PX for side in grey.shape)
    if not rows or not columns:
        return None
    cell = (_CELL_PX, _CELL_PX)
    shares = hog(grey, _ORIENTATIONS, cell, (1, 1), "L1", feature_vector=False)[:, :, 0, 0].max(-1)
    whole = view_as_blocks(counted[: rows * _CELL_PX, : columns * _CELL_PX], cell).all((2, 3))
    shares = shares[whole & (shares > 0)]
    return float(shares.mean()) if len(shares) else None


def colour_moments(pixels: Rgb) -> tuple[float, float, float]:
    """The mean, deviation and skewness of each channel from 0 to 1, averaged over the three."""
    levels = pixels / 255
    varied = np.ptp(pixels, axis=0) > 0
    skewness = stats.skew(levels[:, varied]).sum() / 3 if varied.any() else 0.0
    return float(levels.mean()), float(levels.std(0).mean()), float(skewness)


def _bits(values: NDArray[np.int_]) -> float:
    return float(stats.entropy(np.bincount(values), base=2))
