"""Options and helpers that commands share: `--data`, `--project`, progress and JSON."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import orjson

from webapp.domain.progress import ProgressCallback, ignore_progress
from webapp.domain.resource_names import validate_resource_name
from webapp.errors import NotFoundError
from webapp.services.accounts import accounts
from webapp.services.projects import projects
from webapp.services.projects.context import ProjectContext, list_project_contexts, open_project
from webapp.services.workspace.workspace import Workspace, get_default_directory, open_for_reading

DEFAULT_PROJECT = "default"

data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="NAAM_DATA",
    default=get_default_directory,
    metavar="DIR",
    help="The data folder.  [default: $NAAM_DATA, else your user data folder]",
)
project_option = click.option(
    "--project", default=DEFAULT_PROJECT, show_default=True, metavar="NAME", help="The project."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")


def open_workspace(data_directory: Path, *, migrate: bool = True) -> Workspace:
    """Open a workspace that closes when the command ends."""
    workspace = Workspace(data_directory, migrate=migrate)
    click.get_current_context().call_on_close(workspace.close)
    return workspace


def open_readable_workspace(data_directory: Path, output_path: Path | None, *, migrate: bool = True) -> Workspace:
    """Open the corpus for a command that only reads it, even on a full or read-only disk."""
    return click.get_current_context().with_resource(open_for_reading(data_directory, output_path, migrate=migrate))


def open_project_context(data_directory: Path, project: str, *, create: bool = False) -> ProjectContext:
    """Open `project` as the owner of the installation."""
    return open_owner_context(open_workspace(data_directory), project, create=create)


def open_owner_context(workspace: Workspace, project: str, *, create: bool = False) -> ProjectContext:
    owner = accounts.get_or_create_owner(workspace)
    open_context = projects.open_or_create_project if create else open_project
    try:
        return open_context(workspace, owner, validate_resource_name(project))
    except NotFoundError as error:
        if names := ", ".join(context.project.name for context in list_project_contexts(workspace, owner)):
            raise NotFoundError(
                "There is no project %(name)s. Pass --project with one of: %(names)s.", name=project, names=names
            ) from error
        raise NotFoundError(
            "There is no project %(name)s in %(directory)s. Check --data, or import some text to start it.",
            name=project,
            directory=workspace.directory,
        ) from error


def print_message(message: str) -> None:
    """Print to standard error, so that results can be piped."""
    click.echo(message, err=True)


def print_json(value: Any) -> None:
    click.echo(orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY).decode())


@contextmanager
def show_progress(label: str) -> Iterator[ProgressCallback]:
    if not sys.stderr.isatty():
        yield ignore_progress
        return
    with click.progressbar(length=1000, label=label, file=sys.stderr) as bar:
        yield lambda fraction: bar.update(max(0, int(fraction * 1000) - bar.pos))
