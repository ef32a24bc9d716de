import os
import signal
import subprocess
import sys

import pytest

from idps.corrections import Corrections


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_however_it_ends_the_correction_is_kept(out, reviewing, ending):
    before = (out / "lesions.csv").read_bytes()
    command = [sys.executable, "-m", "idps", "review", out, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            view = reviewing.at(process.stdout.readline().removeprefix("Open ").strip()).paint()
        finally:
            process.send_signal(getattr(signal, ending))
        said = process.stdout.read()
    assert Corrections.load(out).frames[view["frame"]["id"]].edits
    if ending != "SIGKILL":
        assert (process.returncode, "Done" in said) == (0, True)
        assert (out / "lesions.csv").read_bytes() != before
