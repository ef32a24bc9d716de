"""Each expected value is worked out by hand, or by a plain loop that shares no code with idps."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from idps.analysis.gastric.computed_findings import (
    computed_features,
    main_colour_level,
    saturation_entropy,
)


def features(picture, usable=None):
    picture = np.asarray(picture, np.uint8)
    picture = np.dstack([picture] * 3) if picture.ndim == 2 else picture
    return computed_features(
        picture, np.ones(picture.shape[:2], bool) if usable is None else usable
    )


def bits(counts):
    return -sum(n / sum(counts) * math.log2(n / sum(counts)) for n in counts)


def test_a_plain_box_has_no_spread_and_no_gradient():
    assert features(np.full((32, 48, 3), (204, 102, 51))) == pytest.approx(
        {
            "aspect_ratio": 1.5,
            "main_color_level": 119 / 255,
            "saturation_entropy": 0,
            "lbp_entropy": 0,
            "hog_coherence": None,
            "color_mean": 119 / 255,
            "color_deviation": 0,
            "color_skewness": 0,
        }
    )


def test_colour_moments_of_two_levels_are_a_bernoulli_variable_s():
    image = np.zeros((32, 32, 3))
    image[:8, :, 0] = 255  # red is on in a quarter; the other channels add nothing
    got, deviation = features(image), math.sqrt(0.25 * 0.75)
    assert got["color_mean"] == pytest.approx(0.25 / 3)
    assert got["color_deviation"] == pytest.approx(deviation / 3)
    assert got["color_skewness"] == pytest.approx((1 - 2 * 0.25) / deviation / 3)


def test_saturation_is_hsi_s_and_not_hsv_s():
    # Both have 0.5 in HSV. In HSI they have 1 - 300/400 and 1 - 300/500.
    assert saturation_entropy(np.uint8([[200, 100, 100], [200, 200, 100]])) == pytest.approx(1)
    # Brightness does not count, and black is as unsaturated as grey: shares of 1/2, 1/4 and 1/4.
    pixels = np.uint8([[0, 0, 0], [90, 90, 90], [255, 0, 0], [100, 50, 50]])
    assert saturation_entropy(pixels) == pytest.approx(1.5)


def test_main_colours_count_once_however_much_they_cover():
    pixels = np.repeat(np.uint8([[30, 0, 0], [90, 60, 30], [250, 200, 150]]), [900, 10, 5], axis=0)
    assert main_colour_level(pixels) == pytest.approx(60 / 255)


def test_ten_noisy_colours_are_found_again():
    centres = np.arange(10)[:, None] * 22 + (40, 20, 12)  # means of 24, 46, ... 222
    noise = np.random.default_rng(0).integers(-2, 3, (3000, 3))
    pixels = (np.repeat(centres, 300, axis=0) + noise).astype(np.uint8)
    assert main_colour_level(pixels) == pytest.approx((112 + 134) / 2 / 255, abs=0.002)


def test_lbp_of_stripes_is_one_bit():
    # A dark pixel has no darker neighbour. A bright one has two arcs of them: not uniform.
    assert features(np.tile([50, 200], (34, 17)))["lbp_entropy"] == pytest.approx(1)


def test_lbp_of_noise_agrees_with_a_plain_loop():
    grey = np.random.default_rng(1).integers(0, 256, (24, 24)).astype(float)
    near, codes = math.sqrt(0.5), Counter()
    for y in range(1, 23):
        for x in range(1, 23):
            ring = []
            for dy, dx in ((0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)):
                value = grey[y + dy, x + dx]
                if dy and dx:
                    sides = grey[y + dy, x] + grey[y, x + dx]
                    value = (
                        near**2 * value + near * (1 - near) * sides + (1 - near) ** 2 * grey[y, x]
                    )
                ring.append(value >= grey[y, x])
            changes = sum(ring[i] != ring[i - 1] for i in range(8))
            codes[sum(ring) if changes <= 2 else 9] += 1
    assert features(grey)["lbp_entropy"] == pytest.approx(bits(codes.values()))


def test_hog_of_a_ramp_is_one_and_of_noise_agrees_with_a_plain_loop():
    assert features(np.tile(np.arange(48) * 4, (32, 1)))["hog_coherence"] == pytest.approx(1, 1e-3)
    grey = np.random.default_rng(2).integers(0, 256, (32, 32)).astype(float)
    cells = np.zeros((2, 2, 9))
    for y in range(32):
        for x in range(32):
            down = grey[y + 1, x] - grey[y - 1, x] if 0 < y < 31 else 0
            across = grey[y, x + 1] - grey[y, x - 1] if 0 < x < 31 else 0
            angle = math.degrees(math.atan2(down, across)) % 180
            cells[y // 16, x // 16, int(angle // 20)] += math.hypot(down, across)
    expected = (cells.max(2) / cells.sum(2)).mean()
    assert features(grey)["hog_coherence"] == pytest.approx(expected, abs=1e-4)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(arrays(np.uint8, (10, 12, 3), fill=st.integers(0, 255)))
def test_what_is_not_usable_changes_nothing(glare):
    image = np.random.default_rng(3).integers(40, 200, (64, 64, 3), np.uint8)
    usable = np.ones((64, 64), bool)
    usable[16:26, 20:32] = False
    spoilt = image.copy()
    spoilt[16:26, 20:32] = glare
    assert features(spoilt, usable) == features(image, usable)
