import numpy as np
import pytest
from PIL import Image, ImageDraw

import idps


@pytest.fixture
def masks(tmp_path):
    folder = tmp_path / "masks"
    folder.mkdir()
    ring = Image.new("P", (80, 60))
    ring.putpalette([255, 255, 255, 0, 0, 0])
    ImageDraw.Draw(ring).ellipse((10, 10, 50, 50), outline=1, width=4)
    ring.save(folder / "ring.png")
    Image.fromarray(np.zeros((9, 9), np.uint8)).save(folder / "empty.png")
    (folder / "bad.png").write_bytes(b"\x89PNG")
    return folder


def test_each_mask_is_accounted_for(masks, out, table):
    assert list(idps.measure(masks, out).failures) == [str(masks / "bad.png")]
    bad, empty, ring = table("masks.csv")
    assert (bad["status"], bad["vessels"]) == ("failed", "")
    assert (empty["vessels"], empty["loops"], empty["diameter_px"]) == ("0", "0", "")
    assert float(ring["length_px"]) == pytest.approx(np.pi * 37, rel=0.03)
    (vessel,) = table("vessels.csv")
    assert (vessel["jes_type"], vessel["loops"], vessel["cut"]) == ("", "1", "0")


def test_a_mask_in_another_format_fails_by_name(masks, out):
    (masks / "a.nrrd").write_bytes(b"NRRD0004\n")
    assert "NRRD" in idps.measure(masks, out).failures[str(masks / "a.nrrd")]


def test_new_masks_add_and_repeated_ones_replace(masks, out, table):
    idps.measure(masks / "ring.png", out)
    before = table("vessels.csv")
    idps.measure(masks / "empty.png", out)
    assert table("vessels.csv") == before
    idps.measure(masks / "ring.png", out)
    assert table("vessels.csv") == before
    assert table("masks.csv", "vessels") == ["0", "1"]


def test_the_output_may_hold_the_users_own_masks_folder(masks, tmp_path):
    for _ in range(2):
        assert len(idps.measure(tmp_path, tmp_path).masks) == 3


def test_a_scoring_run_is_left_alone(masks, out, score, put_frame):
    put_frame("in/1.jpg")
    score("in")
    with pytest.raises(idps.OutputError, match="idps score"):
        idps.measure(masks, out)


def test_only_the_vessels_of_a_scored_mask_are_measured(score, put_frame, out, tmp_path):
    put_frame("in/1.jpg", 1)
    labels = score("in", save_masks=True).frames[0].evidence.mask()
    Image.fromarray(labels).save(tmp_path / "grey.png")
    ours, theirs = idps.measure([out / "masks", tmp_path / "grey.png"], tmp_path / "sizes").masks
    assert ours["vessel_density"] == np.isin(labels, (1, 2, 3, 4)).mean()
    assert "margin" in theirs["reason"]  # Without its palette, the unassessable rim is a label.
