import io
import json
import logging
import threading

import pytest

from idps.service import log_as_json
from idps.service.http_api import create_api
from tests.clips import examination, write_clip
from tests.hospital_network import pixels_of, study_uid, write_image

TOKEN = "0123456789abcdef"


@pytest.fixture
def api(parts):
    def start(**options):
        intake, score = parts(**options)
        client = create_api(intake, TOKEN, threading.Event()).test_client()
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {TOKEN}"
        return client, score

    return start


def post(client, *paths, query=""):
    files = [(io.BytesIO(path.read_bytes()), path.name) for path in paths]
    return client.post(f"/lesions{query}", data={"files": files})


def test_a_study_by_its_uid_in_every_format_and_never_an_outdated_result(api, tmp_path):
    client, score = api(settle=600)
    address = f"/lesions/{study_uid(1)}"
    assert (
        post(client, write_image(tmp_path / "1", 1, 1), query="?complete=true").status_code == 202
    )
    score()
    assert client.get(address).json["lesions"][0]["depth"] == "EP-SM1"
    assert client.get(f"{address}/pdf").data.startswith(b"%PDF")
    assert "EP-SM1" in client.get(f"{address}/html").text
    assert "EP-SM1" in client.get(f"{address}/fhir").json["conclusion"]

    post(client, write_image(tmp_path / "2", 1, 2, "SM2-3"))
    score()
    assert (client.get(address).status_code, client.get(address).json["lesions"]) == (202, [])
    assert client.get(f"{address}/pdf").status_code == 409


def test_a_video_and_a_damaged_image(api, still, tmp_path):
    client, score = api()
    write_clip(tmp_path / "clip.mp4", examination([pixels_of("EP-SM1")], live_frames=4))
    video = post(client, tmp_path / "clip.mp4").location
    (tmp_path / "2.jpg").write_bytes(b"\xff\xd8\xff")
    damaged = post(client, still("1.bmp"), tmp_path / "2.jpg").location
    score()
    assert client.get(video).json["lesions"][0]["frames"][0]["time_s"] is not None
    assert client.get(damaged).json["lesions"][0]["reason_code"] == "unread_files"
    assert "no patient" in client.get(f"{damaged}/fhir").json["error"]


def test_limits_and_wrong_uploads_are_refused_with_the_cause(api, still, tmp_path, out):
    client, _ = api(max_upload_mb=3, max_waiting=1)
    (tmp_path / "a.txt").write_text("text")
    two = [write_image(tmp_path / f"{study}", study, 1) for study in (1, 2)]
    assert post(client, tmp_path / "a.txt").status_code == post(client, *two).status_code == 422
    assert "3 MB" in post(client, *two, *two).json["error"]
    assert post(client, two[0]).status_code == 202
    assert "queue is full" in post(client, two[1]).json["error"]
    assert client.get("/health").json["failing"] == ["queue"]
    assert post(api(min_free_gb=1e9)[0], two[1]).status_code == 507
    assert len(list(out.glob("received/*/*"))) == 1


def test_only_health_needs_no_token_and_nothing_names_a_patient(api, tmp_path, capsys):
    client, score = api()
    with log_as_json():
        post(client, write_image(tmp_path / "Yamada.dcm", 1, 1))
        score()
        logging.getLogger("idps").error("A fault in %s", "Yamada", exc_info=ValueError("Yamada"))
        for path in ("/metrics", "/openapi.json", "/lesions/Yamada", "/other"):
            assert (
                client.get(path, environ_overrides={"HTTP_AUTHORIZATION": "é"}).status_code == 401
            )
    health = client.application.test_client().get("/health")
    log, metrics = capsys.readouterr().err, client.get("/metrics").text
    assert health.json["status"] == "ok" and 'idps_events_total{event="scored"} 1.0' in metrics
    assert [json.loads(line)["event"] for line in log.splitlines()][:2] == ["received", "scored"]
    for secret in ("Yamada", "patient-1", study_uid(1), TOKEN):
        assert secret not in log + metrics + health.text


def test_the_files_of_an_upload_keep_their_order(parts, tmp_path):
    intake, _ = parts()
    client = create_api(intake, TOKEN, threading.Event()).test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {TOKEN}"
    sent = [b"\xff\xd8\xff" + bytes([number]) for number in range(12)]
    answer = client.post("/lesions", data={"files": [(io.BytesIO(b), "a.jpg") for b in sent]})
    assert [file.read_bytes() for file in intake.files(answer.json["id"])] == sent
