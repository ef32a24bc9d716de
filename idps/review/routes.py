"""The page's requests. A frame is asked for by its key, and nothing by a path."""

import json
import threading
from functools import lru_cache
from http import HTTPStatus
from itertools import count
from pathlib import Path
from typing import Any

from idps.base import Request, Response
from idps.corrections import StaleError
from idps.errors import IdpsError, UsageError
from idps.reports import plural
from idps.review.commands import Order, step_for
from idps.review.frame_images import no_picture_jpeg, picture_jpeg, thumbnail_jpeg
from idps.review.frame_views import frame_view
from idps.review.lesion_views import lesion_view, opening_frame, run_view, sheet_view, worklist
from idps.review.outlines import scene
from idps.review.past_cases import PastCases
from idps.review.refresher import Refresher
from idps.review.session import ReviewSession, Slot

_STATIC = Path(__file__).with_name("static")
_KINDS = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_THUMBNAILS_KEPT = 2000
_STALE = (
    "The run was changed in another window, and this one now shows that. Make your change again."
)


class Routes:
    """Answers requests from any number of threads. Pictures never wait for an edit."""

    def __init__(self, session: ReviewSession, refresher: Refresher, past: PastCases) -> None:
        self._session, self._refresher, self._past = session, refresher, past
        self._lock, self._serial, self._closed = threading.Lock(), count(), False
        self._thumbnail = lru_cache(_THUMBNAILS_KEPT)(lambda slot: thumbnail_jpeg(slot.frame))
        self._files = {
            f"/{file.name}": Response(file.read_bytes(), f"{_KINDS[file.suffix]}; charset=utf-8")
            for file in _STATIC.iterdir()
            if file.suffix in _KINDS
        }
        self._files["/"] = self._files["/index.html"]

    def __call__(self, request: Request) -> Response:
        kind, _, name = request.path[1:].partition("/")
        try:
            if kind == "api":
                with self._lock:
                    return self._api(name, request)
            if request.method == "GET" and (slot := self._session.slots.get(name)):
                if kind == "picture":
                    return Response(picture_jpeg(self._session.picture(slot)), "image/jpeg")
                if kind == "thumbnail":
                    return Response(self._thumbnail(slot) or no_picture_jpeg(), "image/jpeg")
        except StaleError:
            return _json({"error": _STALE}, HTTPStatus.CONFLICT)
        except IdpsError as error:
            return _json({"error": str(error)}, HTTPStatus.UNPROCESSABLE_ENTITY)
        found = request.method == "GET" and self._files.get(request.path)
        return found or Response.refusal(HTTPStatus.NOT_FOUND)

    def close(self) -> None:
        """Wait for the change in hand, and take no more, so that the last refresh has them all."""
        with self._lock:
            self._closed = True

    def _api(self, name: str, request: Request) -> Response:
        if self._closed:
            return Response.refusal(HTTPStatus.SERVICE_UNAVAILABLE)
        session, query = self._session, request.query
        session.catch_up()
        match request.method, name:
            case "GET", "status":
                return _json(self._status())
            case "GET", "view":
                slot = session.slots.get(query.get("frame", "")) or opening_frame(
                    session, worklist(session)[0]
                )
                return _json(self._view(slot, query.get("screen"), run=bool(query.get("run"))))
            case "GET", "uncorrected":
                evidence = session.slot(query.get("frame", "")).frame.evidence
                return _json(evidence and scene(evidence))
            case "GET", "similar":
                lesion = session.lesion(session.now.group_of(session.slot(query.get("frame", ""))))
                return _json(self._past.like(lesion, session.now.run))
            case "POST", "change":
                return _json(self._change(request.body))
        return Response.refusal(HTTPStatus.NOT_FOUND)

    def _change(self, body: bytes) -> dict[str, Any]:
        session, before = self._session, self._session.now
        try:
            order = json.loads(body)
            if order["revision"] != before.revision:
                raise StaleError
            shown, screen = session.slot(order["showing"]["frame"]), order["showing"]["screen"]
            keys, notice = self._carry_out(order)
        except IdpsError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
            raise UsageError(f"idps cannot make sense of that change: {error}.") from error
        if session.now is not before:
            self._refresher.note_change()
        changed = [slot for slot in session.slots.values() if slot.frame.key in keys]
        if notice and changed and shown not in changed:
            shown = changed[0]  # What is undone out of sight would go unnoticed.
        others = any(before.group_of(slot) is not before.group_of(shown) for slot in changed)
        regrouped = before.run.corrections.lesions != session.now.run.corrections.lesions
        return self._view(shown, screen, run=others or regrouped) | {"notice": notice}

    def _carry_out(self, order: Order) -> tuple[set[str], str | None]:
        """The keys of the frames that it changed, and what to say of an undo or a redo."""
        session, history, notice = self._session, self._session.now.history, None
        if order["do"] in ("undo", "redo"):
            after = history.undo() if order["do"] == "undo" else history.redo()
            if after is history:
                return set(), f"There is nothing to {order['do']}."
            session.move_to(after)
            step = history.steps[min(history.done, after.done)]
            notice = f"{order['do'].capitalize()}ne: {step.what}."
        else:
            session.take(step := step_for(order, session))
        return {change.frame for change in step.changes}, notice

    def _view(self, slot: Slot, screen: str | None, *, run: bool) -> dict[str, Any]:
        session, group = self._session, self._session.now.group_of(slot)
        return {
            "run": run_view(session) | {"past": self._past.knows(session.now.run)} if run else None,
            "status": self._status(),
            "lesion": lesion_view(session, group),
            "frame": frame_view(session, slot),
            "groups": sheet_view(session, group) if screen == "sheet" else None,
        }

    def _status(self) -> dict[str, Any]:
        now = self._session.now
        steps, done = now.history.steps, now.history.done
        unmatched = f"This run no longer holds {plural(now.unmatched, 'corrected frame')}."
        return {
            "serial": next(self._serial),
            "revision": now.revision,
            "undo": steps[done - 1].what if done else None,
            "redo": steps[done].what if done < len(steps) else None,
            "unmatched": f"{unmatched} The corrections are kept." if now.unmatched else None,
            "behind": self._refresher.behind,
            "problem": self._refresher.problem,
        }


def _json(value: object, status: int = HTTPStatus.OK) -> Response:
    return Response(
        json.dumps(value, separators=(",", ":")).encode(), "application/json", int(status)
    )
