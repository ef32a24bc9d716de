"""What a person changed in a run: kept apart from the model's results, as geometry by content."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
