"""Reports on a whole corpus: computed inline for a small corpus, and by a job for a large one."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from webapp.db.database import Connection
from webapp.db.queries import records
from webapp.domain.jobs import Job, JobState
from webapp.domain.progress import ignore_progress
from webapp.domain.sentence_filter import ALL_SENTENCES, SentenceFilter
from webapp.domain.states import ChangeKind
from webapp.errors import ConflictError
from webapp.services.corpus import corpus
from webapp.services.jobs import jobs
from webapp.services.jobs.jobs import JobFunction, Json
from webapp.services.projects.context import ProjectContext

MAX_INLINE_SENTENCES = 5000


@dataclass(frozen=True, slots=True)
class ReportState:
    result: Json | None
    stale: bool = False
    running: Job | None = None


@dataclass(frozen=True, slots=True)
class CachedReport:
    kind: str
    compute: JobFunction
    invalidated_by: tuple[ChangeKind, ...] = ()  # if empty, every change invalidates the result
    scope: SentenceFilter = ALL_SENTENCES
    # Given a project's id, it hashes the report's input. The result is then valid while the hash is unchanged.
    compute_checksum: Callable[[Connection, int], str] | None = None
    cost: int = 1  # the time that the report takes for each sentence, relative to that of a typical report

    def get_state(self, context: ProjectContext) -> ReportState:
        """Return the latest result, and start a job if it is stale.

        If every change invalidates the result, only the first call starts a job.
        """
        if corpus.count_sentences(context, self.scope) * self.cost <= MAX_INLINE_SENTENCES:
            return ReportState(self.compute(context, {}, ignore_progress))
        recent_jobs = jobs.list_recent_jobs(context, self.kind, 5)
        running_job = next((job for job in recent_jobs if job.state == JobState.RUNNING), None)
        completed_job = next((job for job in recent_jobs if job.result), None)
        is_stale = completed_job is None or completed_job.options != self._build_job_options(context)
        if is_stale and not running_job and (completed_job is None or self.invalidated_by or self.compute_checksum):
            running_job = self.start_job(context)
        return ReportState(completed_job.result if completed_job else None, is_stale, running_job)

    def start_job(self, context: ProjectContext) -> Job:
        """Start the job, or return the one that a concurrent request started."""
        with suppress(ConflictError):
            return jobs.start_job(context, self.kind, self.compute, self._build_job_options(context))
        return jobs.list_recent_jobs(context, self.kind, 1)[0]

    def _build_job_options(self, context: ProjectContext) -> Json:
        with context.read() as connection:
            if self.compute_checksum:
                return {"checksum": self.compute_checksum(connection, context.project.id)}
            return {"number": records.find_last_change_number(connection, context.project.id, self.invalidated_by)}
