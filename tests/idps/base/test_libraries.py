import os
import subprocess
import sys

import pytest

from idps.base import native_libraries
from tests.golden.results import FOLDER

SCORE = """
import sys, idps
try:
    idps.Analyzer(device="cpu").analyze_lesion(sys.argv[1:])
except idps.DeviceError as error:
    print(error)
"""


def run_with_broken(package, folder, *arguments):
    (folder / f"{package}.py").write_text("import ctypes; ctypes.CDLL('no-such-library')")
    path = os.pathsep.join([str(folder), *sys.path])
    command, environment = [sys.executable, *arguments], os.environ | {"PYTHONPATH": path}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("name", ["LightGBM", "OpenVINO", "Numba"])
def test_the_library_names_what_did_not_load(name, tmp_path):
    done = run_with_broken(name.lower(), tmp_path, "-c", SCORE, FOLDER / "simulated-B2.jpg")
    assert done.stdout.startswith(f"{name} cannot be loaded")
    assert "no-such-library" in done.stdout


def test_other_errors_pass():
    with pytest.raises(OSError, match="mine"), native_libraries():
        raise OSError("mine")
