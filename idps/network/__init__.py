"""The network that turns a picture into maps, and the runtimes that run it."""

from idps.network.devices import open_runtime
from idps.network.layout import VIEW_SIZE
from idps.network.maps import Maps, Runtime, predict_maps

__all__ = ["VIEW_SIZE", "Maps", "Runtime", "open_runtime", "predict_maps"]
