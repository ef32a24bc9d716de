"""From maps drawn by hand to features that can be worked out by hand."""

import cv2
import numpy as np
import pytest

from classifiers import Acceptance, Refusal, Typing
from idps import FEATURES, Label
from idps.bundle import Rules
from idps.inputs import Field, View
from idps.network import Maps
from idps.network.layout import REGIONS
from idps.reading import read_view

SHAPE = (512, 576)
FIELD = Field((100, 0, 1252, 1024), ((100, 0), (1252, 0), (1252, 1024), (100, 1024)), (1300, 1024))


class Sketch:
    def __init__(self):
        self.vessel = np.zeros(SHAPE, np.uint8)
        self.regions = np.zeros((len(REGIONS), 64, 72), np.uint8)
        self.regions[[REGIONS.index("B1"), REGIONS.index("squamous")]] = 255

    def line(self, y, kind, length=200, width=3):
        self.vessel[y : y + width, 100 : 100 + length] = 255
        self.regions[:4, y // 8 - 1 : y // 8 + 3] = 0
        self.regions[REGIONS.index(kind), y // 8 - 1 : y // 8 + 3] = 255
        return self

    def read(self, **options):
        picture = np.full((*SHAPE, 3), (150, 115, 92), np.uint8)
        picture[::12] = 150, 105, 85
        picture[self.vessel > 0] = 90, 50, 40
        view = View(picture, np.ones(SHAPE, bool), 2.0, FIELD)
        rules = Rules(Typing(), Acceptance())
        return read_view(view, Maps(self.vessel, self.regions), rules, **options)


def test_straight_vessels():
    reading = Sketch().line(20, "A").line(120, "B1").line(220, "B1").line(320, "B2").read()
    features = reading.features
    assert list(features) == [feature.name for feature in FEATURES]
    assert (reading.jes_type, reading.refusal) == ("B2", None)
    expected = {"type_b_share": 3 / 4, "b2_share": 1 / 3, "b3_share": 0, "flatness": 1}
    expected |= {"diameter": 3 / 576, "vessel_density": 2400 / (512 * 576), "background_color": 1}
    expected |= {"nonloop_extent": 199 / 576, "ava_area": 0, "ava_major_axis": 0}
    assert {name: features[name] for name in expected} == pytest.approx(expected, rel=0.02)
    assert (features["tortuosity"], features["cyclization"]) == pytest.approx((0, 0), abs=0.02)
    assert reading.evidence.vessels["length_px"] == pytest.approx([396] * 4, rel=0.01)
    assert reading.evidence.vessels["x"] == pytest.approx([500] * 4, abs=3)


def test_a_ring_round_an_avascular_area():
    sketch = Sketch()
    cv2.circle(sketch.vessel, (300, 250), 80, 255, 2)
    cv2.circle(sketch.regions[REGIONS.index("ava")], (37, 31), 9, 255, -1)
    reading = sketch.read(um_per_px=5)
    expected = {"cyclization": 1, "ava_major_axis": 157 / 576}
    expected |= {"ava_area": np.pi * (78.5 / 576) ** 2}
    assert {name: reading.features[name] for name in expected} == pytest.approx(expected, rel=0.05)
    # The pixel grid adds about 0.03 of turning; IPCLs have about 1.
    assert reading.features["tortuosity"] == pytest.approx(5.76 / 80, abs=0.04)
    assert reading.evidence.ava_class(reading.evidence.avas[0]) == "middle"
    mask = reading.evidence.mask()
    assert mask.shape == (1024, 1300)
    assert [mask[500, x] for x in (50, 200, 700, 861)] == [6, 0, Label.AVA, Label.B1]


def test_b3_must_be_thick_and_a_speck_stages_nothing():
    def worst(kind, **shape):
        sketch = Sketch().line(20, "B1").line(120, "B1").line(220, "B1")
        return sketch.line(400, kind, **shape).read().jes_type

    assert worst("B3", width=12) == "B3"
    assert worst("B3", width=3) == "B2"
    assert worst("B2", length=12) == "B1"


def test_no_vessels_leaves_their_features_unknown():
    reading = Sketch().read()
    assert (reading.refusal, reading.jes_type) == (Refusal.NO_IPCLS, None)
    known = {name for name, value in reading.features.items() if value is not None}
    assert known == {"flatness", "background_color", "dominant_color", "vessel_density"}
