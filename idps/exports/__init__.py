"""Results for other systems: PDF, DICOM, FHIR and GraphML."""

from idps.exports.exporting import Exported, Refusal, export
from idps.exports.shelf import withdraw_stale

__all__ = ["Exported", "Refusal", "export", "withdraw_stale"]
