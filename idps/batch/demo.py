"""A few simulated lesions, drawn and then scored like any others."""

import io
import os
from pathlib import Path

from PIL import Image

from idps.analysis import Analyzer
from idps.base import SIMULATED, Progress, count_workers, language_code, run_stage
from idps.batch.cohort_tables import open_run
from idps.batch.scoring import score
from idps.errors import OutputError
from idps.runs import FileIndex, Run, absolute
from idps.simulator import FIELD_WIDTH_MM, Scene, simulate

FRAME_SIZE = (1156, 1006)

_LOOPS = Scene(worst="B1", artefacts=0.3)
_NO_LOOPS = Scene(worst="B2", avas=4, ava_mm=0.9, artefacts=0.3)
_THICK = Scene(worst="B3", avas=1, ava_mm=1.5, nodular=True, artefacts=0.3)
_NORMAL = Scene(worst="A", brownish=0, artefacts=0.2)

LESIONS = {
    "simulated-B1": ((11, _LOOPS), (14, _LOOPS), (15, _LOOPS)),
    "simulated-B2": ((26, _NO_LOOPS), (24, _NO_LOOPS), (23, _LOOPS)),
    "simulated-B3": ((30, _THICK), (32, _NO_LOOPS), (39, Scene(white_light=True))),
    "simulated-normal": ((43, _NORMAL), (45, _NORMAL)),
}
"""The seed and scene of each frame. An id names the worst vessels that were drawn."""


def simulated_jpeg(seed: int, scene: Scene) -> bytes:
    """One simulated frame as a file's content, labelled as such in its comment."""
    buffer = io.BytesIO()
    image = Image.fromarray(simulate(seed, scene, size=FRAME_SIZE).picture)
    image.save(buffer, "JPEG", quality=92, comment="Simulated by idps; not from a patient")
    return buffer.getvalue()


def run_demo(
    out: str | os.PathLike[str], *, language: str | None = None, progress: Progress | None = None
) -> Run:
    """Draw `LESIONS` into the folder "simulated" of `out`, and score them with the shipped model.

    Raises:
        OutputError: `out` holds a run of other images, or cannot be written.
    """
    (out,), language = absolute(out), language and language_code(language)
    analyzer = Analyzer(um_per_px=1000 * FIELD_WIDTH_MM / FRAME_SIZE[0])
    drawings = {
        f"{SIMULATED}/{lesion}/frame-{number}.jpg": drawing
        for lesion, frames in LESIONS.items()
        for number, drawing in enumerate(frames, 1)
    }
    with open_run(out) as folder:
        before = FileIndex.load(out)
        # The end of the path, since the folder may have been moved.
        earlier = {"/".join(Path(entry.file).parts[-3:]) for entry in before.entries}
        if any(not name.startswith(f"{SIMULATED}/") for name in earlier):
            raise OutputError(f"{out} holds a run of other images. Choose another folder.")

        def draw(name: str) -> None:
            folder.write(name, simulated_jpeg(*drawings[name]))

        list(run_stage("Drawing", draw, list(drawings), count_workers(None), progress))
        FileIndex().save(out, FileIndex())
    files = [out / name for name in drawings]
    return score(
        files,
        out,
        analyzer=analyzer,
        save_masks=True,
        language=language or before.language,
        progress=progress,
    )
