import gc
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

import click

from webapp.cli.shared import data_option, open_workspace, print_message
from webapp.errors import ConflictError, StorageError
from webapp.services.import_export.demo import create_demo_project
from webapp.services.models import pre_annotation, project_deletion
from webapp.services.workspace.workspace import SERVER_LOCK
from webapp.web.security.middleware import LOOPBACK_HOSTS
from webapp.web.web_server import WebServer


@click.command("serve")
@click.option("--port", type=click.IntRange(0, 65535), default=5380, show_default=True, help="0 takes any free port.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--public-url", default="", metavar="URL", help="Where an HTTPS proxy on this machine offers Naam.")
@click.option("--no-browser", is_flag=True, help="Only print the sign-in link.")
@click.option("--demo", is_flag=True, help="Add a small demo project, if there is no project yet.")
@data_option
def command(port: int, host: str, public_url: str, no_browser: bool, demo: bool, data: Path) -> None:
    """Serve the workbench, and open its sign-in link."""
    workspace = open_workspace(data)
    if not click.get_current_context().with_resource(workspace.database.acquire_lock(SERVER_LOCK, shared=True)):
        raise ConflictError(
            "Naam is already serving %(directory)s. Use that server, or stop it first. Nothing was changed.",
            directory=workspace.directory,
        )
    with suppress(StorageError):  # an erasure that a crash or a full disk interrupted stays pending
        project_deletion.erase_deleted_projects(workspace)
    if demo:
        create_demo_project(workspace)
    server = WebServer(workspace, host, port, public_url)
    if host not in (*LOOPBACK_HOSTS, "::1"):
        print_message(
            "Warning: this address is reachable from the network, without encryption. For HTTPS see docs/team.md."
        )
    print_message(f"Naam is serving {workspace.directory}. Ctrl+C stops it. Sign in with this link:")
    click.echo(server.sign_in_link)
    gc.freeze()  # so that no save pauses while the collector walks all that was loaded at the start
    threading.Thread(target=pre_annotation.warm_up, daemon=True).start()
    if not no_browser:
        threading.Thread(target=webbrowser.open, args=(server.sign_in_link,), daemon=True).start()
    server.run()
