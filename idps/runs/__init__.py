"""Batch jobs: files in, a folder of tables, masks and reports out."""

from idps.runs.jobs import Progress
from idps.runs.measuring import Measured, measure
from idps.runs.scoring import Run, score

__all__ = ["Measured", "Progress", "Run", "measure", "score"]
