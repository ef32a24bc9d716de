"""Open a run that was scored earlier, without its pictures."""

import os
from pathlib import Path

from idps.base import FILE_INDEX, MODELS
from idps.core import MANIFEST, Bundle
from idps.corrections import Corrections
from idps.errors import ModelError, UsageError
from idps.runs.assembly import assemble
from idps.runs.collection import stored_entries
from idps.runs.file_index import FileIndex
from idps.runs.folder import read_salt
from idps.runs.jobs import absolute
from idps.runs.run import Run
from idps.runs.scoring_recipe import Recipe
from idps.runs.store import Store


def load_run(out: str | os.PathLike[str]) -> Run:
    """The results in an output folder, with all corrections made so far. Nothing is written.

    Raises:
        UsageError: It is not the folder of a run.
        OutputError: Its store is damaged or from a newer release.
    """
    (out,) = absolute(out)
    return open_stored(out, writable=False)[0]


def check_is_run(out: Path) -> None:
    """Raise a `UsageError` that says what `out` is, unless it is a finished run."""
    if (out / FILE_INDEX).is_file():
        return
    advice = "Name the folder that idps score wrote with -o."
    if not out.exists():
        raise UsageError(f"{out} does not exist, so it holds no finished run. {advice}")
    if (out / MANIFEST).is_file():
        raise UsageError(f"{out} is a model, not a finished run. {advice}")
    if run := next((above for above in out.parents[:2] if (above / FILE_INDEX).is_file()), None):
        advice = f"Name the run's own folder, {run}"
    else:
        advice = "Run idps score on the pictures first, and name the folder that it wrote with -o."
    raise UsageError(f"{out} does not hold a finished run. {advice}")


def open_stored(out: Path, *, writable: bool) -> tuple[Run, Store]:
    """A run and its store, with the model that scored it."""
    check_is_run(out)
    file_index = FileIndex.load(out)
    if not file_index.recipe:
        raise UsageError(f"{out} does not say how it was scored. Run idps score on it again.")
    return read_run(out, file_index, model_of(out, file_index.recipe), writable=writable)


def read_run(
    out: Path, file_index: FileIndex, bundle: Bundle, *, writable: bool
) -> tuple[Run, Store]:
    """The results of a roster that has its recipe, from the store in `out` alone."""
    assert file_index.recipe
    store = Store(out, file_index.recipe, bundle)
    gathered, corrections = stored_entries(file_index.entries, store), Corrections.load(out)
    return assemble(
        gathered, file_index, store, corrections, read_salt(out), writable=writable
    ), store


def model_of(out: Path, recipe: Recipe) -> Bundle:
    """The run's own copy of its model, or the shipped one if that is the same."""
    copy = out / MODELS / recipe.model
    bundle = Bundle.load(copy if copy.exists() else None, as_stored=True)
    if bundle.digest != recipe.model:
        raise ModelError(
            f"{out} has lost its copy of the model that scored it. Restore {copy} from a backup, "
            "or repeat its idps score command."
        )
    return bundle
