"""A camera on loopback that speaks TCP, HTTP or RTSP."""

import itertools
import re
import socket
import struct
import threading
from contextlib import suppress

_SDP = b"v=0\r\ns=camera\r\nt=0 0\r\nm=video 0 RTP/AVP 33\r\na=control:video\r\n"
_PAYLOAD = 7 * 188


class Camera:
    """Sends each client the next of its MPEG-TS `contents`, then stalls until `hang_up`."""

    def __init__(self, content):
        self.contents = itertools.repeat(content)
        self.scheme, self.hang_up = "tcp", threading.Semaphore(0)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._port = self._listener.getsockname()[1]

    @property
    def address(self):
        return f"{self.scheme}://nurse:s3cret@127.0.0.1:{self._port}"

    def __enter__(self):
        threading.Thread(target=self._serve, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.close()
        self.hang_up.release(2)

    def _serve(self):
        with suppress(OSError):
            while True:
                with self._listener.accept()[0] as client, suppress(OSError):
                    if self.scheme == "http":
                        client.recv(4096)
                        client.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
                    content = next(self.contents, b"")
                    client.sendall(
                        self._rtsp(client, content) if self.scheme == "rtsp" else content
                    )
                    self.hang_up.acquire(timeout=60)

    def _rtsp(self, client, content):
        """Answer until PLAY, and return the content as RTP packets inside the connection."""
        while request := client.recv(4096):
            status, headers, body = b"200 OK", b"Session: 1\r\n", b""
            if request.startswith(b"DESCRIBE"):
                headers, body = b"Content-Length: %d\r\n" % len(_SDP), _SDP
            elif request.startswith(b"SETUP") and b"/TCP" in request:
                headers += b"Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
            elif request.startswith(b"SETUP"):
                status, headers = b"461 Unsupported Transport", b""
            number = re.search(rb"CSeq: \d+", request)[0]
            client.sendall(b"RTSP/1.0 %s\r\n%s\r\n%s\r\n%s" % (status, number, headers, body))
            if request.startswith(b"PLAY"):
                break
        parts = (content[at : at + _PAYLOAD] for at in range(0, len(content), _PAYLOAD))
        return b"".join(
            struct.pack(">cBHBBHII", b"$", 0, 12 + len(part), 0x80, 33, number, 0, 1) + part
            for number, part in zip(itertools.count(), parts)
        )
