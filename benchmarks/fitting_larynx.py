"""The site fitter on real histopathology: malignant against benign larynx, over fold seeds.

python -m benchmarks.fitting_larynx DATA
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import idps
from fitting import Input, pool
from fitting.cases import Cases, complete
from fitting.crossvalidation import cross_validate

SEEDS = 10


def main() -> None:
    folder, analyzer = Path(sys.argv[1], "larynx"), idps.Analyzer(any_frame=True, zoom=4)
    sheet, rows = pd.read_csv(folder / "pathology.csv"), []
    for lesion in sheet.lesion:
        frames = [f.features for f in analyzer.analyze_lesion(folder / "frames" / lesion).frames]
        whole = [features for features in frames if None not in features.values()]
        rows.append(pool(whole, [Input(name) for name in frames[0]]))
    names = list(rows[0])
    cases = Cases.of(rows, names, sheet.outcome == "malignant", sheet.lesion)[complete(rows, names)]

    first = cross_validate(cases)
    print(f"{len(cases)} patients, {cases.truth.sum()} malignant: {first.performance.auc}")
    for rival in first.rivals:
        print(f"  {rival.name}: {rival.performance.auc.value:.3f}")
    runs = [cross_validate(cases, fitters=(), seed=seed) for seed in range(SEEDS)]
    areas = np.array([run.performance.auc.value for run in runs])
    print(f"{SEEDS} seeds: mean {areas.mean():.3f}, from {areas.min():.3f} to {areas.max():.3f}")
    print(f"Pooled probabilities: mean {np.mean([run.pooled_auc for run in runs]):.3f}")


if __name__ == "__main__":
    main()
