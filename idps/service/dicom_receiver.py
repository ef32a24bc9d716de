"""Answer C-ECHO and C-STORE from the named callers."""

import ipaddress
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from pynetdicom import AE, _config, evt
from pynetdicom.association import Association
from pynetdicom.dimse_primitives import C_STORE
from pynetdicom.events import Event
from pynetdicom.pdu_primitives import A_RELEASE

from idps.base import bind_port
from idps.errors import UsageError
from idps.inputs import probe
from idps.service.intake import Intake, LimitError, Transfer

VERIFICATION = "1.2.840.10008.1.1"

_SUCCESS, _OUT_OF_RESOURCES, _CANNOT_UNDERSTAND = 0x0000, 0xA700, 0xC000
_UNKNOWN_CALLER = (0x01, 0x01, 0x03)  # permanent, by the service user, calling AE title
_MAX_ASSOCIATIONS, _SILENCE_S = 16, 60
_PDU_BYTES = 2**17


@contextmanager
def receive_dicom(intake: Intake) -> Iterator[int]:
    """Listen inside the block, and yield the port.

    Raises:
        UsageError: The port cannot be used.
    """
    options = intake.options
    # Any class and transfer syntax is taken: a refused image would be missing without a trace.
    _config.UNRESTRICTED_STORAGE_SERVICE = True
    _config.STORE_RECV_CHUNKED_DATASET = True
    entity = AE(options.ae_title)
    entity.add_supported_context(VERIFICATION)
    entity.maximum_associations, entity.maximum_pdu_size = _MAX_ASSOCIATIONS, _PDU_BYTES
    # On Windows pynetdicom would share a port that is taken, and studies would go to either.
    bind_port(options.host, options.dicom_port or 0).close()
    try:
        server = entity.start_server(
            (options.host, options.dicom_port or 0),
            block=False,
            evt_handlers=[
                (evt.EVT_CONN_OPEN, limit_silence),
                (evt.EVT_REQUESTED, _on_request, [intake]),
            ],
        )
    except OSError as error:
        raise UsageError(
            f"Port {options.dicom_port} of {options.host} cannot be used: {error.strerror}."
        ) from error
    assert server
    try:
        yield server.server_address[1]
    finally:
        entity.shutdown()


def limit_silence(event: Event) -> None:
    """pynetdicom would wait for ever within a PDU, as after a pulled cable, and could not stop."""
    event.assoc.dul.socket.socket.settimeout(_SILENCE_S)  # type: ignore[union-attr]


def _on_request(event: Event, intake: Intake) -> None:
    association, is_known = event.assoc, False
    try:  # pynetdicom would swallow an error, and accept the caller.
        title = association.requestor.primitive.calling_ae_title.strip()  # type: ignore[union-attr]
        address = ipaddress.ip_address(association.requestor.address)
        host = str(getattr(address, "ipv4_mapped", None) or address)
        is_known = any(c.title == title and c.host in (None, host) for c in intake.options.callers)
        if is_known:
            _Session(association, intake)
        else:
            intake.monitor.warning("caller_rejected", title=title, address=host)
    finally:
        if not is_known:
            association.acse.send_reject(*_UNKNOWN_CALLER)
            association.kill()


class _Session:
    """One association. Its studies are whole only if it is released."""

    def __init__(self, association: Association, intake: Intake) -> None:
        self._intake, self._transfer, self._whole = intake, Transfer(intake, "dicom"), True
        association.network_timeout_response = "A-RELEASE"  # An idle caller has lost nothing.
        association.bind(evt.EVT_C_STORE, self._store)
        association.bind(evt.EVT_ACSE_RECV, self._end_if_released)
        association.bind(evt.EVT_ABORTED, lambda _: self._end(whole=False))

    def _store(self, event: Event) -> int:
        intake, path = self._intake, event.dataset_path
        try:
            header = probe(path)
            if header.kind in ("own", "document"):
                return _SUCCESS
            if not (lesion := intake.lesion_of(header)):
                self._whole = False
                intake.monitor.warning("file_refused", reason="it is damaged or names no study")
                return _CANNOT_UNDERSTAND
            name = intake.name_of(
                header, f"{cast(C_STORE, event.request).AffectedSOPInstanceUID}.dcm"
            )
            if path.stat().st_size > (limit := intake.options.max_upload_mb) * 2**20:
                self._transfer.refuse(lesion, name)
                raise LimitError(f"The file is over {limit} MB.", 413)
            intake.fresh.append(self._transfer.add(lesion, name, path))
        except LimitError as error:
            intake.monitor.warning("file_refused", reason=str(error))
            return _OUT_OF_RESOURCES
        except Exception as error:
            self._whole = False
            intake.monitor.event("file_refused", error)
            return _OUT_OF_RESOURCES
        return _SUCCESS

    def _end_if_released(self, event: Event) -> None:
        """This comes before the answer, so a caller that has the answer can rely on it."""
        if isinstance(event.primitive, A_RELEASE):  # type: ignore[attr-defined]
            self._end(whole=self._whole)

    def _end(self, *, whole: bool) -> None:
        with self._intake.monitor.watching("receiver"):
            self._transfer.end(whole=whole, wait_s=self._intake.options.settle)
