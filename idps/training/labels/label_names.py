"""What the names of users' labels mean."""

from collections.abc import Iterable, Mapping

from idps.errors import InputError, UsageError
from idps.sheets import simplified
from idps.training.labels.truth import TYPED, Mark

MEANINGS = "A, B1, B2, B3, vessel, AVA, artefact, background or ignore"

_NAMES = {
    **{
        mark: tuple(form.format(mark.name) for form in ("{}", "type {}", "{} vessel", "IPCL {}"))
        for mark in TYPED
    },
    Mark.VESSEL: ("vessel", "vessels", "blood vessel", "IPCL", "IPCLs", "血管"),
    Mark.AVA: ("AVA", "avascular area"),
    Mark.ARTEFACT: ("artefact", "artifact", "unassessable"),
    Mark.BACKGROUND: ("background", "mucosa"),
    Mark.UNLABELLED: ("ignore", "unlabelled", "unlabeled"),
}
_KNOWN = {simplified(name): mark for mark, names in _NAMES.items() for name in names}


class LabelNames:
    """The usual names of labels, and those that the user has explained."""

    def __init__(self, explained: Mapping[str, str]) -> None:
        self._own: dict[str, Mark] = {}
        for name, meaning in explained.items():
            if simplified(meaning) not in _KNOWN:
                raise UsageError(f"The label {name!r} cannot mean {meaning!r}. Use {MEANINGS}.")
            self._own[str(name).strip().casefold()] = _KNOWN[simplified(meaning)]

    @property
    def explains_values(self) -> bool:
        """Whether the user has said what a mask's values, other than 0, stand for."""
        return any(name.isdecimal() or name.startswith("#") for name in self._own.keys() - {"0"})

    def knows(self, name: str) -> bool:
        return self.get(name) is not None

    def get(self, name: str) -> Mark | None:
        # Punctuation may carry meaning, as in "B2?", so only separators are passed over.
        plain = "".join(filter(lambda letter: letter not in " _-", name)).casefold()
        return self._own.get(name.strip().casefold(), _KNOWN.get(plain))

    def marks(self, names: Iterable[str], where: object) -> dict[str, Mark]:
        """The meaning of each name.

        Raises:
            InputError: With every name that is unknown.
        """
        found = {name: self.get(name) for name in sorted(set(names))}
        if unknown := [name for name, mark in found.items() if mark is None]:
            raise InputError(
                f"{where} has labels that idps does not know: {', '.join(map(repr, unknown[:20]))}."
                f' Say what each means, as in --label "{unknown[0]}=vessel"; the meanings are '
                f"{MEANINGS}."
            )
        return {name: mark for name, mark in found.items() if mark is not None}
