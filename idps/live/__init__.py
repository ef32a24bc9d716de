"""The live display: the evidence and the prediction whenever the image is frozen."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
