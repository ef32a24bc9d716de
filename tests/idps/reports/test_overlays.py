from dataclasses import replace

import numpy as np
import pytest

from idps.core.evidence import PALETTE, Label
from idps.errors import InputError
from idps.reports import render_report
from idps.reports.overlays import ScaleBar, frame_overlay


def test_each_layer_holds_its_own_labels_in_the_palette(make_lesion, parse):
    page = parse(render_report(make_lesion()))
    for layer, labels, (x, y) in [
        ("vessels", (Label.B1, Label.B2, Label.B3), (100, 366)),
        ("avas", (Label.AVA,), (300, 250)),
        ("hidden", (Label.UNASSESSABLE,), (470, 408)),
    ]:
        pixels = np.array(page.images(f"layer {layer}")[0].convert("RGBA"))
        drawn = {tuple(colour) for colour in pixels[pixels[..., 3] > 0][:, :3].tolist()}
        assert drawn == {PALETTE[label] for label in labels}
        assert tuple(pixels[y, x, :3]) == PALETTE[labels[-1]]


def test_a_scale_bar_is_as_long_as_it_says(make_frame):
    assert frame_overlay(1, make_frame()).scale_bar(576) is None
    assert frame_overlay(1, make_frame(um_per_px=10)).scale_bar(500) == ScaleBar("1 mm", 0.2)


def vanished():
    raise InputError("the file cannot be read")


@pytest.mark.parametrize("load", [vanished, None, lambda: np.full((900, 900, 3), 255, np.uint8)])
def test_without_its_source_a_frame_is_the_overlay_alone(make_lesion, make_frame, parse, load):
    page = parse(render_report(make_lesion(frames=[replace(make_frame(), load_image=load)])))
    assert "Overlay only" in page.text
    assert np.array(page.images("photo")[0]).max() < 60
    assert page.images("layer vessels")
    assert not page.images("plain")


def test_an_annotated_picture_has_every_overlay(make_frame):
    overlay = frame_overlay(1, make_frame())
    before, annotated = overlay.image.copy(), overlay.annotated()
    touched = (annotated != overlay.image).any(2)
    assert set(overlay.labels[touched]) == set(overlay.labels.flat) - {Label.MUCOSA}
    assert abs(annotated[overlay.labels == Label.B2] - np.array(PALETTE[Label.B2])).max() < 32
    assert (overlay.image == before).all()
