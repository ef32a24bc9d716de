"""From a sheet of findings to a gastric model, with its figures on held-out patients."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from classifiers import RejectionReason
from fitting import Input, Outcome, OutcomeModel
from fitting.model import Specification
from idps.analysis.gastric import detect, iou
from idps.base import map_in_threads
from idps.core import DEPTH, GASTRIC, NETWORK, RULES, WEIGHTS, Bundle, Provenance, Rules
from idps.core.gastric_findings import FEATURES, FINDINGS
from idps.errors import InputError
from idps.inputs import content_hash
from idps.network import OpenVinoRuntime, Runtime, TorchRuntime
from idps.training.checkpoints import CheckpointStore
from idps.training.gastric.label_sheet import LabelledImage, read_label_sheet
from idps.training.gastric.optimisation import initial_weights, train_round
from idps.training.gastric.targets import GastricExample
from idps.training.held_out_summary import Measure, Summary, Trained
from idps.training.loop import Schedule
from idps.training.onnx_export import to_onnx_files
from idps.training.options import Options, with_progress
from idps.training.origins import Origin, infer_patients
from idps.training.patients import Split, duplicate_pairs, split_patients
from idps.training.tuned_bundle import new_bundle

NAME = "idps-gastric"
STEPS = 1600

_ROUNDS = ((0.4, 2e-3), (0.3, 1.5e-3), (0.3, 1e-3))  # each one's share of the steps, and its rate
_MIN_BOXES, _MIN_PER_CLASS = 5, 2
_MIN_IOU = 0.5
_NOT_FITTED = (
    "Not fitted yet. It only measures gastric lesions, and makes no prediction until idps fit has "
    "fitted it on pathology."
)


def train_gastric(options: Options, sheet: Path) -> Trained:
    """See `idps.train`. Without a model, the locator and the findings are trained from scratch."""
    options.check_output_folder()
    start = Bundle.load(options.model) if options.model else None
    entries, unlisted = read_label_sheet(sheet, options.encoding)
    entries, basis = _with_patients(entries)
    wanted = [entry for entry in entries if entry.labelled or options.semi_supervised]
    _require_boxes(sum(entry.box is not None for entry in wanted), sheet.name)
    read = list(
        map_in_threads(GastricExample.of, with_progress(options.progress, "Reading", wanted), None)
    )
    examples = [example for example in read if example]
    ids = [entry.patient for entry, example in zip(wanted, read, strict=True) if example]
    provenance = replace(start.provenance, fitted=frozenset()) if start else Provenance()
    known = {
        place
        for place, example in enumerate(examples)
        if provenance.contains(example.identifiers, "trained")
    }
    split = _split(options, ids, examples, known)
    training, held_out = ([examples[i] for i in side] for side in (split.training, split.held_out))
    _require_boxes(
        sum(example.box is not None for example in training), "the training patients' rows"
    )
    trainable = _trainable_findings(training)

    checkpoints = CheckpointStore(options.out, options.progress)
    weights = initial_weights(options.seed, start.files[WEIGHTS] if start else None)
    weights, pseudo_labels = _train(weights, training, trainable, options, checkpoints)
    options.progress("Saving", 0, 1)
    network = to_onnx_files(weights)
    after = _held_out_metrics(OpenVinoRuntime(network[NETWORK]), held_out, trainable, options)
    before = {"located": 0.0, "clear": 0.0} | {f.name: 1 / len(f.classes) for f in FINDINGS}
    if start:
        before |= _held_out_metrics(
            OpenVinoRuntime(start.files[NETWORK]), held_out, start.rules.taught, options
        )

    notes = [] if start else ["Before is the result of chance."]
    if untrained := [finding.name for finding in FINDINGS if finding.name not in trainable]:
        notes.append(f"Too few labels to train on, and so always unknown: {', '.join(untrained)}.")
    if options.semi_supervised:
        notes.append(
            f"Images that had a finding model-labelled in the last round: {pseudo_labels}."
        )
    elif unused := len(entries) - len(wanted):
        notes.append(f"Images without labels, which --semi-supervised would use: {unused}.")
    if unusable := len(wanted) - len(examples):
        notes.append(f"Images skipped as blank, or not of white light: {unusable}.")
    if unlisted:
        notes.append(f"Images skipped, since no row gives their patient: {unlisted}.")
    summary = Summary(
        labels=f"a sheet of findings, {'semi-' * options.semi_supervised}supervised",
        started_from=f"{start.name} {start.version}" if start else "a new gastric network",
        frames=(len(training), len(held_out)),
        patients=split.patients,
        patients_from=basis,
        patients_option="a patient column in the sheet",
        already_seen=len(known & set(split.held_out)),
        measures=tuple(Measure(n, _meaning(n), before[n], value) for n, value in after.items()),
        notes=(
            *notes,
            "It makes no prediction yet: score other patients with it, and run idps fit.",
        ),
    )
    provenance = provenance.also_trained_on(
        mark for example in training for mark in example.identifiers
    )
    bundle = _bundle(network, trainable, provenance, summary)
    trained = Trained(options.out, bundle, summary, split.held_out_ids).save()
    checkpoints.clear()
    return trained


def _require_boxes(count: int, where: str) -> None:
    if count < _MIN_BOXES:
        raise InputError(f"The locator needs {_MIN_BOXES} boxes, and finds {count} in {where}.")


def _with_patients(entries: list[LabelledImage]) -> tuple[list[LabelledImage], str | None]:
    """Return each with its patient, and the basis. Unlabelled images help to show the layout."""
    if all(entry.patient for entry in entries):
        return entries, "the sheet"
    inferred = infer_patients(
        [Origin(name=e.name, folder=e.name.rpartition("/")[0]) for e in entries]
    )
    named = zip(entries, inferred.ids, strict=True)
    return [replace(entry, patient=patient) for entry, patient in named], inferred.basis


def _split(
    options: Options, ids: Sequence[str], examples: Sequence[GastricExample], known: set[int]
) -> Split:
    """Hold out a share of the patients that have labels, with all their images."""
    pairs = list(duplicate_pairs([example.coarse_signature for example in examples]))
    split = partial(split_patients, seed=options.seed)
    named = options.hold_out_patients
    if named is None:
        labelled = [place for place, example in enumerate(examples) if example.labelled]
        named = split(
            [ids[place] for place in labelled],
            [examples[place].identifiers for place in labelled],
            seen={at for at, place in enumerate(labelled) if place in known},
        ).held_out_ids
    return split(ids, [example.identifiers for example in examples], pairs=pairs, named=named)


def _trainable_findings(examples: Sequence[GastricExample]) -> tuple[str, ...]:
    """The findings of which at least two classes have a few examples."""
    counts = Counter(pair for example in examples for pair in example.classes.items())
    classes = Counter(name for (name, _), count in counts.items() if count >= _MIN_PER_CLASS)
    return tuple(finding.name for finding in FINDINGS if classes[finding.name] > 1)


def _train(
    weights: bytes,
    examples: Sequence[GastricExample],
    trainable: Sequence[str],
    options: Options,
    checkpoints: CheckpointStore,
) -> tuple[bytes, int]:
    """Return the weights, and how many images got a model-labelled finding in the last round.

    Between rounds the network boxes the lesions that have no box and, if semi-supervised, fills
    in their findings. It is then trained on its confident labels, in augmented copies.
    """
    labels = [(x.identifiers, x.visible, x.box, sorted(x.classes.items())) for x in examples]
    pools, pseudo_labels = ([example for example in examples if example.located],) * 2, 0
    for number, (share, rate) in enumerate(_ROUNDS):
        stage = f"round {number + 1} of {len(_ROUNDS)}"
        if number:
            teacher = TorchRuntime(weights, options.device)
            findings = trainable if options.semi_supervised else ()
            each = with_progress(options.progress, f"Labelling for {stage}", examples)
            pairs = [(example, example.pseudo_labelled(teacher, findings)) for example in each]
            usable = [(own, new) for own, new in pairs if new.located or new.classes]
            labelled = [new for own, new in usable if own.labelled]
            pools = labelled, [new for own, new in usable if not own.labelled] or labelled
            pseudo_labels = sum(len(new.classes) > len(own.classes) for own, new in pairs)
        steps = max(round(share * (options.steps or STEPS)), 1)
        weights = checkpoints.run_stage(
            f"Training, {stage}",
            f"{content_hash(weights)} {options.semi_supervised} {labels}".encode(),
            Schedule(steps=steps, rate=rate, seed=options.seed + number, device=options.device),
            partial(train_round, weights, pools),
        )
    return weights, pseudo_labels


def _held_out_metrics(
    runtime: Runtime, examples: Sequence[GastricExample], trainable: Sequence[str], options: Options
) -> dict[str, float]:
    """Findings are read in the network's own box, as in scoring, and only where it has one."""
    hits: dict[str, dict[int, list[bool]]] = {name: {} for name in ("located", "clear", *trainable)}
    for example in with_progress(options.progress, "Checking", [x for x in examples if x.labelled]):
        detection = detect(runtime, *example.unpack())
        box, results = detection.box, []
        if example.box is not None:
            results.append(("located", 0, box is not None and iou(box, example.box) >= _MIN_IOU))
        if example.visible is False:
            results.append(("clear", 0, box is None))
        if box is not None:
            probabilities = detection.findings(box)
            results += [
                (n, k, probabilities[n].argmax() == k)
                for n, k in example.classes.items()
                if n in trainable
            ]
        for name, truth, right in results:
            hits[name].setdefault(truth, []).append(bool(right))
    return {
        name: float(np.mean([np.mean(right) for right in classes.values()]))
        for name, classes in hits.items()
        if len(classes) > (name in trainable)
    }


