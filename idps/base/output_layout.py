"""The names in an output folder, and how to recognise its files among the inputs."""

import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from idps.base.files import TEMPORARY_FILE
from idps.base.ledger import Ledger

STORE = "idps-store"
MASKS, REPORTS, SIMULATED = "masks", "reports", "simulated"
EXPORTS, CORRECTIONS = "exports", "corrections"
EARLIER = "earlier"
RUN_JSON = "run.json"
HEADER = f"{STORE}/store.json"
WRITTEN = f"{STORE}/written.jsonl"
MODELS = f"{STORE}/models"
FILE_INDEX = f"{STORE}/roster.json"
RECORDS = f"{STORE}/frames"
VERSIONS = f"{STORE}/versions"


def is_output(path: Path) -> bool:
    """Whether idps wrote this file, or every file in this folder, into an output folder.

    The rest of an output folder is the user's, whatever its name, and may hold their images.
    """
    with suppress(OSError):
        if path.name == STORE:
            return (path.parent / HEADER).exists() or (path.parent / RECORDS).exists()
        if path.parent.name == CORRECTIONS and path.stem == CORRECTIONS:
            return (path.parents[1] / HEADER).exists()
        if path.is_dir():
            near = any((above / HEADER).exists() for above in (path, *path.parents[:2]))
            return near and all(map(is_output, path.iterdir()))
        for above in path.parents[:3]:
            if os.path.lexists(above / WRITTEN):
                state = (above / WRITTEN).stat()
                names = _written_names(above, state.st_mtime_ns, state.st_size)
                return path.relative_to(above).as_posix() in names or bool(
                    TEMPORARY_FILE.match(path.name)
                )
    return False


@lru_cache(maxsize=8)
def _written_names(out: Path, *_state: int) -> frozenset[str]:
    return frozenset(line.name for line in Ledger(out, WRITTEN))
