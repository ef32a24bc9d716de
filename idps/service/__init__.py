"""`idps serve`: receive studies, score them into a run, and send the results on."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
