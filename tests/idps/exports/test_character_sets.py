import io
import json

import numpy as np
import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import idps
from idps.exports.character_sets import encodable, plain
from idps.exports.dicom import render_dicom
from idps.exports.fhir import render_fhir
from idps.exports.identity import Identity
from idps.exports.patient_study import PatientStudy
from idps.exports.versions import Issue, Version
from idps.inputs.dicom import without_pydicom_warnings
from idps.reports import lesion_summary

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ISSUE = Issue(Version(stamp="a", subject="b", seed="c", issued="2026-01-02T03:04:05+08:00"))
COPIED = ("PatientName", "IssuerOfPatientID", "StudyDescription", "ReferringPhysicianName")
JIS = ["", "ISO 2022 IR 87"]


def header(declared, raw, **tags):
    """The patient and study of a file in which every text attribute has these bytes."""
    dataset, buffer = pydicom.Dataset(), io.BytesIO()
    if declared:
        dataset.SpecificCharacterSet = declared
    known = {"PatientID": "7", "StudyInstanceUID": "1.2.3"} | dict.fromkeys(COPIED, raw) | tags
    for keyword, value in known.items():
        setattr(dataset, keyword, value)
    pydicom.dcmwrite(buffer, dataset, implicit_vr=True)
    return PatientStudy.from_header(pydicom.dcmread(io.BytesIO(buffer.getvalue()), force=True))


@pytest.fixture(scope="module")
def summary():
    model = idps.Analyzer().model
    status, reason = idps.Status.FAILED, "it’s 3–4 µm"
    return lesion_summary(
        idps.LesionResult(lesion="食管", frames=(), model=model, status=status, reason=reason)
    )


def instances(summary, subject):
    with without_pydicom_warnings():
        image = np.zeros((2, 2, 3), np.uint8)
        files = render_dicom(summary, Identity(subject, (), {}), ISSUE, pdf=b"%PDF", image=image)
    return [pydicom.dcmread(io.BytesIO(content)) for content in files.values()]


@pytest.mark.parametrize(
    ("declared", "raw", "shown"),
    [
        (None, "张三".encode("gbk"), None),
        (None, "誠^表".encode("gbk"), None),  # The second byte of 誠 is a backslash.
        (None, "山田^能".encode("shift_jis"), None),
        (None, "山田".encode("iso2022_jp"), None),
        (None, "张三".encode(), None),
        ("ISO_IR 100", "张^三".encode("gbk"), None),
        ("ISO_IR 192", "张三".encode("gbk"), None),
        (JIS, "山田".encode("shift_jis"), None),
        ("ISO_IR 100", "Müller^Þórður".encode("latin-1"), "Müller Þórður"),
        ("GBK", "张三".encode("gbk"), "张三"),
        ("GB18030", "誠^𠮷".encode("gb18030"), "誠 𠮷"),
        ("ISO_IR 13", "ﾔﾏﾀﾞ^ﾀﾛｳ".encode("shift_jis"), "ﾔﾏﾀﾞ ﾀﾛｳ"),
        (JIS, "Yamada=山田^ま".encode("iso2022_jp"), "Yamada / 山田 ま"),
        (["", "ISO 2022 IR 58"], b"Zhang=\x1b$)A" + "张".encode("gb2312"), "Zhang / 张"),
    ],
)
def test_dicom_keeps_the_bytes_and_fhir_shows_only_what_decodes(summary, declared, raw, shown):
    subject = header(declared, raw)
    written = instances(summary, subject)
    for instance in written:
        assert instance.get("SpecificCharacterSet") == declared
        assert {instance.get_item(keyword).value.rstrip(b" ") for keyword in COPIED} == {raw}
        assert instance.SeriesDescription.endswith((": 食管", ": [U+98DF][U+7BA1]"))
    assert any(text in written[0].ImageComments for text in ("It’s 3–4 µm", "It's 3-4 um"))
    patient = json.loads(render_fhir(summary, subject, ISSUE, b"%PDF"))["subject"]
    assert patient.get("display") == shown
    assert ("assigner" in patient["identifier"]) == bool(shown)


