"""The HTTP interface, which openapi.py describes."""

import math
import re
import secrets
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

from flask import Flask, Response, abort, jsonify, request
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from werkzeug.exceptions import HTTPException

from idps.base import STORE, file_error, using_language, web_app
from idps.core import LesionResult
from idps.errors import InputError, UsageError
from idps.exports import render_lesion
from idps.inputs import find_sources
from idps.reports import render_report
from idps.runs import Run, load_lesions
from idps.service.intake import KEY, Intake, LimitError, Transfer
from idps.service.openapi import DESCRIPTION, MAX_FILES, MAX_WAIT_S, MEDIA_TYPES
from idps.service.options import ServiceOptions
from idps.service.queues import QueuedStudy

_TOKEN_FILE = f"{STORE}/service-token"
_MAX_WAITERS = 6  # of the server's 12 threads, so that /health is always answered


def read_token(options: ServiceOptions) -> str:
    """Return the token in the given file, or the run's own, which is made on first use."""
    path = options.token_file or options.out / _TOKEN_FILE
    try:
        if not (options.token_file or (path.exists() and path.stat().st_size)):
            path.touch(mode=0o600)
            path.write_text(secrets.token_urlsafe(32))
        token = path.read_text("utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise file_error("read", path, error) from error
    if not re.fullmatch(r"[!-~]{16,}", token):
        raise UsageError(
            f"{path} must hold one token of 16 or more ASCII characters, saved as UTF-8."
        )
    return token


def create_api(intake: Intake, token: str, stopping: threading.Event) -> Flask:
    app, api = web_app(), _Api(intake, token, stopping)
    app.config["MAX_CONTENT_LENGTH"] = intake.options.max_upload_mb * 2**20
    app.config["MAX_FORM_PARTS"] = 2 * MAX_FILES
    app.url_map.merge_slashes = False
    app.before_request(api.check_token)
    app.add_url_rule("/health", view_func=api.health)
    app.add_url_rule("/metrics", view_func=api.metrics)
    app.add_url_rule("/openapi.json", "openapi", lambda: DESCRIPTION)
    app.add_url_rule("/lesions", view_func=api.upload, methods=["POST"])
    app.add_url_rule("/lesions/<key>", view_func=api.result)
    app.add_url_rule("/lesions/<key>/<kind>", view_func=api.document)
    app.register_error_handler(Exception, api.refuse)
    return app


class _Api:
    def __init__(self, intake: Intake, token: str, stopping: threading.Event) -> None:
        self._intake, self._token, self._stopping = intake, token.encode(), stopping
        self._waiters = threading.Semaphore(_MAX_WAITERS)

    def check_token(self) -> None:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        is_right = secrets.compare_digest(token.strip().encode(errors="replace"), self._token)
        if request.endpoint != "health" and not (is_right and scheme.lower() == "bearer"):
            abort(401, 'Send the header "Authorization: Bearer TOKEN".')

    def refuse(self, error: Exception) -> Response:
        status, message, headers = 500, "The request failed. See the service's log.", {}
        if isinstance(error, HTTPException):
            status, message = error.code or 500, error.description or ""
            headers = {name: value for name, value in error.get_headers() if name == "Allow"}
        elif isinstance(error, LimitError):
            status, message, headers = error.status, str(error), {"Retry-After": "60"}
        if status == 413:
            message = (
                f"An upload may have {self._intake.options.max_upload_mb} MB and {MAX_FILES} files."
            )
        if status == 401:
            headers = {"WWW-Authenticate": "Bearer"}
        self._intake.monitor.event(
            "request_refused", error if status == 500 else None, status=status
        )
        response = jsonify(error=message)
        response.status_code = status
        response.headers.update(headers)
        return response

    def health(self) -> tuple[dict[str, Any], int]:
        counts, failing = self._intake.queues.counts(), set(self._intake.monitor.failing)
        failing |= {
            name.removesuffix("_failing") for name in counts if "failing" in name and counts[name]
        }
        try:
            self._intake.check_room()
        except LimitError as error:
            failing.add("disk" if error.status == 507 else "queue")
        is_down = failing & {"disk", "queue", "scorer"}
        status = "unavailable" if is_down else "degraded" if failing else "ok"
        return {"status": status, "failing": sorted(failing), **counts}, 503 if is_down else 200

    def metrics(self) -> Response:
        return Response(
            generate_latest(self._intake.monitor.registry), content_type=CONTENT_TYPE_LATEST
        )

    def upload(self) -> Response:
        intake, wait_s = self._intake, _number("wait", MAX_WAIT_S)
        if (complete := request.args.get("complete", "false")) not in ("true", "false"):
            abort(400, "complete must be true or false.")
        intake.check_room(2 * (request.content_length or 0))
        # A file under another field's name must not be left out of its lesion.
        files = [file for _, file in request.files.items(multi=True)]
        if not files or "files" in request.form:
            abort(
                400,
                'Send each file as a part of multipart/form-data, as with curl -F "files=@1.jpg".',
            )
        if len(files) > MAX_FILES:
            abort(422, f"An upload may have {MAX_FILES} files.")
        with tempfile.TemporaryDirectory(dir=intake.incoming) as folder:
            for number, file in enumerate(files, 1):
                suffix = "".join(re.findall(r"\.[A-Za-z0-9]{1,5}\Z", file.filename or ""))
                file.save(Path(folder, f"{number}{suffix}"))
            key = self._take(Path(folder), settles=complete == "false")
        response = self._answer(self._study(key, wait_s))
        response.headers["Location"] = f"/lesions/{key}"
        return response

    def _take(self, folder: Path, *, settles: bool) -> str:
        intake, sources = self._intake, find_sources([folder])
        if not sources:
            abort(422, "There is no image or video among the files.")
        studies = {intake.lesion_of(source.header) for source in sources} - {None}
        stills = {source.origin for source in sources if source.header.kind != "video"}
        if len(studies) > 1 or (len(stills) > 1 and not studies):
            abort(422, "The files are of several studies or folders. Send one in each request.")
        study, upload = next(iter(studies), None), secrets.token_hex(8)
        lesion = study or intake.code(upload, "U")
        transfer, whole = Transfer(intake, "http"), False
        try:
            for source in sources:
                name = intake.name_of(source.header, f"{upload} {source.path}")
                intake.fresh.append(transfer.add(lesion, name, source.path))
            whole = not any(source.error for source in sources)
        except InputError:
            abort(422, "A file in the ZIP file cannot be read.")
        finally:
            transfer.end(whole=whole, wait_s=intake.options.settle if study and settles else 0)
        return lesion

    def result(self, key: str) -> Response:
        return self._answer(self._study(key, _number("wait", MAX_WAIT_S)))

    def document(self, key: str, kind: str) -> Response:
        if kind not in MEDIA_TYPES:
            abort(404, f"The formats are {', '.join(MEDIA_TYPES)}.")
        part, study = _number("part", math.inf), self._study(key, _number("wait", MAX_WAIT_S))
        if study.is_waiting:
            abort(409, "It has no current result yet. Ask again, or add ?wait=SECONDS.")
        run, lesions = self._lesions(study)
        if part >= len(lesions) or (len(lesions) > 1 and "part" not in request.args):
            abort(409, f"It has {len(lesions)} lesions. Choose one with ?part=, from 0.")
        lesion = lesions[part]
        try:
            if kind == "html":
                with using_language(run.language):
                    content = render_report(lesion).encode()
            else:
                content = render_lesion(run, lesion, kind)[""]
        except InputError as error:
            abort(409, f"It cannot be given in this format: {error}")
        response = Response(content, mimetype=MEDIA_TYPES[kind])
        response.headers["Content-Disposition"] = (
            f"attachment; filename={study.key}.{kind.replace('fhir', 'json')}"
        )
        return response

    def _study(self, key: str, wait_s: int) -> QueuedStudy:
        """Find a study by its key or Study Instance UID, and wait for it to be scored."""
        key = key if re.fullmatch(KEY, key) else self._intake.code(key, "S")
        deadline, may_wait = time.monotonic() + wait_s, self._waiters.acquire(blocking=False)
        try:
            while study := self._intake.queues.study(key):
                is_over = not may_wait or time.monotonic() >= deadline
                if not study.is_waiting or is_over or self._stopping.wait(0.1):
                    return study
        finally:
            if may_wait:
                self._waiters.release()
        abort(404, "There is no such lesion or study.")

    def _lesions(self, study: QueuedStudy) -> tuple[Run, list[LesionResult]]:
        run, folder = load_lesions(self._intake.options.out, [study.lesion]), study.key
        return run, [
            lesion
            for lesion in run.lesions
            if any(Path(entry.file).parent.name == folder for entry in run.sources(lesion))
        ]

    def _answer(self, study: QueuedStudy) -> Response:
        """An earlier result is not given while later files are waiting."""
        if study.is_waiting:
            response = jsonify(id=study.key, state="waiting", problem=study.problem, lesions=[])
            response.status_code = 202
            return response
        run, lesions = self._lesions(study)
        results = [lesion.to_dict() | run.study_of(lesion) for lesion in lesions]
        return jsonify(id=study.key, state="done", problem=None, lesions=results)


def _number(name: str, limit: float) -> int:
    text, *more = request.args.getlist(name) or ["0"]
    if more or not re.fullmatch(r"[0-9]{1,9}", text) or int(text) > limit:
        abort(400, f"{name} must be a whole number from 0{f' to {limit}' * (limit < math.inf)}.")
    return int(text)
