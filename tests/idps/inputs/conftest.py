import io

import cv2
import numpy as np
import pytest
from PIL import Image


@pytest.fixture(scope="session")
def mucosa():
    """Simulated tissue, 500 × 580: a soft texture with dark hairpins."""
    rng = np.random.default_rng(0)
    texture = cv2.GaussianBlur(rng.normal(0, 80, (500, 580)), (0, 0), 3)
    rgb = (texture[..., None] + (140, 125, 100)).astype(np.uint8)
    for x, y, angle in rng.integers(0, (580, 500, 360), (120, 3)).tolist():
        cv2.ellipse(rgb, (x, y), (9, 4), angle, 0, 250, (105, 70, 50), 2, cv2.LINE_AA)
    rgb.flags.writeable = False
    return rgb


@pytest.fixture(scope="session")
def screen(mucosa):
    """Draws the tissue on a 960 × 540 screen, in the box (300, 20, 880, 520)."""

    def draw(shape="octagon", surround=0, tissue=mucosa):
        y, x = np.abs(np.mgrid[-249.5:250, -289.5:290])
        lit = x + y < 460 if shape == "octagon" else np.hypot(x, y) < 290
        rgb = np.full((540, 960, 3), surround, np.uint8)
        rgb[20:520, 300:880][lit] = tissue[lit]
        return rgb

    return draw


@pytest.fixture(scope="session")
def encode():
    def save(picture, format="JPEG", **options):
        image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
        stream = io.BytesIO()
        image.save(stream, format, **options)
        return stream.getvalue()

    return save


@pytest.fixture(scope="session")
def views(mucosa, screen):
    """Three different pictures on a 480 × 270 screen."""
    tissues = (mucosa, mucosa[::-1], mucosa[:, ::-1])
    return [
        cv2.resize(screen(tissue=one), (480, 270), interpolation=cv2.INTER_AREA) for one in tissues
    ]


@pytest.fixture(scope="session")
def difference():
    """The mean difference of two pictures, in levels."""
    return lambda one, other: np.abs(one.astype(int) - other).mean()
