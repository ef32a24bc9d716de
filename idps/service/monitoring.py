"""Logs, metrics and health. They hold codes and counts, and never a name or a path of the inbox."""

import json
import logging
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_LOG = logging.getLogger("idps.service")


class Monitor:
    """Counts and logs events, and knows which parts of the service are failing."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self.failing: set[str] = set()
        self._events = Counter("idps_events", "Logged events.", ["event"], registry=self.registry)
        self.scoring_time = Histogram(
            "idps_scoring_seconds", "From settled to queued for sending.", registry=self.registry
        )
        ProcessCollector(registry=self.registry)

    def gauge(self, name: str, read: Callable[[], float]) -> None:
        Gauge(f"idps_{name}", name.replace("_", " "), registry=self.registry).set_function(read)

    def event(
        self,
        name: str,
        error: Exception | None = None,
        *,
        level: int = logging.INFO,
        **fields: object,
    ) -> None:
        """`fields` are logged as they are, so they must name no patient."""
        self._events.labels(name).inc()
        _LOG.log(logging.ERROR if error else level, name, exc_info=error, extra={"fields": fields})

    def warning(self, name: str, **fields: Any) -> None:
        self.event(name, level=logging.WARNING, **fields)

    @contextmanager
    def watching(self, part: str) -> Iterator[None]:
        """Swallow an error, and mark the part as failing until a block ends without one."""
        try:
            yield
        except Exception as error:
            if part not in self.failing:
                self.event(f"{part}_failing", error)
            self.failing.add(part)
        else:
            if part in self.failing:
                self.event(f"{part}_recovered")
            self.failing.discard(part)


class _JsonLines(logging.Formatter):
    """Leaves out a message's arguments and an error's text, which may quote a path or a tag."""

    def format(self, record: logging.LogRecord) -> str:
        when = datetime.fromtimestamp(record.created).astimezone()
        line = {"time": when.isoformat(timespec="milliseconds"), "level": record.levelname.lower()}
        line |= {"event": str(record.msg), **getattr(record, "fields", {})}
        if error := record.exc_info and record.exc_info[1]:
            line["error"] = type(error).__name__
            causes = (getattr(each, "strerror", None) for each in (error, error.__cause__))
            if cause := next(filter(None, causes), None):
                line["cause"] = cause
            frames = traceback.extract_tb(error.__traceback__)[-4:]
            line["at"] = " ".join(f"{Path(f.filename).name}:{f.lineno}" for f in frames)
        return json.dumps(line)


@contextmanager
def log_as_json() -> Iterator[None]:
    """Print idps's log on standard error, one JSON object a line, and silence Python's warnings."""
    logger, handler = logging.getLogger("idps"), logging.StreamHandler()
    level = logger.level
    handler.setFormatter(_JsonLines())
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logging.captureWarnings(True)  # pydicom's quote the values of tags.
    try:
        yield
    finally:
        logging.captureWarnings(False)
        logger.removeHandler(handler)
        logger.setLevel(level)
