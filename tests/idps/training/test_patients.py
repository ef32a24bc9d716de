import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from idps import UsageError
from idps.inputs import read_image
from idps.training.patients import coarse_signature, duplicate_pairs, split_patients


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 40)), min_size=1), st.integers(0, 9))
def test_no_patient_and_no_picture_is_on_both_sides(frames, seed):
    split = split_patients([f"p{p}" for p, _ in frames], [[f"m{m}"] for _, m in frames], seed=seed)
    assert sorted(split.training + split.held_out) == list(range(len(frames)))
    assert split.training
    assert bool(split.held_out) == (sum(split.patients) > 1)
    for column in (0, 1):
        trained = {frames[i][column] for i in split.training}
        assert trained.isdisjoint(frames[i][column] for i in split.held_out)


def test_named_patients_are_held_out_with_whoever_shares_their_pictures():
    ids, ties = ["case07", "case7", "case8", "case9"], [[], [], [], ["lesion 9"]]
    split = split_patients(ids, ties, pairs=[(1, 2)], named=["7"])
    assert (split.held_out_ids, split.joined) == (("case7", "case8"), 1)
    assert split_patients(ids, ties, named=["CASE07", "lesion 9"]).held_out == (0, 3)
    assert split_patients(ids, ties, named=[]).held_out == ()
    with pytest.raises(UsageError, match=r"no patient '007'.*case07, case7"):
        split_patients(ids, ties, named=["007"])
    with pytest.raises(UsageError, match="Every patient"):
        split_patients(ids, ties, named=ids)


def test_a_lesion_is_not_the_patient_of_the_same_number():
    assert split_patients("123", ["2", "3", "1"], named=["1"]).held_out == (0,)


def test_patients_that_the_starting_model_never_saw_are_held_out_first():
    for seed in range(5):
        assert split_patients("abcd", [[]] * 4, seen={0, 1, 3}, seed=seed).held_out == (2,)


def test_a_shrunk_compressed_or_turned_copy_is_recognised(boxed):
    images = [read_image(boxed / f"frames/{number}.png") for number in range(9)]
    small = cv2.resize(images[4], None, fx=0.7, fy=0.7)
    images.append(cv2.imdecode(cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 60])[1], 1))
    images += [np.rot90(images[1]).copy(), images[2][::-1].copy()]
    found = {(a, b) for a, b in duplicate_pairs([*map(coarse_signature, images)]) if a < b}
    assert found == {(4, 9), (1, 10), (2, 11)}
