"""Tell what a file is from its first bytes. PACS and recorders often give no extension."""

from typing import Literal

HEAD_BYTES = 400

_STILLS = (b"\xff\xd8\xff", b"\x89PNG", b"II*\x00", b"MM\x00*")
_VIDEOS = (
    b"\x1a\x45\xdf\xa3",  # Matroska
    b"\x00\x00\x01\xba",  # MPEG programme stream
    b"\x00\x00\x01\xb3",  # MPEG-2
    b"0&\xb2u",  # ASF
    b"FLV\x01",
    b"\x06\x0e\x2b\x34\x02\x05",  # MXF
    *(b"\x00\x00\x00\x01" + unit for unit in (b"\x67", b"\x27", b"\x09", b"\x40\x01", b"\x46\x01")),
)
_NO_MOVIE = (b"heic", b"heix", b"mif1", b"avif", b"M4A ", b"crx ")
# Without its preamble, DICOM starts with one of the first tags of group 2 or 8.
_BARE_DICOM = (
    *(b"\x02\x00" + tag for tag in (b"\x00\x00UL", b"\x01\x00OB", b"\x02\x00UI", b"\x10\x00UI")),
    *(b"\x08\x00" + tag for tag in (b"\x00\x00", b"\x05\x00", b"\x08\x00", b"\x16\x00")),
)


def sniff(head: bytes) -> Literal["still", "dicom", "video"] | None:
    """What a file that starts with `head` holds. A DICOM preamble may pose as another format."""
    if head[128:132] == b"DICM" or (head.startswith(_BARE_DICOM) and b"1.2.840.10008." in head):
        return "dicom"
    if head.startswith(_STILLS):
        return "still"
    if is_movie(head) or head[8:12] == b"AVI " or head.startswith(_VIDEOS) or transport_unit(head):
        return "video"
    return None


def is_movie(head: bytes) -> bool:
    """Whether it is MP4 or QuickTime."""
    return head[4:8] in (b"ftyp", b"moov", b"mdat") and head[8:12] not in _NO_MOVIE


def transport_unit(head: bytes) -> int | None:
    """The size of an MPEG transport stream's packets: 188 bytes, or 192 in M2TS."""
    if b"\x00" not in head:  # text
        return None
    return next((size for size in (188, 192) if head[size - 188 :: size][:3] == b"GGG"), None)
