import pytest

from idps import InputError
from idps.core.provenance import Provenance
from idps.validation.inclusion import build_cohort
from idps.validation.matching import Lesion
from idps.validation.pathology import OutcomeColumn, read_pathology
from idps.validation.reader_sheet import read_reader_sheet, readings_of

EXPECTED = {
    (0, "Li", False, True),
    (0, "Li", True, False),
    (1, "Li", False, False),
    (1, "Mai", False, True),
}


@pytest.fixture
def read(sheet):
    pathology = read_pathology(
        sheet("lesion,depth", [("a", "SM2"), ("b", "EP"), ("c", "T2")]), OutcomeColumn()
    )
    lesions = [Lesion(id=name, real_id=name, shown_id=name) for name in "abc"]
    cohort = build_cohort(lesions, pathology, code=str, seen=Provenance(), roles=())

    def calls(header, rows):
        found, notes = readings_of(
            read_reader_sheet(sheet(header, rows, "readers.csv"), cohort.outcome), cohort, str
        )
        return set(
            zip(found.lesion, found.reader, found.assisted, found.called, strict=True)
        ), notes

    return calls


def test_the_long_form(read):
    rows = [
        ("a", "Li", "no", "cT1b-SM2"),
        ("a", "li", "With AI", "shallow"),
        ("b", "Li.", "0.0", "0.0"),
        ("b", "Mai", "unassisted", "T2"),
        ("c", "Mai", "", "deep"),
        ("z", "Mai", "", "deep"),
    ]
    assert read("lesion,reader,assisted,call", rows) == (
        EXPECTED,
        ["1 row of the readers' sheet matched no lesion: row 7."],
    )


@pytest.mark.parametrize("header", ["検査番号,読影医,AI併用,判定", "文件夹,医生,AI辅助,诊断"])
def test_chinese_and_japanese_headers(read, header):
    rows = [("a", "Li", "無", "SM2"), ("〃", "〃", "併用", "浅い"), ("b", "〃", "非併用", "EP")]
    assert read(header, [*rows, ("b", "Mai", "×", "深")]) == (EXPECTED, [])


def test_the_wide_form_takes_neither_notes_nor_the_truth_for_a_reader(read):
    rows = [
        ("a", "M", "1", "SM2", "SM2-3", "EP-SM1", "", "bled"),
        ("b", "M", "0", "EP", "MM", "", "deep", ""),
    ]
    calls, notes = read("lesion,sex,truth,术后浸润深度,Li（AIなし）,Li + AI,Mai,note", rows)
    assert calls == EXPECTED
    assert notes == ["These columns of the readers' sheet hold no calls: note."]


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("lesion,reader,call", [("a", "Li", "T1b")], "row 2: 'T1b' does not say"),
        ("lesion,reader,call", [("a", "Li", "SM2"), ("a", "Li", "EP")], "in two ways"),
        ("lesion,reader,call", [("a", "", "SM2")], "no reader"),
        ("lesion,reader,call,assisted", [("a", "Li", "SM2", "maybe")], "yes or no"),
        ("lesion,reader,depth,opinion", [("a", "Li", "SM2", "MM")], "headed 'call'"),
        ("lesion,Li", [("z", "SM2")], "no call on a lesion"),
    ],
)
def test_unclear_calls_are_refused(read, header, rows, message):
    with pytest.raises(InputError, match=message):
        read(header, rows)
