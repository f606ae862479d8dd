"""The loopback HTTP server through which Helm reads simulated clusters."""

import secrets
import socket
import socketserver
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import unquote

from bot.plumbing import limits

Answer = Callable[[str], bytes | None]

_NOT_FOUND = b'{"kind":"Status","apiVersion":"v1","status":"Failure","reason":"NotFound","code":404}'
_HEAD = b"HTTP/1.1 %b\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"

_clusters: dict[str, Answer] = {}


class _Handler(socketserver.StreamRequestHandler):
    """Only Helm's bodiless GETs come here, by the hundred; http.server's header parsing tripled the cost."""

    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):
            while len(request := self.rfile.readline(limits.MB).decode("latin-1").split()) == 3:
                while self.rfile.readline(8192).strip():
                    pass
                token, _, path = request[1].partition("?")[0].removeprefix("/").partition("/")
                answer = _clusters.get(token) if request[0] == "GET" else None
                body = answer(unquote(path)) if answer else None
                status, body = (b"200 OK", body) if body else (b"404 Not Found", _NOT_FOUND)
                self.wfile.write(_HEAD % (status, len(body)) + body)


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    block_on_close = False
    request_queue_size = socket.SOMAXCONN
    error: BaseException | None = None

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Helm may carry on without the answer, so the render must not count."""
        self.error = sys.exc_info()[1]


@contextmanager
def serving(answer: Answer) -> Iterator[str]:
    """A URL for the length of one render. Its random path keeps the machine's other users out."""
    token = secrets.token_hex(16)
    _clusters[token] = answer
    with _Server(("127.0.0.1", 0), _Handler) as server:
        done = threading.Event()

        def serve() -> None:
            while not done.is_set():
                server.handle_request()

        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}/{token}"
        finally:
            del _clusters[token]
            done.set()
            # One last connection wakes the thread at once; `shutdown` would wait for its next poll.
            socket.create_connection(("127.0.0.1", server.server_address[1])).close()
            thread.join()
            if server.error:
                raise server.error
