"""Fine-tune the network on a site's own labels, or rebuild it. Training needs the torch extra."""

from lazy_loader import attach_stub

__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
