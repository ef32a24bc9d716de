"""`idps evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from idps.base import one_thread_per_worker
from idps.cli.terminal import progress_bar, say
from idps.cli.validation import (
    Columns,
    Encoding,
    FolderPattern,
    Labels,
    Language,
    Negative,
    Outcome,
    Positive,
    Readers,
    pairs,
    summarise_study,
)


def evaluate(
    table: Annotated[
        Path,
        Argument(metavar="TABLE", help="A run's folder, or any table of lesion and p_deep."),
    ],
    labels: Labels,
    out: Annotated[Path, Option("--out", "-o", metavar="DIR", help="The folder for the results.")],
    model: Annotated[
        Path | None,
        Option(metavar="DIR|ZIP", help="The model that scored the table, for its threshold."),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(metavar="P", help="A threshold fixed beforehand, instead of the model's."),
    ] = None,
    outcome: Outcome = None,
    positive: Positive = None,
    negative: Negative = None,
    readers: Readers = None,
    encoding: Encoding = None,
    columns: Columns = None,
    folder_pattern: FolderPattern = None,
    language: Language = None,
) -> None:
    """Validate a frozen model against pathology."""
    with progress_bar():
        one_thread_per_worker()
        from idps import validation
        from idps.core import OutcomeWording

        study = validation.evaluate(
            table,
            labels,
            out,
            model=model,
            threshold=threshold,
            outcome=outcome,
            positive=positive or (),
            negative=negative or (),
            readers=readers,
            encoding=encoding,
            columns=pairs(columns, "--column hospital=centre"),
            folder_pattern=folder_pattern,
            language=language,
        )
    summarise_study(study, f"At a threshold of {OutcomeWording.of(study.model).threshold}")
    say(f"Open {study.report}")
