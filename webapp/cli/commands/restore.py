from pathlib import Path

import click

from webapp.cli.shared import data_option, open_workspace, print_message
from webapp.services.workspace import backups


@click.command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Replace the corpus that is there. A copy of it is kept.")
@data_option
def command(file: Path, force: bool, data: Path) -> None:
    """Bring back the backup in FILE."""
    replaced_path = backups.restore_backup(open_workspace(data, migrate=False), file, overwrite=force)
    print_message(
        f"Restored {file}." + (f" The corpus that it replaced is kept in {replaced_path}." if replaced_path else "")
    )
