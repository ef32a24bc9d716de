"""Serve a Flask application with Waitress, in threads of this process."""

import logging
import os
import secrets
import socket
import sys
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Any, Self
from wsgiref.types import WSGIApplication

from flask import Flask, Request, Response, request
from waitress import wasyncore
from waitress.server import TcpWSGIServer
from werkzeug.exceptions import HTTPException, InternalServerError

from idps.errors import UsageError

LOOPBACK = "127.0.0.1"
MAX_BODY_BYTES = 8 * 2**20

_THREADS = 12  # A browser opens six connections, and each may wait for the next video frame.
_IN_MEMORY_BYTES = 64 * 2**20  # Waitress puts a larger body in a temporary file.
_SHUTDOWN_S = 60
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; "
    "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_STATIC_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_OLD_ADDRESS = """<!doctype html><html lang="en-GB"><title>idps</title>
<link rel="icon" href="data:,"><body style="font: 1.2rem system-ui; margin: 3rem">
<h1>This address is no longer valid</h1>
<p>idps makes a new address each time it starts. Open the address that it printed in the terminal.
"""

# Without a handler, its warnings would reach the terminal, with addresses that hold the token.
logging.getLogger("waitress").addHandler(logging.NullHandler())


def web_app(static_folder: Path | None = None) -> Flask:
    """Create an application that sends strict headers and prints nothing when a request fails."""
    app = Flask("idps.web", static_folder=static_folder, static_url_path="")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if request.endpoint == "static" and response.status_code == 200:
            # Flask takes the type from the Windows registry, which is often wrong for scripts.
            response.mimetype = _STATIC_TYPES[Path(request.path).suffix]
        return response

    @app.errorhandler(Exception)
    def hide_error(error: Exception) -> HTTPException:
        if isinstance(error, HTTPException):
            return error
        logging.getLogger("idps").info("A web request failed", exc_info=error)
        return InternalServerError()

    return app


class WebServer:
    """Serves `app` inside a `with` block, at whose end running requests are still answered.

    It checks no credentials: `app` must.

    Attributes:
        port: The port in use. Ask for 0 to get a free one.

    Raises:
        UsageError: The address or port cannot be used.
    """

    def __init__(
        self,
        app: WSGIApplication,
        *,
        host: str = LOOPBACK,
        port: int = 0,
        max_body_bytes: int = MAX_BODY_BYTES,
    ) -> None:
        listener = _bind(host, port)
        self.port: int = listener.getsockname()[1]
        self._sockets: dict[int, Any] = {}
        self._server = TcpWSGIServer(
            app,
            self._sockets,
            _sock=listener,
            bind_socket=False,
            sockinfo=(listener.family, listener.type, listener.proto, listener.getsockname()),
            threads=_THREADS,
            max_request_body_size=max_body_bytes,
            inbuf_overflow=_IN_MEMORY_BYTES,
            outbuf_overflow=_IN_MEMORY_BYTES,
        )
        self._stopped = False
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._server.task_dispatcher.shutdown(timeout=_SHUTDOWN_S)
        finally:
            self._stopped = True
            self._server.pull_trigger()
            self._thread.join()
            wasyncore.close_all(self._sockets)

    def _serve(self) -> None:
        """Waitress's own `run` can be stopped only by a signal in the main thread."""
        while not self._stopped:
            wasyncore.loop(timeout=1, map=self._sockets, count=1)


class LocalServer(WebServer):
    """Serves a page to one user of this machine, on 127.0.0.1.

    Other users lack the token, which is the first segment of the path so that relative addresses
    carry it. Other sites in the browser fail the checks of Host and Origin.

    Attributes:
        url: The page's address, with the token.
    """

    def __init__(self, app: WSGIApplication, *, port: int = 0) -> None:
        self._app, self._token = app, secrets.token_urlsafe(24)
        self._one_time_tokens: dict[str, bool] = {}
        super().__init__(self._check_request, port=port)
        self.url = f"http://{LOOPBACK}:{self.port}/{self._token}/"

    def open_browser(self) -> bool:
        """Open the page in the user's browser, and return whether there was one to start.

        Other users can read a command line, so the browser gets an address that works only once.
        """
        if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
            return False  # A text browser would take over the terminal.
        try:
            browser = webbrowser.get()
        except webbrowser.Error:
            return False
        self._one_time_tokens[token := secrets.token_urlsafe(24)] = True
        address = self.url.replace(self._token, token)
        # Some browsers' commands return only when their window is closed.
        threading.Thread(target=browser.open, args=(address,), daemon=True).start()
        return True

    def _check_request(self, environ: dict[str, Any], start_response: Any) -> Any:
        """Check the token, Host and Origin, and pass the request on without the token."""
        token, slash, path = environ["PATH_INFO"][1:].partition("/")
        response = Response(_OLD_ADDRESS, 403, _HEADERS)
        if slash and _is_same_origin(Request(environ)):
            if secrets.compare_digest(token.encode(), self._token.encode()):
                environ.update(SCRIPT_NAME=f"/{token}", PATH_INFO=f"/{path}")
                return self._app(environ, start_response)
            if self._one_time_tokens.pop(token, False):
                response = Response(b"", 303, _HEADERS | {"Location": f"/{self._token}/"})
        return response(environ, start_response)


def _is_same_origin(incoming: Request) -> bool:
    """Any port is accepted in Host, so that the page works through an SSH tunnel."""
    host = incoming.headers.get("Host", "")
    if host.partition(":")[0] not in (LOOPBACK, "localhost"):
        return False
    if incoming.origin == "null":  # Our own forms send this, since the page gives no referrer.
        return incoming.headers.get("Sec-Fetch-Site") == "same-origin"
    return incoming.origin in (None, f"http://{host}")


def _bind(host: str, port: int) -> socket.socket:
    """Waitress would set SO_REUSEADDR, which on Windows lets another program share the port."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    option = getattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_REUSEADDR)
    with suppress(OSError, OverflowError):
        listener.setsockopt(socket.SOL_SOCKET, option, 1)
        listener.bind((host, port))
        return listener
    listener.close()
    raise UsageError(
        f"Port {port} of {host} cannot be used. Choose another, or leave it out to get a free one."
    )
