"""A lesion that was corrected to SM2-3 never turns back into EP-SM1 unasked."""

import pytest
from PIL import Image

import idps
from idps.batch import refresh
from idps.corrections import FILE, Action, Change, Edit, History, Shape, Step

ALL_B3 = (Edit(Action.RETYPE, Shape([[(0, 0), (640, 0), (640, 560), (0, 560)]]), "B3"),)


@pytest.fixture
def image(score, put_frame, out):
    path = put_frame("in/a/1.jpg", 0)
    History.load(out).add(Step("", (Change(score("in").frames[0].key, add=ALL_B3),)))
    assert refresh(out).lesions[0].depth == "SM2-3"
    return path


def result(run):
    return run.lesions[0].depth or run.lesions[0].reason_code


def test_a_missing_file_of_corrections(score, image, out):
    (exported,) = idps.export(out, "graphml").files
    saved = (out / FILE).read_bytes()
    (out / FILE).unlink()
    assert result(idps.load_run(out)) == result(score("in")) == "corrections_lost"
    assert not exported.exists() and any(out.glob(f"earlier/*/exports/graphml/{exported.name}"))
    History.load(out).add(Step("", (Change("0" * 64 + "-0", switches={"left_out": True}),)))
    assert result(refresh(out)) == "corrections_lost"
    (out / FILE).write_bytes(saved)
    assert result(refresh(out)) == "SM2-3"
    (out / FILE).unlink()
    assert result(score("in", drop_corrections=True)) == result(score("in")) == "EP-SM1"


def test_an_undone_correction_is_not_lost(image, out):
    other = Step("", (Change("0" * 64 + "-0", switches={"left_out": True}),))
    History.load(out).undo().add(other)
    assert result(refresh(out)) == "EP-SM1"


def test_the_same_pixels_in_another_file_keep_the_correction(score, image):
    Image.open(image).save(image.with_name("renamed.png"))
    image.unlink()
    assert result(score("in")) == result(score("in")) == "SM2-3"


def test_other_pixels_give_no_prediction_until_the_image_is_back(score, image):
    original = image.read_bytes()
    Image.open(image).save(image, quality=90)
    assert result(score("in")) == result(score("in")) == "corrections_lost"
    image.write_bytes(original)
    assert result(score("in")) == "SM2-3"


def test_a_frame_that_was_left_out_may_be_deleted(score, put_frame, out):
    put_frame("in/1.jpg", 0)
    path = put_frame("in/2.jpg", 2)
    History.load(out).add(
        Step("", (Change(score("in").frames[1].key, switches={"left_out": True}),))
    )
    path.unlink()
    assert result(score("in")) == "EP-SM1"
