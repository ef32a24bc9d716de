"""Maps → avascular areas: outline, area, major axis, the vessels that ring them, JES size class."""

from ava.areas import Ava, AvaThresholds, size_class
from ava.finding import drawn_avas, find_avas

__all__ = ["Ava", "AvaThresholds", "drawn_avas", "find_avas", "size_class"]
