"""The backup file format: a SQLite database followed by the SHA-256 of all its bytes.

The header's `application_id` says that the checksum follows, so a truncated backup cannot pass for a file that never
had one: a backup made by Naam 0.1.0, or a copy of `naam.db`. SQLite ignores the bytes after its last page.
"""

import hashlib
import os
import shutil
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from webapp.db.database import WAL_IN_USE, Database
from webapp.db.verification import find_damaged_value, find_structural_damage
from webapp.errors import ConflictError, InvalidError, StorageError

_APPLICATION_ID = int.from_bytes(b"Naam")
_CHECKSUM_SIZE = 32
# Magic string, page size, user_version and application_id (https://sqlite.org/fileformat.html).
_HEADER = struct.Struct(">16sH42xI4xI")
_MAGIC = b"SQLite format 3\0"


class _DamageError(Exception):
    """The argument, if there is one, locates the damage."""


def get_wal_path(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


def copy_database_files(source: Path, destination: Path) -> None:
    """Copy a SQLite file and its WAL, without writing beside them. This process must not be connected to `source`."""

    def get_file_states() -> list[tuple[int, int]]:
        statuses = [path.stat() for path in (source, get_wal_path(source)) if path.exists()]
        return [(status.st_size, status.st_mtime_ns) for status in statuses]

    states = get_file_states()
    shutil.copyfile(source, destination)
    if get_wal_path(source).exists():
        shutil.copyfile(get_wal_path(source), get_wal_path(destination))
    if get_file_states() != states:
        raise ConflictError("%(path)s changed while it was copied. Stop the program that uses it.", path=source)


def write_snapshot(source: Database, path: Path, *, verify: bool) -> None:
    """Copy one snapshot of a SQLite database to a new file, without blocking its writers."""
    with source.connect() as connection, _report_damaged_database():
        driver = connection.connection.driver_connection
        assert driver is not None
        if verify:  # VACUUM builds valid pages out of whatever it reads from damaged ones
            _raise_if_damaged(find_structural_damage(driver, check_indexes=False))
        driver.execute("VACUUM INTO ?", (str(path),))


def seal_backup(path: Path, *, verify: bool) -> None:
    """Turn a snapshot into a backup: verify it, remove the secrets, and append the checksum."""
    with _report_damaged_database(), closing(sqlite3.connect(path, isolation_level=None)) as connection:
        if verify:
            _raise_if_damaged(find_structural_damage(connection) or find_damaged_value(connection))
        # In journal mode DELETE the backup is one file, and opens on read-only media.
        connection.executescript(
            "PRAGMA journal_mode = DELETE; PRAGMA synchronous = OFF; PRAGMA secure_delete = ON; DELETE FROM secrets;"
            f"PRAGMA user_version = 0; PRAGMA application_id = {_APPLICATION_ID}"
        )
    with path.open("rb+") as file:
        file.write(hashlib.file_digest(file, "sha256").digest())


def unpack_backup(backup_path: Path, path: Path) -> None:
    """Copy a backup to `path` as a database. Raises `InvalidError` unless the copy is complete and undamaged."""
    copy_database_files(backup_path, path)
    try:
        with _translate_sqlite_errors():
            has_checksum, needs_wal = _check_and_strip_checksum(path)
            if has_checksum:
                get_wal_path(path).unlink(missing_ok=True)  # the checksum does not cover it
            elif needs_wal and not get_wal_path(path).exists():
                raise InvalidError(
                    "%(path)s was copied while Naam was running or after it was killed, and the latest saves are in "
                    "naam.db-wal. Copy that file too, as %(wal_path)s, or use `naam backup`. Nothing was changed.",
                    path=backup_path,
                    wal_path=get_wal_path(backup_path),
                )
            with closing(sqlite3.connect(path, isolation_level=None)) as connection:
                _raise_if_damaged(find_structural_damage(connection))
                if not has_checksum:
                    _raise_if_damaged(find_damaged_value(connection))
                connection.execute("SELECT version_num FROM alembic_version").fetchall()
                connection.executescript(
                    "PRAGMA application_id = 0; PRAGMA user_version = 0; PRAGMA journal_mode = WAL"
                )
    except _DamageError as error:
        raise InvalidError(
            "%(path)s is not a Naam backup, or is damaged. Nothing was changed.", path=backup_path
        ) from error


def _check_and_strip_checksum(path: Path) -> tuple[bool, bool]:
    """Return whether the file had a checksum, and whether it is incomplete without its WAL."""
    with path.open("rb+") as file:
        magic, page_size, user_version, application_id = _HEADER.unpack(
            file.read(_HEADER.size).ljust(_HEADER.size, b"\0")
        )
        file_size = file.seek(0, os.SEEK_END)
        if magic != _MAGIC or not page_size or application_id not in (0, _APPLICATION_ID):
            raise _DamageError
        if application_id:
            database_size = file.seek(-_CHECKSUM_SIZE, os.SEEK_END)
            expected_checksum = file.read()
            file.truncate(database_size)
            file.seek(0)
            if hashlib.file_digest(file, "sha256").digest() != expected_checksum:
                raise _DamageError
        elif file_size % page_size:
            raise _DamageError
    return bool(application_id), user_version == WAL_IN_USE


def _raise_if_damaged(location: str | None) -> None:
    if location:
        raise _DamageError(location)


@contextmanager
def _translate_sqlite_errors() -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_BUSY")):
            raise StorageError(
                "The database could not be copied: %(cause)s. Nothing was changed.", cause=str(error)
            ) from error
        raise _DamageError(str(error)) from error


@contextmanager
def _report_damaged_database() -> Iterator[None]:
    try:
        with _translate_sqlite_errors():
            yield
    except _DamageError as error:
        raise StorageError(
            "The database is damaged (%(location)s), so no backup was written or replaced. Keep your earlier backups. "
            "Save what is left with `naam backup --no-verify`, or bring one back with `naam restore --force`.",
            location=str(error),
        ) from error
