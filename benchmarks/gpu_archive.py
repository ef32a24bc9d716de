"""Pack what measures idps on an offline Linux machine with a GPU.

    python -m benchmarks.gpu_archive idps-gpu.zip [--python-version 3.13] [--rehearse]

That machine needs only torch, torchvision, NumPy, OpenCV, Numba and SciPy, at versions that
pyproject.toml allows. Unpack the archive there, and run in its folder:

    PYTHONPATH=site python -m idps benchmark --device cuda
    PYTHONPATH=site python -m pytest tests/idps/network/test_runtimes.py

`--rehearse` runs both here, in an environment of those libraries alone, with torch on the CPU.
"""

import argparse
import os
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Iterable
from importlib.metadata import distribution, version
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PRESENT = ("torch", "torchvision", "numpy", "opencv-python-headless", "numba", "scipy")
PACKED = (
    *("babel", "filelock", "hypothesis", "lazy-loader", "lightgbm", "pytest", "rich"),
    *("segmentation-models-pytorch", "simplejpeg", "typer", "xlsxwriter"),
)
SOURCE = (
    *("ava", "classifiers", "fitting", "idps", "vessel", "LICENSE", "pyproject.toml"),
    *("tests/conftest.py", "tests/idps/network"),
)
PLATFORMS = ("manylinux_2_28", "manylinux_2_27", "manylinux_2_17", "manylinux2014")
MAX_MEGABYTES = 60
ROOT = Path(__file__).parents[1]

_BENCHMARK_ON_CPU = """
from idps.cli import main
from idps.network import TorchRuntime, devices
devices._open_gpu = lambda weights: TorchRuntime(weights, "cpu")
main(["benchmark", "--device", "cuda", "--frames", "2", "--workers", "2"])
"""


def with_requirements(names: Iterable[str]) -> set[str]:
    """These installed distributions, and all that they require."""
    found, waiting = set(), list(names)
    while waiting:
        if (name := canonicalize_name(waiting.pop())) not in found:
            found.add(name)
            needs = map(Requirement, distribution(name).requires or ())
            waiting += [n.name for n in needs if not n.marker or n.marker.evaluate({"extra": ""})]
    return found


def pack(archive: Path, python_version: str) -> None:
    """Write the source, and in `site` the missing libraries at the versions installed here."""
    missing = sorted(with_requirements(PACKED) - with_requirements(PRESENT))
    tracked = subprocess.check_output(["git", "ls-files", "-z", *SOURCE], cwd=ROOT, text=True)
    with TemporaryDirectory() as site, ZipFile(archive, "w", ZIP_DEFLATED) as packed:
        subprocess.check_call(
            [
                *(sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"),
                *("--only-binary=:all:", "--target", site, "--python-version", python_version),
                *(f"--platform={platform}_x86_64" for platform in PLATFORMS),
                *(f"{name}=={version(name)}" for name in missing),
            ]
        )
        for name in filter(None, tracked.split("\0")):
            packed.write(ROOT / name, name)
        for path in sorted(Path(site).rglob("*")):
            packed.write(path, "site" / path.relative_to(site))


def rehearse(archive: Path) -> None:
    with TemporaryDirectory() as name:
        environment, unpacked = Path(name, "environment"), Path(name, "unpacked")
        venv.create(environment, symlinks=True)
        libraries = Path(sysconfig.get_path("purelib", "venv", {"base": environment}))
        present = {
            file.parts[0]: library.locate_file(file.parts[0])
            for library in map(distribution, with_requirements(PRESENT))
            for file in library.files
            if file.parts[0] != ".."
        }
        for entry, target in present.items():
            (libraries / entry).symlink_to(target)
        with ZipFile(archive) as packed:
            packed.extractall(unpacked)
        tests = ("-m", "pytest", "-q", "tests/idps/network/test_runtimes.py")
        for arguments in (("-c", _BENCHMARK_ON_CPU), tests):
            subprocess.check_call(
                [environment / "bin/python", *arguments],
                cwd=unpacked,
                env=os.environ | {"PYTHONPATH": "site"},
            )


def main() -> None:
    here = sysconfig.get_python_version()
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("archive", type=Path)
    parser.add_argument("--python-version", default=here, help="that of the GPU's machine")
    parser.add_argument("--rehearse", action="store_true")
    options = parser.parse_args()
    if options.rehearse and options.python_version != here:
        parser.error(f"only an archive for Python {here} can be rehearsed here")
    pack(options.archive, options.python_version)
    megabytes = options.archive.stat().st_size / 1e6
    print(f"{options.archive}: {megabytes:.1f} MB")
    if megabytes > MAX_MEGABYTES:
        sys.exit(f"That is over {MAX_MEGABYTES} MB.")
    if options.rehearse:
        rehearse(options.archive)


if __name__ == "__main__":
    main()
