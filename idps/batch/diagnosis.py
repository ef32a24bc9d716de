"""Check an installation. Nothing heavy is imported up here, since it may be what is broken."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from idps.errors import DeviceError, IdpsError

_LIBRARIES = {
    "NumPy": "numpy",
    "SciPy": "scipy.ndimage",
    "OpenCV": "cv2",
    "Pillow": "PIL.Image",
    "simplejpeg": "simplejpeg",
    "Numba": "numba",
    "LightGBM": "lightgbm",
    "OpenVINO": "idps.network.openvino_runtime",
    "PyAV": "av",
    "pyjpegls": "jpeg_ls",
    "SQLite": "sqlite3",
}
_KNOWN = {"simulated-B1": ("B1", "EP-SM1"), "simulated-B3": ("B3", "SM2-3")}
_REINSTALL = "Install idps again, in a new virtual environment."


class Check(NamedTuple):
    """One check. If it did not pass, `detail` says how to mend it."""

    name: str
    passed: bool
    detail: str


def diagnose(model: Path | None = None) -> Iterator[Check]:
    """Check the native libraries and, if they load, the model, the GPU and known results."""
    loaded = True
    for name, module in _LIBRARIES.items():
        yield (check := _run(name, partial(_load, name, module)))
        loaded &= check.passed
    if loaded:
        yield _run("Model", partial(_check_model, model))
        yield _run("GPU", _check_gpu)
        yield _run("Known lesions", _check_known_lesions)


def _run(name: str, check: Callable[[], str]) -> Check:
    try:
        return Check(name, True, check())
    except IdpsError as error:
        return Check(name, False, str(error))
    except Exception as error:
        return Check(name, False, f"{type(error).__name__}: {error}\n{_REINSTALL}")


def _load(name: str, module: str) -> str:
    from idps.base import cannot_load

    try:
        import_module(module)
    except Exception as error:
        raise cannot_load(name, error) from error
    return "loads"


def _check_model(model: Path | None) -> str:
    import numpy as np

    from idps.analysis import Analyzer

    analyzer = Analyzer(model, device="cpu")
    analyzer.runtime(np.zeros((64, 64, 3), np.uint8))
    return (
        f"{analyzer.model.name} {analyzer.model.version} runs with {analyzer.runtime.description}"
    )


def _check_gpu() -> str:
    from idps.analysis import Analyzer
    from idps.errors import MissingExtraError
    from idps.network import check_cuda_build, has_nvidia_driver

    if not has_nvidia_driver():
        return "no NVIDIA driver, so the CPU is used"
    try:
        check_cuda_build()
    except DeviceError as error:
        return f"not used. {error}"
    try:
        return Analyzer(device="cuda").runtime.description
    except MissingExtraError as error:
        return f"not used. {error}"


def _check_known_lesions() -> str:
    """The shipped model must find what was drawn, on the device that scoring would choose."""
    from idps.analysis import Analyzer
    from idps.batch.demo import LESIONS, simulated_jpeg

    analyzer = Analyzer()
    for name, expected in _KNOWN.items():
        frames = [simulated_jpeg(*drawing) for drawing in LESIONS[name][:2]]
        lesion = analyzer.analyze_lesion(frames, workers=1)
        if (lesion.jes_type, lesion.depth) != expected:
            raise DeviceError(
                f"{name} gave {lesion.jes_type} and {lesion.depth or lesion.reason}, not "
                f"{' and '.join(expected)}, with {analyzer.runtime.description}. Do not rely on "
                f"this machine's results. {_REINSTALL} If that does not help, check whether "
                "--precision f32 gives other results."
            )
    return "simulated B1 and B3 lesions get their types and depths"
