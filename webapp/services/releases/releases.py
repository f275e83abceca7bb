"""Releases: immutable, citable snapshots of a corpus."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from datetime import datetime
from importlib.metadata import version
from itertools import batched

from webapp.db.database import Connection
from webapp.db.queries import files, gazetteers, reports
from webapp.db.queries import releases as release_queries
from webapp.db.queries.releases import ReleaseRow
from webapp.domain.jobs import Job
from webapp.domain.progress import ProgressCallback, ignore_progress, scale_progress
from webapp.domain.records import ReleaseRecord
from webapp.domain.resource_names import validate_resource_name
from webapp.domain.sentence_filter import ALL_SENTENCES, DONE_SENTENCES
from webapp.domain.states import Role, SentenceStatus
from webapp.errors import N_, ConflictError, InvalidError
from webapp.formats import hf
from webapp.services.corpus import corpus, provenance, release_records
from webapp.services.curation import boilerplate, samples
from webapp.services.jobs import jobs
from webapp.services.jobs.jobs import Json
from webapp.services.projects import guidelines
from webapp.services.projects.context import ProjectContext
from webapp.services.reports import agreement, bias, statistics

JOB_KIND = "release"
LICENCES = {
    "": N_("None: all rights reserved"),
    "CC-BY-4.0": N_("CC BY 4.0: any use, with credit"),
    "CC-BY-SA-4.0": N_("CC BY-SA 4.0: with credit, and shared alike"),
    "CC-BY-NC-4.0": N_("CC BY-NC 4.0: with credit, and not for profit"),
    "CC0-1.0": N_("CC0 1.0: public domain"),
}
_SENTENCES_PER_FILE = 5000
_MAX_METADATA_LENGTH = 20_000
_MAX_LISTED_VALUES = 12  # values of a field, in the data card
_MAX_VALUE_LENGTH = 100  # characters shown of each


@dataclass(frozen=True, slots=True)
class Release:
    name: str
    created_at: datetime
    about: Json  # metadata and statistics, under the keys that are stored in the release's row


def get_release(context: ProjectContext, name: str) -> Release:
    context.require_role(Role.REVIEWER)
    with context.read() as connection:
        row = release_records.get_release_row(connection, context.project.id, name)
    return Release(row.name, row.created_at, row.about)


def list_releases(context: ProjectContext) -> list[Release]:
    """Return the project's releases, newest first."""
    context.require_role(Role.REVIEWER)
    with context.read() as connection:
        rows = release_queries.list_releases(connection, context.project.id)
    return [Release(row.name, row.created_at, row.about) for row in rows]


def list_release_names(context: ProjectContext) -> list[str]:
    context.require_role(Role.REVIEWER)
    with context.read() as connection:
        return release_queries.list_release_names(connection, context.project.id)


def get_default_metadata(context: ProjectContext) -> Json:
    """Return the title, authors, licence and description of the latest release, or those of a first release."""
    defaults = {"title": context.project.name, "authors": [], "licence": "", "description": ""}
    return next(({key: release.about[key] for key in defaults} for release in list_releases(context)), defaults)


def start_release_job(context: ProjectContext, name: str, metadata: Json) -> Job:
    """Create a release in a child process. `metadata` overrides any keys of `get_default_metadata`."""
    context.require_role(Role.OWNER)
    return jobs.start_job(context, JOB_KIND, run_release_job, _build_job_options(context, name, metadata))


def create_release(
    context: ProjectContext, name: str, metadata: Json | None = None, progress: ProgressCallback = ignore_progress
) -> Release:
    """Create a release in this process. `metadata` overrides any keys of `get_default_metadata`."""
    context.require_role(Role.OWNER)
    options = _build_job_options(context, name, metadata or {})
    return get_release(context, jobs.run_job(context, JOB_KIND, run_release_job, options, progress)["name"])


