"""The review page's requests. A frame is asked for by its key, and nothing by a path."""

import json
import threading
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import count
from pathlib import Path
from typing import Any

from flask import Response, abort, request

from idps.base import web_app
from idps.batch import Refresher
from idps.corrections import StaleError, Step
from idps.errors import IdpsError, UsageError
from idps.reports import pluralize
from idps.review import views
from idps.review.commands import Command, step_for
from idps.review.findings import Findings
from idps.review.frame_images import field_jpeg, placeholder_jpeg, thumbnail_jpeg
from idps.review.outlines import scene
from idps.review.past_cases import PastCases
from idps.review.session import ReviewSession, Slot
from idps.review.undo import TabHistory

_THUMBNAILS_KEPT = 2000
_STALE = (
    "This lesion was changed in another window, and this one now shows that. Make your change "
    "again."
)


class Routes:
    """Answers requests from any number of threads. Images never wait for an edit.

    Attributes:
        app: The application to serve.
    """

    def __init__(self, session: ReviewSession, refresher: Refresher, past: PastCases) -> None:
        self._session, self._refresher, self._past = session, refresher, past
        self._tabs, self._findings = TabHistory(session), Findings(session)
        self._lock, self._serial = threading.Lock(), count()
        self._thumbnails = lru_cache(_THUMBNAILS_KEPT)(lambda slot: thumbnail_jpeg(slot.frame))
        self.app = app = web_app(Path(__file__).with_name("static"))
        app.get("/", defaults={"filename": "index.html"}, endpoint="page")(app.send_static_file)
        app.get("/picture/<frame>")(self._image)
        app.get("/thumbnail/<frame>")(self._thumbnail)
        for method, name, view in (
            ("GET", "status", self._status),
            ("GET", "view", self._open),
            ("GET", "uncorrected", self._uncorrected),
            ("GET", "similar", self._similar),
            ("POST", "change", self._change),
            ("POST", "close", lambda: self._tabs.close(_tab())),
        ):
            app.add_url_rule(f"/api/{name}", name, partial(self._api, view), methods=[method])
        app.register_error_handler(StaleError, lambda _: ({"error": _STALE}, 409))
        app.register_error_handler(IdpsError, lambda error: ({"error": str(error)}, 422))

    def _image(self, frame: str) -> Response:
        slot = self._session.slots.get(frame) or abort(404)
        return Response(field_jpeg(self._session.image(slot)), mimetype="image/jpeg")

    def _thumbnail(self, frame: str) -> Response:
        slot = self._session.slots.get(frame) or abort(404)
        return Response(self._thumbnails(slot) or placeholder_jpeg(), mimetype="image/jpeg")

    def _api(self, view: Callable[[], object]) -> Response:
        with self._lock:
            self._session.reload()
            self._tabs.open(_tab())
            answer = view()
        return Response(json.dumps(answer, separators=(",", ":")), mimetype="application/json")

    def _open(self) -> dict[str, Any]:
        query = request.args
        slot = self._session.slots.get(query.get("frame", "")) or views.first_frame(self._session)
        return self._view(slot, query.get("screen"), with_run=bool(query.get("run")))

    def _uncorrected(self) -> dict[str, Any] | None:
        evidence = self._session.slot(request.args["frame"]).frame.evidence
        return scene(evidence) if evidence else None

    def _similar(self) -> list[dict[str, Any]]:
        session = self._session
        lesion = session.lesion(session.now.group_of(session.slot(request.args["frame"])))
        return self._past.similar_to(lesion, session.now.run)

    def _change(self) -> dict[str, Any]:
        session, before = self._session, self._session.now
        try:
            command = json.loads(request.get_data())
            shown, screen = session.slot(command["showing"]["frame"]), command["showing"]["screen"]
            behind = command["revision"] != before.revision
            step, notice = self._execute(command, behind=behind)
        except IdpsError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
            raise UsageError(f"That change is not valid: {error}.") from error
        if step:
            self._refresher.note_change()
        changed = [s for s in session.slots.values() if s.frame.key in step.frames] if step else []
        if notice and changed and shown not in changed:
            shown = changed[0]  # An undo that is not shown would not be noticed.
        others = any(before.group_of(slot) is not before.group_of(shown) for slot in changed)
        regrouped = before.run.corrections.lesions != session.now.run.corrections.lesions
        view = self._view(shown, screen, with_run=behind or others or regrouped)
        return view | {"notice": notice}

    def _execute(self, command: Command, *, behind: bool) -> tuple[Step | None, str | None]:
        """Return the step that was saved, undone or redone, if any, and a notice for the user."""
        if command["do"] == "undo":
            step = self._tabs.undo(_tab())
            return step, f"Undone: {step.what}." if step else "There is nothing to undo."
        if command["do"] == "redo":
            step = self._tabs.redo(_tab())
            return step, f"Redone: {step.what}." if step else "There is nothing to redo."
        if behind:
            self._check_versions(command)
        if step := step_for(command, self._session, author=_tab()):
            self._session.save(step)
        return step, None

    def _check_versions(self, command: Command) -> None:
        """Refuse a command for a lesion that has changed since the page last showed it."""
        session = self._session
        ids = command.get("frames") or [each["frame"] for each in command.get("targets", [command])]
        for lesion in {session.now.group_of(session.slot(id_)).id for id_ in ids}:
            if views.version(session.now, lesion) not in command.get("versions", ()):
                raise StaleError

    def _view(self, slot: Slot, screen: str | None, *, with_run: bool) -> dict[str, Any]:
        session, group = self._session, self._session.now.group_of(slot)
        has_past = with_run and self._past.knows(session.now.run)
        return {
            "run": views.run_view(session) | {"past": has_past} if with_run else None,
            "status": self._status(),
            "lesion": views.lesion_view(session, group),
            "frame": views.frame_view(session, slot),
            "groups": views.sheet_view(session, group) if screen == "sheet" else None,
            "findings": self._findings.view(group) if screen == "findings" else None,
        }

    def _status(self) -> dict[str, Any]:
        now = self._session.now
        undo, redo = self._tabs.next_steps(_tab())
        unmatched = pluralize(
            "This run no longer holds 1 corrected frame. Its corrections are kept.",
            "This run no longer holds {count} corrected frames. Their corrections are kept.",
            now.unmatched,
        )
        return {
            "serial": next(self._serial),
            "revision": now.revision,
            "undo": undo and undo.what,
            "redo": redo and redo.what,
            "unmatched": unmatched if now.unmatched else None,
            "behind": self._refresher.behind,
            "problem": self._refresher.problem,
        }


def _tab() -> str | None:
    """The id of the browser tab that sent the request."""
    return request.args.get("tab")
