"""Open a run that was scored earlier, without its images."""

import os
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from idps.analysis import Analyzer
from idps.base import FILE_INDEX, MODELS
from idps.core import MANIFEST, Bundle
from idps.corrections import History
from idps.errors import ModelError, UsageError
from idps.runs.correction_tracking import load_related
from idps.runs.file_index import FileIndex
from idps.runs.jobs import absolute
from idps.runs.predicting import predict_lesions
from idps.runs.run import Run
from idps.runs.store import Store


def load_run(out: str | os.PathLike[str]) -> Run:
    """Return the results in an output folder, with all corrections so far. Nothing is written.

    Raises:
        UsageError: It is not the folder of a run.
        OutputError: Its store is damaged or from a newer release.
    """
    return load_lesions(out, None)


def load_lesions(out: str | os.PathLike[str], lesions: Iterable[str] | None) -> Run:
    """Like `load_run`, but read only these lesions and any that review has joined to them.

    `lesions` are ids as `Run.real_id` gives them. Unknown ones are passed over.
    """
    (out,) = absolute(out)
    check_is_run(out)
    history = History.load(out)
    index = FileIndex.load(out) if lesions is None else load_related(out, history, lesions)
    return predict_lesions(index, open_store(out, index), history, writable=False)


def check_is_run(out: Path) -> None:
    """Raise a `UsageError` that says what `out` is, unless it is a finished run."""
    if (out / FILE_INDEX).is_file() or FileIndex.load(out, ()).in_database:
        return
    advice = "Name the folder that idps score wrote with -o."
    if not out.exists():
        raise UsageError(f"{out} does not exist, so it holds no finished run. {advice}")
    if (out / MANIFEST).is_file():
        raise UsageError(f"{out} is a model, not a finished run. {advice}")
    if run := next((above for above in out.parents[:2] if (above / FILE_INDEX).is_file()), None):
        advice = f"Name the run's own folder, {run}"
    else:
        advice = "Run idps score on the images first, and name the folder that it wrote with -o."
    raise UsageError(f"{out} does not hold a finished run. {advice}")


def open_store(out: Path, index: FileIndex) -> Store:
    """Return a run's store, with its own copy of its model, or the shipped one if that is equal."""
    if not index.recipe:
        raise UsageError(f"{out} does not say how it was scored. Run idps score on it again.")
    copy = out / MODELS / index.recipe.model
    bundle = Bundle.load(copy if (copy / MANIFEST).exists() else None, as_stored=True)
    if bundle.digest != index.recipe.model:
        raise ModelError(
            f"{out} has lost its copy of the model that scored it. Restore {copy} from a backup, "
            "or run idps score with that --model."
        )
    return Store(out, index.recipe, bundle)


def analyzer_for(
    out: str | os.PathLike[str] | None, model: str | os.PathLike[str] | None = None, **options: Any
) -> Analyzer:
    """Return an `Analyzer` with the model and settings of the run in `out`, if there is one.

    `model`, and `options` that are not None, override the run's. A run that uses the shipped model
    gets that of the installed release.
    """
    given = {name: value for name, value in options.items() if value is not None}
    if out is None:
        return Analyzer(model, **given)
    (out,) = absolute(out)
    index = FileIndex.load(out, ())
    if not (recipe := index.recipe):
        return Analyzer(model, **given)
    kept = asdict(recipe.settings)
    if given.keys() & {"um_per_px", "field_width_mm"}:
        del kept["um_per_px"], kept["field_width_mm"]
    if recipe.device == "cpu" and given.get("device", "cpu") == "cpu":
        kept |= {"device": "cpu", "precision": "f32" if recipe.precision == "f32" else "auto"}
    if model is None and not index.shipped_model:
        bundle = open_store(out, index).bundle
        bundle = bundle.with_shipped_classifier() if bundle.predates_classifier else bundle
    else:
        bundle = Bundle.load(model)
    if bundle.digest != recipe.model and kept["zoom"] == _usual_zoom(out, index):
        del kept["zoom"]  # The user never chose it.
    return Analyzer(bundle, **kept | given)


def _usual_zoom(out: Path, index: FileIndex) -> float:
    try:
        return open_store(out, index).bundle.rules.zoom
    except ModelError:
        return 1.0
