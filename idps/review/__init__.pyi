from .server import Review as Review
from .server import serve as serve
