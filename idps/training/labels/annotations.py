"""Read LabelMe and COCO files."""

import base64
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from idps.errors import InputError
from idps.inputs import read_mask
from idps.sheets import decode_text
from idps.training.labels.image_finder import ImageFinder
from idps.training.labels.shape_labels import Drawing, Drawn

_FARTHEST_PX = 100_000
_MAX_PIXELS = 10**8
_CIRCLE = np.exp(2j * np.pi * np.arange(64) / 64)[:, None].view(np.float64)


def read_annotations(
    files: Iterable[Path], top: Path, encoding: str | None
) -> tuple[list[Drawing], set[str]]:
    """The drawings in those of the files that are LabelMe's or COCO's, and which formats they are.

    An image that is not where a file says is looked for by name, below `top`.
    """
    finder, formats = ImageFinder(top), set()
    drawings: dict[Path, Drawing] = {}
    for path in files:
        stored = _read_json(path, encoding)
        keys = stored.keys() if isinstance(stored, dict) else ()
        name = "LabelMe" if "shapes" in keys else "COCO" if "annotations" in keys else None
        if not name:
            continue
        formats.add(name)
        try:
            found = list((_labelme if name == "LabelMe" else _coco)(stored, path, finder))
        except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(f"{path} is not a valid {name} file: {cause}") from error
        for drawing in found:
            earlier = drawings.setdefault(drawing.image, drawing)
            if earlier is not drawing:
                raise InputError(
                    f"{drawing.image} is labelled twice, in {earlier.source} and {path}. "
                    "Train on the one file that you mean."
                )
    return list(drawings.values()), formats


def _read_json(path: Path, encoding: str | None) -> Any:
    try:
        content = path.read_bytes()
        return json.loads(decode_text(content, str(path), encoding) if encoding else content)
    except UnicodeError:
        raise InputError(
            f"{path} is not UTF-8 text. Name its encoding with --encoding: gb18030 for GBK, "
            "cp932 for Shift-JIS"
        ) from None
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"Cannot read {path} as JSON: {error}") from error


def _labelme(stored: dict[str, Any], path: Path, finder: ImageFinder) -> Iterator[Drawing]:
    shapes = []
    for shape in stored["shapes"]:
        label, kind = str(shape["label"]), shape.get("shape_type") or "polygon"
        points = _points(shape["points"])
        if kind in ("polygon", "oriented_rectangle", "rotation"):
            shapes.append(Drawn(label, "polygon" if len(points) > 2 else "line", points))
        elif kind in ("line", "linestrip", "point"):
            shapes.append(Drawn(label, "line", points))
        elif kind == "rectangle":
            shapes.append(Drawn(label, "box", points))
        elif kind == "circle":
            radius = np.hypot(*(points[1] - points[0]))
            shapes.append(Drawn(label, "polygon", points[0] + radius * _CIRCLE))
        elif kind == "mask":
            try:
                patch = read_mask(base64.b64decode(shape["mask"])) != 0
            except InputError as error:
                raise ValueError(f"a mask in it cannot be read ({error})") from error
            corners = np.floor(points.min(0)) + np.array([(0, 0), patch.shape[::-1]])
            changes = np.flatnonzero(np.diff(patch.T.ravel(), prepend=False))
            runs = np.diff(changes, prepend=0, append=patch.size)
            shapes.append(Drawn(label, "patch", corners, runs))
        else:
            raise ValueError(f"idps does not know the shape {kind!r}")
    try:
        image = finder.find(stored.get("imagePath") or path.stem, path, twin=True)
    except InputError:
        if not stored.get("imageData"):
            raise
        image = path
    yield Drawing(path, image, _size(stored.get("imageWidth"), stored.get("imageHeight")), shapes)


def embedded_image(path: Path, encoding: str | None = None) -> bytes:
    """The copy of its image that a LabelMe file may hold."""
    try:
        return base64.b64decode(_read_json(path, encoding)["imageData"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"the image in it cannot be read ({error})") from error


def _coco(stored: dict[str, Any], path: Path, finder: ImageFinder) -> Iterator[Drawing]:
    names = {str(item["id"]): str(item["name"]) for item in stored["categories"]}
    images = {str(item["id"]): item for item in stored["images"]}
    if len(images) < len(stored["images"]):
        raise ValueError("two of its images have the same id")
    shapes: dict[str, list[Drawn]] = defaultdict(list)
    for item in stored["annotations"]:
        key, category = str(item["image_id"]), str(item["category_id"])
        if key not in images or category not in names:
            raise ValueError(f"it does not list both image {key} and category {category}")
        shapes[key] += _coco_shapes(item, names[category])
    ids: dict[Path, str] = {}
    for key, drawn in shapes.items():
        image = finder.find(images[key]["file_name"], path)
        if ids.setdefault(image, key) != key:
            raise InputError(
                f"{path} lists one image, {image.name}, under two ids: {ids[image]} and {key}. "
                "Put its annotations under one id, or correct the file_name of the other."
            )
        size = _size(images[key].get("width"), images[key].get("height"))
        yield Drawing(path, image, size, drawn)


def _coco_shapes(item: dict[str, Any], label: str) -> Iterator[Drawn]:
    outline = item.get("segmentation")
    if isinstance(outline, dict):
        (height, width), counts = outline["size"], outline["counts"]
        runs = np.array(decode_runs(counts) if isinstance(counts, str) else counts, np.int64)
        if height * width > _MAX_PIXELS or runs.min() < 0 or runs.sum() != height * width:
            raise ValueError("a run-length mask does not add up to its size")
        yield Drawn(label, "patch", _points([(0, 0), (width, height)]), runs)
    elif outline and any(outline):
        for points in map(_points, outline if isinstance(outline[0], list) else [outline]):
            # Converters write a box as its four corners, and no vessel has that shape.
            square = len(np.unique(points, axis=0)) == 4 and all(
                len(np.unique(axis)) == 2 for axis in points.T
            )
            yield Drawn(
                label, "box" if square else "polygon" if len(points) > 2 else "line", points
            )
    else:
        corner, sides = _points(item["bbox"])
        yield Drawn(label, "box", np.array([corner, corner + sides]))


def decode_runs(text: str) -> list[int]:
    """COCO's compressed counts: five bits a letter, each from the fourth on as a difference."""
    runs: list[int] = []
    value = shift = 0
    for letter in text:
        bits = ord(letter) - 48
        value, shift = value | (bits & 0x1F) << shift, shift + 5
        if shift > 35:
            raise ValueError("a run-length mask has a run that is too long")
        if not bits & 0x20:
            value -= (1 << shift) * bool(bits & 0x10)
            runs.append(value + runs[-2] if len(runs) > 2 else value)
            value = shift = 0
    return runs


def _points(values: object) -> NDArray[np.float64]:
    points = np.array(values, float).reshape(-1, 2)
    if not (len(points) and (np.abs(points) < _FARTHEST_PX).all()):
        raise ValueError("a shape has no points, or lies far outside any image")
    return points


def _size(width: Any, height: Any) -> tuple[int, int] | None:
    return (int(width), int(height)) if width and height else None
