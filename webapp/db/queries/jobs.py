"""The rows of background jobs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from webapp.db.database import Connection
from webapp.db.tables.corpus import projects
from webapp.db.tables.work import jobs
from webapp.domain.jobs import Job, JobState
from webapp.errors import NaamError


class ProjectJob(NamedTuple):
    project_name: str
    job: Job


_IS_RUNNING = jobs.c.state == JobState.RUNNING
_RUNNING_JOB_IDS = sa.select(jobs.c.id).where(_IS_RUNNING)


def _build_job(row: sa.Row[*tuple[Any, ...]]) -> Job:
    error = NaamError.from_json(row.error) if row.error else None
    return Job(
        row.id, row.kind, JobState(row.state), row.progress, row.options, error, row.result, row.user_id, row.created_at
    )


def find_job(connection: Connection, job_id: int) -> ProjectJob | None:
    row = connection.execute(sa.select(jobs, projects.c.name).join(projects).where(jobs.c.id == job_id)).first()
    return ProjectJob(row.name, _build_job(row)) if row else None


def list_jobs(connection: Connection, project_id: int, kind: str | None, limit: int) -> list[Job]:
    """Return the project's latest jobs, newest first. A `kind` of None matches every kind."""
    query = sa.select(jobs).filter_by(project_id=project_id).order_by(jobs.c.id.desc()).limit(limit)
    return [_build_job(row) for row in connection.execute(query.filter_by(kind=kind) if kind else query)]


def list_running_job_ids(connection: Connection) -> Sequence[int]:
    return connection.scalars(_RUNNING_JOB_IDS).all()


def has_running_job(connection: Connection, project_id: int, kind: str | None = None) -> bool:
    query = _RUNNING_JOB_IDS.filter_by(project_id=project_id)
    return connection.scalar(query.filter_by(kind=kind) if kind else query) is not None


def insert_job(connection: Connection, project_id: int, user_id: int, kind: str, options: dict[str, Any]) -> Job:
    values = {"project_id": project_id, "user_id": user_id, "kind": kind, "options": options, "state": JobState.RUNNING}
    return _build_job(connection.execute(jobs.insert().values(values).returning(jobs)).one())


def update_progress(connection: Connection, job_id: int, progress: float) -> bool:
    """Return whether the job should continue: it is running, and no cancellation was requested."""
    update = _update_running_job(job_id).values(progress=progress)
    return connection.scalar(update.returning(jobs.c.cancel_asked)) is False


def complete_job(connection: Connection, job_id: int, result: dict[str, Any]) -> None:
    connection.execute(_update_running_job(job_id).values(state=JobState.DONE, progress=1, result=result))


def abort_job(connection: Connection, job_id: int, error: NaamError | None) -> None:
    """Mark a running job as failed with `error`, or as cancelled if `error` is None."""
    values = {"state": JobState.FAILED, "error": error.to_json()} if error else {"state": JobState.CANCELLED}
    connection.execute(_update_running_job(job_id).values(values))


def request_cancellation(connection: Connection, job_id: int) -> None:
    connection.execute(_update_running_job(job_id).values(cancel_asked=True))


def is_cancellation_requested(connection: Connection, job_id: int) -> bool:
    """Return True for a deleted job too."""
    return connection.scalar(sa.select(jobs.c.cancel_asked).filter_by(id=job_id)) is not False


def _update_running_job(job_id: int) -> sa.Update:
    return jobs.update().where(jobs.c.id == job_id, _IS_RUNNING)
