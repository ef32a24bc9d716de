"""The out-of-fold AUC on the larynx set, over ten fold assignments.

python -m benchmarks.larynx PREDICTIONS.csv

The table is the one that `idps fit` writes for that set; see benchmarks/README.md.
"""

import sys

import numpy as np
import pandas as pd

from fitting.cases import Cases
from fitting.crossvalidation import cross_validate
from tests.simulated_sites import NAMES


def main() -> None:
    table = pd.read_csv(sys.argv[1])
    cases = Cases.of(table.to_dict("records"), NAMES, table.truth == "malignant", table.patient)
    areas = [cross_validate(cases, fitters=(), seed=n).performance.auc.value for n in range(10)]
    print(f"Mean {np.mean(areas):.3f}, from {min(areas):.3f} to {max(areas):.3f}")


if __name__ == "__main__":
    main()
