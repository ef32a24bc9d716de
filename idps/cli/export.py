"""The command that writes results for other systems."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from idps.base import plural, prepare_to_score
from idps.cli.options import Language
from idps.cli.terminal import progress_bar, say, warn

_RESUMABLE = "Stopped. Finished files are kept: run the same command again to continue."


def export(
    out: Annotated[Path, Argument(metavar="OUT", help="A folder that idps score wrote.")],
    to: Annotated[
        list[str], Option(metavar="pdf|dicom|fhir|graphml", help="A format. Repeat it for several.")
    ],
    folder: Annotated[
        Path | None,
        Option("--out", "-o", metavar="DIR", help="Where to write, instead of OUT/exports."),
    ] = None,
    lesion: Annotated[
        list[str] | None, Option(metavar="ID", help="Only this lesion. Repeat it for several.")
    ] = None,
    language: Language = None,
    workers: Annotated[
        int | None,
        Option(metavar="N", help="How many lesions at once. By default, one for each core."),
    ] = None,
) -> None:
    """Write results as PDF, DICOM, FHIR or GraphML. Nothing is sent anywhere.

    DICOM and FHIR need each lesion's patient and study, from its DICOM files or the manifest.
    """
    with progress_bar(if_stopped=_RESUMABLE) as progress:
        prepare_to_score()
        from idps import exports

        done = exports.export(
            out,
            to,
            folder=folder,
            lesions=lesion or None,
            language=language,
            workers=workers,
            progress=progress,
        )
    for place, count in Counter(file.parent for file in done.files).items():
        say(f"{plural(count, 'file')} in {place}")
    if done.removed:
        say(f"Removed {plural(len(done.removed), 'outdated file')}.")
    say("They are preliminary and unverified. For research only; not for decisions about patients.")
    warn(*done.notes)
    warn(*(f"Refused: {lesion} ({kind}): {reason}" for lesion, kind, reason in done.refused))
    if done.refused:
        raise Exit(1)
