"""A result as HTML for a notebook. Like a report, it holds no path, tag or burned-in text."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from html import escape

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.core.evidence import PALETTE, Label


def result_html(
    title: str,
    rows: Mapping[str, str | float | None],
    images: Sequence[NDArray[np.uint8]],
    legend: Sequence[Label],
) -> str:
    """Lay out a table of the rows that have a value, beside RGB images and their legend."""
    table = "".join(
        f'<tr><th style="text-align:left;white-space:nowrap">{escape(name)}</th>'
        '<td style="text-align:left">'
        f"{escape(value) if isinstance(value, str) else format(value, '.4g')}</td></tr>"
        for name, value in rows.items()
        if value is not None
    )
    jpegs = (
        cv2.imencode(".jpg", image[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, 82))[1]
        for image in images
    )
    figure = "".join(
        f'<img alt="A frame with its findings" width="400" style="margin:0 4px 4px 0" '
        f'src="data:image/jpeg;base64,{b64encode(jpeg).decode()}">'
        for jpeg in jpegs
    )
    keys = " ".join(
        f'<span style="border:1px solid grey;background:rgb{PALETTE[label]}">&emsp;</span> '
        f"{label.name}"
        for label in (legend if images else ())
    )
    return (
        f"<div><p><b>{escape(title)}</b><br>For research. Not a medical device.</p>"
        '<div style="display:flex;flex-wrap:wrap;gap:1em;align-items:start">'
        f'<table style="max-width:38em;margin:0">{table}</table>'
        f'<div style="flex:1 1 404px">{figure}<p>{keys}</p></div></div></div>'
    )
