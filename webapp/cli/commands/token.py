from pathlib import Path

import click

from webapp.cli.shared import data_option, open_workspace
from webapp.services.accounts import accounts


@click.command("token")
@click.option("--user", "name", metavar="NAME", help="Whose token it is.  [default: the owner]")
@data_option
def command(name: str | None, data: Path) -> None:
    """Print a new API token."""
    workspace = open_workspace(data)
    user = accounts.get_user_by_name(workspace, name) if name else accounts.get_or_create_owner(workspace)
    click.echo(accounts.create_token(workspace, user, "naam token"))
