"""The options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Option

Out = Annotated[Path, Option("--out", "-o", metavar="OUT", help="The folder for the results.")]
Model = Annotated[
    Path | None, Option(metavar="DIR", help="A model folder, instead of the shipped model.")
]
DEVICE = Option(metavar="auto|cpu|cuda", help="Where the network runs.")
PRECISION = Option(metavar="auto|f32", help="f32 is slower, and varies least between machines.")
Device = Annotated[str, DEVICE]
Precision = Annotated[str, PRECISION]
Workers = Annotated[
    int | None, Option(metavar="N", help="How many files at once. By default, one for each core.")
]
Language = Annotated[
    str | None,
    Option(metavar="en|zh|ja", help="English, Chinese or Japanese. By default, the one OUT has."),
]
FieldWidth = Annotated[
    float | None, Option(metavar="MM", help="The width of the field of view on the mucosa.")
]
PixelSize = Annotated[
    float | None, Option(metavar="UM", help="Or the size of one pixel, in micrometres.")
]
Zoom = Annotated[
    float | None, Option(metavar="X", help="The images are about X times as magnified as usual.")
]
PagePort = Annotated[
    int,
    Option(metavar="N", min=0, max=65535, help="The page's port on 127.0.0.1; 0 for a free one."),
]
NoBrowser = Annotated[
    bool, Option("--no-browser", help="Print the page's address without opening it.")
]
