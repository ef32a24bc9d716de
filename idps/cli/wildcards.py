"""Expand wildcards on Windows, whose shells leave that to each program."""

import glob
import os
import re
from collections.abc import Iterable

_HOME = re.compile(r"~([/\\]|$)")


def expand_wildcards(arguments: Iterable[str]) -> list[str]:
    """Expand `*`, `?` and the home folder's `~`, in what does not exist as written.

    Typer's own expansion also reads brackets, `%` and `$`, which a name on Windows may hold. It
    would turn `case[1]` into `case1`, which may be another patient.
    """
    expanded = []
    for argument in arguments:
        if os.path.lexists(argument):
            expanded.append(argument)
            continue
        path = os.path.expanduser(argument) if _HOME.match(argument) else argument  # noqa: PTH111
        matches = glob.glob(path.replace("[", "[[]"), recursive=True)  # noqa: PTH207
        expanded += sorted(matches) or [path]
    return expanded
