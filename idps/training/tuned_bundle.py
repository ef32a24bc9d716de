"""Build the model bundle of a fine-tuned network."""

from collections.abc import Iterable
from dataclasses import replace

from fitting import OutcomeModel
from idps.core import CARD, DEPTH, NEVER_SQUAMOUS, PROVENANCE, RULES, Bundle, Provenance, Rules
from idps.training.held_out_summary import Summary
from idps.version import __version__

_RETUNED = (
    " It was fitted for the shipped network, not for this fine-tuned one, whose features differ."
)
_NO_DEPTH = (
    "No depth model: this network was fine-tuned on something other than magnified narrow-band "
    "views of the oesophagus. It only measures vessels, and a probability from it means nothing."
)


def tuned_rules(start: Bundle, zoom: float, *, other_organ: bool) -> Rules:
    """Drop the old fit's waivers. A model of another organ accepts no frame."""
    shipped = Bundle.load().rules  # The new model gets its prior, and so its definitions.
    acceptance = replace(start.rules.acceptance, min_sharpness=shipped.acceptance.min_sharpness)
    if other_organ:
        acceptance = replace(acceptance, min_squamous=NEVER_SQUAMOUS)
    version = shipped.feature_version
    return replace(
        start.rules, acceptance=acceptance, waived=(), zoom=zoom, feature_version=version
    )


def depth_note(start: Bundle, *, other_organ: bool) -> str:
    """Say which depth model the new bundle has."""
    dropped = "The starting model's own fit was for the old network's features, and was not kept. "
    return dropped * (start.depth.trees != Bundle.load().depth.trees) + (
        "The new model gives no depth, and measures frames only with --any-frame."
        if other_organ
        else "Depth comes from the shipped prior, which was fitted for the shipped network. To "
        "refit it, score with the new model and run idps fit."
    )


def tuned_bundle(
    start: Bundle,
    network: dict[str, bytes],
    rules: Rules,
    identifiers: Iterable[str],
    summary: Summary,
    *,
    other_organ: bool,
    steps: int,
    seed: int,
) -> Bundle:
    """Return the new model. Its depth model is the shipped prior, with a caution."""
    shipped = Bundle.load()
    basis = shipped.depth.specification
    fitted_on = _NO_DEPTH if other_organ else basis.fitted_on + _RETUNED
    depth: OutcomeModel = replace(shipped.depth, specification=replace(basis, fitted_on=fitted_on))
    fitted = (
        shipped.provenance.fitted
        if start.provenance.salt == shipped.provenance.salt
        else frozenset()
    )
    seen = replace(start.provenance, fitted=fitted).also_trained_on(identifiers)
    files = {**network, RULES: rules.to_json().encode(), DEPTH: depth.to_json().encode()}
    name = "idps-vessels" if other_organ else "idps-oesophagus-tuned"
    card = (
        f"Fine-tuned for {steps} steps (seed {seed}) at zoom {rules.zoom:g}, which `idps score` "
        "takes from\nthis folder. The starting model's card describes its earlier training.\n\n"
        f"{summary.markdown()}\n\n## Depth model\n\n{fitted_on}\n"
    )
    return new_bundle(name, files, card, seen)


def new_bundle(name: str, files: dict[str, bytes], card: str, provenance: Provenance) -> Bundle:
    """Give the files a version from their digest. `card` starts in the section on the network."""
    version = f"{__version__}+{Bundle(name, '', files).digest[:8]}"
    card = f"# {name} {version}\n\nFor research. Not a medical device.\n\n## Network\n\n{card}"
    return Bundle(
        name, version, files | {CARD: card.encode(), PROVENANCE: provenance.to_json().encode()}
    )