def _build_job_options(context: ProjectContext, name: str, metadata: Json) -> Json:
    options = get_default_metadata(context) | metadata | {"name": validate_resource_name(name)}
    options["title"] = " ".join(options["title"].split()) or context.project.name
    options["authors"] = [" ".join(author.split()) for author in options["authors"] if author.strip()]
    if options["licence"] not in LICENCES:
        raise InvalidError(
            "There is no licence %(licence)r. Choose one of these: %(names)s.",
            licence=options["licence"][:100],
            names=", ".join(filter(None, LICENCES)),
        )
    if len(str(options)) > _MAX_METADATA_LENGTH:
        raise InvalidError(
            "The title, authors and description may have %(limit)s characters in all.", limit=_MAX_METADATA_LENGTH
        )
    if options["name"] in list_release_names(context):
        raise ConflictError(
            "There is already a release %(name)s, and it never changes. Choose another name.", name=name
        )
    if not corpus.count_sentences(context):
        raise InvalidError("A release needs at least one finished sentence. Annotate or import some first.")
    return options


def run_release_job(context: ProjectContext, options: Json, progress: ProgressCallback) -> Json:
    context, project_id = context.reload(), context.project.id
    with context.write() as connection:
        # A project runs one release job at a time, so any incomplete release was interrupted.
        release_queries.delete_incomplete_releases(connection, project_id)
        release = release_queries.insert_release(connection, project_id, context.user.id, options["name"])
    try:
        release = _store_snapshot(context, release, scale_progress(progress, 0, 0.6))
        about = options | release.about
        with context.read() as connection:
            previous = next(iter(release_queries.list_releases(connection, project_id, limit=1)), None)
            records = (sentence.record for sentence in _read_done_records(connection, release))
            about["statistics"] |= statistics.compute_record_statistics(
                records, scale_progress(progress, 0.6, 0.99), about["by_status"][SentenceStatus.DONE]
            )
            about["fields"] = _summarize_fields(_read_done_records(connection, release))
            about["changes"] = previous and _diff_releases(connection, previous, release)
        progress(1)  # the last cancellation point
        with context.write() as connection:
            release_queries.complete_release(connection, release.id, about)
    finally:
        with context.write() as connection:
            release_queries.delete_incomplete_releases(connection, project_id)
    return {"name": options["name"]}


def _store_snapshot(context: ProjectContext, release: ReleaseRow, progress: ProgressCallback) -> ReleaseRow:
    """Store every sentence from one database snapshot, and return `release` with its `parts` and `about`."""
    project, sentence_count = context.project, corpus.count_sentences(context, ALL_SENTENCES)
    file_ids: list[int] = []
    status_counts, split_counts = Counter(done=0), Counter(train=0, dev=0, test=0)
    with boilerplate.lock_rules(context), context.read() as connection:
        rules = boilerplate.list_rules(context)
        if any(rule.is_pending for rule in rules):
            raise ConflictError(
                "A boilerplate rule was left half done. Finish or undo it on the Boilerplate page first."
            )
        sentences = (
            ReleaseRecord(record, document, start, is_sampled, hf.assign_split(record))
            for record, document, start, is_sampled in release_queries.iter_located_records(connection, project.id)
        )
        for batch in batched(sentences, _SENTENCES_PER_FILE, strict=False):
            status_counts.update(sentence.record.status for sentence in batch)
            split_counts.update(sentence.split for sentence in batch if sentence.record.status == SentenceStatus.DONE)
            content = release_records.serialize_records(batch)
            with context.write(durable=False) as write_connection:
                file_ids.append(files.store_file(write_connection, project.id, content))
                release_queries.update_release_parts(write_connection, release.id, file_ids)
            progress(0.7 * status_counts.total() / max(sentence_count, status_counts.total()))
        excluded_counts = release_queries.count_excluded_by_rule(connection, project.id)
        about = {
            "naam": version("thai-naam"),
            "types": project.types,
            "by_status": dict(status_counts),
            "splits": dict(split_counts),
            "disputed": release_queries.count_disputed_sentences(connection, project.id),
            "requeued": release_queries.count_requeued_done_sentences(connection, project.id),
            "statistics": {"active": reports.count_actively_selected(connection, project.id, DONE_SENTENCES)},
            "origins": provenance.count_mentions_by_provenance(connection, project.id),
            "gazetteer_edit": gazetteers.get_last_edit_id(connection, project.id),
            "guidelines": guidelines.get_published_text(context),
            "guideline_version": project.guideline_version,
            "under_earlier_guidelines": release_queries.count_done_under_earlier_guidelines(
                connection, project.id, project.guideline_version
            ),
            "exclusions": [
                asdict(boilerplate.rule_from_row(rule)) | {"sentences": excluded_counts.get(rule.id, 0)}
                for rule in rules
            ],
            "sample": samples.describe_sample(connection, project.id, scale_progress(progress, 0.7, 0.8)),
            "agreement": agreement.measure_agreement(connection, project.id, scale_progress(progress, 0.8, 0.9)),
            "bias": bias.measure_bias(connection, project.id, scale_progress(progress, 0.9, 1))
            if bias.is_bias_measured(context)
            else None,
        }
    return release._replace(parts=file_ids, about=about)


