"""Loading and inserting sentences, and writing their review state."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import batched
from typing import Any, NamedTuple

import sqlalchemy as sa

from webapp.db import bulk
from webapp.db.database import Connection
from webapp.db.queries import revision_log
from webapp.db.queries.revision_log import REVISION_COLUMNS, parse_review_columns, parse_revision_row
from webapp.db.tables.corpus import changes, documents, revisions, search_keys, sentences
from webapp.domain.annotations import Annotation, parse_ranges
from webapp.domain.records import Record
from webapp.domain.review import Actor, ReviewAction, ReviewTransition, resolve_review_transition
from webapp.domain.sentences import (
    AdjacentSentence,
    ReplacedState,
    SentenceReview,
    SentenceRow,
    SentenceState,
    compute_version,
)
from webapp.domain.spans import Range
from webapp.domain.states import ChangeKind, ReviewState, SentenceStatus
from webapp.errors import NotFoundError, RetiredSentenceError
from webapp.text import normalization

_BATCH_SIZE = 5000  # below SQLite's limit on bound parameters
CORPUS_ORDER = (sentences.c.position, sentences.c.start)
SENTENCES_WITH_ACCEPTED = sentences.outerjoin(
    revisions, (revisions.c.sentence_id == sentences.c.id) & revisions.c.accepted
)
IdParameter = int | sa.BindParameter[int]


def is_published(change_id: sa.ColumnElement[int], project_id: IdParameter) -> sa.ColumnElement[bool]:
    """Build a condition that is false for the rows of a running import."""
    hidden = changes.alias("hidden")
    return change_id.not_in(sa.select(hidden.c.id).where(hidden.c.project_id == project_id, hidden.c.number.is_(None)))


def is_visible(project_id: IdParameter) -> sa.ColumnElement[bool]:
    """Build the condition for a project's published, unretired sentences. Every query on `sentences` needs it."""
    in_project = sentences.c.project_id == project_id
    return in_project & (sentences.c.status != "retired") & is_published(sentences.c.change_id, project_id)


def has_review_state(state: ReviewState) -> sa.ColumnElement[bool]:
    # SQLite uses a partial index only for a query that repeats the index's own condition.
    return (sentences.c.review != sa.text("''")) & (sentences.c.review == state)


_PROJECT = sa.bindparam("project", type_=sa.Integer)
_ID = sa.bindparam("id", type_=sa.Integer)
_SENTENCE_BY_ID = (
    sa.select(*sentences.c[SentenceRow._fields[:-1]], documents.c.name)
    .join_from(sentences, documents)
    .where(sentences.c.id == _ID, sentences.c.project_id == _PROJECT, is_published(sentences.c.change_id, _PROJECT))
)
_SENTENCE_REVISIONS = sa.select(*REVISION_COLUMNS).where(revisions.c.sentence_id == _ID).order_by(revisions.c.id)


def load_sentence(connection: Connection, project_id: int, sentence_id: int) -> SentenceRow:
    """Return the sentence, even if a split or a join has retired it."""
    row = connection.execute(_SENTENCE_BY_ID, {"project": project_id, "id": sentence_id}).first()
    if row is None:
        raise NotFoundError("This project has no sentence %(id)s.", id=sentence_id)
    sentence = SentenceRow._make(row)
    return sentence._replace(review=ReviewState(sentence.review), own_status=SentenceStatus(sentence.own_status))


def load_sentence_state(connection: Connection, project_id: int, sentence_id: int, user_id: int) -> SentenceState:
    sentence = load_sentence(connection, project_id, sentence_id)
    if sentence.retired_by:
        raise RetiredSentenceError(
            [(row.id, sentence.start - row.start) for row in list_covering_sentences(connection, sentence)]
        )
    log = [parse_revision_row(row) for row in connection.execute(_SENTENCE_REVISIONS, {"id": sentence_id}).all()]
    version = compute_version([revision for revision in log if revision.user_id == user_id])
    return SentenceState(sentence, [revision for revision in log if not revision.undone_by], user_id, version)


def list_covering_sentences(connection: Connection, sentence: SentenceRow) -> list[SentenceRow]:
    """Return the unretired sentences that cover the text of `sentence`, in order."""
    query = sa.select(sentences.c.id).filter_by(document_id=sentence.document_id, retired_by=None)
    query = query.where(sentences.c.start < sentence.end, sentences.c.end > sentence.start).order_by(sentences.c.start)
    return [load_sentence(connection, sentence.project_id, row_id) for row_id in connection.scalars(query).all()]


