"""From maps drawn by hand to features that can be worked out by hand."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classifiers import QualityThresholds, RejectionReason, TypingThresholds
from idps import FEATURES, Label
from idps.analysis.measurement import measure_view
from idps.core.bundle import Rules
from idps.corrections import Action, Correction, Edit, Shape
from idps.inputs import Field, View
from idps.network import Maps
from idps.network.layout import REGIONS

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

    def read(self, glare=np.s_[:0], dark=np.s_[:0], **options):
        image = np.full((*SHAPE, 3), (150, 115, 92), np.uint8)
        image[::12] = 150, 105, 85
        image[glare], image[dark] = 255, 0
        image[self.vessel > 0] = 90, 50, 40
        view = View(image, np.ones(SHAPE, bool), 2.0, FIELD)
        rules = Rules(TypingThresholds(), QualityThresholds())
        return measure_view(view, Maps(self.vessel, self.regions), rules, **options)


def rejection(reading):
    return Rules().rejection(reading.assessment)


def test_straight_vessels():
    reading = Sketch().line(20, "A").line(120, "B1").line(220, "B1").line(320, "B2").read()
    features = reading.features
    assert list(features) == [feature.name for feature in FEATURES]
    assert (reading.jes_type, rejection(reading)) == ("B2", None)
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
    assert (rejection(reading), reading.jes_type) == (RejectionReason.NO_IPCLS, None)
    known = {name for name, value in reading.features.items() if value is not None}
    assert known == {"flatness", "background_color", "dominant_color", "vessel_density"}


def source(x, y):
    """The centre of a view's pixel, in the source."""
    return 100.5 + 2 * x, 0.5 + 2 * y


def box(action, left, top, right, bottom, jes_type=None, **options):
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    shape = Shape([[source(x - 0.5, y - 0.5) for x, y in corners]])
    return Edit(action, shape, jes_type, **options)


def stroke(action, start, end, width, jes_type=None):
    return Edit(action, Shape([[source(*start), source(*end)]], width), jes_type)


def three_lines():
    return Sketch().line(20, "B1").line(120, "B1").line(220, "B1")


def ring():
    sketch = Sketch().line(20, "B1")
    cv2.circle(sketch.vessel, (300, 250), 80, 255, 2)
    cv2.circle(sketch.regions[REGIONS.index("ava")], (37, 31), 9, 255, -1)
    return sketch


def edited(sketch, *edits, **options):
    return sketch.read(correction=Correction(edits=edits), **options)


def test_an_edit_that_touches_nothing_changes_nothing():
    sketch = ring().line(400, "B3", width=12).line(450, "B2")
    plain, after = sketch.read(), edited(sketch, box(Action.ERASE, 500, 5, 520, 15))
    assert after.features == plain.features
    assert after.evidence.avas == plain.evidence.avas
    assert np.array_equal(after.evidence.mask(), plain.evidence.mask())


def test_a_type_set_by_hand_stands_however_thin_and_short_the_vessel():
    sketch = three_lines().line(400, "B1", length=14)
    reading = edited(sketch, box(Action.RETYPE, 90, 390, 130, 410, "B3"))
    assert reading.jes_type == "B3"
    assert reading.evidence.vessels["type"].tolist() == [2, 2, 2, 4]
    assert reading.features["b3_share"] == pytest.approx(12 / 606, rel=0.15)
    assert reading.evidence.mask()[803, 314] == Label.B3


def test_a_region_retypes_only_the_stretch_inside_it():
    reading = edited(three_lines(), box(Action.RETYPE, 0, 0, 150, 60, "B2"))
    assert reading.features["b2_share"] == pytest.approx(50 / 600, rel=0.05)
    assert reading.evidence.labels[21, [145, 155]].tolist() == [Label.B2, Label.B1]
    assert reading.features["diameter"] == pytest.approx(3 / 576, rel=0.02)


def test_a_whole_vessel_is_retyped_where_another_model_draws_it_longer_and_wider():
    sketch = three_lines().line(400, "B3", width=12)
    reading = edited(sketch, box(Action.RETYPE, 108, 402, 292, 412, "B1", whole=True))
    assert (reading.jes_type, reading.features["b3_share"]) == ("B1", 0)


def test_erasing_one_vessel_leaves_the_types_of_the_others():
    # Alone, the short one would be too little B2 to count.
    sketch = three_lines().line(320, "B2").line(420, "B2", length=30)
    reading = edited(sketch, stroke(Action.ERASE, (90, 321), (310, 321), 10))
    assert reading.evidence.vessels["type"].tolist() == [2, 2, 2, 3]
    assert not reading.evidence.mask()[630:660, 200:900].any()


