"""Early gastric neoplasia under white light, after ENDOANGEL-ED."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
