# /// script
# requires-python = "==3.13.*"
# ///
"""Build the portable Windows folder: `uv run --python 3.13 windows/build.py FOLDER`.

It runs on Windows or Linux, and needs uv, micromamba and the internet. Python and the Visual C++
runtime come from conda-forge, and the libraries from PyPI. The folder itself needs no installation
and no internet.
"""

import argparse
import compileall
import json
import shutil
import subprocess
import sys
from pathlib import Path
from py_compile import PycInvalidationMode
from tempfile import TemporaryDirectory

HERE = Path(__file__).resolve().parent
PYTHON = "3.13"  # pyjpegls has no later wheel.

_UNUSED = (
    *("api-ms-win-*", "*.pdb", "bin", "conda-meta", "etc", "include", "libs", "share", "Tools"),
    *("Library", "Scripts", "DLLs/*.pdb", "DLLs/_tkinter.pyd", "tcl*.dll", "tk*.dll"),
    *("Lib/ensurepip", "Lib/idlelib", "Lib/test", "Lib/tkinter", "Lib/turtledemo"),
    "Lib/site-packages/bin",
    "Lib/site-packages/openvino/libs/openvino_intel_[gn]pu_*",  # 140 MB; idps uses only its CPU.
    "Lib/site-packages/idps-*/direct_url.json",  # It holds a path of the building machine.
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="The folder to make. It must not exist.")
    parser.add_argument(
        "--no-compile", action="store_true", help="Build sooner. Each start is slow if read-only."
    )
    options = parser.parse_args()
    folder = options.folder.absolute()
    if folder.exists():
        parser.error(f"{folder} exists. Name a new folder.")
    if missing := [program for program in ("uv", "micromamba") if not shutil.which(program)]:
        parser.error(f"Install {' and '.join(missing)} first.")
    if not (options.no_compile or sys.version.startswith(f"{PYTHON}.")):
        parser.error(
            f"This needs Python {PYTHON}. Use: uv run --python {PYTHON} windows/build.py FOLDER"
        )

    # The folder appears only when it is whole.
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="idps-", dir=folder.parent) as scratch:
        draft = Path(scratch, "idps")
        add_python(draft, Path(scratch, "conda"))
        add_idps(draft / "python/Lib/site-packages")
        remove_unused(draft / "python")
        if not options.no_compile:
            compile_sources(draft / "python/Lib")
        add_launcher(draft)
        draft.rename(folder)
    print(f"Built {folder}. Copy the whole folder to a computer with 64-bit Windows 10 or later.")


def add_python(folder: Path, environment: Path) -> None:
    """Copy in Python and the runtime, with their licences."""
    packages = (f"python={PYTHON}", "vc14_runtime", "vcomp14", "ucrt")
    source = ("--platform", "win-64", "--override-channels", "--channel", "conda-forge")
    run("micromamba", "create", "--quiet", "--yes", "--prefix", environment, *source, *packages)
    # On Linux, micromamba puts pip into a folder "lib", which would clash with "Lib" on Windows.
    left_out = {"lib", "site-packages", "__pycache__"}
    shutil.copytree(environment, folder / "python", ignore=lambda *_: left_out)
    # Windows looks for a DLL beside python.exe first, whatever else is installed.
    for library in environment.glob("Library/bin/*.dll"):
        shutil.copy(library, folder / "python")
    for record in environment.glob("conda-meta/*.json"):
        package = Path(json.loads(record.read_bytes())["extracted_package_dir"])
        if (licences := package / "info/licenses").is_dir():
            shutil.copytree(licences, folder / "licences" / record.stem)


def add_idps(packages: Path) -> None:
    """Unlike pip, uv chooses each library's dependencies for the system that is named."""
    system = ("--python-platform", "x86_64-pc-windows-msvc", "--python-version", PYTHON)
    wheels = ("--only-binary", ":all:", "--no-binary", "idps", "--reinstall-package", "idps")
    place = ("--python", sys.executable, "--target", packages, "--link-mode", "copy")
    run("uv", "pip", "install", "--quiet", *system, *wheels, *place, HERE.parent)


def remove_unused(python: Path) -> None:
    """The libraries' tests are many small files, which are slow to copy and have long paths."""
    tests = python.glob("Lib/site-packages/*/**/tests")
    unused = [path for pattern in _UNUSED for path in python.glob(pattern)]
    # numpy.testing, which SciPy loads, imports from NumPy's tests.
    unused += [path for path in tests if "numpy" not in path.relative_to(python).parts]
    for path in unused:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def compile_sources(library: Path) -> None:
    """Bytecode is checked by content, since ZIP files and USB drives change a file's time."""
    mode = PycInvalidationMode.CHECKED_HASH
    compileall.compile_dir(library, quiet=2, stripdir=library, invalidation_mode=mode, workers=0)


def add_launcher(folder: Path) -> None:
    """cmd.exe needs CRLF line ends, and older Notepads need the byte-order mark as well."""
    for name, encoding in (("idps.cmd", "utf-8"), ("README.txt", "utf-8-sig")):
        (folder / name).write_text((HERE / name).read_text("utf-8"), encoding, newline="\r\n")
    shutil.copy(HERE.parent / "LICENSE", folder / "licences/idps.txt")


def run(*command: str | Path) -> None:
    if subprocess.run(command, check=False).returncode:
        sys.exit(f"{command[0]} failed, so nothing was built.")


if __name__ == "__main__":
    main()
