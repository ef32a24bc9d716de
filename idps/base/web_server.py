"""Serve a Flask application with Cheroot, in threads of this process."""

import logging
import os
import secrets
import socket
import ssl
import sys
import threading
import webbrowser
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Self
from wsgiref.types import WSGIApplication

from cheroot import wsgi
from cheroot.server import HTTPConnection
from cheroot.ssl.builtin import BuiltinSSLAdapter
from flask import Flask, Request, Response, request
from werkzeug.exceptions import BadRequest, HTTPException, InternalServerError

from idps.base.browser_language import browser_language
from idps.base.translation import LANGUAGES, tr, using_language
from idps.errors import UsageError

LOOPBACK = "127.0.0.1"
MAX_BODY_BYTES = 8 * 2**20

_THREADS = 12  # A browser opens six connections, and each may wait for the next video frame.
_SILENCE_S, _SHUTDOWN_S = 60, 60
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; "
    "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_STATIC_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_OLD_ADDRESS = """<!doctype html><html lang="{}"><title>idps</title>
<link rel="icon" href="data:,"><body style="font: 1.2rem system-ui; margin: 3rem"><h1>{}</h1><p>{}
"""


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

    It checks no credentials: `app` must. A request's body is read only as `app` reads it.

    Args:
        app: The application.
        host: An IP address of this machine.
        port: Ask for 0 to get a free one.
        max_body_bytes: None leaves the limit to `app`.
        tls: The PEM files of a certificate and its key, unless the first holds both.

    Attributes:
        port: The port in use.

    Raises:
        UsageError: The address, port or certificate cannot be used.
    """

    def __init__(
        self,
        app: WSGIApplication,
        *,
        host: str = LOOPBACK,
        port: int = 0,
        max_body_bytes: int | None = MAX_BODY_BYTES,
        tls: tuple[Path, Path | None] | None = None,
    ) -> None:
        self._server = _Cheroot(
            (host, port),
            partial(_read_to_end, app),
            numthreads=_THREADS,
            server_name="idps",
            request_queue_size=socket.SOMAXCONN,
            timeout=_SILENCE_S,
            shutdown_timeout=_SHUTDOWN_S,
        )
        self._server.max_request_body_size = max_body_bytes or 0
        self._server.ssl_adapter = _Tls(*tls) if tls else None
        self._server.listener = bind_port(host, port)
        self.port: int = self._server.listener.getsockname()[1]
        self._thread = threading.Thread(target=self._server.serve, daemon=True)

    def __enter__(self) -> Self:
        self._server.prepare()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.stop()
        self._thread.join()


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
        if slash and _is_same_origin(Request(environ)):
            if secrets.compare_digest(token.encode(), self._token.encode()):
                environ.update(SCRIPT_NAME=f"/{token}", PATH_INFO=f"/{path}")
                return self._app(environ, start_response)
            if self._one_time_tokens.pop(token, False):
                redirect = Response(b"", 303, _HEADERS | {"Location": f"/{self._token}/"})
                return redirect(environ, start_response)
        return _old_address(browser_language(Request(environ)))(environ, start_response)


def _old_address(language: str) -> Response:
    with using_language(language):
        advice = tr(
            "idps makes a new address each time it starts. Open the address that it printed in the "
            "terminal."
        )
        page = _OLD_ADDRESS.format(
            LANGUAGES[language], tr("This address is no longer valid"), advice
        )
    return Response(page, 403, _HEADERS)


def _is_same_origin(incoming: Request) -> bool:
    """Any port is accepted in Host, so that the page works through an SSH tunnel."""
    host = incoming.headers.get("Host", "")
    if host.partition(":")[0] not in (LOOPBACK, "localhost"):
        return False
    if incoming.origin == "null":  # Our own forms send this, since the page gives no referrer.
        return incoming.headers.get("Sec-Fetch-Site") == "same-origin"
    return incoming.origin in (None, f"http://{host}")


class _Connection(HTTPConnection):
    def communicate(self) -> bool:
        """Cheroot would answer a failed handshake, and so wait for the client to try another."""
        if isinstance(self.socket, ssl.SSLSocket) and not self.socket.version():
            try:
                self.socket.do_handshake()
            except OSError:
                return False
        return super().communicate()

    def close(self) -> None:
        """Drop what a client left without reading, or Python prints a traceback about it later."""
        super().close()
        with suppress(OSError):
            self.wfile.close()


class _Cheroot(wsgi.Server):
    ConnectionClass = _Connection
    listener: socket.socket
    max_request_header_size = 2**16
    expiration_interval = 0.1  # It is also how long `stop` takes.
    keep_alive_conn_limit = 100

    def bind(self, *_: Any, **__: Any) -> socket.socket:
        self.socket = self.listener
        return self.listener

    def process_conn(self, conn: Any) -> None:
        """Browsers connect in advance. Until it speaks, a connection must not take a thread."""
        if conn.last_used is None:
            self.put_conn(conn)
        else:
            super().process_conn(conn)

    def error_log(self, *_: Any, **__: Any) -> None:
        """Its messages would reach the terminal, with addresses that hold the token."""


class _Tls(BuiltinSSLAdapter):
    def __init__(self, certificate: Path, key: Path | None) -> None:
        self.context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            self.context.load_cert_chain(certificate, key, password="")
        except OSError as error:
            raise UsageError(
                f"The certificate {certificate} and its key cannot be used: {error.strerror}. They "
                "must be PEM files, and the key must have no password."
            ) from error

    def wrap(self, sock: socket.socket) -> Any:
        """Leave the handshake to a worker, or one silent client would hold up all others."""
        wrapped = self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False)
        return wrapped, {"wsgi.url_scheme": "https"}


def _read_to_end(app: WSGIApplication, environ: dict[str, Any], start_response: Any) -> Any:
    """Discard the part of a body that `app` left unread. Cheroot would read it into memory."""
    if not environ.get("CONTENT_LENGTH", "0").isdigit():
        return BadRequest()(environ, start_response)
    statuses = []

    def start(status: str, *rest: Any) -> Any:
        statuses.append(status[:3])
        return start_response(status, *rest)

    body = app(environ, start)
    with suppress(OSError, ValueError):
        while "413" not in statuses and environ["wsgi.input"].read(2**16):  # 413 closes.
            pass
    return body


def bind_port(host: str, port: int) -> socket.socket:
    """On Windows, only SO_EXCLUSIVEADDRUSE keeps another program from sharing the port."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    option = getattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_REUSEADDR)
    with suppress(OSError, OverflowError):
        listener.setsockopt(socket.SOL_SOCKET, option, 1)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        listener.bind((host, port))
        return listener
    listener.close()
    raise UsageError(f"Port {port} of {host} cannot be used. Choose another, or 0 for a free one.")
