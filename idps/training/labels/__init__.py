"""Users' labels, in whatever form they have them, as one kind of labelled frame."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
