"""cheroot, configured for Naam."""

import socket
import sys
import threading
from collections.abc import Iterable
from concurrent.futures import Future
from typing import Any
from urllib.parse import unquote
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from cheroot import server, wsgi

MAX_UPLOAD_BYTES = 2 << 30
_MAX_HEADER_SIZE = 256 << 10
_READ_SIZE = 64 << 10


class _Request(server.HTTPRequest):
    def respond(self) -> None:
        # WSGI would read `X_Forwarded_For` as the proxy's `X-Forwarded-For`. cheroot's own
        # DropUnderscoreHeaderReader raises TypeError in 11.1.
        self.inheaders = {name: value for name, value in self.inheaders.items() if b"_" not in name}
        super().respond()


class _Connection(server.HTTPConnection):
    RequestHandlerClass = _Request


class HttpServer(wsgi.Server):
    ConnectionClass = _Connection

    def __init__(self, app: WSGIApplication, host: str, port: int) -> None:
        super().__init__(
            (host, port),
            _adapt_requests(app),
            numthreads=24,
            server_name="Naam",
            request_queue_size=128,
            timeout=60,
            shutdown_timeout=1,
        )
        self.max_request_header_size, self.max_request_body_size = _MAX_HEADER_SIZE, MAX_UPLOAD_BYTES
        self.keep_alive_conn_limit = 200
        # Also the timeout of select(), which on Windows must return before a kept-alive connection is watched again.
        self.expiration_interval = 0.005 if sys.platform == "win32" else 0.1
        self._bind_error: OSError | None = None

    def start_in_background(self) -> None:
        """Return once the server listens. Raises `OSError` if it cannot."""
        listening: Future[None] = Future()

        def serve() -> None:
            try:
                self.prepare()
            except Exception as error:
                listening.set_exception(self._bind_error or error)
            else:
                listening.set_result(None)
                self.serve()

        # The worker threads inherit `daemon`, so a slow request cannot keep the process from exiting.
        threading.Thread(target=serve, daemon=True).start()
        listening.result()

    def bind(self, family: Any, type: Any, proto: int = 0) -> Any:
        try:
            return super().bind(family, type, proto)
        except OSError as error:
            self._bind_error = error  # cheroot reports it as text only, without `strerror`
            raise

    @staticmethod
    def bind_socket(socket_: socket.socket, bind_addr: Any) -> socket.socket:
        if sys.platform == "win32":
            # Otherwise Windows lets one server bind 127.0.0.1 and another 0.0.0.0, on the same port.
            socket_.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
        socket_.bind(bind_addr)
        return socket_


def _adapt_requests(app: WSGIApplication) -> WSGIApplication:
    def handle_request(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        # cheroot leaves %2F encoded, which the app could not tell from a decoded %252F.
        environ["PATH_INFO"] = unquote(environ["REQUEST_URI"].partition("?")[0], "latin-1")
        body = environ["wsgi.input"]
        response = app(environ, start_response)
        # cheroot would read the rest of a refused upload into memory in one piece.
        while body.read(_READ_SIZE):
            pass
        return response

    return handle_request
