"""The network that turns an image into maps, and the runtimes that run it."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
