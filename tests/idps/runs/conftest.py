import csv

import pytest

import idps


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
