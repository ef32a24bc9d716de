import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from idps import DeviceError
from idps.network.batching import Batcher, padded_size


def call_together(pictures, *, fits):
    """The first picture holds the device until all the others are waiting."""
    sizes, entered = [], threading.Event()

    def run(batch):
        while not entered.is_set() and len(batcher._waiting) + len(batch) < len(pictures):
            time.sleep(0.001)
        entered.set()
        if padded_size(len(batch)) > fits:
            raise MemoryError
        sizes.append(len(batch))
        return list(np.stack(batch) * 2)

    batcher = Batcher(run, 8)
    with ThreadPoolExecutor(len(pictures)) as threads:
        return list(threads.map(batcher, pictures)), sizes


@given(st.lists(st.integers(1, 3), min_size=1, max_size=24), st.integers(1, 8))
def test_each_caller_gets_its_own_answer_whatever_the_shapes_and_the_memory(widths, fits):
    images = [np.full(width, number) for number, width in enumerate(widths)]
    answers, sizes = call_together(images, fits=fits)
    assert [answer.tolist() for answer in answers] == [(p * 2).tolist() for p in images]
    assert sum(sizes) == len(images)


@pytest.mark.parametrize(("fits", "largest"), [(99, 8), (4, 4), (3, 2)])
def test_waiting_pictures_go_in_the_largest_batch_that_fits(fits, largest):
    assert max(call_together([np.zeros(1)] * 20, fits=fits)[1]) == largest


def test_no_room_for_one_picture_is_a_clear_error():
    with pytest.raises(DeviceError, match="too little free memory"):
        call_together([np.zeros(1)] * 3, fits=0)


def test_an_error_reaches_its_caller_and_spares_the_next():
    batcher = Batcher(lambda batch: [1 / int(image[0]) for image in batch], 8)
    with pytest.raises(ZeroDivisionError):
        batcher(np.zeros(1))
    assert batcher(np.ones(1)) == 1
