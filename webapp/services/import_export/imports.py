"""Previewing and atomically importing files and pasted text."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from io import BytesIO
from itertools import chain, islice
from pathlib import Path

from webapp.db.queries import curation
from webapp.db.queries.ingestion import IMPORT_LOCK, has_other_active_users
from webapp.domain.jobs import Job
from webapp.domain.progress import ProgressCallback, ignore_progress, scale_progress
from webapp.domain.records import Record
from webapp.domain.states import Role
from webapp.errors import ConflictError, InvalidError, NotFoundError, StorageError
from webapp.formats import corpus_reader
from webapp.formats.common import sources
from webapp.formats.common.read_context import ReadOptions
from webapp.formats.common.report import ConversionReport
from webapp.formats.common.sources import SourceFile
from webapp.services.corpus import ingestion
from webapp.services.import_export import uploads
from webapp.services.jobs import jobs
from webapp.services.jobs.jobs import Json
from webapp.services.projects.context import ProjectContext
from webapp.text.field_rules import FieldRule, add_extracted_fields

JOB_KIND = "import"
PASTED_FILE_NAME = "pasted.txt"
_PREVIEW_SENTENCE_COUNT = 8
_MAX_INLINE_BYTES = 4 << 20  # importing this much takes less time than starting a subprocess
_MAX_INLINE_BYTES_WHEN_BUSY = 64 << 10  # an inline import would delay other users' saves
_PREVIEW_SECONDS = 0.4  # the time limit for reading beyond the previewed sentences, to find more labels


@dataclass(slots=True)
class ImportPreview:
    report: ConversionReport = field(default_factory=ConversionReport)
    sentences: list[Record] = field(default_factory=list)
    file_count: int = 0
    is_complete: bool = False  # the report covers every sentence
    error: InvalidError | None = None


def import_paths(
    context: ProjectContext, paths: Sequence[Path], options: ReadOptions, progress: ProgressCallback = ignore_progress
) -> Json:
    context.require_role(Role.OWNER)

    def import_files(context: ProjectContext, _options: Json, progress: ProgressCallback) -> Json:
        report = ConversionReport()
        return _import_sources(context, sources.collect_sources(paths, report), options, report, progress)

    return jobs.run_job(context, JOB_KIND, import_files, {}, progress)


def save_pasted_text(context: ProjectContext, text: str) -> str:
    """Store `text` as an upload of one file, and return the upload's key."""
    return uploads.save_upload(context, [(PASTED_FILE_NAME, BytesIO(text.encode()))] if text.strip() else [])


def start_import(context: ProjectContext, upload: str, options: ReadOptions) -> Job:
    """Start the import job. A small upload is imported inline, so its job has already ended."""
    context.require_role(Role.OWNER)
    job_options = {"upload": upload, "read": asdict(options)}
    if options.fields or not _can_import_inline(context, upload):
        return jobs.start_job(context, JOB_KIND, run_import_job, job_options)
    with suppress(InvalidError, jobs.CancelledError):  # the job stores the error
        jobs.run_job(context, JOB_KIND, run_import_job, job_options)
    return next(job for job in jobs.list_recent_jobs(context, JOB_KIND) if job.options.get("upload") == upload)


def _can_import_inline(context: ProjectContext, upload: str) -> bool:
    with context.read() as connection:
        is_busy = has_other_active_users(connection, context.user.id)
    is_small = uploads.is_small_and_uncompressed(
        context, upload, _MAX_INLINE_BYTES_WHEN_BUSY if is_busy else _MAX_INLINE_BYTES
    )
    # The request would block until another project's import releases the lock.
    return is_small and not context.workspace.database.is_locked(IMPORT_LOCK)


def get_import_job(context: ProjectContext, job_id: int) -> Job:
    context.require_role(Role.OWNER)
    job_context, job = jobs.get_job(context.workspace, context.user, job_id)
    if job_context.project.id != context.project.id or job.kind != JOB_KIND:
        raise NotFoundError("There is no job %(id)s.", id=job_id)
    return job


def run_import_job(context: ProjectContext, options: Json, progress: ProgressCallback) -> Json:
    report = ConversionReport()
    source_files = uploads.open_upload(context, options["upload"], report)
    try:
        result = _import_sources(context, source_files, ReadOptions(**options["read"]), report, progress)
    except StorageError:
        uploads.delete_upload(context, options["upload"])  # to free its disk space
        raise
    uploads.delete_upload(context, options["upload"])
    return result


def preview_import(context: ProjectContext, upload: str, options: ReadOptions) -> ImportPreview:
    context.require_role(Role.OWNER)
    preview = ImportPreview()
    try:
        source_files = uploads.open_upload(context, upload, preview.report)
        preview.file_count = len(source_files)
        records = add_extracted_fields(
            _read_records(source_files, options, preview.report, ignore_progress), _parse_field_rules(options)
        )
        preview.sentences = list(islice(records, _PREVIEW_SENTENCE_COUNT))
        deadline = time.monotonic() + _PREVIEW_SECONDS
        preview.is_complete = all(time.monotonic() < deadline for _ in records)
    except InvalidError as error:
        preview.error = error
    return preview


def _import_sources(
    context: ProjectContext,
    source_files: list[SourceFile],
    options: ReadOptions,
    report: ConversionReport,
    progress: ProgressCallback,
) -> Json:
    records = _read_records(source_files, options, report, scale_progress(progress, 0, 0.98))
    source = source_files[0].name.strip("/").partition("/")[0]
    counts = ingestion.store_records(context, records, source, _parse_field_rules(options))
    return asdict(counts) | report.to_json() | {"source": source, "excluded": _exclude_boilerplate(context)}


def _exclude_boilerplate(context: ProjectContext) -> int:
    with context.read() as connection:
        if not curation.has_rules(connection, context.project.id):
            return 0
    from webapp.services.curation import boilerplate  # loading it takes as long as a small import

    try:
        return boilerplate.apply_pending_rules(context)
    except ConflictError:  # the import is committed, and the Boilerplate page offers to apply the rules
        return 0


def _parse_field_rules(options: ReadOptions) -> list[FieldRule]:
    return [FieldRule.parse(rule) for rule in options.fields]


def _read_records(
    source_files: list[SourceFile], options: ReadOptions, report: ConversionReport, progress: ProgressCallback
) -> Iterator[Record]:
    # With several files or with field rules, each sentence must keep the name of its file.
    part_size = ingestion.BLOCK_SIZE if options.fields or len(source_files) > 1 else 0
    records = corpus_reader.read_corpus(source_files, options, report, progress, part_size)
    first_record = next(records, None)
    if first_record is None:
        raise report.problems[0] if report.problems else InvalidError("There is no text in these files.")
    return chain([first_record], records)
