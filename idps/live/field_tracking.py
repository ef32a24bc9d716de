"""Follow the field of view through a video, and keep burned-in text out of it."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.inputs import Field, View, ViewTransform, find_field, shareable_view, take_view

Rgb = NDArray[np.uint8]

_SLACK = 0.02  # of the screen's width
_SETTLE_S = 0.4
_SEARCH_EVERY_S = 0.4
_SEARCHES_KEPT = 5
_MENU_COLOURS, _MENU_SHARE = 4, 0.6


class FieldTracker:
    """Keeps the field steady, since the one found in each frame shifts where the rim is dark."""

    def __init__(self) -> None:
        self._current: Field | None = None
        self._candidate: tuple[Field, float] | None = None

    def update(self, found: Field, time_s: float) -> Field:
        """Return the field to crop. It moves once `found` has stayed elsewhere for a while."""
        if self._current is None or self._current.source_size != found.source_size:
            self._current = found
        if _same_place(found, self._current):
            self._candidate = None
        elif self._candidate is None or not _same_place(found, self._candidate[0]):
            self._candidate = found, time_s
        elif time_s - self._candidate[1] >= _SETTLE_S:
            self._current, self._candidate = found, None
        return self._current


def crop_field(rgb: Rgb, field: Field, size: int) -> Rgb:
    """Crop the field to at most `size` pixels. It is quick, and keeps any text."""
    transform = ViewTransform.of_size(field.box, min(size, field.side))
    image = cv2.resize(rgb[transform.window], transform.shape[::-1])
    return cv2.copyTo(image, _field_mask(field, transform))


class TextBlanker[Tag]:
    """Turns frames into views that may be shared, in order and a little late.

    The full search for text takes longer than a frame lasts. So each frame gets the quick search,
    and waits for the next full one. It is blanked wherever that or one of the few before it found
    text, which also covers letters that the mucosa behind them hides from one search.
    """

    def __init__(self, size: int) -> None:
        self._size, self._tracker = size, FieldTracker()
        self._waiting: list[tuple[View, Tag]] = []
        self._clear: deque[NDArray[np.bool_]] = deque(maxlen=_SEARCHES_KEPT)
        self._last: tuple[Rgb, Field] | None = None
        self._due_s = -np.inf

    def feed(self, rgb: Rgb | None, time_s: float, tag: Tag) -> Iterator[tuple[View | None, Tag]]:
        """Take a frame, and return those that are ready. One without a field has no view."""
        found = None if rgb is None else find_field(rgb)
        if rgb is None or found is None or _is_menu(rgb, found):
            yield from self.flush()
            yield None, tag
            return
        field = self._tracker.update(found, time_s)
        if self._last and field is not self._last[1]:
            yield from self.flush()
            self._clear.clear()
        view = take_view(rgb, field, size=self._size)
        # If the layout has just changed, the patient's details may lie where the field was.
        view = _masked(view, _field_mask(found, view.transform).view(np.bool_))
        self._waiting.append((view, tag))
        self._last = rgb, field
        if time_s >= self._due_s or not self._clear:
            self._due_s = time_s + _SEARCH_EVERY_S
            yield from self.flush()

    def flush(self) -> Iterator[tuple[View | None, Tag]]:
        """Search the latest frame, and return all that wait."""
        if not self._waiting or not self._last:
            return
        self._clear.append(shareable_view(*self._last, size=self._size).inside)
        clear = np.logical_and.reduce(self._clear)
        waiting, self._waiting = self._waiting, []
        yield from ((_masked(view, clear), tag) for view, tag in waiting)

    def still(self, rgb: Rgb) -> View | None:
        """One frame in its own field, searched in full and blanked as the frames round it are."""
        field = find_field(rgb)
        if field is None or _is_menu(rgb, field):
            return None
        view = shareable_view(rgb, field, size=self._size)
        if not self._clear or not self._last or not _same_place(field, self._last[1]):
            return view
        clear = np.logical_and.reduce(self._clear).view(np.uint8)
        return _masked(view, cv2.resize(clear, view.inside.shape[::-1]).view(np.bool_))


def _same_place(one: Field, other: Field) -> bool:
    reach = _SLACK * one.source_size[0]
    return all(abs(a - b) <= reach for a, b in zip(one.box, other.box, strict=True))


def _field_mask(field: Field, transform: ViewTransform) -> NDArray[np.uint8]:
    corners = np.rint(transform.edges_to_view(field.outline) - 0.5).astype(np.int32)
    return cv2.fillConvexPoly(np.zeros(transform.shape, np.uint8), corners, 1)


def _masked(view: View, clear: NDArray[np.bool_]) -> View:
    inside = view.inside & clear
    return replace(view, image=cv2.copyTo(view.image, inside.view(np.uint8)), inside=inside)


def _is_menu(rgb: Rgb, field: Field) -> bool:
    """A screen of a few flat colours, such as a list of patients, passes for a field."""
    left, top, right, bottom = field.box
    sample = cv2.resize(rgb[top:bottom, left:right], (48, 48), interpolation=cv2.INTER_NEAREST)
    _, counts = np.unique((sample >> 1) @ (1 << 16, 1 << 8, 1), return_counts=True)
    return bool(np.sort(counts)[-_MENU_COLOURS:].sum() > _MENU_SHARE * counts.sum())
