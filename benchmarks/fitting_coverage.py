"""How often the 95% intervals hold the truth, for a frozen model, in simulation.

python -m benchmarks.fitting_coverage [COHORTS]
"""

import sys

from tests.interval_coverage import SETTINGS, coverage


def main() -> None:
    cohorts = int(sys.argv[1]) if len(sys.argv) > 1 else 600
    for setting in SETTINGS:
        shares = coverage(*setting, cohorts=cohorts)
        print(setting, ", ".join(f"{name} {share:.1%}" for name, share in shares.items()))


if __name__ == "__main__":
    main()
