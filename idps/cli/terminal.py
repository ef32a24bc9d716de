"""What the commands show. Users' text is printed as it is, never as markup or control codes."""

import json
import logging
import re
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from idps.base import plural

if TYPE_CHECKING:
    from idps.base import Progress
    from idps.reports import FrameCounts
    from idps.runs import Run

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_LESIONS_LISTED = 12
_JSON_FORMAT = 1


def say(*lines: str, err: bool = False) -> None:
    for line in lines:
        typer.echo(_CONTROL.sub(lambda match: ascii(match[0])[1:-1], line), err=err)


def warn(*lines: str) -> None:
    say(*lines, err=True)


def how_to_use(model: Path) -> str:
    """A command to paste. Double quotes suit every usual shell."""
    name = str(model) if re.fullmatch(r"[\w./:-]+", str(model)) else f'"{model}"'
    return f"Use it with: idps score IMAGES -o OUT --model {name}"


def interrupt_on_signals() -> None:
    """Treat every request to stop as Ctrl-C."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)
        if number and (name, signal.getsignal(number)) != ("SIGHUP", signal.SIG_IGN):  # nohup
            signal.signal(number, signal.default_int_handler)


def wait_for_interrupt() -> None:
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(1)  # On Windows, Ctrl-C does not end a wait for an event.


@contextmanager
def show_log(wanted: bool) -> Iterator[None]:
    """Print the "idps" logger's records, with the tracebacks of faults, on standard error."""
    logger, handler = logging.getLogger("idps"), logging.StreamHandler()
    level = logger.level
    if wanted:
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def progress_bar(
    *, if_stopped: str = "Stopped.", hidden: bool = False, names: Callable[[str], str] = str
) -> Iterator["Progress"]:
    """A bar for the current stage, on a terminal only. It leaves no trace."""
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    display = bars.Progress(
        bars.TextColumn("{task.description:8}"),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        console=console,
        transient=True,
        refresh_per_second=4,
        disable=hidden or not console.is_terminal,
    )
    task = display.add_task(names("Starting"), total=None)

    def advance(stage: str, done: int, total: int) -> None:
        if not done:
            display.reset(task, total=total, description=names(stage))
        display.update(task, completed=done, total=total)

    try:
        with display:
            yield advance
    except KeyboardInterrupt:
        warn(if_stopped)
        raise typer.Exit(130) from None


def print_run(run: "Run", *, as_json: bool = False, quiet: bool = False) -> None:
    """Print a run's results and warnings, then `finish`."""
    from idps.analysis import NoCallReason

    notes = list(run.notes)
    lost = (each for each in run.lesions if each.reason_code == NoCallReason.CORRECTIONS_LOST)
    notes += [f"{lesion.lesion}: {lesion.reason}" for lesion in lost]
    if unmatched := run.corrections.unmatched(frame.key for frame in run.frames if frame.key):
        notes.append(f"Kept the corrections of {plural(len(unmatched), 'frame')} not in this run.")
    if run.earlier:
        notes.append(
            f"Gone or changed since it was scored: {plural(run.dropped, 'file')}. "
            f"The earlier results are kept in {run.earlier}"
        )
    if as_json:
        lesions = [
            lesion.to_dict() | run.study_of(lesion) | {"report": run.reports.get(lesion.lesion)}
            for lesion in run.lesions
        ]
        content = {"format": _JSON_FORMAT, "out": str(run.out), "lesions": lesions}
        typer.echo(json.dumps(content | {"failures": run.failures, "notes": notes}))
    elif not quiet:
        _show_results(run)
    warn(*notes)
    finish(run.failures)


def _show_results(run: "Run") -> None:
    from idps.core import OutcomeWording
    from idps.reports import count_frames

    model = run.model
    words = OutcomeWording.of(model)
    chance = words.probability_column
    longest = max(len(model.negative), len(model.positive))
    if len(run.lesions) <= _LESIONS_LISTED:
        width = max(len(lesion.lesion) for lesion in run.lesions)
        for lesion in run.lesions:
            call = f"no call: {lesion.reason}"
            if lesion.call:
                call = f"{lesion.call:{longest}}  {chance} {lesion.probability:.2f}"
                call += f"  worst type {lesion.jes_type}" if lesion.jes_type else ""
            call += "  (corrected in review)" if lesion.uncorrected else ""
            counts = count_frames(lesion.frames, model)
            if counts.me_nbi is not None and (counts.me_nbi < counts.total or counts.spoilt):
                call += f"  ({_me_nbi(counts)})"
            say(f"{lesion.lesion:{width}}  {call}")
        say("")
    calls = Counter(lesion.call or "with no call" for lesion in run.lesions)
    statuses = Counter(frame.status.value for frame in run.frames)
    counts = count_frames(run.frames, model)
    reused = statuses.total() - statuses["failed"] - run.fresh
    say(
        f"{plural(calls.total(), 'lesion')}: {_tally(calls)}.",
        f"{plural(statuses.total(), 'frame')}: {_tally(statuses)}"
        + (f" ({reused:,} already in the store)." if reused else "."),
        *([] if counts.me_nbi is None else [f"{_me_nbi(counts)}."]),
        f"Model {model.name} {model.version}: {model.fitted_on}",
        f"It predicts {model.positive} from a {chance} of {words.threshold}. "
        * bool(model.weighted)
        + "For research only; not for decisions about patients.",
        f"Open {run.out / 'index.html'}",
    )


def finish(failures: Mapping[str, str]) -> None:
    """Name each file that failed, and then exit with status 1."""
    warn(*(f"Failed: {path}: {reason}" for path, reason in failures.items()))
    if failures:
        raise typer.Exit(1)


def _me_nbi(counts: "FrameCounts") -> str:
    spoilt = f"; {plural(counts.spoilt, 'spoilt view')}" if counts.spoilt else ""
    return f"ME-NBI: {counts.me_nbi:,} of {plural(counts.total, 'frame')}{spoilt}"


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common())
