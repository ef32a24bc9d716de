"""`idps review`."""

from pathlib import Path
from typing import Annotated

import typer

from idps.cli.terminal import counted, interrupt_on_signals, say, wait_for_interrupt, warn


def review(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The folder that idps score wrote.")],
    past: Annotated[
        Path | None,
        typer.Option(
            help="The run that the model was fitted on, to show its most similar lesions."
        ),
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port on 127.0.0.1; by default a free one.")
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the page's address.")
    ] = False,
) -> None:
    """Check and correct a run in a local page. Tables and reports follow the corrections."""
    from idps.base import prepare_to_score

    prepare_to_score()
    from idps.review import serve

    interrupt_on_signals()
    try:
        with serve(out, port=port, past=past) as page:
            if page.unmatched:
                frames = counted(page.unmatched, "frame")
                warn(f"Kept the corrections of {frames} that the run no longer holds.")
            say(f"Open {page.url}", "Corrections are saved as you make them. Press Ctrl-C to stop.")
            if not no_browser:
                page.open_browser()
            wait_for_interrupt()
            say("Bringing the tables and reports up to date…")
    except KeyboardInterrupt:
        warn("Stopped. Your corrections are saved; the next review or score updates the tables.")
        raise typer.Exit(130) from None
    say(f"Done. Open {out / 'index.html'}")
