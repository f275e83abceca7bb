"""The HTTPS server, for sharing on a local network."""

import logging
import socket
from pathlib import Path
from typing import Any

from cheroot.ssl.builtin import BuiltinSSLAdapter
from flask import Flask

from webapp.web.server.http_server import HttpServer

_log = logging.getLogger(__name__)


class _DeferredHandshakeAdapter(BuiltinSSLAdapter):
    def wrap(self, sock: socket.socket) -> tuple[socket.socket, dict[str, Any]]:
        # cheroot would do the handshake in its one accept thread, where a stalled client blocks all others.
        wrapped = self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False)
        return wrapped, {"wsgi.url_scheme": "https"}


class TlsServer(HttpServer):
    """`pem_path` holds the key and the certificate."""

    def __init__(self, app: Flask, address: str, port: int, pem_path: Path) -> None:
        super().__init__(app, address, port)
        self.ssl_adapter = _DeferredHandshakeAdapter(str(pem_path), str(pem_path))
        self.timeout = 10  # a stalled client occupies a worker thread for this many seconds

    def error_log(self, msg: str = "", level: int = logging.INFO, traceback: bool = False) -> None:
        # Every browser drops its first connection, to ask about the certificate.
        _log.debug(msg, exc_info=traceback)
