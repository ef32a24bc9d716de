"""Batch jobs: files in, a folder of tables, masks and reports out."""

from idps.runs.jobs import Progress
from idps.runs.loading import load_run
from idps.runs.measuring import Measured, measure
from idps.runs.run import Run
from idps.runs.scoring import score
from idps.runs.views import refresh

__all__ = ["Measured", "Progress", "Run", "load_run", "measure", "refresh", "score"]
