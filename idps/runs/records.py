"""One frame's maps and measurements as a ZIP of JSON, PNG and NumPy files. Nothing is pickled."""

import io
import json
from pathlib import Path
from typing import Any
from zipfile import ZipFile, ZipInfo

import cv2
import numpy as np
from numpy.typing import NDArray

from ava import Ava
from idps.core import Evidence, FrameResult, Settings
from idps.inputs import Field
from idps.network import Maps
from idps.runs.migration import code_for_sentence

FORMAT = 2

FINDINGS = ("reason_code", "jes_type", "features", "assessable", "digest")
_FAST_PNG = (
    *(cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE),
    *(cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_RLE),
)


def encode(frame: FrameResult) -> tuple[bytes, dict[str, Any]]:
    """The record, and what `read_summary` will give for it."""
    evidence = frame.evidence
    summary = {name: getattr(frame, name) for name in ("status", *FINDINGS)} | {
        "p_deep": frame.probability,
        "measured": evidence is not None,
        "scaled": bool(evidence and evidence.um_per_px),
    }
    members = {"summary.json": _json(format=FORMAT, **summary)}
    if evidence:
        columns = [(name, values.dtype) for name, values in evidence.vessels.items()]
        members |= {
            "field.json": _json(um_per_px=evidence.um_per_px, **vars(evidence.field)),
            "avas.json": _json(avas=[vars(area) for area in evidence.avas]),
            **({"lesion.json": _json(lesion=evidence.lesion)} if evidence.lesion else {}),
            "vessels.npy": _npy(np.rec.fromarrays(evidence.vessels.values(), dtype=columns)),
            "regions.npy": _npy(evidence.maps.regions),
            "vessel.png": cv2.imencode(".png", evidence.maps.vessel, _FAST_PNG)[1].tobytes(),
            "labels.png": cv2.imencode(".png", evidence.labels, _FAST_PNG)[1].tobytes(),
        }
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(ZipInfo(name), content)
    return buffer.getvalue(), summary


def read_summary(path: Path) -> dict[str, Any] | None:
    """A `FrameResult`'s plain fields and `measured`; None if the record is missing or damaged."""
    try:
        with ZipFile(path) as archive:
            summary = _parsed(archive, "summary.json")
            stored_format = summary.pop("format")
            if stored_format == 1:
                summary["reason_code"] = code_for_sentence(summary.pop("reason"))
            return summary if stored_format <= FORMAT and not archive.testzip() else None
    except Exception:  # A damaged ZIP raises half a dozen types, and each means "score it again".
        return None


def read_vessels(path: Path, scale: Settings | None) -> tuple[dict[str, NDArray], float | None]:
    """The vessels and the pixel size, without decoding the maps."""
    with ZipFile(path) as archive:
        return _vessels(archive), _field(archive, scale)[1]


def read_avas(path: Path, scale: Settings | None) -> tuple[tuple[Ava, ...], float | None]:
    """The avascular areas and the pixel size, without decoding the maps."""
    with ZipFile(path) as archive:
        return _avas(archive), _field(archive, scale)[1]


def read_evidence(path: Path, scale: Settings | None = None) -> Evidence:
    with ZipFile(path) as archive:
        field, um_per_px = _field(archive, scale)
        vessel, labels = (
            cv2.imdecode(np.frombuffer(archive.read(name), np.uint8), cv2.IMREAD_UNCHANGED)
            for name in ("vessel.png", "labels.png")
        )
        located = _parsed(archive, "lesion.json") if "lesion.json" in archive.namelist() else {}
        return Evidence(
            **with_tuples(located),
            um_per_px=um_per_px,
            field=field,
            maps=Maps(vessel, _array(archive, "regions.npy")),
            labels=labels,
            vessels=_vessels(archive),
            avas=_avas(archive),
        )


def _field(archive: ZipFile, scale: Settings | None) -> tuple[Field, float | None]:
    stored = _parsed(archive, "field.json")
    um_per_px, field = stored.pop("um_per_px"), Field(**with_tuples(stored))
    return field, scale.pixel_size_um(field) if scale else um_per_px


def _vessels(archive: ZipFile) -> dict[str, NDArray]:
    table = _array(archive, "vessels.npy")
    return {name: table[name].copy() for name in table.dtype.names or ()}


def _avas(archive: ZipFile) -> tuple[Ava, ...]:
    return tuple(Ava(**with_tuples(area)) for area in _parsed(archive, "avas.json")["avas"])


def _parsed(archive: ZipFile, name: str) -> dict[str, Any]:
    return json.loads(archive.read(name))


def _json(**values: Any) -> bytes:
    return json.dumps(values, default=np.generic.item).encode()


def _npy(array: NDArray) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _array(archive: ZipFile, name: str) -> NDArray:
    return np.load(io.BytesIO(archive.read(name)), allow_pickle=False)


def with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    """JSON's lists as the tuples that frozen dataclasses hold."""

    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    return {name: frozen(value) for name, value in fields.items()}
