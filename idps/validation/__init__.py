"""Studies against pathology: fit a model on a hospital's own lesions, or evaluate one."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
