"""The frames that a model was trained or fitted on, as salted hashes, to exclude in validation."""

import hmac
import json
import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

Role = Literal["trained", "fitted"]
"""Whether a frame was used for the network or for the outcome model."""


@dataclass(frozen=True)
class Provenance:
    """Recognises a frame by its `FrameResult.identifiers`, and reveals nothing about it."""

    salt: str = field(default_factory=lambda: secrets.token_hex(16))
    trained: frozenset[str] = frozenset()
    fitted: frozenset[str] = frozenset()

    def also_trained_on(self, identifiers: Iterable[str]) -> "Provenance":
        return replace(self, trained=self.trained | self._hashes(identifiers))

    def fitted_on(self, identifiers: Iterable[str]) -> "Provenance":
        """A new model of the outcome replaces the old one, and so do its frames."""
        return replace(self, fitted=self._hashes(identifiers))

    def contains(self, identifiers: Iterable[str], role: Role) -> bool:
        """Whether the frame with these marks had that role."""
        return not self._hashes(identifiers).isdisjoint(getattr(self, role))

    def to_json(self) -> str:
        lists = {"trained": sorted(self.trained), "fitted": sorted(self.fitted)}
        return json.dumps({"salt": self.salt, **lists}, indent=0)

    @classmethod
    def from_json(cls, text: str) -> "Provenance":
        stored = json.loads(text)
        return cls(stored["salt"], frozenset(stored["trained"]), frozenset(stored["fitted"]))

    def _hashes(self, identifiers: Iterable[str]) -> frozenset[str]:
        salt = self.salt.encode()
        return frozenset(
            hmac.digest(salt, mark.encode(), "sha256").hex()[:20] for mark in identifiers
        )
