import csv
import io

import numpy as np
import openpyxl
from hypothesis import example, given
from hypothesis import strategies as st

from idps.runs import table_formats

IDS = ["007", "1e5", "=1+1", "{=A1}", "https://example.org", "病例"]


def test_ids_stay_text_in_xlsx():
    rows = [{"lesion": name, "p": None} for name in IDS]
    book = openpyxl.load_workbook(io.BytesIO(table_formats.xlsx_table("s", ["lesion", "p"], rows)))
    cells = [(a.value, a.data_type, a.hyperlink, b.value) for a, b in book["s"].iter_rows(2)]
    assert cells == [(name, "s", None, None) for name in IDS]


@given(st.text(min_size=1))
@example("=cmd|' /C calc'!A0")
@example('banana, "b"\r\n')
def test_csv_text_comes_back_and_is_never_a_formula(text):
    block = table_formats.csv_block([text], [("%.1f", np.array([-1.0, np.nan]))])
    rows = list(csv.reader(io.StringIO(block.decode(), newline="")))
    assert [row[1] for row in rows] == ["-1.0", ""]
    assert rows[0][0] == rows[1][0] in (text, f"'{text}")
    assert rows[0][0][0] not in "=+-@"


def test_csv_tells_excel_its_encoding_and_leaves_numbers_alone():
    table = b"".join(table_formats.csv_table(["a", "b"], [{"a": -0.5, "b": None}]))
    assert table == b"\xef\xbb\xbfa,b\r\n-0.5,\r\n"
