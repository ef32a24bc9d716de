import numpy as np
import pytest
from PIL import Image

import vessel
from classifiers import JES_TYPES
from idps.simulator import Scene, simulate


@pytest.fixture(scope="session")
def boxed(tmp_path_factory):
    """A training folder of nine simulated frames in three folds, boxed from their truth."""
    folder = tmp_path_factory.mktemp("boxed")
    (folder / "frames").mkdir()
    boxes, frames = ["file,label,x1,y1,x2,y2"], ["file,group,fold"]
    for seed, worst in enumerate(("B1", "B2", "B3") * 3):
        frame = simulate(seed, Scene(worst=worst, artefacts=0.1), size=(576, 512))
        Image.fromarray(frame.picture).save(folder / "frames" / f"{seed}.png")
        frames.append(f"{seed}.png,g{seed},{seed // 3}")
        for code, name in enumerate(JES_TYPES, 1):
            found = vessel.trace((frame.types == code) & (frame.vessel > 0.5)).vessels
            corners = np.column_stack([found.left, found.top, found.right, found.bottom])
            for box in corners[found.area > 25][:20] + np.array([-3, -3, 3, 3]):
                boxes.append(",".join([f"{seed}.png", name, *map(str, box)]))
    (folder / "boxes.csv").write_text("\n".join(boxes))
    (folder / "frames.csv").write_text("\n".join(frames))
    return folder
