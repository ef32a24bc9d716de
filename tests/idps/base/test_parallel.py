import itertools

import pytest

from idps import UsageError
from idps.base.parallel import count_workers, map_in_threads


def test_results_keep_their_order_and_few_items_are_taken_ahead():
    endless = itertools.count()
    results = map_in_threads(lambda number: number * 2, endless, 3)
    assert list(itertools.islice(results, 50)) == list(range(0, 100, 2))
    assert next(endless) <= 50 + 3 * 4


@pytest.mark.parametrize("workers", [0, -1, 10_000])
def test_absurd_worker_counts_are_refused(workers):
    with pytest.raises(UsageError):
        count_workers(workers)
