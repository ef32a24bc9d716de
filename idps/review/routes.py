"""The requests of a review, which may be blind."""

import json
from itertools import count
from typing import Any

from flask import request

from idps.base import pluralize, tr, tr_stored
from idps.batch import Refresher
from idps.corrections import StaleError, Step
from idps.errors import IdpsError, UsageError
from idps.review import blind_views, views
from idps.review.commands import Command, step_for
from idps.review.findings import Findings
from idps.review.outlines import scene
from idps.review.page import page_app
from idps.review.past_cases import PastCases
from idps.review.session import ReviewSession, Slot
from idps.review.undo import TabHistory


class Routes:
    """Shows a session and changes it. A blind one has no route to a result.

    Attributes:
        app: The application to serve.
    """

    def __init__(self, session: ReviewSession, refresher: Refresher, past: PastCases) -> None:
        self._session, self._refresher, self._past = session, refresher, past
        self._tabs, self._findings, self._serial = TabHistory(session), Findings(session), count()
        self._views = blind_views if session.blind else views
        answers: dict[str, Any] = {
            "status": self._status,
            "view": self._open,
            "change": self._change,
            "close": lambda: self._tabs.close(_tab()),
        }
        if not session.blind:
            answers |= {"uncorrected": self._uncorrected, "similar": self._similar}
        self.app = page_app(session, answers, self._prepare)

    def _prepare(self) -> None:
        self._session.reload()
        self._tabs.open(_tab())

    def _open(self) -> dict[str, Any]:
        query, session = request.args, self._session
        slot = session.slots.get(query.get("frame", "")) or self._views.first_frame(session)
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
            raise UsageError(tr("That change is not valid: {error}.", error=error)) from error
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
            if step := self._tabs.undo(_tab()):
                return step, tr("Undone: {step}.", step=tr_stored(step.what))
            return None, tr("There is nothing to undo.")
        if command["do"] == "redo":
            if step := self._tabs.redo(_tab()):
                return step, tr("Redone: {step}.", step=tr_stored(step.what))
            return None, tr("There is nothing to redo.")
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
            if session.now.version(lesion) not in command.get("versions", ()):
                raise StaleError

    def _view(self, slot: Slot, screen: str | None, *, with_run: bool) -> dict[str, Any]:
        session, group = self._session, self._session.now.group_of(slot)
        view = {
            "run": self._views.run_view(session) if with_run else None,
            "status": self._status(),
            "lesion": self._views.lesion_view(session, group),
            "frame": self._views.frame_view(session, slot),
            "groups": self._views.sheet_view(session, group) if screen == "sheet" else None,
        }
        if session.blind:
            return view
        if with_run:
            view["run"]["past"] = self._past.knows(session.now.run)
        return view | {"findings": self._findings.view(group) if screen == "findings" else None}

    def _status(self) -> dict[str, Any]:
        now, blind = self._session.now, self._session.blind
        undo, redo = self._tabs.next_steps(_tab())
        unmatched = pluralize(
            "This run no longer holds 1 corrected frame. Its corrections are kept.",
            "This run no longer holds {count} corrected frames. Their corrections are kept.",
            now.unmatched,
        )
        return {
            "mode": "blind" if blind else "review",
            "serial": next(self._serial),
            "revision": now.revision,
            "undo": undo and tr_stored(undo.what),
            "redo": redo and tr_stored(redo.what),
            "unmatched": unmatched if now.unmatched and not blind else None,
            "behind": self._refresher.behind,
            "problem": None if blind else self._refresher.problem,  # It may name a report.
        }


def _tab() -> str | None:
    """The id of the browser tab that sent the request."""
    return request.args.get("tab")
