"""Choose what runs the network."""

import ctypes
import logging
import runpy
import sys
from importlib.util import find_spec
from pathlib import Path

from idps.base import needs_torch
from idps.errors import DeviceError, UsageError
from idps.network.maps import Runtime

DEVICES = ("auto", "cpu", "cuda")
PRECISIONS = ("auto", "f32")


def open_runtime(onnx: bytes, weights: bytes, device: str, precision: str = "auto") -> Runtime:
    """The exported network on the CPU, or the torch one on a GPU.

    Raises:
        UsageError: The device or precision is unknown, or they do not go together.
        DeviceError, MissingExtraError: "cuda" was asked for and cannot be used.
    """
    for name, value, known in (("device", device, DEVICES), ("precision", precision, PRECISIONS)):
        if value not in known:
            raise UsageError(f"{name} must be one of {', '.join(known)}, not {value!r}")
    exact = precision == "f32"
    if device == "cuda":
        if exact:
            raise UsageError("The precision f32 runs on the CPU only. Leave out the device.")
        return _open_gpu(weights)
    if device == "auto" and not exact and has_nvidia_driver():
        try:
            return _open_gpu(weights)
        except Exception as error:  # A broken torch or driver raises errors of many types.
            logging.getLogger("idps").info("The GPU is not used", exc_info=error)
    from idps.network.openvino_runtime import OpenVinoRuntime

    return OpenVinoRuntime(onnx, exact=exact)


def has_nvidia_driver() -> bool:
    """Takes under a millisecond where there is none, whereas importing torch takes seconds."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def check_cuda_build() -> None:
    """Raise `DeviceError` if torch was built for the CPU only, as PyPI's is for Windows.

    It reads torch's version file, to save the seconds that importing torch takes.
    """
    if (spec := find_spec("torch")) and spec.origin:
        build = runpy.run_path(str(Path(spec.origin).with_name("version.py")))
        if not (build["cuda"] or build.get("hip")):
            raise DeviceError(
                f"The installed torch {build['__version__']} was built without CUDA. Install the "
                "CUDA build of torch and torchvision from pytorch.org, or use --device cpu."
            )


def _open_gpu(weights: bytes) -> Runtime:
    check_cuda_build()
    with needs_torch("A GPU"):
        from idps.network.torch_runtime import TorchRuntime

        return TorchRuntime(weights, "cuda")
