"""`idps train`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from idps.cli.terminal import how_to_use, progress_bar, say, warn
from idps.cli.validation import pairs
from idps.errors import UsageError

_IDS_LISTED = 20


def train(
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA",
            help="The output folder of a reviewed run; a folder of images with masks, with "
            "boxes.csv, or with LabelMe or COCO files; or one such file. A folder with "
            "findings.csv trains a gastric model.",
        ),
    ],
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="MODEL", help="The model folder to write.")
    ],
    model: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The model to start from; by default the shipped one."),
    ] = None,
    masks: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder of masks, if it has no usual name."),
    ] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=MEANING",
            help="What a label's name, or a mask's value, means: A, B1, B2, B3, vessel, AVA, "
            "artefact, background or ignore. Give it once for each.",
        ),
    ] = None,
    partial: Annotated[
        bool | None,
        typer.Option(
            "--partial/--complete",
            help="Whether what is unmarked is unlabelled or background. By default masks are "
            "complete, and shapes and boxes are partial.",
        ),
    ] = None,
    manifest: Annotated[
        Path | None,
        typer.Option(metavar="SHEET", help="A sheet with the patient of each file or lesion."),
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Of your CSV and JSON files, if they are not UTF-8."),
    ] = None,
    hold_out_patients: Annotated[
        list[str] | None,
        typer.Option(
            metavar="IDS",
            help="The patients to test on, with commas between, or none. By default a quarter.",
        ),
    ] = None,
    organ: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="oesophagus, or other for a model that measures vessels and gives no depth. "
            "By default it is judged from the frames. stomach, the default beside findings.csv, "
            "trains a gastric model from that sheet.",
        ),
    ] = None,
    semi_supervised: Annotated[
        bool,
        typer.Option(
            "--semi-supervised", help="Let a gastric model learn from unlabelled images too."
        ),
    ] = False,
    zoom: Annotated[
        float | None,
        typer.Option(metavar="X", help="How magnified the images are. The model keeps it."),
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="How long to train; fine-tuning takes minutes."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Seeds every random choice.")] = 0,
    device: Annotated[str, typer.Option(metavar="cpu|cuda", help="Where to train.")] = "cpu",
    from_simulation: Annotated[
        bool,
        typer.Option(
            "--from-simulation",
            help="Rebuild the network from boxes, starting from the weights that have seen no "
            "real frame. Each of the next five options implies this.",
        ),
    ] = False,
    hold_out: Annotated[
        int | None,
        typer.Option(
            metavar="FOLD", help="Leave this fold of frames.csv out of training entirely."
        ),
    ] = None,
    folds: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Also train a model for each fold into this folder, and refit the depth prior "
            "on their out-of-fold results.",
        ),
    ] = None,
    surface: Annotated[
        Path | None,
        typer.Option(metavar="SHEET", help="A sheet that says which frames are nodular."),
    ] = None,
    other_frames: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="A folder of real white-light frames, as examples of what is not ME-NBI and "
            "not a vessel. Also trains the frame classifier, whose encoder comes from "
            "huggingface.co.",
        ),
    ] = None,
    pretrain_steps: Annotated[
        int,
        typer.Option(
            metavar="N",
            min=0,
            help="Redo the simulation-only stage for this many steps, instead of starting from "
            "the shipped one. Downloads the ImageNet encoder from huggingface.co.",
        ),
    ] = 0,
) -> None:
    """Fine-tune the network on your corrections or labels.

    Needs the torch extra.

    A mask's name begins with its image's, and subfolders must match. Masks with several values or
    colours need --label, as in --label 2=AVA. A confirmed frame of a run counts in full only under
    the network and zoom with which it was confirmed.

    Patients come from the first of: --manifest, or a manifest or patients sheet in DATA; the run; a
    number in every path, as in patient7; the first word that differs between folders, or else
    between file names. Ids that share an image are one patient. The frame classifier is kept,
    unless it rejects over a fifth of the labelled frames.

    A rebuild reads frames/ and boxes.csv, in which every B3 vessel and each frame's worst type must
    be boxed. frames.csv may give each file a fold and a group. The --surface sheet has file and
    nodular. --other-frames has frames/, a frames.csv with the same folds, and optionally boxes.csv
    for nodules.
    """
    from idps import training

    with progress_bar(if_stopped="Stopped. Run the same command to resume.") as bar:

        def show(stage: str, done: int, total: int) -> None:
            bar(stage, done, total)
            # A log has no bar, and minutes of silence look like a hang.
            if not sys.stderr.isatty() and done and total >= 50 and done % (total // 10) == 0:
                warn(f"{stage}: {done} of {total}")

        trained = training.train(
            data,
            out,
            model=model,
            masks=masks,
            labels=pairs(label, "--label loop=B1"),
            partial=partial,
            manifest=manifest,
            encoding=encoding,
            hold_out_patients=_patients(hold_out_patients),
            organ=organ,
            semi_supervised=semi_supervised,
            zoom=zoom,
            steps=steps,
            seed=seed,
            device=device,
            from_simulation=from_simulation,
            hold_out=hold_out,
            folds=folds,
            surface=surface,
            other_frames=other_frames,
            pretrain_steps=pretrain_steps,
            progress=show,
        )
    if trained.summary:
        say(*trained.summary.lines())
    else:
        say(f"Depth model: {trained.bundle.depth.specification.fitted_on}")
    if ids := trained.held_out:
        say(
            f"Held-out patients: {', '.join(ids[:_IDS_LISTED])}{', ...' * (len(ids) > _IDS_LISTED)}"
        )
    say(f"Wrote the model to {out}. {how_to_use(out)}")


def _patients(given: list[str] | None) -> list[str] | None:
    if not given:
        return None
    names = [name.strip() for text in given for name in text.split(",") if name.strip()]
    if not names:
        raise UsageError("--hold-out-patients names nobody. To hold out nobody, write none.")
    return [] if [name.lower() for name in names] == ["none"] else names
