import numpy as np
import pytest

from classifiers import ShadowThresholds, false_thick_vessels

BAND = np.s_[120:136, 60:200]


@pytest.mark.parametrize(
    ("probability", "among_vessels", "surroundings", "is_false"),
    [
        (0.95, False, 120, False),
        (0.72, True, 120, False),
        (0.72, False, 120, True),
        (0.55, True, 120, True),
        (0.8, True, 45, True),
    ],
)
def test_a_band_is_judged_by_its_probability_neighbours_and_light(
    probability, among_vessels, surroundings, is_false
):
    mask, vote = np.zeros((256, 256), bool), np.zeros((256, 256), np.float32)
    image = np.full((256, 256, 3), 120, np.uint8)
    image[100:156, 40:220] = surroundings
    mask[::9] = among_vessels
    mask[BAND], vote[BAND] = True, 0.9
    chance, field = np.full(mask.shape, 255 * probability, np.uint8), np.ones_like(mask)
    false = false_thick_vessels(
        mask, chance, vote, image, field, ShadowThresholds(), least_certainty=0.7
    )
    assert np.array_equal(false, (vote > 0) & is_false)