_IN_DOCUMENT = (
    sa.select(sentences.c.id, sentences.c.text)
    .where(sentences.c.document_id == sa.bindparam("document"), sentences.c.retired_by.is_(None))
    .limit(1)
)
_PREVIOUS = _IN_DOCUMENT.where(sentences.c.start < sa.bindparam("offset")).order_by(sentences.c.start.desc())
_NEXT = _IN_DOCUMENT.where(sentences.c.start > sa.bindparam("offset")).order_by(sentences.c.start)


def get_adjacent_sentences(
    connection: Connection, sentence: SentenceRow
) -> tuple[AdjacentSentence | None, AdjacentSentence | None]:
    """Return the previous and the next sentence of the same document."""

    def find_adjacent(statement: sa.Executable) -> AdjacentSentence | None:
        row = connection.execute(statement, {"document": sentence.document_id, "offset": sentence.start}).first()
        return AdjacentSentence(*row) if row else None

    return find_adjacent(_PREVIOUS), find_adjacent(_NEXT)


class DoneDuplicate(NamedTuple):
    annotation: Annotation
    imported_words: list[Range] | None


# Adding 0 makes SQLite use the index on `digest` instead of one on `project_id`.
_IS_DONE_DUPLICATE = sa.and_(
    sentences.c.digest == sa.bindparam("digest"),
    sentences.c.project_id + 0 == _PROJECT,
    sentences.c.status == SentenceStatus.DONE,
    is_published(sentences.c.change_id, _PROJECT),
)
_DONE_DUPLICATE = (
    sa.select(
        *revisions.c["status", "spans", "words", "abbreviations", "note", "flagged"],
        sentences.c.words.label("imported_words"),
    )
    .select_from(SENTENCES_WITH_ACCEPTED)
    .where(_IS_DONE_DUPLICATE, sentences.c.id != _ID)
    .order_by(sentences.c.id.desc())
    .limit(1)
)


def find_done_duplicate(connection: Connection, sentence: SentenceRow) -> DoneDuplicate | None:
    """Return the accepted annotation of the newest other sentence that has the same text and is done."""
    parameters = {"project": sentence.project_id, "digest": sentence.digest, "id": sentence.id}
    row = connection.execute(_DONE_DUPLICATE, parameters).first()
    return DoneDuplicate(Annotation.from_row(row), parse_ranges(row.imported_words)) if row else None


_HAS_LISTED_ID = sentences.c.id.in_(sa.bindparam("ids", expanding=True))
_REVIEW_COLUMNS = sa.select(sentences.c.id, *sentences.c[SentenceReview._fields]).where(_HAS_LISTED_ID)
_UPDATE_SENTENCES = sentences.update().where(_HAS_LISTED_ID)


def load_review_columns(connection: Connection, sentence_ids: Iterable[int]) -> dict[int, SentenceReview]:
    return {
        sentence_id: parse_review_columns(*review)
        for batch in batched(sentence_ids, _BATCH_SIZE, strict=False)
        for sentence_id, *review in connection.execute(_REVIEW_COLUMNS, {"ids": batch}).all()
    }


def write_review_transitions(connection: Connection, transitions: Mapping[int, ReviewTransition]) -> None:
    """Store the transition of each sentence id. No other function updates the columns of `SentenceReview`."""
    ids_by_transition = defaultdict(list)
    for sentence_id, transition in transitions.items():
        ids_by_transition[transition].append(sentence_id)
    for transition, sentence_ids in ids_by_transition.items():
        if transition.is_held:
            revision_log.withdraw_annotations(connection, sentence_ids)
        for batch in batched(sentence_ids, _BATCH_SIZE, strict=False):
            connection.execute(_UPDATE_SENTENCES, transition.target._asdict() | {"ids": batch})


def restore_states(connection: Connection, states: Mapping[int, ReplacedState]) -> None:
    """Give each sentence id the accepted revision and the review state that it had."""
    revision_log.withdraw_annotations(connection, list(states))
    revision_log.accept_revisions(connection, [state.revision_id for state in states.values() if state.revision_id])
    write_review_transitions(connection, {key: ReviewTransition(state.review) for key, state in states.items()})


