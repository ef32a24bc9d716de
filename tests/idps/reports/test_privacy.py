"""A patient's name is planted wherever hospitals leave one, and must not reach the report."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from idps import Analyzer
from idps.core.evidence import Label
from idps.core.results import Status
from idps.reports import render_report
from idps.simulator import Scene, simulate

NAME = "MORITZ QUELLBACH"
WHITE, MAGENTA = (255, 255, 255), (255, 0, 255)


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer(any_frame=True)


@pytest.fixture(scope="module")
def screen():
    screen = np.zeros((720, 1280, 3), np.uint8)
    screen[:, 420:1248] = simulate(3, Scene(worst="B2", artefacts=0), size=(828, 720)).picture
    return screen


@pytest.fixture
def score(analyzer, tmp_path):
    def score(picture):
        path = tmp_path / NAME / f"{NAME}.jpg"
        path.parent.mkdir()
        exif = Image.Exif()
        exif[0x010E] = exif[0x013B] = NAME
        Image.fromarray(picture).save(path, quality=95, exif=exif, comment=NAME)
        return replace(analyzer.analyze_frame(path), status=Status.SCORED)

    return score


def write(screen, x, colour):
    blank = np.zeros(screen.shape[:2], np.uint8)
    ink = cv2.putText(blank, NAME, (x, 360), cv2.FONT_HERSHEY_SIMPLEX, 0.9, 255, 2) > 127
    return np.where(ink[..., None], np.array(colour, np.uint8), screen), ink


def test_file_names_and_tags(score, screen, make_lesion, analyzer, parse, tmp_path):
    frame = score(screen)
    broken = tmp_path / f"{NAME} 2.jpg"
    broken.write_bytes((tmp_path / NAME / f"{NAME}.jpg").read_bytes()[:5000])
    frames = analyzer.analyze_lesion([frame, broken], lesion="case-1").frames
    html = render_report(make_lesion(frames=frames))
    page = parse(html)
    assert "Could not be read 1" in page.text
    assert "QUELLBACH" not in html
    assert tmp_path.name not in html
    assert page.images("photo")
    for image in page.images():
        assert b"QUELLBACH" not in image.fp.getvalue()
        assert not image.getexif()


def test_text_beside_the_field(score, screen, make_lesion, parse):
    picture, _ = write(screen, 40, MAGENTA)
    page = parse(render_report(make_lesion(frames=[score(picture)])))
    assert page.images("photo")[0].size == pytest.approx((828, 720), abs=20)
    for image in page.images():
        assert abs(np.array(image.convert("RGBA"), int)[..., :3] - MAGENTA).max(axis=2).min() > 80


@pytest.mark.parametrize("colour", [WHITE, MAGENTA])
def test_text_over_the_edge_of_the_field(score, screen, make_lesion, parse, colour):
    image, ink = write(screen, 330, colour)
    frame = score(image)
    evidence = frame.evidence
    left, top, right, bottom = evidence.field.box
    ink = ink[top:bottom, left:right]
    assert ink.sum() > 500

    # At worst, the network has traced every letter as a B3 vessel.
    traced = cv2.resize(ink.view(np.uint8), evidence.labels.shape[::-1]) > 0
    evidence = replace(
        evidence,
        labels=np.where(traced, np.uint8(Label.B3), evidence.labels),
        maps=replace(evidence.maps, vessel=np.where(traced, np.uint8(255), evidence.maps.vessel)),
    )
    frame = replace(frame, load_evidence=lambda: evidence)
    page = parse(render_report(make_lesion(frames=[frame])))

    photo = np.array(page.images("photo")[0])
    assert photo[ink].max() < 30
    assert np.median(photo[~ink]) > 40
    for layer in page.images("layer"):
        assert not np.array(layer.convert("RGBA"))[ink, 3].any()
