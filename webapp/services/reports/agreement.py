"""Inter-annotator agreement, on the sentences that were annotated blind."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from webapp.db.database import Connection
from webapp.db.queries import accounts, reports, revision_log
from webapp.db.queries.reports import AgreementRevision
from webapp.domain.jobs import Job, JobState
from webapp.domain.progress import ProgressCallback, ignore_progress
from webapp.domain.spans import Span
from webapp.domain.states import ChangeKind, Role, SentenceStatus
from webapp.errors import ConflictError
from webapp.learning.evaluation.agreement import AgreementCounts
from webapp.services.jobs import jobs
from webapp.services.jobs.jobs import Json
from webapp.services.projects.context import ProjectContext

JOB_KIND = "agreement"
MAX_INLINE_SENTENCES = 2000  # a report on more sentences runs as a job
_EDITOR_CHANGE_KINDS = frozenset((*reports.SAVE_KINDS, ChangeKind.UNDO))

type AnnotationKey = tuple[int, int]  # a sentence's id and its annotator's id


@dataclass(frozen=True, slots=True)
class AgreementState:
    report: Json | None
    is_inline: bool  # `report` was computed for this request
    finished_job: Job | None = None
    running_job: Job | None = None
    is_stale: bool = False  # the corpus has changed since `finished_job` started


def get_agreement_state(context: ProjectContext) -> AgreementState:
    """Compute the report if few sentences were annotated blind, or else return that of the last job."""
    context.require_role(Role.REVIEWER)
    with context.read() as connection:
        candidate_count = reports.count_agreement_candidates(connection, context.project.id)
    if candidate_count <= MAX_INLINE_SENTENCES:
        return AgreementState(compute_agreement(context), is_inline=True)
    recent_jobs = jobs.list_recent_jobs(context, JOB_KIND)
    finished_job = next((job for job in recent_jobs if job.state == JobState.DONE), None)
    running_job = next((job for job in recent_jobs if job.state == JobState.RUNNING), None)
    if finished_job is None:
        return AgreementState(None, is_inline=False, running_job=running_job)
    is_stale = finished_job.options != _build_job_options(context)
    return AgreementState(finished_job.result, False, finished_job, running_job, is_stale)


def _build_job_options(context: ProjectContext) -> Json:
    with context.read() as connection:
        return {"number": revision_log.get_latest_change_number(connection, context.project.id)}


def start_agreement_job(context: ProjectContext) -> None:
    """Start the job, unless it is running already."""
    context.require_role(Role.REVIEWER)
    with suppress(ConflictError):
        jobs.start_job(context, JOB_KIND, run_agreement_job, _build_job_options(context))


def run_agreement_job(context: ProjectContext, _options: Json, progress: ProgressCallback) -> Json:
    return compute_agreement(context, progress=progress)


def compute_agreement(context: ProjectContext, *, progress: ProgressCallback = ignore_progress) -> Json:
    """Return the metrics of `AgreementCounts.to_json`."""
    context.require_role(Role.REVIEWER)
    with context.read() as connection:
        return measure_agreement(connection, context.project.id, progress)


def measure_agreement(
    connection: Connection,
    project_id: int,
    progress: ProgressCallback,
    annotation_keys: set[AnnotationKey] | None = None,
) -> Json:
    """Measure agreement in the snapshot of `connection`.

    `annotation_keys` keeps only the sentences of which it has every annotator's key.
    """
    counts = AgreementCounts()
    candidate_count = reports.count_agreement_candidates(connection, project_id)
    user_names = accounts.get_user_names(connection)
    for index, revisions in enumerate(_iter_compared(reports.iter_agreement_revisions(connection, project_id))):
        progress(index / candidate_count)
        if (
            annotation_keys is None
            or {(revision.sentence_id, revision.user_id) for revision in revisions} <= annotation_keys
        ):
            spans_by_annotator = {
                user_names[revision.user_id]: list(map(Span.from_json, revision.spans)) for revision in revisions
            }
            counts.add(_get_word_starts(revisions), spans_by_annotator)
    return counts.to_json()


def _iter_compared(log: Iterable[AgreementRevision]) -> Iterator[list[AgreementRevision]]:
    """Yield each sentence's blind revisions. Of duplicates, only the first that two annotators finished counts."""
    for _, duplicates in groupby(log, attrgetter("digest")):
        by_sentence = (_get_blind_revisions(group) for _, group in groupby(duplicates, attrgetter("sentence_id")))
        if comparable := [revisions for revisions in by_sentence if len(revisions) > 1]:
            yield min(comparable, key=lambda revisions: sorted(revision.id for revision in revisions)[1])


def _get_blind_revisions(log: Iterable[AgreementRevision]) -> list[AgreementRevision]:
    """Return each annotator's revision as of when the second finished, so that no correction raises agreement.

    An undo logged by 0.1.0 is a revision of its own, and replaces the one that it undoes.
    """
    blind_by_user: dict[int, AgreementRevision] = {}
    latest_by_user: dict[int, AgreementRevision] = {}
    author_ids: dict[int | None, int] = {}  # by revision id
    for revision in log:
        user_id = author_ids[revision.id] = revision.user_id
        if revision.change_kind not in _EDITOR_CHANGE_KINDS or author_ids.get(revision.replaces_id, user_id) != user_id:
            break  # later revisions may be based on another annotator's work
        is_undone = revision.change_kind == ChangeKind.UNDO and blind_by_user.get(user_id) is latest_by_user.get(
            user_id
        )
        if len(blind_by_user) < 2 or user_id not in blind_by_user or is_undone:
            blind_by_user.pop(user_id, None)
            if revision.status == SentenceStatus.DONE:
                blind_by_user[user_id] = revision
        latest_by_user[user_id] = revision
    return list(blind_by_user.values())


def _get_word_starts(revisions: list[AgreementRevision]) -> list[int]:
    """Return the union of the annotators' word starts, without those of whitespace."""
    text = revisions[0].text
    starts = {word[0] for revision in revisions for word in revision.words}
    return sorted(start for start in starts if not text[start].isspace())
