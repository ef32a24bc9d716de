import cv2
import numpy as np
import pytest

from idps.simulator import Canvas, Scene, simulate
from idps.training.augmentation import with_thick_vessels
from idps.training.examples import from_simulation


@pytest.mark.parametrize("seed", range(3))
def test_drawn_b3_vessels_are_dark_where_they_are_labelled(seed):
    size = (384, 320)
    before = from_simulation(simulate(seed, Scene(worst="B2", artefacts=0), size=size))
    after = with_thick_vessels(Canvas(np.random.default_rng(seed), *size), before)

    thick = after.labels == 4
    ratio = (after.image[..., 0] + 1.0) / (before.image[..., 0] + 1.0)
    far = cv2.distanceTransform((after.labels == before.labels).view(np.uint8), cv2.DIST_L2, 3) > 40
    assert thick.sum() > 50 and np.median(ratio[thick]) < 0.9
    assert np.median(ratio[far]) == 1
    assert (after.targets["vessel"][thick] > 0).all() and after.inside[thick].all()
    assert thick[tuple(after.highlights[-1, ::-1].astype(int))]
