"""Results for other systems: PDF, DICOM, FHIR and GraphML."""

from idps.exports.exporting import Exported, Refusal, export
from idps.exports.shelf import copy_exports, withdraw_stale

__all__ = ["Exported", "Refusal", "copy_exports", "export", "withdraw_stale"]
