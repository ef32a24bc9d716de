import numpy as np
import pytest

from idps import FrameResult, InputError, Status
from idps.analysis import score_recording
from tests.clips import write_dicom

IMAGES = [np.full((64, 64, 3), level, np.uint8) for level in (40, 80, 120)]


@pytest.fixture
def score(tmp_path, measuring_analyzer):
    write_dicom(tmp_path / "a", IMAGES, PixelSpacing=[0.005, 0.005])
    model = measuring_analyzer.model
    return lambda analyze: score_recording(
        tmp_path / "a", analyze, model, every_frame=False, workers=1
    )


def test_a_frame_fails_alone_and_the_others_can_be_read_again(score):
    def analyze(shot, um_per_px):
        if shot.index == 1:
            raise InputError("bad")
        return FrameResult(status=Status.SCORED, assessable=um_per_px)

    frames = score(analyze)
    assert [(f.index, f.reason, f.assessable) for f in frames] == [
        (0, None, 5),
        (1, "bad", None),
        (2, None, 5),
    ]
    assert np.array_equal(frames[2].load_image(), IMAGES[2])


def test_a_file_that_changes_meanwhile_gives_no_frames(score, tmp_path):
    def analyze(shot, um_per_px):
        with (tmp_path / "a").open("ab") as file:
            file.write(b"\0\0")
        return FrameResult(status=Status.SCORED)

    with pytest.raises(InputError, match="has changed"):
        score(analyze)
