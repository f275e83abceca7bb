"""Deletion of a project, and erasure of its text from the data directory."""

import re
import shutil

from webapp.db.queries import erasure, jobs, projects
from webapp.domain.states import Role
from webapp.errors import ConflictError, StorageError
from webapp.services.models import model_manager
from webapp.services.projects.context import ProjectContext
from webapp.services.workspace.workspace import Workspace

# Each entry of these subdirectories belongs to one project, and its name starts with that project's id.
PROJECT_DIRECTORIES = ("checkpoints", "uploads", "vectors")
_PROJECT_ID_PREFIX = re.compile(r"(\d+)[.-]")


def delete_project(context: ProjectContext) -> None:
    """Delete the project, then erase what it left on disk. Backups are not changed."""
    context.require_role(Role.OWNER)
    project_id = context.project.id
    with context.write() as connection:
        if jobs.has_running_job(connection, project_id):
            raise ConflictError("A job is running in this project. Wait for it, or cancel it first.")
        erasure.delete_project(connection, project_id)
    model_manager.get_model_manager(context.workspace).unload_project(project_id)
    erase_deleted_projects(context.workspace)


def erase_deleted_projects(workspace: Workspace) -> None:
    """Complete every pending erasure. One that fails stays pending, for the next call."""
    with workspace.read() as connection:
        pending_ids = erasure.list_pending_erasures(connection)
    if not pending_ids:
        return
    try:
        _delete_orphaned_files(workspace)
        erasure.erase_deleted_rows(workspace.database)
    except (OSError, StorageError) as error:
        cause = error if isinstance(error, StorageError) else f"{error}."
        raise StorageError(
            "The project is deleted, but some of its text is still on the disk: %(cause)s "
            "Naam erases it when it next starts.",
            cause=cause,
        ) from error
    with workspace.write() as connection:
        erasure.delete_pending_erasures(connection, pending_ids)


def _delete_orphaned_files(workspace: Workspace) -> None:
    # Paths are listed before ids are read, so the files of a project created meanwhile are not taken for orphans.
    paths = [path for name in PROJECT_DIRECTORIES for path in workspace.ensure_subdirectory(name).iterdir()]
    with workspace.read() as connection:
        project_ids = projects.list_project_ids(connection)
    for path in paths:
        if (prefix := _PROJECT_ID_PREFIX.match(path.name)) and int(prefix[1]) in project_ids:
            continue
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
