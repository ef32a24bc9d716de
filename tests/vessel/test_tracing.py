import subprocess
import sys
from pathlib import Path

import cv2
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from scipy.ndimage import convolve
from skimage.measure import euler_number, label

import vessel
from tests.phantoms import crowd, phantoms, tube
from vessel import trace

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SHAPE = (140, 140)
CENTRE = 70.2 + 69.7j


def draw(*corners, width, angle=0.0):
    """A tube through points x + iy, turned about the middle of the picture."""
    at = np.linspace(0, len(corners) - 1, 600)
    z = CENTRE + np.interp(at, np.arange(len(corners)), corners) * np.exp(1j * angle)
    return tube(np.column_stack([z.real, z.imag]), width, SHAPE)


def junctions(tracing):
    return sorted(degree for _, degree in tracing.to_networkx().degree if degree > 2)


def smooth_noise(seed, sigma, share):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).random((48, 60)), (0, 0), sigma)
    return noise < np.quantile(noise, share)


any_mask = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=14), fill=st.nothing()) | (
    st.builds(smooth_noise, st.integers(0, 999), st.floats(0.3, 4), st.floats(0.05, 0.95))
)


@pytest.mark.parametrize("shape", [(0, 0), (0, 7), (9, 7)])
def test_an_empty_mask_has_nothing(shape):
    tracing = trace(np.zeros(shape, bool), field=np.ones(shape, bool))
    columns = [*vars(tracing.branches).values(), *vars(tracing.vessels).values()]
    assert all(column.shape == (0,) for column in columns)
    assert tracing.branch_map.shape == shape
    assert len(tracing.to_networkx()) == 0


@pytest.mark.parametrize("speck", [[[1]], [[1, 1]], [[1, 0], [0, 1]], [[1, 1], [1, 1]]])
def test_a_speck_is_a_vessel_with_no_direction(speck):
    tracing = trace(np.pad(speck, 2))
    assert len(tracing.vessels) == len(tracing.branches) == 1
    assert tracing.vessels.loops[0] == tracing.vessels.turning[0] == 0
    assert np.isnan(tracing.vessels.tortuosity[0])
    assert tracing.vessels.length[0] < 2


@pytest.mark.parametrize("width", [4, 9, 30, 90])
def test_a_disc_has_a_diameter_and_no_length(width):
    branches = trace(draw(0, 0, width=width)).branches
    assert branches.diameter == pytest.approx([width], abs=0.4)
    assert branches.length[0] < 1


def test_phantoms_are_measured_within_the_stated_errors():
    errors = []
    for phantom in phantoms(100, seed=7):
        tracing = trace(phantom.mask)
        assert len(tracing.branches) == 1
        assert tracing.vessels.loops[0] == phantom.loops
        errors.append(
            [
                getattr(tracing.vessels, name)[0] / getattr(phantom, name) - 1
                for name in ("length", "tortuosity", "diameter")
            ]
        )
    assert (np.nanmean(np.abs(errors), axis=0) < [0.01, 0.01, 0.012]).all()


@pytest.mark.parametrize("sizes", [{}, {"lengths": (25, 50), "diameters": (1.5, 4)}])
def test_turning_and_sweep_tell_lines_hairpins_and_rings_apart(sizes):
    expected = {"line": 0, "hairpin": np.pi, "ring": 2 * np.pi}
    errors = []
    for phantom in phantoms(50, seed=8, **sizes):
        if phantom.kind in expected:
            branches = trace(phantom.mask).branches
            assert branches.sweep == pytest.approx([expected[phantom.kind]], abs=0.5)
            errors.append(branches.turning[0] - expected[phantom.kind])
            assert branches.in_loop[0] == np.isnan(branches.tortuosity[0]) == phantom.loops
    assert np.abs(errors).mean() < 0.25


def test_turning_adds_up_bends_that_sweep_does_not():
    x = np.linspace(-54, 54, 200)
    branches = trace(draw(*(x + 1j * np.sin(x * np.pi / 18) * 18 / np.pi), width=4)).branches
    assert branches.sweep == pytest.approx([np.pi / 2], abs=0.2)
    assert branches.turning == pytest.approx([3 * np.pi], rel=0.1)


