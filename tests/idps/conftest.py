import csv
import io
from functools import cache

import pytest
from PIL import Image

import idps
from idps.simulator import Scene, simulate


@pytest.fixture(scope="session")
def measuring_analyzer():
    """Measures every frame, so that tests do not hang on which ones the model accepts."""
    return idps.Analyzer(any_frame=True)


@cache
def _jpeg(number):
    scene = Scene(worst=("B1", "B2", "B3")[number % 3], avas=3 * (number % 3), artefacts=0.1)
    buffer = io.BytesIO()
    Image.fromarray(simulate(number, scene, size=(640, 560)).picture).save(
        buffer, "JPEG", quality=92
    )
    return buffer.getvalue()


@pytest.fixture
def put_frame(tmp_path):
    """Writes simulated frame `number` (0, 1 or 2: B1, B2 or B3) at a path below `tmp_path`."""

    def put(name, number=0, *, cut_off=False):
        path, content = tmp_path / name, _jpeg(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content[: len(content) * 6 // 10] if cut_off else content)
        return path

    return put


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def score(tmp_path, out, measuring_analyzer):
    """`idps.score` on names below `tmp_path`, without reports unless they are asked for."""

    def run(*names, out=out, **options):
        options = {"analyzer": measuring_analyzer, "reports": False, "workers": 1} | options
        return idps.score([tmp_path / name for name in names], out, **options)

    return run


@pytest.fixture
def table(out):
    def read(name, column=None):
        with (out / name).open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        return [row[column] for row in rows] if column else rows

    return read
