import re
from contextlib import nullcontext
from pathlib import Path

import pytest

from idps.cli import main

MANUAL = (Path(__file__).parents[3] / "docs/service.md").read_text("utf-8")


@pytest.fixture
def serve(tmp_path, monkeypatch, capsys):
    """Returns the options that the service would start with, or the error message."""
    started = []
    monkeypatch.setattr("idps.service.open_service", lambda o, _: nullcontext(started.append(o)))
    monkeypatch.setattr("idps.runs.analyzer_for", lambda *_, **__: None)
    for name in ("interrupt_on_signals", "wait_for_interrupt", "prepare_to_score"):
        monkeypatch.setattr(f"idps.cli.serve.{name}", lambda: None)

    def run(config, *arguments):
        (tmp_path / "idps.toml").write_text(config, "utf-8-sig", newline="\r\n")  # as Notepad may
        with pytest.raises(SystemExit) as stopped:
            main(["serve", "--config", str(tmp_path / "idps.toml"), *arguments])
        return capsys.readouterr().err if stopped.value.code else started.pop()

    return run


def test_the_manual_s_settings_with_an_option_that_overrides_one(serve, tmp_path):
    (tmp_path / "内镜").mkdir()
    config = re.search(r"```toml\n(.*?)```", MANUAL, re.S)[1].replace(r"\\recorder\export", "内镜")
    options = serve(config, "--settle", "5")
    assert (options.inbox, options.tls_key) == (tmp_path / "内镜", tmp_path / "key.pem")
    assert (options.settle, options.keep_days, options.dicom_port) == (5, 90, 11112)
    assert [caller.title for caller in options.callers] == ["SCOPE1", "SCOPE2"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("setle = 5", "does not know: setle"),
        ("settle = -1", "--settle"),
        ('inbox = "D:\\idps"', "single quotes"),
        ('inbox = "D:\\new"', "single quotes"),
        ("host = '0.0.0.0'\nallow-plain-http = false", "unencrypted"),
    ],
)
def test_a_wrong_setting_is_named(serve, line, cause):
    assert cause in serve(f"out = 'out'\nport = 0\n{line}")
