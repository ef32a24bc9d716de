"""A patient and a study, as DICOM spells them, from a header or from a manifest's row."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from datetime import date
from typing import TYPE_CHECKING, Any

from idps.errors import InputError
from idps.exports.character_sets import SourceText, read_text

if TYPE_CHECKING:
    from pydicom import Dataset

_UID = re.compile(r"[012](\.(0|[1-9][0-9]*))+")
_YEAR_FIRST = re.compile(r"(\d{4})(?:(\d\d)(\d\d)|[-/.年](\d\d?)[-/.月](\d\d?)日?)([ T]\d.*)?")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})( \d.*)?")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH_NAMED = re.compile(rf"(\d\d?)[- ]({'|'.join(_MONTHS)})[a-z]*[- ](\d{{4}})")
_TEXTS = (
    *("patient", "patient_name", "issuer", "accession"),
    *("study_id", "study_description", "referrer"),
)
_SEXES = {
    **dict.fromkeys(("m", "male", "man", "男", "男性"), "M"),
    **dict.fromkeys(("f", "female", "woman", "女", "女性"), "F"),
    **dict.fromkeys(("o", "other"), "O"),
    **dict.fromkeys(("", "u", "unknown"), ""),
}


def _attribute(keyword: str, label: str | None = None) -> Any:
    """Two sources must agree on an attribute that has a label."""
    return field(default="", repr=False, metadata={"keyword": keyword, "label": label})


@dataclass(frozen=True, kw_only=True)
class PatientStudy:
    """The patient and examination of a report. What is unknown is ""; dates are YYYYMMDD.

    `sources` has the bytes of the text that came from DICOM, by field. A field whose bytes cannot
    be decoded holds them as Latin-1, which tells values apart but must not be shown.
    """

    patient: str = _attribute("PatientID", "patient id")
    issuer: str = _attribute("IssuerOfPatientID", "issuer of the patient id")
    patient_name: str = _attribute("PatientName", "patient's name")
    birth_date: str = _attribute("PatientBirthDate", "birth date")
    sex: str = _attribute("PatientSex", "sex")
    study_uid: str = _attribute("StudyInstanceUID", "study UID")
    accession: str = _attribute("AccessionNumber", "accession number")
    study_date: str = _attribute("StudyDate", "study date")
    study_time: str = _attribute("StudyTime")
    study_id: str = _attribute("StudyID")
    study_description: str = _attribute("StudyDescription")
    referrer: str = _attribute("ReferringPhysicianName")
    sources: Mapping[str, SourceText] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def from_header(cls, header: "Dataset") -> "PatientStudy":
        """Ids stay as they are, since the archive knows them so. Malformed extras are dropped."""
        sources = {name: text for name in _TEXTS if (text := read_text(header, KEYWORDS[name]))}
        values = {
            name: str(header.get(keyword) or "").strip() for name, keyword in KEYWORDS.items()
        }
        for name, source in sources.items():
            values[name] = source.raw.decode("latin-1") if source.text is None else source.text
        for name in ("birth_date", "study_date"):
            values[name] = _year_first(values[name]) or ""
        values["sex"] = _SEXES.get(values["sex"].casefold(), "")
        values["study_time"] = values["study_time"].replace(":", "")
        if not re.fullmatch(r"\d\d(\d\d(\d\d(\.\d{1,6})?)?)?", values["study_time"]):
            values["study_time"] = ""
        if not _name_forms(values["patient_name"]):
            values["patient_name"] = ""
        return cls(**values, sources={name: sources[name] for name in sources if values[name]})

    @classmethod
    def from_manifest(cls, row: Mapping[str, str]) -> "PatientStudy":
        """Raises `InputError`, which names the column and never its value."""
        uid = row.get("study_uid", "").strip()
        if uid and not (_UID.fullmatch(uid) and len(uid) <= 64):
            raise InputError("the manifest's study_uid is not a UID such as 1.2.840.99.7")
        sex = _SEXES.get(row.get("sex", "").strip().casefold())
        if sex is None:
            raise InputError("the manifest's sex is none of M, F, O, male, female and other")
        name = _text(row, "patient_name", 64)
        return cls(
            patient=_text(row, "patient", 64),
            patient_name=name if "^" in name else re.sub(r"\s*,\s*", "^", name, count=1),
            birth_date=_date(row, "birth_date"),
            sex=sex,
            study_uid=uid,
            accession=_text(row, "accession", 16),
            study_date=_date(row, "study_date"),
        )

    def readable(self, name: str) -> str:
        """Return a field's value, or "" if its bytes cannot be decoded."""
        return (
            "" if name in self.sources and self.sources[name].text is None else getattr(self, name)
        )

    def merged(self, other: "PatientStudy", conflict: str) -> "PatientStudy":
        """Fill the gaps of this from `other`.

        Raises:
            InputError: They differ. The message is `conflict`, with the `fields` filled in.
        """
        differing = [
            item.metadata["label"]
            for item in fields(self)
            if item.metadata.get("label") and not self._agrees(other, item.name)
        ]
        if differing:
            raise InputError(conflict.format(fields=", ".join(differing)))
        givers = {name: self if getattr(self, name) else other for name in KEYWORDS}
        return PatientStudy(
            **{name: getattr(giver, name) for name, giver in givers.items()},
            sources={n: giver.sources[n] for n, giver in givers.items() if n in giver.sources},
        )

    def _agrees(self, other: "PatientStudy", name: str) -> bool:
        mine, theirs = getattr(self, name), getattr(other, name)
        if not mine or not theirs or mine == theirs:
            return True
        if self.readable(name) and other.readable(name):
            return name == "patient_name" and bool(_name_forms(mine) & _name_forms(theirs))
        if name in self.sources and name in other.sources:
            same_bytes = self.sources[name].raw == other.sources[name].raw
            if same_bytes or not (self.readable(name) or other.readable(name)):
                return same_bytes
        # A name that cannot be decoded cannot be compared with text, so the ids decide.
        return name == "patient_name" and bool(self.patient) and self.patient == other.patient


