"""`idps.train`: check what was asked for, and choose the kind of training."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from idps.base import Progress, check_torch, needs_torch
from idps.core import Bundle, check_destination
from idps.errors import UsageError
from idps.inputs import absolute_path
from idps.training.held_out_summary import Trained, check_summary_place
from idps.training.options import STOMACH, Options

AnyPath = str | os.PathLike[str]

_NOT_GASTRIC = ("masks", "labels", "partial", "manifest", "zoom")
_JOB = "Training"
_TUNING_ONLY = (
    "model",
    "masks",
    "labels",
    "partial",
    "manifest",
    "hold_out_patients",
    "organ",
    "zoom",
)


def train(
    data: AnyPath,
    out: AnyPath,
    *,
    model: AnyPath | None = None,
    masks: AnyPath | None = None,
    labels: Mapping[str, str] | None = None,
    partial: bool | None = None,
    manifest: AnyPath | None = None,
    encoding: str | None = None,
    hold_out_patients: str | Iterable[str] | None = None,
    organ: str | None = None,
    semi_supervised: bool = False,
    zoom: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    device: str = "cpu",
    from_simulation: bool = False,
    hold_out: int | None = None,
    folds: AnyPath | None = None,
    surface: AnyPath | None = None,
    other_frames: AnyPath | None = None,
    pretrain_steps: int = 0,
    progress: Progress | None = None,
) -> Trained:
    """Fine-tune a model's network, and compare it with that model on held-out patients.

    A call that was stopped resumes when it is repeated. Needs the torch extra.

    Args:
        data: The output folder of a reviewed run; a folder of images with masks, with
            `boxes.csv`, or with LabelMe or COCO files; or one such file.
        out: The model folder to write.
        model: The model to start from; by default the shipped one.
        masks: The folder of masks, if it has no usual name.
        labels: What other label names, or a mask's values, mean: `{"loop": "B1"}`.
        partial: Whether what is unmarked is unlabelled, rather than background. By default it is
            for shapes and boxes, and not for masks.
        manifest: A sheet that gives the `patient` of each `file` or `lesion`.
        encoding: Of CSV files that are not UTF-8.
        hold_out_patients: By default about a quarter of them. An empty list holds out nobody.
        organ: "oesophagus", or "other" for a model that measures vessels and gives no depth.
            By default "other" if most frames are rejected as not magnified squamous mucosa.
            "stomach", the default where `data` is or holds `findings.csv` or `findings.xlsx`,
            trains a gastric model from that sheet.
        semi_supervised: Train a gastric model on its own predictions where labels are missing.
        zoom: How magnified the images are. The new model keeps it.
        steps: How long to train.
        seed: Seeds every random choice.
        device: "cpu" or "cuda".
        from_simulation: Rebuild the network from boxes, starting from the weights that have seen
            no real frame. Each of the next five implies it.
        hold_out: The fold of `frames.csv` to leave out.
        folds: Also train a model for each fold into this folder, and refit the depth prior.
        surface: A sheet that says which frames are nodular.
        other_frames: A folder of real white-light frames, as negatives for ME-NBI and for
            vessels. A frame classifier is trained too, which downloads an encoder.
        pretrain_steps: Redo the simulation-only stage, which downloads an encoder.
        progress: Called with the stage, the items done and their total.

    Raises:
        UsageError, InputError, ModelError, OutputError: With the cause.
    """
    if isinstance(hold_out_patients, str):
        hold_out_patients = [hold_out_patients]
    options = Options(
        data=absolute_path(data),
        out=absolute_path(out),
        progress=progress or (lambda stage, done, total: None),
        model=_path(model),
        masks=_path(masks),
        labels=labels or None,
        partial=partial,
        manifest=_path(manifest),
        encoding=encoding,
        hold_out_patients=None if hold_out_patients is None else [*map(str, hold_out_patients)],
        organ=organ,
        semi_supervised=semi_supervised,
        zoom=zoom,
        steps=steps,
        seed=seed,
        device=device,
    )
    check_destination(options.out)
    check_summary_place(options.out)
    check_torch(_JOB)
    from idps.training.labels.discovery import read_labels

    rebuilding = hold_out is not None or any(
        (from_simulation, folds, surface, other_frames, pretrain_steps)
    )
    given = [name for name in _TUNING_ONLY if getattr(options, name) is not None]
    if rebuilding and given:
        raise UsageError(
            f"{given[0]} is for fine-tuning, and cannot go with --from-simulation, --folds, "
            "--hold-out, --surface, --other-frames or --pretrain-steps. To name patients, use "
            "--hold-out-patients without those."
        )
    if (sheet := _gastric_sheet(options)) and rebuilding:
        raise UsageError("Only the oesophageal network can be rebuilt from simulation.")
    labelled = None
    if not (sheet or rebuilding):
        options.check_output_folder()
        labelled = read_labels(
            options.data,
            masks=options.masks,
            labels=options.labels,
            partial=options.partial,
            encoding=options.encoding,
        )

    with needs_torch(_JOB):  # It takes seconds, so the usual mistakes are checked first.
        from idps.network import require_device
        from idps.training.fine_tuning.tuning import fine_tune
        from idps.training.gastric.pipeline import train_gastric
        from idps.training.rebuild.pipeline import rebuild
    require_device(device)
    if sheet:
        return train_gastric(options, sheet)
    if labelled:
        return fine_tune(options, labelled)
    return rebuild(
        options,
        hold_out=hold_out,
        folds=_path(folds),
        surface=_path(surface),
        other_frames=_path(other_frames),
        pretrain_steps=pretrain_steps,
    )


def _gastric_sheet(options: Options) -> Path | None:
    """The sheet of findings, if the training is to be gastric.

    Raises:
        UsageError: The data, the starting model and the options are not all of one kind.
    """
    from idps.training.gastric.label_sheet import SHEETS, find_sheet

    from_gastric = bool(options.model) and not Bundle.load(options.model).rules.modality.has_vessels
    asked = from_gastric or options.semi_supervised or options.organ == STOMACH
    if not asked and (options.organ or not find_sheet(options.data)):
        return None
    if options.model and not from_gastric:
        raise UsageError("A gastric model cannot start from one of vessels. Leave out --model.")
    if options.organ not in (None, STOMACH):
        raise UsageError(f"A gastric model, or --semi-supervised, is for --organ {STOMACH} only.")
    if given := [name for name in _NOT_GASTRIC if getattr(options, name) is not None]:
        raise UsageError(f"{given[0]} is not for a gastric model, whose labels are in its sheet.")
    if not (sheet := options.data if options.data.is_file() else find_sheet(options.data)):
        raise UsageError(f"A gastric model needs {' or '.join(SHEETS)} in {options.data}.")
    return sheet


def _path(given: AnyPath | None) -> Path | None:
    return None if given is None else Path(given)
