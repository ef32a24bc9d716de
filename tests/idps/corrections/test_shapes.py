import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from idps.corrections import Action, Correction, Edit, Shape
from idps.inputs import Field, View


def view_of(size):
    field = Field((30, 10, 1030, 1010), (), (1100, 1020))
    return View(
        np.zeros((size, size, 3), np.uint8), np.ones((size, size), bool), 1000 / size, field
    )


def pixels(shape, view):
    plane = np.zeros_like(view.inside)
    window, covered = shape.cover(view)
    plane[window] = covered
    return plane


@given(arrays(bool, (9, 9)).filter(np.any), st.sampled_from([144, 576, 1440]))
def test_the_shape_round_some_pixels_covers_just_them(patch, size):
    view, plane = view_of(size), np.zeros((size, size), bool)
    plane[:9, 20:29] = patch
    assert np.array_equal(pixels(Shape.around(plane, view), view), plane)


@pytest.mark.parametrize("size", [288, 576, 1152])
def test_a_stroke_covers_the_same_mucosa_at_any_zoom(size):
    view = view_of(size)
    covered = pixels(Shape([[(200, 300), (600, 600)]], 10), view)
    assert covered.sum() * view.scale**2 == pytest.approx(500 * 20 + np.pi * 100, rel=0.05)
    rows, columns = np.nonzero(covered)
    centre = (np.array([columns.mean(), rows.mean()]) + 0.5) * view.scale - 0.5 + (30, 10)
    assert centre == pytest.approx([400, 450], abs=1)


def test_the_thinnest_stroke_is_unbroken_and_one_outside_covers_nothing():
    view = view_of(288)
    thin = pixels(Shape([[(100, 100), (700, 333), (200, 900)]], 0.1), view)
    assert cv2.connectedComponents(thin.view(np.uint8))[0] == 2
    assert pixels(Shape([[(500, 500)]], 8), view).any()
    assert not pixels(Shape([[(-500, 40), (-300, 9000)]], 8), view).any()


@pytest.mark.parametrize(
    ("paths", "radius"),
    [
        ([], 1),
        ([[(0, 0), (5, 5)]], 0),
        ([[(0, np.nan)]], 1),
        ([[(0, 1e12)]], 1),
        ([[(0, 0)]], -1),
        ([[(0, 0)] * 50_001], 1),
    ],
)
def test_what_is_no_shape_is_refused(paths, radius):
    with pytest.raises(ValueError, match="a shape"):
        Shape(paths, radius)


def test_touched_is_what_was_drawn_on_inside_the_outline():
    view = view_of(100)
    left_half = Shape([[(0, 0), (529, 0), (529, 1020), (0, 1020)]])
    across = Shape([[(0, 509.5), (1100, 509.5)]], 10)
    correction = Correction(edits=(Edit(Action.OUTLINE, left_half), Edit(Action.ERASE, across)))
    assert correction.lesion(view).sum() == 50 * 100
    assert correction.touched(view).sum() == 50 * 2
    assert not correction.touched(view, [Action.PAINT]).any()
