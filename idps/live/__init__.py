"""The live display: the evidence and the call whenever the picture is frozen."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
