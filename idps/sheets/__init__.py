"""Users' CSV and xlsx sheets, as people keep them."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
