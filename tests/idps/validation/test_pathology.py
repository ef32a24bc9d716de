import pytest

from fitting import Outcome
from idps.errors import InputError, UsageError
from idps.validation.pathology import NO_RESULT, POSITIVE_MARGIN, OutcomeColumn, read_pathology


def findings(path, question=None):
    rows = read_pathology(path, question or OutcomeColumn()).rows
    return [(finding.name, finding.positive, finding.wider) for _, finding in rows]


def test_depths_become_findings_or_exclusions(sheet):
    depths = ["EP", "M3", "T1a", "SM3", "T2", "LGIN", "", "n/a"]
    assert findings(sheet("Lesion ID,浸润深度", enumerate(depths))) == [
        ("EP-LPM", False, False),
        ("MM-SM1", False, True),
        ("EP-SM1", False, None),
        ("SM2-3", True, True),
        ("T2 or deeper", None, None),
        ("not a cancer", None, None),
        *[(NO_RESULT, None, None)] * 2,
    ]


def test_a_shallow_depth_at_a_positive_vertical_margin_is_not_a_truth(sheet):
    uncertain = [
        "SM1, VM1",
        "pT1a-MM, HM0, pVM1, ly0",
        "SM1 HM0 VM1",
        "MM, VM(+)",
        "SM1, deep margin positive",
        "侵及黏膜肌层，水平及垂直切缘阳性",
        "SM1, 垂直断端陽性",
        "SM1，基底切缘(+)",
        "SM1, VM1 ly0",
    ]
    shallow = ["SM1, VM0", "MM, HM1, VM0", "MM, VMX", "MM, VM(-)", "侵及黏膜肌层，水平切缘阳性"]
    found = findings(sheet("lesion,depth", enumerate([*uncertain, *shallow, "SM2, VM1"])))
    assert [name for name, *_ in found] == (
        [POSITIVE_MARGIN] * len(uncertain) + ["MM-SM1"] * len(shallow) + ["SM2-3"]
    )
    rows = [("a", "MM", "阳性", "0"), ("b", "MM", "", "1"), ("c", "MM", "未见癌", "1.5 mm")]
    path = sheet("lesion,depth,垂直切缘,VM", rows)
    assert [positive for _, positive, _ in findings(path)] == [None, None, False]
    ignored = read_pathology(path, OutcomeColumn(), None, {"VM": "ignore"})
    assert [finding.positive for _, finding in ignored.rows] == [None, False, False]


def test_neighbouring_columns_are_heard(sheet):
    rows = [
        ("a", "SM", "T1b", "SCC", "350"),
        ("b", "SM", "", "SCC", "200"),
        ("c", "", "", "LGIN", ""),
        ("d", "", "", "SCC", ""),
        ("e", "MM", "pT1a", "SCC", "0"),
    ]
    found = findings(sheet("lesion,depth,pT,histology,SM depth (µm)", rows))
    assert [name for name, *_ in found] == ["SM2-3", "MM-SM1", "not a cancer", NO_RESULT, "MM-SM1"]
    with pytest.raises(InputError, match="contradicts"):
        findings(sheet("lesion,depth,pT", [("a", "SM2", "T1a")]))


def test_idps_s_own_table_is_pathology_only_once_its_depths_are_replaced(sheet):
    header = "lesion,frames_used,depth,call,pathology"
    with pytest.raises(InputError, match="own call"):
        findings(sheet(header, [("a", 1, "EP-SM1", "EP-SM1", "SCC")]))
    assert findings(sheet(header, [("a", 1, "SM2", "EP-SM1", "SCC")])) == [("SM2-3", True, True)]


def test_every_unclear_depth_is_named_at_once(sheet):
    path = sheet("lesion,depth", enumerate(["T1b", "EP", "SM", "T1b", "SM1 300um"]))
    with pytest.raises(InputError) as error:
        findings(path)
    for part in ("row 2, row 5: 'T1b' does not say", "row 4: 'SM'", "row 6: 'SM1 300um' contra"):
        assert part in str(error.value)


def test_another_outcome_takes_no_third_value_unasked(sheet):
    path = sheet("lesion,Result", enumerate(["Malignant", "benign", "BENIGN", "malignnt", "NA"]))
    with pytest.raises(InputError, match="row 5: 'malignnt' is neither"):
        findings(path, OutcomeColumn.of("result", "malignant", ()))
    with pytest.raises(InputError, match=r"No row .* 'cancer'.* holds 'benign'"):
        findings(path, OutcomeColumn.of("result", "cancer", ()))
    pathology = read_pathology(path, OutcomeColumn.of("result", ["malignant", "malignnt"], ()))
    assert pathology.outcome == Outcome("benign", "Malignant or malignnt", "Result")
    assert [finding.positive for _, finding in pathology.rows] == [True, False, False, True, None]


def test_questions_that_make_no_sense():
    for arguments in (("x", (), ()), (None, "y", ()), (None, (), "n"), ("x", "y", "Y")):
        with pytest.raises(UsageError):
            OutcomeColumn.of(*arguments)
    assert OutcomeColumn.of("Depth", "sm2-3", ()) == OutcomeColumn()


def test_a_patient_id_that_excel_rounded_is_refused(sheet):
    with pytest.raises(InputError, match="row 2: Excel has rounded"):
        findings(sheet("patient,depth", [("1.23457E+11", "EP")]))


