"""Fine-tune a model on a user's labels, and compare it with the starting model."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from statistics import median
from typing import NamedTuple

from classifiers import Assessment, RejectionReason
from idps.core import BASE_VIEW_SIZE, CLASSIFIER, NETWORK, WEIGHTS, Bundle, Rules
from idps.errors import InputError, UsageError
from idps.inputs import view_digest
from idps.network import OpenVinoRuntime, Runtime
from idps.training.checkpoints import CheckpointStore
from idps.training.data_sheets import listed_patients
from idps.training.examples import Example
from idps.training.fine_tuning.inspection import (
    OTHER_ORGAN_REASONS,
    InspectedFrame,
    inspect_frame,
    segment_and_measure,
    view_at,
)
from idps.training.fine_tuning.mask_metrics import ConfusionCounts, cautions, compare
from idps.training.fine_tuning.regimes import OTHER_ORGAN, SAME_ORGAN, tune
from idps.training.fine_tuning.targets import labelled_example
from idps.training.held_out_summary import Summary, Trained
from idps.training.labels.discovery import LabelledSet
from idps.training.labels.truth import Mark
from idps.training.onnx_export import to_onnx_files
from idps.training.options import OESOPHAGUS, OTHER, Options, with_progress
from idps.training.origins import infer_patients
from idps.training.patients import Split, duplicate_pairs, split_patients
from idps.training.tuned_bundle import depth_note, tuned_bundle, tuned_rules

_MIN_ZOOM = 0.5
_MAX_REJECTED = 0.2  # of the frames with vessel labels, for the frame classifier to be kept


class _Model(NamedTuple):
    runtime: Runtime
    rules: Rules
    classified: bool


def fine_tune(options: Options, labelled: LabelledSet) -> Trained:
    """See `idps.train`."""
    start, report = Bundle.load(options.model), options.progress
    old = OpenVinoRuntime(start.files[NETWORK])
    zoom = options.zoom or labelled.zoom or start.rules.zoom
    classifier = OpenVinoRuntime(start.files[CLASSIFIER]) if start.classifier_files else None
    to_read = with_progress(report, "Reading", labelled.frames)
    read = (inspect_frame(frame, old, classifier, start.rules, zoom) for frame in to_read)
    frames = [frame for frame in read if frame]
    if not frames:
        raise InputError(f"The labels in {options.data} mark nothing to train on.")
    other_organ, notes = _organ(options, start, frames)
    if other_organ and not (options.zoom or labelled.zoom or start.rules.is_for_another_organ):
        zoom = _native_zoom(frames, start.rules.view_size)
    known = {
        i
        for i, frame in enumerate(frames)
        if start.provenance.contains(frame.identifiers, "trained")
    }
    split, basis = _split(options, labelled, frames, known)
    training, held_out = ([frames[i] for i in side] for side in (split.training, split.held_out))

    regime = OTHER_ORGAN if other_organ else SAME_ORGAN
    schedule = regime.schedule(options.steps, options.seed, options.device)
    organ = OTHER if other_organ else options.organ
    makers = [partial(_example, frame, zoom, old, organ) for frame in training]
    inputs = f"{start.checksums[WEIGHTS]} {regime} {organ} {zoom} {[f.digest for f in training]}"
    checkpoints = CheckpointStore(options.out, report)
    weights = checkpoints.run_stage(
        "Training",
        hashlib.sha256(inputs.encode()).digest(),
        schedule,
        partial(tune, start.files[WEIGHTS], makers, regime, start.rules.view_size),
    )
    report("Saving", 0, 1)
    network, rules = to_onnx_files(weights), tuned_rules(start, zoom, other_organ=other_organ)
    keeps_classifier = False
    if classifier and not other_organ:
        keeps_classifier, note = _review_classifier(training, start.rules)
        notes += note
    models = (
        _Model(old, start.rules, classified=bool(classifier)),
        _Model(OpenVinoRuntime(network[NETWORK]), rules, classified=keeps_classifier),
    )
    if unused := labelled.unlabelled + len(labelled.frames) - len(frames):
        notes.append(f"Images skipped for lack of labels: {unused}.")
    if split.joined:
        notes.append(
            f"Ids that share an image or a lesion with another were joined: {split.joined}."
        )
    if labelled.outdated:
        notes.append(
            f"Frames confirmed under another network or zoom, of which only the corrections were "
            f"used: {labelled.outdated}. Confirm them again to use all of them."
        )
    if labelled.network not in (None, start.checksums[WEIGHTS]):
        notes.append(
            "The run was scored with another network than the starting one, so the new model "
            "does not continue from it. To continue from it, give it with --model."
        )
    if labelled.caution and held_out:
        notes.append(labelled.caution)
    counts = _check(with_progress(report, "Checking", held_out), models, zoom, not other_organ)
    summary = Summary(
        labels=labelled.kind,
        started_from=f"{start.name} {start.version}",
        frames=(len(training), len(held_out)),
        patients=split.patients,
        patients_from=basis,
        already_seen=len(known & set(split.held_out)) if start.provenance.trained else None,
        measures=compare(*counts),
        notes=(*cautions(*counts), *notes, depth_note(start, other_organ=other_organ)),
    )
    marks = [mark for frame in training for mark in _marks(frame, zoom)]
    bundle = tuned_bundle(
        start,
        network | start.classifier_files if keeps_classifier else network,
        rules,
        marks,
        summary,
        other_organ=other_organ,
        steps=schedule.steps,
        seed=schedule.seed,
    )
    trained = Trained(options.out, bundle, summary, split.held_out_ids).save()
    checkpoints.clear()
    return trained


def _example(frame: InspectedFrame, zoom: float, teacher: Runtime, organ: str | None) -> Example:
    view, truth = frame.open(zoom)
    if organ == OTHER:  # The old network's AVAs and artefacts are not valid there.
        truth.marks[truth.marks == Mark.BACKGROUND] = Mark.MUCOSA
    elif organ == OESOPHAGUS and frame.other_organ:
        truth = replace(truth, taken_in=True)
    return labelled_example(view, truth, teacher, frame.view_size / BASE_VIEW_SIZE)


def _marks(frame: InspectedFrame, zoom: float) -> set[str]:
    """Add the digest at the final zoom, which may differ from the first reading's."""
    view = view_at(frame.frame.image()[0], frame.field, frame.view_size, zoom)
    return {*frame.identifiers, view_digest(view)}


