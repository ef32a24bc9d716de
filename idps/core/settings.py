"""The options that can change a frame's result."""

from dataclasses import dataclass

from idps.errors import UsageError
from idps.inputs import Field

_FIELD_WIDTH_MM = (0.5, 50.0)
_UM_PER_PX = (0.1, 100.0)
_ZOOM = (0.4, 8.0)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to read frames.

    Attributes:
        field_width_mm: The width of the field of view on the mucosa, if known.
        um_per_px: Or the size of one source pixel, in micrometres.
        zoom: The images are about this many times as magnified as usual.
        any_frame: Measure the frames that are rejected. They still get no depth.
    """

    field_width_mm: float | None = None
    um_per_px: float | None = None
    zoom: float = 1.0
    any_frame: bool = False

    def __post_init__(self) -> None:
        if self.field_width_mm is not None and self.um_per_px is not None:
            raise UsageError("Give the field's width or the pixel size, not both.")
        for name, value, (low, high) in (
            ("The field's width in millimetres", self.field_width_mm, _FIELD_WIDTH_MM),
            ("The pixel size in micrometres", self.um_per_px, _UM_PER_PX),
            ("The zoom", self.zoom, _ZOOM),
        ):
            if value is not None and not low <= value <= high:
                raise UsageError(f"{name} must be from {low:g} to {high:g}, not {value:g}.")

    @property
    def scaled(self) -> bool:
        """Whether they give a scale."""
        return bool(self.field_width_mm or self.um_per_px)

    def pixel_size_um(self, field: Field) -> float | None:
        """The size of one source pixel, if known. A field's width is its longer side."""
        if self.field_width_mm is None:
            return self.um_per_px
        return 1000 * self.field_width_mm / field.side
