"""Deletion of projects, and removal of deleted rows' bytes from a SQLite database's files."""

import time
from collections.abc import Sequence

import sqlalchemy as sa

from webapp.db.database import Connection, Database
from webapp.db.tables.corpus import projects
from webapp.db.tables.work import pending_erasures
from webapp.errors import StorageError

READER_TIMEOUT_SECONDS = 20
_RETRY_SECONDS = 0.2


def delete_project(connection: Connection, project_id: int) -> None:
    """Delete the project's rows, and record its erasure as pending."""
    if connection.execute(projects.delete().filter_by(id=project_id)).rowcount:
        connection.execute(pending_erasures.insert().values(project_id=project_id))


def list_pending_erasures(connection: Connection) -> Sequence[int]:
    """Return the ids of deleted projects whose text may still be on disk."""
    return connection.scalars(sa.select(pending_erasures.c.project_id)).all()


def delete_pending_erasures(connection: Connection, project_ids: Sequence[int]) -> None:
    connection.execute(pending_erasures.delete().where(pending_erasures.c.project_id.in_(project_ids)))


def erase_deleted_rows(database: Database) -> None:
    """Rewrite the database without its free space, and truncate the WAL. PostgreSQL's files are its server's to vacuum.

    `PRAGMA secure_delete` would not do: it leaves the copies that earlier updates and page splits freed.
    """
    if not database.is_sqlite:
        return
    database.execute_autocommit("VACUUM")
    deadline = time.monotonic() + READER_TIMEOUT_SECONDS
    while not database.checkpoint():
        if time.monotonic() >= deadline:
            raise StorageError("Another command or download is still reading the database.")
        time.sleep(_RETRY_SECONDS)  # a checkpoint holds the write lock, so writers need a gap
