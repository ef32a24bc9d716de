"""Start and stop the parts of the service."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial

from filelock import FileLock, Timeout

from idps.analysis import Analyzer
from idps.base import STORE, WebServer, count_workers
from idps.batch import Refresher, prepare_run
from idps.errors import BusyError, UsageError
from idps.runs import absolute, open_executor, processes_are_faster
from idps.service.dicom_receiver import receive_dicom
from idps.service.dicom_sender import DicomSender
from idps.service.http_api import create_api, read_token
from idps.service.inbox import Inbox
from idps.service.intake import Intake
from idps.service.monitoring import Monitor
from idps.service.options import Peer, ServiceOptions
from idps.service.queues import Queues
from idps.service.scorer import Scorer
from idps.version import __version__

_LOCK = f"{STORE}/service.lock"
_IDLE_S, _RETENTION_S = 0.1, 600
_FRAMES_IN_A_LIFETIME = 10**6


@contextmanager
def open_service(options: ServiceOptions, analyzer: Analyzer) -> Iterator[dict[str, int]]:
    """Serve inside the block, and yield the ports in use. Its end finishes the study in hand.

    It sets the process's temporary folder and pynetdicom's settings, so it needs its own process.

    Raises:
        UsageError: A port cannot be used, or the run has another model or other settings.
        BusyError: Another service uses the output folder.
    """
    options = replace(options, out=absolute(options.out)[0])
    out, workers = options.out, count_workers(options.workers)
    index = prepare_run(out, analyzer)
    if index.anonymized and options.send_to:
        raise UsageError(
            f"{out} is anonymized, so its results cannot be filed. Choose another folder."
        )
    monitor, stopping, ports = Monitor(), threading.Event(), {}
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(out / _LOCK, timeout=0))
        except Timeout:
            raise BusyError(f"Another idps serve is using {out}.") from None
        queues = stack.enter_context(closing(Queues(out, options.settle)))
        intake = Intake(options, queues, monitor)
        # Libraries spool uploads to temporary files, which hold patients' images.
        stack.callback(setattr, tempfile, "tempdir", tempfile.tempdir)
        tempfile.tempdir = str(intake.incoming)
        for name in queues.counts():
            monitor.gauge(name, partial(lambda name: queues.counts()[name], name))
        monitor.gauge("free_disk_bytes", intake.free_bytes)

        tables = Refresher(out, behind=bool(index.recipe)).__enter__()
        stack.callback(monitor.watching("tables")(tables.__exit__))  # The next start tries again.
        processes = processes_are_faster(workers, _FRAMES_IN_A_LIFETIME)
        executor = stack.enter_context(open_executor(analyzer, workers, processes=processes))
        repeat = partial(_repeat, stack, monitor, stopping)
        repeat("scorer", Scorer(intake, executor, tables, workers).step, _IDLE_S)
        repeat("retention", intake.delete_expired, _RETENTION_S)
        repeat("tables", partial(_check_tables, tables), 1)
        if options.send_to:
            repeat("sender", DicomSender(Peer.archive(options.send_to), intake).step, _IDLE_S)
        if options.inbox:
            repeat("inbox", Inbox(options.inbox, intake).poll, min(max(options.settle / 4, 0.1), 1))
        if options.dicom_port is not None:
            ports["dicom_port"] = stack.enter_context(receive_dicom(intake))
        if options.port is not None:
            server = WebServer(
                create_api(intake, read_token(options), stopping),
                host=options.host,
                port=options.port,
                max_body_bytes=None,
                tls=(options.tls_cert, options.tls_key) if options.tls_cert else None,
            )
            ports["port"] = stack.enter_context(server).port
        stack.callback(stopping.set)
        monitor.event("started", None, version=__version__, host=options.host, ports=ports)
        yield ports
    monitor.event("stopped")


def _repeat(
    stack: ExitStack,
    monitor: Monitor,
    stopping: threading.Event,
    part: str,
    step: Callable[[], bool | None],
    pause_s: float,
) -> None:
    """Call `step` in a thread until the service stops. It pauses unless `step` returns True."""

    def loop() -> None:
        while not stopping.is_set():
            busy = None
            with monitor.watching(part):
                busy = step()
            if not busy:
                stopping.wait(pause_s)

    thread = threading.Thread(target=loop, name=part, daemon=True)
    thread.start()
    stack.callback(thread.join)
    stack.callback(stopping.set)


def _check_tables(tables: Refresher) -> None:
    if tables.problem:
        raise OSError(0, "a table or report is open in another program, or the folder is busy")
