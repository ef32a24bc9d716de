"""Find the image that a file of labels refers to."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from pathlib import Path, PurePosixPath

from idps.base import is_output
from idps.errors import InputError
from idps.inputs import absolute_path, find_sources
from idps.sheets import simplified
from idps.training.origins import SPLITS

IMAGE_WORDS = frozenset(
    {"image", "images", "img", "imgs", "frames", "pictures", "photos", "jpegimages", "original"}
    | {"imagestr", "imagests"}
)
MASK_WORDS = frozenset(
    {"mask", "masks", "label", "labels", "gt", "groundtruth", "seg", "segmentation"}
    | {"segmentations", "segmentationclass", "annotation", "annotations", "manual"}
    | {"labelstr", "labelsts"}
)

_SPLIT = re.compile(rf"^{SPLITS}[ _-]", re.IGNORECASE)


def images_in(folder: Path) -> list[Path]:
    """List the images, except those in a run's output, whose masks a model drew."""
    sources = find_sources([folder], skip=is_output, other_files=False)
    if broken := next((source for source in sources if source.error), None):
        raise InputError(f"{broken.path}: {broken.error}")
    return [source.path for source in sources]


def is_in(path: Path, top: Path, names: Collection[str]) -> bool:
    """Whether a folder between them has one of these names, alone or as in `train_masks`."""
    folders = path.relative_to(top).parts[:-1]
    return any(simplified(without_split(name)) in names for name in folders)


def without_split(folder: str) -> str:
    return _SPLIT.sub("", folder)


class ImageFinder:
    """Finds an image below `top` by the path that was written on another machine."""

    def __init__(self, top: Path) -> None:
        self._top = top

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for path in images_in(self._top):
            index[path.stem.casefold()].append(path)
        return index

    @cached_property
    def _folders(self) -> set[str]:
        names = {path.parent.name for paths in self._by_stem.values() for path in paths}
        roles = IMAGE_WORDS | MASK_WORDS
        return {name for name in names if simplified(name) not in roles} - {self._top.name}

    def find(self, written: str, source: Path, *, within: str = "", twin: bool = False) -> Path:
        """The image that `source` names.

        Args:
            written: The path in it.
            source: The file of labels.
            within: The folder beside it in which to look first.
            twin: It is usually named after its image, and a renamed pair keeps the old name.
        """
        given = PurePosixPath(written.replace("\\", "/"))
        # Only relative paths are followed: on Windows, "//host/x" would open a connection.
        near = absolute_path(source.parent / within / given)
        exact = not given.is_absolute() and near.is_file()
        if twin and not (exact and near.stem == source.stem):
            alike = self._by_stem.get(source.stem.casefold(), [])
            if len(beside := [path for path in alike if path.parent == source.parent]) == 1:
                return beside[0]
        if exact:
            return near
        found = [
            path
            for path in self._by_stem.get(given.stem.casefold(), [])
            if path.name == given.name or not is_in(path, self._top, MASK_WORDS)
        ]
        # If p2/1.jpg is missing, p1/1.jpg is not it.
        if (folder := given.parent.name or source.parent.name) in self._folders:
            found = [path for path in found if folder in path.parent.parts]
        for count in range(1, len(given.parts) + 1):
            found = [p for p in found if p.parts[-count:] == given.parts[-count:]] or found
        if len(found) != 1:
            cause = f"could be any of {len(found)} in" if found else "is not in"
            raise InputError(f"{source} names the image {written}, which {cause} {self._top}")
        return found[0]
