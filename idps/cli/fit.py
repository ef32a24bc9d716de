"""`idps sheet` and `idps fit`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from idps.base import one_thread_per_worker
from idps.cli.terminal import how_to_use, progress_bar, say
from idps.cli.validation import (
    Columns,
    Encoding,
    FolderPattern,
    Labels,
    Language,
    Negative,
    Outcome,
    Positive,
    Readers,
    pairs,
    summarise_study,
)


def sheet(
    run: Annotated[Path, Argument(metavar="OUT", help="The folder that idps score wrote.")],
    out: Annotated[Path, Option("--out", "-o", metavar="SHEET", help="A new xlsx or CSV file.")],
    folder_pattern: FolderPattern = None,
) -> None:
    """Write a run's lesions to a sheet for pathology."""
    from idps import validation

    validation.pathology_sheet(run, out, folder_pattern=folder_pattern)
    say(
        f"Wrote {out}. Fill in each lesion's depth, and its patient where that is empty.",
        "Then give it to idps fit or idps evaluate with --labels.",
    )


def fit(
    run: Annotated[Path, Argument(metavar="OUT", help="The folder that idps score wrote.")],
    labels: Labels,
    out: Annotated[Path, Option("--out", "-o", metavar="MODEL", help="The model folder to write.")],
    outcome: Outcome = None,
    positive: Positive = None,
    negative: Negative = None,
    readers: Readers = None,
    encoding: Encoding = None,
    columns: Columns = None,
    folder_pattern: FolderPattern = None,
    language: Language = None,
    compare_network: Annotated[
        bool,
        Option(
            "--compare-network",
            help="Also train an end-to-end ResNet on the same folds. Needs the torch extra.",
        ),
    ] = False,
    network_weights: Annotated[
        Path | None,
        Option(metavar="FILE", help="Its ImageNet ResNet-50 weights, as safetensors."),
    ] = None,
    download_weights: Annotated[
        bool, Option("--download-weights", help="Or fetch them (102 MB) from huggingface.co.")
    ] = False,
    device: Annotated[
        str, Option(metavar="auto|cpu|cuda", help="Where that network is trained.")
    ] = "auto",
    sensitivity: Annotated[
        float, Option(metavar="P", help="The sensitivity that the threshold is set for.")
    ] = 0.85,
    seed: Annotated[int, Option(min=0, max=2**31 - 1, metavar="N", help="Seeds the folds.")] = 0,
) -> None:
    """Fit and validate a model on your own pathology.

    --folder-pattern needs one of {patient}, {exam}, {name} and {lesion}, and may span folders, as
    in {centre}/{patient}/{lesion}. Rows that it cannot tell apart match nothing.

    Lesions with too much missing evidence are left out, and the figures are also given with them
    counted as errors. A feature that is unknown in over a tenth of the lesions gets no weight,
    unless the prior needs it.

    --compare-network needs the images, and the weights of timm/resnet50.a1_in1k: from Hugging
    Face's cache, --network-weights or --download-weights.
    """
    with progress_bar(if_stopped="Stopped. No model was written.") as progress:
        if not compare_network:  # On such small tables, BLAS's threads only spin.
            one_thread_per_worker()
        from idps import validation

        study = validation.fit(
            run,
            labels,
            out,
            outcome=outcome,
            positive=positive or (),
            negative=negative or (),
            readers=readers,
            encoding=encoding,
            columns=pairs(columns, "--column hospital=centre"),
            folder_pattern=folder_pattern,
            language=language,
            compare_network=compare_network,
            network_weights=network_weights,
            download_weights=download_weights,
            device=device,
            sensitivity=sensitivity,
            seed=seed,
            progress=progress,
        )
    summarise_study(study, "Out of fold")
    say(
        f"The model names no lesion, and may be shared. {how_to_use(out)}",
        f"Open {study.report}",
    )
