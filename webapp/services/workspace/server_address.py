"""The server's URL, which it saves so that commands can print links."""

from pathlib import Path

from webapp.services.workspace.workspace import Workspace

_DEFAULT_URL = "http://127.0.0.1:5380"


def _get_url_path(workspace: Workspace) -> Path:
    return workspace.ensure_subdirectory("sharing") / "address"


def save_server_url(workspace: Workspace, url: str) -> None:
    _get_url_path(workspace).write_text(url, encoding="utf-8")


def get_server_url(workspace: Workspace) -> str:
    path = _get_url_path(workspace)
    return path.read_text(encoding="utf-8") if path.exists() else _DEFAULT_URL


def build_invitation_url(url: str, key: str) -> str:
    return f"{url.rstrip('/')}/join?key={key}"
