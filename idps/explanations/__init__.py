"""Maps of what drove a network's output, and checks of whether to believe them."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
