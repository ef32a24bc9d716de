import json
import re
from dataclasses import replace

import pytest

import idps
from idps.cli import main
from idps.exports import export_dir, versions
from idps.runs import FileIndex
from idps.runs.folder import Folder
from tests.clips import examination, write_clip

ALL = ("pdf", "dicom", "fhir", "graphml")


def command(*arguments):
    with pytest.raises(SystemExit) as raised:
        main(["export", *map(str, arguments)])
    return raised.value.code


def test_the_exit_status_says_whether_all_some_or_none_were_written(hospital, capsys):
    hospital.dicom("a/1.dcm")
    hospital.jpeg("b/1.jpg", 0)
    hospital.score()
    assert command(hospital.out, "--to", "dicom", "--to", "fhir") == 1
    said = capsys.readouterr()
    assert "3 files in" in said.out and "Refused: b (dicom): no patient or study" in said.err
    assert not re.search("Yamada|0074711", said.out + said.err)
    assert len(hospital.files()) == 4
    assert command(hospital.out, "--to", "dicom", "--lesion", "b") == 2
    assert "--manifest" in capsys.readouterr().err
    assert command(hospital.out, "--to", "PDF", "--lesion", "b", "-o", hospital.root / "x") == 0
    assert [path.name for path in (hospital.root / "x/pdf").iterdir()] == ["b.pdf"]
    for wrong in (["--to", "docx"], ["--to", "pdf", "--lesion", "z"], []):
        assert command(hospital.out, *wrong) == 2
    assert command(hospital.out, "--to", "pdf", "-o", hospital.out) == 2
    assert command(hospital.inputs, "--to", "pdf") == 2
    assert not (hospital.inputs / "exports").exists()


def test_outdated_exports_go_in_every_format_and_the_rest_stay(hospital):
    hospital.dicom("a/1.dcm", 0, 2)
    hospital.jpeg("b/1.jpg", 1)
    run = hospital.score()
    hospital.export(*ALL)
    before = hospital.files()
    hospital.correct(run.frames[1], switches={"left_out": True})
    done = hospital.export("pdf", lesions="b")
    assert len(done.removed) == 7
    assert hospital.files() == {n: before[n] for n in ("pdf/b.pdf", "graphml/b-frame-1.graphml")}

    hospital.score(analyzer=idps.Analyzer(field_width_mm=4))
    assert hospital.files() == {}


def test_anonymizing_later_leaves_no_file_with_the_real_id(hospital):
    hospital.jpeg("Smith/1.jpg")
    hospital.score()
    hospital.export("pdf")
    (lesion,) = hospital.score(anonymize=True).lesions
    assert hospital.files() == {}
    assert [path.stem for path in hospital.export("pdf").files] == [lesion.lesion]


@pytest.mark.parametrize("command", ["score", "export"])
def test_exports_of_the_first_release_are_kept_when_their_id_gets_a_code(hospital, command):
    image = hospital.dicom("Smith/1.dcm")
    hospital.score(show_ids=True)
    hospital.export("pdf", "fhir")
    before, store = hospital.files(), hospital.out / "idps-store"
    # As 0.2.0 left it: one history, exports without a label, and no choice of ids.
    (history,) = (store / "versions").iterdir()
    history.rename(store / "exports.json")
    ledger = hospital.exports / "idps-store/written.jsonl"
    lines = [json.loads(line)[:4] for line in ledger.read_text().splitlines() if line]
    ledger.write_text("\n".join(map(json.dumps, lines)))
    index = FileIndex.load(hospital.out)
    replace(index, show_ids=False).save(hospital.out, index)
    image.unlink()

    if command == "score":
        idps.score(None, hospital.out, analyzer=idps.load_run(hospital.out).analyzer())
    else:
        assert "earlier" in hospital.export("pdf").notes[0]
    kept = {path.read_bytes() for path in hospital.out.glob("earlier/exports/*/*")}
    assert (
        len(kept) == 2 and kept == set(before.values()) and "Smith" not in str([*hospital.files()])
    )


def test_users_files_and_other_runs_exports_are_never_touched(hospital):
    hospital.jpeg("a/1.jpg")
    run = hospital.score()
    (hospital.exports / "pdf").mkdir(parents=True)
    (hospital.exports / "pdf/a.pdf").write_bytes(b"mine")
    (first,) = hospital.export("pdf").files
    first.write_bytes(b"signed")
    hospital.correct(run.frames[0], switches={"flatness": 0.5})
    hospital.export("pdf")
    files = hospital.files()
    assert (files["pdf/a.pdf"], files["pdf/a-2.pdf"], len(files)) == (b"mine", b"signed", 3)

    hospital.out = hospital.root / "second"
    hospital.score()
    with pytest.raises(idps.OutputError, match="another run"):
        hospital.export("pdf", folder=hospital.exports)
    assert hospital.files() == files


def test_without_its_picture_a_pdf_says_so_and_nothing_is_filed(hospital, pdf_text):
    frame = hospital.jpeg("a/1.jpg")
    hospital.score({"file": "a", "patient": "1", "accession": "X"})
    frame.unlink()
    done = hospital.export("pdf", "dicom", "fhir")
    assert [refusal.format for refusal in done.refused] == ["dicom", "fhir"]
    assert "could not be read again" in pdf_text(done.files[0])
    hospital.jpeg("a/1.jpg")
    done = hospital.export("pdf", "fhir")
    assert not done.refused and "could not be read again" not in pdf_text(done.files[0])


