"""Send the queued results to the archive."""

import io
import time

from pydicom import dcmread, uid
from pynetdicom import AE, evt
from pynetdicom.association import Association
from pynetdicom.status import code_to_category

from idps.errors import IdpsError, InputError
from idps.exports import DICOM_CLASSES, render_lesion
from idps.runs import load_lesions
from idps.service.dicom_receiver import limit_silence
from idps.service.intake import Intake
from idps.service.options import Peer
from idps.service.queues import QueuedSend, back_off

_MAX_PAUSE_S = 60
_CONNECT_S, _ANSWER_S = 10, 60


class _NotStoredError(IdpsError):
    pass


class DicomSender:
    """Renders each result as it is when its turn comes. The run's history fixes its UIDs."""

    def __init__(self, archive: Peer, intake: Intake) -> None:
        self._archive, self._out = archive, intake.options.out
        self._queues, self._monitor = intake.queues, intake.monitor
        self._entity = AE(intake.options.ae_title)
        self._entity.connection_timeout, self._entity.dimse_timeout = _CONNECT_S, _ANSWER_S
        for sop_class in DICOM_CLASSES.values():
            for syntax in (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian):
                self._entity.add_requested_context(sop_class, syntax)
        self._outages, self._paused_until = 0, 0.0

    def step(self) -> bool:
        """Try one result, and return whether there may be more."""
        if time.monotonic() < self._paused_until or not (send := self._queues.next_send()):
            return False
        association = None
        with self._monitor.watching("archive"):
            association = self._connect()
        if not association:
            self._paused_until = time.monotonic() + back_off(self._outages, _MAX_PAUSE_S)
            self._outages += 1
            return False
        self._outages = 0
        try:
            files = self._render(send)
            if not association.is_established:  # An archive drops a caller that is idle for long.
                association = self._connect()
            self._store(send, files, association)
        except Exception as error:
            # These messages hold no detail of the patient, and only paths of received files.
            is_safe = isinstance(error, InputError | _NotStoredError)
            reason = str(error) if is_safe else type(error).__name__
            self._queues.finish_send(send, reason)
            self._monitor.event("send_failed", error, study=send.key, reason=reason)
        else:
            self._queues.finish_send(send)
        finally:
            association.release()
        return True

    def _connect(self) -> Association:
        title, host, port = self._archive
        assert host and port
        association = self._entity.associate(
            host, port, ae_title=title, evt_handlers=[(evt.EVT_CONN_OPEN, limit_silence)]
        )
        if association.is_established:
            return association
        cause = "it does not answer"
        if association.is_rejected:
            cause = "it rejects idps; check both AE titles"
        elif association.rejected_contexts:
            cause = "it takes none of the classes that idps sends"
        raise ConnectionError(0, cause)

    def _render(self, send: QueuedSend) -> dict[str, bytes]:
        """A lesion that review has merged into another has no files."""
        run = load_lesions(self._out, [send.lesion])
        lesion = next((each for each in run.lesions if run.real_id(each) == send.lesion), None)
        return render_lesion(run, lesion, "dicom") if lesion else {}

    def _store(self, send: QueuedSend, files: dict[str, bytes], association: Association) -> None:
        accepted = {context.abstract_syntax for context in association.accepted_contexts}
        for part, content in files.items():
            if DICOM_CLASSES[part] not in accepted:
                self._monitor.warning("class_not_accepted", study=send.key, part=part)
                continue
            status = association.send_c_store(dcmread(io.BytesIO(content))).get("Status")
            if status is None:
                raise _NotStoredError("the archive did not answer")
            if code_to_category(status) not in ("Success", "Warning"):
                raise _NotStoredError(f"the archive answered with status 0x{status:04X}")
        if files:
            self._monitor.event("sent", study=send.key)
