"""`idps serve` as a process between real DICOM systems on loopback, for tests and benchmarks."""

import io
import json
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import time
import urllib.error
import urllib.request
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache

import numpy as np
import psutil
import pydicom
import pytest

import idps
from idps.simulator import Scene, simulate
from tests.clips import write_dicom

# DCMTK's. pynetdicom installs a script of the same name.
_FOLDERS = [each for each in os.get_exec_path() if each != sysconfig.get_path("scripts")]
STORESCU = shutil.which("storescu", path=os.pathsep.join(_FOLDERS)) or "storescu of DCMTK"
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@cache
def shipped_analyzer():
    return idps.Analyzer()


@cache
def pixels_of(depth):
    """A simulated frame that the shipped model gives this depth, whichever model that is."""
    scene = Scene(worst="B1", artefacts=0)
    if depth == "SM2-3":
        scene = Scene(worst="B3", nodular=True, artefacts=0)
    drawn = (simulate(seed, scene, size=(640, 560)).picture for seed in range(40))
    return next(p for p in drawn if shipped_analyzer().analyze_lesion([p]).depth == depth)


def write_image(path, study, number, depth="EP-SM1"):
    """Save image `number` of a study as DICOM. No two have the same pixels."""
    pixels = pixels_of(depth).copy()
    pixels[280, 300:332, 2] ^= np.unpackbits(np.array([study, number], np.uint16).view(np.uint8))
    path.parent.mkdir(parents=True, exist_ok=True)
    uid = study_uid(study)
    return write_dicom(
        path,
        [pixels],
        PatientName="Yamada^Tarou",
        PatientID=f"patient-{study}",
        StudyInstanceUID=uid,
        SeriesInstanceUID=f"{uid}.1",
        SOPInstanceUID=f"{uid}.1.{number}",
    )


def study_uid(study):
    return f"2.25.{7000 + study}"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return result


