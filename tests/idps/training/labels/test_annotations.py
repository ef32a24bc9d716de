import base64
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from idps import InputError
from idps.training.labels import Mark, read_labels
from idps.training.labels.annotations import decode_runs

L_SHAPE = [[10, 5], [20, 5], [20, 10], [14, 10], [14, 25], [10, 25]]
L_PIXELS = np.zeros((40, 60), bool)
L_PIXELS[5:10, 10:20] = L_PIXELS[5:25, 10:14] = True


def shape(label, points, kind="polygon", **more):
    return {"label": label, "points": points, "shape_type": kind, **more}


def encode_runs(runs):
    text = ""
    for place, run in enumerate(runs):
        value, more = run - (runs[place - 2] if place > 2 else 0), True
        while more:
            bits, value = value & 31, value >> 5
            more = value != (-1 if bits & 16 else 0)
            text += chr(48 + bits + 32 * more)
    return text


@pytest.fixture
def labelme(put, truth_of, tmp_path):
    def labelme(*shapes, encoding="utf-8", head=None, **options):
        put("p1/a.png")
        stored = {"imagePath": "..\\old\\a.png", "imageWidth": 60, "imageHeight": 40}
        stored |= {"shapes": shapes, **(head or {})}
        (tmp_path / "p1/a.json").write_text(json.dumps(stored, ensure_ascii=False), encoding)
        return truth_of(**options)

    return labelme


@pytest.fixture
def coco(put, truth_of, tmp_path):
    def coco(*annotations, **options):
        put("train2024/a.png")
        stored = {
            "images": [{"id": 1, "file_name": "a.png"}, {"id": 2, "file_name": "unlabelled.png"}],
            "categories": [{"id": 0, "name": "never used"}, {"id": 7, "name": "Type_B2"}],
            "annotations": [{"image_id": 1, "category_id": 7, **each} for each in annotations],
        }
        (tmp_path / "annotations").mkdir(exist_ok=True)
        (tmp_path / "annotations/all.json").write_text(json.dumps(stored))
        assert len(read_labels(tmp_path / "annotations/all.json").frames) == 1
        return truth_of(**options)

    return coco


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_polygon_covers_its_own_pixels_and_the_rest_is_unlabelled(labelme, encoding):
    marks = labelme(shape("血管", L_SHAPE), encoding=encoding).marks
    assert np.array_equal(marks, np.where(L_PIXELS, Mark.VESSEL, Mark.UNLABELLED))


def test_the_encoding_applies_to_labelme_files(labelme, tmp_path):
    with pytest.raises(InputError, match="--encoding"):
        labelme(shape("血管", L_SHAPE), encoding="gbk")
    (frame,) = read_labels(tmp_path, encoding="gbk").frames
    assert np.array_equal(frame.truth(frame.image()[0]).marks == Mark.VESSEL, L_PIXELS)