def _organ(
    options: Options, start: Bundle, frames: Sequence[InspectedFrame]
) -> tuple[bool, list[str]]:
    """Return whether the frames are of another organ, with a note if that was inferred."""
    if start.rules.is_for_another_organ:
        if options.organ == OESOPHAGUS:
            raise UsageError("The starting model was tuned on another organ. Start from another.")
        return True, []
    if options.organ:
        return options.organ == OTHER, []
    if 2 * (count := sum(frame.other_organ for frame in frames)) > len(frames):
        why = f"sees no IPCLs under narrow-band light in {count} of {len(frames)} frames"
    elif any(reason.name in start.rules.waived for reason in OTHER_ORGAN_REASONS):
        why = "was fitted to score frames without IPCLs"
    else:
        return False, []
    return True, [
        f"Taken as another organ or light, since the starting model {why}. "
        "If that is wrong, give --organ oesophagus."
    ]


def _review_classifier(training: Sequence[InspectedFrame], rules: Rules) -> tuple[bool, list[str]]:
    """Return whether to keep the frame classifier, which is not trained, and a note."""
    shown = [frame for frame in training if frame.shows_vessels]
    strict = replace(rules, waived=())
    rejected = sum(bool(strict.rejection(Assessment(kinds=frame.kinds))) for frame in shown)
    fact = f"The frame classifier rejects {rejected} of {len(shown)} training frames with vessels"
    if rejected > _MAX_REJECTED * len(shown):
        return False, [
            f"{fact}, so the new model does without it. It may therefore give a depth for white "
            "light or unmagnified views: score only ME-NBI with it."
        ]
    return True, [f"{fact}. It was kept; take such frames in with idps review."] if rejected else []


def _native_zoom(frames: Sequence[InspectedFrame], view_size: int) -> float:
    """Return the zoom that keeps the images' resolution. The usual one suits only IPCLs."""
    side = median(frame.field.side for frame in frames)
    return min(max(int(20 * view_size / side) / 20, _MIN_ZOOM), 1.0)


def _split(
    options: Options, labelled: LabelledSet, frames: Sequence[InspectedFrame], known: set[int]
) -> tuple[Split, str | None]:
    origins = [frame.frame.origin for frame in frames]
    listed = listed_patients(labelled.top, options.manifest, origins, options.encoding)
    patients = listed or infer_patients(origins, labelled.others)
    split = split_patients(
        patients.ids,
        [
            (
                *frame.identifiers,
                *filter(None, [origin.patient]),
                *(() if listed else origin.lesions),
            )
            for frame, origin in zip(frames, origins, strict=True)
        ],
        pairs=duplicate_pairs([frame.coarse_signature for frame in frames]),
        named=options.hold_out_patients,
        seen=known,
        code=labelled.code,
        seed=options.seed,
    )
    return split, patients.basis


def _check(
    frames: Iterator[InspectedFrame],
    models: Sequence[_Model],
    zoom: float,
    with_rejections: bool,
) -> tuple[ConfusionCounts, ConfusionCounts]:
    counts = ConfusionCounts(), ConfusionCounts()
    for frame in frames:
        view, truth = frame.open(zoom)
        for count, model in zip(counts, models, strict=True):
            measured = segment_and_measure(view, model.runtime, model.rules)
            found = replace(measured.assessment, kinds=frame.kinds if model.classified else None)
            reason = replace(model.rules, waived=()).rejection(found)
            accepted = reason in (None, RejectionReason.ONLY_TYPE_A)
            count.add(
                truth, measured.evidence.mask(), accepted=accepted if with_rejections else None
            )
    return counts
