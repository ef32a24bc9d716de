from dataclasses import replace

import numpy as np

from idps.inputs import find_field, take_view
from idps.live.cards import Card
from idps.live.display_state import DisplaySnapshot
from idps.live.evidence_overlay import draw_evidence
from idps.live.video_layout import draw_scene


def test_the_maps_are_drawn_and_a_scale_bar_only_if_the_scale_is_known(screens, analyzer):
    view = take_view(screens[1], find_field(screens[1]), size=620)
    plain = draw_evidence(analyzer.analyze_rgb(screens[1]), view)
    scaled = draw_evidence(analyzer.analyze_rgb(screens[1], um_per_px=5), view)
    assert 0.02 < (plain != view.image).any(axis=2).mean() < 0.6
    assert not plain[~view.inside].any()
    assert np.count_nonzero(scaled[-10, :, 0] == 242) == 1000 / 5


def test_a_shallow_call_with_b3_vessels_carries_a_caution(screens, analyzer):
    result = replace(analyzer.analyze_lesion(screens[0]), jes_type="B3")
    assert "despite this call" in Card(number=1, time_s=0, result=result).meaning


def test_calls_in_chinese_can_be_told_apart_in_the_video(screens, analyzer):
    result = analyzer.analyze_lesion(screens[0])

    def drawn(call):
        model = replace(result.model, outcome="转移", negative=call, positive="有")
        card = Card(number=1, time_s=0, result=replace(result, model=model, call=call))
        return draw_scene(DisplaySnapshot(card=card), model, None)

    assert not np.array_equal(drawn("阴性"), drawn("阳性"))
