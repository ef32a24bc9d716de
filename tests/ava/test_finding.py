import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ava import AvaThresholds, drawn_avas, find_avas, size_class

SHAPE = (300, 300)


def scene(axes=(60, 40), angle=0, centre=(150, 150), code=3, arc=360, likely=True):
    types = cv2.ellipse(np.zeros(SHAPE, np.uint8), centre, axes, angle, 0, arc, code, 2)
    likelihood = cv2.ellipse(np.zeros(SHAPE, np.float32), centre, axes, angle, 0, 360, 1, -1)
    return {
        "likelihood": likelihood * likely,
        "types": types,
        "vessel_ids": np.where(types > 0, 7, -1),
        "field": np.ones(SHAPE, bool),
        "hidden": np.zeros(SHAPE, bool),
        "thresholds": AvaThresholds(),
    }


@given(st.integers(25, 110), st.floats(0.55, 1), st.integers(0, 179))
def test_a_ring_is_measured_at_any_size_and_angle(radius, flat, angle):
    minor = round(radius * flat)
    (area,) = find_avas(**scene((radius, minor), angle))
    assert area.major_axis == pytest.approx(2 * radius - 3, rel=0.06)
    assert area.area == pytest.approx(np.pi * (radius - 1.5) * (minor - 1.5), rel=0.08)
    assert (area.ring, area.ring_type, area.cut) == ((7,), 3, False)


def test_a_gap_in_the_ring_does_not_leak():
    (area,) = find_avas(**scene((50, 50), arc=280))
    assert area.major_axis == pytest.approx(97, rel=0.06)
    assert 0.7 < area.enclosure < 0.85


@pytest.mark.parametrize("change", [{"code": 1}, {"code": 0}, {"arc": 120}, {"likely": False}])
def test_it_needs_a_ring_of_type_b_and_the_networks_word(change):
    assert find_avas(**scene(**change)) == []


def test_ringed_glare_is_not_one():
    maps = scene()
    maps["hidden"][125:175, 110:190] = True
    assert find_avas(**maps) == []


def test_one_that_leaves_the_field_is_cut():
    (area,) = find_avas(**scene((60, 60), centre=(35, 150)))
    assert area.cut


def test_neighbours_stay_apart_and_come_largest_first():
    small, large = scene((30, 30), centre=(80, 150)), scene((60, 60), centre=(170, 150))
    both = {name: np.maximum(small[name], large[name]) for name in small.keys() - {"thresholds"}}
    found = find_avas(**small | both)
    assert [round(area.major_axis, -1) for area in found] == [120, 60]


def test_size_classes_change_at_the_published_limits():
    assert [size_class(mm) for mm in (0.49, 0.5, 2.99, 3)] == ["small", "middle", "middle", "large"]


def test_each_part_is_an_area_with_whatever_rings_it():
    drawn, types = np.zeros((2, 100, 200), np.uint8)
    drawn[20:61, 20:61] = drawn[70:, 150:181] = drawn[5:7, 100:102] = 1
    types[20:61, 17:20], types[17:20, 20:61] = 3, 1
    ids = np.where(types == 3, 7, 2)
    areas = drawn_avas(
        drawn.view(bool), types, ids, field=np.ones((100, 200), bool), thresholds=AvaThresholds()
    )
    square, at_edge = sorted(areas, key=lambda area: -area.area)
    assert (square.area, square.ring, square.ring_type, square.cut) == (1600, (7,), 3, False)
    assert square.enclosure == pytest.approx(0.3, abs=0.03)
    assert (at_edge.ring, at_edge.ring_type, at_edge.enclosure, at_edge.cut) == ((), 0, 0, True)
