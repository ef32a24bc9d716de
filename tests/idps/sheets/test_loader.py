import tracemalloc
import zipfile
from datetime import datetime

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from idps.errors import InputError
from idps.runs.table_formats import csv_table
from idps.sheets import LESION, PATIENT, read_sheet
from idps.sheets.loader import MAX_BYTES

COLUMNS = {"lesion": LESION, "patient": PATIENT, "size": ("size", "size mm")}
CLEAN = [("007", "1.5"), ("07", ""), ("7", "20")]


def read(path, **options):
    return read_sheet(path, COLUMNS, required=("lesion|patient", "size"), **options)


def pairs(sheet):
    return [(row["lesion"], row["size"]) for row in sheet.rows]


@pytest.fixture
def saved(tmp_path):
    def save(content, encoding="utf-8"):
        path = tmp_path / "a.csv"
        path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def book(tmp_path):
    def save(rows, change=lambda sheet: None):
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        change(workbook.active)
        workbook.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "lesion,size\n007,1.5\n07,\n7,20",
        '\ufeff"Lesion ID";"SIZE (mm)"\r\n007;1.5\r\n07\r\n;\r\n7;20;;\r\n',
        "Our cohort, 2024\n\nLesion\nsize\tlesion_no.\n1.5\t007\n#N/A\t07\n20\t7\n",
        'sep=|\nlesion|"Size\n(mm)"|note\n 007 | 1.5|"a\nb"\n07||\nlesion|"Size\n(mm)"\n7|20\n',
        '病变编号，ｓｉｚｅ\r="007"，1.5\r07\u3000，\r7，20\r',
        "lesion,size\n-,(mm)\n007,1.5\n07\n7,20\n合计,21.5",
        "lesion,size,note\n007,1.5\n07\n7,20\n,,a footnote",
    ],
)
def test_a_sheet_as_people_keep_it_reads_as_the_clean_one(saved, text):
    assert pairs(read(saved(text))) == CLEAN


@pytest.mark.parametrize(("header", "encoding"), [("病变编号", "gbk"), ("病変番号", "shift-jis")])
def test_another_encoding_is_named_not_guessed(saved, header, encoding):
    path = saved(f"{header},size\n中,1\n", encoding)
    assert pairs(read(path, encoding=encoding)) == [("中", "1")]
    with pytest.raises(InputError, match="--encoding"):
        read(path)
    with pytest.raises(InputError, match="not an encoding"):
        read(path, encoding="chinese-ish")


def test_rows_know_their_place_and_other_columns(saved):
    sheet = read(saved("title\nPatient ID,size,Dr A\n\nx,1,deep\n"))
    assert (sheet.columns, sheet.others) == ({"patient": "Patient ID", "size": "size"}, ("Dr A",))
    (row,) = sheet.rows
    assert (row.place, row["lesion"], row.others) == ("a.csv, row 4", "", ("deep",))


@pytest.mark.parametrize(
    ("text", "value"), [("0,125", 0.125), ("１２．５", 12.5), ("1e-3", 0.001), ("", None)]
)
def test_numbers(saved, text, value):
    assert read(saved(f"lesion;size\na;{text}")).rows[0].number("size") == value


@pytest.mark.parametrize("text", ["1,234", "nan", "1e999", "1_0", "big"])
def test_doubtful_numbers_are_refused(saved, text):
    with pytest.raises(InputError, match="row 2"):
        read(saved(f"lesion;size\na;{text}")).rows[0].number("size")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "needs a column headed 'lesion' or 'patient' and a column headed 'size'"),
        ("lesion,width\na,1", "It has: lesion, width"),
        ("lesion,size\na,1,5", "row 2 has more cells"),
        ('lesion,size\na,1\n"b,2\nc,3', "row 3: check its quotation"),
        ("lesion,size,size mm\na,1,1\nb,1,2", "row 3: the two columns"),
        ("lesion,size\n〃,1", "row 2: '〃' under 'lesion' repeats the row above"),
        ('lesion,size\na,1\n",2\nb,3\n",4', "row 3: check its quotation"),
        ("lesion,size\n#REF!,1", "broken formula"),
        (b"\xd0\xcf\x11\xe0....", "old format"),
        (b"PK\x03\x04....", "not a valid xlsx"),
    ],
)
def test_what_would_be_misread_is_refused(saved, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(content))


@settings(max_examples=50, deadline=None)
@given(
    st.text("=+-@a7,;\"' 中", min_size=1)
    .map(str.strip)
    .filter(lambda t: t.strip("-\", '") and t[0] != "'")
)
def test_our_own_tables_read_back(tmp_path_factory, lesion):
    path = tmp_path_factory.getbasetemp() / "own.csv"
    path.write_bytes(b"".join(csv_table(["lesion", "size"], [{"lesion": lesion, "size": 1}])))
    assert pairs(read(path)) == [(lesion, "1")]


@pytest.mark.parametrize(
    ("value", "form", "shown"),
    [
        (7, "000", "007"),
        (12345, "000", "12345"),
        (7.0, "General", "7"),
        (7, '"P"\\-000', "P-007"),
        (24007, "00-000", "24-007"),
        (7, "0_ ", "7"),
        (1.1, "0.00", "1.10"),
        (1.125, "0.0", "1.125"),
        (datetime(2024, 1, 2), "m-d", "1-2"),
        (datetime(2024, 1, 2), "[$-409]d\\-mmm;@", "2-Jan"),
        (datetime(2024, 1, 2), 'm"月"d"日"', "1月2日"),
        (datetime(2024, 3, 1), "yyyy\\-m", "2024-3"),
        (datetime(2024, 3, 1), "mm-dd-yy", "2024-03-01"),
        (datetime(1950, 2, 1), "d/m/yy", "1950-02-01"),
    ],
)
def test_a_workbook_reads_as_it_shows(book, value, form, shown):
    path = book(
        [["lesion", "size"], [value, 1]], lambda sheet: setattr(sheet["A2"], "number_format", form)
    )
    assert pairs(read(path)) == [(shown, "1")]


