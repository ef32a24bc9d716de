import json
from functools import partial
from pathlib import Path

import pytest

from idps import OutputError
from idps.runs.folder import open_folder

opened = partial(open_folder, job="score", tables=["a.csv"])


def test_two_jobs_cannot_share_a_folder(out):
    with opened(out), pytest.raises(OutputError, match="Another idps"), opened(out):
        pass
    with pytest.raises(OutputError, match="idps score"), opened(out, job="measure"):
        pass


def test_an_edited_file_is_the_users(out):
    with opened(out) as folder:
        folder.write("a.csv", b"ours")
        folder.write(folder.name_for("one", "masks", "m", ".png"), b"ours", subject="one")
    (out / "masks/m.png").write_bytes(b"corrected")
    with opened(out) as folder:
        assert folder.name_for("one", "masks", "m", ".png") == "masks/m-2.png"
        folder.sweep(("masks",), keep=())
        (out / "a.csv").write_bytes(b"with pathology")
        with pytest.raises(OutputError, match="edited"):
            folder.write("a.csv", b"new")
    assert (out / "masks/m.png").read_bytes() == b"corrected"
    assert (out / "a.csv").read_bytes() == b"with pathology"


@pytest.mark.parametrize("moved", [False, True])
def test_ownership_survives_a_stop_on_either_side_of_the_move(out, monkeypatch, moved):
    replace = Path.replace

    def stop(draft, target):
        if moved:
            replace(draft, target)
        raise KeyboardInterrupt

    with opened(out) as folder, monkeypatch.context() as patch:
        folder.write("a.csv", b"old")
        patch.setattr(Path, "replace", stop)
        with pytest.raises(KeyboardInterrupt):
            folder.write("a.csv", b"new")
    with (out / "idps-store/written.jsonl").open("ab") as ledger:
        ledger.write(b'\n["cut sho')
    (out / ".0123456789ab.tmp").touch()
    with opened(out) as folder:
        folder.write("a.csv", b"newest")
    with opened(out) as folder:
        assert folder.holds("a.csv")
    assert sorted(path.name for path in out.iterdir()) == ["a.csv", "idps-store"]


def test_names_differ_by_more_than_case_and_stay_put(out):
    texts = ["a", "A", "a-2", "a/", "é", "e\u0301"]
    with opened(out) as folder:
        names = [folder.name_for(text, "masks", text, ".png") for text in texts]
        for text, name in zip(texts, names, strict=True):
            folder.write(name, b"", subject=text)
    assert len({name.lower() for name in names}) == len(texts)
    with opened(out) as folder:
        assert [folder.name_for(t, "masks", t, ".png") for t in texts[::-1]] == names[::-1]


def test_a_newer_store_is_refused(out):
    with opened(out):
        (out / "idps-store/store.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(OutputError, match="newer"), opened(out):
        pass
