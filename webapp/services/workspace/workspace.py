"""A data directory and its database."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Protocol, cast

import platformdirs

from webapp.db import schema_migration
from webapp.db.backup_files import copy_database_files, get_wal_path
from webapp.db.database import Connection, Database
from webapp.db.queries.accounts import get_or_create_secret_key
from webapp.db.queries.ingestion import delete_abandoned_imports
from webapp.errors import StorageError
from webapp.services.workspace.database_files import DATABASE_FILE, create_database_file, write_pre_migration_backup
from webapp.services.workspace.filesystem import (
    create_temporary_directory,
    remove_abandoned_directories,
)

SERVER_LOCK = "server"
_MIN_DATABASE_SIZE = 512  # bytes, SQLite's smallest page


def get_default_directory() -> Path:
    return platformdirs.user_data_path("naam", appauthor=False)


class Component(Protocol):
    """In-memory state of a higher service package, which a workspace owns and closes."""

    def close(self) -> None: ...


class Workspace:
    """The corpus at `database_url`, else at `$NAAM_DATABASE_URL`, else in `directory`."""

    def __init__(self, directory: Path, database_url: str | None = None, *, migrate: bool = True) -> None:
        self.directory = directory.resolve()
        self.directory.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.database_url = os.environ.get("NAAM_DATABASE_URL", "") if database_url is None else database_url
        self._components: dict[type, Component] = {}
        self._components_lock = threading.Lock()
        self.database = self._connect()
        remove_abandoned_directories(self.directory)
        if migrate:
            try:
                self._prepare_database()
            except BaseException:
                self.close()
                raise

    def has_corpus(self) -> bool:
        """Return whether the database has been created. Raises `StorageError` if its file has lost its content."""
        if not self.database.is_sqlite:
            return schema_migration.get_schema_version(self.database) is not None
        self.database.register_usage()
        path = self.directory / DATABASE_FILE
        if not path.exists() and not get_wal_path(path).exists():
            return False
        # SQLite takes an empty or missing file for a new database, and deletes its WAL on opening it.
        if (
            not path.exists()
            or path.stat().st_size < _MIN_DATABASE_SIZE
            or schema_migration.get_schema_version(self.database) is None
        ):
            raise StorageError(
                "The database file %(path)s is empty, truncated or missing. "
                "Bring back a backup with `naam restore --force`, or pass --data with a new folder.",
                path=path,
            )
        return True

    def read(self) -> AbstractContextManager[Connection]:
        return self.database.read()

    def write(self, *, durable: bool = True) -> AbstractContextManager[Connection]:
        return self.database.write(durable=durable)

    def ensure_subdirectory(self, name: str) -> Path:
        """Return a directory for reproducible files, such as caches and uploads. Backups hold only the database."""
        (directory := self.directory / name).mkdir(exist_ok=True, mode=0o700)
        return directory

    def get_secret_key(self) -> str:
        """Return the key that signs cookies and sign-in links."""
        with self.write() as connection:
            return get_or_create_secret_key(connection)

    def get_component[C: Component](self, component_type: type[C]) -> C:
        """Return this workspace's one instance of `component_type`, which is created on first use."""
        with self._components_lock:
            if component_type not in self._components:
                self._components[component_type] = component_type()
            return cast(C, self._components[component_type])

    def close(self) -> None:
        """Close the components, whose threads may use the database, and then the database."""
        with self._components_lock:
            components, self._components = self._components, {}
        for component in components.values():
            component.close()
        self.database.close()

    def _connect(self) -> Database:
        if self.database_url:
            return Database.from_postgresql_url(self.database_url)
        return Database.from_sqlite_path(self.directory / DATABASE_FILE, self.ensure_subdirectory("locks"))

    def _prepare_database(self) -> None:
        if self.database.is_sqlite and not self.has_corpus():
            with self.database.acquire_lock("migration", wait=True):
                if not self.has_corpus():
                    create_database_file(self.directory)
        schema_migration.migrate_to_latest(
            self.database, partial(write_pre_migration_backup, self.database, self.directory)
        )
        delete_abandoned_imports(self.database)


@contextmanager
def open_for_reading(data_directory: Path, output_path: Path | None, *, migrate: bool = True) -> Iterator[Workspace]:
    """Open a workspace, or a temporary copy of it beside `output_path` if its disk is full or read-only.

    SQLite creates a shared-memory file even to read a database in WAL mode, and an old schema needs a migration.
    """
    with ExitStack() as stack:
        try:
            workspace = stack.enter_context(closing(Workspace(data_directory, migrate=migrate)))
            workspace.has_corpus()
        except (StorageError, OSError) as error:
            stack.close()
            if os.environ.get("NAAM_DATABASE_URL"):
                raise
            try:
                parent = _choose_temporary_parent(output_path)
                directory = stack.enter_context(create_temporary_directory(parent, data_directory, mode=0o700))
                copy_database_files(data_directory / DATABASE_FILE, directory / DATABASE_FILE)
                workspace = stack.enter_context(closing(Workspace(directory, migrate=migrate)))
                workspace.has_corpus()
            except StorageError, OSError:
                raise error from None  # it names the data directory, not the copy
        yield workspace


def _choose_temporary_parent(output_path: Path | None) -> Path:
    if output_path is None or output_path.is_char_device() or output_path.is_fifo():
        return Path(tempfile.gettempdir())
    return next(parent for parent in output_path.resolve().parents if parent.is_dir())
