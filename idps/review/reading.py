"""One round of a reader study: a lesion at a time, with or without the model's assistance."""

import json
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from flask import request

from idps.analysis import predict_lesion
from idps.base import N_, tr, tr_stored
from idps.core import Status
from idps.corrections import StaleError
from idps.errors import OutputError, UsageError
from idps.review import views
from idps.review.blind_views import image_view, plain_tile
from idps.review.page import page_app
from idps.review.session import ReviewSession
from idps.validation import CONFIDENCE, Answer, HeldStudy, add_answer, enrol

_LONGEST_S = 10**6
_BASIS = N_("This prediction comes from a model that was not fitted on this patient.")
_FINISHED = (
    N_(
        "This round is finished, and your answers are saved. Thank you. You will be invited to the "
        "second round."
    ),
    N_("Both rounds are finished, and your answers are saved. Thank you."),
)


class ReadingRound:
    """Serves the reader's first unfinished round. The next one needs a new start.

    Attributes:
        app: The application to serve.
        summary: Says whose round it is and how far it has got.

    Raises:
        UsageError: The reader has finished, or see `enrol`.
    """

    def __init__(
        self,
        session: ReviewSession,
        name: str,
        *,
        experience: str | None,
        assisted_first: bool | None,
        calls: Path | None,
    ) -> None:
        self._session, self._run, self._serial = session, session.now.run, count()
        self._study, reader = enrol(
            self._run, name, experience=experience, assisted_first=assisted_first, calls=calls
        )
        if not (due := [arm for arm in reader.rounds if self._study.unread(reader, arm)]):
            raise UsageError(f"{reader.name} has finished both rounds.")
        if any(key not in session.slots for each in self._study.lesions for key in each.frames):
            raise UsageError(
                "Frames of the reader study are no longer in this run. Put their files back, and "
                "score again."
            )
        self._name, self._assisted, self._round = reader.name, due[0], reader.rounds.index(due[0])
        self._reload()
        self.summary = (
            f"{reader.name}, round {self._round + 1} of 2, "
            f"{'with' if self._assisted else 'without'} assistance: "
            f"{len(self._unread):,} of {len(self._study.lesions):,} lesions are left."
        )
        if earlier := [a.at for a in reader.answers if a.assisted != self._assisted]:
            self.summary += f" The first round ended on {max(earlier)[:10]}."
        answers = {"status": self._status, "view": self._open, "change": self._answer}
        self.app = page_app(session, answers | {"close": lambda: None}, self._reload)

    def _reload(self) -> None:
        study = HeldStudy.load(self._run.out)
        if not (study and study.seed == self._study.seed and (own := study.reader(self._name))):
            raise OutputError(tr("The reader study was moved away. Start idps review again."))
        self._unread = study.unread(own, self._assisted)
        self._number = len(study.lesions) - len(self._unread) + 1

    def _status(self) -> dict[str, Any]:
        mode = "assisted" if self._assisted else "unassisted"
        return {"mode": mode, "serial": next(self._serial), "revision": self._number}

    def _answer(self) -> dict[str, Any]:
        model = self._run.model
        try:
            given = json.loads(request.get_data())
            if given["number"] != self._number or not self._unread:
                raise StaleError
            call, confidence, seconds = given["call"], given["confidence"], given["seconds"]
            is_answer = call in (model.negative, model.positive) and confidence in CONFIDENCE
            if not (is_answer and 0 <= seconds < _LONGEST_S):
                raise ValueError
        except (ValueError, KeyError, TypeError) as error:
            raise UsageError(tr("An answer needs a depth, a confidence and its time.")) from error
        answer = Answer(self._unread[0], self._assisted, call, int(confidence), round(seconds, 1))
        add_answer(self._run.out, self._name, answer)
        self._reload()
        return self._open()

    def _open(self) -> dict[str, Any]:
        model, total = self._run.model, len(self._study.lesions)
        reading = {
            "reader": self._name,
            "round": self._round + 1,
            "number": self._number,
            "count": total,
            "calls": [model.negative, model.positive],
            "finished": None if self._unread else tr(_FINISHED[self._round]),
        }
        if not self._unread:
            return {"reading": reading}
        shown = self._study.lesions[self._unread[0]]
        slots = [self._session.slots[key] for key in shown.frames]
        at = shown.frames.index(key) if (key := request.args.get("frame")) in shown.frames else 0
        tiles = [plain_tile(number, slot) for number, slot in enumerate(slots, 1)]
        title = tr("Lesion {number} of {count}", number=self._number, count=total)
        lesion, run = {"title": title, "frames": tiles}, dict[str, Any]()
        frame = tiles[at] | image_view(self._session, slots[at])
        if self._assisted:
            # The run's own model may have been fitted on this lesion, so only its features stay.
            result = replace(
                predict_lesion(title, [slot.frame for slot in slots], self._run.bundle),
                status=Status.SCORED,
                call=shown.call,
                probability=shown.probability,
                model=replace(model, threshold=shown.threshold, fitted_on=tr(_BASIS)),
                contributions={},
            )
            for tile, slot in zip(tiles, slots, strict=True):
                tile |= {"status": slot.frame.status.value, "jes_type": slot.frame.jes_type}
            own = slots[at].frame
            lesion |= views.headline_view(result) | views.prediction_view(result)
            evidence, run = own.evidence, views.model_view(result.model)
            frame |= views.measured_view(own, own, evidence, model)
            if own.status != Status.SCORED:
                frame["notice"] = tr(
                    "Not used by the model: {reason}.", reason=tr_stored(own.reason or "")
                )
        view = {"run": run, "lesion": lesion, "frame": frame}
        return view | {"reading": reading, "status": self._status()}
