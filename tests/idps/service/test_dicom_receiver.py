from contextlib import ExitStack

import pydicom
import pytest
from pynetdicom import AE

from idps.errors import UsageError
from idps.service.dicom_receiver import VERIFICATION, receive_dicom
from tests.hospital_network import wait_for, write_image


@pytest.fixture
def listen(parts, tmp_path):
    with ExitStack() as stack:

        def start(**options):
            callers = ["SCOPE", "FAR@127.0.0.2"]
            intake, score = parts(dicom_port=0, caller=callers, **options)
            port = stack.enter_context(receive_dicom(intake))

            def call(title="SCOPE"):
                entity = AE(title)
                entity.add_requested_context(VERIFICATION)
                entity.add_requested_context(
                    image(0, 0).SOPClassUID, pydicom.uid.ExplicitVRLittleEndian
                )
                return entity.associate("127.0.0.1", port)

            return intake, score, call

        def image(*which, **tags):
            dataset = pydicom.dcmread(write_image(tmp_path / "image.dcm", *which))
            dataset.update(tags)
            return dataset

        start.image = image
        yield start


def test_a_port_that_another_receiver_has_is_refused(parts):
    with receive_dicom(parts(dicom_port=0, caller=["SCOPE"])[0]) as port:
        second, _ = parts(dicom_port=port, caller=["SCOPE"])
        with pytest.raises(UsageError, match=f"Port {port}"), receive_dicom(second):
            pass


def test_only_named_callers_are_answered(listen):
    _, _, call = listen()
    assert call("OTHER").is_rejected and call("FAR").is_rejected
    association = call()
    assert association.send_c_echo().Status == 0
    association.release()


def test_a_study_is_shallow_only_after_a_transfer_that_ended_well(listen, out):
    _, score, call = listen()
    association = call()
    assert association.send_c_store(listen.image(1, 1)).Status == 0
    assert len(list(out.glob("received/*/*.dcm"))) == 1
    assert association.send_c_store(listen.image(2, 1, Manufacturer="idps")).Status == 0
    assert score() == {}  # The association is open.
    association.abort()
    assert list(wait_for(score).values()) == ["unread_files"]

    association = call()
    association.send_c_store(listen.image(1, 2))
    association.release()
    assert list(score().values()) == ["EP-SM1"]


def test_a_refused_image_leaves_its_study_incomplete_until_it_comes(listen, monkeypatch):
    intake, score, call = listen()

    def send(*which):
        association = call()
        status = association.send_c_store(listen.image(*which)).Status
        association.release()
        return status

    with monkeypatch.context() as full_disk:
        full_disk.setattr(intake, "free_bytes", lambda: 0)
        assert send(1, 1) == 0xA700
    assert send(1, 2) == 0
    assert list(score().values()) == ["unread_files"]
    assert send(1, 1) == 0
    assert list(score().values()) == ["EP-SM1"]


def test_a_caller_that_falls_silent_within_an_image_is_dropped(listen, monkeypatch):
    monkeypatch.setattr("idps.service.dicom_receiver._SILENCE_S", 1)
    _, score, call = listen()
    association = call()
    assert association.send_c_store(listen.image(1, 1)).Status == 0
    association.dul.socket.send(b"\x04\0\0\0\x10\0the start of 4,096 bytes")
    assert list(wait_for(score, 45).values()) == ["unread_files"]