@pytest.mark.parametrize("spoilt", ["glare", "dark"])
def test_a_painted_vessel_is_measured_even_over(spoilt):
    paint = stroke(Action.PAINT, (100, 400), (300, 400), 9, "B3")
    reading = edited(three_lines(), paint, **{spoilt: np.s_[360:440]})
    vessels, mask = reading.evidence.vessels, reading.evidence.mask()
    assert (reading.jes_type, vessels["type"][-1]) == ("B3", Label.B3)
    assert vessels["diameter_px"][-1] == pytest.approx(18, abs=1)
    assert vessels["length_px"][-1] == pytest.approx(400, abs=6)
    assert np.count_nonzero(mask[:, 500] == Label.B3) == pytest.approx(18, abs=1)
    assert mask[760, 500] == Label.UNASSESSABLE


def test_a_vessel_painted_onto_the_end_of_another_keeps_its_own_type():
    reading = edited(three_lines(), stroke(Action.PAINT, (299, 21), (339, 21), 3, "B3"))
    assert reading.jes_type == "B3"
    assert reading.features["b3_share"] == pytest.approx(40 / 636, rel=0.1)


def test_an_artefact_is_neither_vessel_nor_ava_nor_seen_mucosa():
    sketch = ring()
    sketch.regions[REGIONS.index("relief"), 20:] = 255
    reading = edited(sketch, box(Action.ARTEFACT, 0, 128, 576, 512))
    assert (len(reading.evidence.vessels["x"]), reading.evidence.avas) == (1, ())
    assert reading.assessable == pytest.approx(0.25)
    assert reading.features["vessel_density"] == pytest.approx(600 / (128 * 576))
    assert reading.features["flatness"] == 1
    assert (reading.evidence.labels[128:] == Label.UNASSESSABLE).all()
    inside_only = edited(sketch, box(Action.ARTEFACT, 260, 210, 340, 290))
    assert (len(inside_only.evidence.vessels["x"]), inside_only.evidence.avas) == (2, ())


def test_an_added_ava_needs_no_ring_and_no_type_b_vessel():
    sketch = Sketch().line(20, "A").line(120, "A").line(220, "A")
    reading = edited(sketch, box(Action.ADD_AVA, 200, 300, 320, 390), glare=np.s_[340:350])
    (area,) = reading.evidence.avas
    assert (area.ring, area.ring_type, rejection(reading)) == ((), 0, None)
    assert reading.features["ava_major_axis"] == pytest.approx(150 / 576, rel=0.02)
    assert reading.features["ava_area"] == pytest.approx(120 * 90 / 576**2, rel=0.03)
    assert (reading.evidence.labels[300:390, 200:320] == Label.AVA).all()


def test_an_ava_can_be_removed_or_redrawn():
    sketch = ring()
    (found,) = sketch.read().evidence.avas
    removal = Edit(Action.REMOVE_AVA, Shape([found.outline]))
    assert edited(sketch, removal).features["ava_area"] == 0
    smaller = box(Action.ADD_AVA, 280, 230, 320, 270)
    for edits in ([smaller], [removal, smaller]):
        (area,) = edited(sketch, *edits).evidence.avas
        assert area.area == pytest.approx(80 * 80, rel=0.06)
    assert not edited(sketch, smaller, removal).evidence.avas


@pytest.mark.parametrize("action", [Action.REMOVE_AVA, Action.ARTEFACT])
def test_a_drawn_ava_goes_without_trace_when_its_outline_is_picked(action):
    twice_round = np.linspace(0, 4 * np.pi, 90)
    path = 600 + (150 + twice_round) * np.array([np.cos(twice_round), np.sin(twice_round)])
    added = Edit(Action.ADD_AVA, Shape([path.T]))
    (area,) = edited(three_lines(), added).evidence.avas
    assert area.area == pytest.approx(np.pi * 159**2, rel=0.03)
    assert not edited(three_lines(), added, Edit(action, Shape([area.outline]))).evidence.avas


def test_an_outline_restricts_every_feature_to_the_lesion():
    sketch = ring().line(400, "B3", width=12)
    sketch.regions[REGIONS.index("relief"), 20:] = 255
    reading = edited(sketch, box(Action.OUTLINE, 0, 0, 200, 100))
    expected = {"b3_share": 0, "ava_area": 0, "nonloop_extent": 0, "flatness": 1}
    expected |= {"vessel_density": 300 / (200 * 100), "diameter": 3 / 576, "cyclization": 0}
    assert {name: reading.features[name] for name in expected} == pytest.approx(expected, abs=1e-3)
    assert (reading.jes_type, rejection(reading), reading.assessable) == ("B1", None, 1)
    assert reading.evidence.vessels["cut"].tolist() == [True]


def test_flatness_and_background_can_be_overruled():
    features = three_lines().read(correction=Correction(flatness=0, background_color=0)).features
    assert features == three_lines().read().features | {"flatness": 0, "background_color": 0}


