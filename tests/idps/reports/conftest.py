"""Results drawn by hand, so that no test depends on what a model makes of a picture."""

import base64
import io
import itertools
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from ava import Ava
from idps.core.evidence import Evidence, Label
from idps.core.features import FEATURES
from idps.core.results import FrameResult, LesionResult, ModelInfo, Status
from idps.inputs import Field
from idps.network import Maps

LEFT, WIDTH, HEIGHT = 100, 576, 480
BARS = {Label.B1: (60, 60, 4), Label.B2: (400, 60, 6), Label.B3: (60, 360, 12)}  # x, y, width


class Page(HTMLParser):
    """A page's visible text, its tags and its decoded pictures."""

    def __init__(self, html):
        super().__init__()
        self.tags, self._parts = [], []
        self.feed(html)
        self.text = " ".join("".join(self._parts).split())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        self._parts.append(" " * (tag in ("td", "th", "dd")))

    def handle_data(self, data):
        if self.cdata_elem not in ("style", "script"):
            self._parts.append(data)

    def values(self, attribute):
        return [attrs[attribute] for _, attrs in self.tags if attribute in attrs]

    def images(self, kind=""):
        return [
            Image.open(io.BytesIO(base64.b64decode(attrs["src"].partition(",")[2])))
            for tag, attrs in self.tags
            if tag == "img" and kind in attrs.get("class", "") + attrs["alt"]
        ]


@pytest.fixture(scope="session")
def parse():
    return Page


@pytest.fixture(scope="session")
def model():
    return ModelInfo(
        name="drawn",
        version="1",
        digest="abc123",
        fitted_on="Fitted on nothing at all.",
        threshold=0.12,
        weighted=("b2_share", "b3_share", "flatness", "ava_area", "ava_major_axis"),
    )


@pytest.fixture(scope="session")
def make_frame():
    """A frame with a straight vessel 80 px long of each given type, and a square AVA."""
    digests = itertools.count()

    def make(types=tuple(BARS), *, um_per_px=None, cut=False, **changes):
        labels = np.zeros((HEIGHT, WIDTH), np.uint8)
        x, y, width = np.array([BARS[label] for label in types]).T
        for label, left, top, thick in zip(types, x, y, width, strict=True):
            labels[top : top + thick, left : left + 80] = label
        vessel = (labels > 0) * np.uint8(255)
        image = np.zeros((HEIGHT, LEFT + WIDTH, 3), np.uint8)
        image[:, LEFT:] = np.where(labels[..., None], (70, 40, 30), (150, 130, 100))
        labels[200:300, 250:350], labels[380:440, 440:500] = Label.AVA, Label.UNASSESSABLE
        square = ((350, 200), (450, 200), (450, 300), (350, 300))
        rim = ((LEFT, 0), (LEFT + WIDTH, 0), (LEFT + WIDTH, HEIGHT), (LEFT, HEIGHT))
        evidence = Evidence(
            field=Field((LEFT, 0, LEFT + WIDTH, HEIGHT), rim, (LEFT + WIDTH, HEIGHT)),
            maps=Maps(vessel, np.zeros((8, HEIGHT // 8, WIDTH // 8), np.uint8)),
            labels=labels,
            vessels={
                "type": np.array(types),
                "x": LEFT + x + 40,
                "y": y + width / 2,
                "length_px": np.full(len(x), 80.0),
                "diameter_px": width,
                "cut": np.full(len(x), cut),
                "left": LEFT + x,
                "top": y,
                "right": LEFT + x + 80,
                "bottom": y + width,
            },
            avas=(Ava(outline=square, ring=(), ring_type=Label.B2, enclosure=1, cut=cut),),
            um_per_px=um_per_px,
        )
        frame = FrameResult(
            status=Status.SCORED,
            jes_type=max(types).name,
            probability=0.5,
            digest=str(next(digests)),
            load_evidence=lambda: evidence,
            load_image=lambda: image,
        )
        return replace(frame, **changes)

    return make


@pytest.fixture(scope="session")
def make_lesion(model, make_frame):
    """A lesion whose call follows from `p_deep`; with None it has no call."""

    def make(p_deep=0.8, frames=None, **changes):
        lesion = LesionResult(
            lesion="case-1",
            frames=tuple([make_frame()] if frames is None else frames),
            model=model,
            status=Status.UNASSESSABLE,
            reason="too little was seen",
            jes_type="B2",
            features={feature.name: 0.25 for feature in FEATURES},
        )
        if p_deep is not None:
            lesion = replace(
                lesion,
                status=Status.SCORED,
                reason=None,
                probability=p_deep,
                p_mm_or_deeper=(1 + p_deep) / 2,
                call="SM2-3" if p_deep >= model.threshold else "EP-SM1",
                contributions={feature.name: 0.0 for feature in FEATURES},
                baseline=-2.0,
            )
        return replace(lesion, **changes)

    return make