def test_an_interrupted_export_is_finished_under_the_same_uids(hospital, monkeypatch):
    hospital.dicom("a/1.dcm")
    hospital.score()
    write = Folder.write

    def stop_at_the_report(self, name, *args, **options):
        if name.endswith("report.dcm"):
            (self.path / "dicom/.0123456789ab.tmp").write_bytes(b"half")
            raise KeyboardInterrupt
        write(self, name, *args, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Folder, "write", stop_at_the_report)
        hospital.export("dicom")
    begun = hospital.files()["dicom/a-evidence.dcm"]
    hospital.export("dicom")
    assert len(hospital.files()) == 3 and hospital.files()["dicom/a-evidence.dcm"] == begun
    report, capture, _ = hospital.instances("a")
    assert capture.SOPInstanceUID in str(report) and report.InstanceNumber == 1


def test_no_file_bears_a_uid_that_could_not_be_recorded(hospital, monkeypatch):
    def full(path, **values):
        raise idps.OutputError("the disk is full")

    hospital.dicom("a/1.dcm")
    hospital.score()
    monkeypatch.setattr(versions, "write_stored", full)
    with pytest.raises(idps.OutputError, match="full"):
        hospital.export("dicom")
    assert hospital.files() == {}


def test_a_new_release_issues_a_new_version_since_the_bytes_change(hospital, monkeypatch):
    hospital.dicom("a/1.dcm")
    hospital.score()
    hospital.export("fhir")
    monkeypatch.setattr(export_dir, "__version__", "99")
    hospital.export("fhir")
    assert len(hospital.fhir("a")["extension"]) == 1


def test_another_outcome_never_speaks_of_depth(hospital, other_outcome, pdf_text):
    hospital.dicom("a/1.dcm")
    hospital.score(analyzer=other_outcome)
    hospital.export(*ALL)
    report, fhir = hospital.instances("a")[0], hospital.fhir("a")
    del fhir["presentedForm"]
    files = hospital.files()
    texts = [
        pdf_text(files["pdf/a.pdf"]),
        " ".join(str(element.value) for element in report.iterall() if element.VR != "SQ"),
        str(fhir),
        files["graphml/a-frame-1.graphml"].decode(),
    ]
    for text in texts:
        assert "Fitted on 44 larynges." in text and "“bad”" in text
        assert not re.findall("depth|deep|shallow|invasion|SM[12]|[eo]sophagus(?! 0)", text, re.I)


def test_a_video_is_exported_under_a_code_with_its_times(hospital, pdf_text):
    hospital.inputs.mkdir()
    frames = examination([hospital.pixels(2)], live_frames=6, frozen_frames=20)
    write_clip(hospital.inputs / "Smith.mp4", frames)
    run = hospital.score({"file": "Smith.mp4", "patient": "1", "accession": "X"})
    done = hospital.export(*ALL)
    assert len(done.files) == 6 and not done.refused
    assert all(path.name.startswith(run.shown_id(run.lesions[0])) for path in done.files)
    assert "Frame 1 at 0:00" in pdf_text(done.files[0]) and "Smith" not in pdf_text(done.files[0])


def test_a_new_release_keeps_exports_that_it_cannot_make_again(hospital, monkeypatch):
    frame = hospital.jpeg("a/1.jpg")
    hospital.score({"file": "a", "patient": "1", "accession": "X"})
    hospital.export("pdf", "fhir")
    before = hospital.files()
    frame.unlink()
    monkeypatch.setattr(export_dir, "__version__", "99")
    assert len(hospital.export("pdf", "fhir").refused) == 1
    assert hospital.files() == before


def test_a_library_s_error_does_not_repeat_the_patient(hospital, monkeypatch, caplog):
    def reject(summary, subject, *_):
        raise ValueError(subject.patient_name)

    hospital.dicom("a/1.dcm")
    hospital.score()
    monkeypatch.setattr("idps.exports.fhir.render_fhir", reject)
    with caplog.at_level("INFO", "idps"), pytest.raises(idps.InputError) as raised:
        hospital.export("fhir")
    assert "ValueError" in caplog.text and "Yamada" not in f"{raised.value}{caplog.text}"


def test_the_last_card_s_files_leave_the_outbox_for_its_earlier_results(hospital):
    outbox = hospital.root / "outbox"
    hospital.dicom("100/1.dcm")
    hospital.score()
    (sent,) = hospital.export("fhir", folder=outbox).files
    first = sent.read_bytes()
    hospital.dicom("100/1.dcm", 0, PatientID="another")
    earlier = hospital.score(drop_missing=True).earlier
    hospital.export("fhir", folder=outbox)
    assert not sent.exists() and first == (earlier / "exports/fhir/100.json").read_bytes()


def test_lesions_in_memory_give_pdf_and_graphml_and_replace_no_file(hospital, pdf_text):
    analyzer, folder = idps.Analyzer(), hospital.root / "outbox"
    lesion = analyzer.analyze_lesion([hospital.pixels(2)], lesion="病例/7")
    done = idps.export(lesion, "pdf,graphml", folder=folder)
    assert [path.name for path in done.files] == ["病例_7.pdf", "病例_7-frame-1.graphml"]
    assert lesion.call in pdf_text(done.files[0])
    before, other = done.files[0].read_bytes(), replace(lesion, probability=0.77)
    again = idps.export([lesion, other], "pdf", folder=folder)
    assert again.files == done.files[:1] and "exists" in again.refused[0].reason
    assert done.files[0].read_bytes() == before
    for given, to, options, cause in (
        (lesion, "dicom", {"folder": folder}, "only from a scored folder"),
        (lesion, "pdf", {}, "give `folder`"),
        (lesion.frames[0], "pdf", {"folder": folder}, "LesionResults"),
    ):
        with pytest.raises(idps.UsageError, match=cause):
            idps.export(given, to, **options)
