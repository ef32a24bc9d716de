import shutil

import numpy as np
import pytest

from idps import InputError
from idps.training.boxes import read_boxed_frames

CLEAN = "file,label,x1,y1,x2,y2\n0.png,B1,100,120,140,150\n0.png,B3,200,200,300,260\n"


@pytest.fixture
def read(boxed, tmp_path):
    (tmp_path / "frames").mkdir()
    shutil.copy(boxed / "frames" / "0.png", tmp_path / "frames")

    def read(text):
        (tmp_path / "boxes.csv").write_bytes(text.encode())
        return read_boxed_frames(tmp_path)[0]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        "Boxes, first batch\n\n" + CLEAN.replace("file,label", " File , LABEL") + ",,,,,\n",
        CLEAN.replace("B1,100,120,140,150", "b1,140.0,150,100,120"),
    ],
)
def test_a_sheet_as_people_save_it_reads_like_a_clean_one(read, text):
    clean, frame = read(CLEAN), read(text)
    assert frame.types.tolist() == [2, 4]
    assert np.array_equal(frame.boxes, clean.boxes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("B3", "B4"), "row 3.*B4"),
        (CLEAN.replace("140", ""), "row 2.*not a number"),
        (CLEAN.replace("label", "kind"), "column"),
        (CLEAN.replace("0.png", "gone.png"), "gone.png"),
        ("file,label,x1,y1,x2,y2\n0.png,B1,0.1,0.1,0.2,0.2", "give pixels"),
        ("file,label,x1,y1,x2,y2", "no boxes"),
    ],
)
def test_a_bad_sheet_names_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
