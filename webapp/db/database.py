"""Connections, transactions and locks, with the same semantics on SQLite and PostgreSQL."""

import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import orjson
import sqlalchemy as sa

from webapp.db.locks import acquire_usage_lock, hold_write_lock
from webapp.errors import InvalidError, StorageError

_BUSY_TIMEOUT_SECONDS = 120
_BRIEF_TIMEOUT_SECONDS = 1  # for readers to leave before a checkpoint, and other processes before a restore
_WRITE_LOCK, _USAGE_LOCK = 0, -1  # PostgreSQL advisory lock ids; those of `Database.acquire_lock` are positive
_LOCK_TIMED_OUT = "55P03"
_INCREMENTAL_AUTO_VACUUM = 2
_VACUUM_PAGE_COUNT = 2000
_NOT_PERMITTED = "42501"  # PostgreSQL's code for a role that lacks a privilege
# SQLite's `user_version` from the first write until the last process closes the database. A file with this value
# is incomplete without its write-ahead log (WAL).
WAL_IN_USE = 1

# Services pass a connection to query functions, and never execute on it.
type Connection = sa.Connection


class Database:
    def __init__(self, url: sa.URL, lock_directory: Path) -> None:
        self.url, self._lock_directory = url, lock_directory
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = sa.create_engine(
            url,
            json_serializer=lambda value: orjson.dumps(value, option=orjson.OPT_NON_STR_KEYS).decode(),
            json_deserializer=orjson.loads,
            max_overflow=-1,
            pool_size=10,
            # The connection last used has the warmest page cache.
            pool_use_lifo=True,
            pool_pre_ping=not self.is_sqlite,
            # sqlite3 would begin transactions implicitly, at the first write.
            connect_args={"timeout": _BUSY_TIMEOUT_SECONDS, "isolation_level": None} if self.is_sqlite else {},
        )
        # Threads wake from this lock immediately, whereas SQLite's busy handler sleeps and retries.
        self._write_mutex = threading.Lock()
        self._usage_mutex = threading.Lock()
        self._usage_lock: sqlite3.Connection | None = None
        self._is_exclusive = self._is_wal_marked = self._is_sqlite_connected = False
        sa.event.listen(self.engine, "connect", self._prepare_sqlite if self.is_sqlite else self._prepare_postgresql)

    @classmethod
    def from_sqlite_path(cls, path: Path, lock_directory: Path) -> Database:
        return cls(sa.URL.create("sqlite", database=str(path)), lock_directory)

    @classmethod
    def from_postgresql_url(cls, url: str) -> Database:
        if not url.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
            raise InvalidError("NAAM_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/DATABASE.")
        try:
            # PostgreSQL has advisory locks, so the lock directory is unused.
            return cls(sa.make_url(url).set(drivername="postgresql+psycopg"), Path())
        except ImportError as error:
            raise StorageError(
                "PostgreSQL needs an extra. In Naam's folder, run: uv run tasks.py install postgresql"
            ) from error

    def register_usage(self) -> None:
        """Block `hold_exclusively` in other processes until `close`. Waits for a restore that is in progress."""
        if not self.is_sqlite or self._usage_lock or self._is_exclusive:
            return
        with _translate_errors(), self._usage_mutex:
            self._usage_lock = self._usage_lock or self._acquire_usage_lock(
                exclusive=False, timeout=_BUSY_TIMEOUT_SECONDS
            )
            if not self._usage_lock:
                raise StorageError("A backup is being restored here. Try again when it has finished.")

    @contextmanager
    def connect(self) -> Iterator[sa.Connection]:
        self.register_usage()
        with _translate_errors(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """Begin a transaction on one consistent snapshot. It never waits for a writer."""
        with self.connect() as connection:
            if self.is_sqlite:
                _get_driver_connection(connection).execute("BEGIN")
            else:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self, *, durable: bool = True) -> Iterator[sa.Connection]:
        """Begin a transaction that excludes other writers. Keep it short, and do not nest it.

        The commit is synced to disk unless `durable` is False, for data that a power cut may lose, such as a lease.
        """
        with self.connect_as_writer() as connection, connection.begin():
            if self.is_sqlite:
                if not self._is_wal_marked:
                    _mark_wal_in_use(_get_driver_connection(connection))
                    self._is_wal_marked = True
                _get_driver_connection(connection).execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                _get_driver_connection(connection).execute("BEGIN IMMEDIATE")
            else:
                set_durability = f"SET LOCAL synchronous_commit = {'on' if durable else 'off'}"
                connection.exec_driver_sql(f"{set_durability}; SELECT pg_advisory_xact_lock({_WRITE_LOCK})")
            yield connection

    @contextmanager
    def connect_as_writer(self) -> Iterator[sa.Connection]:
        """Connect with the write lock held and no transaction begun. All writes and checkpoints go through here.

        SQLite releases its own write lock before the checkpoint that follows a commit. Up to 3.51.2, a commit by
        another connection during that checkpoint can be lost (https://sqlite.org/wal.html, "The WAL-Reset Bug").
        This lock covers the checkpoint too.
        """
        self.register_usage()
        with ExitStack() as stack:
            stack.enter_context(self._write_mutex)
            if self.is_sqlite:
                stack.enter_context(hold_write_lock(self._lock_directory / "write.lock", _BUSY_TIMEOUT_SECONDS))
            yield stack.enter_context(self.connect())

    def execute_autocommit(self, statement: str, *values: object) -> None:
        """Run a SQLite statement that writes and cannot be part of a transaction."""
        with self.connect_as_writer() as connection:
            connection.exec_driver_sql(statement, values)

    def checkpoint(self) -> bool:
        """Move SQLite's WAL into the database file and truncate it. Returns False if a reader still needs it."""
        if not self.is_sqlite:
            return True
        with self.connect_as_writer() as connection:
            return _truncate_wal(_get_driver_connection(connection))

    def reclaim_space(self) -> None:
        """Return SQLite's free pages and its WAL to the file system. PostgreSQL has autovacuum for this."""
        if not self.is_sqlite:
            return
        page_count = _VACUUM_PAGE_COUNT
        while True:
            try:
                with self.connect_as_writer() as connection:
                    driver = _get_driver_connection(connection)
                    if _get_pragma(driver, "auto_vacuum") != _INCREMENTAL_AUTO_VACUUM:
                        page_count = 1  # a full VACUUM has no smaller step to retry with
                        driver.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
                    elif _get_pragma(driver, "freelist_count"):
                        driver.executescript(f"PRAGMA incremental_vacuum({page_count})")
                        continue
                    _truncate_wal(driver)
                    return
            except StorageError:
                # On a nearly full disk, the WAL has space for a smaller step only.
                self.checkpoint()
                if not (page_count := page_count // 2):
                    raise

    @contextmanager
    def hold_exclusively(self) -> Iterator[bool]:
        """Keep every other `Database` out. Yields False if one has used the database and has not been closed."""
        self.close()
        with ExitStack() as stack:
            stack.callback(setattr, self, "_is_exclusive", False)
            stack.callback(self.engine.dispose)
            self._is_exclusive = True
            with _translate_errors():
                if not self.is_sqlite:
                    is_acquired = _lock_postgresql_exclusively(stack.enter_context(self.engine.connect()), stack)
                elif lock := self._acquire_usage_lock(exclusive=True, timeout=_BRIEF_TIMEOUT_SECONDS):
                    stack.callback(lock.close)
                    stack.callback(self.close)
                    is_acquired = True
                else:
                    is_acquired = False
            yield is_acquired

    @contextmanager
    def acquire_lock(self, name: str, *, wait: bool = False, shared: bool = False) -> Iterator[bool]:
        """Acquire a cross-process lock that is released when its process ends. Yield False if it is held elsewhere.

        On PostgreSQL, which is made for several servers, several processes can have a `shared` lock.
        """
        with ExitStack() as stack:
            if self.is_sqlite:
                with suppress(filelock.Timeout):
                    lock = filelock.FileLock(self._lock_directory / f"{name}.lock", thread_local=False)
                    stack.enter_context(lock.acquire(blocking=wait))
                yield lock.is_locked
                return
            with _translate_errors():
                connection = stack.enter_context(self.engine.connect().execution_options(isolation_level="AUTOCOMMIT"))
                lock_function = getattr(
                    sa.func, f"pg_{'' if wait else 'try_'}advisory_lock{'_shared' if shared else ''}"
                )
                lock_id = sa.cast(zlib.crc32(name.encode()) + 1, sa.BigInteger)
                is_acquired = connection.scalar(sa.select(lock_function(lock_id))) is not False
            if is_acquired:
                stack.callback(_unlock, connection, lock_id, shared)
            yield is_acquired

    def is_locked(self, name: str) -> bool:
        with self.acquire_lock(name) as is_acquired:
            return not is_acquired

    def close(self) -> None:
        """Leave every commit in the database file itself, and disconnect. The next use connects again."""
        try:
            # A full, read-only or damaged database keeps its WAL, and the next process recovers from it.
            if self._is_sqlite_connected:
                with suppress(StorageError, OSError), self.connect_as_writer() as connection:
                    self._flush_wal(_get_driver_connection(connection))
        finally:
            self.engine.dispose()
            self._is_sqlite_connected = False
            self._release_usage_lock()

    def _flush_wal(self, driver: sqlite3.Connection) -> None:
        if _get_pragma(driver, "user_version") != WAL_IN_USE:
            return
        self._release_usage_lock()
        lock = None if self._is_exclusive else self._acquire_usage_lock(exclusive=True, timeout=0)
        try:
            if lock or self._is_exclusive:  # no other process has the database open
                driver.execute("PRAGMA user_version = 0")
                _truncate_wal(driver)
            else:
                driver.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        finally:
            if lock:
                lock.close()

    def _acquire_usage_lock(self, *, exclusive: bool, timeout: float) -> sqlite3.Connection | None:
        return acquire_usage_lock(self._lock_directory / "usage.lock", exclusive=exclusive, timeout=timeout)

    def _release_usage_lock(self) -> None:
        lock, self._usage_lock, self._is_wal_marked = self._usage_lock, None, False
        if lock:
            lock.close()

    def _prepare_sqlite(self, connection: Any, _record: Any) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        # Changed pages stay in memory until the commit, up to 64 MB, or a large write would store each many times.
        connection.execute("PRAGMA cache_spill = 16000")
        connection.execute(f"PRAGMA journal_size_limit = {64 << 20}")
        # On macOS, fsync() leaves the data in the drive's cache. This setting covers commits and checkpoints.
        connection.execute("PRAGMA fullfsync = ON")
        self._is_sqlite_connected = True

    def _prepare_postgresql(self, connection: Any, _record: Any) -> None:
        if not self._is_exclusive:
            connection.execute(f"SELECT pg_advisory_lock_shared({_USAGE_LOCK})")
            connection.commit()


def _get_driver_connection(connection: sa.Connection) -> Any:
    """Return the DB-API connection, which has less overhead for the statements that begin every transaction."""
    return connection.connection.driver_connection


def _unlock(connection: sa.Connection, lock_id: object, shared: bool) -> None:
    unlock = sa.func.pg_advisory_unlock_shared if shared else sa.func.pg_advisory_unlock
    with suppress(sa.exc.OperationalError):  # a lost connection has released it already
        connection.execute(sa.select(unlock(lock_id)))


def _lock_postgresql_exclusively(connection: sa.Connection, stack: ExitStack) -> bool:
    connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{_BRIEF_TIMEOUT_SECONDS}s'")
    try:
        connection.exec_driver_sql(f"SELECT pg_advisory_lock({_USAGE_LOCK})")
    except sa.exc.OperationalError as error:
        if getattr(error.orig, "sqlstate", None) == _LOCK_TIMED_OUT:
            return False
        raise
    connection.commit()
    stack.callback(_unlock, connection, _USAGE_LOCK, False)
    return True


def _get_pragma(driver: sqlite3.Connection, name: str) -> int:
    return int(driver.execute(f"PRAGMA {name}").fetchone()[0])


def _mark_wal_in_use(driver: sqlite3.Connection) -> None:
    if _get_pragma(driver, "user_version") != WAL_IN_USE:
        # The journal mode and the application id differ in a backup that was renamed to be the database.
        driver.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA application_id = 0;"
            f"PRAGMA user_version = {WAL_IN_USE}; PRAGMA wal_checkpoint(PASSIVE)"
        )


