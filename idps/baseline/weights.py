"""Find the ImageNet weights. Nothing is downloaded unless the user has asked for it."""

import os
from pathlib import Path

from idps.base import needs_torch
from idps.errors import ModelError

JOB = "The comparison network"

_REPOSITORY, _FILE = "timm/resnet50.a1_in1k", "model.safetensors"
_BY_HAND = (
    f"fetch https://huggingface.co/{_REPOSITORY}/resolve/main/{_FILE} on any machine and pass it "
    "as --network-weights FILE"
)


def find_weights(path: str | os.PathLike[str] | None = None, *, download: bool = False) -> Path:
    """The file that was named, else the one in Hugging Face's cache, else a download if allowed.

    Raises:
        MissingExtraError: The torch extra is not installed.
        ModelError: There is no such file, or it does not hold a ResNet-50.
    """
    with needs_torch(JOB):
        from idps.baseline.resnet import from_imagenet
    found = Path(path) if path else _from_hub(download)
    from_imagenet(found)
    return found


def _from_hub(download: bool) -> Path:
    with needs_torch(JOB):
        import huggingface_hub as hub
    if isinstance(cached := hub.try_to_load_from_cache(_REPOSITORY, _FILE), str):
        return Path(cached)
    if not download:
        raise ModelError(
            f"{JOB} starts from ImageNet weights (102 MB), which are not on this machine.\n"
            f"Add --download-weights to get them from huggingface.co, or {_BY_HAND}."
        )
    try:
        return Path(hub.hf_hub_download(_REPOSITORY, _FILE, token=False))
    except Exception as error:  # The client raises its own errors and those of its transport.
        raise ModelError(
            f"The ImageNet weights could not be downloaded ({type(error).__name__}).\n"
            f"Try again, or {_BY_HAND}."
        ) from error
