"""From the user's files to the field of view."""

from idps.inputs.decoding import ImageSource
from idps.inputs.field import Field, find_field
from idps.inputs.images import read_image, read_mask
from idps.inputs.view import View, take_view

__all__ = ["Field", "ImageSource", "View", "find_field", "read_image", "read_mask", "take_view"]