def test_ascii_goes_into_utf_8_only_if_the_declared_set_would_lose_text(summary):
    for declared, expected in ((None, "ISO_IR 192"), ("ISO_IR 100", "ISO_IR 192"), ("GBK", "GBK")):
        report = instances(summary, header(declared, b"Doe"))[2]
        assert (report.SpecificCharacterSet, report.PatientName) == (expected, "Doe")
        assert report.SeriesDescription.endswith("食管")


def test_a_manifest_s_name_is_never_garbled(summary):
    listed = PatientStudy.from_manifest({"patient": "7", "patient_name": "张三"})
    latin = header("ISO_IR 100", b"\xd6sophagus", PatientName="").merged(listed, "")
    for instance in instances(summary, latin):
        assert (instance.PatientName, instance.StudyDescription) == ("张三", "Ösophagus")
    with pytest.raises(idps.InputError, match="Leave patient_name"):
        instances(summary, header(None, "胃镜".encode("gbk"), PatientName="").merged(listed, ""))


def test_names_that_cannot_be_decoded_are_compared_by_bytes_or_by_id(summary):
    def merged(first, second):
        return first.merged(second, "differ: {fields}")

    named = header(None, b"", PatientName=b"\xd5\xc5\xc8\xfd")
    assert merged(named, header("GBK", b"", PatientName=b"\xd5\xc5\xc8\xfd")) == named
    assert merged(named, PatientStudy(patient="7", patient_name="张三")) == named
    for other in (
        header(None, b"", PatientName=b"\xf5\xe5\xe8\xfd"),  # The same in Latin-1, but for case.
        PatientStudy(patient_name="张三"),
    ):
        with pytest.raises(idps.InputError, match="differ: patient's name"):
            merged(named, other)
    with pytest.raises(idps.InputError, match="FHIR cannot name the patient"):
        render_fhir(summary, header(None, b"", PatientID="门诊7".encode("gbk")), ISSUE, b"")


@settings(max_examples=40, derandomize=True)
@given(
    st.text("aé°×’–µ²食管病变がﾔ😀", min_size=1),
    st.sampled_from([(), ("ISO_IR 100",), ("ISO_IR 13",), ("GBK",), tuple(JIS)]),
)
def test_idps_s_own_text_is_read_back_as_written(text, character_set):
    dataset, buffer = pydicom.Dataset(), io.BytesIO()
    dataset.SpecificCharacterSet = list(character_set)
    dataset.ImageComments = written = encodable(plain(text), character_set)
    pydicom.dcmwrite(buffer, dataset, implicit_vr=True)
    assert pydicom.dcmread(io.BytesIO(buffer.getvalue()), force=True).ImageComments == written
    raw = pydicom.dcmread(io.BytesIO(buffer.getvalue()), force=True).get_item("ImageComments").value
    assert raw.isascii() or character_set not in ((), tuple(JIS))


def test_a_gbk_name_and_the_lossy_flag_come_through_an_export(hospital):
    name, flag = "张三".encode("gbk"), "LossyImageCompression"
    hospital.dicom("a/1.dcm", SpecificCharacterSet="", PatientName=name, **{flag: "00"})
    hospital.dicom("b/1.dcm", 0, **{flag: "00"})
    hospital.dicom("b/2.dcm", **{flag: "01", f"{flag}Ratio": "12", f"{flag}Method": "ISO_10918_1"})
    hospital.jpeg("c/1.jpg")
    hospital.score({"file": "c", "patient": "8", "accession": "X"})
    hospital.export("dicom")
    a, b, c = (hospital.instances(lesion)[1] for lesion in "abc")
    assert a.get_item("PatientName").value == name and not a.get("SpecificCharacterSet")
    assert [capture[flag].value for capture in (a, b, c)] == ["00", "01", "01"]
    assert (b.LossyImageCompressionRatio, b.LossyImageCompressionMethod) == (12, "ISO_10918_1")