def test_no_column_overrules_another(sheet):
    header = "lesion,depth,pT,pathology"
    rows = [("a", "EP", "", "LGIN"), ("b", "SM", "", "SCC pT1b-SM2"), ("c", "", "T1b", "SM1")]
    assert [name for name, *_ in findings(sheet(header, rows))] == [
        "not a cancer",
        "SM2-3",
        "MM-SM1",
    ]
    with pytest.raises(
        InputError,
        match=r"(?s)row 2: 'MM' under 'depth' contradicts.*row 3: 'T1b' under 'pT' does not say",
    ):
        findings(sheet(header, [("a", "MM", "", "SM2"), ("b", "", "T1b", "SCC")]))


@pytest.mark.parametrize(
    ("header", "ids", "patients"),
    [("Case No.", "778", "778"), ("ID", "123", ["", "", ""]), ("姓名", "王李张", "王李张")],
)
def test_patients_under_other_headers(sheet, header, ids, patients):
    path = sheet(f"{header},lesion,depth", zip(ids, "abc", ["EP"] * 3, strict=True))
    assert [row.patient for row, _ in read_pathology(path, OutcomeColumn()).rows] == list(patients)


def test_whole_numbers_may_have_a_point(sheet):
    path = sheet("lesion,recurred", enumerate(["1.0", "0.0", "", "0"]))
    found = findings(path, OutcomeColumn.of("recurred", "1", ()))
    assert [positive for _, positive, _ in found] == [True, False, None, False]


@pytest.mark.parametrize(
    ("header", "deep", "shallow"),
    [
        ("SM depth (mm)", "0.45", "0.15"),
        ("SM depth", "450", "0,15"),
        ("DOI (mm)", "0.45", "0.15"),
        ("垂直浸潤距離", "450", "150"),
        ("thickness of invasion (mm)", "0.45", "0.15"),
        ("µm", "450", "150"),
        ("Submucosal invasion distance [microns]", ">200", "200"),
        ("invasion_depth_um", "1,200", "150"),
        ("SM depth (µm)", "0.45 mm", "150um"),
        ("SM浸潤距離（ｍｍ）", "０．４５", "0.2"),
        ("黏膜下层浸润深度/微米", "约450", "100"),
        ("距黏膜肌层距离(cm)", "0.045", "0.01"),
        ("术后浸润深度", "SM2", "pT1b-SM1"),
        ("Final histology", "SCC, pT1b-SM2, ly0", "SCC, SM 150um"),
    ],
)
def test_any_column_that_states_a_depth_is_checked_and_settles_t1b(sheet, header, deep, shallow):
    header = f"lesion,depth,{header}"
    rows = [("a", "T1b", deep), ("b", "SM", shallow), ("c", "", deep), ("d", "MM", "-")]
    assert [found[1] for found in findings(sheet(header, rows))] == [True, False, True, False]
    rows = [("a", "SM1", deep), ("b", "SM2", shallow), ("c", "MM", deep)]
    with pytest.raises(InputError, match=r"(?s)row 2.*contradicts.*row 3.*row 4"):
        findings(sheet(header, rows))


@pytest.mark.parametrize(
    ("header", "text"),
    [
        ("病理诊断", "（距门齿28cm）鳞状细胞癌，侵及黏膜下层（SM2），周围黏膜糜烂"),
        ("病理診断", "SM1 (450µm)"),
        ("备注", "复核：黏膜下浸润450μm"),
        ("remarks", "invasion depth 0.45 mm"),
        ("diagnosis", "SCC, pT1b-SM2"),
        ("T", "T1a"),
    ],
)
def test_a_depth_within_free_text_may_contradict(sheet, header, text):
    with pytest.raises(InputError, match="contradicts"):
        findings(sheet(f"lesion,depth,{header}", [("a", "SM1", text)]))


def test_estimates_and_other_findings_are_not_the_depth(sheet):
    others = "术前浸润深度,EUS depth,lymphovascular invasion,size (mm),深部断端(µm),SM invasion"
    row = ("a", "SM1", "鳞癌伴高级别上皮内瘤变，固有肌层未见癌", "SM2", "MP", 1, 4, 900, "1")
    pathology = read_pathology(sheet(f"lesion,深達度,病理,{others}", [row]), OutcomeColumn())
    assert pathology.rows[0][1].name == "MM-SM1"
    assert pathology.columns == {"lesion": "lesion", "深達度": "depth", "病理": "depth"}
    assert set(pathology.passed_over) == set(others.split(","))


@pytest.mark.parametrize("header", ["浸润深度(1=EP 2=MM)", "depth (ep/mm/sm2)", "MM invasion"])
def test_codes_are_never_read_as_millimetres(sheet, header):
    with pytest.raises(InputError, match="row 2"):
        findings(sheet(f"lesion,{header}", [("a", 1)]))


def test_the_main_column_is_the_one_that_holds_depths(sheet):
    path = sheet("lesion,Stage,病理类型,术后病理", [("a", "IA", "鳞癌", "SM2")])
    assert findings(path) == [("SM2-3", True, True)]


def test_a_row_of_units_gives_the_unit(sheet):
    rows = [("", "", "mm"), ("a", "SM", "1"), ("b", "SM", "1.5E-01")]
    assert [found[1] for found in findings(sheet("lesion,depth,SM depth", rows))] == [True, False]


def test_other_depths_and_ignored_remarks_contradict_nothing(sheet):
    header = "lesion,depth,SM fibrosis,insertion depth (cm),cStage,depth (NBI),EUS,note,first read"
    row = ("a", "SM1", "F1", 30, "T2N0", "SM2", "SM depth 1 mm", "EUS: depth 2 mm", "pT1b-SM2")
    read = read_pathology(sheet(header, [row]), OutcomeColumn(), None, {"first read": "ignore"})
    assert read.rows[0][1].name == "MM-SM1"
