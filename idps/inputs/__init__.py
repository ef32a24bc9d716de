"""From the user's files to the field of view."""

from idps.inputs.decoding import ImageSource, is_dataset
from idps.inputs.field import Field, find_field
from idps.inputs.header import OWN_VIDEO, Header, probe
from idps.inputs.images import read_image, read_mask
from idps.inputs.recording import Recording, Shot, read_shot
from idps.inputs.sources import Source, absolute_path, find_sources
from idps.inputs.view import View, shareable_view, take_view

__all__ = [
    "OWN_VIDEO",
    "Field",
    "Header",
    "ImageSource",
    "Recording",
    "Shot",
    "Source",
    "View",
    "absolute_path",
    "find_field",
    "find_sources",
    "is_dataset",
    "probe",
    "read_image",
    "read_mask",
    "read_shot",
    "shareable_view",
    "take_view",
]