def _meaning(name: str) -> str:
    return {
        "located": "Lesions located (boxes overlap by half)",
        "clear": "Frames without a lesion that got no box",
    }.get(name, f"{name.capitalize()}, balanced accuracy")


def _bundle(
    network: dict[str, bytes], trainable: tuple[str, ...], provenance: Provenance, summary: Summary
) -> Bundle:
    """Build the model without trees, since a fit is valid only for its own network."""
    # Having no vessels, every frame would otherwise count as one of normal oesophagus.
    rules = Rules(kind=GASTRIC, taught=trainable, waived=(RejectionReason.ONLY_TYPE_A.name,))
    specification = Specification(
        inputs=tuple(Input(feature.name, weighted=False) for feature in FEATURES),
        outcome=Outcome("non-neoplastic", "neoplastic", "gastric neoplasia"),
        threshold=0.5,
        fitted_on=_NOT_FITTED,
    )
    texts = {RULES: rules.to_json(), DEPTH: OutcomeModel(specification, "").to_json()}
    files = network | {name: text.encode() for name, text in texts.items()}
    # A fitted model's card takes over the section on the network, so the last note stays out.
    figures = replace(summary, notes=summary.notes[:-1]).markdown()
    card = (
        "It locates one focal gastric lesion under white light, and reads its findings.\n\n"
        f"{figures}\n\n## Outcome model\n\n{_NOT_FITTED}\n"
    )
    return new_bundle(NAME, files, card, provenance)
