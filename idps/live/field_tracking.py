"""Follow the field of view through a video, and keep burned-in text out of it."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.inputs import Field, View, find_field, shareable_view, take_view

Rgb = NDArray[np.uint8]
Tag = TypeVar("Tag")

_SLACK = 0.02  # of the screen's width
_SETTLE_S = 0.4
_SEARCH_EVERY_S = 0.4
_SEARCHES_KEPT = 5
_MENU_COLOURS, _MENU_SHARE = 4, 0.6


class Framer:
    """Holds the field still, since the one found in each frame shifts where the rim is dark."""

    def __init__(self) -> None:
        self._held: Field | None = None
        self._rival: tuple[Field, float] | None = None

    def steady(self, found: Field, time_s: float) -> Field:
        """The field to cut out, which follows `found` once that has stayed elsewhere a while."""
        if self._held is None or self._held.source_size != found.source_size:
            self._held = found
        if _alike(found, self._held):
            self._rival = None
        elif self._rival is None or not _alike(found, self._rival[0]):
            self._rival = found, time_s
        elif time_s - self._rival[1] >= _SETTLE_S:
            self._held, self._rival = found, None
        return self._held


def cut_out(rgb: Rgb, field: Field, size: int) -> Rgb:
    """The field at most `size` pixels long: quick, and with any text that lies on it."""
    left, top, right, bottom = field.box
    zoom = min(1.0, size / max(right - left, bottom - top))
    picture = cv2.resize(rgb[top:bottom, left:right], None, fx=zoom, fy=zoom)
    return cv2.copyTo(picture, _outline(field, field, picture.shape))


@dataclass(frozen=True)
class _Held(Generic[Tag]):
    view: View | None
    tag: Tag


class Blanker(Generic[Tag]):
    """Turns frames into views that may be handed on, in order and a little late.

    The full search for text takes longer than a frame lasts. So each frame gets the quick search,
    and waits for the next full one. It is blanked wherever that or one of the few before it found
    text, which also covers letters that the mucosa behind them hides from one search.
    """

    def __init__(self, size: int) -> None:
        self._size, self._framer = size, Framer()
        self._waiting: list[_Held[Tag]] = []
        self._clear: deque[NDArray[np.bool_]] = deque(maxlen=_SEARCHES_KEPT)
        self._last: tuple[Rgb, Field] | None = None
        self._due_s = -np.inf

    def feed(self, rgb: Rgb | None, time_s: float, tag: Tag) -> Iterator[tuple[View | None, Tag]]:
        """Take a frame, and give back those that are ready. One without a field has no view."""
        found = None if rgb is None else find_field(rgb)
        if rgb is None or found is None or _is_menu(rgb, found):
            yield from self.flush()
            yield None, tag
            return
        field = self._framer.steady(found, time_s)
        if self._last and field is not self._last[1]:
            yield from self.flush()
            self._clear.clear()
        view = take_view(rgb, field, size=self._size)
        # If the layout has just changed, the patient's details may lie where the field was.
        view = _keep(view, _outline(found, field, view.inside.shape).view(np.bool_))
        self._waiting.append(_Held(view, tag))
        self._last = rgb, field
        if time_s >= self._due_s or not self._clear:
            self._due_s = time_s + _SEARCH_EVERY_S
            yield from self.flush()

    def flush(self) -> Iterator[tuple[View | None, Tag]]:
        """Search the latest frame, and give back all that wait."""
        if not self._waiting or not self._last:
            return
        self._clear.append(shareable_view(*self._last, size=self._size).inside)
        clear = np.logical_and.reduce(self._clear)
        waiting, self._waiting = self._waiting, []
        for held in waiting:
            yield held.view and _keep(held.view, clear), held.tag

    def still(self, rgb: Rgb) -> View | None:
        """One frame in its own field, searched in full and blanked as the frames round it are."""
        field = find_field(rgb)
        if field is None or _is_menu(rgb, field):
            return None
        view = shareable_view(rgb, field, size=self._size)
        if not self._clear or not self._last or not _alike(field, self._last[1]):
            return view
        clear = np.logical_and.reduce(self._clear).view(np.uint8)
        return _keep(view, cv2.resize(clear, view.inside.shape[::-1]).view(np.bool_))


def _alike(one: Field, other: Field) -> bool:
    reach = _SLACK * one.source_size[0]
    return all(abs(a - b) <= reach for a, b in zip(one.box, other.box, strict=True))


def _outline(field: Field, cut: Field, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """A mask of `field` in a picture of `cut`'s box."""
    left, top, right, bottom = cut.box
    height, width = shape[:2]
    corners = (np.array(field.outline) - (left, top)) / (right - left, bottom - top)
    corners = np.rint(corners * (width - 1, height - 1)).astype(np.int32)
    return cv2.fillConvexPoly(np.zeros((height, width), np.uint8), corners, 1)


def _keep(view: View, clear: NDArray[np.bool_]) -> View:
    inside = view.inside & clear
    return replace(view, picture=cv2.copyTo(view.picture, inside.view(np.uint8)), inside=inside)


def _is_menu(rgb: Rgb, field: Field) -> bool:
    """A screen of a few flat colours, such as a list of patients, passes for a field."""
    left, top, right, bottom = field.box
    sample = cv2.resize(rgb[top:bottom, left:right], (48, 48), interpolation=cv2.INTER_NEAREST)
    _, counts = np.unique((sample >> 1) @ (1 << 16, 1 << 8, 1), return_counts=True)
    return bool(np.sort(counts)[-_MENU_COLOURS:].sum() > _MENU_SHARE * counts.sum())
