"""Durable file replacement, and temporary directories that a killed process does not leave behind."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

_PREFIX = ".naam-tmp-"
_NAME_PATTERN = _PREFIX + "[0-9a-f]" * 16
_LOCK_FILE = "owner.lock"
_RECORD_SUFFIX = ".path"  # a file in the data directory that holds the path of a temporary directory's parent


@contextmanager
def create_temporary_directory(parent: Path, data_directory: Path, *, mode: int = 0o777) -> Iterator[Path]:
    """Yield a hidden directory in `parent`. If this process is killed, the next command removes it."""
    _remove_unlocked_directories(parent)
    directory = parent.resolve() / f"{_PREFIX}{secrets.token_hex(8)}"
    record = data_directory / f"{directory.name}{_RECORD_SUFFIX}"
    directory.mkdir(mode)
    try:
        with filelock.FileLock(directory / _LOCK_FILE):
            # With the data directory full or read-only, the next command that writes to `parent` cleans up instead.
            with suppress(OSError):
                record.write_bytes(os.fsencode(directory.parent))
            yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)
        with suppress(OSError):
            record.unlink()


def remove_abandoned_directories(data_directory: Path) -> None:
    """Remove the temporary directories of killed processes that used `data_directory`, wherever they are."""
    _remove_unlocked_directories(data_directory)
    for record in data_directory.glob(_NAME_PATTERN + _RECORD_SUFFIX):
        with suppress(OSError, ValueError):
            parent = Path(os.fsdecode(record.read_bytes()))
            _remove_if_unlocked(parent / record.stem)
            # A missing parent may be on a removable disk that is attached again later.
            if parent.is_dir() and not (parent / record.stem).exists():
                record.unlink()


def _remove_unlocked_directories(parent: Path) -> None:
    for directory in parent.glob(_NAME_PATTERN):
        _remove_if_unlocked(directory)


def _remove_if_unlocked(directory: Path) -> None:
    with suppress(OSError):  # includes `filelock.Timeout`
        # A directory with no content may have been created a moment ago, and not be locked yet.
        if not directory.is_symlink() and any(path.name != _LOCK_FILE for path in directory.iterdir()):
            with filelock.FileLock(directory / _LOCK_FILE, blocking=False):
                pass  # Windows cannot delete an open file
            shutil.rmtree(directory, ignore_errors=True)


def replace_durably(source: Path, destination: Path) -> None:
    """Move `source` to `destination`, readable by its owner only. After a power cut it is the old file or the new."""
    with suppress(OSError):  # FAT has no permissions
        source.chmod(0o600)
    with source.open("rb+") as file:
        _sync_descriptor(file.fileno())
    source.replace(destination)
    with suppress(OSError):  # Windows and some network file systems cannot sync a directory
        descriptor = os.open(destination.parent, os.O_RDONLY)
        try:
            _sync_descriptor(descriptor)
        finally:
            os.close(descriptor)


def _sync_descriptor(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # where fsync() leaves the data in the drive's cache
        import fcntl

        with suppress(OSError):  # unsupported on network file systems
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
