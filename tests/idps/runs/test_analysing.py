"""Video and DICOM through a whole run, and through the analyzer."""

import logging
from dataclasses import replace

import numpy as np
import pytest

import idps
from idps.batch.cohort_tables import TABLES
from idps.inputs import read_image
from tests.clips import dicom_of, examination, freeze_times, write_clip, write_dicom


@pytest.fixture
def pictures(put_frame):
    return [read_image(put_frame(f"seed/{number}.jpg", number)) for number in range(3)]


@pytest.fixture
def clip(pictures, tmp_path):
    (tmp_path / "in").mkdir()
    frames = examination([pictures[0], pictures[2]], live_frames=8, frozen_frames=14)
    return write_clip(tmp_path / "in/JaneDoe.mp4", frames)


def test_a_video_is_scored_at_its_freezes_once(
    score, clip, table, out, tmp_path, measuring_analyzer, monkeypatch
):
    (lesion,) = score("in", reports=True, save_masks=True).lesions
    rows, spans = table("frames.csv"), freeze_times(2, live_frames=8, frozen_frames=14)
    for row, (start, end) in zip(rows, spans, strict=True):
        assert start <= float(row["time_s"]) == int(row["frame"]) / 25 < end
    assert set(table("vessels.csv", "frame")) == set(table("frames.csv", "frame"))
    assert len(set(table("frames.csv", "mask"))) == 2
    (report,) = (out / "reports").iterdir()
    assert "JaneDoe" not in report.name + report.read_text("utf-8")
    direct = measuring_analyzer.analyze_lesion(clip)
    assert (direct.depth, direct.features) == ("SM2-3", lesion.features)

    before = {name: (out / name).read_bytes() for name in TABLES}
    monkeypatch.setattr("idps.runs.analysing.score_recording", None)
    assert score("in").fresh == 0
    assert before == {name: (out / name).read_bytes() for name in TABLES}
    clip.unlink()
    assert idps.load_run(out).frames[0].timeline == lesion.frames[0].timeline


def test_every_frame_is_scored_when_asked(score, pictures, tmp_path, table):
    write_clip(tmp_path / "clip.mp4", [pictures[0]] * 13)
    score("clip.mp4", every_frame=True)
    assert table("frames.csv", "frame") == list(map(str, range(13)))
    assert len(score("clip.mp4").frames) == 1


def test_a_video_that_is_cut_off_is_never_shallow(score, pictures, tmp_path):
    frames = examination([pictures[0]] * 2, live_frames=8, frozen_frames=14)
    path = write_clip(tmp_path / "clip.mp4", frames, container_options={"movflags": "faststart"})
    assert score("clip.mp4").lesions[0].depth == "EP-SM1"
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10])
    run = score("clip.mp4")
    assert [frame.status for frame in run.frames][-2:] == ["scored", "failed"]
    assert run.lesions[0].depth is None and list(run.failures) == [str(path)]


def test_a_long_video_has_no_call_until_it_is_grouped(clip, measuring_analyzer):
    short = measuring_analyzer.analyze_lesion(clip).frames
    long = [replace(f, timeline=replace(f.timeline, duration_s=301)) for f in short]
    lesion = measuring_analyzer.analyze_lesion(long)
    assert lesion.depth is None and "whole examination" in lesion.reason
    assert measuring_analyzer.analyze_lesion([replace(f, grouped=True) for f in long]).depth


def test_patients_and_studies_are_kept_apart_and_unnamed(
    score, pictures, tmp_path, out, caplog, measuring_analyzer
):
    (folder := tmp_path / "in").mkdir()
    write_dicom(folder / "1", pictures[:2], PixelSpacing=[0.005, 0.005])
    write_dicom(folder / "2", pictures[2:])
    write_dicom(folder / "3", pictures[:1], StudyInstanceUID="1.2.3")
    write_dicom(folder / "4", pictures[:1], PatientID="0815", PatientName="Roe^Richard")
    write_dicom(folder / "5", pictures[:1], Manufacturer="idps")
    with caplog.at_level(logging.DEBUG):
        run = score("in", reports=True)
    first, second, third = run.lesions
    assert [frame.index for frame in first.frames] == [0, 1, 0]
    assert [frame.evidence.um_per_px for frame in first.frames] == [5, 5, None]
    assert first.patient == second.patient == run.patient_code("0074711") != third.patient
    written = b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())
    for tag in ("Doe^Jane", "Richard", "0074711", "19500203"):
        assert tag.encode() not in written and tag not in caplog.text
    with pytest.raises(idps.UsageError, match="different patients"):
        measuring_analyzer.analyze_lesion(folder)


def test_a_dataset_gives_what_its_pixels_do(pictures, measuring_analyzer):
    plain = [measuring_analyzer.analyze_frame(image).features for image in pictures[:2]]
    frame = measuring_analyzer.analyze_frame(dicom_of(pictures[:1], PixelSpacing=[0.004] * 2))
    assert (frame.features, frame.evidence.um_per_px) == (plain[0], 4)
    lesion = measuring_analyzer.analyze_lesion(dicom_of(pictures[:2]))
    assert [frame.features for frame in lesion.frames] == plain
    assert np.array_equal(lesion.frames[1].load_image(), pictures[1])
    with pytest.raises(idps.InputError):
        measuring_analyzer.analyze_frame(dicom_of(pictures[:2]))
