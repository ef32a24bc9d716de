"""Format numbers, units, times and counts for readers."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

import numpy as np

from idps.base import pluralize, tr, tr_stored


def percent(probability: float, decimals: int = 0) -> str:
    """A probability, which is never rounded to a certainty."""
    if decimals == 0 and not 0.01 <= probability <= 0.99:
        return "<1%" if probability < 0.01 else ">99%"
    return f"{round(100 * probability, decimals):g}%"


def figures(value: float) -> str:
    """Two significant figures, or the nearest whole number from 10 up."""
    if abs(value) >= 10:
        return f"{value:.0f}"
    return np.format_float_positional(value, 2, fractional=False, unique=False, trim="-")


def quantity(value: float, unit: str, field_um: float | None = None) -> tuple[str, str]:
    """Return a feature's number and unit. A share is shown as all or none only if it is.

    With `field_um`, the width of the field in micrometres, sizes are physical.
    """
    if field_um and unit == "field widths":
        number, _, unit = physical(value * field_um).partition(" ")
        return number, unit
    if field_um and unit == "field widths²":
        return figures(value * (field_um / 1000) ** 2), "mm²"
    if unit == "probability":
        return percent(value).removesuffix("%"), tr("% likely")
    if unit != "share":
        number = figures(value)
        return "1.0" if number == "1" else number, tr(unit)  # not "1 radians"
    return ">99" if 0.99 < value < 1 else figures(100 * value), "%"


def amount(value: float, unit: str, field_um: float | None = None) -> str:
    """Format a feature's number with its unit, for use inside a sentence."""
    return " ".join(quantity(value, unit, field_um)).replace(" %", "%").strip()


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
    return f"{start}:{second:02}.{part:0{decimals}}" if decimals else f"{start}:{second:02}"


def sentence(text: str) -> str:
    """With a capital at the start, and the rest as it is."""
    return text[:1].upper() + text[1:]


def full_stop(text: str) -> str:
    return tr("{sentence}.", sentence=text)


def labelled(label: str, text: str) -> str:
    return tr("{label}: {text}", label=label, text=text)


def phrases(stored: Iterable[str]) -> str:
    """Translate and list stored phrases, such as reasons or corrections."""
    return tr("; ").join(map(tr_stored, stored))


def frame_numbers(numbers: Sequence[int], *, most: int | None = None) -> str:
    """Name frames by their numbers, such as "Frames 1–3, 7"."""
    listed = number_ranges(numbers, most=most)
    return pluralize("Frame {numbers}", "Frames {numbers}", len(numbers), numbers=listed)


def number_ranges(
    numbers: Sequence[int], name: Callable[[int], str] = str, *, most: int | None = None
) -> str:
    """Rising numbers in short, such as "1–3, 7". Those past the first `most` runs are counted."""
    groups = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    spans = [[number for _, number in group] for _, group in groups]
    listed = tr(", ").join(
        f"{name(span[0])}–{name(span[-1])}" if span[1:] else name(span[0]) for span in spans[:most]
    )
    if most is None or len(spans) <= most:
        return listed
    rest = sum(map(len, spans[most:]))
    return tr("{listed} and {count} more", listed=listed, count=f"{rest:,}")
