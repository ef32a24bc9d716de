from types import SimpleNamespace

import numpy as np
import pytest

from idps.validation.characteristics import Codes, characteristics_of
from idps.validation.pathology import DEPTH, Diagnosis


def shown(header, texts, patients=range(12)):
    """What a column of twelve lesions puts in the table, if anything."""
    cases = [
        SimpleNamespace(further={header: text}, centre="", finding=Diagnosis("EP-LPM"))
        for text in (texts * 12)[:12]
    ]
    sheet = SimpleNamespace(passed_over=[header])
    cohort = SimpleNamespace(
        cases=cases, patients=np.array(patients), outcome=DEPTH, pathology=sheet
    )
    first, *pathology = characteristics_of(cohort, {}, Codes())
    return first.summary(np.ones(12, bool)) if pathology else None


@pytest.mark.parametrize(
    ("header", "texts"),
    [
        ("内镜医师", ["王", "李"]),
        ("Endoscopist", ["Li", "Sato"]),
        ("出生日期", ["1950-01-02"]),
        ("病理号", [str(n) for n in range(101, 113)]),
        ("contact", [f"1380000{n:04}" for n in range(12)]),
        ("histology", [f"SCC, seen by Li on day {n}" for n in range(12)]),
        ("Sato", ["SM2", "MM"]),
    ],
)
def test_a_column_that_may_identify_is_passed_over(header, texts):
    assert shown(header, texts) is None


@pytest.mark.parametrize(
    ("header", "texts"),
    [("Site", ["Wuhan", "Osaka"]), ("location", ["East Hospital", "西院"]), ("组", ["王", "李"])],
)
def test_text_under_an_unknown_header_becomes_codes(header, texts):
    assert shown(header, texts)["counts"] == {"V01": 6, "V02": 6}


def test_a_value_must_be_shared_by_patients_not_by_lesions():
    assert shown("location", ["Mt"], patients=[0, 1] * 6) is None


def test_spellings_are_merged_and_units_are_never_mixed():
    assert shown("sex", ["M", "ｍ ", "F", "n/a"]) == {"missing": 3, "counts": {"M": 6, "F": 3}}
    sizes = [f"{n} mm" for n in range(10, 21)]
    assert shown("size", [*sizes, ""]) == {"missing": 1, "quartiles": [12.5, 15, 17.5]}
    assert shown("size", [*sizes, "2 cm"]) is None
