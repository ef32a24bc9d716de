import pytest

from idps import InputError
from idps.core.provenance import Provenance
from idps.validation.inclusion import assemble
from idps.validation.matching import Lesion
from idps.validation.pathology import OutcomeColumn, read_pathology
from idps.validation.reader_sheet import read_readers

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
    cohort = assemble(lesions, pathology, code=str, seen=Provenance(), roles=())

    def calls(header, rows):
        found, notes = read_readers(sheet(header, rows, "readers.csv"), cohort, str, None)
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
        ["1 row of the readers' sheet met no lesion: row 7."],
    )


def test_the_wide_form_takes_neither_notes_nor_the_truth_for_a_reader(read):
    rows = [
        ("a", "M", "1", "SM2", "SM2-3", "EP-SM1", "", "bled"),
        ("b", "M", "0", "EP", "MM", "", "deep", ""),
    ]
    calls, notes = read("lesion,sex,truth,pathology,Li (unassisted),Li + AI,Mai,note", rows)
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
