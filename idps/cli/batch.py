"""The commands that score and measure. Each imports the library itself, to keep --help quick."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from idps.base import STORE, one_thread_per_worker, plural, prepare_to_score
from idps.cli.options import (
    DEVICE,
    PRECISION,
    Device,
    FieldWidth,
    Language,
    Model,
    Out,
    PixelSize,
    Precision,
    Workers,
    Zoom,
)
from idps.cli.terminal import finish, print_run, progress_bar, say, show_log
from idps.errors import UsageError

_RESUMABLE = "Stopped. Finished frames are kept: run the same command again to carry on."


class Grouping(StrEnum):
    FOLDER = "folder"
    FILE = "file"


def demo(out: Out = Path("demo"), language: Language = None) -> None:
    """Draw a few simulated lesions and score them."""
    with progress_bar() as progress:
        prepare_to_score()
        from idps.batch import run_demo

        run = run_demo(out, language=language, progress=progress)
    say("These lesions are simulated. No image is from a patient.", "")
    print_run(run)


def score(
    out: Out,
    inputs: Annotated[
        list[Path] | None,
        Argument(
            metavar="INPUT",
            readable=False,
            help="Images, videos, DICOM files, and folders to search.",
        ),
    ] = None,
    model: Model = None,
    save_masks: Annotated[
        bool, Option("--save-masks", help="Write a mask of each frame's vessel types and AVAs.")
    ] = False,
    no_reports: Annotated[
        bool, Option("--no-reports", help="Write the tables without a page for each lesion.")
    ] = False,
    group_by: Annotated[
        Grouping,
        Option(
            metavar="folder|file",
            help="One lesion is the frames directly in a folder, or each file.",
        ),
    ] = Grouping.FOLDER,
    manifest: Annotated[
        Path | None,
        Option(metavar="SHEET", help="A CSV or xlsx of each file's lesion, patient and scale."),
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="A CSV manifest's encoding, such as gbk or cp932.")
    ] = None,
    every_frame: Annotated[
        bool, Option("--every-frame", help="Score all of a video's frames, not only the freezes.")
    ] = False,
    field_width_mm: FieldWidth = None,
    um_per_px: PixelSize = None,
    any_frame: Annotated[
        bool | None,
        Option("--any-frame/--no-any-frame", help="Measure rejected frames. They get no depth."),
    ] = None,
    zoom: Zoom = None,
    anonymize: Annotated[
        bool, Option("--anonymize", help="Replace the lesions' ids by codes, from now on.")
    ] = False,
    show_ids: Annotated[
        bool | None,
        Option(
            "--show-ids/--no-show-ids",
            help="Show ids in reports and exports even if they may be patients' names.",
        ),
    ] = None,
    language: Language = None,
    device: Annotated[str | None, DEVICE] = None,
    precision: Annotated[str | None, PRECISION] = None,
    default_settings: Annotated[
        bool, Option("--default-settings", help="Do not keep the model and settings that OUT has.")
    ] = False,
    drop_missing: Annotated[
        bool, Option("--drop-missing", help="Drop DICOM files that are gone from the inputs.")
    ] = False,
    drop_corrections: Annotated[
        bool, Option("--drop-corrections", help="Go on without the corrections that are lost.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print the results as JSON.")] = False,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Print only warnings and errors.")] = False,
    verbose: Annotated[bool, Option("--verbose", "-v", help="Also print the log.")] = False,
    workers: Workers = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Analyse the frames on this Dask cluster.")
    ] = None,
) -> None:
    """Score ME-NBI stills and videos into tables and reports.

    New inputs add to what OUT holds, and running a command again does only what is missing.
    OUT keeps its model and settings unless you give others.

    A video's frames are one from each freeze, and up to about 120 of the sharpest from the rest.
    --field-width-mm is from 0.5 to 50, --um-per-px from 0.1 to 100, and --zoom from 0.4 to 8.

    With a manifest and no INPUT, the manifest's files are scored. What it says is kept until those
    files are given again. A row that matches no file counts as a failed file if the rest of its
    lesion is there, or if there is no INPUT.

    --json prints one object with format, out, lesions, failures and notes.
    """
    if not (inputs or manifest or (out / STORE).is_dir()):
        raise UsageError("Name the files or folders to score, or a --manifest that lists them.")
    with show_log(verbose), progress_bar(if_stopped=_RESUMABLE, hidden=quiet) as progress:
        prepare_to_score()
        from idps import batch
        from idps.runs import analyzer_for

        analyzer = analyzer_for(
            None if default_settings else out,
            model,
            device=device,
            precision=precision,
            field_width_mm=field_width_mm,
            um_per_px=um_per_px,
            zoom=zoom,
            any_frame=any_frame,
        )
        run = batch.score(
            inputs or None,
            out,
            analyzer=analyzer,
            group_by=group_by.value,
            manifest=manifest,
            encoding=encoding,
            every_frame=every_frame,
            save_masks=save_masks,
            reports=not no_reports,
            anonymize=anonymize,
            show_ids=show_ids,
            language=language,
            drop_missing=drop_missing,
            drop_corrections=drop_corrections,
            workers=workers,
            processes=True,
            scheduler=scheduler,
            progress=progress,
        )
    print_run(run, as_json=as_json, quiet=quiet)


def measure(
    masks: Annotated[
        list[Path],
        Argument(metavar="MASK", readable=False, help="Masks, and folders to search."),
    ],
    out: Out,
    workers: Workers = None,
) -> None:
    """Measure your own vessel masks.

    Every label but the background is vessel, also in black on white. A mask in idps's colours gives
    its vessels alone. One that was blurred, resized or saved as JPEG is cut at half its contrast.
    The mask is not cleaned, so a speck is a vessel and a pinhole is a loop.

    These fail: photographs; outlines of a lesion or the field, such as masks that are over 60%
    vessel; and NRRD, NIfTI, NumPy, MATLAB and ImageJ files, which must be exported as PNG or TIFF.
    OUT cannot be a folder of idps score.
    """
    with progress_bar() as progress:
        one_thread_per_worker()
        from idps import batch

        measured = batch.measure(masks, out, workers=workers, progress=progress)
    counts = [count for row in measured.masks if isinstance(count := row["vessels"], int)]
    say(
        f"{plural(sum(counts), 'vessel')} in {plural(len(counts), 'mask')}"
        + (f" ({counts.count(0):,} empty)." if 0 in counts else "."),
        f"See vessels.csv and masks.csv in {measured.out}",
    )
    finish(measured.failures)


def benchmark(
    folder: Annotated[
        Path | None, Argument(metavar="FOLDER", help="Your images, instead of simulated ones.")
    ] = None,
    frames: Annotated[
        int | None,
        Option(metavar="N", min=1, max=10_000, help="How many simulated frames; 100 a worker."),
    ] = None,
    model: Model = None,
    device: Device = "auto",
    precision: Precision = "auto",
    workers: Workers = None,
) -> None:
    """Measure how fast this machine scores frames."""
    with progress_bar() as progress:
        prepare_to_score()
        from idps.analysis import Analyzer
        from idps.batch import FRAME_SIZE, time_scoring

        analyzer = Analyzer(model, device=device, precision=precision)
        timing = time_scoring(
            folder, analyzer=analyzer, frames=frames, workers=workers, progress=progress
        )
    kind = "processes" if timing.processes else "threads"
    source = f"from {folder}" if folder else "simulated as {}x{} JPEG".format(*FRAME_SIZE)
    say(
        f"{timing.frames / timing.seconds:.1f} frames/s from file to table row, without reports",
        f"{plural(timing.frames, 'frame')} {source}, in {timing.seconds:.2f} s after a warm-up",
        f"{timing.runtime}; {plural(timing.workers, 'worker')} in {kind}",
        f"One frame alone, from its array: median {timing.latency.median_ms:.1f} ms, "
        f"99th percentile {timing.latency.p99_ms:.1f} ms",
    )
