"""Self-contained HTML pages: a report for each lesion, and the index of a cohort."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
