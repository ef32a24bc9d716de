"""Invasion depth of oesophageal squamous cancer from ME-NBI, with its evidence.

Start with `Analyzer` for one lesion, or `score` for a cohort. The names below load on first use,
so that importing idps is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from idps.errors import (
    DeviceError,
    IdpsError,
    InputError,
    MissingExtraError,
    ModelError,
    OutputError,
    UsageError,
)
from idps.version import __version__

if TYPE_CHECKING:
    from idps.analysis import Analyzer
    from idps.batch import Measured, measure, score
    from idps.core import FEATURES, Evidence, FrameResult, Label, LesionResult, ModelInfo, Status
    from idps.explanations import Explanation, explain
    from idps.exports import Exported, export
    from idps.live import Watched, watch
    from idps.runs import Run, load_run, to_dataframe
    from idps.training import Trained, train
    from idps.validation import Study, evaluate, fit

__all__ = [
    "FEATURES",
    "Analyzer",
    "DeviceError",
    "Evidence",
    "Explanation",
    "Exported",
    "FrameResult",
    "IdpsError",
    "InputError",
    "Label",
    "LesionResult",
    "Measured",
    "MissingExtraError",
    "ModelError",
    "ModelInfo",
    "OutputError",
    "Run",
    "Status",
    "Study",
    "Trained",
    "UsageError",
    "Watched",
    "__version__",
    "evaluate",
    "explain",
    "export",
    "fit",
    "load_run",
    "measure",
    "score",
    "to_dataframe",
    "train",
    "watch",
]

_HOMES = {
    "Analyzer": "analyzer",
    "Evidence": "evidence",
    "Explanation": "explanations",
    "Exported": "exports",
    "FEATURES": "features",
    "FrameResult": "results",
    "Label": "evidence",
    "LesionResult": "results",
    "Measured": "runs",
    "ModelInfo": "results",
    "Run": "runs",
    "Status": "results",
    "Study": "studies",
    "Trained": "training",
    "Watched": "live",
    "evaluate": "studies",
    "explain": "explanations",
    "export": "exports",
    "fit": "studies",
    "load_run": "runs",
    "measure": "runs",
    "score": "runs",
    "to_dataframe": "dataframes",
    "train": "training",
    "watch": "live",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'idps' has no attribute {name!r}")
    return getattr(import_module(f"idps.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
