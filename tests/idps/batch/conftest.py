from functools import cache

import pytest

from idps.runs import JobExecutor


@pytest.fixture(scope="module")
def executor(measuring_analyzer):
    """Analyses each image once for all the runs of a test module."""
    remembering = cache(lambda job, file: job(measuring_analyzer, file))
    return JobExecutor(measuring_analyzer, remembering, at_once=1)