@given(st.floats(0, np.pi), st.floats(3, 9))
def test_a_vessel_that_splits_and_rejoins_has_one_loop(angle, width):
    upper, lower = (draw(-60, -30, side, 30, 60, width=width, angle=angle) for side in (20j, -20j))
    tracing = trace(upper | lower)
    assert tracing.vessels.loops.tolist() == [1]
    assert (tracing.branches.in_loop == (tracing.branches.length > 50)).all()
    assert sorted(tracing.branches.in_loop) == [False, False, True, True]


@given(st.floats(0, np.pi), st.floats(3, 17), st.floats(np.pi / 3, np.pi / 2), st.booleans())
def test_a_thick_x_or_t_has_one_junction_and_no_loop(angle, width, between, crosses):
    other = draw(-50 * crosses, 50, width=width, angle=angle + between)
    tracing = trace(draw(-50, 50, width=width, angle=angle) | other)
    assert junctions(tracing) == [3 + crosses]
    assert tracing.vessels.loops.tolist() == [0]
    assert tracing.vessels.length[0] == pytest.approx(150 + 50 * crosses, rel=0.05)


@given(st.floats(0, np.pi), st.floats(4, 11), st.integers(8, 25))
def test_small_bumps_leave_one_vessel_of_full_length(angle, width, spacing):
    mask = draw(-55, 55, width=width, angle=angle)
    for i, x in enumerate(range(-48, 49, spacing)):
        z = CENTRE + (x + 0.5j * width * (-1) ** i) * np.exp(1j * angle)
        mask |= np.hypot(*(np.indices(SHAPE) - [[[z.imag]], [[z.real]]])) < 2
    branches = trace(mask).branches
    assert branches.length == pytest.approx([110], rel=0.04)


def test_a_twig_does_not_borrow_its_trunks_width():
    mask = draw(-50, 50, width=24, angle=0.3) | draw(0, 40j, width=3, angle=0.3)
    assert sorted(trace(mask).branches.diameter) == pytest.approx([3, 24, 24], rel=0.05)


def test_a_vessel_at_the_edge_of_the_field_or_image_is_cut():
    mask, field = np.zeros((30, 40), bool), np.ones((30, 40), bool)
    mask[5, :10] = mask[10, 5:29] = mask[15, 5:30] = mask[20, 33:36] = mask[25:, 5] = True
    field[:, 30:] = False
    assert trace(mask).vessels.cut.tolist() == [True, False, False, False, True]
    assert trace(mask, field=field).vessels.cut.tolist() == [True, False, True, True, True]


def test_the_tip_of_a_sharp_notch_is_no_loop_but_a_pinhole_is():
    fork = draw(-50, 50, width=3, angle=1.8125) | draw(0, 50, width=3, angle=2.875)
    assert euler_number(fork, 2) == 0
    assert trace(fork).vessels.loops.tolist() == [0]
    assert trace(np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]])).vessels.loops.tolist() == [1]


def without_notch_tips(mask):
    for _ in range(2):
        weights = [[1, 10, 1], [10, 0, 10], [1, 10, 1]]
        mask = mask | (convolve(mask.astype(int), weights, mode="constant") == 43)
    return mask


