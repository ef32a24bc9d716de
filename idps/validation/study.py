"""A study's files, and what the library returns of it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from idps.core import ModelInfo
from idps.runs.table_formats import Cell, csv_table
from idps.validation.manuscript import DOCUMENT, Manuscript
from idps.validation.metrics import Validation
from idps.validation.validation_report import render_validation

METRICS, REPORT = "metrics.json", "report.html"
PREDICTIONS, LEFT_OUT, CODES = "predictions.csv", "left-out.csv", "codes.csv"
SUMMARY_FILES, CASE_FILES = (METRICS, REPORT), (PREDICTIONS, LEFT_OUT, CODES, REPORT)

_PREDICTION_COLUMNS = (
    *("lesion", "patient", "centre", "pathology", "truth", "fold"),
    *("probability", "score", "threshold", "call", "right"),
)
_LEFT_OUT_COLUMNS = ("lesion", "row", "step", "reason")


@dataclass(frozen=True, kw_only=True, eq=False)
class Study:
    """What `fit` or `evaluate` found.

    Attributes:
        out: The folder with metrics.json; for `fit`, the model.
        cases: The folder with the report and the tables that name lesions.
        model: The model that was fitted or evaluated.
        metrics: What metrics.json holds.
        unlabelled: The lesions without pathology.
        unmatched: The rows that matched no lesion, as their number and id.
        columns: The meaning of each column of the pathology sheet that was used, by its header.
        passed_over: The headers of its other columns.
        codes: The centre, reader or value that each code in the results stands for.
        notes: What was passed over in the readers' sheet.
    """

    out: Path
    cases: Path
    model: ModelInfo
    metrics: dict[str, Any] = field(repr=False)
    unlabelled: tuple[str, ...] = field(repr=False)
    unmatched: tuple[tuple[int, str], ...] = field(repr=False)
    columns: dict[str, str] = field(repr=False)
    passed_over: tuple[str, ...] = field(repr=False)
    codes: dict[str, str] = field(repr=False)
    notes: tuple[str, ...] = field(repr=False)

    @property
    def manuscript(self) -> Path:
        """The Word file. The workbook and the figures lie beside it."""
        return self.out / DOCUMENT

    @property
    def report(self) -> Path:
        """The report that lists the errors."""
        return self.cases / REPORT

    @classmethod
    def of(cls, validation: Validation, out: Path, cases: Path) -> "Study":
        cohort = validation.cohort
        described = {
            item.header: "characteristic" for item in validation.characteristics if item.header
        }
        return cls(
            out=out,
            cases=cases,
            model=validation.model,
            metrics=json.loads(metrics_file(validation)),
            unlabelled=tuple(case.lesion.id for case in cohort.unlabelled),
            unmatched=tuple((row.line, row.id) for row, _ in cohort.unmatched),
            columns=cohort.pathology.columns | described,
            passed_over=tuple(h for h in cohort.pathology.passed_over if h not in described),
            codes=validation.codes,
            notes=validation.notes,
        )


def metrics_file(validation: Validation) -> bytes:
    return json.dumps(validation.metrics(), indent=1, allow_nan=False).encode() + b"\n"


def case_files(manuscript: Manuscript, folder: Path, *, anonymized: bool) -> dict[str, bytes]:
    """The files that name lesions. The report's links work from `folder`."""
    validation = manuscript.validation
    codes = ({"code": code, "meaning": name} for code, name in validation.codes.items())
    features = [feature.name for feature in validation.model.features]
    columns = (*_PREDICTION_COLUMNS, *features)
    return {
        PREDICTIONS: b"".join(csv_table(columns, _predictions(validation))),
        LEFT_OUT: b"".join(csv_table(_LEFT_OUT_COLUMNS, _left_out(validation, anonymized))),
        CODES: b"".join(csv_table(("code", "meaning"), codes)),
        REPORT: render_validation(manuscript, folder).encode(),
    }


def _predictions(validation: Validation) -> Iterator[dict[str, Cell]]:
    predictions, outcome = validation.predictions, validation.cohort.outcome
    assert predictions.calls.probability is not None
    for place, case in enumerate(validation.cohort.cases):
        called = bool(predictions.calls.called[place])
        yield {
            "lesion": case.lesion.id,
            "patient": case.patient,
            "centre": case.centre,
            "pathology": case.finding.name,
            "truth": outcome.positive if case.finding.positive else outcome.negative,
            "fold": None if predictions.folds is None else int(predictions.folds[place]) + 1,
            "probability": float(predictions.calls.probability[place]),
            "score": float(predictions.calls.score[place]),
            "threshold": float(predictions.thresholds[place]),
            "call": outcome.positive if called else outcome.negative,
            "right": int(called == case.finding.positive),
            **case.lesion.features,
        }


def _left_out(validation: Validation, anonymized: bool) -> Iterator[dict[str, Cell]]:
    for case in validation.cohort.everyone:
        if case.left_out:
            yield dict(zip(_LEFT_OUT_COLUMNS, (case.lesion.id, None, *case.left_out), strict=True))
    for row, reason in validation.cohort.unmatched:
        lesion = None if anonymized else row.lesion or row.id
        yield {"lesion": lesion, "row": row.line, "step": "unmatched row", "reason": reason}
