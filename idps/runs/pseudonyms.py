"""The codes that tables show."""

import hashlib
import json

from idps.base import as_code
from idps.base import code_for as code_for
from idps.base import patient_code as patient_code


class Aliases:
    """The codes that tables show for patients, studies and lesions that are named after a file.

    A salted code differs from one output folder to the next, and an unsalted one could be guessed.
    So each is made from the content of the first file that needed it, and then kept: the same job
    gives the same tables anywhere, and a code says nothing about what it stands for.

    Attributes:
        known: The alias for each `code_for`.
    """

    def __init__(self, known: dict[str, str]) -> None:
        self.known = dict(known)
        self._taken = set(known.values())

    def of(self, code: str, *first_file: str | None) -> str:
        """The alias of a salted code. `first_file` is a hash, and what tells its copies apart."""
        if code not in self.known:
            seed = json.dumps([code[0], *first_file]).encode()
            alias = as_code(code[0], hashlib.sha256(seed).digest())
            # Without a hash the seed could be guessed; and a file may pass to another patient.
            self.known[code] = code if not first_file[0] or alias in self._taken else alias
            self._taken.add(self.known[code])
        return self.known[code]
