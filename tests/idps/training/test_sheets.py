import pytest

from idps import InputError
from idps.training.sheets import read_rows


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "s.csv").write_bytes(text.encode())
        return read_rows(tmp_path / "s.csv", ("file", "x"))

    return read


def test_line_breaks_in_a_note_stay_in_it(read):
    (_, first), (place, second) = read('file,x,note\r\na,1,"two\r\nlines"\r\nb,2,c\x0bd\r\n')
    assert (first["note"], second["note"]) == ("two\nlines", "c\x0bd")
    assert place.endswith("line 4")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('file,x,note\na,1,"unsure\nb,2,\n', "line 2.*quotation marks"),
        ("file,x\na,1\nb,10,5\n", "line 3 has more cells"),
        ("file,x,X\na,1,2\n", "two columns named x"),
        ("x" * 200_000, "as a UTF-8 CSV"),
    ],
    ids=["open quote", "decimal comma", "column twice", "not a sheet"],
)
def test_a_sheet_that_would_be_misread_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
