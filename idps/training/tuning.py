"""From users' labels to a fine-tuned model, with its before and after."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from statistics import median
from typing import NamedTuple

from classifiers import Assessment, RejectionReason
from idps.core import BASE_VIEW_SIZE, CLASSIFIER, NETWORK, WEIGHTS, Bundle, Rules
from idps.errors import InputError, UsageError
from idps.inputs import picture_digest
from idps.network import OpenVinoRuntime, Runtime
from idps.training.checkpoints import CheckpointStore
from idps.training.data_sheets import listed_patients
from idps.training.derived import depth_note, derive, tuned_rules
from idps.training.examples import Example
from idps.training.export import export
from idps.training.labels.discovery import LabelledSet
from idps.training.labels.truth import Mark
from idps.training.mask_metrics import Tally, blind_spots, compare
from idps.training.options import OESOPHAGUS, OTHER, Options, told
from idps.training.origins import infer_patients
from idps.training.patients import Split, copies, split_patients
from idps.training.regimes import FAMILIAR, FOREIGN, tune
from idps.training.summary import Summary, Trained
from idps.training.survey import FOREIGN_REASONS, Surveyed, look, survey, view_at
from idps.training.targets import lesson

_LEAST_ZOOM = 0.5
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
    to_read = told(report, "Reading", labelled.frames)
    read = (survey(frame, old, classifier, start.rules, zoom) for frame in to_read)
    frames = [frame for frame in read if frame]
    if not frames:
        raise InputError(f"The labels in {options.data} mark nothing that can be learnt.")
    other_organ, notes = _organ(options, start, frames)
    if other_organ and not (options.zoom or labelled.zoom or start.rules.is_for_another_organ):
        zoom = _native_zoom(frames, start.rules.view_size)
    known = {i for i, frame in enumerate(frames) if start.seen.knows(frame.marks, "trained")}
    split, basis = _split(options, labelled, frames, known)
    training, held_out = ([frames[i] for i in side] for side in (split.training, split.held_out))

    regime = FOREIGN if other_organ else FAMILIAR
    schedule = regime.schedule(options.steps, options.seed, options.device)
    organ = OTHER if other_organ else options.organ
    lessons = [partial(_lesson, frame, zoom, old, organ) for frame in training]
    inputs = f"{start.checksums[WEIGHTS]} {regime} {organ} {zoom} {[f.digest for f in training]}"
    checkpoints = CheckpointStore(options.out, report)
    weights = checkpoints.once(
        "Training",
        hashlib.sha256(inputs.encode()).digest(),
        schedule,
        partial(tune, start.files[WEIGHTS], lessons, regime, start.rules.view_size),
    )
    report("Saving", 0, 1)
    network, rules = export(weights), tuned_rules(start, zoom, other_organ=other_organ)
    keeps_classifier = False
    if classifier and not other_organ:
        keeps_classifier, note = _review_classifier(training, start.rules)
        notes += note
    models = (
        _Model(old, start.rules, classified=bool(classifier)),
        _Model(OpenVinoRuntime(network[NETWORK]), rules, classified=keeps_classifier),
    )
    if unused := labelled.unlabelled + len(labelled.frames) - len(frames):
        notes.append(f"Pictures without labels were passed over: {unused}.")
    if split.joined:
        notes.append(
            f"Ids that share a picture or a lesion with another were joined: {split.joined}."
        )
    if labelled.outdated:
        notes.append(
            f"Frames confirmed under another network or zoom, of which only the corrections were "
            f"used: {labelled.outdated}. Confirm them again to use all of them."
        )
    if labelled.network not in (None, start.checksums[WEIGHTS]):
        notes.append(
            "The run was scored with another network than the starting one, so what that had "
            "learnt is not in the new model. To go on from it, give it with --model."
        )
    if labelled.caution and held_out:
        notes.append(labelled.caution)
    tallies = _check(told(report, "Checking", held_out), models, zoom, not other_organ)
    summary = Summary(
        labels=labelled.kind,
        started_from=f"{start.name} {start.version}",
        frames=(len(training), len(held_out)),
        patients=split.patients,
        patients_from=basis,
        already_seen=len(known & set(split.held_out)) if start.seen.trained else None,
        measures=compare(*tallies),
        notes=(*blind_spots(*tallies), *notes, depth_note(start, other_organ=other_organ)),
    )
    marks = [mark for frame in training for mark in _marks(frame, zoom)]
    bundle = derive(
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
    checkpoints.tidy()
    return trained


def _lesson(frame: Surveyed, zoom: float, teacher: Runtime, organ: str | None) -> Example:
    view, truth = frame.open(zoom)
    if organ == OTHER:  # What the old network takes for an AVA or artefact there is worth nothing.
        truth.marks[truth.marks == Mark.BACKGROUND] = Mark.MUCOSA
    elif organ == OESOPHAGUS and frame.foreign:
        truth = replace(truth, taken_in=True)
    return lesson(view, truth, teacher, frame.view_size / BASE_VIEW_SIZE)


def _marks(frame: Surveyed, zoom: float) -> set[str]:
    """A picture's digest depends on its zoom, which may have been chosen since it was read."""
    view = view_at(frame.frame.picture()[0], frame.field, frame.view_size, zoom)
    return {*frame.marks, picture_digest(view)}


