"""The end-to-end ResNet-50 that the papers compare with their explainable models."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
