"""Examinations written as strings, one letter a frame, so that no test depends on the weights.

s: shallow, D: deep, a: only type A, b: blurred, w: white light, n: no IPCLs, x: a broken file.
"""

from unittest import mock
from zlib import crc32

import numpy as np
from PIL import Image

import idps
from classifiers import RejectionReason
from idps.analysis.lesion import predict_lesion
from idps.core.bundle import Bundle
from idps.core.features import FEATURES
from idps.core.results import FrameResult, Status

SHALLOW = dict.fromkeys((feature.name for feature in FEATURES), 0.0) | {
    "flatness": 1.0,
    "type_b_share": 1.0,
    "diameter": 0.004,
    "cyclization": 0.8,
}
DEEP = SHALLOW | {"b2_share": 0.4, "b3_share": 0.5, "nonloop_extent": 0.8, "diameter": 0.02}
REASONS = {
    "a": RejectionReason.ONLY_TYPE_A,
    "b": RejectionReason.OBSCURED,
    "w": RejectionReason.NOT_NARROW_BAND,
    "n": RejectionReason.NO_IPCLS,
}


def frame_of(letter, digest, bundle):
    if letter == "x":
        return FrameResult(status=Status.FAILED, reason="it is cut off")
    if letter in REASONS:
        return FrameResult(status=Status.UNASSESSABLE, reason_code=REASONS[letter], digest=digest)
    features = DEEP if letter == "D" else SHALLOW
    return FrameResult(
        status=Status.SCORED,
        jes_type="B3" if letter == "D" else "B1",
        features=features,
        probability=bundle.depth.probability(features),
        assessable=1.0,
        digest=digest,
    )


def frames_of(letters):
    bundle = Bundle.load()
    return [frame_of(letter, str(place), bundle) for place, letter in enumerate(letters)]


def lesion_of(frames):
    frames = frames_of(frames) if isinstance(frames, str) else frames
    return predict_lesion("case", frames, Bundle.load())


def score_folders(root, **examinations):
    """Write a folder for each examination, and score all of `root / "in"` into `root / "out"`."""
    for name, letters in examinations.items():
        (folder := root / "in" / name).mkdir(parents=True)
        rng = np.random.default_rng(crc32(name.encode()))
        for number, letter in enumerate(letters, 1):
            rgb = rng.integers(90, 160, (56, 64, 3), np.uint8)
            rgb[0, 0] = ord(letter)
            Image.fromarray(rgb).save(path := folder / f"{number}.png")
            if letter == "x":
                path.write_bytes(path.read_bytes()[:2000])

    def examine(rgb, runtime, bundle, settings, **_):
        return frame_of(chr(rgb[0, 0, 0]), str(crc32(rgb.tobytes())), bundle)

    with mock.patch("idps.analysis.analyzer.score_image", examine):
        return idps.score(root / "in", root / "out", reports=False, workers=1)
