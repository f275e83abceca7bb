import sys
from pathlib import Path

import click

from webapp.cli.shared import (
    DEFAULT_PROJECT,
    data_option,
    open_project_context,
    open_workspace,
    print_message,
    project_option,
)
from webapp.domain.states import Role
from webapp.services.accounts import accounts, passwords
from webapp.services.projects import team
from webapp.services.workspace import server_address
from webapp.services.workspace.workspace import Workspace

url_option = click.option("--url", metavar="URL", help="Where they reach Naam.  [default: where it last served]")


@click.group("user")
def command() -> None:
    """Add people, and let them back in."""


@command.command()
@click.argument("name")
@click.option("--role", type=click.Choice([role.value for role in Role]), default="annotator", show_default=True)
@click.option("--existing", is_flag=True, help="If an account has this name, it is the same person: do not ask.")
@url_option
@project_option
@data_option
def add(name: str, role: str, existing: bool, url: str | None, project: str, data: Path) -> None:
    """Add someone to a project, and print their invitation link."""
    # Only the default project is created here: any other unknown name is probably a typo.
    context = open_project_context(data, project, create=project == DEFAULT_PROJECT)
    try:
        user, key = team.add_member(context, name, Role(role), existing=existing)
    except team.ExistingAccountError as error:
        if not sys.stdin.isatty():
            raise
        question = f"There is already an account {error.values['name']}. Is this the same person?"
        click.confirm(question, abort=True, err=True)
        user, key = team.add_member(context, name, Role(role), existing=True)
    print_message(f"{user.name} is now in {context.project.name}, as {role}.")
    if key:
        _print_link(context.workspace, url, key)


@command.command()
@click.argument("name")
@url_option
@data_option
def link(name: str, url: str | None, data: Path) -> None:
    """Print a new link, for a forgotten password or a lost invitation."""
    workspace = open_workspace(data)
    key = passwords.reissue_invitation(
        workspace, accounts.get_or_create_owner(workspace), accounts.get_user_by_name(workspace, name)
    )
    _print_link(workspace, url, key)


@command.command()
@click.argument("name")
@data_option
def remove(name: str, data: Path) -> None:
    """Close an account and revoke its tokens. Its work stays."""
    workspace = open_workspace(data)
    team.close_account(workspace, user := accounts.get_user_by_name(workspace, name))
    print_message(f"{user.name} can no longer sign in. Their work stays, under their name.")


def _print_link(workspace: Workspace, url: str | None, key: str) -> None:
    print_message(f"With this link they choose a password. It works once, within {passwords.INVITATION_DAYS} days:")
    click.echo(server_address.build_invitation_url(url or server_address.get_server_url(workspace), key))
