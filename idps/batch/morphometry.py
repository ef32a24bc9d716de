"""Morphometry of the user's own vessel masks."""

import csv
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from idps.analysis import failure_reason
from idps.base import MASKS, Progress, count_workers, is_output, printable, run_stage
from idps.core import PALETTE, Label, vessel_columns
from idps.errors import InputError
from idps.inputs import Source, check_vessels, load_mask, unsupported_masks
from idps.runs import Inputs, absolute, find_images, open_folder, table_formats, tables, within
from vessel import trace

_VESSELS, _MASKS = "vessels.csv", "masks.csv"
_MASK_COLUMNS = (
    *("file", "status", "reason", "width_px", "height_px", "vessels", "loops", "length_px"),
    *("diameter_px", "tortuosity", "vessel_density"),
)


@dataclass(frozen=True, kw_only=True)
class Measured:
    """What one call of `measure` did.

    Attributes:
        out: The output folder.
        masks: The row of masks.csv for each of this call's masks, with None for unknown.
    """

    out: Path
    masks: tuple[dict[str, table_formats.Cell], ...]

    @property
    def failures(self) -> dict[str, str]:
        """The reason for each file that could not be measured, by its path."""
        return {str(row["file"]): str(row["reason"]) for row in self.masks if row["reason"]}


def measure(
    inputs: Inputs,
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Measured:
    """Measure vessel masks into vessels.csv and masks.csv.

    Every label but the background is vessel. A file that is not a mask of vessels fails.
    New inputs add to what `out` holds; the rows of an input that is given again are replaced.

    Args:
        inputs: Files, and folders to search.
        out: The output folder, which must not be that of a scoring run.
        workers: How many threads; by default one for each core.
        progress: Called with the stage, the items done and their total.

    Raises:
        UsageError: An input does not exist, or there is no image.
        OutputError: `out` is in use, or a file in it cannot be written.
    """
    paths, (out,), workers = absolute(inputs), absolute(out), count_workers(workers)
    unsupported = unsupported_masks(paths)
    named = [file for path in paths for file in (*_run_masks(path), path)]
    listed = {source.path: source for source in find_images([*named, *unsupported], "file")}
    sources = [replace(s, error=unsupported.get(path, s.error)) for path, s in listed.items()]
    given = within([Path(printable(str(path))) for path in paths])
    rows: list[dict[str, table_formats.Cell]] = []

    def vessel_table() -> Iterator[bytes]:
        yield table_formats.csv_header(tables.vessel_header(scaled=False))
        yield from _earlier_rows(out / _VESSELS, given)
        for row, lines in run_stage("Masks", _measure, sources, workers, progress):
            rows.append(row)
            yield lines

    def mask_table() -> Iterator[bytes]:
        yield table_formats.csv_header(_MASK_COLUMNS)
        yield from _earlier_rows(out / _MASKS, given)
        yield from (table_formats.csv_line(row.values()) for row in rows)

    with open_folder(out, job="measure", tables=(_VESSELS, _MASKS)) as folder:
        folder.write(_VESSELS, vessel_table())
        folder.write(_MASKS, mask_table())
    return Measured(out=out, masks=tuple(rows))


def read_vessel_mask(path: Path) -> NDArray[np.bool_]:
    """Read the vessels of a mask: its JES types if it has idps's colours, or else every label.

    Raises:
        InputError: The file cannot be read, or is not a mask of vessels.
    """
    mask = load_mask(path, PALETTE)
    if mask.palette_keys:
        return mask.paint([Label.A <= key <= Label.B3 for key in mask.palette_keys])
    vessel = mask.paint([index != mask.background for index in range(len(mask.values))])
    check_vessels(vessel)
    return vessel


def _run_masks(folder: Path) -> list[Path]:
    """A search passes over what idps wrote, but a run's masks count if their folder is named."""
    return sorted(filter(is_output, folder.glob("*.png"))) if folder.name == MASKS else []


def _measure(source: Source) -> tuple[dict[str, table_formats.Cell], bytes]:
    row: dict[str, table_formats.Cell] = dict.fromkeys(_MASK_COLUMNS) | {"file": str(source.path)}
    try:
        if source.error:
            raise InputError(source.error)
        mask = read_vessel_mask(source.path)
        vessels = _vessels_in(mask)
    except Exception as error:
        return row | {"status": "failed", "reason": failure_reason(error)}, b""
    length = vessels["length_px"]
    row |= {
        "status": "measured",
        "width_px": mask.shape[1],
        "height_px": mask.shape[0],
        "vessels": len(length),
        "loops": int(vessels["loops"].sum()),
        "length_px": float(length.sum()),
        "diameter_px": _mean(vessels["diameter_px"], length),
        "tortuosity": _mean(vessels["tortuosity"], length),
        "vessel_density": float(mask.mean()),
    }
    return row, tables.vessel_lines(str(source.path), 0, vessels, None)


def _vessels_in(mask: NDArray[np.bool_]) -> dict[str, NDArray]:
    try:
        return vessel_columns(trace(mask).vessels)
    except ValueError as error:  # past one of the limits of `trace`
        raise InputError(str(error)) from error


def _mean(values: NDArray, weights: NDArray) -> float | None:
    known = ~np.isnan(values) & (weights > 0)
    return float(np.average(values[known], weights=weights[known])) if known.any() else None


def _earlier_rows(table: Path, replaced: Callable[[str], bool]) -> Iterator[bytes]:
    if not table.exists():
        return
    with table.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.reader(file)
        next(rows)
        for name, group in groupby(rows, itemgetter(0)):
            if not replaced(name):
                yield from map(table_formats.csv_line, group)