def test_merged_cells_count_for_each_row(book):
    def merge(sheet):
        for area in ("A1:C1", "A2:A3", "B2:C2", "A4:A5"):
            sheet.merge_cells(area)
        sheet["Z1000000"].number_format = "0"

    rows = [
        ["Title"],
        ["patient", "Findings"],
        [None, "lesion", "size"],
        ["p", "a", 1],
        [None, "b"],
    ]
    assert [(row["patient"], row["lesion"]) for row in read(book(rows, merge)).rows] == [
        ("p", "a"),
        ("p", "b"),
    ]


def test_the_worksheet_with_the_table_is_found_and_two_must_be_told_apart(book):
    rows = [["lesion", "size"], ["a", 1]]
    path = book(rows, lambda sheet: sheet.parent.create_sheet("Notes", 0).append(["lesion"]))
    assert read(path).rows[0].place == "a.xlsx#Sheet, row 2"
    path = book(rows, lambda sheet: sheet.parent.copy_worksheet(sheet).append(["b", 2]))
    with pytest.raises(InputError, match="2 worksheets"):
        read(path)
    assert len(read(f"{path}#Sheet Copy").rows) == 2


def test_formulas_give_their_results(book, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "b.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["lesion", "size"])
        sheet.write_formula(1, 0, '="L"&1', None, "L1")
        sheet.write_formula(1, 1, "=1+1", None, 2)
    assert pairs(read(tmp_path / "b.xlsx")) == [("L1", "2")]
    with pytest.raises(InputError, match="no result"):
        read(book([["lesion", "size"], ["a", "=1+1"]]))


@pytest.mark.parametrize(
    "mark", ["〃", "同上", '""""', "''", "”", "Ditto", "上に同じ", "↑", "same"]
)
def test_a_ditto_mark_means_the_row_above(saved, mark):
    sheet = read(saved(f"patient,size,ward\np1,1,A\n{mark},2,〃\n\n{mark},〃,B\np2,3,B\n"))
    found = [(row["patient"], row["size"], *row.others) for row in sheet.rows]
    assert found == [("p1", "1", "A"), ("p1", "2", "A"), ("p1", "2", "B"), ("p2", "3", "B")]


def test_our_own_tables_are_utf_8_whatever_the_encoding(saved):
    path = saved(b"".join(csv_table(["lesion", "size"], [{"lesion": "张三", "size": 1}])))
    assert pairs(read(path, encoding="gbk")) == [("张三", "1")]


def test_dates_in_the_built_in_formats_of_chinese_and_japanese_excel(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "b.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["lesion", "size"])
        for column, number in enumerate((58, 31)):
            sheet.write(1, column, 45293, workbook.add_format({"num_format": number}))
    (row,) = read(tmp_path / "b.xlsx").rows
    assert (row["lesion"], row.date("lesion"), row["size"]) == ("1月2日", *["2024-01-02"] * 2)


@pytest.mark.parametrize("area", ["C1:C1048576", "C1:XFD1048576", "A400:XFD1048576"])
def test_memory_follows_the_cells_in_the_file_and_not_their_extent(book, tmp_path, area):
    def far_cells(sheet):
        for row in range(2, 302):
            sheet.cell(row, 16384, "x")

    source = zipfile.ZipFile(book([["lesion", "size"], *[["a", 1]] * 300], far_cells))
    merged = f'</sheetData><mergeCells><mergeCell ref="{area}"/></mergeCells>'.encode()
    with source, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"</sheetData>", merged))
    tracemalloc.start()
    try:
        assert pairs(read(tmp_path / "b.xlsx")) == [("a", "1")] * 300
        assert tracemalloc.get_traced_memory()[1] < MAX_BYTES + 10 * 2**20
    finally:
        tracemalloc.stop()


def test_the_user_may_say_what_a_column_holds(saved):
    path = saved("MRN,登记号,size,size mm\n1,2,3,4\n")
    sheet = read(path, assigned={"登记号": "patient", "SIZE": "ignore"})
    assert sheet.columns == {"patient": "登记号", "size": "size mm"}
    assert sheet.others == ("MRN", "size")


def test_a_workbook_of_millions_of_cells_is_refused_before_it_is_parsed(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/worksheets/sheet1.xml", b"<c/>" * 2_000_001)
    with pytest.raises(InputError, match="too large"):
        read_sheet(tmp_path / "a.xlsx", {"lesion": ["lesion"]}, required=["lesion"])


@pytest.mark.parametrize("mark", ["//", "│", "*", "同左"])
def test_an_unknown_mark_is_never_a_patient(tmp_path, mark):
    (tmp_path / "a.csv").write_text(f"patient,lesion\np1,a\n〝,b\n{mark},c\n", "utf-8")
    rows = read_sheet(tmp_path / "a.csv", {"patient": ["patient"]}, required=["patient"]).rows
    assert rows[1].id("patient") == "p1"
    with pytest.raises(InputError, match=r"row 4.*is not an id"):
        rows[2].id("patient")
