import json
import pickle

import numpy as np
import pydicom
import pytest
from PIL import Image

import idps
from idps import InputError, Status, UsageError
from idps.core.features import FeatureParameters
from idps.inputs import read_image
from tests.clips import write_dicom


def test_every_kind_of_source_gives_the_same_frame(measuring_analyzer, put_frame):
    path = put_frame("a.jpg")
    sources = [path, str(path), path.read_bytes(), Image.open(path), read_image(path)]
    features = [measuring_analyzer.analyze_frame(source).features for source in sources]
    assert features[0]["vessel_density"] > 0
    assert all(other == features[0] for other in features)


def test_a_folder_is_a_lesion_and_a_bad_file_rules_out_shallow(measuring_analyzer, put_frame):
    folder = put_frame("case-017/1.jpg").parent
    put_frame("case-017/Jane Doe.jpg", cut_off=True)
    lesion = measuring_analyzer.analyze_lesion(folder)
    assert lesion.lesion == "case-017"
    assert [frame.status == Status.FAILED for frame in lesion.frames] == [False, True]
    assert "Jane" not in lesion.frames[1].reason
    assert lesion.depth != "EP-SM1"
    assert json.loads(json.dumps(lesion.to_dict(), allow_nan=False)) == lesion.to_dict()


def test_an_id_never_comes_from_a_file_name(measuring_analyzer, put_frame):
    path = put_frame("Jane Doe.jpg")
    assert measuring_analyzer.analyze_lesion(path).lesion == "lesion"
    assert measuring_analyzer.analyze_lesion([path], lesion="007").lesion == "007"


def test_what_is_not_one_lesion_is_refused(measuring_analyzer, put_frame, tmp_path):
    put_frame("cohort/a/1.jpg")
    put_frame("cohort/b/1.jpg")
    (tmp_path / "empty").mkdir()
    for name, cause in [("cohort", "2 folders"), ("empty", "no images"), ("x", "not exist")]:
        with pytest.raises(UsageError, match=cause):
            measuring_analyzer.analyze_lesion(tmp_path / name)


def test_output_in_a_lesions_folder_is_passed_over(measuring_analyzer, put_frame):
    folder = put_frame("case/1.jpg").parent
    idps.score(folder, folder / "out", analyzer=measuring_analyzer, save_masks=True, reports=False)
    assert len(measuring_analyzer.analyze_lesion(folder).frames) == 1


def test_a_reused_buffer_is_read_before_it_is_refilled(measuring_analyzer, put_frame):
    images = [read_image(put_frame("a.jpg", number)) for number in range(2)]
    buffer = np.empty_like(images[0])

    def video():
        for image in images:
            buffer[:] = image
            yield buffer
        buffer[:] = 0

    lesion = measuring_analyzer.analyze_lesion(video(), workers=1)
    for frame, image in zip(lesion.frames, images, strict=True):
        assert np.array_equal(frame.load_image(), image)


def test_a_file_that_changed_is_not_shown_under_the_old_evidence(measuring_analyzer, put_frame):
    frame = measuring_analyzer.analyze_frame(put_frame("a.jpg", 0))
    assert frame.load_image().shape == (560, 640, 3)
    put_frame("a.jpg", 1)
    with pytest.raises(InputError, match="changed"):
        frame.load_image()


def test_an_unforeseen_error_fails_one_frame(measuring_analyzer, put_frame, monkeypatch):
    done = measuring_analyzer.analyze_frame(put_frame("a.jpg"))
    monkeypatch.setattr("idps.analysis.frame.measure_view", lambda *_, **__: {}["/home/jane"])
    first, second = measuring_analyzer.analyze_lesion([done, put_frame("b.jpg")]).frames
    assert first is done
    assert second.status == Status.FAILED
    assert "KeyError" in second.reason and "jane" not in second.reason


@pytest.mark.parametrize(
    ("zoom", "height", "width"), [(0.4, 560, 640), (8, 560, 640), (1, 20, 640), (8, 560, 20)]
)
def test_the_ends_of_zoom_and_shape_give_a_result(put_frame, zoom, height, width):
    image = read_image(put_frame("a.jpg"))[280 - height // 2 :, 320 - width // 2 :]
    frame = idps.Analyzer(zoom=zoom, any_frame=True).analyze_frame(image[:height, :width])
    assert frame.status != Status.FAILED and (frame.p_deep is None) == bool(frame.reason)


def test_another_models_frame_is_refused(measuring_analyzer):
    model = idps.ModelInfo(**measuring_analyzer.model.to_dict() | {"digest": "other"})
    with pytest.raises(UsageError, match="another model"):
        measuring_analyzer.analyze_lesion([idps.FrameResult(status=Status.SCORED, model=model)])


def test_an_empty_path_is_not_the_working_folder(measuring_analyzer, put_frame, monkeypatch):
    monkeypatch.chdir(put_frame("case/1.jpg").parent)
    with pytest.raises(UsageError, match="empty"):
        measuring_analyzer.analyze_lesion("")


def test_an_open_file_is_not_a_frame_for_each_line(measuring_analyzer, put_frame, tmp_path):
    with put_frame("1.jpg").open("rb") as file:
        lesion = measuring_analyzer.analyze_lesion(file, lesion=0)
    (frame,) = lesion.frames
    assert "expected a path" in frame.reason
    assert lesion.lesion == "0"


def test_a_second_view_of_a_magnified_frame_keeps_the_units(put_frame, monkeypatch):
    analyzer = idps.Analyzer(zoom=2, any_frame=True)
    image = Image.open(put_frame("a.jpg", 2)).crop((160, 140, 480, 420)).resize((640, 560))
    both = analyzer.analyze_frame(image).features
    monkeypatch.setattr(FeatureParameters, "two_views_from_zoom", property(lambda _: 9))
    one = analyzer.analyze_frame(image).features
    assert both != one
    for name in ("diameter", "vessel_density"):
        assert both[name] == pytest.approx(one[name], rel=0.12)


def test_a_lesion_of_dicom_knows_its_patient(measuring_analyzer, tmp_path):
    def dataset(frames=1, **tags):
        write_dicom(tmp_path / "a", [np.zeros((64, 64, 3), np.uint8)] * frames, **tags)
        return pydicom.dcmread(tmp_path / "a")

    given = [dataset(), dataset(2), dataset(PatientID="0815")]
    still, stills, other = map(measuring_analyzer.analyze_lesion, given)
    copy = pickle.loads(pickle.dumps(measuring_analyzer))
    again = [copy.analyze_lesion(source) for source in (tmp_path / "a", other.frames)]
    assert still.patient == stills.patient != other.patient == again[0].patient == again[1].patient
    given[0].PatientID = "changed"
    for frame in (*still.frames, *stills.frames):
        assert frame.dicom_tags.PatientID == "0074711" and "PixelData" not in frame.dicom_tags
    for shown in (json.dumps(still.to_dict()), repr(still.frames), still._repr_html_()):
        assert "0074711" not in shown and "Doe" not in shown
    with pytest.raises(UsageError, match="different patients"):
        measuring_analyzer.analyze_lesion([*still.frames, *other.frames])
