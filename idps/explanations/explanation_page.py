"""An explanation as files that can be shared: a page, and a PNG for each map."""

import io
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from idps.base import using_language
from idps.core import Destination
from idps.explanations.attribution import SHARES, Explanation, Plane
from idps.explanations.catalogue import METHODS
from idps.reports import jpeg_uri, render_page

PAGE, FIELD_OF_VIEW = "explanation.html", "field-of-view.png"

_FULL_FROM = 99.5  # the percentile that gets the brightest colour, so that no speck sets the scale
_RAMP = cv2.applyColorMap(np.arange(256, dtype=np.uint8)[None], cv2.COLORMAP_INFERNO)[0, :, ::-1]


def destination_for(out: str | os.PathLike[str], methods: Iterable[str]) -> Destination:
    """Raises `OutputError` if saving there would fail, or destroy what idps did not write."""
    return Destination(
        Path(out), "explain", (PAGE, FIELD_OF_VIEW, *(f"{name}.png" for name in methods))
    )


def render_files(explanation: Explanation) -> dict[str, bytes]:
    overlays = {
        name: overlay(explanation.picture, item.values) for name, item in explanation.maps.items()
    }
    with using_language(explanation.language):
        page = render_page(
            "explanation",
            templates=Path(__file__).with_name("templates"),
            model=replace(explanation.model, fitted_on=explanation.basis),
            explanation=explanation,
            methods=METHODS,
            picture=jpeg_uri(explanation.picture),
            overlays={name: jpeg_uri(rgb, subsampling=0) for name, rgb in overlays.items()},
            ramp=", ".join(f"#{colour.tobytes().hex()}" for colour in _RAMP[::51]),
            points=_points,
        )
    files = {f"{name}.png": _png(rgb) for name, rgb in overlays.items()}
    return {FIELD_OF_VIEW: _png(explanation.picture), **files, PAGE: page.encode()}


def overlay(image: NDArray[np.uint8], values: Plane) -> NDArray[np.uint8]:
    """A map's positive values in colour over the image in grey, whose own reds would mislead."""
    positive = values[values > 0]
    full = np.percentile(positive, _FULL_FROM) if len(positive) else 1
    heat = (values / full).clip(0, 1)
    grey = 0.8 * cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., None]
    opacity = 0.75 * np.sqrt(heat)[..., None]
    return (grey + opacity * (_RAMP[(255 * heat).astype(int)] - grey)).astype(np.uint8)


def _points(curve: tuple[float, ...]) -> str:
    """A curve in a chart of 100 by 50."""
    pairs = zip(SHARES, curve, strict=True)
    return " ".join(f"{100 * x:.0f},{50 * (1 - min(y, 1)):.1f}" for x, y in pairs)


def _png(rgb: NDArray[np.uint8]) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(rgb).save(buffer, "png", compress_level=3)
    return buffer.getvalue()
