"""A run's masks, reports and tables, all made from its store."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import starmap
from pathlib import Path

from numpy.typing import NDArray

from idps.errors import InputError, OutputError
from idps.lesions import judge_lesion
from idps.output_layout import MASKS, REPORTS
from idps.parallel import map_in_threads
from idps.results import FrameResult, LesionResult
from idps.runs import records, sheets, tables
from idps.runs.crew import Crew
from idps.runs.folder import FORMAT, Folder
from idps.runs.jobs import Progress, run_stage
from idps.runs.masks import mask_png
from idps.runs.roster import Entry, Roster, code_for
from idps.runs.store import Store, fingerprint
from idps.version import __version__

MANIFEST = "run.json"
TABLES = ("lesions.csv", "lesions.xlsx", "frames.csv", "vessels.csv", "avas.csv", "index.html")


@dataclass(frozen=True)
class _Page:
    """A mask or a report: what it is of and depends on. `make` also says whether it is whole."""

    subject: str
    title: str
    stamp: str
    make: Callable[[], tuple[bytes, bool]]


class Views:
    """Brings an output folder into line with its store.

    A file that cannot be written does not stop the others; `problems` says what went wrong.
    """

    def __init__(
        self,
        folder: Folder,
        store: Store,
        crew: Crew,
        roster: Roster,
        frames: Sequence[FrameResult],
    ) -> None:
        self.problems: list[str] = []
        self._folder, self._store, self._roster = folder, store, roster
        self._analyzer, self._in_processes = crew.analyzer, crew.processes is not None
        self._rows = list(zip(roster.entries, frames, strict=True))
        self._groups: dict[str, list[tuple[Entry, FrameResult]]] = {}
        for entry, frame in self._rows:
            self._groups.setdefault(self._id(entry), []).append((entry, frame))
        self.lesions = tuple(
            judge_lesion(lesion, [frame for _, frame in rows], crew.analyzer.bundle)
            for lesion, rows in self._groups.items()
        )

    def write(self, *, masks: bool, reports: bool, workers: int, progress: Progress | None) -> None:
        """Masks and reports that are not asked for stay only while they are still right."""
        self._attempt(self._write_manifest, complete=False)
        measured = [(entry, frame) for entry, frame in self._rows if frame.load_evidence]
        pages = partial(self._write_pages, workers=workers, progress=progress)
        mask_names = pages(MASKS, ".png", starmap(self._mask, measured), wanted=masks)
        report_names = pages(REPORTS, ".html", map(self._report, self.lesions), wanted=reports)

        masks_by_place = {e.place: name for (e, _), name in zip(measured, mask_names, strict=True)}
        contents = self._tables(masks_by_place, report_names, workers)
        write = partial(self._attempt, lambda name: self._folder.write(name, contents[name]()))
        list(run_stage("Tables", write, TABLES, 1, progress))
        self._attempt(self._folder.sweep, (MASKS, REPORTS), {*mask_names, *report_names})
        if not self.problems:
            self._attempt(self._write_manifest, complete=True)

    def _id(self, entry: Entry) -> str:
        hidden = self._roster.anonymized
        return code_for(entry.lesion, self._folder.salt) if hidden else entry.lesion

    def _attempt(self, action: Callable[..., None], *args: object, **options: object) -> bool:
        try:
            action(*args, **options)
        except (OutputError, OSError) as error:
            self.problems.append(str(error))
            return False
        return True

    def _mask(self, entry: Entry, frame: FrameResult) -> _Page:
        title = self._id(entry)
        if not (entry.by_file or self._roster.anonymized):
            title += f"_{Path(entry.file).stem}"
        return _Page(
            fingerprint(MASKS, entry.place, title),
            title,
            fingerprint(self._store.recipe, entry.sha256),
            partial(_mask_png, frame),
        )

    def _report(self, lesion: LesionResult) -> _Page:
        rows = self._groups[lesion.lesion]
        first, _ = rows[0]
        if first.by_file:  # Its id is a file name, which a report must not hold.
            lesion = replace(lesion, lesion=code_for(first.lesion, self._folder.salt))
        content = [(entry.sha256, frame.reason) for entry, frame in rows]
        return _Page(
            fingerprint(REPORTS, lesion.lesion),
            lesion.lesion,
            fingerprint(self._store.recipe, lesion.model.to_dict(), content),
            partial(_report_html, lesion),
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
            return [folder.kept(page.subject, page.stamp) for page in pages]
        named = [(page, folder.name_for(page.subject, below, page.title, suffix)) for page in pages]

        def write(page: _Page, name: str) -> None:
            if folder.holds(name, page.stamp):
                return
            try:
                content, whole = page.make()
            except Exception as error:  # One page must not cost the run its tables.
                raise OutputError(f"Cannot make {folder.path / name}: {error!r}") from error
            folder.write(name, content, subject=page.subject, stamp=page.stamp if whole else "")

        written = run_stage(
            below.title(), lambda item: self._attempt(write, *item), named, workers, progress
        )
        return [name if done else None for done, (_, name) in zip(written, named, strict=True)]

    def _tables(
        self, masks: dict[str, str | None], reports: Sequence[str | None], workers: int
    ) -> dict[str, Callable[[], bytes | Iterable[bytes]]]:
        model, settings = self._analyzer.model, self._analyzer.settings
        scaled = bool(settings.um_per_px or settings.field_width_mm)
        reported = list(zip(self.lesions, reports, strict=True))

        def lesion_rows() -> Iterator[dict[str, sheets.Cell]]:
            return (tables.lesion_row(lesion, report=name) for lesion, name in reported)

        def frames() -> Iterator[bytes]:
            rows = (
                tables.frame_row(
                    frame, lesion=self._id(e), mask=masks.get(e.place), basis=model.fitted_on
                )
                for e, frame in self._rows
            )
            return sheets.csv_table(tables.FRAME_COLUMNS, rows)

        def details(header: Sequence[str], lines: Callable[[str, Path], bytes]) -> Iterator[bytes]:
            def of_frame(entry: Entry) -> bytes:
                assert entry.sha256
                return self._store.read(partial(lines, entry.file), entry.sha256)

            yield sheets.csv_header(header)
            measured = (entry for entry, frame in self._rows if frame.load_evidence)
            # Formatting holds the GIL, so threads gain nothing unless each has a process.
            spread = partial(map_in_threads, workers=workers) if self._in_processes else map
            yield from spread(of_frame, measured)

        def index() -> bytes:
            from idps.reports import render_index

            links = {lesion.lesion: name for lesion, name in reported if name}
            return render_index(self.lesions, links, model).encode()

        return {
            "lesions.csv": lambda: sheets.csv_table(tables.LESION_COLUMNS, lesion_rows()),
            "lesions.xlsx": lambda: sheets.xlsx_table(
                "lesions", tables.LESION_COLUMNS, lesion_rows()
            ),
            "frames.csv": frames,
            "vessels.csv": lambda: details(tables.vessel_header(scaled=scaled), _vessel_lines),
            "avas.csv": lambda: details(tables.ava_header(scaled=scaled), _ava_lines),
            "index.html": index,
        }

    def _write_manifest(self, *, complete: bool) -> None:
        analyzer = self._analyzer
        manifest = {
            "format": FORMAT,
            "complete": complete,
            "software": {"name": "idps", "version": __version__},
            "model": analyzer.model.to_dict(),
            "runtime": analyzer.runtime.description,
            "device": analyzer.runtime.device,
            "precision": analyzer.runtime.precision,
            "settings": asdict(analyzer.settings) | {"anonymize": self._roster.anonymized},
            "inputs": [
                {
                    "file": entry.file,
                    "sha256": entry.sha256,
                    "lesion": self._id(entry),
                    "group_by": "file" if entry.by_file else "folder",
                }
                for entry, _ in self._rows
            ],
        }
        self._folder.write(
            MANIFEST, map(str.encode, json.JSONEncoder(indent=1).iterencode(manifest))
        )


def _vessel_lines(file: str, record: Path) -> bytes:
    return tables.vessel_lines(file, *records.read_vessels(record))


def _ava_lines(file: str, record: Path) -> bytes:
    return b"".join(tables.ava_lines(file, *records.read_avas(record)))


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
