import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import Dataset

from idps import InputError
from idps.exports.patient_study import PatientStudy


@pytest.mark.parametrize(
    "typed",
    ["1950-02-23", "19500223", "1950/2/23", "1950年2月23日", "1950-02-23 00:00:00", "23.02.1950",
     "2/23/1950", " 1950.02.23 "],
)  # fmt: skip
def test_dates_as_people_type_them(typed):
    assert PatientStudy.from_manifest({"birth_date": typed}).birth_date == "19500223"


@given(st.dates(), st.sampled_from(["{y:04}-{m}-{d}", "{d}/{m}/{y:04}", "{m}/{d}/{y:04}"]))
def test_a_date_is_read_rightly_or_refused(day, form):
    typed = form.format(y=day.year, m=day.month, d=day.day)
    if "/" in form and day.month != day.day <= 12:
        with pytest.raises(InputError, match="day or the month first"):
            PatientStudy.from_manifest({"study_date": typed})
    else:
        read = PatientStudy.from_manifest({"study_date": typed}).study_date
        assert read == day.isoformat().replace("-", "")


@pytest.mark.parametrize(
    ("column", "typed"),
    [
        ("birth_date", "1950-02-30"),
        ("study_date", "45123"),
        ("study_uid", "1.2.840.007"),
        ("study_uid", "1.2284E+25"),
        ("sex", "1950"),
        ("patient", "12\\34"),
        ("patient_name", "Doe\nJane"),
        ("accession", "12345678901234567"),
    ],
)
def test_a_bad_cell_is_refused_by_its_column_and_never_quoted(column, typed):
    with pytest.raises(InputError, match=column) as raised:
        PatientStudy.from_manifest({column: typed})
    assert typed not in str(raised.value)


@pytest.mark.parametrize(
    "typed", ["山田 太郎", "山田太郎", "山田　太郎", "tarou yamada", "YAMADA, Tarou"]
)
def test_a_name_agrees_in_any_of_its_scripts_and_orders(typed):
    tagged = PatientStudy(patient_name="Yamada^Tarou=山田^太郎")
    assert tagged.merged(PatientStudy.from_manifest({"patient_name": typed}), "they") == tagged


def test_a_disagreement_names_the_fields_and_no_value():
    first = PatientStudy(patient="007", patient_name="Doe^Jane", study_time="10")
    second = PatientStudy(patient="7", patient_name="Doe^John", study_time="11")
    with pytest.raises(InputError, match=r"^they disagree on: patient id, patient's name$"):
        first.merged(second, "they disagree on: {fields}")
    assert "007" not in repr(first)


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_a_header_s_old_fashioned_values_are_mended_or_dropped():
    header = Dataset()
    header.update(
        {"PatientBirthDate": "1950.02.03", "StudyDate": "00000000", "StudyTime": "10:15:00"}
    )
    header.update({"PatientSex": "U", "PatientName": "^^^"})
    assert PatientStudy.from_header(header) == PatientStudy(
        birth_date="19500203", study_time="101500"
    )


@pytest.mark.parametrize("text", ["4 March 2026", "04-MAR-2026"])
def test_a_month_may_be_named(text):
    assert PatientStudy.from_manifest({"study_date": text}).study_date == "20260304"
