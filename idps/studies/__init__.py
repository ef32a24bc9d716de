"""Studies against pathology: fit a model on a hospital's own lesions, or evaluate one.

The names load on first use, so that `idps.studies.similar` needs none of the statistics.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from idps.studies.evaluation import evaluate
    from idps.studies.publishing import Study
    from idps.studies.site_model import fit

__all__ = ["Study", "evaluate", "fit"]

_HOMES = {"Study": "publishing", "evaluate": "evaluation", "fit": "site_model"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
