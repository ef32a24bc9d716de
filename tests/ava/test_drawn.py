import numpy as np
import pytest

from ava import AvaThresholds, drawn_avas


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
