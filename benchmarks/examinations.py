"""Which frames of a whole examination get a depth, through `idps.score` with its defaults.

python -m benchmarks.examinations FOLDS [DATA]

Frames of `ipcl` and `stomach` are scored out of fold, and the rest by the shipped model.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import idps
from benchmarks.held_out import Case, load_cases, print_table
from idps import FrameResult
from idps.training.boxes import read_splits
from tests.frame_changes import MORE_VIEWS, VIEWS, zoomed

OTHERS_IN_EXAMINATION = 40
EXAMINATIONS_PER_FRAME = 5


def score(paths: Iterable[Path], analyzer: idps.Analyzer) -> list[FrameResult]:
    with TemporaryDirectory() as out:
        return list(idps.score(list(paths), out, analyzer=analyzer, reports=False).frames)


def score_views(case: Case) -> dict[str, FrameResult]:
    with TemporaryDirectory() as folder:
        changes = VIEWS | MORE_VIEWS | {"1.2× zoom": lambda rgb: zoomed(rgb, 1.2)}
        names = {Path(folder, f"{number}.jpg"): name for number, name in enumerate(changes)}
        for path, name in names.items():
            Image.fromarray(changes[name](case.rgb)).save(path, quality=95)
        by_file = {Path(frame.path).name: frame for frame in score(names, case.analyzer)}
        return {name: by_file[path.name] for path, name in names.items()}


def share(outcomes: Sequence[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)} ({np.mean(outcomes):.1%})"


def has_depth(frames: Iterable[FrameResult]) -> str:
    return share([frame.p_deep is not None for frame in frames])


def main() -> None:
    cases, data = load_cases(__doc__)
    unseen = sorted([*data.glob("other-endoscopy/*.jpg"), *data.glob("white-light/*/*")])
    by_fold = defaultdict(list)
    for name, (_, fold) in read_splits(data / "stomach").items():
        by_fold[f"fold-{fold}"].append(data / "stomach" / "frames" / name)
    models = {case.analyzer.model.name: case.analyzer for case in cases}
    stomach = {name: score(by_fold[name], model) for name, model in models.items()}
    other = {name: score(unseen, model) for name, model in models.items()}
    shipped, held_out = score(unseen, idps.Analyzer()), [*chain(*stomach.values())]
    views = [score_views(case) for case in cases]

    rng, same = np.random.default_rng(0), []
    for case, seen in zip(cases, views, strict=True):
        own = [seen[name] for name in ("as it is", "1.2× zoom", "gamma 1/1.4")]
        alone, name = case.analyzer.analyze_lesion(own).depth, case.analyzer.model.name
        for _ in range(EXAMINATIONS_PER_FRAME):
            rest = rng.choice(stomach[name] + other[name], OTHERS_IN_EXAMINATION, replace=False)
            same.append(case.analyzer.analyze_lesion([*own, *rest]).depth == alone)

    missing = [f.is_missing_evidence for f in shipped + held_out]
    changed = [name for name in VIEWS | MORE_VIEWS if name != "as it is"]
    rows = {
        "A depth for `other-endoscopy` and `white-light`": has_depth(shipped),
        "The same, by each of the fold models": has_depth(chain(*other.values())),
        "A depth for `stomach`": has_depth(held_out),
        "Frames of those three sets counted as missing evidence": share(missing),
        "Real ME-NBI scored": has_depth(seen["as it is"] for seen in views),
        **{f"The same, {name}": has_depth(seen[name] for seen in views) for name in changed},
        "The same, all of those changes": has_depth(s[name] for s in views for name in changed),
        "Three views among 40 other frames get the call that they get alone": share(same),
    }
    print_table(("Through `idps score`", "Result"), rows.items())
    for case, seen in zip(cases, views, strict=True):
        if lost := {name: f.reason_code for name, f in seen.items() if f.p_deep is None}:
            print(case.name, ", ".join(f"{name}: {code}" for name, code in lost.items()))


if __name__ == "__main__":
    main()
