import sys

import pytest

from idps.cli import main


def doctor(capsys, *arguments):
    with pytest.raises(SystemExit) as stopped:
        main(["doctor", *arguments])
    return stopped.value.code, capsys.readouterr().out


def test_a_sound_installation_passes(capsys):
    status, text = doctor(capsys)
    assert status == 0 and "ok      Known lesions" in text, text


def test_a_library_that_does_not_load_gets_advice(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    status, text = doctor(capsys)
    assert status == 1 and "FAILED  LightGBM" in text and "install LightGBM again" in text


def test_a_missing_model_and_a_wrong_result_fail(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr("idps.batch.diagnosis._KNOWN", {"simulated-normal": ("B3", "SM2-3")})
    status, text = doctor(capsys, "--model", str(tmp_path))
    assert status == 1 and "FAILED  Model" in text and "Do not rely" in text
