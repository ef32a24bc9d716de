import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import idps
from idps.errors import BusyError
from idps.service import ServiceOptions, open_service
from tests.hospital_network import STORESCU, run_with_kills, shipped_analyzer

MANUAL = (Path(__file__).parents[3] / "docs/service.md").read_text("utf-8")
NO_PROXY = os.environ | {"no_proxy": "*", "NO_PROXY": "*"}


@pytest.fixture
def serve(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("idps.batch.refresher.QUIET_S", 3600)

    def start(analyzer=None, **options):
        options = ServiceOptions(out=Path("results"), port=0, min_free_gb=0, workers=1, **options)
        return open_service(options, analyzer or shipped_analyzer())

    return start


def test_the_manual_s_curl_example_and_schemathesis(serve, still, need, tmp_path):
    need("curl", "bash")
    still("1.jpg"), still("2.jpg", "SM2-3")
    (example,) = (text for text in re.findall(r"```sh\n(.*?)```", MANUAL, re.S) if "curl" in text)
    with serve() as ports:
        example = example.replace(":8080", f":{ports['port']}")
        subprocess.run(["bash", "-ec", example], check=True, env=NO_PROXY)
        assert '"depth":"SM2-3"' in Path("result.json").read_text()
        assert Path("report.pdf").read_bytes().startswith(b"%PDF")
        with pytest.raises(BusyError), serve():
            pass

        pytest.importorskip("schemathesis")
        token = Path("results/idps-store/service-token").read_text()
        command = [sys.executable, "-m", "schemathesis.cli", "run", "-n", "5", "--seed", "1"]
        command += ["-H", f"Authorization: Bearer {token}", "--generation-database", "none"]
        command += ["--request-timeout", "120", "--suppress-health-check", "all"]  # on a busy CPU
        # Random bytes fit the description of an upload, but are no image.
        command += ["--exclude-checks", "positive_data_acceptance", "--phases", "coverage,fuzzing"]
        command += [f"http://127.0.0.1:{ports['port']}/openapi.json"]
        done = subprocess.run(command, capture_output=True, text=True, env=NO_PROXY, timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr
    assert "SM2-3" in Path("results/lesions.csv").read_text("utf-8")
    with pytest.raises(idps.UsageError, match="another model"), serve(idps.Analyzer(zoom=2)):
        pass


def test_https_answers_while_another_client_is_silent(serve, need):
    need("openssl", "curl")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=idps"
    request += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(["openssl", *request.split()], check=True, capture_output=True)

    def health(scheme):
        address = f"{scheme}://127.0.0.1:{ports['port']}/health"
        command = ["curl", "-m", "20", "--cacert", "cert.pem", address]
        answer = subprocess.run(command, capture_output=True, text=True, env=NO_PROXY)
        assert answer.returncode != 28, "curl timed out"
        return answer.stdout

    with (
        serve(tls_cert=Path("cert.pem"), tls_key=Path("key.pem")) as ports,
        socket.create_connection(("127.0.0.1", ports["port"])),
    ):
        assert not any("status" in health("http") for _ in range(13))
        assert '"status":"ok"' in health("https")
    with pytest.raises(idps.UsageError, match="PEM"), serve(tls_cert=Path("cert.pem")):
        pass


def test_every_study_has_one_right_result_after_a_kill_and_an_outage(tmp_path, need):
    need("Orthanc", STORESCU)
    faults, _ = run_with_kills(tmp_path, studies=4, senders=2, kills=1)
    assert not faults
