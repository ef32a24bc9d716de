"""The model, settings and runtime on which a frame's result depends."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from idps.analysis import Analyzer
from idps.core import Bundle, Settings
from idps.inputs import content_hash

ANALYSIS_VERSION = "0.3.0"
"""Raise this with any change to what a frame gives, so that stored frames are scored again."""

_NAMING = 1  # Stored records are found by their names, so this stays when their format changes.


def fingerprint(*values: object) -> str:
    """Changes whenever any of these plain values does."""
    return content_hash(json.dumps(values).encode())[:24]


@dataclass(frozen=True, kw_only=True)
class ScoringRecipe:
    """How a run's frames were scored.

    `model` is the model's digest, and `analysis` the `ANALYSIS_VERSION`. A release that changes
    neither of them rescores nothing.
    """

    model: str
    settings: Settings
    device: str
    precision: str
    runtime: str
    analysis: str

    @classmethod
    def of(cls, analyzer: Analyzer) -> "ScoringRecipe":
        runtime = analyzer.runtime
        return cls(
            model=analyzer.model.digest,
            settings=analyzer.settings,
            device=runtime.device,
            precision=runtime.precision,
            runtime=runtime.description,
            analysis=ANALYSIS_VERSION,
        )

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "ScoringRecipe":
        return cls(**{**stored, "settings": Settings(**stored["settings"])})

    def analyzer(self, bundle: Bundle, *, device: str = "cpu") -> Analyzer:
        """Return one with these settings, at this precision if the device has it."""
        precision = "f32" if self.precision == "f32" else "auto"
        return Analyzer(bundle, device=device, precision=precision, **asdict(self.settings))

    @cached_property
    def digest(self) -> str:
        """Part of each record's name, so that a record made any other way is never found."""
        settings = {name: value and float(value) for name, value in asdict(self.settings).items()}
        made_with = (self.analysis, self.model, self.device, self.precision)
        return fingerprint(_NAMING, *made_with, settings)[:12]