@st.composite
def any_edit(draw):
    action = draw(st.sampled_from(Action))
    typed = action in (Action.PAINT, Action.RETYPE)
    points = st.lists(st.tuples(st.floats(0, 900), st.floats(-50, 900)), min_size=3, max_size=6)
    shape = Shape([draw(points)], draw(st.sampled_from([0, 0.1, 4, 30])))
    jes_type = draw(st.sampled_from(["A", "B1", "B2", "B3"])) if typed else None
    return Edit(action, shape, jes_type, draw(st.booleans()))


@settings(max_examples=60)
@given(st.lists(any_edit(), min_size=1, max_size=5))
def test_mask_table_and_features_agree_after_any_edits(edits):
    reading = edited(ring().line(400, "B3", width=12), *edits)
    labels, features = reading.evidence.labels, reading.features
    is_vessel = (labels >= Label.A) & (labels <= Label.B3)
    assert cv2.connectedComponents(is_vessel.view("u1"))[0] - 1 == len(
        reading.evidence.vessels["x"]
    )
    assert (labels == Label.B3).any() == (reading.jes_type == "B3")
    assert all(value is None or np.isfinite(value) for value in features.values())
    if seen := np.count_nonzero(labels != Label.UNASSESSABLE):
        assert features["vessel_density"] == pytest.approx(is_vessel.sum() / seen, rel=0.01)


def test_a_vessel_picked_as_b3_stays_where_another_model_misses_it():
    picked = {
        kind: box(Action.RETYPE, 99, 399, 301, 413, kind, whole=True) for kind in ("B1", "B3")
    }
    found, missed = three_lines().line(400, "B1", width=12), three_lines()
    then, now = (edited(sketch, picked["B3"]) for sketch in (found, missed))
    assert now.jes_type == "B3"
    assert now.features["b3_share"] == pytest.approx(then.features["b3_share"], rel=0.05)
    assert edited(missed, picked["B1"]).features == missed.read().features


def test_a_painted_vessel_counts_where_another_model_turns_the_frame_away():
    sketch, line = three_lines(), ((100, 400), (300, 400), 9)
    sketch.regions[REGIONS.index("squamous")] = 0
    for edit, reason in (
        (stroke(Action.ERASE, *line), RejectionReason.NO_IPCLS),
        (stroke(Action.PAINT, *line, "B3"), None),
    ):
        marks_a_finding = Correction(edits=(edit,)).marks_a_finding
        assert (
            Rules().rejection(edited(sketch, edit).assessment, reviewed=marks_a_finding) == reason
        )


def test_a_larger_view_size_gives_the_same_features():
    sketch = Sketch().line(24, "B1", width=6).line(120, "B2", width=6).line(168, "B2", width=6)
    small = sketch.read()
    size = (1152, 1024)
    vessel = cv2.resize(sketch.vessel, size, interpolation=cv2.INTER_NEAREST)
    image = np.where(vessel[..., None], (90, 50, 40), (150, 115, 92)).astype(np.uint8)
    view = View(image, np.ones(size[::-1], bool), 1.0, FIELD)
    maps = Maps(vessel, sketch.regions.repeat(2, 1).repeat(2, 2))
    large = measure_view(view, maps, Rules(view_size=1152))
    for name in ("diameter", "nonloop_extent", "vessel_density", "b2_share"):
        assert large.features[name] == pytest.approx(small.features[name], rel=0.03)


def features_of(sketch, version):
    image = np.full((*SHAPE, 3), (150, 115, 92), np.uint8)
    view = View(image, np.ones(SHAPE, bool), 2.0, FIELD)
    return measure_view(
        view, Maps(sketch.vessel, sketch.regions), Rules(feature_version=version)
    ).features


@pytest.mark.parametrize(("kind", "counts"), [("B1", False), ("B2", True)])
def test_an_ava_counts_unless_b1_loops_ring_it(kind, counts):
    sketch = Sketch()
    sketch.regions[:4], sketch.regions[REGIONS.index(kind)] = 0, 255
    cv2.circle(sketch.vessel, (300, 250), 80, 255, 2)
    cv2.circle(sketch.regions[REGIONS.index("ava")], (37, 31), 9, 255, -1)
    assert features_of(sketch, 2)["ava_major_axis"] == pytest.approx(counts * 157 / 576, rel=0.05)
    assert features_of(sketch, 1)["ava_major_axis"] == pytest.approx(157 / 576, rel=0.05)


@pytest.mark.parametrize(
    ("radius", "degrees", "expected"), [(7, 360, 1), (7, 220, 1), (12, 90, 0.45), (80, 360, 0)]
)
def test_cyclization_is_the_share_of_small_vessels_that_turn_back(radius, degrees, expected):
    sketch = Sketch()
    cv2.ellipse(sketch.vessel, (300, 250), (radius, radius), 0, 0, degrees, 255, 2)
    assert features_of(sketch, 2)["cyclization"] == pytest.approx(expected, abs=0.15)
