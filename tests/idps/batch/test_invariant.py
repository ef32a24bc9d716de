"""Seeded walks over score, add, kill, correct, export, and a removed or damaged store file.

After every step no record is gone, no lesion has a wrong prediction, and an export is gone only if
its result has changed.
"""

import random
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

import idps
from idps.batch import add_lesion, refresh
from idps.corrections import Change, History, Step

STEPS = ("score", "add", "kill", "correct", "export", "clear", "harm")


class Killed(BaseException):
    pass


class Walk:
    """Each lesion has a B1 and a B3 frame, and is EP-SM1 only while the second is left out."""

    def __init__(self, seed, out, put_frame, executor):
        self.random, self.out, self.put_frame, self.executor = (
            random.Random(seed),
            out,
            put_frame,
            executor,
        )
        self.options = {"analyzer": executor.analyzer, "reports": False, "workers": 1}
        self.expected, self.records, self.exports = {}, set(), {}

    def arrive(self):
        name = f"lesion-{len(self.expected)}"
        self.put_frame(f"in/{name}/1.jpg", 0)
        path = self.put_frame(f"in/{name}/2.jpg", 2)
        content = path.read_bytes()  # A comment makes its frame another one.
        path.write_bytes(content[:2] + b"\xff\xfe\x00\x05%03d" % len(self.expected) + content[2:])
        return name, path.parent

    def score(self):
        name, folder = self.arrive()
        idps.score(folder, self.out, processes=self.executor, **self.options)
        self.expected[name] = "SM2-3"

    def add(self):
        name, folder = self.arrive()
        add_lesion(self.out, name, [folder], self.executor, reports=False)
        self.expected[name] = "SM2-3"

    def kill(self):
        replace, left = Path.replace, [self.random.randrange(8)]

        def dying(draft, target):
            left[0] -= 1
            if left[0] < 0:
                raise Killed
            return replace(draft, target)

        with pytest.MonkeyPatch.context() as patch, suppress(Killed):
            patch.setattr(Path, "replace", dying)
            self.random.choice([self.score, self.add])()
        for lesion in idps.load_run(self.out).lesions:
            self.expected.setdefault(lesion.lesion, "SM2-3")

    def correct(self):
        lesion = self.random.choice(idps.load_run(self.out).lesions)
        left_out = not lesion.frames[1].is_left_out
        change = Change(lesion.frames[1].key, switches={"left_out": left_out})
        History.load(self.out).add(Step("", (change,)))
        self.expected[lesion.lesion] = "EP-SM1" if left_out else "SM2-3"
        refresh(self.out, tables=self.random.random() < 0.5)
        assert not any(file.exists() for file in self.exports.pop(lesion.lesion, ()))

    def export(self):
        name = self.random.choice(sorted(self.expected))
        self.exports[name] = idps.export(self.out, "graphml", lesions=name, workers=1).files

    def clear(self):
        shutil.rmtree(self.out.parent / "in" / self.random.choice(sorted(self.expected)), True)

    def harm(self):
        """A command may refuse, or withhold a prediction, until the backup is restored."""
        backup = shutil.copytree(self.out, self.out.with_name("backup"), dirs_exist_ok=True)
        patterns = (
            "*.json",
            "*.jsonl",
            "*.sqlite",
            "frames/*",
            "models/*/bundle.json",
            "../corr*/*.json",
        )
        groups = [sorted((self.out / "idps-store").glob(pattern)) for pattern in patterns]
        file = self.random.choice(self.random.choice([group for group in groups if group]))
        kept = self.random.choice([None, 0, 40])
        file.unlink() if kept is None else file.write_bytes(file.read_bytes()[:kept])
        with suppress(idps.IdpsError):
            run = idps.score(None, self.out, processes=self.executor, **self.options)
            assert [lesion.lesion for lesion in run.lesions] == list(self.expected)
            assert all(each.depth in (None, self.expected[each.lesion]) for each in run.lesions)
        assert all(record.exists() for record in self.records - {file})
        shutil.rmtree(self.out)
        backup.rename(self.out)

    def check(self):
        records = set((self.out / "idps-store/frames").glob("*.zip"))
        assert records >= self.records
        self.records = records
        assert {
            each.lesion: each.depth for each in idps.load_run(self.out).lesions
        } == self.expected
        assert all(file.exists() for files in self.exports.values() for file in files)


@pytest.mark.parametrize("seed", range(2))
def test_the_store_loses_nothing(seed, out, put_frame, executor):
    walk = Walk(seed, out, put_frame, executor)
    for step in ("score", *walk.random.sample([*STEPS, "kill", "correct", "harm", "harm"], 11)):
        getattr(walk, step)()
        walk.check()
