from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest

from classifiers import RejectionReason
from idps import Analyzer, FrameResult, Status
from idps.analysis.lesion import predict_lesion
from idps.simulator import Scene, simulate
from tests.fake_classifier import classifying_as

ANALYZER = Analyzer(classifying_as("usable"))
FAILED = FrameResult(status=Status.FAILED, reason="cut off")


@cache
def frame(worst, seed=0):
    scene = Scene(worst=worst, artefacts=0.2, brownish=0.7 * (worst != "A"))
    return ANALYZER.analyze_frame(simulate(seed, scene, size=(576, 512)).picture)


def refused(reason, count=1):
    return [FrameResult(status=Status.UNASSESSABLE, reason_code=reason) for _ in range(count)]


def judge(*frames):
    return predict_lesion("case", frames, ANALYZER.bundle)


def has_no_call(lesion):
    return (lesion.depth, lesion.p_deep, lesion.p_mm_or_deeper) == (None, None, None)


def test_one_frame_gives_the_lesion_its_own_probability():
    shallow, deep = judge(frame("B1")), judge(frame("B3"))
    assert (shallow.depth, deep.depth) == ("EP-SM1", "SM2-3")
    assert deep.p_deep == frame("B3").p_deep


@cache
def views(count=20):
    """One B1 lesion, photographed again and again with small movements."""
    image = simulate(0, Scene(worst="B1", artefacts=0.2), size=(768, 680)).picture
    corners = np.random.default_rng(0).integers(50, 120, (count, 2))
    return [ANALYZER.analyze_frame(image[y : y + 512, x : x + 576]) for x, y in corners]


def test_a_deep_part_in_one_frame_of_twenty_is_noticed():
    lesion = judge(*views()[:19], frame("B3"))
    assert (lesion.depth, lesion.jes_type) == ("SM2-3", "B3")


def test_more_frames_do_not_make_a_shallow_lesion_deep():
    lesion = judge(*views())
    assert lesion.depth == "EP-SM1"
    assert lesion.p_deep <= 1.1 * np.median([view.p_deep for view in views()])


def test_stray_findings_do_not_build_up_over_many_frames():
    strays = [{"b2_share": 0.15, "nonloop_extent": 0.35}, {"b3_share": 0.015}]
    frames = [
        replace(view, features=view.features | (strays[n] if n < len(strays) else {}))
        for n, view in enumerate(views())
    ]
    assert all(judge(stray).depth == "SM2-3" for stray in frames[:2])
    assert judge(*frames).depth == "EP-SM1"


def test_copies_count_once():
    assert judge(frame("B3"), *[frame("B1")] * 50).p_deep == judge(frame("B3"), frame("B1")).p_deep


def test_a_failed_file_rules_out_shallow_but_not_deep():
    assert has_no_call(judge(frame("B1"), FAILED))
    assert judge(frame("B3"), FAILED).depth == "SM2-3"
    assert judge(FAILED, FAILED).status == Status.FAILED


def test_too_little_seen_rules_out_shallow_but_not_deep():
    spoilt = refused(RejectionReason.OBSCURED, 3) + refused(RejectionReason.TOO_SMALL, 3)
    assert has_no_call(judge(frame("B1"), *spoilt[:3]))
    assert has_no_call(judge(frame("B1"), *spoilt[3:]))
    assert has_no_call(judge(replace(frame("B1"), assessable=0.2)))
    assert judge(frame("B3"), *spoilt).depth == "SM2-3"


def test_more_spoilt_views_than_usable_ones_rule_out_shallow():
    usable = [replace(frame("B1"), assessable=1.0, digest=str(n)) for n in range(2)]
    spoilt, others = refused(RejectionReason.SWAPPED, 3), refused(RejectionReason.NO_IPCLS, 40)
    assert judge(*usable, *spoilt[:2], *others).depth == "EP-SM1"
    lesion = judge(*usable, *spoilt, *others)
    assert has_no_call(lesion) and lesion.reason_code == "mostly_spoilt"
    assert judge(*usable, *usable, *spoilt).reason_code == "mostly_spoilt"
    identical = [replace(each, digest="white") for each in spoilt]
    assert judge(*usable, *identical).reason_code == "mostly_spoilt"
    assert judge(*usable, *refused(RejectionReason.LEFT_OUT, 3)).depth == "EP-SM1"


def test_damage_or_another_spoilt_frame_never_turns_no_call_into_shallow():
    good, spoilt = frame("B1"), refused(RejectionReason.OBSCURED)[0]
    stages = [replace(good, assessable=share) for share in (1.0, 0.3, 0.16)] + [spoilt]

    @cache
    def is_shallow(*damage):
        frames = (replace(stages[stage], digest=str(n)) for n, stage in enumerate(damage))
        return judge(*frames).depth == "EP-SM1"

    for first, *rest in product(range(4), repeat=3):
        assert is_shallow(min(first + 1, 3), *rest) <= is_shallow(first, *rest)
        assert is_shallow(first, *rest, 3) <= is_shallow(first, *rest)


def test_each_way_of_getting_no_call_has_its_code():
    dark, white = refused(RejectionReason.DARK), refused(RejectionReason.NOT_NARROW_BAND)
    for frames, code in [
        ([], "no_frames"),
        (dark * 2, "dark"),
        (dark + white, "no_usable_frame"),
        ([frame("B1"), FAILED], "unread_files"),
        ([replace(frame("B1"), assessable=0.2)], "too_little_seen"),
        (white * 301, "too_many_stills"),
        ([frame("B1")], None),
    ]:
        assert judge(*frames).to_dict()["reason_code"] == code


def test_frames_too_dark_to_show_a_field_are_missing_evidence():
    black = [ANALYZER.analyze_frame(np.full((512, 576, 3), n, np.uint8)) for n in range(5)]
    assert {result.rejection for result in black} == {RejectionReason.BLANK}
    assert has_no_call(judge(frame("B1"), *black))


def test_overview_pictures_are_not_missing_evidence():
    assert judge(frame("B1"), *refused(RejectionReason.NOT_NARROW_BAND, 20)).depth == "EP-SM1"


def test_only_type_a_is_unassessable_and_keeps_its_features():
    lesion = judge(frame("A", 5))
    assert has_no_call(lesion)
    assert (lesion.status, lesion.reason_code) == (Status.UNASSESSABLE, RejectionReason.ONLY_TYPE_A)
    assert lesion.features["type_b_share"] == pytest.approx(0, abs=0.05)
    assert lesion.features["diameter"] > 0


def test_a_whole_examination_gets_no_call():
    assert judge(*[frame("B3")] * 300).depth == "SM2-3"
    assert has_no_call(judge(*[frame("B3")] * 301))


def test_no_frames_is_no_call():
    assert has_no_call(judge())
