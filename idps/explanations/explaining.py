"""Explain one output of a network for one image."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from classifiers import RejectionReason
from idps.analysis import Analyzer
from idps.base import (
    check_torch,
    language_code,
    needs_torch,
    sentences,
    tr,
    tr_stored,
    using_language,
)
from idps.baseline import BaselineModel
from idps.core import BASE_VIEW_SIZE, SHIPPED, WEIGHTS, Bundle, FrameResult, Status
from idps.errors import InputError, UsageError
from idps.explanations.attribution import Attribution, Explanation
from idps.explanations.catalogue import (
    FLATNESS,
    METHODS,
    NETWORK,
    TARGETS,
    WORST,
    choose_methods,
    recognise,
)
from idps.explanations.explanation_page import destination_for
from idps.inputs import ImageSource, View, read_image, shareable_view, take_view

if TYPE_CHECKING:
    from idps.base import Progress
    from idps.explanations.network_outputs import NetworkOutput

_JOB = "Explaining"


class _Question(NamedTuple):
    subject: "NetworkOutput"
    target: str
    text: str
    finding: str
    basis: str


def explain(
    image: ImageSource,
    out: str | os.PathLike[str] | None = None,
    *,
    target: str = WORST,
    method: str | Iterable[str] | None = None,
    check: bool = False,
    model: str | os.PathLike[str] | None = None,
    zoom: float | None = None,
    language: str = "en",
    progress: "Progress | None" = None,
) -> Explanation:
    """Show which parts of an image drove a network's output. Needs the torch extra.

    Args:
        image: An RGB array, a PIL image, a pydicom Dataset, a path or a file's bytes.
        out: A folder for the page and the PNGs. Without it nothing is written.
        target: "type" for the frame's worst JES type, "A", "B1", "B2", "B3", "flatness", or
            "network" for the call of the model's comparison network.
        method: One or several of `METHODS`, or "all"; by default the best for the target.
        check: Also measure each map's deletion and insertion curves and its randomisation check.
        model: A model folder; by default the shipped model.
        zoom: As for `Analyzer`.
        language: That of the page, the question and the finding: "en", "zh" or "ja".
        progress: Told the stage, how many maps are done and how many there are.

    Raises:
        InputError: The image cannot be read, or the model rejects it.
        UnsuitableMethodError: A method that was named cannot explain this target.
        UsageError, ModelError, OutputError, MissingExtraError: Before any long work.
    """
    target, language = recognise("target", target, TARGETS), language_code(language)
    methods, unsuitable = choose_methods(method, target)
    check_torch(_JOB, "captum")
    if out is not None:
        destination_for(out, methods)
    bundle = Bundle.load(model)
    if not bundle.rules.modality.has_vessels and target != NETWORK:
        raise UsageError(
            "This model finds neither JES types nor flatness. Only its comparison network "
            "can be explained (--target network)."
        )
    rgb, analyzer = read_image(image), Analyzer(bundle, device="cpu", zoom=zoom)
    with needs_torch(_JOB):
        comparison = BaselineModel.load(Path(model or SHIPPED)) if target == NETWORK else None
    frame = analyzer.analyze_rgb(rgb)
    # Normal vessels get no call, but were read like any others.
    normal = frame.rejection == RejectionReason.ONLY_TYPE_A and not comparison
    if not (evidence := frame.evidence) or not (frame.status == Status.SCORED or normal):
        raise InputError(f"The image is unassessable, so it is not explained: {frame.reason}.")
    with needs_torch(_JOB):  # This takes seconds, so it comes after the check of the image.
        from idps.explanations.methods import attribute
        from idps.explanations.sanity_checks import Checker
    size = BASE_VIEW_SIZE if comparison else round(bundle.rules.view_size / analyzer.settings.zoom)
    view = take_view(rgb, evidence.field, size=size)
    with using_language(language):
        question = (
            _comparison_question(comparison, view)
            if comparison
            else _region_question(bundle, view, frame, target)
        )

    subject = question.subject
    shown = shareable_view(rgb, evidence.field, size=max(size, BASE_VIEW_SIZE))
    checker, maps = Checker(subject) if check else None, {}
    for done, name in enumerate(methods):
        if progress:
            progress("Mapping", done, len(methods))
        plane = attribute(subject, name)
        # A fine map can spell out text, so it is blanked wherever the image is.
        values = np.where(shown.inside, subject.to_view(plane, shown.inside.shape), 0)
        maps[name] = Attribution(
            values=values, checks=checker.check(plane, name) if checker else None
        )
    explanation = Explanation(
        target=question.target,
        question=question.text,
        finding=question.finding,
        output=subject.output,
        basis=question.basis,
        picture=shown.image,
        maps=maps,
        unsuitable={name: str(METHODS[name].unsuitable) for name in unsuitable},
        chance=checker.check(checker.random_map()) if checker else None,
        model=analyzer.model,
        language=language,
    )
    if out is not None:
        explanation.save(out)
    return explanation


def _region_question(bundle: Bundle, view: View, frame: FrameResult, target: str) -> _Question:
    with needs_torch(_JOB):
        from idps.explanations.network_outputs import region_subject
        from idps.network import load_network

        network = load_network(bundle.files[WEIGHTS])
    basis = tr(
        "These maps are of the vessel network, whose data are in the card of {model}.",
        model=bundle.name,
    )
    if target == FLATNESS:
        subject = region_subject(network, view, "relief")
        finding = tr(
            "Flatness is {value}, where 1 is wholly flat.",
            value=f"{frame.features['flatness']:.2f}",
        )
        return _Question(subject, target, tr("What makes the surface look uneven?"), finding, basis)
    if target == WORST and not frame.jes_type:
        raise InputError("No vessel was found in the image, so there is no type to explain.")
    kind = str(frame.jes_type) if target == WORST else target
    subject = region_subject(network, view, kind)
    finding = tr(
        "The worst type in this frame is {worst}. Before the rules on calibre and length, the "
        "network takes {share} of the field for type {type} vessels.",
        worst=frame.jes_type or tr("none"),
        share=f"{subject.output:.2%}",
        type=kind,
    )
    question = tr("What looks like type {type} vessels?", type=kind)
    return _Question(subject, kind, question, finding, basis)


def _comparison_question(comparison: BaselineModel, view: View) -> _Question:
    from idps.explanations.network_outputs import call_subject

    subject, call = call_subject(comparison.network, view, positive=True), comparison.positive
    if subject.output < 0.5:
        subject, call = call_subject(comparison.network, view, positive=False), comparison.negative
    finding = tr(
        "The comparison network gives this one frame {output} for {call}, assuming that both "
        "outcomes are equally common. This is not idps's own call, which rests on the measured "
        "findings.",
        output=f"{subject.output:.2f}",
        call=call,
    )
    basis = sentences(tr("An end-to-end ResNet-50."), tr_stored(comparison.trained_on))
    question = tr("Why does the comparison network say {call}?", call=call)
    return _Question(subject, NETWORK, question, finding, basis)
