import cv2
import numpy as np

from idps.network.layout import normalize_illumination
from idps.simulator import Scene, simulate

FRAME = simulate(0, Scene(artefacts=0), size=(576, 512))


def test_exposure_does_not_reach_the_network():
    dim = cv2.convertScaleAbs(FRAME.picture, alpha=0.7)
    assert (
        cv2.absdiff(
            normalize_illumination(FRAME.picture, FRAME.inside),
            normalize_illumination(dim, FRAME.inside),
        ).mean()
        < 1.2
    )


def test_nothing_outside_the_field_reaches_the_network():
    written_on = np.where(FRAME.inside[..., None], FRAME.picture, np.uint8(255))
    assert np.array_equal(
        normalize_illumination(FRAME.picture, FRAME.inside),
        normalize_illumination(written_on, FRAME.inside),
    )
