"""Serving the app over HTTP."""

import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask
from werkzeug.middleware.proxy_fix import ProxyFix

from webapp.errors import InvalidError
from webapp.services.accounts import accounts
from webapp.services.workspace import server_address
from webapp.services.workspace.workspace import Workspace
from webapp.web.app import create_app
from webapp.web.security import authentication
from webapp.web.server.http_server import HttpServer

_PROXY_ADDRESS = "127.0.0.1"
_SHUTDOWN_TIMEOUT_SECONDS = 2
_WILDCARD_ADDRESSES = ("0.0.0.0", "::")


class WebServer:
    """Listens once constructed. `public_url` is the URL of an HTTPS reverse proxy on this machine."""

    def __init__(self, workspace: Workspace, host: str, port: int, public_url: str = "") -> None:
        public = urlsplit(public_url)
        if public_url and (public.scheme != "https" or not public.hostname or public.path.strip("/")):
            raise InvalidError("--public-url must look like https://naam.example.org, with no path.")
        url_host = "127.0.0.1" if host in _WILDCARD_ADDRESSES else f"[{host}]" if ":" in host else host
        self.app: Flask = create_app(workspace, [url_host, *filter(None, [public.hostname])], https=bool(public_url))
        self.app.config["PUBLIC_URL"] = public_url.rstrip("/")
        try:
            self._server = HttpServer(_trust_local_proxy(self.app) if public_url else self.app, host, port)
            self._server.start_in_background()
        except (OSError, ValueError) as error:
            raise InvalidError(
                "Naam cannot listen on %(host)s, port %(port)s: %(cause)s. Choose another with --port or --host.",
                host=host,
                port=port,
                cause=getattr(error, "strerror", None) or error,
            ) from error
        self.url = public_url.rstrip("/") or f"http://{url_host}:{self._server.bind_addr[1]}"
        server_address.save_server_url(workspace, self.url)
        key = authentication.create_sign_in_key(self.app, accounts.get_or_create_owner(workspace))
        self.sign_in_link = f"{self.url}/sign-in?key={key}"

    def run(self) -> None:
        """Serve until `KeyboardInterrupt`, then give the requests in progress a moment to finish."""
        with suppress(KeyboardInterrupt):
            while self._server.ready:
                time.sleep(0.5)  # on Windows a signal interrupts a sleep, but not a wait for a thread
        stop_functions = [self._server.stop, self.app.extensions["sharing"].stop]
        # cheroot waits for a running request without a timeout, and Windows ends a closed console's process in 5 s.
        threads = [threading.Thread(target=stop, daemon=True) for stop in stop_functions]
        for thread in threads:
            thread.start()
        deadline = time.monotonic() + _SHUTDOWN_TIMEOUT_SECONDS
        for thread in threads:
            thread.join(deadline - time.monotonic())


def _trust_local_proxy(app: WSGIApplication) -> WSGIApplication:
    """Treat requests as HTTPS, and take the client's address from `X-Forwarded-For` if the proxy sent them."""
    proxied_app = ProxyFix(app, x_for=1, x_proto=0)

    def handle_request(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        environ["wsgi.url_scheme"] = "https"
        return (proxied_app if environ["REMOTE_ADDR"] == _PROXY_ADDRESS else app)(environ, start_response)

    return handle_request
