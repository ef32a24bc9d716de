"""The model folder of a fine-tuned network: what it takes over, and what it must not."""

from collections.abc import Iterable
from dataclasses import replace

from fitting import OutcomeModel
from idps.core import CARD, DEPTH, NEVER_SQUAMOUS, RULES, SEEN, Bundle, Rules
from idps.training.summary import Summary
from idps.version import __version__

_RETUNED = (
    " It was fitted for the shipped network, not for this fine-tuned one, whose features differ."
)
_NO_DEPTH = (
    "No depth model: this network was fine-tuned on something other than magnified narrow-band "
    "views of the oesophagus. It only measures vessels, and a probability from it means nothing."
)


def tuned_rules(start: Bundle, zoom: float, *, other_organ: bool) -> Rules:
    """Waivers go with the fit that they belong to. Another organ's model accepts no frame."""
    shipped = Bundle.load().rules  # The new model gets its prior, and so its definitions.
    acceptance = replace(start.rules.acceptance, min_sharpness=shipped.acceptance.min_sharpness)
    if other_organ:
        acceptance = replace(acceptance, min_squamous=NEVER_SQUAMOUS)
    version = shipped.feature_version
    return replace(
        start.rules, acceptance=acceptance, waived=(), zoom=zoom, feature_version=version
    )


def depth_note(start: Bundle, *, other_organ: bool) -> str:
    """What became of the starting model's depth model."""
    dropped = (
        "The starting model's own fit rested on the old network's features, and was not kept. "
    )
    return dropped * (start.depth.trees != Bundle.load().depth.trees) + (
        "The new model gives no depth, and measures frames only with --any-frame."
        if other_organ
        else "Depth comes from the shipped prior, which was fitted for the shipped network. To "
        "refit it, score with the new model and run idps fit."
    )


def derive(
    start: Bundle,
    network: dict[str, bytes],
    rules: Rules,
    marks: Iterable[str],
    summary: Summary,
    *,
    other_organ: bool,
    steps: int,
    seed: int,
) -> Bundle:
    """The new model. Its depth model is always the shipped prior, and says what that is worth."""
    shipped = Bundle.load()
    basis = shipped.depth.specification
    fitted_on = _NO_DEPTH if other_organ else basis.fitted_on + _RETUNED
    depth: OutcomeModel = replace(shipped.depth, specification=replace(basis, fitted_on=fitted_on))
    fitted = shipped.seen.fitted if start.seen.salt == shipped.seen.salt else frozenset()
    seen = replace(start.seen, fitted=fitted).also_trained_on(marks)
    files = {**network, RULES: rules.to_json().encode(), DEPTH: depth.to_json().encode()}
    name = "idps-vessels" if other_organ else "idps-oesophagus-tuned"
    version = f"{__version__}+{Bundle(name, '', files).digest[:8]}"
    card = f"""# {name} {version}

For research. Not a medical device.

## Network

Fine-tuned for {steps} steps (seed {seed}) at zoom {rules.zoom:g}, which `idps score` takes from
this folder. The starting model's card says what it had learnt before.

{summary.markdown()}

## Depth model

{fitted_on}
"""
    extras = {CARD: card.encode(), SEEN: seen.to_json().encode()}
    return Bundle(name, version, files | extras)
