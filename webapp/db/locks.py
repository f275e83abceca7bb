"""Locks between the processes that use one SQLite database. Each is released when its process ends."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from webapp.errors import StorageError

_POLL_SECONDS = 0.001


@contextmanager
def hold_write_lock(path: Path, timeout: float) -> Iterator[None]:
    """Lock `path` exclusively. `filelock.FileLock` would add a quarter of a millisecond to every transaction."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        deadline = time.monotonic() + timeout
        while not filelock.lock_descriptor(descriptor, blocking=False):
            if time.monotonic() > deadline:
                raise StorageError("The database cannot be used: %(cause)s", cause="database is locked")
            time.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            filelock.unlock_descriptor(descriptor)
    finally:
        os.close(descriptor)


def acquire_usage_lock(path: Path, *, exclusive: bool, timeout: float) -> sqlite3.Connection | None:
    """Return a connection that holds the lock until it is closed, or None after `timeout` seconds.

    A transaction on an empty database is a portable reader-writer lock. Unlike `filelock.ReadWriteLock`, it can be
    released by a thread other than the one that acquired it.
    """
    connection = sqlite3.connect(path, timeout=timeout, isolation_level=None, check_same_thread=False)
    try:
        connection.execute("PRAGMA journal_mode = MEMORY")  # a full disk has no space for a journal
        connection.execute("BEGIN EXCLUSIVE" if exclusive else "BEGIN")
        connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
    except sqlite3.DatabaseError as error:
        connection.close()
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            return None
        raise
    return connection
