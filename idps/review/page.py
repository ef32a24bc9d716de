"""What every mode of the page serves: its files, and frames by their key and never by a path."""

import json
import threading
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from pathlib import Path

from flask import Flask, Response, abort

from idps.base import N_, follow_browser, tr, tr_stored, web_app
from idps.corrections import StaleError
from idps.errors import IdpsError, InputError
from idps.reports import render_page
from idps.review.frame_images import field_jpeg, placeholder_jpeg, thumbnail_jpeg
from idps.review.session import ReviewSession, Slot

_TEMPLATES = Path(__file__).with_name("templates")
_THUMBNAILS_KEPT = 2000
_POSTED = ("change", "close")
_STALE = N_(
    "This lesion was changed in another window, and this one now shows that. Make your change "
    "again."
)


def page_app(
    session: ReviewSession, views: Mapping[str, Callable[[], object]], before: Callable[[], None]
) -> Flask:
    """Return an application with each of `views` under /api, which run one at a time.

    `before` runs ahead of each. Images never wait for them.
    """
    app, lock = web_app(Path(__file__).with_name("static")), threading.Lock()
    thumbnails = lru_cache(_THUMBNAILS_KEPT)(lambda slot: thumbnail_jpeg(slot.frame))

    def find(frame: str) -> Slot:
        return session.slots.get(frame) or abort(404)

    @app.get("/picture/<frame>")
    def image(frame: str) -> Response:
        try:
            return Response(field_jpeg(session.image(find(frame))), mimetype="image/jpeg")
        except InputError:  # Its message may name the file.
            abort(404)

    @app.get("/thumbnail/<frame>")
    def thumbnail(frame: str) -> Response:
        return Response(thumbnails(find(frame)) or placeholder_jpeg(), mimetype="image/jpeg")

    def api(view: Callable[[], object]) -> Response:
        with lock:
            before()
            answer = view()
        return Response(json.dumps(answer, separators=(",", ":")), mimetype="application/json")

    @app.get("/")
    def page() -> str:
        return render_page("review", templates=_TEMPLATES, model=session.now.run.model)

    follow_browser(app)
    for name, view in views.items():
        method = "POST" if name in _POSTED else "GET"
        app.add_url_rule(f"/api/{name}", name, partial(api, view), methods=[method])
    app.register_error_handler(StaleError, lambda _: ({"error": tr(_STALE)}, 409))
    app.register_error_handler(IdpsError, lambda error: ({"error": tr_stored(str(error))}, 422))
    return app
