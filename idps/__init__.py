"""Invasion depth of oesophageal squamous cancer from ME-NBI, with its evidence.

Start with `Analyzer`. The names below load on first use, so that importing idps is instant.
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
    from idps.results import FrameResult, LesionResult, Status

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
    "MissingExtraError",
    "ModelError",
    "OutputError",
    "Status",
    "UsageError",
    "__version__",
]

_HOMES = {
    "Analyzer": "analyzer",
    "Evidence": "evidence",
    "FEATURES": "features",
    "FrameResult": "results",
    "Label": "evidence",
    "LesionResult": "results",
    "Status": "results",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'idps' has no attribute {name!r}")
    return getattr(import_module(f"idps.{_HOMES[name]}"), name)
