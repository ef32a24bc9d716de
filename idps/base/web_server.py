"""A web server for one user on this machine, for the pages that show patients' pictures."""

import logging
import os
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Self
from urllib.parse import parse_qsl, unquote

from idps.errors import UsageError

MAX_BODY_BYTES = 8 * 2**20

_LOOPBACK = "127.0.0.1"
_PATIENCE_S = 30
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; "
    "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Request:
    """A request that carried the token.

    Attributes:
        method: "GET", "POST", "PUT" or "DELETE".
        path: What follows the token, decoded: "/" for the page itself, or such as "/frame/3".
        query: The last value of each parameter.
        body: At most `MAX_BODY_BYTES`.
    """

    method: str
    path: str
    query: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""


@dataclass(frozen=True)
class Response:
    """An answer. An iterator's pieces are sent as they come, until it ends or the browser goes."""

    body: bytes | Iterator[bytes]
    content_type: str
    status: int = 200

    @classmethod
    def refusal(cls, status: int) -> Self:
        """A status with only its standard phrase."""
        return cls(HTTPStatus(status).phrase.encode(), "text/plain", int(status))


class LocalServer:
    """Serves on 127.0.0.1 inside a `with` block, calling `handle` in a thread for each request.

    Other users of the machine lack the token, which is the first segment of `url`'s path so that
    relative addresses carry it. Other sites in the browser fail the checks of Host and Origin.

    Raises:
        UsageError: The port is taken.
    """

    def __init__(self, handle: Callable[[Request], Response], *, port: int = 0) -> None:
        try:
            self._server = _Server(port, handle)
        except (OSError, OverflowError) as error:
            raise UsageError(
                f"Port {port} cannot be used. Choose another, or leave it out to get a free one."
            ) from error
        self.url = f"http://{_LOOPBACK}:{self._server.server_address[1]}/{self._server.token}/"

    def open_browser(self) -> bool:
        """Show the page in the user's browser, and say whether there was one to start.

        Other users can read a command line, so the browser gets an address that works only once.
        """
        if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
            return False  # A text browser would take over the terminal.
        try:
            browser = webbrowser.get()
        except webbrowser.Error:
            return False
        ticket = secrets.token_urlsafe(24)
        self._server.tickets[f"/{ticket}/"] = True
        address = self.url.replace(self._server.token, ticket)
        # Some browsers' commands return only when their window is closed.
        threading.Thread(target=browser.open, args=(address,), daemon=True).start()
        return True

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self._server.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Server(ThreadingTCPServer):
    """Not `HTTPServer`, which asks the name server about its own address."""

    daemon_threads = True
    request_queue_size = 64
    allow_reuse_address = os.name != "nt"  # On Windows it would let another program share the port.

    def __init__(self, port: int, answer: Callable[[Request], Response]) -> None:
        self.answer, self.token = answer, secrets.token_urlsafe(24)
        self.tickets: dict[str, bool] = {}
        self.connections: set[socket.socket] = set()
        super().__init__((_LOOPBACK, port), _Handler)

    def handle_error(self, *_: Any) -> None:
        logging.getLogger("idps").info("A local page's request was cut short", exc_info=True)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    timeout = _PATIENCE_S
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            with suppress(ConnectionError):
                super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def log_message(self, *_: Any) -> None:
        """Addresses hold the token, so none is logged."""

    def _serve(self) -> None:
        if self._is_from_our_page() and self.server.tickets.pop(self.path, False):
            moved = Response.refusal(HTTPStatus.SEE_OTHER)
            self._send(moved, last=True, Location=f"/{self.server.token}/")
            return
        request = self._admit()
        if isinstance(request, HTTPStatus):
            self._send(Response.refusal(request), last=True)  # Its body is still unread.
            return
        try:
            response = self.server.answer(request)
        except Exception:
            logging.getLogger("idps").info("A local page's request failed", exc_info=True)
            response = Response.refusal(HTTPStatus.INTERNAL_SERVER_ERROR)
        self._send(response, last=not isinstance(response.body, bytes))

    do_GET = do_POST = do_PUT = do_DELETE = _serve

    def _admit(self) -> Request | HTTPStatus:
        path, _, query = self.path.partition("?")
        token, slash, below = path[1:].partition("/")
        known = secrets.compare_digest(token.encode(), self.server.token.encode())
        if not (known and slash and self._is_from_our_page()):
            return HTTPStatus.FORBIDDEN
        length = self.headers.get("Content-Length", "0")
        if "Transfer-Encoding" in self.headers or not length.isdecimal():
            return HTTPStatus.LENGTH_REQUIRED
        if float(length) > MAX_BODY_BYTES:
            return HTTPStatus.REQUEST_ENTITY_TOO_LARGE
        body = self.rfile.read(int(length))
        if len(body) < int(length):
            return HTTPStatus.BAD_REQUEST
        parameters = dict(parse_qsl(query, keep_blank_values=True))
        return Request(self.command, f"/{unquote(below)}", parameters, body)

    def _is_from_our_page(self) -> bool:
        """Any port will do in Host, so that the page works through an SSH tunnel."""
        host = self.headers.get("Host", "")
        if host.partition(":")[0] not in (_LOOPBACK, "localhost"):
            return False
        origin = self.headers.get("Origin")
        if origin == "null":  # Our own forms send this, since the page gives no referrer.
            return self.headers.get("Sec-Fetch-Site") == "same-origin"
        return origin in (None, f"http://{host}")

    def _send(self, response: Response, *, last: bool, **more: str) -> None:
        body = response.body
        headers = _HEADERS | more | {"Content-Type": response.content_type}
        if isinstance(body, bytes):
            headers["Content-Length"] = str(len(body))
        if last:
            headers["Connection"] = "close"
        self.send_response_only(response.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in [body] if isinstance(body, bytes) else body:
            self.wfile.write(piece)
