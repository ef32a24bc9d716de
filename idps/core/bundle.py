"""A model folder: the networks, the rules that read their output, the depth model and a card."""

import hashlib
import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path, PureWindowsPath

from classifiers import RejectionReason
from fitting import OutcomeModel
from idps.base import STORE, write_atomically
from idps.core.provenance import Provenance
from idps.core.rules import Rules
from idps.errors import ModelError, OutputError

FORMAT = 3

SHIPPED = Path(__file__).parents[1] / "model"

MANIFEST = "bundle.json"
NETWORK, WEIGHTS = "network.onnx", "network.safetensors"
CLASSIFIER, CLASSIFIER_WEIGHTS = "classifier.onnx", "classifier.safetensors"
RULES, DEPTH, CARD, PROVENANCE = "rules.json", "depth.json", "card.md", "seen.json"
COHORT = "cohort.json"
_FILES = (NETWORK, WEIGHTS, RULES, DEPTH, CARD)
_CLASSIFIER_FILES = (CLASSIFIER, CLASSIFIER_WEIGHTS)
_OPTIONAL = (PROVENANCE, COHORT, *_CLASSIFIER_FILES)
_BINARY = (NETWORK, WEIGHTS, *_CLASSIFIER_FILES)
_MAX_UNZIPPED = 2**29


@dataclass(frozen=True, eq=False)
class Bundle:
    """A model's files, in memory and checked against their checksums."""

    name: str
    version: str
    files: Mapping[str, bytes]

    @classmethod
    def load(
        cls, folder: str | os.PathLike[str] | None = None, *, as_stored: bool = False
    ) -> "Bundle":
        """Read a model folder, or a zip file of one; by default the shipped one.

        A model of release 0.2.0 gets the shipped frame classifier, unless it is read `as_stored`.

        Raises:
            ModelError: It is missing, damaged, or of a format that this release does not read.
        """
        folder = SHIPPED if folder is None else Path(folder)
        is_zipped = folder.suffix.lower() == ".zip" and folder.is_file()
        try:
            read = _unzipped(folder).__getitem__ if is_zipped else partial(_read, folder)
            manifest = json.loads(read(MANIFEST))
            if manifest["format"] > FORMAT:
                raise ModelError(f"The model in {folder} is from a newer idps. Upgrade idps.")
            if manifest["format"] == 1:
                raise ModelError(
                    f"The model in {folder} has format 1, which idps no longer reads. Make it "
                    "again with idps train."
                )
            names = (*_FILES, *(name for name in _OPTIONAL if name in manifest["files"]))
            if (CLASSIFIER in names) != (CLASSIFIER_WEIGHTS in names):
                raise ValueError("half of the frame classifier is missing")
            files = {name: read(name) for name in names}
            bundle = cls(manifest["name"], manifest["version"], files)
            changed = [name for name in names if bundle.checksums[name] != manifest["files"][name]]
        except OSError as error:
            raise ModelError(_load_error(folder, error)) from error
        except (ValueError, KeyError, TypeError) as error:
            raise ModelError(f"The model in {folder} is damaged: bad {MANIFEST}") from error
        if changed:
            raise ModelError(
                f"The model in {folder} is damaged: wrong checksum for {', '.join(changed)}. "
                "Copy or install it again."
            )
        if as_stored or folder == SHIPPED or not bundle.predates_classifier:
            return bundle
        return bundle.with_shipped_classifier()

    def with_shipped_classifier(self) -> "Bundle":
        """Add the shipped frame classifier and its thresholds, if this model only scores ME-NBI."""
        rules = self.rules
        waives_faults = set(rules.waived) - {RejectionReason.ONLY_TYPE_A.name}
        if not rules.modality.has_vessels or rules.is_for_another_organ or waives_faults:
            return self
        shipped = Bundle.load()
        if not shipped.classifier_files:
            return self
        acceptance = replace(
            rules.acceptance,
            min_magnified=shipped.rules.acceptance.min_magnified,
            surely_magnified=shipped.rules.acceptance.surely_magnified,
            min_spoilt=shipped.rules.acceptance.min_spoilt,
            min_usable=shipped.rules.acceptance.min_usable,
            max_spoilt_for_negative=shipped.rules.acceptance.max_spoilt_for_negative,
        )
        text = replace(rules, acceptance=acceptance).to_json()
        return replace(self, files={**self.files, **shipped.classifier_files, RULES: text.encode()})

    def save(self, folder: Path) -> None:
        """Write the model into a folder that is new, empty or holds a model."""
        check_destination(folder)
        for name, content in self.stored_files().items():
            write_atomically(folder / name, content)

    def stored_files(self) -> dict[str, bytes]:
        """Return the files of its folder, in the order in which to write them."""
        about = {"format": FORMAT, "name": self.name, "version": self.version}
        manifest = json.dumps(about | {"files": self.checksums}, indent=1)
        # The manifest goes first: it claims the folder, and exposes a save that was cut short.
        return {MANIFEST: manifest.encode() + b"\n", **self.files}

    @cached_property
    def checksums(self) -> dict[str, str]:
        """SHA-256 of each file. Text is hashed with LF line ends, which git may have changed."""
        return {
            name: hashlib.sha256(
                content if name in _BINARY else content.replace(b"\r\n", b"\n")
            ).hexdigest()
            for name, content in self.files.items()
        }

    @cached_property
    def digest(self) -> str:
        """Changes whenever anything that can change a result does."""
        names = (NETWORK, WEIGHTS, RULES, DEPTH, *self.classifier_files)
        deciding = "".join(self.checksums[name] for name in names)
        return hashlib.sha256(deciding.encode()).hexdigest()[:16]

    @property
    def classifier_files(self) -> dict[str, bytes]:
        """The frame classifier's files by name. It is empty if the model has none."""
        return {name: self.files[name] for name in _CLASSIFIER_FILES if name in self.files}

    @property
    def predates_classifier(self) -> bool:
        """Whether it is as release 0.2.0 wrote it. A later model may lack one on purpose."""
        thresholds = json.loads(self.files[RULES])["acceptance"]
        return not self.classifier_files and "min_usable" not in thresholds

    @cached_property
    def rules(self) -> Rules:
        rules = Rules.from_json(self.files[RULES].decode())
        if self.predates_classifier:  # It set no such limit, and its runs keep their results.
            return replace(rules, acceptance=replace(rules.acceptance, max_spoilt_for_negative=1.0))
        return rules

    @cached_property
    def depth(self) -> OutcomeModel:
        return OutcomeModel.from_json(self.files[DEPTH].decode())

    @cached_property
    def provenance(self) -> Provenance:
        """The frames that it was trained or fitted on, if it has a record of them."""
        return (
            Provenance.from_json(self.files[PROVENANCE].decode())
            if PROVENANCE in self.files
            else Provenance()
        )


