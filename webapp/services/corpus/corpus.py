"""A project's sentences as records: the input of export, training, experiments and statistics."""

from collections.abc import Iterator

from webapp.db.queries import duplicate_groups, records
from webapp.domain.records import Record, ReleaseRecord
from webapp.domain.sentence_filter import DONE_SENTENCES, SentenceFilter
from webapp.services.corpus import release_records
from webapp.services.corpus.redaction import Disclosure, create_redactor
from webapp.services.projects.context import ProjectContext
from webapp.text import field_rules


def count_sentences(context: ProjectContext, selection: SentenceFilter = DONE_SENTENCES) -> int:
    with context.read() as connection:
        if not selection.release:
            return records.count_sentences(connection, context.project.id, selection)
        summary = release_records.get_release_row(connection, context.project.id, selection.release).about
    counts_by_status = summary["by_status"]
    if selection.split and selection == SentenceFilter(release=selection.release, split=selection.split):
        return int(summary["splits"].get(selection.split, 0))
    if selection == SentenceFilter(selection.statuses, release=selection.release):
        return sum(counts_by_status.get(status, 0) for status in set(selection.statuses or counts_by_status))
    return sum(1 for _ in iter_records(context, selection))


def iter_records(
    context: ProjectContext, selection: SentenceFilter = DONE_SENTENCES, *, grouped: bool = False
) -> Iterator[Record]:
    """Stream the matching records in corpus order, from one snapshot.

    Pass `grouped` before a train/test split or cross-validation: a duplicate then has the group of its first
    occurrence, at the cost of a scan of the project. Otherwise a record's group is its document.
    """
    with context.read() as connection:
        if selection.release:
            release = release_records.get_release_row(connection, context.project.id, selection.release)
            disclosure = Disclosure(selection.include_notes, selection.include_annotator_names)
            redactor = create_redactor(connection, context, disclosure)
            for sentence in release_records.read_release_records(connection, release, selection.statuses):
                if _matches_release_record(selection, sentence, redactor.get_public_name(sentence.record.annotator)):
                    yield redactor.redact_record(sentence.record)
            return
        groups = duplicate_groups.compute_split_groups(connection, context.project.id) if grouped else None
        for _, record in records.iter_records(connection, context.project.id, selection, groups=groups):
            yield record


def _matches_release_record(selection: SentenceFilter, sentence: ReleaseRecord, public_name: str) -> bool:
    """Apply the criteria of `records.matches_filter`, except the status. `annotator` also matches `public_name`."""
    record = sentence.record
    return (
        (not selection.types or any(span.type in selection.types for span in record.spans))
        and (not selection.documents or sentence.document in selection.documents)
        and selection.annotator in ("", record.annotator, public_name)
        and field_rules.matches_field_filter(record.fields, selection.fields)
        and (record.flagged or not selection.flagged)
        and (sentence.sampled or not selection.sampled)
        and selection.split in ("", sentence.split)
    )
