import numpy as np
import pytest
from PIL import Image

from idps.training.labels import read_labels


@pytest.fixture
def put(tmp_path):
    """Writes a 60 by 40 picture, or any array or image, below `tmp_path`."""

    def put(name, content=None):
        content = np.full((40, 60, 3), 120, np.uint8) if content is None else content
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (content if isinstance(content, Image.Image) else Image.fromarray(content)).save(path)
        return path

    return put


@pytest.fixture
def truth_of(tmp_path):
    """The labels of the one frame in `tmp_path`."""

    def truth_of(**options):
        (frame,) = read_labels(tmp_path, **options).frames
        return frame.truth(frame.image()[0])

    return truth_of
