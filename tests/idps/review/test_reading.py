import json

import pytest

import idps
from idps import OutputError, UsageError
from idps.review import serve
from idps.validation import HeldStudy, enrol
from tests.examinations import score_folders

DEPTHS = {f"SM2_{n}": "SM2" for n in range(4)} | {f"LPM_{n}": "LPM" for n in range(4)}


@pytest.fixture
def study(tmp_path):
    """Deep lesions have two frames. The stored predictions are all the opposite of the run's."""
    folders = {name: "DD" if depth == "SM2" else "s" for name, depth in DEPTHS.items()}
    run = score_folders(tmp_path, **folders)
    rows = [f"{n},{'EP-SM1,0.1' if d == 'SM2' else 'SM2-3,0.9'},0.5" for n, d in DEPTHS.items()]
    (folder := run.out / "validation/model").mkdir(parents=True)
    (folder / "predictions.csv").write_text("\n".join(["lesion,call,probability,threshold", *rows]))
    return run


def read(client, count):
    """Answer rightly when alone, and as the model says when assisted. Return the views."""
    views = []
    for _ in range(count):
        views.append(view := client.view)
        deep = view["lesion"].get("probability", len(view["lesion"]["frames"]) - 1) > 0.5
        call = view["reading"]["calls"][deep]
        answer = {"number": view["reading"]["number"], "call": call, "seconds": 2.5}
        assert client.request("api/change", json.dumps(answer | {"confidence": 6}))[0] == 422
        answer = json.dumps(answer | {"confidence": 4})
        client.view = client.request("api/change", answer)[1]
        assert client.request("api/change", answer)[0] == 409
    return views


def test_two_rounds_with_a_break_go_into_the_statistics(study, reviewing, tmp_path):
    with reviewing(study.out, reader="Dr. Li", experience="Junior", assisted_first=False) as client:
        alone = read(client, 3)
    with reviewing(study.out, reader="dr li") as client:
        alone += read(client, 5)
        assert "second round" in client.show()["reading"]["finished"]
    served = json.dumps([view | {"reading": None} for view in alone])
    assert not any(word in served for word in ("SM2", "LPM", "B3", "probability", "scored"))
    with reviewing(study.out, reader="Dr. Li") as client:
        helped = read(client, 8)
    assert {view["lesion"]["chance"] for view in helped} == {"10%", "90%"}
    assert len({view["frame"]["id"] for view in alone}) == 8
    with pytest.raises(UsageError, match="finished both"), serve(study.out, reader="Dr. Li"):
        pass

    (labels := tmp_path / "labels.csv").write_text(
        "\n".join(["lesion,depth", *map(",".join, DEPTHS.items())])
    )
    found = idps.evaluate(study.out, labels, tmp_path / "study").metrics["readers"]
    assert [
        (
            g["name"],
            g["assisted"],
            g["performance"]["accuracy"]["value"],
            g["confidence"],
            g["seconds"],
        )
        for g in found["groups"]
    ] == [("junior", False, 1, 4, 2.5), ("junior", True, 0, 4, 2.5)]
    assert found["readers"][0]["name"] == "R01"


def test_rounds_are_balanced_within_experience_and_orders_differ(study):
    for number in range(8):
        held, _ = enrol(
            study, f"{number}", experience="ab"[number % 2], assisted_first=None, calls=None
        )
    for level in "ab":
        assert sum(each.rounds[0] for each in held.readers if each.experience == level) == 2
    orders = {tuple(held.unread(each, arm)) for each in held.readers for arm in each.rounds}
    assert len(orders) > 12
    with pytest.raises(UsageError, match="new reader"):
        enrol(study, "typo", experience=None, assisted_first=None, calls=None)


@pytest.mark.parametrize(("content", "cause"), [('{"format": 2}', "newer"), ('{"for', "damaged")])
def test_an_unreadable_study_is_named(tmp_path, content, cause):
    (tmp_path / "readers").mkdir()
    (tmp_path / "readers/readers.json").write_text(content)
    with pytest.raises(OutputError, match=cause):
        HeldStudy.load(tmp_path)