def fetch(port, path, body=None, **headers):
    """Return the status, and the body as JSON or bytes."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    request = urllib.request.Request(f"http://127.0.0.1:{port}/{path}", body, headers)
    try:
        response = _OPENER.open(request, timeout=120)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        content, is_json = response.read(), "json" in response.headers.get("Content-Type", "")
        return response.status, json.loads(content) if is_json else content


class Program:
    """A process that can be killed and started again."""

    process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


class Orthanc(Program):
    """An Orthanc that serves only this machine. It has a DICOM port if it is to `receive`."""

    def __init__(self, folder, *, receive=False, idps_port=104):
        self.port, self.dicom_port = free_port(), free_port()
        self._settings, self._name = folder / "orthanc.json", f"idps-test-{self.port}"
        settings = {
            "Name": self._name,
            "HttpPort": self.port,
            "HttpBindAddresses": ["127.0.0.1"],
            "RemoteAccessAllowed": False,  # for releases that cannot bind to one address
            "AuthenticationEnabled": False,
            "HttpThreadsCount": 2,
            "DicomServerEnabled": receive,
            "DicomPort": self.dicom_port,
            "DicomAet": "ORTHANC",
            # Its DICOM port cannot be bound to one address, so it checks the caller's.
            "DicomModalities": {"idps": ["IDPS", "127.0.0.1", idps_port]},
            "DicomCheckModalityHost": True,
            "DicomAlwaysAllowEcho": False,
            "DicomAlwaysAllowStore": False,
            "StorageDirectory": str(folder),
            "IndexDirectory": str(folder),
        }
        folder.mkdir(parents=True, exist_ok=True)
        self._settings.write_text(json.dumps(settings))

    def start(self):
        def system():
            assert self.process.poll() is None
            with suppress(OSError):
                return self.ask("system")

        self.process = subprocess.Popen(["Orthanc", self._settings], stderr=subprocess.DEVNULL)
        assert wait_for(system)["Name"] == self._name
        return self

    def ask(self, path, body=None):
        status, content = fetch(self.port, path, body, Content_Type="application/octet-stream")
        if status != 200:
            raise OSError(f"Orthanc answered {status}")
        return content


class Service(Program):
    """`idps serve` with an HTTP port. Its log is a file beside its output folder."""

    def __init__(self, out, *options):
        self.out, self.port, self.log = out, free_port(), out.with_suffix(".log")
        self._options = ["-o", out, "--port", self.port, "--min-free-gb", 0, *options]

    def start(self):
        def is_up():
            assert self.process.poll() is None, self.log.read_text()
            with suppress(OSError):
                return self.health()

        with self.log.open("ab") as log:
            command = [sys.executable, "-m", "idps", "serve", *map(str, self._options)]
            self.process = subprocess.Popen(command, stderr=log)
        wait_for(is_up)
        return self

    def health(self):
        return fetch(self.port, "health")[1]

    def is_idle(self):
        health = self.health()
        return not (health["studies_waiting"] or health["results_waiting"])

    def events(self, name):
        lines = map(json.loads, self.log.read_text().split("\n")[:-1])
        return [line for line in lines if line["event"] == name]


def storescu(title, port, files):
    command = [STORESCU, "-R", "-aet", title, "-aec", "IDPS", "127.0.0.1", str(port), *files]
    return subprocess.run(command, capture_output=True, timeout=300).returncode == 0


def run_with_kills(root, *, studies, senders, kills, frames=2, patience_s=180):
    """Send studies through a service that is killed, to an archive that is down at first.

    One sender is an Orthanc, and the others are storescu. Each sends a study again until that
    succeeds. In every second study, only the last image is deep. The kills are spread over the
    first 60% of the studies, and the archive starts halfway through them.

    Returns:
        What is wrong, and the service's memory in MB by the count of studies scored.
    """
    files = [
        [
            write_image(
                root / f"in/{n}/{i}.dcm", n, i, "SM2-3" if n % 2 and i == frames else "EP-SM1"
            )
            for i in range(1, frames + 1)
        ]
        for n in range(studies)
    ]
    port, memory, stopped = free_port(), {}, []
    with ExitStack() as stack:
        source = stack.enter_context(Orthanc(root / "source", idps_port=port)).start()
        archive = stack.enter_context(Orthanc(root / "archive", receive=True))
        options = ["--dicom-port", port, "--caller", "ORTHANC", "--caller", "SCOPE@127.0.0.1"]
        options += ["--send-to", f"ORTHANC@127.0.0.1:{archive.dicom_port}", "--settle", 0.5]
        service = stack.enter_context(Service(root / "out", *options)).start()

        def send_one(sender, study):
            if sender:
                return storescu("SCOPE", port, files[study])
            ids = [source.ask("instances", path.read_bytes())["ID"] for path in files[study]]
            with suppress(OSError):
                return source.ask("modalities/idps/store", json.dumps(ids).encode())

        def send(sender):
            for study in range(sender, studies, senders):
                # Stay near the scoring, so that the kills meet open transfers too.
                wait_for(lambda n=study: stopped or n < scored() + 2 * senders, patience_s)
                while not (stopped or send_one(sender, study)):
                    time.sleep(0.5)

        def scored():
            return len(list((root / "out").glob("reports/*.html")))

        def reached(count):
            process = psutil.Process(service.process.pid)
            memory[done := scored()] = process.memory_info().rss / 2**20
            return done >= count

        pool = stack.enter_context(ThreadPoolExecutor(senders))
        stack.callback(stopped.append, True)
        sending = [pool.submit(send, sender) for sender in range(senders)]
        for kill in range(1, kills + 1):
            wait_for(lambda k=kill: reached(max(1, 0.6 * studies * k // kills)), patience_s)
            wait_for(lambda: service.events("archive_failing"), patience_s)
            service.kill()
            if kill == (kills + 1) // 2:
                archive.start()
            service.start()
        wait_for(lambda: reached(studies), patience_s)
        for each in sending:
            each.result()
        wait_for(service.is_idle, patience_s)
        service.process.terminate()
        assert service.process.wait(120) == 0
        assert service.events("stopped")
        assert "Yamada" not in service.log.read_text() and "patient-" not in service.log.read_text()
        return _faults(root, archive), memory


def _faults(root, archive):
    """Compare the archive's current reports and the service's run with `idps.score`."""
    plain = idps.score(root / "in", root / "plain", analyzer=shipped_analyzer(), reports=False)
    run, served, reports = idps.load_run(root / "out"), defaultdict(list), defaultdict(list)
    for lesion in run.lesions:
        served[run.study_of(lesion)["study_uid"]].append((lesion.depth, lesion.probability))
    for series in archive.ask("series?expand"):
        for instance in series["Instances"] * (series["MainDicomTags"]["Modality"] == "SR"):
            report = pydicom.dcmread(io.BytesIO(archive.ask(f"instances/{instance}/file")))
            reports[report.StudyInstanceUID].append(report)
    faults = []
    for lesion in plain.lesions:
        study = plain.study_of(lesion)["study_uid"]
        if served[study] != [(lesion.depth, pytest.approx(lesion.probability))]:
            faults.append(f"{study}: the run has {served[study]}, not {lesion.depth}")
        if (calls := current_calls(reports[study])) != [lesion.depth]:
            faults.append(f"{study}: the archive has {calls}, not {lesion.depth}")
        if len(reports[study]) > 1 and len({call_of(each) for each in reports[study]}) == 1:
            faults.append(f"{study}: one result was sent under several UIDs")
    return faults


def current_calls(reports):
    """The calls of those structured reports that no other replaces."""
    replaced = {
        element.value
        for report in reports
        for study in report.get("PredecessorDocumentsSequence", ())
        for element in study.iterall()
        if element.keyword == "ReferencedSOPInstanceUID"
    }
    return [call_of(report) for report in reports if report.SOPInstanceUID not in replaced]


def call_of(report):
    codes = (e.value for e in report.iterall() if e.keyword == "CodeValue")
    return next(code for code in codes if code in ("EP-SM1", "SM2-3", "no_call"))
