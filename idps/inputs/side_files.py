"""The files that are known to hold no endoscopic image. Every other file is read, or fails."""

import re
import zipfile
from pathlib import Path
from typing import BinaryIO

from PIL import Image

from classifiers import QualityThresholds
from idps.inputs.formats import is_zip, suffixes

_SYSTEM_NAMES = frozenset(
    {"__macosx", "$recycle.bin", "system volume information", "@eadir", "lost+found", "icon\r"}
    | {".appledouble", ".git", ".ipynb_checkpoints", ".thumbnails", ".trashes", ".fseventsd"}
    | {".spotlight-v100", ".temporaryitems", ".ds_store", "thumbs.db"}
)
_SYSTEM_PREFIXES = ("._", "~$", ".~lock.")  # Office lets nothing read "~$" files.
_THUMBNAILS = (".thu", ".thm")
_NAMES = frozenset(
    {"readme", "license", "licence", "copying", "version", "notes", "lockfile", "makefile"}
    | {"md5sums", "sha256sums", ".gitignore", ".gitkeep", ".gitattributes", ".keep", ".nomedia"}
    | {".directory", ".localized", ".dropbox", ".rhistory", ".rdata", "indexervolumeguid"}
    | {"checksums", "sha1sums", "changelog", "说明", "备注", "説明", "メモ"}
)
_SUFFIXES = suffixes(
    "txt md rst log csv tsv json jsonl geojson xml xsl xsd dtd yaml yml toml hl7 graphml srt vtt",
    "ini inf cfg conf config properties plist xmp aae nfo md5 sha1 sha256 sfv lock db sqlite mdb",
    "html htm css js url lnk ico icns cur ttf otf chm hlp icc icm",
    "exe dll sys ocx msi so dylib jar manifest bat cmd ps1 sh py pyc ipynb r",
    "tab jsonc ndjson sav sps spv rds rdata rda rproj rmd dta do sas sas7bdat pzfx tex bib ris m",
    "roi identifier swp crc sha512 sig text pdb mui cat admx reg vbs desktop webloc",
    "wav mp3 m4a aac wma flac amr",
)
DOCUMENT_SUFFIXES = suffixes(
    "pdf ofd xps rtf doc docx docm xls xlsx xlsm xlsb ppt pptx pps ppsx odt ods odp wps et dps",
    "eml msg mht svg",
)
_MAX_DOCUMENT_BYTES = 100 * 10**6
_PDF_IMAGE = re.compile(rb"/Subtype\s*/Image\b")
_PDF_SIDE = re.compile(rb"/(?:Width|Height)\s+(\d{1,9})\b(?!\s+\d+\s+R)")
# JPEG and PNG as they are, in base64, and in RTF.
_EMBEDDED = re.compile(rb"\xff\xd8\xff[\xe0\xe1\xdb]|\x89PNG\r\n|/9j/|iVBORw0K|\\(?:jpeg|png)blip")
_MEDIA = re.compile(r"(?:^|/)(?:media|pictures|images|res|embeddings)/.", re.IGNORECASE)


def is_system_file(name: str) -> bool:
    """Whether a file or folder is a system's or recorder's own, even if it holds images."""
    name = name.lower()
    return name in _SYSTEM_NAMES or name.startswith(_SYSTEM_PREFIXES) or name.endswith(_THUMBNAILS)


def has_side_name(path: Path) -> bool:
    """Whether it is named as text, a table, settings, a program or sound, or a backup of one."""
    name = re.sub(r"(\.(bak|old|orig|tmp)|~)$", "", path.name.lower())
    return name in _NAMES or Path(name).suffix in _SUFFIXES


def holds_images(document: BinaryIO) -> bool:
    """Whether a PDF or Office file may hold an image that is large enough to score."""
    document.seek(0)
    head = document.read(8)
    if is_zip(head):
        return _package_holds_images(document)
    content = head + document.read(_MAX_DOCUMENT_BYTES)
    if document.read(1):
        return True
    if not head.startswith(b"%PDF"):
        return bool(_EMBEDDED.search(content))
    if b"/Creator (idps " in content:
        return False
    # An image's dictionary is never compressed or encrypted, and ends where its data starts.
    for found in _PDF_IMAGE.finditer(content):
        before = content[max(found.start() - 2000, 0) : found.start()].rpartition(b" obj")[2]
        after = content[found.end() : found.end() + 2000].partition(b"stream")[0]
        if _is_large(*map(int, _PDF_SIDE.findall(before + b" " + after))):
            return True
    return False


def _package_holds_images(document: BinaryIO) -> bool:
    try:
        with zipfile.ZipFile(document) as package:
            for name in filter(_MEDIA.search, package.namelist()):
                with package.open(name) as member, Image.open(member) as image:
                    if _is_large(*image.size):
                        return True
    except Exception:  # A video, an embedded file, or damage: none can be ruled out.
        return True
    return False


def _is_large(*sides: int) -> bool:
    """Logos and stamps are smaller than the smallest field of view that is scored."""
    return len(sides) < 2 or max(sides) >= QualityThresholds().min_field_px <= 2 * min(sides)
