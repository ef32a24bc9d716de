"""A model folder: the network, the rules that read its maps, the depth model and a card."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

from classifiers import Acceptance, Typing
from fitting import OutcomeModel
from idps.errors import ModelError, OutputError
from idps.files import write_atomically
from idps.output_layout import STORE
from idps.seen import Seen

FORMAT = 2

BASE_VIEW_SIZE = 576
"""The view size of a model that states none, and the one in which pixel constants are given."""

SHIPPED = Path(__file__).with_name("model")

MANIFEST = "bundle.json"
NETWORK, WEIGHTS = "network.onnx", "network.safetensors"
RULES, DEPTH, CARD, SEEN = "rules.json", "depth.json", "card.md", "seen.json"
VESSELS, GASTRIC = "vessels", "gastric"
_FILES = (NETWORK, WEIGHTS, RULES, DEPTH, CARD)
_OPTIONAL = (SEEN,)


@dataclass(frozen=True)
class Rules:
    """How the network's maps are read.

    Attributes:
        typing: How vessels get their JES types.
        acceptance: Which frames are turned away.
        waived: The names of the `Refusal`s in spite of which this model scores a frame.
        zoom: How magnified its pictures are, unless the user says otherwise.
        kind: What the network finds: `VESSELS`, or a `GASTRIC` lesion and its findings.
        taught: The gastric findings that it has learnt. The others are unknown.
        view_size: The longer side of the field of view, in the pixels that the network sees.
    """

    typing: Typing = field(default_factory=Typing)
    acceptance: Acceptance = field(default_factory=Acceptance)
    waived: tuple[str, ...] = ()
    zoom: float = 1.0
    kind: str = VESSELS
    taught: tuple[str, ...] = ()
    view_size: int = BASE_VIEW_SIZE

    @property
    def view_scale(self) -> float:
        """How many pixels of its view stand for one at `BASE_VIEW_SIZE`."""
        return self.view_size / BASE_VIEW_SIZE

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1)

    @classmethod
    def from_json(cls, text: str) -> "Rules":
        stored = json.loads(text)
        return cls(
            Typing(**stored["typing"]),
            Acceptance(**stored["acceptance"]),
            tuple(stored.get("waived", ())),
            stored.get("zoom", 1.0),
            stored.get("kind", VESSELS),
            tuple(stored.get("taught", ())),
            stored.get("view_size", BASE_VIEW_SIZE),
        )


@dataclass(frozen=True, eq=False)
class Bundle:
    """A model's files, in memory and checked against their checksums."""

    name: str
    version: str
    files: Mapping[str, bytes]

    @classmethod
    def load(cls, folder: str | os.PathLike[str] | None = None) -> "Bundle":
        """Read a model folder; by default the shipped one.

        Raises:
            ModelError: It is missing, damaged or from a newer release.
        """
        folder = SHIPPED if folder is None else Path(folder)
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if manifest["format"] > FORMAT:
                raise ModelError(f"The model in {folder} is from a newer idps. Upgrade idps.")
            names = (*_FILES, *(name for name in _OPTIONAL if name in manifest["files"]))
            files = {name: (folder / name).read_bytes() for name in names}
            bundle = cls(manifest["name"], manifest["version"], files)
            changed = [name for name in names if bundle.checksums[name] != manifest["files"][name]]
        except OSError as error:
            raise ModelError(_why_unread(folder, error)) from error
        except (ValueError, KeyError, TypeError) as error:
            raise ModelError(f"The model in {folder} is damaged: bad {MANIFEST}") from error
        if changed:
            raise ModelError(
                f"The model in {folder} is damaged: wrong checksum for {', '.join(changed)}. "
                "Copy or install it again."
            )
        return bundle

    def save(self, folder: Path) -> None:
        """Write the model into a folder that is new, empty or holds a model."""
        check_destination(folder)
        manifest = {
            "format": FORMAT,
            "name": self.name,
            "version": self.version,
            "files": self.checksums,
        }
        # The manifest goes first: it claims the folder, and exposes a save that was cut short.
        files = {MANIFEST: json.dumps(manifest, indent=1).encode() + b"\n", **self.files}
        for name, content in files.items():
            write_atomically(folder / name, content)

    @cached_property
    def checksums(self) -> dict[str, str]:
        """SHA-256 of each file. Text is hashed with LF line ends, which git may have changed."""
        return {
            name: hashlib.sha256(
                content if name in (NETWORK, WEIGHTS) else content.replace(b"\r\n", b"\n")
            ).hexdigest()
            for name, content in self.files.items()
        }

    @cached_property
    def digest(self) -> str:
        """Changes whenever anything that can change a result does."""
        deciding = "".join(self.checksums[name] for name in (NETWORK, WEIGHTS, RULES, DEPTH))
        return hashlib.sha256(deciding.encode()).hexdigest()[:16]

    @cached_property
    def rules(self) -> Rules:
        return Rules.from_json(self.files[RULES].decode())

    @cached_property
    def depth(self) -> OutcomeModel:
        return OutcomeModel.from_json(self.files[DEPTH].decode())

    @cached_property
    def seen(self) -> Seen:
        """The frames that it learnt from. Format 1 kept no record of them."""
        return Seen.from_json(self.files[SEEN].decode()) if SEEN in self.files else Seen()


def _why_unread(folder: Path, error: OSError) -> str:
    name = Path(error.filename or MANIFEST).name
    if name != MANIFEST or not isinstance(error, FileNotFoundError | NotADirectoryError):
        return f"{folder} is not a whole idps model: cannot read {name} ({error.strerror})."
    if (folder / STORE).is_dir():
        fault = "holds results, not a model"
    elif folder.is_dir():
        fault = f"is not a model: it has no {MANIFEST}"
    else:
        fault = "is a file, not a model's folder" if folder.exists() else "does not exist"
    return f"{folder} {fault}. Name the model folder that idps fit or idps train wrote with -o."


def check_destination(folder: Path) -> None:
    """Refuse to write a model over files that are not a model's."""
    if folder.is_file():
        raise OutputError(f"{folder} is a file. Name a folder for the model.")
    taken = [name for name in (MANIFEST, *_FILES, *_OPTIONAL) if (folder / name).exists()]
    try:
        ours = NETWORK in json.loads((folder / MANIFEST).read_bytes())["files"]
    except (OSError, ValueError, KeyError, TypeError):
        ours = False
    if taken and not ours:
        raise OutputError(
            f"{folder} holds {taken[0]}, which idps did not write. Name a new folder."
        )


def check_no_model(folder: Path) -> None:
    """Refuse to put results into a model's folder, which is made to be handed on."""
    if (folder / MANIFEST).is_file() and (folder / NETWORK).is_file():
        raise OutputError(
            f"{folder} is a model, which must hold no patient's data. Name another folder with -o; "
            "to use the model, give it as --model."
        )
