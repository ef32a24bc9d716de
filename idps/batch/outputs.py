"""A run's masks, reports and tables, all made from its store."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import starmap
from pathlib import Path

from numpy.typing import NDArray

from idps.analysis import Analyzer
from idps.base import MASKS, REPORTS, RUN_JSON, count_workers, map_in_threads
from idps.core import FrameResult, LesionResult
from idps.errors import InputError, OutputError
from idps.exports import withdraw_stale
from idps.runs import (
    Entry,
    Folder,
    Group,
    JobExecutor,
    Progress,
    Record,
    Run,
    Store,
    absolute,
    check_is_run,
    fingerprint,
    mask_png,
    open_folder,
    open_stored,
    records,
    report_subject,
    run_stage,
    table_formats,
    tables,
)
from idps.version import __version__

TABLES = ("lesions.csv", "lesions.xlsx", "frames.csv", "vessels.csv", "avas.csv", "index.html")

open_run = partial(open_folder, job="score", tables=(*TABLES, RUN_JSON), below=(MASKS, REPORTS))

_RUN_JSON_FORMAT = 1
_PROBLEMS_SHOWN = 5


def publish(
    run: Run,
    folder: Folder,
    store: Store,
    *,
    masks: bool,
    reports: bool,
    workers: int,
    progress: Progress | None,
    executor: JobExecutor | None = None,
) -> None:
    """Make `run` what the output folder holds. A `executor` of local processes formats the tables.

    Raises:
        OutputError: Some files could not be written. The others were.
    """
    store.save_model()
    run.file_index.save(run.out)
    views = _Views(folder, run, executor)
    views.write(masks=masks, reports=reports, workers=workers, progress=progress)
    if views.problems:
        lines = list(dict.fromkeys(views.problems))
        if len(lines) > _PROBLEMS_SHOWN:
            lines[_PROBLEMS_SHOWN:] = [f"... and {len(lines) - _PROBLEMS_SHOWN} more."]
        kept = "Every frame's result is kept. Run the same command again to write what is missing."
        raise OutputError("\n".join([*lines, kept]))
    store.tidy(run.file_index.hashes())


def refresh(
    out: str | os.PathLike[str], progress: Progress | None = None, *, tables: bool = True
) -> Run:
    """Bring a run's tables, and any masks and reports, into line with its corrections.

    Raises:
        OutputError: Another idps is writing to it, or a file cannot be written.
    """
    (out,) = absolute(out)
    check_is_run(out)
    with open_run(out) as folder:
        run, store = open_stored(out, writable=True)
        masks, reports = folder.has_any(MASKS), folder.has_any(REPORTS)
        workers = count_workers(None)
        publish(
            run, folder, store, masks=masks, reports=reports, workers=workers, progress=progress
        )
    return run


@dataclass(frozen=True)
class _Page:
    """A mask or a report: what it is of and depends on. `make` also says whether it is whole.

    `result` is the stamp of what it shows.
    """

    subject: str
    title: str
    result: str
    make: Callable[[], tuple[bytes, bool]]
    release: str = ""


class _Views:
    """A file that cannot be written does not stop the others; `problems` says what went wrong."""

    def __init__(self, folder: Folder, run: Run, executor: JobExecutor | None) -> None:
        self.problems: list[str] = []
        self._folder, self._run, self._executor = folder, run, executor
        self._rows = [(group, *row) for group in run.groups.values() for row in group.rows]

    def write(self, *, masks: bool, reports: bool, workers: int, progress: Progress | None) -> None:
        """Masks and reports that are not asked for stay only while they are still right."""
        self._attempt(self._write_run_json, complete=False)
        measured = [row for row in self._rows if row[2].load_evidence]
        pages = partial(self._write_pages, workers=workers, progress=progress)
        mask_names = pages(MASKS, ".png", starmap(self._mask, measured), wanted=masks)
        report_names = pages(REPORTS, ".html", map(self._report, self._run.lesions), wanted=reports)

        by_frame = {id(row[2]): name for row, name in zip(measured, mask_names, strict=True)}
        contents = self._tables(by_frame, report_names, workers)
        write = partial(self._attempt, lambda name: self._folder.write(name, contents[name]()))
        list(run_stage("Tables", write, TABLES, 1, progress))
        self._attempt(self._folder.sweep, (MASKS, REPORTS), {*mask_names, *report_names})
        self._attempt(withdraw_stale, self._run)
        if not self.problems:
            self._attempt(self._write_run_json, complete=True)

    def _attempt(self, action: Callable[..., object], *args: object, **options: object) -> bool:
        try:
            action(*args, **options)
        except (OutputError, OSError) as error:
            self.problems.append(str(error))
            return False
        return True

    def _mask(self, group: Group, entry: Entry, frame: FrameResult) -> _Page:
        title = group.id
        if not (self._run.anonymized or (entry.alone and group.id == entry.lesion)):
            title += f"_{Path(entry.file).stem}"
        if entry.several:
            title += f"_{frame.index}"
        return _Page(
            fingerprint(MASKS, entry.place, title),
            title,
            fingerprint(self._run.recipe.mark, entry.sha256, *_variant(frame)),
            partial(_mask_png, frame),
        )

    def _report(self, lesion: LesionResult) -> _Page:
        group = self._run.groups[lesion.lesion]
        return _Page(
            report_subject(group),
            group.shown_id,
            self._run.stamp(lesion),
            partial(_report_html, replace(lesion, lesion=group.shown_id)),
            release=__version__,
        )

    def _write_pages(
        self,
        below: str,
        suffix: str,
        pages: Iterable[_Page],
        *,
        wanted: bool,
        workers: int,
        progress: Progress | None,
    ) -> list[str | None]:
        """The name of each page, or None where there is none."""
        folder = self._folder
        if not wanted:
            return [folder.kept(page.subject, page.result) for page in pages]
        named = [(page, folder.name_for(page.subject, below, page.title, suffix)) for page in pages]

        def write(page: _Page, name: str) -> None:
            stamp = f"{page.result} {page.release}".strip()
            if folder.holds(name, stamp):
                return
            try:
                content, whole = page.make()
            except Exception as error:  # One page must not cost the run its tables.
                raise OutputError(f"Cannot make {folder.path / name}: {error!r}") from error
            if whole:
                folder.write(name, content, subject=page.subject, stamp=stamp)
            elif not folder.kept(page.subject, page.result):  # It may hold the only pictures.
                folder.write(name, content, subject=page.subject, stamp=f"{stamp} in part")

        written = run_stage(
            below.title(), lambda item: self._attempt(write, *item), named, workers, progress
        )
        return [name if done else None for done, (_, name) in zip(written, named, strict=True)]

    def _tables(
        self, masks: dict[int, str | None], reports: Sequence[str | None], workers: int
    ) -> dict[str, Callable[[], bytes | Iterable[bytes]]]:
        model, lesions, executor = self._run.model, self._run.lesions, self._executor
        reported = list(zip(lesions, reports, strict=True))
        features = [feature.name for feature in model.features]
        stored = [
            (entry.file, frame.index, record)
            for _, entry, frame in self._rows
            if isinstance(record := frame.load_evidence, Record)
        ]
        scaled = self._run.settings.scaled or any(record.scaled for *_, record in stored)

        def lesion_rows() -> Iterator[dict[str, table_formats.Cell]]:
            return (tables.lesion_row(lesion, report=name) for lesion, name in reported)

        def frames() -> Iterator[bytes]:
            rows = (
                tables.frame_row(f, lesion=group.id, mask=masks.get(id(f)), basis=model.fitted_on)
                for group, _, f in self._rows
            )
            return table_formats.csv_table(tables.frame_columns(features), rows)

        def details(header: Sequence[str], lines: Callable[..., bytes]) -> Iterator[bytes]:
            yield table_formats.csv_header(header)
            if executor:  # Formatting holds the GIL, so threads gain only if each has a process.
                yield from map_in_threads(
                    lambda item: executor(lines, *item, scaled), stored, workers
                )
            else:
                yield from (lines(None, *item, scaled) for item in stored)

        def index() -> bytes:
            from idps.reports import render_index

            links = {lesion.lesion: name for lesion, name in reported if name}
            return render_index(lesions, links, model).encode()

        columns = tables.lesion_columns(features)
        return {
            "lesions.csv": lambda: table_formats.csv_table(columns, lesion_rows()),
            "lesions.xlsx": lambda: table_formats.xlsx_table("lesions", columns, lesion_rows()),
            "frames.csv": frames,
            "vessels.csv": lambda: details(tables.vessel_header(scaled=scaled), _vessel_lines),
            "avas.csv": lambda: details(tables.ava_header(scaled=scaled), _ava_lines),
            "index.html": index,
        }

    def _write_run_json(self, *, complete: bool) -> None:
        run, recipe = self._run, self._run.recipe
        files = {(entry.place, group.id): entry for group, entry, _ in self._rows}
        told = {
            "format": _RUN_JSON_FORMAT,
            "complete": complete,
            "software": {"name": "idps", "version": __version__},
            "model": run.model.to_dict(),
            "runtime": recipe.runtime,
            "device": recipe.device,
            "precision": recipe.precision,
            "settings": asdict(recipe.settings) | {"anonymize": run.anonymized},
            "inputs": [
                {
                    "file": entry.file,
                    "sha256": entry.sha256,
                    "lesion": lesion,
                    "group_by": "file" if entry.alone else "folder",
                    **({"every_frame": entry.every_frame} if entry.kind == "video" else {}),
                }
                for (_, lesion), entry in files.items()
            ],
        }
        self._folder.write(RUN_JSON, map(str.encode, json.JSONEncoder(indent=1).iterencode(told)))


def _vessel_lines(_: Analyzer | None, file: str, frame: int, record: Record, scaled: bool) -> bytes:
    return tables.vessel_lines(file, frame, *record.read(records.read_vessels), scaled=scaled)


def _ava_lines(_: Analyzer | None, file: str, frame: int, record: Record, scaled: bool) -> bytes:
    return b"".join(tables.ava_lines(file, frame, *record.read(records.read_avas), scaled=scaled))


def _variant(frame: FrameResult) -> list[str]:
    record = frame.load_evidence
    return [record.name] if frame.uncorrected and isinstance(record, Record) else []


def _mask_png(frame: FrameResult) -> tuple[bytes, bool]:
    evidence = frame.evidence
    assert evidence is not None
    return mask_png(evidence), True


def _report_html(lesion: LesionResult) -> tuple[bytes, bool]:
    """A report that lacks a picture, say of an unplugged drive, is made again next time."""
    from idps.reports import render_report

    missed: list[InputError] = []

    def watched(load: Callable[[], NDArray]) -> NDArray:
        try:
            return load()
        except InputError as error:
            missed.append(error)
            raise

    frames = tuple(
        replace(frame, load_picture=frame.load_picture and partial(watched, frame.load_picture))
        for frame in lesion.frames
    )
    return render_report(replace(lesion, frames=frames)).encode(), not missed