def check_accounts(mask):
    tracing = trace(mask)
    branches, vessels = tracing.branches, tracing.vessels
    components = label(mask, connectivity=2)
    assert len(vessels) == components.max()
    assert len(vessels) - vessels.loops.sum() == euler_number(without_notch_tips(mask), 2)
    assert ((tracing.branch_map > 0) == mask).all()
    owners = tracing.branch_map[mask] - 1
    assert (np.bincount(owners, minlength=len(branches)) == branches.area).all()
    own = components[vessels.y.astype(int), vessels.x.astype(int)]
    assert (own[branches.vessel[owners]] == components[mask]).all()
    for i in range(min(len(vessels), 5)):
        rows, columns = np.nonzero(components == own[i])
        box = vessels.left[i], vessels.top[i], vessels.right[i], vessels.bottom[i]
        assert box == (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    assert np.isfinite([branches.length, branches.diameter, branches.x, branches.turning]).all()
    assert (branches.diameter > 0).all()
    assert (branches.turning >= branches.sweep - 1e-6).all()

    graph = tracing.to_networkx()
    assert nx.number_connected_components(graph) == len(vessels)
    assert len(branches) - len(graph) + len(vessels) == vessels.loops.sum()
    bridges = {next(iter(graph[a][b])) for a, b in nx.bridges(graph)}
    assert bridges == set(np.flatnonzero(~branches.in_loop))


@given(any_mask)
def test_every_pixel_component_and_hole_is_accounted_for(mask):
    check_accounts(mask)


@pytest.mark.parametrize(
    "mask",
    [np.ones((200, 300), bool), np.ones((1, 40), bool), np.indices((21, 20)).sum(axis=0) % 2 == 0],
    ids=["full", "row", "chessboard"],
)
def test_extreme_masks_are_accounted_for(mask):
    check_accounts(mask)


def test_a_mask_drawn_by_a_person_is_accounted_for(data):
    check_accounts(np.asarray(Image.open(data / "retina/obs1/Image_01L_1stHO.png")) > 0)


def test_the_centreline_runs_from_end_to_end_in_x_and_y():
    tracing = trace(draw(-40, 40, width=7, angle=0.4))
    z = (tracing.centreline(0) @ [1, 1j] - CENTRE) * np.exp(-0.4j)
    assert np.abs(z.imag).max() < 0.4
    assert sorted(z.real[[0, -1]]) == pytest.approx([-40, 40], abs=0.5)
    assert np.abs(np.diff(z)).sum() == pytest.approx(tracing.branches.length[0])
    assert abs(tracing.branches.x[0] + 1j * tracing.branches.y[0] - CENTRE) < 0.5
    with pytest.raises(IndexError):
        tracing.centreline(1)


def test_flips_and_quarter_turns_barely_matter():
    def summary(mask):
        vessels = trace(mask).vessels
        ratios = np.nanmedian([vessels.diameter, vessels.tortuosity], axis=1)
        return [vessels.loops.sum(), vessels.length.sum(), vessels.turning.sum(), *ratios]

    mask = crowd(3)
    for view in (mask[::-1], mask.T, np.rot90(mask), np.rot90(mask, 2)):
        assert summary(view) == pytest.approx(summary(mask), rel=0.02)


def test_the_mask_may_be_of_any_type_and_is_left_alone():
    mask = draw(-30, 30, width=5, angle=1)
    numbers = np.asfortranarray(mask * np.uint16(256))
    numbers.flags.writeable = False
    assert trace(numbers, field=numbers.T * 0 + 256).vessels.cut.tolist() == [False]
    assert trace(numbers).vessels.length == trace(mask).vessels.length


def test_wrong_shapes_are_refused():
    with pytest.raises(ValueError, match="two dimensions"):
        trace(np.zeros((4, 4, 3), bool))
    with pytest.raises(ValueError, match="field has shape"):
        trace(np.zeros((4, 4), bool), field=np.ones((4, 5), bool))
    with pytest.raises(ValueError, match="the limit is"):
        trace(np.broadcast_to(False, (20_000, 20_000)))


def test_painting_puts_each_value_on_its_branch():
    mask = np.zeros((5, 12), bool)
    mask[1, 1:9] = mask[3, 2:11] = True
    painted = trace(mask).paint(np.array([7, 9], np.int16), background=-1)
    assert painted.dtype == np.int16
    assert np.array_equal(painted, np.where(mask, [[0], [7], [0], [9], [0]], -1))


def test_import_is_light():
    script = """
import sys, vessel
assert not {"idps", "torch", "networkx", "numba", "pandas", "skimage"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(vessel.__file__).parents[1])
