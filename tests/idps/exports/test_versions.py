import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from idps import OutputError
from idps.exports.versions import ReportVersions, open_history


@pytest.fixture
def out(tmp_path):
    (tmp_path / "idps-store").mkdir()
    return tmp_path


@given(steps=st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from("PQ")), max_size=8))
def test_uids_change_exactly_when_the_result_or_the_patient_does(tmp_path_factory, steps):
    history, seen = ReportVersions(tmp_path_factory.getbasetemp()), []
    for step in steps:
        issue = history.issue("report", *step)
        uid = issue.version.uid("report")
        if seen and seen[-1][0] == step:
            assert uid == seen[-1][1]
        else:
            assert uid not in [old for _, old in seen]
            assert issue.moved == (bool(seen) and seen[-1][0][1] != step[1])
            seen.append((step, uid))
        same_patient = [old for (_, patient), old in reversed(seen[:-1]) if patient == step[1]]
        assert [old.uid("report") for old in issue.replaces] == same_patient


def test_a_history_of_the_first_release_keeps_its_uids(out):
    version = {"stamp": "a", "subject": "P", "seed": "00", "issued": "2025-01-02T03:04:05+09:00"}
    stored = {"format": 2, "reports": {"report": [version]}}
    (out / "idps-store/exports.json").write_text(json.dumps(stored))
    assert (
        ReportVersions(out).issue("report", "a", "P").version.uid("report")
        == "2.25.165604071718750211545267089167145598735"
    )


def test_a_new_version_follows_the_first_release_s_and_rewrites_no_other_report(out):
    version = {"stamp": "a", "subject": "P", "seed": "00", "issued": "2025-01-02T03:04:05+09:00"}
    stored = {"format": 2, "reports": {"report": [version]}}
    (out / "idps-store/exports.json").write_text(json.dumps(stored))
    with open_history(out) as history:
        history.issue("other", "a", "Q")
    before = {path: path.read_bytes() for path in out.rglob("*.json")}
    with open_history(out) as history:
        issue = history.issue("report", "b", "P")
    assert [old.seed for old in issue.replaces] == ["00"]
    assert ReportVersions(out).issue("report", "b", "P") == issue
    assert len(before) == 2 and before == {path: path.read_bytes() for path in before}


def test_exports_at_once_lose_no_version(out):
    def issue(number):
        with open_history(out) as history:
            return history.issue(f"report {number % 4}", "a", "P").version

    with ThreadPoolExecutor(4) as pool:
        versions = list(pool.map(issue, range(8)))
    assert versions[:4] == versions[4:]
    assert [ReportVersions(out).current(f"report {n}", "a") for n in range(4)] == versions[:4]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"format": 2, "rep', "damaged"),
        ('{"format": 2, "reports": {"a": [{}]}}', "damaged"),
        ('{"format": 99}', "newer"),
    ],
)
def test_a_history_that_cannot_be_read_is_never_started_afresh(out, content, cause):
    (out / "idps-store/exports.json").write_text(content)
    with pytest.raises(OutputError, match=cause), open_history(out) as history:
        history.issue("a", "a", "P")
    assert (out / "idps-store/exports.json").read_text() == content
