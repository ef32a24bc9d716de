import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets that data_cards/ describes."""
    folder = os.environ.get("IDPS_DATA")
    if not folder:
        pytest.skip("IDPS_DATA is not set")
    return Path(folder)
