"""What the manual must say about the code. MkDocs checks its links."""

import re
from pathlib import Path

import pytest
from typer.main import get_command

import idps
from classifiers import RejectionReason
from idps.analysis import NoCallReason
from idps.cli.app import app
from idps.runs.tables import frame_columns, lesion_columns

ROOT = Path(__file__).parents[1]
COMMAND = re.compile(r"(?m)(?:`|^    |^(?=.* --?\w))idps ([a-z]+)([^`#\n]*)")
PAGES = {
    path.stem: path.read_text("utf-8") for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
}


def test_troubleshooting_lists_exactly_the_reason_codes():
    tables = re.findall(r"(?s)\| `reason_code` \|.*?\n(.*?)\n\n", PAGES["troubleshooting"])
    cells = re.findall(r"(?m)^\| (.*?) \|", "\n".join(tables))
    assert set(re.findall(r"`(\w+)`", " ".join(cells))) == {*RejectionReason, *NoCallReason}


@pytest.mark.parametrize("reason", RejectionReason)
def test_troubleshooting_says_what_is_missing_evidence(reason):
    (said,) = re.findall(rf"(?m)^\|[^|]*`{reason}`.*\| (Yes|No) \|$", PAGES["troubleshooting"])
    assert (said == "Yes") == reason.is_missing_evidence


def test_every_column_and_feature_is_described():
    for column in {*frame_columns(()), *lesion_columns(())}:
        assert f"`{column}`" in PAGES["formats"]
    for feature in idps.FEATURES:
        direction = {1: " Higher ", -1: " Lower ", 0: " "}[feature.direction]
        assert re.search(rf"\| `{feature.name}` \|[^|]+\|{direction}\|", PAGES["method"])


def test_the_api_reference_has_every_public_name():
    assert set(idps.__all__) - set(re.findall(r"(?m)^::: idps\.(\w+)$", PAGES["api"])) == {
        "FEATURES",
        "__version__",
    }


def test_the_commands_and_options_exist():
    options = {
        name: {flag for p in command.params for flag in (*p.opts, *p.secondary_opts)} | {"--help"}
        for name, command in get_command(app).commands.items()
    }
    # The page on speed also names the options of benchmarks.
    text = "\n".join(page for name, page in PAGES.items() if name != "speed")
    for name, arguments in COMMAND.findall(text):
        assert set(re.findall(r" (--?[a-z][\w-]*)", arguments)) <= options[name], arguments
    assert set(re.findall(r"`(--[\w-]+)", text)) <= set().union(*options.values())
