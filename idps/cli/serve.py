"""`idps serve`, and its settings file."""

import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from idps.base import prepare_to_score
from idps.cli.options import FieldWidth, Language, Model, Out, PixelSize, Workers, Zoom
from idps.cli.terminal import interrupt_on_signals, wait_for_interrupt
from idps.errors import UsageError

_PATHS = ("out", "inbox", "model", "token_file", "tls_cert", "tls_key")
_ANALYSIS = ("device", "field_width_mm", "um_per_px", "zoom")


def _read_config(context: Context, path: Path | None) -> None:
    """Make the file's values the options' defaults, so that they are checked in the same way."""
    if path is None:
        return
    try:
        stored = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(
            f"{path} cannot be read: {error}. It must be TOML, saved as UTF-8, with Windows paths "
            "in single quotes."
        ) from error
    values = {name.replace("-", "_"): value for name, value in stored.items()}
    known = {parameter.name for parameter in context.command.params} - {"config"}
    if unknown := sorted(values.keys() - known):
        raise UsageError(
            f"{path} has settings that idps serve does not know: {', '.join(unknown)}."
        )
    context.default_map = {}
    for name, value in values.items():
        if name == "caller":
            value = [str(each) for each in (value if isinstance(value, list) else [value])]
        elif isinstance(value, list | dict):
            raise UsageError(f"In {path}, {name} takes one value.")
        elif name in _PATHS and not str(value).isprintable():
            raise UsageError(f"In {path}, put the path of {name} in single quotes.")
        else:
            value = str(path.parent / str(value) if name in _PATHS else value)
        context.default_map[name] = value


def serve(
    out: Out,
    inbox: Annotated[
        Path | None, Argument(metavar="INBOX", help="A folder to watch. Nothing in it is changed.")
    ] = None,
    config: Annotated[
        Path | None,
        Option(metavar="FILE", is_eager=True, callback=_read_config, help="Options, as TOML."),
    ] = None,
    settle: Annotated[
        float,
        Option(metavar="SECONDS", min=0, help="Score a study once nothing has come for so long."),
    ] = 60,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where the ports listen.")] = "127.0.0.1",
    port: Annotated[int | None, Option(metavar="N", min=0, max=65535, help="Serve HTTP.")] = None,
    token_file: Annotated[
        Path | None, Option(metavar="FILE", help="By default, OUT/idps-store/service-token.")
    ] = None,
    tls_cert: Annotated[Path | None, Option(metavar="PEM", help="Serve HTTPS.")] = None,
    tls_key: Annotated[Path | None, Option(metavar="PEM", help="The certificate's key.")] = None,
    allow_plain_http: Annotated[
        bool, Option("--allow-plain-http", help="Serve a network without TLS.")
    ] = False,
    dicom_port: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help="Receive DICOM.")
    ] = None,
    ae_title: Annotated[str, Option(metavar="AET", help="idps's own AE title.")] = "IDPS",
    caller: Annotated[
        list[str] | None,
        Option(metavar="AET[@IP]", help="Who may send DICOM. Repeat it for several."),
    ] = None,
    send_to: Annotated[
        str | None, Option(metavar="AET@HOST:PORT", help="Send the results to this archive.")
    ] = None,
    max_upload_mb: Annotated[
        int, Option(metavar="MB", min=1, help="The largest upload or DICOM file.")
    ] = 2048,
    max_waiting: Annotated[
        int, Option(metavar="N", min=1, help="The most studies in the queue.")
    ] = 1000,
    min_free_gb: Annotated[
        float, Option(metavar="GB", min=0, help="Take nothing with less disk than this.")
    ] = 2,
    keep_days: Annotated[
        float | None, Option(metavar="DAYS", min=0, help="Then delete idps's copies of the images.")
    ] = None,
    language: Language = None,
    model: Model = None,
    field_width_mm: FieldWidth = None,
    um_per_px: PixelSize = None,
    zoom: Zoom = None,
    device: Annotated[str | None, Option(metavar="auto|cpu|cuda", help="As for score.")] = None,
    workers: Workers = None,
) -> None:
    """Score studies as they arrive, and send the results on.

    They come by folder, DICOM or HTTP. It logs as JSON on standard error until it is stopped.

    In the --config file, keys are the options' names, a relative path starts at the file's folder,
    and Windows paths go in single quotes. The command line overrides it. --dicom-port needs
    --caller, and HTTP beyond loopback needs TLS or --allow-plain-http.

    DICOM takes every storage class, in up to 16 associations; one that is idle for 60 s is ended.
    Only lesions that came as DICOM are sent to the archive. An upload may hold 1,000 files. If a
    study has several lesions, choose a report with part=0, part=1 and so on.

    A study's log events are received, scored, sent and images_deleted. Events that end in
    _rejected, _refused or _ignored tell what was not taken. What has _failed or is _failing is
    tried again.
    """
    given: dict[str, Any] = locals() | {"caller": caller or ()}
    prepare_to_score()
    from idps.runs import analyzer_for
    from idps.service import ServiceOptions, log_as_json, open_service

    options = ServiceOptions(**{field.name: given[field.name] for field in fields(ServiceOptions)})
    analyzer = analyzer_for(out, model, **{name: given[name] for name in _ANALYSIS})
    interrupt_on_signals()
    with log_as_json(), open_service(options, analyzer):
        wait_for_interrupt()
