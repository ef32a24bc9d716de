import openpyxl
import pytest

import idps
from idps import InputError, OutputError, UsageError
from idps.cli import main
from idps.core import Provenance
from idps.validation.matching import AS_DATE, LOST_ZEROS, OTHER_DETAILS, SHARED, Lesion
from idps.validation.pathology import OutcomeColumn
from idps.validation.study_sheets import StudySheets

PATTERN = "{name}_{patient}_{date}"
FOLDERS = ["张三_0071_20240301", "张三_0071_20240909", "Li_Wei_0072_2024-03-02/DCIM"]


@pytest.fixture
def join(sheet):
    def join(folders, header, rows, pattern=None, **columns):
        options = {"readers": None, "encoding": None, "columns": columns, "folder_pattern": pattern}
        sheets = StudySheets.read(sheet(header, rows), OutcomeColumn(), **options)
        lesions = [Lesion(id=name, real_id=name, shown_id=name) for name in folders]
        return sheets.cohort(lesions, str, Provenance(), ())

    return join


@pytest.mark.parametrize(
    "day", ["2024年3月1日", "1/3/2024", "3/1/24", "1 Mar 2024", 45352, 20240301]
)
def test_rows_match_by_what_the_folder_names_hold(join, day):
    rows = [
        ("0071", "张三", "2024/9/9", "SM2", "东院", 61),
        ("0071", "张三", day, "EP", "东院", 60),
        ("0072", "Li Wei", "2024-04-20", "MM", "西院", ""),
    ]
    cohort = join(FOLDERS, "住院号,姓名,检查日期,术后浸润深度,院区,年龄", rows, PATTERN)
    assert [(c.finding.name, c.patient, c.centre, c.further) for c in cohort.cases] == [
        ("EP-LPM", 1, "东院", {"年龄": "60"}),
        ("SM2-3", 1, "东院", {"年龄": "61"}),
        ("MM-SM1", 2, "西院", {}),
    ]


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ([("0071", "李四", "")], OTHER_DETAILS),
        ([("0071", "张三", "1"), ("0071", "张三", "2")], SHARED),
        ([("71", "", "")], LOST_ZEROS),
        ([("", "", "2-Jan")], AS_DATE),
    ],
)
def test_a_doubtful_row_matches_nothing(join, rows, reason):
    rows = [(*row, "EP") for row in (*rows, ("0072", "", ""))]
    cohort = join(FOLDERS[1:], "patient,姓名,lesion,depth", rows, PATTERN)
    assert [case.lesion.id for case in cohort.cases] == FOLDERS[2:]
    assert {why for _, why in cohort.unmatched} == {reason}


@pytest.mark.parametrize(
    ("form", "header", "options"),
    [
        ("{}_{}_20240301", "住院号", f'--folder-pattern "{PATTERN}"'),
        ("2024-03-01 {}{}", "住院号", '--folder-pattern "{date} {other}{patient}"'),
        ("东院/{}({})/1", "検査番号", '--folder-pattern "{name}({exam})"'),
        ("{}-{}", "登记号", '--column "登记号=patient" --folder-pattern "{name}-{patient}"'),
    ],
)
def test_when_nothing_matches_the_options_that_would_are_suggested(join, form, header, options):
    people = {"ZY071": "张三", "ZY072": "欧阳修", "ZY073": "李四"}
    folders = [form.format(name, id_) for id_, name in people.items()]
    rows = [(f"R{id_[-1]}", id_, "EP") for id_ in people]
    with pytest.raises(InputError, match="No row") as error:
        join(folders, f"编号,{header},depth", rows)
    assert str(error.value).endswith(f"3 of 3 rows would match with: {options}")


@pytest.mark.parametrize("header", ["folder", "文件夹", "检查号", "検査番号"])
def test_a_column_of_folders(join, header):
    rows = [("e1", "1", "EP"), ("e1", "2", "SM2"), ("e2", "1", "MM"), ("e3", "3", "MM")]
    cohort = join(["e1/1", "e1/2", "e2", "e4/3"], f"{header},lesion,depth", rows)
    assert [case.finding.name for case in cohort.cases] == ["EP-LPM", "SM2-3", "MM-SM1"]
    assert len(join(["e1", "x/e2"], f"{header},depth", [("e1", "EP"), ("e2", "EP")]).cases) == 2


def test_ids_that_chinese_excel_saved_as_dates(join):
    assert len(join(["1-2"], "lesion,depth", [("1月2日", "EP")]).cases) == 1


def test_the_user_says_what_columns_mean(join):
    table = (["a"], "样本,地点,结论,depth", [("a", "North", "SM2", "EP")])
    cohort = join(*table, 样本="lesion", 地点="center", 结论="depth", depth="ignore")
    assert (cohort.cases[0].centre, cohort.truth[0]) == ("North", True)
    with pytest.raises(InputError, match="--column"):
        join(*table)
    with pytest.raises(UsageError, match="no sheet has such a column"):
        join(*table, 样本="lesion", 院区="centre")
    with pytest.raises(UsageError, match="cannot mean"):
        join(*table, 样本="sample")


@pytest.mark.parametrize("pattern", ["", "{date}", "{patient}_{patient}", "{id}"])
def test_a_pattern_that_cannot_work_is_refused(join, pattern):
    with pytest.raises(UsageError, match="Its fields are"):
        join(["a"], "lesion,depth", [("a", "EP")], pattern)


def test_the_written_sheet_needs_only_its_depths(scored, tmp_path, capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as exit_:
            main([*map(str, arguments)])
        assert not exit_.value.code
        return capsys.readouterr().out

    path = tmp_path / "pathology.xlsx"
    run("sheet", scored.out, "-o", path, "--folder-pattern", "case-{patient}")
    book = openpyxl.load_workbook(path)
    header, first, *_ = book.active.values
    assert (header, first[:2]) == (("lesion", "patient", "centre", "depth"), ("case-00", "00"))
    book.active["E1"], book.active["F1"] = "年龄", "病区"
    for number in range(12):
        book.active.cell(number + 2, 4, "SM2" if number % 2 else "EP")
    book.save(path)
    with pytest.raises(OutputError, match="exists"):
        idps.pathology_sheet(scored, path)
    said = run(
        "evaluate", scored.out, "--labels", path, "-o", tmp_path / "s", "--column", "病区=centre"
    )
    assert "Columns used: lesion, patient, 病区 (centre), depth" in said
    assert "Columns passed over: centre, 年龄" in said
    assert "without pathology" not in said


@pytest.mark.parametrize("header", ["住院号", "检查号", "lesion", "folder"])
def test_a_whole_number_that_was_saved_with_a_decimal_is_the_same_id(join, header):
    rows = [("55102.0", "SM2"), ("55103", "EP")]
    field = {"住院号": "patient", "检查号": "exam"}.get(header)
    folders = [f"{'张三_' * bool(field)}{id_}" for id_ in (55102, 55103)]
    cohort = join(folders, f"{header},depth", rows, field and f"{{name}}_{{{field}}}")
    assert [case.finding.name for case in cohort.cases] == ["SM2-3", "EP-LPM"]
