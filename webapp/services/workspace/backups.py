"""Backups. A backup is one SQLite file with the whole corpus and its models, whichever database it came from."""

from contextlib import suppress
from pathlib import Path

from webapp.db import backup_files, database_copy, schema_migration
from webapp.db.queries.projects import list_project_ids
from webapp.errors import ConflictError, InvalidError, NotFoundError, StorageError
from webapp.services.workspace.database_files import (
    DATABASE_FILE,
    create_temporary_database,
    make_backup_path,
    write_backup,
)
from webapp.services.workspace.filesystem import replace_durably
from webapp.services.workspace.workspace import SERVER_LOCK, Workspace


def create_backup(workspace: Workspace, path: Path, *, overwrite: bool = False, verify: bool = True) -> None:
    """Write one snapshot of the corpus to `path`, atomically and without blocking writers."""
    if path.resolve().parent == workspace.directory and path.name.startswith(DATABASE_FILE):
        raise InvalidError("%(path)s is the database itself. Choose another file.", path=path)
    if path.exists() and not overwrite:
        raise ConflictError("%(path)s already exists. Choose another name, or pass --force to replace it.", path=path)
    if not path.parent.is_dir():
        raise NotFoundError("There is no folder %(path)s.", path=path.parent)
    source = workspace.database
    if not workspace.has_corpus() or (version := schema_migration.get_schema_version(source)) is None:
        raise NotFoundError("There is no corpus in %(path)s to back up. Check --data.", path=workspace.directory)
    write_backup(source, version, path, workspace.directory, verify=verify)


def restore_backup(workspace: Workspace, path: Path, *, overwrite: bool = False) -> Path | None:
    """Replace the corpus with the backup at `path`. Return the path of the replaced corpus, if it had projects."""
    target = workspace.database
    with target.hold_exclusively() as is_exclusive, target.acquire_lock(SERVER_LOCK) as is_server_stopped:
        if not is_server_stopped:
            raise ConflictError("Naam is serving this corpus. Stop the server, then restore. Nothing was changed.")
        if not is_exclusive:
            raise ConflictError(
                "Another command or job is using this corpus. Wait for it to end, then restore. Nothing was changed."
            )
        has_projects = _has_projects(workspace)
        if has_projects and not overwrite:
            raise ConflictError(
                "There is already a corpus here, and nothing was changed. "
                "Pass --force to replace it, or --data with a new folder to keep both."
            )
        with create_temporary_database(workspace.directory, workspace.directory) as (restored_path, restored):
            if target.is_sqlite:
                target.close()  # `path` may be the database itself
            backup_files.unpack_backup(path, restored_path)
            schema_migration.migrate_to_latest(restored, lambda _version: None)
            replaced_path = make_backup_path(workspace.directory, "replaced") if has_projects else None
            if target.is_sqlite:
                restored.close()  # Windows cannot move an open file
                if backup_files.get_wal_path(restored_path).exists():  # the checkpoint failed
                    raise StorageError("There is no room on the disk to restore. Nothing was changed.")
                synced_path = restored_path.with_name("synced")
                replace_durably(restored_path, synced_path)  # the slow step, before the swap
                _move_database_files(workspace, replaced_path)
                replace_durably(synced_path, workspace.directory / DATABASE_FILE)
            else:
                if replaced_path:
                    create_backup(workspace, replaced_path, verify=False)
                schema_migration.migrate_to_latest(target, lambda _version: None)
                database_copy.copy_database(restored, target)
    return replaced_path


def _has_projects(workspace: Workspace) -> bool:
    # A database that cannot be read may hold projects.
    with suppress(StorageError):
        if not workspace.has_corpus():
            return False
        with workspace.read() as connection:
            return bool(list_project_ids(connection))
    return True


def _move_database_files(workspace: Workspace, replaced_path: Path | None) -> None:
    for suffix in ("", "-wal", "-shm"):
        if (old_path := workspace.directory / f"{DATABASE_FILE}{suffix}").exists():
            if replaced_path:
                old_path.replace(replaced_path.with_name(replaced_path.name + suffix))
            else:
                old_path.unlink()
