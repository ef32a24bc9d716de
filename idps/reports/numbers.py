"""Numbers as readers see them."""

from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

_MAX_DECIMALS = 4


def percent(probability: float, decimals: int = 0) -> str:
    """A probability, which is never rounded to a certainty."""
    if decimals == 0 and not 0.01 <= probability <= 0.99:
        return "<1%" if probability < 0.01 else ">99%"
    return f"{round(100 * probability, decimals):g}%"


def decimals_to_tell(probability: float, *marks: float) -> int:
    """The fewest decimals at which a percentage is not mistaken for a mark that it is under."""
    for decimals in range(_MAX_DECIMALS):
        shown = percent(probability, decimals)
        if all(probability >= mark or shown != percent(mark, decimals) for mark in marks):
            return decimals
    return _MAX_DECIMALS


def figures(value: float) -> str:
    """Two significant figures, or the nearest whole number from 10 up."""
    if abs(value) >= 10:
        return f"{value:.0f}"
    return np.format_float_positional(value, 2, fractional=False, unique=False, trim="-")


def quantity(value: float, unit: str) -> tuple[str, str]:
    """A feature's number and unit. A share is shown as all or none only if it is."""
    if unit == "probability":
        return percent(value).removesuffix("%"), "% likely"
    if unit != "share":
        return figures(value), unit
    return ">99" if 0.99 < value < 1 else figures(100 * value), "%"


def amount(value: float, unit: str) -> str:
    """A feature's number with its unit, inside a sentence."""
    return " ".join(quantity(value, unit)).replace(" %", "%").strip()


def signed(value: float) -> str:
    """Two decimals, with a sign unless they are zero."""
    return f"{value:+.2f}".replace("-", "−") if round(value, 2) else "0.00"


def physical(micrometres: float) -> str:
    """A length in the unit that suits it."""
    if micrometres < 1000:
        return f"{figures(micrometres)} µm"
    return f"{round(micrometres / 1000, 2):g} mm"


def clock(seconds: float, decimals: int = 0) -> str:
    """A time in a video as a player shows it, such as "0:07" or "1:02:03.4"."""
    whole, part = divmod(int(round(seconds * 10**decimals, 6)), 10**decimals)
    minutes, second = divmod(whole, 60)
    start = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{start}:{second:02}" + f".{part:0{decimals}}" * (decimals > 0)


def sentence(text: str) -> str:
    """With a capital at the start, and the rest as it is."""
    return text[:1].upper() + text[1:]


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def runs(
    numbers: Sequence[int], name: Callable[[int], str] = str, *, most: int | None = None
) -> str:
    """Rising numbers in short, such as "1–3, 7". Those past the first `most` runs are counted."""
    groups = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    spans = [[number for _, number in group] for _, group in groups]
    listed = [name(span[0]) + f"–{name(span[-1])}" * (len(span) > 1) for span in spans[:most]]
    rest = sum(map(len, spans[len(listed) :]))
    return ", ".join(listed) + f" and {rest:,} more" * (rest > 0)