KEYWORDS = {item.name: item.metadata["keyword"] for item in fields(PatientStudy) if item.metadata}
"""The DICOM keyword of each field."""


def _name_forms(name: str) -> set[str]:
    """Return each script's spelling of a name, without case or separators, in any order."""
    groups = unicodedata.normalize("NFKC", name).casefold().split("=")
    parts = [re.findall(r"[^\s^,.]+", group) for group in groups]
    return {"".join(order(words)) for words in parts if words for order in (list, sorted)}


def _text(row: Mapping[str, str], column: str, limit: int) -> str:
    text = row.get(column, "").strip()
    if len(text) > limit:
        raise InputError(f"the manifest's {column} is over DICOM's limit of {limit} characters")
    if re.search(r"[\\\x00-\x1f\x7f]", text):
        raise InputError(
            f"the manifest's {column} holds a backslash or a line break, which DICOM forbids"
        )
    return text


def _date(row: Mapping[str, str], column: str) -> str:
    text = row.get(column, "").strip()
    readings = {_year_first(text)}
    if match := _YEAR_LAST.fullmatch(text):
        first, second, year = match.groups()[:3]
        readings = {_day(year, first, second), _day(year, second, first)}
    elif match := _MONTH_NAMED.fullmatch(text.lower()):
        readings = {_day(match[3], str(_MONTHS.index(match[2]) + 1), match[1])}
    days = [day for day in readings if day]
    if text and len(days) != 1:
        fault = "could have the day or the month first" if days else "is not a date"
        raise InputError(f"the manifest's {column} {fault}: write it as YYYY-MM-DD")
    return days[0] if days else ""


def _year_first(text: str) -> str | None:
    match = _YEAR_FIRST.fullmatch(text)
    return _day(*filter(None, match.groups()[:5])) if match else None


def _day(year: str, month: str, day: str) -> str | None:
    with suppress(ValueError):
        return date(int(year), int(month), int(day)).isoformat().replace("-", "")
    return None
