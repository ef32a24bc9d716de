"""Whether types and calls hold over poses, shadows and other processors, out of fold.

python -m benchmarks.robustness FOLDS [DATA]
"""

from itertools import product

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.held_out import Case, load_cases, print_table, with_interval
from idps.analysis.measurement import measure_view
from idps.inputs import find_field, read_image, take_view
from idps.network import predict_maps
from idps.network.orientation import Pose
from tests.frame_changes import VIEWS, shaded

SHADOWS_PER_FRAME = 12


def types_by_pose(case: Case) -> list[str | None]:
    """The frame's worst type with the network held to each of the eight poses."""
    analyzer, rules = case.analyzer, case.analyzer.bundle.rules
    view = take_view(case.rgb, find_field(case.rgb), size=rules.view_size)
    poses = (Pose(*turns) for turns in product((False, True), repeat=3))
    maps = (predict_maps(analyzer.runtime, view.image, view.inside, pose) for pose in poses)
    return [measure_view(view, each, rules).jes_type for each in maps]


def main() -> None:
    (cases, data), rng = load_cases(__doc__), np.random.default_rng(0)
    worst = np.array([case.worst for case in cases])
    right = np.array([types_by_pose(case) for case in cases]) == worst[:, None]
    lesions = [[c.analyzer.analyze_lesion(view(c.rgb)) for view in VIEWS.values()] for c in cases]
    deep = np.array([[lesion.depth == "SM2-3" for lesion in row] for row in lesions])
    likely = np.array([[(lesion.p_deep or 0) >= 0.5 for lesion in row] for row in lesions])
    others = sorted(data.glob("other-endoscopy/*.jpg"))
    under_shadow = [
        case.analyzer.analyze_frame(shaded(case.rgb, read_image(path)))
        for case in cases
        if case.worst == "B1"
        for path in rng.choice(others, SHADOWS_PER_FRAME, replace=False)
    ]
    scored = [frame for frame in under_shadow if frame.p_deep is not None]
    loops = np.array([row[0].features["cyclization"] for row in lesions], float)
    known = ~np.isnan(loops)

    def share(outcomes: np.ndarray, among: np.ndarray) -> str:
        def mean(chosen: np.ndarray) -> float:
            kept = outcomes[chosen[among[chosen]]]
            return kept.sum() / np.float64(kept.size)

        return with_interval(cases, mean, ".0%")

    by_pose = right.mean(0)
    rows = {
        "Worst type, mean over eight poses": with_interval(cases, lambda c: right[c].mean()),
        "The same, lowest and highest pose": f"{by_pose.min():.2f} and {by_pose.max():.2f}",
        "B1 frames under real shadows, scored": f"{len(scored)} of {len(under_shadow)}",
        "Of those, typed B3": f"{np.mean([frame.jes_type == 'B3' for frame in scored]):.1%}",
        "Over six views: B1 called SM2-3": share(deep, worst == "B1"),
        "Over six views: B2 called SM2-3": share(deep, worst == "B2"),
        "Over six views: B3 called SM2-3": share(deep, worst == "B3"),
        "Over six views: a probability of 0.5 or more without B3": share(likely, worst != "B3"),
        "`cyclization` tells B1 frames from B2 and B3 ones, AUC": (
            f"{roc_auc_score(worst[known] == 'B1', loops[known]):.2f}"
        ),
    }
    print_table(("Out of fold", "Result"), rows.items())


if __name__ == "__main__":
    main()
