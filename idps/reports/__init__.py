"""Self-contained HTML pages: a report for each lesion, and the index of a cohort."""

from idps.reports.index import render_index
from idps.reports.report import render_report, save_report

__all__ = ["render_index", "render_report", "save_report"]
