"""`idps doctor`."""

import platform

from typer import Exit

from idps.cli.options import Model
from idps.cli.terminal import say
from idps.version import __version__


def doctor(model: Model = None) -> None:
    """Check the installation, and say how to mend what fails."""
    from idps.batch import diagnose

    say(f"idps {__version__}, Python {platform.python_version()}, {platform.platform()}")
    passed = True
    for check in diagnose(model):
        first, *rest = check.detail.split("\n")
        say(f"{'ok' if check.passed else 'FAILED':6}  {check.name}: {first}")
        say(*(f"{'':8}{line}" for line in rest))
        passed &= check.passed
    if not passed:
        raise Exit(1)
