"""`idps review`."""

from pathlib import Path
from typing import Annotated

import typer

from idps.base import plural
from idps.cli.options import NoBrowser, PagePort
from idps.cli.terminal import interrupt_on_signals, say, wait_for_interrupt, warn


def review(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The folder that idps score wrote.")],
    past: Annotated[
        Path | None,
        typer.Option(
            metavar="RUN",
            help="The run that the model was fitted on, to show its most similar lesions.",
        ),
    ] = None,
    blind: Annotated[
        bool,
        typer.Option("--blind", help="Group and choose frames for a study, and see no result."),
    ] = False,
    show_ids: Annotated[
        bool, typer.Option("--show-ids", help="With --blind, show ids instead of numbers.")
    ] = False,
    reader: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Hold this reader's next round of a reader study."),
    ] = None,
    experience: Annotated[
        str | None,
        typer.Option(metavar="GROUP", help="Of a new reader: junior, senior or expert, say."),
    ] = None,
    assisted_first: Annotated[
        bool | None,
        typer.Option(
            "--assisted-first/--unassisted-first",
            help="A new reader's order of rounds; by default it is allocated at random.",
        ),
    ] = None,
    calls: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="Holds the predictions.csv that readers see; by default that of the run's fit.",
        ),
    ] = None,
    port: PagePort = 0,
    no_browser: NoBrowser = False,
) -> None:
    """Check and correct a run in a local page. Tables and reports follow the corrections."""
    from idps.base import prepare_to_score

    prepare_to_score()
    from idps.review import serve

    interrupt_on_signals()
    try:
        with serve(
            out,
            port=port,
            past=past,
            blind=blind,
            show_ids=show_ids,
            reader=reader,
            experience=experience,
            assisted_first=assisted_first,
            calls=calls,
        ) as page:
            if page.unmatched:
                frames = plural(page.unmatched, "frame")
                warn(f"Kept the corrections of {frames} that the run no longer holds.")
            saved = page.reading or "Corrections are saved as you make them."
            say(f"Open {page.url}", f"{saved} Press Ctrl-C to stop.")
            if not no_browser:
                page.open_browser()
            wait_for_interrupt()
            if page.reading:
                return say("The answers are saved. The same command continues the study.")
            say("Bringing the tables and reports up to date…")
    except KeyboardInterrupt:
        warn("Stopped. Your corrections are saved; the next review or score updates the tables.")
        raise typer.Exit(130) from None
    say(
        "Done. The next fit or evaluate follows your choice."
        if blind
        else f"Done. Open {out / 'index.html'}"
    )
