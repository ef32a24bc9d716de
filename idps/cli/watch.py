"""The command that watches a video, a capture device or a stream."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from idps.base import plural, prepare_to_score
from idps.cli.options import (
    Device,
    FieldWidth,
    Model,
    NoBrowser,
    PagePort,
    PixelSize,
    Precision,
    Zoom,
)
from idps.cli.terminal import say, warn
from idps.errors import InputError, UsageError

if TYPE_CHECKING:
    from idps.live import Freeze


def watch(
    source: Annotated[
        str,
        Argument(
            metavar="SOURCE",
            help="A video file, a capture device (device:0 or device:NAME) or a stream's address.",
        ),
    ],
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="VIDEO.mp4", help="Write an annotated video, and no page."),
    ] = None,
    page: Annotated[bool, Option("--page", help="Show the page as well as writing -o.")] = False,
    port: PagePort = 0,
    no_browser: NoBrowser = False,
    source_option: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUE", help="For a device or stream, such as video_size=1920x1080."),
    ] = None,
    model: Model = None,
    field_width_mm: FieldWidth = None,
    um_per_px: PixelSize = None,
    any_frame: Annotated[
        bool, Option("--any-frame", help="Measure rejected frames, without a prediction.")
    ] = False,
    zoom: Zoom = None,
    language: Annotated[
        str | None,
        Option(
            metavar="en|zh|ja", help="For the video, and for the page in place of the browser's."
        ),
    ] = None,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Show the evidence and the prediction at each freeze of a video.

    A stream is an rtsp, rtsps, rtmp, rtmps, http, https, udp, rtp or tcp address; SRT is not
    supported. Other users of the machine can read a password on a command line.

    The annotated video is H.264 at 1600x900, and never replaces a file. If writing cannot keep up
    with a live source, frames are left out and counted.
    """
    pairs = [option.partition("=") for option in source_option or ()]
    if not all(key and equals for key, equals, _ in pairs):
        raise UsageError("Write each --source-option as KEY=VALUE, such as framerate=25.")
    shown = page or out is None
    new = out if out and not os.path.lexists(out) else None
    try:
        prepare_to_score()
        from idps import live
        from idps.analysis import Analyzer

        analyzer = Analyzer(
            model,
            device=device,
            precision=precision,
            field_width_mm=field_width_mm,
            um_per_px=um_per_px,
            zoom=zoom,
            any_frame=any_frame,
        )
        watched = live.watch(
            source,
            out,
            analyzer=analyzer,
            port=port,
            language=language,
            browser=shown and not no_browser,
            source_options={key: value for key, _, value in pairs},
            on_page=_print_address if shown else None,
            on_freeze=_print_result,
            on_signal=_print_signal,
        )
    except KeyboardInterrupt:
        warn("Stopped.", *_partial_video(new))
        raise typer.Exit(130) from None
    except InputError as error:
        warn(f"Failed: {error}", *_partial_video(new))
        raise typer.Exit(1) from None
    info = analyzer.model
    say(
        f"{plural(len(watched.freezes), 'freeze')} in {plural(watched.frames, 'frame')}.",
        f"Model {info.name} {info.version}: {info.fitted_on}",
        "For research only; not for decisions about patients.",
        *([f"Wrote {out}"] if out else []),
    )
    if watched.dropped:
        warn(f"The video lacks {plural(watched.dropped, 'frame')}: writing could not keep up.")


def _print_address(url: str) -> None:
    say(f"Open {url}", "Press Ctrl-C to stop.")


def _print_signal(present: bool) -> None:
    warn("The signal is back." if present else "No signal. Reconnecting; press Ctrl-C to stop.")


def _print_result(freeze: "Freeze") -> None:
    from idps.live import Card

    card = Card(number=freeze.number, time_s=freeze.time_s, result=freeze.result)
    chance = f"probability of {card.positive} {card.probability}"
    say(f"{card.title}  {card.headline} ({card.reason or chance})")


def _partial_video(out: Path | None) -> list[str]:
    return [f"The video so far is in {out}"] if out and out.exists() else []
