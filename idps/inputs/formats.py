"""Tell a file's format from its first bytes or its name. PACS often give no extension."""

from typing import Literal

HEAD_BYTES = 400


def suffixes(*groups: str) -> frozenset[str]:
    """Return the words of each group as file name extensions, with their dots."""
    return frozenset(f".{suffix}" for group in groups for suffix in group.split())


VIDEO_SUFFIXES = suffixes(
    "mp4 m4v mov avi mkv webm wmv flv mxf 3gp ogv dv y4m mjpeg mjpg",
    "mpg mpeg m2v mts m2ts ts vob h264 hevc",
)
IMAGE_SUFFIXES = VIDEO_SUFFIXES | suffixes(
    "jpg jpeg jpe jfif mpo png apng bmp dib tif tiff tga psd",
    "webp heic heif avif gif jp2 j2k jxl ppm dcm dicom dic ima",
)
ARCHIVE_SUFFIXES = suffixes("zip zipx z01 rar 7z tar gz tgz bz2 xz zst lzh lha cab iso dmg")

_STILLS = (b"\xff\xd8\xff", b"\x89PNG", b"II*\x00", b"MM\x00*", b"GIF87a", b"GIF89a")
_VIDEOS = (
    b"\x1a\x45\xdf\xa3",  # Matroska
    b"\x00\x00\x01\xba",  # MPEG programme stream
    b"\x00\x00\x01\xb3",  # MPEG-2
    b"0&\xb2u",  # ASF
    b"FLV\x01",
    b"\x06\x0e\x2b\x34\x02\x05",  # MXF
    *(b"\x00\x00\x00\x01" + unit for unit in (b"\x67", b"\x27", b"\x09", b"\x40\x01", b"\x46\x01")),
)
_HEIF = (b"heic", b"heix", b"mif1", b"avif", b"avis")
_NO_MOVIE = (*_HEIF, b"M4A ", b"crx ")
_ARCHIVES = (b"Rar!\x1a", b"7z\xbc\xaf", b"\x1f\x8b\x08", b"BZh9", b"\xfd7zXZ", b"MSCF\0")
# Without its preamble, DICOM starts with one of the first tags of group 2 or 8.
_BARE_DICOM = (
    *(b"\x02\x00" + tag for tag in (b"\x00\x00UL", b"\x01\x00OB", b"\x02\x00UI", b"\x10\x00UI")),
    *(b"\x08\x00" + tag for tag in (b"\x00\x00", b"\x05\x00", b"\x08\x00", b"\x16\x00")),
)


def sniff(head: bytes) -> Literal["still", "dicom", "video"] | None:
    """Recognise the common formats. A DICOM preamble may look like another format."""
    if head[128:132] == b"DICM" or (head.startswith(_BARE_DICOM) and b"1.2.840.10008." in head):
        return "dicom"
    if head.startswith(_STILLS) or head[8:12] in (b"WEBP", *_HEIF):
        return "still"
    if is_movie(head) or head[8:12] == b"AVI " or head.startswith(_VIDEOS) or transport_unit(head):
        return "video"
    return None


def is_zip(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def is_archive(head: bytes) -> bool:
    """Whether it is ZIP, RAR, 7z, tar, LZH or another common archive."""
    is_tar, is_lzh = head[257:262] == b"ustar", head[2:5] == b"-lh"
    return is_zip(head) or head.startswith(_ARCHIVES) or is_tar or is_lzh


def is_movie(head: bytes) -> bool:
    """Whether it is MP4 or QuickTime."""
    return head[4:8] in (b"ftyp", b"moov", b"mdat") and head[8:12] not in _NO_MOVIE


def transport_unit(head: bytes) -> int | None:
    """Return the size of an MPEG transport stream's packets: 188 bytes, or 192 in M2TS."""
    if b"\x00" not in head:  # text
        return None
    return next((size for size in (188, 192) if head[size - 188 :: size][:3] == b"GGG"), None)
