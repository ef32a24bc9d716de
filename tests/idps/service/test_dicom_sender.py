import pytest
from pynetdicom import AE, evt

import idps
from idps.corrections import Change, History, Step
from idps.exports import DICOM_CLASSES, render_lesion
from idps.service.dicom_sender import DicomSender
from idps.service.intake import Transfer
from idps.service.options import Peer
from tests.hospital_network import current_calls, write_image


@pytest.fixture
def archive(monkeypatch):
    """Keeps what it is sent, and answers with its `status`."""
    monkeypatch.setattr("pynetdicom._config.STORE_RECV_CHUNKED_DATASET", False)
    entity = AE("PACS")
    entity.status, entity.stored = 0, []
    for sop_class in DICOM_CLASSES.values():
        entity.add_supported_context(sop_class, "1.2.840.10008.1.2")

    def store(event):
        entity.stored.append(event.dataset)
        return entity.status

    server = entity.start_server(("127.0.0.1", 0), False, evt_handlers=[(evt.EVT_C_STORE, store)])
    entity.target = f"PACS@127.0.0.1:{server.server_address[1]}"
    yield entity
    entity.shutdown()


def test_each_version_reaches_the_archive_once_and_replaces_the_last(
    parts, archive, out, tmp_path, monkeypatch
):
    def receive(number, depth):
        transfer = Transfer(intake, "test")
        transfer.add("study", f"{number}.dcm", write_image(tmp_path / "a", 1, number, depth))
        transfer.end(whole=True, wait_s=0)

    def sent():
        while DicomSender(Peer.archive(archive.target), intake).step():
            pass
        return [dataset for dataset in archive.stored if dataset.Modality == "SR"]

    intake, score = parts(send_to=archive.target, keep_days=0)
    receive(1, "EP-SM1")
    score()
    archive.status = 0xA700
    send = intake.queues.next_send()
    assert DicomSender(Peer.archive(archive.target), intake).step()
    assert send and intake.queues.counts()["results_failing"] == 1
    intake.delete_expired()  # It must keep the images of what is not sent.

    archive.status, refused = 0, archive.stored.pop()
    intake, score = parts(send_to=archive.target, keep_days=0)  # a restart
    assert current_calls(sent()) == ["EP-SM1"]
    assert archive.stored[0].SOPInstanceUID == refused.SOPInstanceUID
    receive(1, "EP-SM1")
    score()
    assert len(sent()) == 1

    def too_slowly(*arguments):
        for association in archive.active_associations:
            association.abort()
        return render_lesion(*arguments)

    receive(2, "SM2-3")
    score()
    with monkeypatch.context() as patch:
        patch.setattr("idps.service.dicom_sender.render_lesion", too_slowly)
        assert current_calls(sent()) == ["SM2-3"]

    monkeypatch.setattr("idps.service.scorer.REVIEW_PAUSE_S", 0)
    deep = idps.load_run(out).frames[1]
    History.load(out).add(Step("test", (Change(deep.key, switches={"left_out": True}),)))
    score()
    assert current_calls(sent()) == ["EP-SM1"] and len(sent()) == 3

    intake.delete_expired()
    assert not list(out.glob("received/*")) and score() == {"study": "EP-SM1"}
