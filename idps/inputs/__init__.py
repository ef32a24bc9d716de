"""From the user's files to the field of view."""

from idps.inputs.decoding import ImageSource
from idps.inputs.field import Field, find_field
from idps.inputs.images import read_image, read_mask
from idps.inputs.sources import Source, absolute_path, find_sources
from idps.inputs.view import View, shareable_view, take_view

__all__ = [
    "Field",
    "ImageSource",
    "Source",
    "View",
    "absolute_path",
    "find_field",
    "find_sources",
    "read_image",
    "read_mask",
    "shareable_view",
    "take_view",
]
