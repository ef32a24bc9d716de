"""Write the files that cover a whole run: its tables, its index page and run.json."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import partial

from idps.analysis import Analyzer
from idps.base import MASKS, REPORTS, RUN_JSON, Progress, map_in_threads, run_stage, using_language
from idps.batch.outputs import Problems, mask_name, report_name
from idps.runs import Folder, JobExecutor, Record, Run, open_folder, records, table_formats, tables
from idps.version import __version__

TABLES = ("lesions.csv", "lesions.xlsx", "frames.csv", "vessels.csv", "avas.csv", "index.html")

open_run = partial(open_folder, job="score", tables=(*TABLES, RUN_JSON), below=(MASKS, REPORTS))

_RUN_JSON_FORMAT = 1


def save_tables(
    run: Run,
    folder: Folder,
    problems: Problems,
    *,
    workers: int = 1,
    progress: Progress | None = None,
    executor: JobExecutor | None = None,
) -> None:
    """Write every table that can be written. An `executor` of local processes formats the rows."""
    contents = _contents(run, folder, workers, executor)

    def write(name: str) -> None:
        with problems.noting():
            folder.write(name, contents[name]())

    with problems.noting():
        save_run_json(run, folder, complete=False)
    list(run_stage("Tables", write, TABLES, 1, progress))
    with problems.noting():
        if not problems.messages:
            save_run_json(run, folder, complete=True)
        folder.compact()


def save_run_json(run: Run, folder: Folder, *, complete: bool) -> None:
    recipe = run.recipe
    content = {
        "format": _RUN_JSON_FORMAT,
        "complete": complete,
        "software": {"name": "idps", "version": __version__},
        "model": run.model.to_dict(),
        "runtime": recipe.runtime,
        "device": recipe.device,
        "precision": recipe.precision,
        "settings": asdict(recipe.settings) | {"anonymize": run.anonymized},
        "language": run.language,
        "show_ids": run.file_index.show_ids,
        "inputs": [
            {
                "file": entry.file,
                "sha256": entry.sha256,
                "lesion": lesion,
                "group_by": "file" if entry.is_named_after_file else "folder",
                **({"every_frame": entry.every_frame} if entry.kind == "video" else {}),
            }
            for lesion in run.groups
            for entry in run.sources(lesion)
        ],
    }
    folder.write(RUN_JSON, map(str.encode, json.JSONEncoder(indent=1).iterencode(content)))


def _contents(
    run: Run, folder: Folder, workers: int, executor: JobExecutor | None
) -> dict[str, Callable[[], bytes | Iterable[bytes]]]:
    model, has_masks = run.model, folder.has_any(MASKS)
    rows = [(group, *row) for group in run.groups.values() for row in group.rows]
    reports = {
        each.lesion: name for each in run.lesions if (name := report_name(run, folder, each))
    }
    studies = {lesion: run.study_of(lesion) for lesion in run.groups}
    features = [feature.name for feature in model.features]
    stored = [
        (entry.file, frame.index, record)
        for _, entry, frame in rows
        if isinstance(record := frame.load_evidence, Record)
    ]
    scaled = run.settings.scaled or any(record.scaled for *_, record in stored)

    def lesion_rows() -> Iterator[dict[str, table_formats.Cell]]:
        for each in run.lesions:
            yield tables.lesion_row(each, report=reports.get(each.lesion)) | studies[each.lesion]

    def frame_rows() -> Iterator[dict[str, table_formats.Cell]]:
        for group, entry, frame in rows:
            mask = mask_name(run, folder, group, entry, frame) if has_masks else None
            row = tables.frame_row(frame, lesion=group.id, mask=mask, basis=model.fitted_on)
            yield row | studies[group.id]

    def details(header: Sequence[str], lines: Callable[..., bytes]) -> Iterator[bytes]:
        yield table_formats.csv_header(header)
        if executor:  # Formatting holds the GIL, so threads gain only if each has a process.
            yield from map_in_threads(lambda item: executor(lines, *item, scaled), stored, workers)
        else:
            yield from (lines(None, *item, scaled) for item in stored)

    def index() -> bytes:
        from idps.reports import render_index

        with using_language(run.language):
            return render_index(run.lesions, reports, model).encode()

    columns = tables.lesion_columns(features)
    return {
        "lesions.csv": lambda: table_formats.csv_table(columns, lesion_rows()),
        "lesions.xlsx": lambda: table_formats.xlsx_table("lesions", columns, lesion_rows()),
        "frames.csv": lambda: table_formats.csv_table(tables.frame_columns(features), frame_rows()),
        "vessels.csv": lambda: details(tables.vessel_header(scaled=scaled), _vessel_lines),
        "avas.csv": lambda: details(tables.ava_header(scaled=scaled), _ava_lines),
        "index.html": index,
    }


def _vessel_lines(_: Analyzer | None, file: str, frame: int, record: Record, scaled: bool) -> bytes:
    return tables.vessel_lines(file, frame, *record.read(records.read_vessels), scaled=scaled)


def _ava_lines(_: Analyzer | None, file: str, frame: int, record: Record, scaled: bool) -> bytes:
    return b"".join(tables.ava_lines(file, frame, *record.read(records.read_avas), scaled=scaled))
