"""SQLite files that appear complete or not at all: a new database, and a backup."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path

from webapp.db import backup_files, database_copy, schema_migration
from webapp.db.database import Database
from webapp.services.workspace.filesystem import create_temporary_directory, replace_durably

DATABASE_FILE = "naam.db"


@contextmanager
def create_temporary_database(parent: Path, data_directory: Path) -> Iterator[tuple[Path, Database]]:
    """Yield the path of a SQLite file that does not exist yet, in a temporary directory, and its `Database`."""
    with create_temporary_directory(parent, data_directory, mode=0o700) as directory:
        path = directory / DATABASE_FILE
        with closing(Database.from_sqlite_path(path, directory)) as database:
            yield path, database


def create_database_file(data_directory: Path) -> None:
    """Create the database atomically, so that an empty file is always a damaged one."""
    with create_temporary_database(data_directory, data_directory) as (path, database):
        schema_migration.create_sqlite_schema(database)
        database.close()
        replace_durably(path, data_directory / DATABASE_FILE)


def write_backup(source: Database, schema_version: str, path: Path, data_directory: Path, *, verify: bool) -> None:
    """Write one snapshot of `source` to `path`, without blocking writers."""
    with create_temporary_database(path.parent, data_directory) as (temporary_path, temporary_database):
        if source.is_sqlite:
            backup_files.write_snapshot(source, temporary_path, verify=verify)
        else:
            schema_migration.upgrade_schema(temporary_database, schema_version)
            database_copy.copy_database(source, temporary_database)
            temporary_database.close()
        backup_files.seal_backup(temporary_path, verify=verify)
        replace_durably(temporary_path, path)


def write_pre_migration_backup(source: Database, data_directory: Path, schema_version: str) -> None:
    path = make_backup_path(data_directory, f"schema-{schema_version}")
    # It replaces no file, and one damaged model must not keep the corpus from opening.
    write_backup(source, schema_version, path, data_directory, verify=False)


def make_backup_path(data_directory: Path, reason: str) -> Path:
    """Return an unused path for an automatic backup, and create its directory."""
    (directory := data_directory / "backups").mkdir(exist_ok=True, mode=0o700)
    return directory / f"{datetime.now():%Y-%m-%d-%H%M%S-%f}-{reason}.naam"
