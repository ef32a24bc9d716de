"""Analyse frames on a Dask cluster. The workers need idps, but none of the user's files."""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any, cast

from distributed import Client, KilledWorker, WorkerPlugin, get_worker

from idps.analysis import Analyzer
from idps.base import MAX_WORKERS
from idps.core import Bundle
from idps.errors import DeviceError
from idps.runs import JobExecutor, ScoringRecipe
from idps.version import __version__

_CONNECT_S = 10
_WORKER_WAIT_S = 60
_POLL_S = 2
_AHEAD = 2  # frames for each of the cluster's threads, so that one travels while one is analysed
_BUILDING = threading.Lock()
_HOW_TO_RESUME = "Finished frames are kept: run the same command again to carry on."


class _AnalyzerPlugin(WorkerPlugin):
    """The model and settings, which Dask gives to each worker, also to one that joins later."""

    def __init__(self, analyzer: Analyzer) -> None:
        bundle = analyzer.bundle
        self.name = f"idps-{uuid.uuid4().hex}"
        self._model = (bundle.name, bundle.version, dict(bundle.files))
        self._recipe, self._version = ScoringRecipe.of(analyzer), __version__
        self._analyzer: Analyzer | None = None

    def analyzer(self) -> Analyzer:
        with _BUILDING:
            self._analyzer = self._analyzer or self._build()
        return self._analyzer

    def _build(self) -> Analyzer:
        """A worker that would give other figures than this machine is an error."""
        if self._version != __version__:
            raise DeviceError(f"A worker has idps {__version__}. Install {self._version} on it.")
        recipe = self._recipe
        analyzer = recipe.analyzer(Bundle(*self._model), device=recipe.device)
        if analyzer.runtime.precision != recipe.precision:
            raise DeviceError(
                f"A worker cannot compute in {recipe.precision}. Use --precision f32."
            )
        return analyzer


@contextmanager
def open_cluster(address: str, analyzer: Analyzer) -> Iterator[JobExecutor]:
    """An executor on the workers of the scheduler at `address`.

    Raises:
        DeviceError: The scheduler cannot be reached, or has no worker that can run idps.
    """
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False, name="idps")
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise DeviceError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    plugin = _AnalyzerPlugin(analyzer)
    try:
        try:
            client.wait_for_workers(1, timeout=_WORKER_WAIT_S)
            client.register_plugin(plugin)
        except TimeoutError as error:
            raise DeviceError(f"The Dask scheduler at {address} has no workers.") from error
        except (ImportError, AttributeError, OSError) as error:
            raise DeviceError(
                f"The cluster cannot run idps ({error}). Install idps {__version__} for the "
                "scheduler and every worker."
            ) from error

        def call[Result](job: Callable[..., Result], *arguments: Any) -> Result:
            return _await(client, _Call(plugin.name, job, arguments))

        at_once = min(_AHEAD * sum(client.nthreads().values()), MAX_WORKERS)
        yield JobExecutor(analyzer, call, at_once=max(at_once, _AHEAD))
    finally:
        if client.status == "running":
            with suppress(Exception):  # It was never registered, or the scheduler has just gone.
                client.unregister_worker_plugin(plugin.name)
        client.close()


class _Call:
    """One object, so that Dask neither searches the arguments nor logs them when a job fails."""

    def __init__(self, name: str, job: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self._name, self._job, self._arguments = name, job, arguments

    def __call__(self) -> tuple[Any, Exception | None]:
        try:
            plugin = cast(_AnalyzerPlugin, get_worker().plugins[self._name])
            return self._job(plugin.analyzer(), *self._arguments), None
        except Exception as error:
            return None, error


def _await(client: Client, call: _Call) -> Any:
    """Dask gives a dead worker's jobs to the others, and gives up on one that kills several."""
    try:
        future = client.submit(call, key=f"idps-{uuid.uuid4().hex}")
        last_seen = time.monotonic()
        while True:
            with suppress(TimeoutError):
                result, error = future.result(timeout=_POLL_S)
                break
            if client.nthreads():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > _WORKER_WAIT_S:
                raise DeviceError(f"The cluster has no workers left. {_HOW_TO_RESUME}")
    except KilledWorker as killed:
        raise ChildProcessError from killed
    except DeviceError:
        raise
    except (Exception, CancelledError) as lost:
        raise DeviceError(f"The connection to the cluster was lost. {_HOW_TO_RESUME}") from lost
    if error:
        raise error
    return result