def _read_done_records(connection: Connection, release: ReleaseRow) -> Iterator[ReleaseRecord]:
    return release_records.read_release_records(connection, release, (SentenceStatus.DONE,))


def _summarize_fields(sentences: Iterable[ReleaseRecord]) -> dict[str, tuple[int, str]]:
    """Return, for each metadata field, the number of documents that have it and a summary of its values."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    seen_documents = set()
    for sentence in sentences:
        if sentence.document not in seen_documents:
            seen_documents.add(sentence.document)
            for name, value in sentence.record.fields.items():
                counts[name][value] += 1
    return {name: (values.total(), _summarize_values(values)) for name, values in sorted(counts.items())}


def _summarize_values(values: Counter[str]) -> str:
    if len(values) > _MAX_LISTED_VALUES:
        return f"{len(values):,} values, from {min(values)[:_MAX_VALUE_LENGTH]} to {max(values)[:_MAX_VALUE_LENGTH]}"
    return ", ".join(f"{value[:_MAX_VALUE_LENGTH]} ({count:,})" for value, count in values.most_common())


def _diff_releases(connection: Connection, previous: ReleaseRow, release: ReleaseRow) -> Json:
    """Compare the done sentences. Mentions are identified by document offset, so a sentence split changes none."""
    old_hashes, old_types = _hash_annotations(_read_done_records(connection, previous))
    new_hashes, new_types = _hash_annotations(_read_done_records(connection, release))
    return {
        "since": previous.name,
        "guideline_version": previous.about["guideline_version"],
        "sentences_added": len(new_hashes.keys() - old_hashes.keys()),
        "sentences_removed": len(old_hashes.keys() - new_hashes.keys()),
        "sentences_changed": sum(
            old_hashes.get(key, annotation_hash) != annotation_hash for key, annotation_hash in new_hashes.items()
        ),
        "names_added": dict(Counter(entity_type for key, entity_type in new_types.items() if key not in old_types)),
        "names_removed": dict(Counter(entity_type for key, entity_type in old_types.items() if key not in new_types)),
    }


def _hash_annotations(sentences: Iterable[ReleaseRecord]) -> tuple[dict[int, int], dict[int, str]]:
    """Return each sentence's annotation and each mention's type. Hashes keep two large releases in little memory."""
    annotations, types = {}, {}
    for record, document, start, *_ in sentences:
        annotations[hash((document, start, record.text))] = hash((*record.spans, *record.abbreviations))
        for span in record.spans:
            types[hash((document, start + span.start, start + span.end, span.type))] = span.type
    return annotations, types
