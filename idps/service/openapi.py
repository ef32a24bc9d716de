"""The OpenAPI description of the HTTP interface."""

from typing import Any

from idps.version import __version__

MAX_WAIT_S, MAX_FILES = 600, 1000
MEDIA_TYPES = {"html": "text/html", "pdf": "application/pdf", "fhir": "application/fhir+json"}

_Json = dict[str, Any]


def _object(**properties: _Json) -> _Json:
    return {"type": "object", "required": list(properties), "properties": properties}


def _value(kind: str, description: str) -> _Json:
    return {"type": [kind, "null"], "description": description}


def _json(description: str, schema: str) -> _Json:
    content = {"application/json": {"schema": {"$ref": f"#/components/schemas/{schema}"}}}
    return {"description": description, "content": content}


def _parameter(name: str, place: str, description: str, **schema: Any) -> _Json:
    return {
        "name": name,
        "in": place,
        "required": place == "path",
        "description": description,
        "schema": schema,
    }


def _operation(name: str, summary: str, answers: _Json, *errors: int, **more: Any) -> _Json:
    refusals = {str(status): _json(_ERRORS[status], "Error") for status in (401, *errors)}
    return {"operationId": name, "summary": summary, "responses": answers | refusals, **more}


_ERRORS = {
    400: "The request is malformed.",
    401: "The token is missing or wrong.",
    404: "There is no such lesion or format.",
    409: "There is no current result, there are several lesions, or FHIR lacks a patient.",
    413: "The upload is over the limit.",
    422: "The files are too many, or hold no image or several studies.",
    503: "The queue is full.",
    507: "Too little disk is free.",
}
_ID = _parameter(
    "id", "path", "The id from an upload or the log, or a Study Instance UID.", type="string"
)
_WAIT = _parameter(
    "wait",
    "query",
    "Seconds to wait for the result.",
    type="integer",
    minimum=0,
    maximum=MAX_WAIT_S,
)
_COMPLETE = _parameter(
    "complete", "query", "This is the whole DICOM study, so score it at once.", type="boolean"
)
_PART = _parameter(
    "part", "query", "Which of several lesions.", type="integer", minimum=0, maximum=10**9 - 1
)
_FORMAT = _parameter(
    "format", "path", "FHIR needs DICOM input.", type="string", enum=list(MEDIA_TYPES)
)
_STUDY = {
    "200": _json("The current result.", "Study"),
    "202": _json("It is waiting to be scored, and has no current result.", "Study"),
}
_FILES = {
    "type": "array",
    "minItems": 1,
    "maxItems": MAX_FILES,
    "items": {"type": "string", "format": "binary"},
}
_COUNT = {"type": "integer", "minimum": 0}
_SCHEMAS = {
    "Error": _object(error={"type": "string"}),
    "Health": _object(
        status={"enum": ["ok", "degraded", "unavailable"]},
        failing={"type": "array", "items": {"type": "string"}},
        studies_waiting=_COUNT,
        studies_failing=_COUNT,
        results_waiting=_COUNT,
        results_failing=_COUNT,
    ),
    "Study": _object(
        id={"type": "string"},
        state={"enum": ["waiting", "done"]},
        problem=_value("string", "Why the last try to score it failed."),
        lesions={"type": "array", "items": {"$ref": "#/components/schemas/Lesion"}},
    ),
    "Lesion": _object(
        lesion={"type": "string"},
        status={"type": "string", "description": 'Only "scored" has a prediction.'},
        reason=_value("string", "Why there is no prediction."),
        reason_code=_value("string", "The same as a stable code."),
        call=_value("string", "The prediction. Null is not a negative result."),
        depth={"enum": ["EP-SM1", "SM2-3", None]},
        probability=_value("number", "Of the model's positive class."),
        jes_type=_value("string", "The worst type in the frames used."),
        study_uid=_value("string", "From DICOM."),
        accession=_value("string", "From DICOM."),
        features={"type": "object"},
        contributions={"type": "object"},
        model={"type": "object"},
        frames={"type": "array", "items": {"type": "object"}},
    ),
}
_HEALTH = {
    "operationId": "health",
    "summary": "Whether the service works. It holds no patient data.",
    "security": [],
    "responses": {
        "200": _json("It takes studies.", "Health"),
        "503": _json("It does not.", "Health"),
    },
}
_UPLOAD = _operation(
    "upload",
    "Score the images, DICOM files or video of one lesion.",
    _STUDY,
    *(400, 413, 422, 503, 507),
    parameters=[_WAIT, _COMPLETE],
    requestBody={
        "required": True,
        "content": {"multipart/form-data": {"schema": _object(files=_FILES)}},
    },
)
_RESULT = _operation("result", "The result as JSON.", _STUDY, 400, 404, parameters=[_ID, _WAIT])
_DOCUMENT = _operation(
    "document",
    "The result as a report.",
    {"200": {"description": "The report.", "content": {kind: {} for kind in MEDIA_TYPES.values()}}},
    *(400, 404, 409),
    parameters=[_ID, _FORMAT, _WAIT, _PART],
)
_METRICS = _operation(
    "metrics",
    "Counts and times.",
    {"200": {"description": "Prometheus's format.", "content": {"text/plain": {}}}},
)

DESCRIPTION = {
    "openapi": "3.1.0",
    "info": {
        "title": "idps",
        "version": __version__,
        "description": "For research only; not for decisions about patients.",
    },
    "security": [{"token": []}],
    "components": {
        "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        "schemas": _SCHEMAS,
    },
    "paths": {
        "/health": {"get": _HEALTH},
        "/metrics": {"get": _METRICS},
        "/lesions": {"post": _UPLOAD},
        "/lesions/{id}": {"get": _RESULT},
        "/lesions/{id}/{format}": {"get": _DOCUMENT},
    },
}
