"""Serving the local network over HTTPS. It is off whenever Naam starts."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address
from typing import cast

from flask import Flask, current_app, request

from webapp.errors import ConflictError, InvalidError
from webapp.services.workspace import server_address
from webapp.services.workspace.workspace import Workspace
from webapp.web.server.http_server import HttpServer

DEFAULT_SHARING_PORT = 5381


def list_local_addresses() -> dict[str, str]:
    """Return the adapter name of each of this computer's IPv4 addresses, without loopback and link-local."""
    import ifaddr

    addresses = [(IPv4Address(ip.ip), adapter) for adapter in ifaddr.get_adapters() for ip in adapter.ips if ip.is_IPv4]
    return {str(ip): adapter.nice_name for ip, adapter in addresses if not (ip.is_loopback or ip.is_link_local)}


@dataclass(frozen=True, slots=True)
class SharingState:
    url: str
    fingerprint: str
    server: HttpServer
    previous_url: str


class SharingManager:
    """`create_https_app` takes the host names that the new app trusts."""

    def __init__(self, workspace: Workspace, create_https_app: Callable[[Sequence[str]], Flask]) -> None:
        self.state: SharingState | None = None
        self._workspace, self._create_https_app, self._lock = workspace, create_https_app, threading.Lock()

    def start(self, address: str, port: int) -> None:
        from webapp.web.server import certificate
        from webapp.web.server.tls import TlsServer

        if address not in list_local_addresses() or not 0 <= port <= 65535:
            raise InvalidError("Choose one of this computer's addresses, and a port up to 65535.")
        with self._lock:
            if self.state:
                raise ConflictError("Naam is shared already.")
            pem_path, fingerprint = certificate.get_or_create_certificate(
                self._workspace.ensure_subdirectory("sharing"), address
            )
            # A separate app, which trusts this address and sends its cookie only over HTTPS.
            app = self._create_https_app([address])
            app.extensions["sharing"] = self
            server = TlsServer(app, address, port, pem_path)
            try:
                server.start_in_background()
            except OSError as error:
                raise InvalidError(
                    "Naam cannot listen on %(address)s, port %(port)s. Try another port.", address=address, port=port
                ) from error
            url = f"https://{address}:{server.bind_addr[1]}"
            self.state = SharingState(url, fingerprint, server, server_address.get_server_url(self._workspace))
            server_address.save_server_url(self._workspace, url)

    def stop(self) -> None:
        with self._lock:
            if state := self.state:
                state.server.stop()
                server_address.save_server_url(self._workspace, state.previous_url)
            self.state = None


def get_sharing_manager() -> SharingManager:
    return cast(SharingManager, current_app.extensions["sharing"])


def get_external_url() -> str:
    """Return the base URL for a link that another user opens."""
    state = get_sharing_manager().state
    return state.url if state else current_app.config.get("PUBLIC_URL") or request.host_url
