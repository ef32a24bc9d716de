from dataclasses import replace

import numpy as np

from ava import Ava
from idps.runs import records


def test_a_frame_comes_back_exactly(measuring_analyzer, put_frame, tmp_path):
    frame = measuring_analyzer.analyze_frame(put_frame("a.jpg", 1))
    outline = ((0.0, 0.0), (9.5, 0.0), (0.0, 7.1))
    area = Ava(outline=outline, ring=(1, 2), ring_type=3, enclosure=0.8, cut=False)
    before = replace(frame.evidence, avas=(*frame.evidence.avas, area), um_per_px=4.3)
    path = tmp_path / "record.zip"
    path.write_bytes(records.encode(replace(frame, load_evidence=lambda: before))[0])

    assert records.read_summary(path)["features"] == frame.features
    after = records.read_evidence(path)
    assert (after.field, after.avas, after.um_per_px) == (before.field, before.avas, 4.3)
    np.testing.assert_equal(after.vessels, before.vessels)
    np.testing.assert_equal(vars(after.maps), vars(before.maps))
    np.testing.assert_equal(after.labels, before.labels)