def _truncate_wal(driver: sqlite3.Connection) -> bool:
    driver.execute(f"PRAGMA busy_timeout = {_BRIEF_TIMEOUT_SECONDS * 1000}")
    try:
        return not _get_pragma(driver, "wal_checkpoint(TRUNCATE)")  # the first column is 1 if it was blocked
    finally:
        driver.execute(f"PRAGMA busy_timeout = {_BUSY_TIMEOUT_SECONDS * 1000}")


def create_disk_full_error() -> StorageError:
    return StorageError(
        "The disk is full or cannot be written to, so this was not saved. Earlier work is safe. "
        "Free some space and try again."
    )


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except (sa.exc.DatabaseError, sqlite3.DatabaseError) as error:
        cause = getattr(error, "orig", error)
        code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None) or ""
        if code.startswith(("SQLITE_FULL", "SQLITE_IOERR", "53100")):
            raise create_disk_full_error() from error
        if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise StorageError(
                "The database file is damaged. Bring back a backup with `naam restore --force`."
            ) from error
        is_unusable = isinstance(error, sa.exc.OperationalError | sqlite3.OperationalError) and code != "SQLITE_ERROR"
        if is_unusable or code == _NOT_PERMITTED:
            first_line = str(cause).partition("\n")[0]
            raise StorageError("The database cannot be used: %(cause)s", cause=first_line) from error
        raise
