"""The live display: the evidence and the call whenever the picture is frozen."""

from idps.live.cards import Freeze
from idps.live.watching import Watched, watch

__all__ = ["Freeze", "Watched", "watch"]
