import numpy as np
import pytest

from idps.inputs import ViewTransform


@pytest.mark.parametrize("seed", range(10))
def test_a_square_keeps_its_place_as_a_map_a_box_and_a_point(seed):
    rng = np.random.default_rng(seed)
    left, top, width, height = (
        *rng.integers(0, 50, 2).tolist(),
        *rng.integers(200, 300, 2).tolist(),
    )
    transform = ViewTransform.of_size((left, top, left + width, top + height), 100 + 40 * seed)
    x, y = left + 30, top + 50
    source = np.zeros((400, 400), np.float32)
    source[y : y + 40, x : x + 40] = 1

    mask = transform.map_to_view(source) > 0.5
    rows, columns = mask.nonzero()
    centre, box = (x + 19.5, y + 19.5), (x, y, x + 40, y + 40)
    found = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    assert transform.edges_to_view(box) == pytest.approx(found, abs=1)
    assert transform.points_to_view(centre) == pytest.approx((columns.mean(), rows.mean()), abs=1)
    assert transform.points_to_source(transform.points_to_view(centre)) == pytest.approx(centre)
    assert transform.edges_to_source(transform.edges_to_view([box]))[0] == pytest.approx(box)
    assert (transform.mask_to_box(mask) & (source[transform.window] > 0)).sum() > 0.9 * 40**2
