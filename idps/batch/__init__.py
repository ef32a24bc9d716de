"""Batch jobs: files in, a folder of tables, masks and reports out."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
