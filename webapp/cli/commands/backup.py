from pathlib import Path

import click

from webapp.cli.shared import data_option, open_readable_workspace, print_message
from webapp.services.workspace import backups


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@click.option("--no-verify", is_flag=True, help="Copy a damaged corpus as it is, to a new FILE.")
@data_option
def command(file: Path, force: bool, no_verify: bool, data: Path) -> None:
    """Copy every project, with its history and models, into FILE.

    People can go on working meanwhile.
    """
    if force and no_verify:
        raise click.UsageError("An unverified backup must not replace a file. Leave out --force, and name a new file.")
    workspace = open_readable_workspace(data, file, migrate=False)
    backups.create_backup(workspace, file, overwrite=force, verify=not no_verify)
    print_message(f"Backed up to {file}.")
