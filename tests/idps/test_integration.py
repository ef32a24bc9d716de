"""What docs/integration.md promises."""

import json
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import idps

ROOT = Path(__file__).parents[2]


def test_the_guide_runs(put_frame, tmp_path, monkeypatch):
    put_frame("in/a/1.jpg", 0)
    put_frame("in/b/1.jpg", 2)
    put_frame("in/c/1.jpg", cut_off=True)
    (tmp_path / "in/empty").mkdir()
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/integration.md").read_text(), re.S)
    (tmp_path / "pipeline.py").write_text(code)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    done = subprocess.run(
        [sys.executable, "pipeline.py", "in", "out"], cwd=tmp_path, capture_output=True, text=True
    )
    calls = [line.split("\t")[1] for line in done.stdout.splitlines()]
    assert calls == ["EP-SM1", "SM2-3", "no call: no file could be read"], done.stderr
    assert re.fullmatch(r"empty: There are no images.*\n", done.stderr)
    assert json.loads((tmp_path / "out/b.json").read_text())["depth"] == "SM2-3"
    assert "data:image/" in (tmp_path / "out/b.html").read_text("utf-8")


def test_threads_and_copies_agree(put_frame, measuring_analyzer):
    paths = [put_frame(f"{number}.jpg", number) for number in range(3)]
    alone = [measuring_analyzer.analyze_frame(path).to_dict() for path in paths]
    copy = pickle.loads(pickle.dumps(measuring_analyzer))
    with ThreadPoolExecutor(6) as pool:
        assert [frame.to_dict() for frame in pool.map(copy.analyze_frame, paths * 4)] == alone * 4


def test_results_become_strict_json_and_the_tables_columns(put_frame, tmp_path, measuring_analyzer):
    put_frame("in/007/1.jpg", 1)
    put_frame("in/7/1.jpg", cut_off=True)
    run = idps.score(tmp_path / "in", tmp_path / "out", analyzer=measuring_analyzer, reports=False)
    json.dumps([lesion.to_dict() for lesion in run.lesions], allow_nan=False)
    for results, name in ((run.lesions, "lesions.csv"), (run.frames, "frames.csv")):
        table, written = idps.to_dataframe(results), pd.read_csv(tmp_path / "out" / name)
        assert list(table) == [column for column in written if column in table]
        pd.testing.assert_series_equal(table["p_deep"], written["p_deep"])
    assert idps.to_dataframe(run.lesions)["lesion"].tolist() == ["007", "7"]
    assert idps.to_dataframe(run.lesions[1])["lesion"].tolist() == ["7"]
    assert "depth" in idps.to_dataframe([])
    with pytest.raises(idps.UsageError):
        idps.to_dataframe([*run.lesions, *run.frames])
