"""Sentences with their accepted annotations, as records."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import orjson
import sqlalchemy as sa

from webapp.db.database import Connection
from webapp.db.queries.duplicate_groups import SplitGroups
from webapp.db.queries.sentences import CORPUS_ORDER, SENTENCES_WITH_ACCEPTED, is_visible
from webapp.db.tables.corpus import changes, documents, names, revisions, sentences
from webapp.db.tables.people import users
from webapp.domain.annotations import NO_ANNOTATOR, Annotation, get_credited_name, parse_ranges
from webapp.domain.records import Record
from webapp.domain.sentence_filter import SentenceFilter
from webapp.domain.sentences import SentenceRow
from webapp.domain.spans import Range, Span, Suggestion
from webapp.domain.states import ChangeKind, SentenceStatus
from webapp.text import field_rules

# A dictionary lookup is several times faster than calling the enum.
_STATUS_BY_VALUE = {status.value: status for status in SentenceStatus}


def has_fields(fields: Mapping[str, str]) -> sa.ColumnElement[bool]:
    """Build a condition on `documents`. A year or a month matches every date in it.

    It searches the stored JSON as text. A JSON path would fail on a quote in the name (SQLite), or on a NUL in any
    document's value (PostgreSQL).
    """
    json_text = sa.cast(documents.c.fields, sa.Text)

    def has_entry_prefix(prefix: str) -> sa.ColumnElement[bool]:
        return sa.or_(*(sa.func.replace(json_text, delimiter + prefix, "") != json_text for delimiter in "{,"))

    conditions: list[sa.ColumnElement[bool]] = []
    for name, value in fields.items():
        entry = orjson.dumps({name: value}).decode()[1:-1]
        condition = has_entry_prefix(entry)
        if field_rules.is_period(value):
            # LIKE checks the date's format. It is case-insensitive on SQLite, so the name is checked separately.
            pattern = re.sub("[/%_]", r"/\g<0>", entry[:-1]) + "____-__-__"[len(value) :]
            condition = (json_text.like(f'%{pattern}"%', escape="/") & has_entry_prefix(entry[:-1] + "-")) | condition
        conditions.append(condition)
    return sa.and_(sa.true(), *conditions)


def matches_filter(project_id: int, selection: SentenceFilter) -> sa.ColumnElement[bool]:
    """Build a condition on `sentences` that needs no join. It ignores `selection.release`."""
    conditions = [is_visible(project_id)]
    if selection.statuses:
        conditions.append(sentences.c.status.in_(selection.statuses))
    if selection.flagged:
        conditions.append(sentences.c.flagged)
    if selection.types:
        mentions = names.alias()
        has_type = mentions.c.type.in_(selection.types)
        conditions.append(sa.exists().where(mentions.c.sentence_id == sentences.c.id, has_type))
    if selection.annotator:
        revision = revisions.alias().c
        user_ids = sa.select(users.c.id).where(users.c.name == selection.annotator).correlate(None)
        is_uncredited = (revision.credit == "") & (revision.how != ChangeKind.IMPORTED)
        is_author = (revision.credit == selection.annotator) | (is_uncredited & revision.user_id.in_(user_ids))
        conditions.append(sa.exists().where(revision.sentence_id == sentences.c.id, revision.accepted, is_author))
    if selection.documents or selection.fields or selection.sampled:
        document_ids = sa.select(documents.c.id).where(
            documents.c.project_id == project_id,
            documents.c.name.in_(selection.documents) if selection.documents else sa.true(),
            documents.c.sampled if selection.sampled else sa.true(),
            has_fields(selection.fields),
        )
        conditions.append(sentences.c.document_id.in_(document_ids.correlate(None)))
    return sa.and_(*conditions)


def count_sentences(connection: Connection, project_id: int, selection: SentenceFilter) -> int:
    return connection.execute(sa.select(sa.func.count()).where(matches_filter(project_id, selection))).scalar_one()


def list_sentence_ids(
    connection: Connection, project_id: int, selection: SentenceFilter, *, limit: int | None = None, offset: int = 0
) -> list[int]:
    """Return the ids of the matching sentences, in corpus order."""
    query = sa.select(sentences.c.id).where(matches_filter(project_id, selection)).order_by(*CORPUS_ORDER)
    return list(connection.scalars(query.limit(limit).offset(offset or None)))


def iter_records(
    connection: Connection,
    project_id: int,
    selection: SentenceFilter,
    *,
    limit: int | None = None,
    groups: SplitGroups | None = None,
) -> Iterator[tuple[int, Record]]:
    """Yield the id and the record of each matching sentence, in corpus order."""
    return read_records(connection, matches_filter(project_id, selection), limit=limit, groups=groups)


def load_records(connection: Connection, sentence_ids: Collection[int]) -> list[tuple[int, Record]]:
    """Return the id and the record of each of `sentence_ids` (at most one batch), in corpus order."""
    return list(read_records(connection, sentences.c.id.in_(sentence_ids)))


def load_document_records(
    connection: Connection, document_id: int, *, limit: int | None = None, offset: int = 0
) -> list[tuple[int, Record]]:
    """Return the id and the record of the document's unretired sentences."""
    condition = (sentences.c.document_id == document_id) & sentences.c.retired_by.is_(None)
    if limit or offset:
        # Skipping ids is several times faster than skipping joined rows.
        sentence_ids = sa.select(sentences.c.id).where(condition).order_by(sentences.c.start)
        page = sentences.c.id.in_(sentence_ids.limit(limit).offset(offset).correlate(None))
        return list(read_records(connection, page))
    return list(read_records(connection, condition))


