"""Maps → avascular areas: outline, area, major axis, the vessels that ring them, JES size class."""

from ava.areas import Ava, size_class
from ava.drawn import drawn_avas
from ava.finding import find_avas

__all__ = ["Ava", "drawn_avas", "find_avas", "size_class"]
