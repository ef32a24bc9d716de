"""A trained comparison network as a folder: safetensors and a small JSON file."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from idps.errors import ModelError

if TYPE_CHECKING:
    from idps.baseline.resnet import ResNet

FORMAT = 1

FILES = _ABOUT, _WEIGHTS = "blackbox/comparison.json", "blackbox/comparison.safetensors"
_TEXTS = ("negative", "positive", "trained_on")


@dataclass(frozen=True, kw_only=True, eq=False)
class BaselineModel:
    """A network that calls `positive` from log-odds of 0, and what it was trained on."""

    network: "ResNet"
    negative: str
    positive: str
    trained_on: str

    def files(self) -> dict[str, bytes]:
        """Return its files, by their path in a model's folder."""
        from safetensors.torch import save

        weights = save({k: v.cpu().contiguous() for k, v in self.network.state_dict().items()})
        about = {"format": FORMAT, "sha256": hashlib.sha256(weights).hexdigest()}
        about |= {name: getattr(self, name) for name in _TEXTS}
        return {_WEIGHTS: weights, _ABOUT: json.dumps(about, indent=1).encode()}

    @classmethod
    def load(cls, folder: Path) -> "BaselineModel":
        """Read it from a model's folder. Raises `ModelError` if it is missing, damaged or newer."""
        from safetensors.torch import load

        from idps.baseline.resnet import ResNet

        try:
            about = json.loads((folder / _ABOUT).read_bytes())
            if about["format"] > FORMAT:
                raise ModelError(f"The network in {folder} is from a newer idps. Upgrade idps.")
            weights = (folder / _WEIGHTS).read_bytes()
            if hashlib.sha256(weights).hexdigest() != about["sha256"]:
                raise ValueError("wrong checksum")
            network = ResNet()
            network.load_state_dict(load(weights))
            return cls(network=network, **{name: str(about[name]) for name in _TEXTS})
        except OSError as error:
            raise ModelError(
                "This model has no comparison network that can be read. Train one with "
                "idps fit --compare-network, and pass its model folder as --model."
            ) from error
        except (ValueError, KeyError, TypeError, RuntimeError) as error:
            raise ModelError(f"The network in {folder} is damaged. Copy it again.") from error