_RECORDS = sa.select(
    *sentences.c["id", "document_id", "text", "before", "after", "status", "words", "parts_of_speech", "suggestions"],
    *revisions.c["spans", "abbreviations", "note", "flagged", "credit", "user_id", "how"],
    revisions.c.words.label("corrected_words"),
).select_from(SENTENCES_WITH_ACCEPTED)


def read_records(
    connection: Connection,
    condition: sa.ColumnElement[bool],
    *,
    limit: int | None = None,
    groups: SplitGroups | None = None,
) -> Iterator[tuple[int, Record]]:
    """Yield the id and the record of each sentence that meets `condition`. It is for other query modules."""
    user_names = dict(connection.execute(sa.select(users.c.id, users.c.name)).all())
    query = _RECORDS.where(condition).order_by(*CORPUS_ORDER).limit(limit)
    for rows in connection.execute(query, execution_options={"yield_per": 2000}).partitions():
        document_query = sa.select(*documents.c["id", "name", "is_block", "fields"])
        document_rows = connection.execute(document_query.where(documents.c.id.in_({row[1] for row in rows})))
        documents_by_id = {
            document_id: (None if is_block else name, fields, name)
            for document_id, name, is_block, fields in document_rows
        }
        # Unpacking a row is several times faster than attribute access, and it dominates an export.
        for (
            sentence_id, document_id, text, before, after, status, words, tags, suggestions,
            spans, abbreviations, note, flagged, credit, user_id, change_kind, corrected_words,
        ) in rows:  # fmt: skip
            document_name, fields, group = documents_by_id[document_id]
            record = Record(
                text,
                [Span(**span) for span in spans or ()],
                _STATUS_BY_VALUE.get(status, status),  # a lookup by id can return a "retired" sentence
                document=document_name,
                fields=fields,
                before=before,
                after=after,
                group=groups.get_group(sentence_id, document_id) if groups else group,
            )
            if words or corrected_words or suggestions:
                _attach_imported_layers(record, parse_ranges(words), tags, parse_ranges(corrected_words), suggestions)
            if change_kind:
                record.abbreviations = parse_ranges(abbreviations) or []
                record.note, record.flagged, record.how = note, flagged, change_kind
                annotator = get_credited_name(credit, change_kind, user_names[user_id])
                record.annotator = "" if annotator == NO_ANNOTATOR else annotator
            yield sentence_id, record


def find_last_change_number(connection: Connection, project_id: int, change_kinds: Collection[str]) -> int | None:
    """Return the number of the latest published change of one of `change_kinds`, or of any kind if it is empty."""
    query = sa.select(changes.c.number).where(changes.c.project_id == project_id, changes.c.number.is_not(None))
    if change_kinds:
        query = query.where(changes.c.how.in_(change_kinds))
    number: int | None = connection.scalar(query.order_by(changes.c.number.desc()).limit(1))
    return number


def build_record(sentence: SentenceRow, annotation: Annotation) -> Record:
    """Build the record of `sentence` with `annotation`, without the document's name and metadata."""
    record = Record(sentence.text, annotation.spans, annotation.status, before=sentence.before, after=sentence.after)
    record.abbreviations, record.note, record.flagged = annotation.abbreviations, annotation.note, annotation.flagged
    _attach_imported_layers(
        record, parse_ranges(sentence.words), sentence.parts_of_speech, annotation.words, sentence.suggestions
    )
    return record


def _attach_imported_layers(
    record: Record,
    words: list[Range] | None,
    tags: list[str] | None,
    corrected_words: list[Range] | None,
    suggestions: list[dict[str, Any]] | None,
) -> None:
    """Set the imported tokens, tags and suggestions. A token whose boundaries were corrected has no tag."""
    record.words, record.parts_of_speech = corrected_words or words, tags
    if corrected_words and words and tags:
        tag_by_word = dict(zip(words, tags, strict=True))
        record.parts_of_speech = [tag_by_word.get(word, "") for word in corrected_words]
    if suggestions and record.status != SentenceStatus.DONE:
        record.suggestions = [Suggestion(**suggestion) for suggestion in suggestions]
