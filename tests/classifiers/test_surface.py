import numpy as np
import pytest

from classifiers import flatness, mucosa_colours

ALL = np.ones((60, 60), bool)


def two_tone(scale=1.0):
    image = np.full((60, 60, 3), (100, 130, 105), float)
    image[:, :18] = 160, 110, 90
    return (image * scale).astype(np.uint8)


def test_the_brownish_share_and_hue_ignore_exposure():
    bright, dim = mucosa_colours(two_tone(), ALL), mucosa_colours(two_tone(0.6), ALL)
    assert bright.brownish == dim.brownish == pytest.approx(0.3, abs=0.04)
    assert bright.hue == pytest.approx(dim.hue, abs=2)
    assert 130 < bright.hue < 160


def test_no_mucosa_is_unknown_not_zero():
    assert np.isnan(mucosa_colours(two_tone(), ~ALL).brownish)
    assert np.isnan(flatness(np.zeros((60, 60), np.float32), ~ALL))


def test_flatness_counts_only_the_field():
    relief, field = np.zeros((60, 60), np.float32), ALL.copy()
    relief[:30], field[:20] = 1, False
    assert flatness(relief, field) == pytest.approx(0.75)
