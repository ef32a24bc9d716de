"""Score and review what is dropped on the portable folder's `idps.cmd`, in the user's language."""

import ctypes
import locale
import os
import re
import secrets
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from typer import Exit

from idps.base import HEADER, LANGUAGES, current_language, tr, tr_stored, using_language
from idps.cli.app import exit_on_error
from idps.cli.terminal import interrupt_on_signals, progress_bar, say, warn
from idps.errors import BusyError, DeviceError, EmptyInputError, OutputError

if TYPE_CHECKING:
    from idps.runs import Run

RESULTS, DEMO = "idps-results", "idps-demo"


def main(arguments: Sequence[str]) -> None:
    """Exit with the statuses of the `idps` program. `idps.cmd` waits for a key unless it is 0."""
    with using_language(_display_language()), exit_on_error():
        try:
            sys.exit(_score_and_review(arguments))
        except (KeyboardInterrupt, Exit):  # The progress bar turns the first into the second.
            warn(tr("Stopped. Your work is saved. Drop the same folders again to continue."))
            sys.exit(130)
        except Exception as error:
            warn("", _advice(error))
            raise


def dropped_paths(shell_line: str) -> list[str]:
    """Read the paths from the line with which Explorer started cmd.exe."""
    _, *after_script = re.split(r'(?i)\\idps\.cmd["\s]', shell_line, maxsplit=1)
    return _paths_in("".join(after_script))


def results_folder(inputs: Sequence[Path]) -> Path:
    """Choose a folder beside the inputs, or else in the user's folder.

    Reports show patients' images. So they do not go to Documents, which OneDrive often uploads.
    """
    with suppress(OSError, ValueError):  # ValueError: the inputs are on several drives.
        out = Path(os.path.commonpath([path.parent for path in inputs]), RESULTS)
        # Only trying tells whether Windows allows it.
        trial = (out if out.is_dir() else out.parent) / f".{secrets.token_hex(6)}"
        trial.mkdir()
        trial.rmdir()
        return out
    return Path.home() / RESULTS


def _score_and_review(arguments: Sequence[str]) -> int:
    say(f"idps: {tr('For research only')}", "")
    interrupt_on_signals()
    given = arguments or dropped_paths(os.environ.get("IDPS_SHELL_LINE", "")) or _ask()
    say(tr("Working. The first time takes a few minutes. Keep this window open."))
    run = _score(given)
    warn(*run.notes)
    if run.failures:
        warn(tr("These files could not be scored:"))
        warn(*(f"  {path}: {tr_stored(reason)}" for path, reason in run.failures.items()))
    say(tr("The results are in {folder}", folder=run.out), "")
    _review(run.out)
    return 1 if run.failures else 0


def _ask() -> list[str]:
    say(
        tr("Drag a folder of images into this window, and press Enter."),
        tr("To see an example with simulated images, just press Enter."),
    )
    line = _read_line().strip()
    return [line] if os.path.lexists(line) else _paths_in(line)


def _score(given: Sequence[str]) -> "Run":
    from idps.base import prepare_to_score

    prepare_to_score()
    from idps.batch import follow_move, run_demo, score
    from idps.runs import absolute, load_run

    stages = {
        "Starting": tr("Starting"),
        "Frames": tr("Analysing images"),
        "Video": tr("Reading video"),
    }
    inputs = absolute(given)
    if len(inputs) == 1 and os.path.lexists(inputs[0] / HEADER):
        follow_move(inputs[0])
        return load_run(inputs[0])
    with progress_bar(if_stopped="", names=lambda stage: stages.get(stage, tr("Saving"))) as bar:
        if not inputs:
            return run_demo(Path.home() / DEMO, language=current_language(), progress=bar)
        out = results_folder(inputs)
        if is_run := (out / HEADER).exists():
            follow_move(out)
        language = None if is_run else current_language()
        inputs = [path for path in inputs if path != out]
        return score(inputs, out, language=language, processes=True, progress=bar)


def _review(out: Path) -> None:
    from idps.review import serve

    with serve(out) as page:
        say(tr("The review opens in your browser. If it does not, open this address:"), page.url)
        page.open_browser()
        say("", tr("Corrections are saved as you make them. To finish, press Enter here."))
        _read_line()
        say(tr("Updating the tables and reports…"))


def _paths_in(text: str) -> list[str]:
    """Windows quotes a path that has an ASCII space, and no path holds a quotation mark."""
    return [quoted or bare for quoted, bare in re.findall(r'"([^"]*[^" ])"|([^" ]+)', text)]


def _read_line() -> str:
    if sys.platform == "win32" and sys.stdin.isatty():
        import msvcrt

        while msvcrt.kbhit():  # An Enter from while the user waited must not end the review.
            msvcrt.getwch()
    return sys.stdin.readline()


def _display_language() -> str:
    name = os.environ.get("LANG", "")
    if sys.platform == "win32":
        name = locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")
    return name[:2] if name[:2] in LANGUAGES else "en"


def _advice(error: Exception) -> str:
    """The error's own message follows, in English."""
    if isinstance(error, EmptyInputError):
        return tr("No image or video was found. Drop a folder that holds some.")
    if isinstance(error, BusyError):
        return tr("Another idps window is using these results. Close it, and try again.")
    if isinstance(error, OutputError):
        return tr(
            "The results cannot be read or saved. Close any of their files that are open, and "
            "check that the disk is not full. Then try again."
        )
    if isinstance(error, DeviceError):
        return tr("A part of idps does not load. Copy the whole idps folder again.")
    return tr("idps could not finish. Show the message below to the person who supports it.")


if __name__ == "__main__":
    main(sys.argv[1:])
