"""The command that shows what drove a network's output."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from idps.cli.options import Model, Out, Zoom
from idps.cli.terminal import progress_bar, say, warn
from idps.errors import InputError


def explain(
    image: Annotated[Path, Argument(metavar="IMAGE", readable=False, help="One image.")],
    out: Out,
    target: Annotated[
        str,
        Option(
            metavar="WHAT",
            help="type (the frame's worst), A, B1, B2, B3, flatness, or network: the comparison "
            "network of a --model from idps fit --compare-network.",
        ),
    ] = "type",
    method: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="saliency, deconvolution, guided-backprop, cam, grad-cam, guided-grad-cam, lrp, "
            "occlusion, lime, shap or all. May be repeated. By default, the best for the target.",
        ),
    ] = None,
    check: Annotated[
        bool, Option("--check", help="Test each map by deletion, insertion and shuffled weights.")
    ] = False,
    model: Model = None,
    zoom: Zoom = None,
    language: Annotated[str, Option(metavar="en|zh|ja", help="The page's language.")] = "en",
) -> None:
    """Map which parts of an image drove a network's output.

    Needs the torch extra. The reasons for a depth prediction are in its lesion's report instead.
    """
    try:
        with progress_bar() as progress:
            from idps import explanations
            from idps.explanations import PAGE

            explanation = explanations.explain(
                image,
                out,
                target=target,
                method=",".join(method) if method else None,
                check=check,
                model=model,
                zoom=zoom,
                language=language,
                progress=progress,
            )
    except InputError as error:
        warn(f"Failed: {image}: {error}")
        raise Exit(1) from None
    say(explanation.question, explanation.finding)
    checked = {name: item.checks for name, item in explanation.maps.items()}
    for name, checks in (checked | {"a random map": explanation.chance}).items():
        if checks:
            likeness = "" if checks.randomised is None else f"  likeness {checks.randomised:.2f}"
            if checks.fails_randomisation:
                likeness += " (fails)"
            say(
                f"{name:16} deletion {checks.deletion_area:.2f}  "
                f"insertion {checks.insertion_area:.2f}{likeness}"
            )
    say(*(f"Left out {name}: {why}" for name, why in explanation.unsuitable.items()))
    say("For research only; not for decisions about patients.", f"Open {out / PAGE}")
