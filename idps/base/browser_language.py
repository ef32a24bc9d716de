"""Answer a browser in its own language."""

import json
from contextlib import ExitStack

from flask import Flask, Request, Response, g, request

from idps.base.translation import LANGUAGES, catalogue, current_language, using_language

_SCRIPT = """
export const tr = (message, values = {}) =>
  (Object.hasOwn(MESSAGES, message) ? MESSAGES[message] : message)
    .replace(/{(\\w+)}/g, (_, name) => values[name]);
export const pluralize = (one, many, count, values) =>
  tr(count === 1 || Object.hasOwn(MESSAGES, one) ? one : many, { count, ...values });
"""


def browser_language(incoming: Request) -> str:
    """Return the first of the browser's languages that idps has, or English."""
    codes = (tag.partition("-")[0].lower() for tag, weight in incoming.accept_languages if weight)
    return next((code for code in codes if code in LANGUAGES), "en")


def follow_browser(app: Flask, language: str | None = None) -> None:
    """Handle each request in `language`, or else in the browser's.

    Scripts import `tr` and `pluralize` from "./translation.js".
    """

    @app.before_request
    def enter() -> None:
        g.language = ExitStack()
        g.language.enter_context(using_language(language or browser_language(request)))

    @app.teardown_request
    def leave(_: BaseException | None) -> None:
        g.pop("language", ExitStack()).close()

    @app.get("/translation.js")
    def script() -> Response:
        messages = json.dumps(catalogue(current_language()), ensure_ascii=False)
        return Response(f"const MESSAGES = {messages};{_SCRIPT}", mimetype="text/javascript")
