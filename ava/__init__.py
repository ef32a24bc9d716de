"""Maps → avascular areas: outline, area, major axis, the vessels that ring them, JES size class."""

from ava.areas import Ava, size_class
from ava.finding import find_avas

__all__ = ["Ava", "find_avas", "size_class"]