def _read(folder: Path, name: str) -> bytes:
    return (folder / name).read_bytes()


def _unzipped(path: Path) -> dict[str, bytes]:
    """Return the files of the one model in a zip file, at whatever depth it lies."""
    try:
        with zipfile.ZipFile(path) as archive:
            # Some Windows programs separate folders with a backslash.
            members = {PureWindowsPath(member.filename): member for member in archive.infolist()}
            folders = [name.parent for name in members if name.name == MANIFEST]
            if len(folders) != 1:
                raise ModelError(f"{path} holds {len(folders)} models. Zip one model folder.")
            names = [n for n in (MANIFEST, *_FILES, *_OPTIONAL) if folders[0] / n in members]
            wanted = {name: members[folders[0] / name] for name in names}
            if sum(member.file_size for member in wanted.values()) > _MAX_UNZIPPED:
                raise ModelError(f"The model in {path} is over 512 MB, which idps does not read.")
            files = {name: archive.read(member) for name, member in wanted.items()}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ModelError(
            f"{path} cannot be unzipped: it is damaged, has a password or uses an unusual "
            "compression. Copy it again, or unzip it and name the folder."
        ) from error
    if lacking := [name for name in _FILES if name not in files]:
        raise ModelError(f"{path} is not a whole idps model: it has no {lacking[0]}.")
    return files


def _load_error(folder: Path, error: OSError) -> str:
    name = Path(error.filename or MANIFEST).name
    if name != MANIFEST or not isinstance(error, FileNotFoundError | NotADirectoryError):
        return f"{folder} is not a whole idps model: cannot read {name} ({error.strerror})."
    if (folder / STORE).is_dir():
        fault = "holds results, not a model"
    elif folder.is_dir():
        fault = f"is not a model: it has no {MANIFEST}"
    else:
        fault = "is a file, not a model's folder or zip" if folder.exists() else "does not exist"
    return f"{folder} {fault}. Name the model folder that idps fit or idps train wrote with -o."


def check_destination(folder: Path) -> None:
    """Refuse to write a model over files that are not a model's."""
    if folder.is_file():
        raise OutputError(f"{folder} is a file. Name a folder for the model.")
    existing = [name for name in (MANIFEST, *_FILES, *_OPTIONAL) if (folder / name).exists()]
    try:
        is_model = NETWORK in json.loads((folder / MANIFEST).read_bytes())["files"]
    except (OSError, ValueError, KeyError, TypeError):
        is_model = False
    if existing and not is_model:
        raise OutputError(
            f"{folder} holds {existing[0]}, which idps did not write. Name a new folder."
        )


def check_no_model(folder: Path) -> None:
    """Refuse to put results into a model's folder, which is made to be shared."""
    if (folder / MANIFEST).is_file() and (folder / NETWORK).is_file():
        raise OutputError(
            f"{folder} is a model, which must hold no patient's data. Name another folder with -o; "
            "to use the model, give it as --model."
        )
