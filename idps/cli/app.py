"""The `idps` program: its commands, and how errors become messages and exit statuses."""

import io
import logging
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from idps.base import native_libraries
from idps.cli.batch import benchmark, demo, measure, score
from idps.cli.doctor import doctor
from idps.cli.evaluate import evaluate
from idps.cli.explain import explain
from idps.cli.export import export
from idps.cli.fit import fit, sheet
from idps.cli.review import review
from idps.cli.serve import serve
from idps.cli.terminal import warn
from idps.cli.train import train
from idps.cli.watch import watch
from idps.cli.wildcards import expand_wildcards
from idps.errors import BusyError, EmptyInputError, IdpsError
from idps.version import __version__

_STATUSES = {BusyError: 3, EmptyInputError: 4}
_WRONG_USAGE, _FAULT = 2, 70

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo,
    score,
    watch,
    review,
    export,
    serve,
    sheet,
    fit,
    evaluate,
    train,
    explain,
    measure,
    benchmark,
    doctor,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"idps {__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Invasion depth of oesophageal squamous cancer from ME-NBI, with its evidence.

    For research only. Start with: idps demo
    """


def main(arguments: list[str] | None = None) -> None:
    """Run the program and exit.

    The status is 0 when done, 1 if some input failed, 2 for wrong usage, 3 if the output folder is
    in use, 4 if the inputs hold no image, 70 for a fault in idps, and 130 when interrupted.
    """
    if arguments is None and sys.platform == "win32":
        arguments = expand_wildcards(sys.argv[1:])
    with exit_on_error():
        app(arguments, prog_name="idps")


@contextmanager
def exit_on_error() -> Iterator[None]:
    """Set up the output, and turn an error into its message and exit status."""
    logging.getLogger("idps").addHandler(logging.NullHandler())  # --verbose shows the log.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A legacy code page lacks most characters.
            stream.reconfigure(errors="backslashreplace")
    try:
        with native_libraries():
            yield
    except IdpsError as error:
        warn(*f"Error: {error}".split("\n"))
        sys.exit(_STATUSES.get(type(error), _WRONG_USAGE))
    except Exception:
        warn(*traceback.format_exc().splitlines(), "Error: a fault in idps stopped this command.")
        sys.exit(_FAULT)
