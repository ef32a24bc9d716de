"""Self-contained HTML pages: a report for each lesion, and the index of a cohort."""

from idps.reports.changes import change_sentence, smallest_change
from idps.reports.index import render_index
from idps.reports.report import render_report, save_report

__all__ = ["change_sentence", "render_index", "render_report", "save_report", "smallest_change"]
