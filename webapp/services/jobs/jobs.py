"""Long-running work, recorded as a row that reports progress and can be cancelled."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

from webapp.db.queries import jobs as job_queries
from webapp.db.queries.ingestion import delete_abandoned_imports
from webapp.domain.jobs import Job
from webapp.domain.progress import ProgressCallback, ignore_progress
from webapp.domain.states import Role
from webapp.domain.users import User
from webapp.errors import ConflictError, NaamError, NotFoundError, StorageError
from webapp.services.projects.context import ProjectContext, open_project
from webapp.services.workspace.workspace import Workspace

Json = dict[str, Any]
# It must be a module-level function, so that the child process can import it.
JobFunction = Callable[[ProjectContext, Json, ProgressCallback], Json]

_PROGRESS_INTERVAL_SECONDS = 0.2
_POLL_INTERVAL_SECONDS = 0.5
_CANCELLATION_TIMEOUT_SECONDS = 5  # after which the child process is killed
_CRASH_ERROR = NaamError("The job stopped before it finished. No saved work was lost. Start it again.")


class CancelledError(NaamError):
    """Raised inside a job by its progress callback."""


def start_job(context: ProjectContext, kind: str, function: JobFunction, options: Json) -> Job:
    """Run `function` in a child process. A project runs one job of each `kind` at a time."""
    workspace = context.workspace
    with ExitStack() as stack:
        job = _create_job(context, kind, options, stack)
        # -P keeps the working directory off the child's import path.
        command = [sys.executable, "-P", "-m", "webapp.services.jobs.worker"]
        child = subprocess.Popen(
            [*command, str(workspace.directory), str(job.id), f"{function.__module__}:{function.__name__}"],
            stdin=subprocess.DEVNULL,
            env=os.environ | {"NAAM_DATABASE_URL": workspace.database_url},
        )
        threading.Thread(target=_monitor_child, args=(workspace, job.id, child, stack.pop_all()), daemon=True).start()
    return job


def run_job(
    context: ProjectContext,
    kind: str,
    function: JobFunction,
    options: Json,
    progress: ProgressCallback = ignore_progress,
) -> Json:
    """Run `function` as a job in this process, as commands do, and return its result."""
    with ExitStack() as stack:
        return execute_job(context, _create_job(context, kind, options, stack), function, progress)


def execute_job(
    context: ProjectContext, job: Job, function: JobFunction, progress: ProgressCallback = ignore_progress
) -> Json:
    """Call `function`, and record its progress and its result or error in the row of `job`."""
    recorded_at = time.monotonic()

    def record_progress(fraction: float) -> None:
        nonlocal recorded_at
        progress(fraction)
        if fraction >= 1 or time.monotonic() - recorded_at > _PROGRESS_INTERVAL_SECONDS:
            with context.write(durable=False) as connection:
                should_continue = job_queries.update_progress(connection, job.id, min(fraction, 1))
            if not should_continue:
                raise CancelledError("The job was cancelled.")
            recorded_at = time.monotonic()

    try:
        result = function(context, job.options, record_progress)
    except CancelledError, KeyboardInterrupt:
        _abort_job(context.workspace, job.id, error=None)
        raise
    except Exception as error:
        cause = error.strerror if isinstance(error, OSError) else repr(error)
        user_error = error if isinstance(error, NaamError) else NaamError("The job failed: %(cause)s", cause=cause)
        with suppress(StorageError):
            _abort_job(context.workspace, job.id, user_error)
        raise
    with context.write() as connection:
        job_queries.complete_job(connection, job.id, result)
    return result


def get_job(workspace: Workspace, user: User, job_id: int) -> tuple[ProjectContext, Job]:
    """Return the job, and the context of `user` in its project."""
    _mark_crashed_jobs(workspace)
    with workspace.read() as connection:
        project_job = job_queries.find_job(connection, job_id)
    if project_job is None:
        raise NotFoundError("There is no job %(id)s.", id=job_id)
    context, job = open_project(workspace, user, project_job.project_name), project_job.job
    # A result can quote other users' annotations.
    can_read_result = job.user_id == user.id or context.has_role(Role.REVIEWER)
    return context, job if can_read_result else replace(job, result=None)


def list_recent_jobs(context: ProjectContext, kind: str | None = None, limit: int = 20) -> list[Job]:
    """Return the project's latest jobs, newest first."""
    _mark_crashed_jobs(context.workspace)
    with context.read() as connection:
        return job_queries.list_jobs(connection, context.project.id, kind, limit)


def get_latest_job(context: ProjectContext, kind: str) -> Job | None:
    return next(iter(list_recent_jobs(context, kind, 1)), None)


def cancel_job(context: ProjectContext, job: Job) -> None:
    if job.user_id != context.user.id:
        context.require_role(Role.OWNER)
    with context.write(durable=False) as connection:
        job_queries.request_cancellation(connection, job.id)


def get_child_lock_name(job_id: int) -> str:
    return f"job-{job_id}-child"


def _get_parent_lock_name(job_id: int) -> str:
    return f"job-{job_id}"


def _create_job(context: ProjectContext, kind: str, options: Json, stack: ExitStack) -> Job:
    """Insert a running job, whose parent lock is held until `stack` closes."""
    _mark_crashed_jobs(context.workspace)
    with context.write() as connection:
        if job_queries.has_running_job(connection, context.project.id, kind):
            raise ConflictError("This project is already running a job of this kind. Wait for it, or cancel it.")
        job = job_queries.insert_job(connection, context.project.id, context.user.id, kind, options)
        stack.enter_context(context.workspace.database.acquire_lock(_get_parent_lock_name(job.id)))
    return job


def _abort_job(workspace: Workspace, job_id: int, error: NaamError | None) -> None:
    with workspace.write() as connection:
        job_queries.abort_job(connection, job_id, error)


def _monitor_child(workspace: Workspace, job_id: int, child: subprocess.Popen[bytes], lock: ExitStack) -> None:
    with lock, suppress(StorageError):
        is_cancelled = False
        while not _wait_for_exit(child, _CANCELLATION_TIMEOUT_SECONDS if is_cancelled else _POLL_INTERVAL_SECONDS):
            if is_cancelled:
                child.kill()
            with workspace.read() as connection:
                is_cancelled = job_queries.is_cancellation_requested(connection, job_id)
        _abort_job(workspace, job_id, None if is_cancelled else _CRASH_ERROR)  # no effect if the child ended the job
        if child.returncode:  # a killed child has not cleaned up
            delete_abandoned_imports(workspace.database)


def _wait_for_exit(child: subprocess.Popen[bytes], timeout: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        child.wait(timeout)
    return child.returncode is not None


def _mark_crashed_jobs(workspace: Workspace) -> None:
    """Fail each running job whose locks are both free: a lock is released when its process ends."""
    with workspace.read() as connection:
        running_ids = job_queries.list_running_job_ids(connection)
    for job_id in running_ids:
        if not any(map(workspace.database.is_locked, (_get_parent_lock_name(job_id), get_child_lock_name(job_id)))):
            _abort_job(workspace, job_id, _CRASH_ERROR)
