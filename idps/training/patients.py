"""Split frames by patient, so that held-out figures are of patients that were not trained on."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from idps.errors import UsageError

HELD_OUT_SHARE = 0.25

_MIN_SIMILARITY = 0.9

_Key = tuple[str, str]


@dataclass(frozen=True, kw_only=True)
class Split:
    """Which frames are trained on, and which are held out, by their indices.

    Attributes:
        training, held_out: The frames.
        patients: How many patients each side has.
        held_out_ids: The held-out patients.
        joined: How many ids were merged with another, since they share an image or a lesion.
    """

    training: tuple[int, ...]
    held_out: tuple[int, ...]
    patients: tuple[int, int]
    held_out_ids: tuple[str, ...]
    joined: int


def coarse_signature(image: NDArray[np.uint8]) -> NDArray[np.float32]:
    """A field's coarse detail, of unit length, which resizing and compression hardly change."""
    small = cv2.resize(image[..., 1], (64, 64), interpolation=cv2.INTER_AREA).astype(np.float32)
    # The middle only, since the rim of the field is the same in every image.
    detail = (small - cv2.GaussianBlur(small, (0, 0), 2))[16:48, 16:48]
    return detail / (np.linalg.norm(detail) + np.float32(1e-3))


def duplicate_pairs(signatures: Sequence[NDArray[np.float32]]) -> Iterator[tuple[int, int]]:
    """Yield the pairs of frames that show the same image, even if mirrored or rotated by 90°."""
    stacked = np.stack(signatures)
    flat = stacked.reshape(len(stacked), -1)
    for start, turns, mirror in product(range(0, len(flat), 512), range(4), (1, -1)):
        some = np.rot90(stacked[start : start + 512], turns, (1, 2))[..., ::mirror]
        rows, columns = np.nonzero(some.reshape(len(some), -1) @ flat[start:].T > _MIN_SIMILARITY)
        yield from zip((rows + start).tolist(), (columns + start).tolist(), strict=True)


def split_patients(
    ids: Sequence[str],
    links: Sequence[Iterable[str]],
    *,
    pairs: Iterable[tuple[int, int]] = (),
    named: Collection[str] | None = None,
    seen: Collection[int] = (),
    code: Callable[[str], str] = str,
    seed: int = 0,
) -> Split:
    """Hold out the patients that are `named`, or else about a quarter of them.

    Args:
        ids: Each frame's patient.
        links: For each frame, its marks and lesions. Frames that share one stay together.
        pairs: Other frames that stay together.
        named: Patients or lesions. Of an id such as "case12", the number is enough.
        seen: Frames that the starting model was trained on, which are the last to be chosen.
        code: Turns a patient's id as it is typed into one of `ids`.
        seed: Another one chooses other patients.

    Raises:
        UsageError: A name matches no patient, or no patient is left to train on.
    """
    keys = [
        {("patient", id_.casefold()), *(("link", link.casefold()) for link in own)}
        for id_, own in zip(ids, links, strict=True)
    ]
    groups = _groups(keys, pairs)
    if named is None:

        def rank(group: list[int]) -> tuple[bool, bool, bytes]:
            draw = hashlib.sha256(f"{seed} {min(ids[i] for i in group)}".encode(errors="replace"))
            return 2 * len(group) > len(ids), not set(group).isdisjoint(seen), draw.digest()

        count = max(int(len(groups) * HELD_OUT_SHARE + 0.5), 1) if len(groups) > 1 else 0
        held = sorted(groups, key=rank)[:count]
    else:
        wanted = {_find_patient(name, ids, keys, code) for name in named}
        held = [group for group in groups if any(wanted & keys[i] for i in group)]
        if len(held) == len(groups):
            raise UsageError("Every patient would be held out. Leave some to train on.")
    out = {place for group in held for place in group}
    return Split(
        training=tuple(place for place in range(len(ids)) if place not in out),
        held_out=tuple(sorted(out)),
        patients=(len(groups) - len(held), len(held)),
        held_out_ids=tuple(sorted({ids[place] for place in out})),
        joined=len({id_.casefold() for id_ in ids}) - len(groups),
    )


def _groups(keys: Sequence[set[_Key]], pairs: Iterable[tuple[int, int]]) -> list[list[int]]:
    from scipy.cluster.hierarchy import DisjointSet

    sets, first = DisjointSet(range(len(keys))), dict[_Key, int]()
    for place, own in enumerate(keys):
        for key in own:
            sets.merge(place, first.setdefault(key, place))
    for pair in pairs:
        sets.merge(*pair)
    return sorted(sorted(group) for group in sets.subsets())


def _find_patient(
    name: str, ids: Sequence[str], keys: Sequence[set[_Key]], code: Callable[[str], str]
) -> _Key:
    known, by_number = set().union(*keys), defaultdict(set)
    name = name.strip()
    for kind, text in (("patient", name), ("patient", code(name)), ("link", name)):
        if (kind, text.casefold()) in known:
            return kind, text.casefold()
    for id_ in ids:
        by_number[re.sub(r"^\D+", "", id_)].add(id_.casefold())
    if len(found := by_number[name]) == 1:
        return "patient", found.pop()
    some = sorted(set(ids))
    raise UsageError(
        f"There is no patient {name!r} among the labelled frames. "
        f"They are: {', '.join(some[:30])}{', ...' * (len(some) > 30)}"
    )
