"""From an image, a video or a folder to the result of a frame or a lesion."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
