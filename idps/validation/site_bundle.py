"""The fitted model as a bundle, with a card that says how it was fitted. It names no lesion."""

import json
import re
from dataclasses import replace

from classifiers import RejectionReason
from fitting import OutcomeModel
from idps.base import plural
from idps.core import (
    CARD,
    COHORT,
    DEPTH,
    PROVENANCE,
    RULES,
    Bundle,
    OutcomeWording,
    Rules,
)
from idps.validation.inclusion import StudyCohort
from idps.validation.metric_text import HEADLINE, over_assignments, with_interval
from idps.validation.metrics import Validation
from idps.version import __version__

NAME = "idps-site"

_NETWORK_SECTION = re.compile(r"^## Network\n.*?(?=^## |\Z)", re.MULTILINE | re.DOTALL)


def fitted_on(cohort: StudyCohort, *, from_prior: bool) -> str:
    """The sentence that every output of the model carries."""
    outcome, patients = cohort.outcome, len(set(cohort.patients.tolist()))
    whose = f"of {plural(patients, 'patient')}"
    if not all(case.patient_ids or case.lesion.patient for case in cohort.cases):
        whose = f"taken as {plural(patients, 'patient')}"
    what = f"“{outcome.name}” in" if outcome.name else "the pathology of"
    return (
        f"Fitted on {what} {plural(len(cohort.cases), 'lesion')} ({cohort.truth.sum():,} "
        f"{outcome.positive}) {whose}{', starting from a prior' * from_prior}; cross-validated on "
        "them, and not validated on an outside cohort."
    )


def fitted_bundle(start: Bundle, model: OutcomeModel, rules: Rules, cohort: StudyCohort) -> Bundle:
    """The run's bundle with a new model of the outcome. The network's files stay as they are."""
    patients = set(cohort.patients.tolist())
    # A blank frame is the same everywhere, and would make other patients look like these.
    identifiers = (
        mark
        for case in cohort.everyone
        if case.patient in patients
        for frame in case.lesion.frames
        if frame.load_evidence
        for mark in frame.identifiers
    )
    changed = {
        DEPTH: model.to_json(),
        RULES: rules.to_json(),
        PROVENANCE: start.provenance.fitted_on(identifiers).to_json(),
    }
    bundle = Bundle(NAME, "", {**start.files, **{n: text.encode() for n, text in changed.items()}})
    if start.predates_classifier:
        bundle = bundle.with_shipped_classifier()
    return replace(bundle, version=f"{__version__}+{bundle.digest[:8]}")


def with_card(bundle: Bundle, validation: Validation) -> Bundle:
    """Add the card, and the summary of the cohort."""
    model, rules, figures = validation.model, bundle.rules, validation.performance
    words = OutcomeWording.of(model)
    network = _NETWORK_SECTION.search(bundle.files[CARD].decode().replace("\r\n", "\n"))
    frames = f"It expects images at a zoom of {rules.zoom:g}."
    waived = [
        n
        for n in rules.waived
        if rules.modality.has_vessels or n != RejectionReason.ONLY_TYPE_A.name
    ]
    if waived:
        kinds = "; ".join(RejectionReason[name].message.partition(":")[0] for name in waived)
        frames += f" Like those it was fitted on, it scores frames otherwise rejected as: {kinds}."
    rows = [f"| {label} | {with_interval(figures, key)} |" for key, label in HEADLINE.items()]
    parts = [
        f"# {bundle.name} {bundle.version}",
        "For research. Not a medical device.",
        network[0].strip() if network else "## Network\n\nThat of the model that scored the run.",
        f"## {'Depth' if words.is_depth else 'Outcome'} model",
        model.fitted_on,
        f"The call is {model.positive} from a probability of {words.threshold}, and "
        f"otherwise {model.negative}. The features with weight are "
        f"{', '.join(f'`{name}`' for name in model.weighted)}. {frames}",
        " ".join(validation.methods),
        "### Validation",
        "\n".join(["| Out of fold | Value (95% interval) |", "| --- | --- |", *rows]),
        over_assignments(validation.aucs),
        *validation.cautions,
        "report.html, metrics.json and manuscript/ have the rest. This folder holds no image, id "
        "or row of features. seen.json holds salted hashes, by which `idps evaluate` knows its "
        "frames.",
    ]
    texts = {CARD: "\n\n".join(filter(None, parts)), COHORT: json.dumps(validation.summary)}
    return replace(
        bundle, files={**bundle.files, **{n: f"{t}\n".encode() for n, t in texts.items()}}
    )