def _organ(options: Options, start: Bundle, frames: Sequence[Surveyed]) -> tuple[bool, list[str]]:
    """Whether the frames are of another organ, and why if that was not said."""
    if start.rules.is_for_another_organ:
        if options.organ == OESOPHAGUS:
            raise UsageError("The starting model was tuned on another organ. Start from another.")
        return True, []
    if options.organ:
        return options.organ == OTHER, []
    if 2 * (foreign := sum(frame.foreign for frame in frames)) > len(frames):
        why = f"sees no IPCLs under narrow-band light in {foreign} of {len(frames)} frames"
    elif any(reason.name in start.rules.waived for reason in FOREIGN_REASONS):
        why = "was fitted to score frames without IPCLs"
    else:
        return False, []
    return True, [
        f"Taken as another organ or light, since the starting model {why}. "
        "If that is wrong, give --organ oesophagus."
    ]


def _review_classifier(training: Sequence[Surveyed], rules: Rules) -> tuple[bool, list[str]]:
    """Whether to keep the frame classifier, which is not trained, and what to say of it."""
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


def _native_zoom(frames: Sequence[Surveyed], view_size: int) -> float:
    """Keeps the pictures' own pixels, since the usual size was chosen for IPCLs."""
    boxes = (frame.field.box for frame in frames)
    side = median(max(right - left, bottom - top) for left, top, right, bottom in boxes)
    return min(max(int(20 * view_size / side) / 20, _LEAST_ZOOM), 1.0)


def _split(
    options: Options, labelled: LabelledSet, frames: Sequence[Surveyed], known: set[int]
) -> tuple[Split, str | None]:
    origins = [frame.frame.origin for frame in frames]
    listed = listed_patients(labelled.top, options.manifest, origins, options.encoding)
    patients = listed or infer_patients(origins, labelled.others)
    split = split_patients(
        patients.ids,
        [
            (*frame.marks, *filter(None, [origin.patient]), *(() if listed else origin.lesions))
            for frame, origin in zip(frames, origins, strict=True)
        ],
        pairs=copies([frame.likeness for frame in frames]),
        named=options.hold_out_patients,
        seen=known,
        code=labelled.code,
        seed=options.seed,
    )
    return split, patients.basis


def _check(
    frames: Iterator[Surveyed],
    models: Sequence[_Model],
    zoom: float,
    with_rejections: bool,
) -> tuple[Tally, Tally]:
    tallies = Tally(), Tally()
    for frame in frames:
        view, truth = frame.open(zoom)
        for tally, model in zip(tallies, models, strict=True):
            reading = look(view, model.runtime, model.rules)
            found = replace(reading.assessment, kinds=frame.kinds if model.classified else None)
            reason = replace(model.rules, waived=()).rejection(found)
            accepted = reason in (None, RejectionReason.ONLY_TYPE_A)
            tally.add(
                truth, reading.evidence.mask(), accepted=accepted if with_rejections else None
            )
    return tallies
