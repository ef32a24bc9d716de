import shutil
from types import SimpleNamespace

import pytest
from PIL import Image

import idps
from idps.batch import prepare_run
from idps.runs import JobExecutor
from idps.service import ServiceOptions
from idps.service.intake import Intake
from idps.service.monitoring import Monitor
from idps.service.queues import Queues
from idps.service.scorer import Scorer
from tests.hospital_network import pixels_of, shipped_analyzer


@pytest.fixture
def parts(out):
    """Makes the service's parts, without its threads, so that a test takes each step itself."""
    opened = []

    def make(**options):
        options = ServiceOptions(**{"out": out, "port": 0, "settle": 0, "min_free_gb": 0} | options)
        prepare_run(out, shipped_analyzer())
        opened.append(Queues(out, options.settle))
        intake = Intake(options, opened[-1], Monitor())
        tables = SimpleNamespace(note_change=lambda: None)
        scorer = Scorer(intake, JobExecutor(shipped_analyzer()), tables, 1)

        def score():
            """Do all the work that is due, and return each lesion's depth or reason code."""
            while scorer.step():
                pass
            lesions = idps.load_run(out).lesions if (out / "reports").exists() else ()
            return {lesion.lesion: lesion.depth or lesion.reason_code for lesion in lesions}

        return intake, score

    yield make
    for queues in opened:
        queues.close()


@pytest.fixture
def still(tmp_path):
    def put(name, depth="EP-SM1"):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels_of(depth)).save(path, "BMP")
        return path

    return put


@pytest.fixture(scope="session")
def need():
    return lambda *names: all(map(shutil.which, names)) or pytest.skip(f"needs {names}")
