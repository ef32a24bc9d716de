"""The shipped model on real frames. It was trained on `ipcl`, so these measure no accuracy."""

import shutil

import cv2
import numpy as np
import pytest

import idps
from idps.inputs import read_image
from tests.frame_changes import VIEWS, blurred, moved


@pytest.fixture(scope="module")
def analyzer():
    return idps.Analyzer()


@pytest.fixture(scope="module")
def real(data):
    return lambda number: read_image(data / "ipcl" / "frames" / f"{number:02}.jpg")


def covered(rgb, share, colour):
    """The frame under a thicker and thicker layer of blood or glare."""
    layer = np.clip(blurred(rgb, 12) * np.array(colour), 0, 255).astype(np.uint8)
    return cv2.addWeighted(rgb, 1 - share, layer, share, 0)


DAMAGE = {
    "blur": (blurred, (2, 3, 3.5, 3.9, 5, 10)),
    "motion": (moved, (6, 11, 15, 25, 60)),
    "darkness": (lambda rgb, gain: cv2.convertScaleAbs(rgb, alpha=gain), (0.5, 0.3, 0.2, 0.1)),
    "glare": (lambda rgb, gain: cv2.convertScaleAbs(rgb, alpha=gain), (1.6, 2.4, 3.5, 6)),
    "blood": (lambda rgb, share: covered(rgb, share, (0.9, 0.3, 0.3)), (0.4, 0.7, 0.9, 1)),
    "film of blood": (
        lambda rgb, share: np.uint8(rgb * (1 - share) + np.array([150, 25, 20]) * share),
        (0.4, 0.65, 0.8, 0.9),
    ),
    "colour": (lambda rgb, _: cv2.merge([rgb[..., 1]] * 3), (None,)),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_worse_damage_never_gives_a_more_confident_call(analyzer, real, kind):
    damage, levels = DAMAGE[kind]
    sharp, shallow = analyzer.analyze_frame(real(35)), []
    for level in levels:
        b1, b3, other_b3 = (analyzer.analyze_frame(damage(real(n), level)) for n in (37, 26, 29))
        assert analyzer.analyze_lesion([sharp, b3, other_b3]).depth != "EP-SM1", level
        assert b1.status == "scored" or b1.is_missing_evidence, level
        shallow.append(analyzer.analyze_lesion([sharp, *[b1] * 5]).depth == "EP-SM1")
    assert not shallow[-1]
    assert shallow == sorted(shallow, reverse=True)


def test_no_other_frame_gets_a_depth_and_few_count_as_missing_evidence(analyzer, data):
    paths = [*data.glob("other-endoscopy/*.jpg"), *data.glob("white-light/*/*")]
    frames = analyzer.analyze_lesion(paths).frames
    assert [frame.status for frame in frames] == ["unassessable"] * 216
    assert sum(frame.is_missing_evidence for frame in frames) < 0.03 * len(frames)


def test_a_mixed_examination_gets_the_call_of_its_magnified_frames(data, tmp_path):
    others = sorted(data.glob("other-endoscopy/*.jpg"))[:20] + sorted(data.glob("stomach/*/*"))[:10]
    for name, numbers in {"shallow": (35, 37), "deep": (35, 26)}.items():
        (tmp_path / "in" / name).mkdir(parents=True)
        for path in [*others, *(data / "ipcl" / "frames" / f"{n}.jpg" for n in numbers)]:
            shutil.copyfile(path, tmp_path / "in" / name / path.name)
    run = idps.score(tmp_path / "in", tmp_path / "out", reports=False)
    found = {lesion.lesion: (lesion.depth, lesion.count("scored")) for lesion in run.lesions}
    assert found == {"shallow": ("EP-SM1", 2), "deep": ("SM2-3", 2)}


@pytest.mark.parametrize("view", VIEWS)
def test_another_processor_keeps_the_call(analyzer, real, view):
    calls = [analyzer.analyze_lesion(VIEWS[view](real(number))).depth for number in (37, 29)]
    assert calls == ["EP-SM1", "SM2-3"]


@pytest.mark.parametrize("number", [21, 26, 29, 37])
def test_a_bgr_array_is_rejected_as_such(analyzer, real, number):
    frame = analyzer.analyze_frame(real(number)[..., ::-1])
    assert (frame.reason_code, frame.is_missing_evidence) == ("swapped", True)
    assert "BGR" in frame.reason
