"""`idps review`."""

import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from idps.cli.terminal import counted, say, warn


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

    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)
        if number and (name, signal.getsignal(number)) != ("SIGHUP", signal.SIG_IGN):  # nohup
            signal.signal(number, signal.default_int_handler)
    try:
        with serve(out, port=port, past=past) as page:
            if page.unmatched:
                frames = counted(page.unmatched, "frame")
                warn(f"Kept the corrections of {frames} that the run no longer holds.")
            say(f"Open {page.url}", "Corrections are saved as you make them. Press Ctrl-C to stop.")
            if not no_browser:
                page.open_browser()
            with suppress(KeyboardInterrupt):
                while True:
                    time.sleep(1)  # On Windows, Ctrl-C does not end a wait for an event.
            say("Bringing the tables and reports up to date…")
    except KeyboardInterrupt:
        warn("Stopped. Your corrections are saved; the next review or score updates the tables.")
        raise typer.Exit(130) from None
    say(f"Done. Open {out / 'index.html'}")
