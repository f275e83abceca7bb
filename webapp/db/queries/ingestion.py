"""Writing the hidden rows of an import, and deleting them if it is never published, even on a full disk."""

import os
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import IO, NamedTuple

import sqlalchemy as sa

from webapp.db import bulk
from webapp.db.database import Connection, Database, create_disk_full_error
from webapp.db.queries import revision_log
from webapp.db.queries.sentences import NewSentence, build_initial_revision, build_sentence_rows
from webapp.db.tables.corpus import changes, documents, projects, sentences
from webapp.db.tables.work import leases
from webapp.domain.clock import utc_now
from webapp.domain.projects import Project
from webapp.domain.states import ChangeKind
from webapp.errors import StorageError

IMPORT_LOCK = "import"  # one import runs at a time, across all projects
_DELETE_BATCH_SIZE = 500
_WAL_RESERVE_BYTES = 512 << 10  # for the smallest step of a deletion
# The condition on the project lets the query use the index on (project_id, number).
_HIDDEN_CHANGE_IDS = sa.select(changes.c.id).where(
    changes.c.project_id.in_(sa.select(projects.c.id)), changes.c.number.is_(None)
)


class NewDocument(NamedTuple):
    id: int
    name: str
    is_block: bool
    fields: dict[str, str]
    digest: int


class ImportBatch:
    """The rows of one transaction of an import. They are encoded before the write lock is taken."""

    def __init__(
        self,
        database: Database,
        project: Project,
        user_id: int,
        change_id: int,
        new_documents: Sequence[NewDocument],
        new_sentences: Sequence[NewSentence],
    ) -> None:
        new_revisions = [
            revision
            for sentence in new_sentences
            if (revision := build_initial_revision(sentence, user_id, ChangeKind.IMPORTED))
        ]
        parent_ids = {"project_id": project.id, "change_id": change_id}
        rows_by_table = (
            {documents: [document._asdict() | parent_ids for document in new_documents]}
            | build_sentence_rows(project.id, change_id, new_sentences)
            | revision_log.build_revision_rows(project.id, project.guideline_version, change_id, new_revisions)
        )
        dialect = database.engine.dialect
        self._inserts = [bulk.PreparedInsert(dialect, table, rows) for table, rows in rows_by_table.items()]

    def insert_rows(self, connection: Connection) -> None:
        for insert in self._inserts:
            insert.execute(connection)


def reserve_document_ids(connection: Connection, count: int) -> range:
    return bulk.reserve_ids(connection, documents, count)


def get_document_digests(connection: Connection, project_id: int) -> dict[str, int]:
    """Return each document's digest, by name."""
    query = sa.select(documents.c.name, documents.c.digest).where(documents.c.project_id == project_id)
    return dict(connection.execute(query).all())


def get_last_edit_time(connection: Connection) -> datetime | None:
    """Return the time of the latest change that is not an import, in any project."""
    query = sa.select(changes.c.created_at).where(changes.c.how != ChangeKind.IMPORTED)
    created_at: datetime | None = connection.scalar(query.order_by(changes.c.id.desc()).limit(1))
    return created_at


def get_last_change_id(connection: Connection) -> int:
    """Return the id of the latest change in any project."""
    return connection.scalar(sa.select(sa.func.max(changes.c.id))) or 0


def has_other_active_users(connection: Connection, user_id: int) -> bool:
    """Return whether any user but `user_id` holds a lease on a sentence."""
    query = sa.select(leases.c.user_id).where(leases.c.user_id != user_id, leases.c.until > utc_now())
    return connection.scalar(query.limit(1)) is not None


class SpaceReservation:
    """Disk space that an import holds back, so that closing it leaves enough to delete the import's rows.

    A deletion needs space in SQLite's WAL, which is free only after a checkpoint, which grows the database file.
    """

    def __init__(self, database: Database) -> None:
        self._database_path = Path(database.url.database or "") if database.is_sqlite else None
        self._file: IO[bytes] | None = None

    def extend(self, connection: Connection) -> None:
        """Reserve the space for checkpointing the open transaction. Call it before the commit."""
        if self._database_path is None:
            return
        size_query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        growth = connection.exec_driver_sql(size_query).scalar_one() - self._database_path.stat().st_size
        try:
            self._file = self._file or tempfile.TemporaryFile(dir=self._database_path.parent, buffering=0)  # noqa: SIM115
            while (missing_size := growth + _WAL_RESERVE_BYTES - self._file.tell()) > 0:
                self._file.write(os.urandom(min(missing_size, 1 << 20)))  # a file system may compress zeros
        except OSError as error:
            raise create_disk_full_error() from error

    def close(self) -> None:
        if self._file:
            self._file.close()


def delete_hidden_imports(database: Database) -> None:
    """Delete every hidden import and reclaim its disk space. The caller holds `IMPORT_LOCK`."""
    with database.read() as connection:
        change_ids = connection.scalars(_HIDDEN_CHANGE_IDS).all()
    if not change_ids:
        return
    is_hidden = documents.c.change_id.in_(change_ids)
    _delete_in_batches(database, sentences, sentences.c.document_id.in_(sa.select(documents.c.id).where(is_hidden)))
    _delete_in_batches(database, documents, is_hidden)
    _delete_in_batches(database, changes, changes.c.id.in_(change_ids))
    with suppress(StorageError):  # SQLite reuses the free pages in any case
        database.reclaim_space()


def delete_abandoned_imports(database: Database) -> None:
    """Delete the hidden imports of killed processes, unless an import is running or the disk is not writable."""
    with database.read() as connection:
        if connection.scalar(_HIDDEN_CHANGE_IDS.limit(1)) is None:
            return
    with suppress(StorageError, OSError), database.acquire_lock(IMPORT_LOCK) as is_acquired:
        if is_acquired:
            delete_hidden_imports(database)


def _delete_in_batches(database: Database, table: sa.Table, condition: sa.ColumnElement[bool]) -> None:
    batch_size, has_retried = _DELETE_BATCH_SIZE, False
    while True:
        row_ids = sa.select(table.c.id).where(condition).limit(batch_size).correlate(None)
        try:
            with database.write(durable=False) as connection:
                if not connection.execute(table.delete().where(table.c.id.in_(row_ids))).rowcount:
                    return
            has_retried = False
            time.sleep(0.002)  # so that a waiting save gets the write lock
        except StorageError:
            # On a full disk, empty the WAL and retry. If the batch still does not fit, halve it.
            if has_retried and not (batch_size := batch_size // 2):
                raise
            database.checkpoint()
            has_retried = True