def revert_change(
    connection: Connection, change_id: int, states: Mapping[int, ReplacedState], undo_change_id: int
) -> None:
    """Undo a change for the sentences in `states`, of which none may have a later change that stands."""
    revision_log.mark_undone(connection, change_id, states, undo_change_id)
    restore_states(connection, states)


def apply_review_actions(
    connection: Connection, actions: Mapping[int, ReviewAction], actor: Actor, change_id: int | None = None
) -> list[int]:
    """Resolve and write the action of each sentence id. Return the ids whose state allowed their action.

    A change that appends no revisions passes `change_id`, to log the states that it replaces.
    """
    transitions = {
        sentence_id: transition
        for sentence_id, state in load_review_columns(connection, actions).items()
        if (transition := resolve_review_transition(state, actions[sentence_id], actor))
    }
    if change_id:
        revision_log.record_replaced_states(connection, change_id, transitions)
    write_review_transitions(connection, transitions)
    return list(transitions)


def count_in_review_state(connection: Connection, project_id: int, state: ReviewState) -> int:
    return connection.execute(sa.select(sa.func.count()).where(is_in_review_queue(project_id, state))).scalar_one()


def reserve_sentence_ids(connection: Connection, count: int) -> range:
    return bulk.reserve_ids(connection, sentences, count)


def retire_sentences(connection: Connection, sentence_ids: Sequence[int], change_id: int) -> None:
    revision_log.withdraw_annotations(connection, sentence_ids)
    connection.execute(_UPDATE_SENTENCES, {"retired_by": change_id, "ids": sentence_ids})


def unretire_sentences(connection: Connection, sentence_ids: Sequence[int]) -> None:
    connection.execute(_UPDATE_SENTENCES, {"retired_by": None, "ids": sentence_ids})


def insert_sentences(
    connection: Connection, project_id: int, change_id: int, new_sentences: Sequence[NewSentence]
) -> None:
    for table, rows in build_sentence_rows(project_id, change_id, new_sentences).items():
        bulk.insert_rows(connection, table, rows)


class NewSentence(NamedTuple):
    """A sentence to insert, with its offset in its document."""

    id: int
    document_id: int
    position: int
    start: int
    record: Record
    parents: list[int] | None = None
    exclusion_id: int | None = None


def build_sentence_rows(
    project_id: int, change_id: int, new_sentences: Sequence[NewSentence]
) -> dict[sa.Table, list[dict[str, Any]]]:
    return {
        sentences: [_build_sentence_row(project_id, change_id, sentence) for sentence in new_sentences],
        search_keys: [
            {
                "sentence_id": sentence.id,
                "project_id": project_id,
                "key": normalization.encode_search_key(sentence.record.text),
            }
            for sentence in new_sentences
        ],
    }


def _build_sentence_row(project_id: int, change_id: int, sentence: NewSentence) -> dict[str, Any]:
    record = sentence.record
    digest = normalization.compute_text_digest(record.text)
    return {
        "id": sentence.id,
        "project_id": project_id,
        "document_id": sentence.document_id,
        "change_id": change_id,
        "position": sentence.position,
        "start": sentence.start,
        "end": sentence.start + len(record.text),
        "digest": digest,
        "shuffle": zlib.crc32(b"%d %d" % (digest, sentence.id)) >> 1,
        "own_status": record.status,
        "flagged": record.flagged,
        "exclusion_id": sentence.exclusion_id,
        "before": record.before,
        "after": record.after,
        "text": record.text,
        "parents": sentence.parents,
        "words": record.words,
        "parts_of_speech": record.parts_of_speech,
        "suggestions": [suggestion.to_json() for suggestion in record.suggestions] or None,
    }


def is_in_review_queue(project_id: int, state: ReviewState) -> sa.ColumnElement[bool]:
    """Build the condition for the visible sentences in the review state `state` that no rule excludes."""
    return is_visible(project_id) & sentences.c.exclusion_id.is_(None) & has_review_state(state)


def build_initial_revision(
    sentence: NewSentence, user_id: int, change_kind: ChangeKind
) -> revision_log.NewRevision | None:
    """Build the first revision of `sentence`, or return None if its record has no annotation."""
    record = sentence.record
    annotation = Annotation(record.status, record.spans, None, record.abbreviations, record.note, record.flagged)
    if annotation == _EMPTY_ANNOTATION:
        return None
    return revision_log.NewRevision(
        sentence.id, record.text, user_id, 1, change_kind, annotation, credit=record.annotator
    )


_EMPTY_ANNOTATION = Annotation()
