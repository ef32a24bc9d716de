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
    from idps.analyzer import Analyzer
    from idps.evidence import Evidence, Label
    from idps.features import FEATURES
    from idps.results import FrameResult, LesionResult, ModelInfo, Status
    from idps.runs import Measured, Run, measure, score

__all__ = [
    "FEATURES",
    "Analyzer",
    "DeviceError",
    "Evidence",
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
    "UsageError",
    "__version__",
    "measure",
    "score",
]

_HOMES = {
    "Analyzer": "analyzer",
    "Evidence": "evidence",
    "FEATURES": "features",
    "FrameResult": "results",
    "Label": "evidence",
    "LesionResult": "results",
    "Measured": "runs",
    "ModelInfo": "results",
    "Run": "runs",
    "Status": "results",
    "evaluate": "studies",
    "export": "exports",
    "fit": "studies",
    "load_run": "runs",
    "measure": "runs",
    "to_dataframe": "dataframes",
    "train": "training",
    "Trained": "training",
    "watch": "live",
    "score": "runs",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'idps' has no attribute {name!r}")
    return getattr(import_module(f"idps.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
