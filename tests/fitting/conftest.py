from functools import partial

import numpy as np
import pytest

from fitting.cohort import MeasuredFrame
from fitting.prior import fit_prior
from tests.simulated_sites import DIRECTIONS, draw_site, made_up_frames


@pytest.fixture(scope="session")
def frames():
    """Frames as a classifier that is always right would measure them."""
    rng = np.random.default_rng(0)

    def frame(worst):
        nonloop, nodular = worst != "B1", bool(rng.random() < 0.3)
        features = {
            "flatness": rng.uniform(0.5, 0.7) if nodular else rng.uniform(0.9, 1),
            "b2_share": rng.uniform(0.05, 0.8) * nonloop,
            "b3_share": rng.uniform(0.02, 0.2) * (worst == "B3"),
            "diameter": rng.normal(0.005, 0.0004),
            "tortuosity": rng.normal(1, 0.1) + nonloop,
            "cyclization": rng.normal(0.5, 0.05),
            "ava_area": 0.0,
            "ava_major_axis": 0.0,
            "nonloop_extent": rng.uniform(0.1, 1) * nonloop,
        }
        return MeasuredFrame(str(rng.random()), worst, worst, nodular, features)

    return [frame(worst) for worst in ("B1", "B2", "B3") * 40]


@pytest.fixture(scope="session")
def site():
    """Draws a simulated hospital's cohort, with all 13 features."""
    return partial(draw_site, made_up_frames())


@pytest.fixture(scope="session")
def site_prior():
    """The prior of those cohorts."""
    return fit_prior(made_up_frames(), DIRECTIONS)
