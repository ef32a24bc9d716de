"""What can be explained, by which methods, and why not by the others."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from classifiers import JES_TYPES
from idps.base import N_
from idps.errors import UsageError

WORST, FLATNESS, NETWORK = "type", "flatness", "network"
TARGETS = (WORST, *JES_TYPES, FLATNESS, NETWORK)
ALL = "all"

FAILS_FROM = 0.5
"""The likeness with shuffled weights from which a map fails the randomisation check."""


class UnsuitableMethodError(UsageError):
    """The method's assumptions do not hold for the network that is to be explained."""


class Method(NamedTuple):
    """`unsuitable` says why it cannot explain the network that draws vessels and relief."""

    title: str
    shows: str
    unsuitable: str | None = None


METHODS = {
    "saliency": Method(
        N_("Saliency"), N_("Where a small change of colour would move the output most.")
    ),
    "deconvolution": Method(
        N_("Deconvolution"),
        N_("The gradient, with only positive signals passed back through each ReLU."),
    ),
    "guided-backprop": Method(
        N_("Guided backpropagation"),
        N_("Deconvolution, through only the units that are switched on."),
    ),
    "cam": Method(
        "CAM",
        N_("What each place adds to the output, read from the last layer."),
        N_(
            "CAM needs a network that ends in a global average and one linear layer. This one ends "
            "in maps of probabilities. Grad-CAM is its generalisation."
        ),
    ),
    "grad-cam": Method(
        "Grad-CAM", N_("A late layer's features, weighted by their mean gradients.")
    ),
    "guided-grad-cam": Method("Guided Grad-CAM", N_("Guided backpropagation, masked by Grad-CAM.")),
    "lrp": Method(
        "LRP",
        N_("The output, shared out layer by layer down to the pixels."),
        N_(
            "LRP shares a sum among its terms. This output is a mean of probabilities from softmax "
            "and sigmoid maps, through which relevance is not conserved."
        ),
    ),
    "occlusion": Method(
        N_("Occlusion"), N_("How far the output falls when a window is blurred away.")
    ),
    "lime": Method("LIME", N_("A linear fit to the output as patches are blurred away at random.")),
    "shap": Method("SHAP", N_("Each patch's Shapley value, estimated by Kernel SHAP.")),
}


def default_method(target: str) -> str:
    """The most faithful of those that pass the randomisation check; see docs/explanations.md."""
    return "lime" if target == NETWORK else "grad-cam"


def choose_methods(asked: str | Iterable[str] | None, target: str) -> tuple[list[str], list[str]]:
    """The methods to run and, if all were asked for, those that do not suit the target.

    Raises:
        UsageError: A name is unknown.
        UnsuitableMethodError: A method that was named does not suit the target.
    """
    texts = asked.split(",") if isinstance(asked, str) else asked or [default_method(target)]
    names = list(dict.fromkeys(recognise("method", text, (*METHODS, ALL)) for text in texts))
    unsuitable = [name for name, kind in METHODS.items() if kind.unsuitable and target != NETWORK]
    if ALL in names:
        return [name for name in METHODS if name not in unsuitable], unsuitable
    for name in names:
        if name in unsuitable:
            raise UnsuitableMethodError(
                f"{METHODS[name].unsuitable}\n{METHODS[name].title} can explain only the "
                "comparison network (--target network)."
            )
    return names, []


def recognise(what: str, text: str, known: tuple[str, ...]) -> str:
    """One of the `known` names, whatever its letter case, spaces and hyphens."""
    for name in known:
        if _bare(name) == _bare(text):
            return name
    raise UsageError(f"The {what} must be one of {', '.join(known)}, not {text!r}.")


def _bare(text: str) -> str:
    return re.sub(r"[\s_-]", "", text).lower()
