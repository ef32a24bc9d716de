import csv
import io
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image
from pypdf import PdfReader

import idps
from idps.core.bundle import DEPTH, Bundle
from idps.corrections import Change, History, Step
from tests.clips import write_dicom

PATIENT = {
    "SpecificCharacterSet": ["", "ISO 2022 IR 87"],
    "PatientName": "Yamada^Tarou=山田^太郎=やまだ^たろう",
    "PatientID": "0074711",
    "PatientBirthDate": "19500203",
    "PatientSex": "M",
    "StudyInstanceUID": "1.2.826.0.1.3680043.8.498.1",
    "SeriesInstanceUID": "1.2.826.0.1.3680043.8.498.1.1",
    "StudyDate": "20240517",
    "StudyTime": "101500",
    "StudyID": "7",
    "AccessionNumber": "A-100",
}


class Hospital:
    """Files to score, the run of them, and its exports."""

    def __init__(self, root, put_frame):
        self.root, self.inputs, self.out = root, root / "in", root / "out"
        self.exports, self._put_frame = self.out / "exports", put_frame

    def jpeg(self, name, number=2, **options):
        return self._put_frame(f"in/{name}", number, **options)

    def pixels(self, number):
        return np.array(Image.open(self._put_frame("spare/frame.jpg", number)))

    def dicom(self, name, *numbers, **tags):
        path = self.inputs / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if numbers[1:]:
            tags["SOPClassUID"] = pydicom.uid.MultiFrameTrueColorSecondaryCaptureImageStorage
        return write_dicom(path, [self.pixels(n) for n in numbers or [2]], **PATIENT | tags)

    def score(self, *rows, **options):
        if rows:
            options["manifest"] = self.inputs / "manifest.csv"
            with options["manifest"].open("w", encoding="utf-8", newline="") as file:
                writer = csv.DictWriter(file, list({name: 0 for row in rows for name in row}))
                writer.writeheader()
                writer.writerows(rows)
        return idps.score(self.inputs, self.out, reports=False, workers=1, **options)

    def correct(self, frame, **change):
        History.load(self.out).add(Step("test", (Change(frame.key, **change),)))

    def export(self, *formats, **options):
        return idps.export(self.out, formats, workers=1, **options)

    def files(self):
        paths = (path for path in self.exports.glob("*/*") if path.parent.name != "idps-store")
        return {path.relative_to(self.exports).as_posix(): path.read_bytes() for path in paths}

    def instances(self, lesion):
        parts = ("report", "evidence", "pdf")
        return [pydicom.dcmread(self.exports / f"dicom/{lesion}-{part}.dcm") for part in parts]

    def fhir(self, lesion):
        return json.loads((self.exports / f"fhir/{lesion}.json").read_bytes())


@pytest.fixture
def hospital(tmp_path, put_frame):
    return Hospital(tmp_path, put_frame)


@pytest.fixture(scope="session")
def pdf_text():
    def read(source):
        reader = PdfReader(source if isinstance(source, Path) else io.BytesIO(source))
        return " ".join(" ".join(page.extract_text() for page in reader.pages).split())

    return read


@pytest.fixture(scope="session")
def program():
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not installed")


@pytest.fixture(scope="session")
def other_outcome():
    """The shipped trees under the name of another question."""
    bundle = Bundle.load()
    stored = json.loads(bundle.files[DEPTH])
    stored["specification"]["outcome"] = {"negative": "良性", "positive": "bad", "name": "组织学"}
    stored["specification"]["fitted_on"] = "Fitted on 44 larynges."
    return idps.Analyzer(
        replace(bundle, files={**bundle.files, DEPTH: json.dumps(stored).encode()})
    )
