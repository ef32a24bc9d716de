"""Find each mask's image, in folders as people lay them out."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from idps.base import safe_stem
from idps.errors import InputError, UsageError
from idps.inputs import absolute_path, unsupported_masks
from idps.sheets import simplified
from idps.training.labels.image_finder import (
    IMAGE_WORDS,
    MASK_WORDS,
    images_in,
    is_in,
    without_split,
)
from idps.training.origins import SPLITS

_WORD = re.compile(r"[^\W_]+")
_ROLE = re.compile(f"^({'|'.join(sorted(IMAGE_WORDS | MASK_WORDS))})(?=[0-9]*$)")
_SUFFIXES = frozenset({"jpg", "jpeg", "png", "bmp", "tif", "tiff"})

Words = tuple[str, ...]


def pair_masks(data: Path, masks: Path | None) -> tuple[dict[Path, Path], int]:
    """The mask of each image that has one, and how many have none.

    `masks` is a folder, or the name of one or several folders within `data`.
    """
    files = images_in(data)
    unsupported = unsupported_masks([data, masks] if masks else [data])
    try:
        drawn, root = _masks_among(files, data, masks)
    except (InputError, UsageError):
        if not unsupported:
            raise
        drawn, root = [], data
    exported = {(mask.parent, mask.stem) for mask in drawn}
    folders = {mask.parent for mask in drawn}
    for path, reason in unsupported.items():
        left = (path.parent, path.name.partition(".")[0]) not in exported
        if not drawn or (path.parent in folders and left):
            raise InputError(f"{path}: {reason}")
    others = sorted(set(files) - set(drawn))
    images = [p for p in others if is_in(p, data, IMAGE_WORDS)] or others
    roles = IMAGE_WORDS | MASK_WORDS | {simplified(masks.name) if masks else ""}
    if len(beside := _top_folders(drawn, root)) == 1:
        roles |= beside

    def rest_of(folder: str) -> str:
        role = without_split(folder)
        if simplified(role) in roles:  # train_images goes with train_masks
            return simplified(folder.removesuffix(role))
        return "" if simplified(folder) in roles else folder.casefold()

    def place(path: Path, top: Path) -> Words:
        folders = path.relative_to(top).parts[:-1]
        return tuple(filter(None, map(rest_of, folders)))

    index = _Index((place(path, data), path) for path in images)
    pairs: dict[Path, Path] = {}
    for mask in drawn:
        image = index.image_of(place(mask, root), mask)
        if pairs.setdefault(image, mask) != mask:
            raise InputError(
                f"{image} has two masks, {pairs[image]} and {mask}. "
                "Put one set in a folder of its own, and name it with --masks."
            )
    return pairs, len(images) - len(pairs)


def _masks_among(files: list[Path], data: Path, masks: Path | None) -> tuple[list[Path], Path]:
    """Return the masks, and the folder below which their paths match those of the images."""
    if masks:
        named = [path for path in files if masks.name in path.relative_to(data).parts[:-1]]
        if named and len(masks.parts) == 1:
            return named, data
        folder = absolute_path(data / masks if (data / masks).is_dir() else masks)
        if not (folder.is_dir() and (found := images_in(folder))):
            raise UsageError(f"There is no folder {masks} with masks in it.")
        return found, folder
    in_folders = [path for path in files if is_in(path, data, MASK_WORDS)]
    by_name = [path for path in files if MASK_WORDS & set(_WORD.findall(path.stem.casefold()))]
    if found := in_folders or by_name:
        return found, data
    rest = [path for path in files if not is_in(path, data, IMAGE_WORDS)]
    folders = sorted({p.relative_to(data).parts[0] for p in rest if p.parent != data})
    if not folders or len(rest) == len(files):
        raise InputError(
            f"{data} has no labels that idps can find. It takes the output folder of a reviewed "
            "run; images/ with masks/; frames/ with boxes.csv; or LabelMe or COCO files. "
            "Name a folder of masks with --masks."
        )
    raise UsageError(
        f"Name the folder of masks, as in --masks {folders[0]}. "
        f"Beside the images there are: {', '.join(folders[:10])}."
    )


def _top_folders(paths: Iterable[Path], top: Path) -> set[str]:
    return {simplified(path.relative_to(top).parts[0]) for path in paths}


def _words(stem: str) -> Words:
    """A name without its separators, and without the words that only say what it is."""
    words = _WORD.findall(unicodedata.normalize("NFC", stem).casefold())
    return tuple(filter(None, (_ROLE.sub("", word) for word in words if word not in _SUFFIXES)))


class _Index:
    """Images by the words of their names."""

    def __init__(self, images: Iterable[tuple[Words, Path]]) -> None:
        self._named: dict[Words, list[tuple[Words, Path]]] = defaultdict(list)
        self._numbered: dict[Words, list[tuple[Words, Path]]] = defaultdict(list)
        for place, path in images:
            words = _words(path.stem)
            # idps names a mask after its lesion's folder and its image.
            joined = ("_".join((*path.parent.parts[-n:], path.stem)) for n in (1, 2, 3))
            for name in {words, *(_words(safe_stem(text)) for text in joined)}:
                self._named[name].append((place if name == words else (), path))
            # 21_training.tif for 21_manual1.gif, and nnU-Net's case_7_0000.png for case_7.png
            if len(words) > 1 and re.fullmatch(f"{SPLITS}|0000", words[-1]):
                self._numbered[words[:-1]].append((place, path))

    def image_of(self, place: Words, mask: Path) -> Path:
        words = _words(mask.stem)
        for index in (self._named, self._numbered):
            for end in range(len(words), -1, -1):
                # 1_2.png is another image's mask, and not a second name for that of 1.jpg.
                if end < len(words) and words[end].isdecimal() and index is self._named:
                    break
                named = index.get(words[:end], [])
                found = [path for at, path in named if at == place]
                found = found or [path for at, path in named if not (at and place)]
                if len(found) > 1:
                    raise InputError(f"{mask} may be the mask of {found[0]} or of {found[1]}")
                if found:
                    return found[0]
        raise InputError(f"{mask} has no image. A mask's name must begin with its image's.")
