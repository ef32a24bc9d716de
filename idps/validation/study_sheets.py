"""The user's sheets for one study, and the empty pathology sheet that idps writes for a run."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fitting.readers import Readings
from idps.base import write_atomically
from idps.core import Provenance, Role
from idps.errors import OutputError, UsageError
from idps.runs import Run, absolute, load_run, table_formats
from idps.sheets import Sheet, simplified
from idps.validation.folder_pattern import FolderPattern
from idps.validation.held_study import HeldStudy
from idps.validation.inclusion import StudyCohort, build_cohort
from idps.validation.matching import Lesion, with_pattern
from idps.validation.pathology import OutcomeColumn, Pathology, read_pathology
from idps.validation.reader_sheet import read_reader_sheet, readings_of
from idps.validation.study_lesions import run_lesions

_OF_READERS = ("reader", "call", "assisted", "experience")
_OF_PATHOLOGY = ("lesion", "folder", "patient", "name", "exam", "date", "centre", "depth")
_MEANINGS = (*_OF_PATHOLOGY, *_OF_READERS, "characteristic", "ignore")
_SHEET_INSTEAD = "The readers' sheet was used instead of the reader study that this run holds."


@dataclass(frozen=True)
class StudySheets:
    """The pathology sheet, the readers' sheet if there is one, and how to read them."""

    pathology: Pathology
    readers: Sheet | None
    pattern: FolderPattern | None
    assigned: Mapping[str, str]

    @classmethod
    def read(
        cls,
        labels: str | os.PathLike[str],
        question: OutcomeColumn,
        readers: str | os.PathLike[str] | None,
        encoding: str | None,
        columns: Mapping[str, str] | None,
        folder_pattern: str | None,
    ) -> "StudySheets":
        """Read the sheets before any long work starts. The arguments are those of `fit`."""
        pattern = None if folder_pattern is None else FolderPattern(folder_pattern)
        assigned = {header: _meaning(meaning) for header, meaning in (columns or {}).items()}
        # One header may be the pathology in one sheet and a reader's answer in the other.
        own = {name: key for name, key in assigned.items() if key not in _OF_READERS}
        pathology = read_pathology(labels, question, encoding, own)
        headers, sheet = [*pathology.columns, *pathology.passed_over], None
        if readers:
            sheet = read_reader_sheet(readers, pathology.outcome, encoding, assigned)
            headers += [*sheet.columns.values(), *sheet.others]
        for header in assigned:
            if simplified(header) not in map(simplified, headers):
                raise UsageError(
                    f"--column names {header!r}, but no sheet has such a column. "
                    f"The columns are: {', '.join(dict.fromkeys(headers))}"
                )
        return cls(pathology, sheet, pattern, assigned)

    def cohort(
        self,
        lesions: Sequence[Lesion],
        code: Callable[[str], str],
        seen: Provenance,
        roles: Collection[Role],
    ) -> StudyCohort:
        """Join the lesions to their pathology; see `build_cohort`."""
        lesions = with_pattern(lesions, self.pattern) if self.pattern else lesions
        return build_cohort(lesions, self.pathology, code=code, seen=seen, roles=roles)

    def readings(self, cohort: StudyCohort, run: Run | None) -> tuple[Readings | None, list[str]]:
        """Return the answers of the readers' sheet or else of the run's reader study, and notes."""
        held = HeldStudy.load(run.out) if run else None
        if not self.readers:
            return held.readings(cohort) if held else (None, [])
        readings, notes = readings_of(self.readers, cohort, run.patient_code if run else str)
        return readings, [*notes, _SHEET_INSTEAD] if held else notes


def _meaning(text: str) -> str:
    meaning = simplified(text).replace("center", "centre")
    if meaning not in _MEANINGS:
        raise UsageError(f"A column cannot mean {text!r}. Use one of: {', '.join(_MEANINGS)}.")
    return meaning


def pathology_sheet(
    run: Run | str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    folder_pattern: str | None = None,
) -> Path:
    """Write a sheet with a row for each lesion of a run, and an empty column for its depth.

    It shows no prediction, so whoever fills it in stays blind to the model. For an anonymized run
    it holds codes only.

    Args:
        run: What `score` returned, or its folder.
        out: A new xlsx or CSV file.
        folder_pattern: What the folders' names hold, as for `fit`. Its fields become columns.

    Raises:
        UsageError: `out` has another ending, or the pattern fits no lesion.
        OutputError: `out` exists.
    """
    run, (out,) = run if isinstance(run, Run) else load_run(run), absolute(out)
    if out.suffix.lower() not in (".xlsx", ".csv"):
        raise UsageError(f"Name the sheet with the ending .xlsx or .csv, not {out.name!r}.")
    if os.path.lexists(out):
        raise OutputError(f"{out} exists, and may hold your pathology. Name a new file.")
    lesions = run_lesions(run)
    if folder_pattern is not None:
        lesions = with_pattern(lesions, FolderPattern(folder_pattern))
        if not any(lesion.folder_fields for lesion in lesions):
            raise UsageError(
                f"The folder pattern {folder_pattern!r} fits no lesion. "
                f"The first is {lesions[0].id!r}."
            )
    rows = [_empty_row(run, lesion) for lesion in lesions]
    always = ("lesion", "patient", "centre", "depth")
    columns = [name for name in rows[0] if name in always or any(row[name] for row in rows)]
    if out.suffix.lower() == ".csv":
        write_atomically(out, table_formats.csv_table(columns, rows))
    else:
        write_atomically(out, table_formats.xlsx_table("pathology", columns, rows))
    return out


def _empty_row(run: Run, lesion: Lesion) -> dict[str, str]:
    subjects = [entry.subject for entry in run.sources(lesion.id)]
    listed = next((subject["patient"] for subject in subjects if "patient" in subject), "")
    fields = lesion.folder_fields
    patient = fields.get("patient") or listed or fields.get("name", "")
    centre = lesion.centre or fields.get("centre", "")
    if run.anonymized:
        patient, fields = patient and run.patient_code(patient), {}
    return {
        "lesion": lesion.id,
        "patient": patient or lesion.patient or "",
        "patient name": fields.get("name", ""),
        "exam no": fields.get("exam", ""),
        "exam date": fields.get("date", ""),
        "centre": centre,
        "depth": "",
    }
