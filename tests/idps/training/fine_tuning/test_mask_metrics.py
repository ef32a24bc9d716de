import numpy as np
import pytest

from idps.training import Measure, Summary
from idps.training.fine_tuning.mask_metrics import ConfusionCounts
from idps.training.labels import Mark, Truth


def figures(marks, mask, boxes=()):
    count = ConfusionCounts()
    truth = Truth(np.array([marks], np.uint8), np.array(boxes, float).reshape(-1, 5))
    count.add(truth, np.array([mask], np.uint8))
    return count.figures()


def test_unlabelled_pixels_count_neither_way():
    marks = [Mark.B1, Mark.B1, Mark.B2, Mark.BACKGROUND, Mark.UNLABELLED, Mark.UNLABELLED]
    assert figures(marks, [2, 0, 2, 4, 2, 2]) == pytest.approx(
        {"vessel_dice": 2 * 2 / (3 + 3), "type_accuracy": (0.5 + 0) / 2}
    )


def test_labels_of_one_kind_give_no_dice():
    assert figures([Mark.VESSEL] * 2, [3, 6]) == {"vessel_recall": 0.5}
    assert figures([Mark.BACKGROUND] * 4, [3, 0, 5, 6]) == {"background_clear": 0.75}


def test_a_box_takes_the_type_of_most_of_its_vessel_pixels():
    boxes = [(Mark.B2, 0, 0, 7, 1), (Mark.B3, 7, 0, 8, 1)]
    found = figures([Mark.UNLABELLED] * 8, [0, 0, 0, 0, 2, 3, 3, 0], boxes)
    assert found == {"boxes_found": 0.5, "box_type_accuracy": 0.5}


@pytest.mark.parametrize(
    ("afters", "seen", "words"),
    [
        ((0.7, 0.5), 0, "It got better."),
        ((0.505, 0.495), 0, "no clear difference"),
        ((0.7, 0.4), 0, "WORSE at: Types"),
        ((0.4, 0.5), 0, "It got WORSE at: Dice"),
        ((0.7, 0.5), 2, "already trained on 2 of the 3 held-out frames"),
        ((0.7, 0.5), None, "keeps no record"),
        ((), 0, "no before and after"),
    ],
)
def test_the_summary_says_plainly_what_happened(afters, seen, words):
    summary = Summary(
        labels="masks",
        started_from="m 1",
        frames=(5, 3),
        patients=(3, 1),
        patients_from="folders",
        already_seen=seen,
        measures=tuple(
            Measure(name, name, 0.5, after)
            for name, after in zip(("Dice", "Types"), afters, strict=False)
        ),
    )
    assert words in "\n".join(summary.lines()) and words in summary.markdown()
