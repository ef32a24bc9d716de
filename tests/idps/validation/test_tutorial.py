import re
import shlex
from pathlib import Path

import docx
from typer.testing import CliRunner

from idps.cli.app import app

TUTORIAL = (Path(__file__).parents[3] / "docs/study.md").read_text("utf-8")


def test_the_tutorial_ends_in_a_word_file(tmp_path, monkeypatch, with_charts):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"(?s)```python\n(.*?)```", TUTORIAL)[1], {})
    for command in re.findall(r"(?m)^    idps (.*)", TUTORIAL):
        result = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
        assert result.exit_code == 0, result.output
    assert all(Path(name).exists() for name in re.findall(r"(?m)^\| `(.*?)`", TUTORIAL))

    document = docx.Document("model/manuscript/manuscript.docx")
    first = [row.cells[0].text for row in document.tables[0].rows]
    assert {"性别", "男", "女", "年龄", "SM2-3", "C01", "C02"} <= set(first)
    assert len(document.inline_shapes) == len([*Path("model/manuscript").glob("*.tif")]) >= 6
    assert not re.search("患者|0071|东院", document.element.xml)
