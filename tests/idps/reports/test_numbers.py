import pytest
from hypothesis import given
from hypothesis import strategies as st

from idps.reports.numbers import number_ranges, percent, physical, quantity, signed


def test_numbers_in_words():
    assert [percent(p) for p in (0.001, 0.126, 0.999)] == ["<1%", "13%", ">99%"]
    assert [signed(v) for v in (-1.234, -0.001, 0.5)] == ["−1.23", "0.00", "+0.50"]
    assert [physical(v) for v in (8.44, 61.2, 1500)] == ["8.4 µm", "61 µm", "1.5 mm"]
    assert quantity(0.000_012_34, "field widths") == ("0.000012", "field widths")
    assert quantity(1.004, "field widths") == ("1.0", "field widths")


@pytest.mark.parametrize(
    ("share", "shown"), [(0, "0"), (0.0004, "0.04"), (0.568, "57"), (0.998, ">99"), (1, "100")]
)
def test_a_share_is_all_or_none_only_if_it_is(share, shown):
    assert quantity(share, "share") == (shown, "%")


@given(st.sets(st.integers(1, 30), min_size=1))
def test_runs_name_exactly_their_numbers(numbers):
    spans = [
        [int(end) for end in span.split("–")] for span in number_ranges(sorted(numbers)).split(", ")
    ]
    assert [n for span in spans for n in range(span[0], span[-1] + 1)] == sorted(numbers)
    assert len(spans) == sum(n - 1 not in numbers for n in numbers)
