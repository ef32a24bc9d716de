"""The names in an output folder, and how to tell one when it turns up among the inputs."""

import os
from pathlib import Path

STORE = "idps-store"
MASKS, REPORTS, SIMULATED = "masks", "reports", "simulated"
EXPORTS, CORRECTIONS = "exports", "corrections"
EARLIER = "earlier"
RUN_JSON = "run.json"
MODELS = f"{STORE}/models"
FILE_INDEX = f"{STORE}/roster.json"
RECORDS = f"{STORE}/frames"


def is_output(folder: Path) -> bool:
    """Whether this is one of the folders that idps fills when it scores.

    The rest of an output folder is the user's, and may well hold their frames.
    """
    # Path.is_dir raises when access is denied.
    named = folder.name in (STORE, MASKS, REPORTS, SIMULATED, EXPORTS, CORRECTIONS)
    return named and os.path.isdir(folder.parent / RECORDS)  # noqa: PTH112