def test_one_image_under_two_coco_ids_is_named_as_that(put, tmp_path):
    put("a.png")
    stored = {
        "images": [{"id": n, "file_name": "a.png"} for n in (1, 2)],
        "categories": [{"id": 1, "name": "B1"}],
        "annotations": [{"image_id": n, "category_id": 1, "bbox": [1, 1, 9, 9]} for n in (1, 2)],
    }
    (tmp_path / "a.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match=r"one image, a\.png, under two ids: 1 and 2"):
        read_labels(tmp_path)


def test_each_kind_of_shape_is_read_and_the_smaller_lies_on_top(labelme, put):
    patch = base64.b64encode(put("x.png", np.eye(3, 4, dtype=np.uint8)).read_bytes()).decode()
    truth = labelme(
        shape("B1", L_SHAPE),
        shape("ava", [[15, 15], [15, 28]], "circle"),
        shape("B2", [[32, 2.5], [50, 2.5], [50, 9]], "linestrip"),
        shape("B3", [[55, 38], [40, 30]], "rectangle"),
        shape("A", [[1, 35], [4, 37]], "mask", mask=patch),
        partial=False,
    )
    at = {(12, 20): Mark.B1, (20, 20): Mark.AVA, (40, 2): Mark.B2, (2, 36): Mark.A}
    at |= {(45, 35): Mark.UNLABELLED, (3, 36): Mark.MUCOSA, (35, 20): Mark.MUCOSA}
    assert {(x, y): truth.marks[y, x] for x, y in at} == at
    assert truth.boxes.tolist() == [[Mark.B3, 40, 30, 55, 38]]


def test_a_file_without_its_picture_uses_the_copy_that_it_holds(put, truth_of, tmp_path):
    stored = {"imagePath": "a.png", "shapes": [shape("B1", L_SHAPE)]}
    content = put("a.png").read_bytes()
    (tmp_path / "a.png").unlink()
    (tmp_path / "a.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match=r"a\.png, which is not in"):
        truth_of()
    stored["imageData"] = base64.b64encode(content).decode()
    (tmp_path / "a.json").write_text(json.dumps(stored))
    assert np.array_equal(truth_of().marks == Mark.B1, L_PIXELS)


def test_unknown_names_are_all_named_and_can_be_explained(labelme):
    shapes = shape("loop", L_SHAPE), shape("B2?", [[30, 5], [50, 5], [50, 30]])
    with pytest.raises(InputError, match=r"'B2\?', 'loop'"):
        labelme(*shapes)
    assert set(labelme(*shapes, labels={"Loop": "B1", "B2?": "ignore"}).marks.flat) == {2, 10}


@pytest.mark.parametrize(
    ("shapes", "head", "message"),
    [
        ([shape("B1", L_SHAPE)], {"imageWidth": 120}, "120 × 40 pixels"),
        ([shape("B1", L_SHAPE, "spline")], {}, "spline"),
        ([shape("B1", [[0.1, 0.1], [0.5, 0.1], [0.5, 0.5]])], {}, "give pixels"),
        ([shape("B1", [[100, 100], [150, 100], [150, 150]])], {}, "give pixels"),
        ([shape("B1", [[1, None]])], {}, "not a valid LabelMe"),
        ([{"points": L_SHAPE}], {}, "lacks 'label'"),
        ([], {}, "no LabelMe or COCO shapes"),
    ],
)
def test_a_bad_file_names_the_cause(labelme, shapes, head, message):
    with pytest.raises(InputError, match=message):
        labelme(*shapes, head=head)


def test_coco_polygons_and_both_kinds_of_runs_give_the_same_pixels(coco):
    runs = [405, *[20, 20] * 4, *[5, 35] * 5, 5, 1630]
    for outline in (
        [np.ravel(L_SHAPE).tolist()],
        {"size": [40, 60], "counts": runs},
        {"size": [40, 60], "counts": encode_runs(runs)},
    ):
        marks = coco({"segmentation": outline}).marks
        assert np.array_equal(marks, np.where(L_PIXELS, Mark.B2, Mark.UNLABELLED))
    with pytest.raises(InputError, match="add up"):
        coco({"segmentation": {"size": [40, 60], "counts": runs[1:]}})
    with pytest.raises(InputError, match="category 8"):
        coco({"category_id": 8, "bbox": [1, 2, 3, 4]})


@pytest.mark.parametrize("outline", [[], [[10, 5, 30, 5, 30, 15, 10, 15]]])
def test_a_coco_box_is_not_taken_for_a_solid_vessel(coco, outline):
    truth = coco({"bbox": [10, 5, 20, 10], "segmentation": outline})
    assert truth.boxes.tolist() == [[Mark.B2, 10, 5, 30, 15]]
    assert (truth.marks == Mark.UNLABELLED).all()


@given(st.lists(st.integers(0, 10**7)))
def test_compressed_runs_come_back(runs):
    assert decode_runs(encode_runs(runs)) == runs


def test_shapes_are_never_laid_on_a_mask_or_on_another_patients_picture(put, tmp_path):
    def image_of(name, written):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(json.dumps({"imagePath": written, "shapes": [shape("B1", L_SHAPE)]}))
        try:
            return read_labels(tmp_path).frames[0].origin.name
        finally:
            path.unlink()

    for name in ("p1/1.jpg", "p2/2.jpg", "labels/1.png", "labels/3.png"):
        put(name)
    assert image_of("labels/1.json", "../p1/1.jpg") == "p1/1.jpg"
    for name, written in (("p2/1.json", "1.jpg"), ("x.json", "D:/p2/1.jpg"), ("3.json", "3.jpg")):
        with pytest.raises(InputError, match="is not in"):
            image_of(name, written)


def test_boxes_find_their_picture_however_it_is_named(put, truth_of, tmp_path):
    put("images/a.png")
    rows = ("file,label,xmin,ymin,xmax,ymax", "a.png,B1,1,2,9,9", "images\\a.png,B2,20,2,30,9")
    (tmp_path / "boxes.csv").write_text("\n".join(rows))
    assert sorted(truth_of().boxes[:, 0]) == [Mark.B1, Mark.B2]


def test_a_speck_in_a_traced_mask_does_not_condemn_the_file(coco):
    outlines = np.ravel(L_SHAPE).tolist(), [40, 5, 41, 5, 41, 6, 40, 6]
    assert np.array_equal(coco({"segmentation": outlines}).marks == Mark.B2, L_PIXELS)
