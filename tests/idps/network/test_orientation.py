import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from idps.network.orientation import Pose

sides = st.sampled_from([50, 64, 77])


@given(sides, sides, st.integers(0, 3), st.booleans())
def test_every_pose_of_a_picture_becomes_the_same_one(height, width, turns, mirrored):
    rows, columns = np.indices((height, width))
    image = np.dstack([(2 * rows + columns).astype(np.uint8)] * 3)
    other = np.ascontiguousarray(np.rot90(image[:, ::-1] if mirrored else image, turns))
    pose = Pose.of(other)
    assert np.array_equal(pose.apply(other), Pose.of(image).apply(image))
    assert np.array_equal(pose.undo(pose.apply(other)), other)


@given(sides, sides, st.builds(Pose, st.booleans(), st.booleans(), st.booleans()))
def test_coarse_maps_come_back_onto_the_pictures_own_grid(height, width, pose):
    ramp = np.add.outer(np.arange(height) * 3.0, np.arange(width)).astype(np.float32)

    def cells(plane):
        padded = np.pad(
            plane, [(0, -side % 8) for side in plane.shape], "reflect", reflect_type="odd"
        )
        return padded.reshape(len(padded) // 8, 8, -1, 8).mean((1, 3))

    posed = pose.apply(ramp)
    (back,) = pose.undo_coarse(cells(posed)[None], posed.shape, 8)
    assert np.allclose(back[:-1, :-1], cells(ramp)[:-1, :-1], atol=0.01)
