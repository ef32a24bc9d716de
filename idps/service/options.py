"""What the service listens to, where it sends, and its limits."""

import ipaddress
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from idps.base import language_code
from idps.errors import UsageError

_TITLE = r"[!-?A-\[\]-~][ -?A-\[\]-~]{0,15}"  # ASCII without "\", and here without "@"


class Peer(NamedTuple):
    """A DICOM application. A caller has no port, and may have no host."""

    title: str
    host: str | None
    port: int | None

    @classmethod
    def archive(cls, text: str) -> "Peer":
        found = re.fullmatch(rf"({_TITLE})@\[?([\w.:-]+?)\]?:([0-9]{{1,5}})", text.strip())
        if not found or not 0 < int(found[3]) < 2**16:
            raise UsageError(
                f"--send-to takes AET@HOST:PORT, such as PACS@127.0.0.1:104, not {text!r}."
            )
        return cls(found[1].strip(), found[2], int(found[3]))

    @classmethod
    def caller(cls, text: str) -> "Peer":
        title, at, host = text.strip().partition("@")
        return cls(_title("--caller", title), str(_address("--caller", host)) if at else None, None)


@dataclass(frozen=True, kw_only=True)
class ServiceOptions:
    """The options of `idps serve`, which its help describes. A port of 0 is a free one.

    Raises:
        UsageError: They are unsafe or do not go together.
    """

    out: Path
    inbox: Path | None = None
    settle: float = 60
    host: str = "127.0.0.1"
    port: int | None = None
    token_file: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    allow_plain_http: bool = False
    dicom_port: int | None = None
    ae_title: str = "IDPS"
    caller: Sequence[str] = ()
    send_to: str | None = None
    max_upload_mb: int = 2048
    max_waiting: int = 1000
    min_free_gb: float = 2
    keep_days: float | None = None
    language: str | None = None
    workers: int | None = None

    def __post_init__(self) -> None:
        if self.inbox is None and self.port is None and self.dicom_port is None:
            raise UsageError("Give a folder to watch, a --port or a --dicom-port.")
        if self.language:
            language_code(self.language)
        _title("--ae-title", self.ae_title)
        if bool(self.callers) != (self.dicom_port is not None):
            raise UsageError(
                "--dicom-port needs a --caller, the AE title of each system that may send, "
                "and --caller needs --dicom-port."
            )
        if self.send_to:
            Peer.archive(self.send_to)
        if self.tls_key and not self.tls_cert:
            raise UsageError("--tls-key needs --tls-cert.")
        is_exposed = not _address("--host", self.host).is_loopback and self.port is not None
        if is_exposed and not (self.tls_cert or self.allow_plain_http):
            raise UsageError(
                f"On {self.host}, images and the token would cross the network unencrypted. Give "
                "--tls-cert and --tls-key, or --allow-plain-http."
            )
        if self.inbox:
            inbox, out = self.inbox.resolve(), self.out.resolve()
            if inbox.is_relative_to(out) or out.is_relative_to(inbox):
                raise UsageError("The inbox and the output folder must not lie inside each other.")
            if not inbox.is_dir():
                raise UsageError(f"The inbox {self.inbox} is not a folder that can be read.")

    @property
    def callers(self) -> list[Peer]:
        return [Peer.caller(text) for text in self.caller]


def _title(option: str, text: str) -> str:
    if not re.fullmatch(_TITLE, text):
        raise UsageError(f"{option} takes an AE title of 1 to 16 ASCII characters, not {text!r}.")
    return text.strip()


def _address(option: str, text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    try:
        return ipaddress.ip_address("127.0.0.1" if text == "localhost" else text)
    except ValueError:
        raise UsageError(f"{option} takes an IP address, not {text!r}.") from None
