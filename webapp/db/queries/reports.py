"""The revisions and counts behind provenance, agreement, suggestion bias, annotators' progress and the entity list."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from webapp.db.database import Connection
from webapp.db.queries import search
from webapp.db.queries.records import matches_filter
from webapp.db.queries.revision_log import IS_NOT_UNDONE, make_entity_key
from webapp.db.queries.sentences import SENTENCES_WITH_ACCEPTED, is_in_review_queue, is_published
from webapp.db.tables.corpus import changes, names, revisions, sentences
from webapp.domain.entity_filter import EntityFilter, TypeAmbiguity
from webapp.domain.review import FINISHED_STATUSES
from webapp.domain.scheme import METONYM_TYPES, METONYMY_FLIP
from webapp.domain.sentence_filter import SentenceFilter
from webapp.domain.spans import Span
from webapp.domain.states import ChangeKind, QueueSource, ReviewState, SentenceStatus

_IS_RETIRED = sentences.c.retired_by.is_not(None)
SAVE_KINDS = (ChangeKind.TYPED, ChangeKind.ACCEPTED)  # of a save in the editor


def _is_standing(project_id: int) -> sa.ColumnElement[bool]:
    """Extend `IS_NOT_UNDONE` to the saves that 0.1.0 undid, which only the undo's own change identifies."""
    undos = changes.alias("undos").c
    undone_ids = sa.select(undos.undoes_id).where(undos.project_id == project_id, undos.undoes_id.is_not(None))
    return IS_NOT_UNDONE & (revisions.c.how.not_in(SAVE_KINDS) | revisions.c.change_id.not_in(undone_ids))


def _is_piece(piece: sa.FromClause) -> sa.ColumnElement[bool]:
    """Match the unretired rows of the alias `piece` that share text with the row of `sentences`."""
    first = sentences.alias("first_piece").c
    # This lower bound keeps the index scan short in a long document.
    first_start = sa.select(first.start).order_by(first.start.desc()).limit(1).correlate(sentences)
    first_start = first_start.where(
        first.document_id == sentences.c.document_id, first.start <= sentences.c.start, first.retired_by.is_(None)
    )
    return sa.and_(
        piece.c.document_id == sentences.c.document_id,
        piece.c.start >= sa.func.coalesce(first_start.scalar_subquery(), 0),
        piece.c.start < sentences.c.end,
        piece.c.end > sentences.c.start,
        piece.c.retired_by.is_(None),
    )


def _is_included() -> sa.ColumnElement[bool]:
    """Match a sentence that is not excluded, and a retired one of which some piece is not."""
    piece = sentences.alias("piece")
    has_included_piece = sa.exists().where(_is_piece(piece), piece.c.status != SentenceStatus.EXCLUDED)
    return sa.case((_IS_RETIRED, has_included_piece), else_=sentences.c.status != SentenceStatus.EXCLUDED)


def count_actively_selected(connection: Connection, project_id: int, sentence_filter: SentenceFilter) -> int:
    """Count the sentences that match `sentence_filter`, where active learning selected them or their ancestors."""
    is_active = revisions.c.served == QueueSource.ACTIVE
    is_selected = sa.exists().where(revisions.c.sentence_id == sentences.c.id, is_active, IS_NOT_UNDONE)
    piece = sentences.alias("piece")
    piece_ids = sa.select(piece.c.id).select_from(sentences.join(piece, _is_piece(piece))).correlate(None)
    piece_ids = piece_ids.where(sentences.c.project_id == project_id, sentences.c.status == "retired", is_selected)
    query = sa.select(sa.func.count()).where(matches_filter(project_id, sentence_filter))
    return connection.execute(query.where(is_selected | sentences.c.id.in_(piece_ids))).scalar_one()


class ProvenanceRevision(NamedTuple):
    document_id: int
    offset: int  # of the sentence in its document
    end: int
    sentence_status: str
    user_id: int
    change_kind: str
    status: str
    spans: list[dict[str, Any]]
    suggestions: list[dict[str, Any]] | None
    is_accepted: bool
    is_effective: bool


def iter_provenance_revisions(connection: Connection, project_id: int) -> Iterator[ProvenanceRevision]:
    """Yield every revision, also undone ones and those of retired sentences, ordered by document and then by age."""
    query = sa.select(
        *sentences.c["document_id", "start", "end", "status"],
        *revisions.c["user_id", "how", "status", "spans", "shown", "accepted"],
        _is_standing(project_id),
    )
    query = query.join_from(sentences, revisions).order_by(sentences.c.document_id, revisions.c.id)
    query = query.where(sentences.c.project_id == project_id, is_published(sentences.c.change_id, project_id))
    return map(ProvenanceRevision._make, connection.execute(query, execution_options={"yield_per": 5000}))


class AgreementRevision(NamedTuple):
    digest: int
    sentence_id: int
    text: str
    id: int
    user_id: int
    change_kind: str
    status: str
    spans: list[dict[str, Any]]
    words: list[list[int]]
    replaces_id: int | None


def _has_held_revision(project_id: int) -> sa.ColumnElement[bool]:
    """Match sentences with blind work. Those split or joined since still count, so `is_visible` does not apply."""
    held = revisions.alias()
    is_blind_save = sa.and_(held.c.held, held.c.how.in_(SAVE_KINDS), held.c.undone_by.is_(None))
    return sa.and_(
        sentences.c.id.in_(sa.select(held.c.sentence_id).where(is_blind_save)),
        # Adding 0 makes SQLite start from the few held revisions, not from the project's index.
        sentences.c.project_id + 0 == project_id,
        _is_included(),
        is_published(sentences.c.change_id, project_id),
    )


def count_agreement_candidates(connection: Connection, project_id: int) -> int:
    """Count the sentences that have a held revision."""
    return connection.execute(sa.select(sa.func.count()).where(_has_held_revision(project_id))).scalar_one()


def iter_agreement_revisions(connection: Connection, project_id: int) -> Iterator[AgreementRevision]:
    """Yield the effective revisions of the sentences that have a held one, ordered by digest, sentence and revision."""
    columns = revisions.c["id", "user_id", "how", "status", "spans", "words", "replaces_id"]
    query = sa.select(sentences.c.digest, revisions.c.sentence_id, sentences.c.text, *columns)
    query = query.join_from(sentences, revisions).where(_has_held_revision(project_id), IS_NOT_UNDONE)
    query = query.order_by(sentences.c.digest, sentences.c.id, revisions.c.id)
    return map(AgreementRevision._make, connection.execute(query, execution_options={"yield_per": 2000}))


class BiasRevision(NamedTuple):
    id: int
    sentence_id: int
    user_id: int
    change_kind: str
    status: str
    spans: list[dict[str, Any]]
    seconds: float | None
    unassisted: bool
    held: bool
    digest: int
    sentence_length: int
    had_suggestions: bool
    is_effective: bool
    is_included: bool  # the sentence is not excluded
    is_piece: bool  # a split or a join created the sentence


def iter_bias_revisions(connection: Connection, project_id: int) -> Iterator[BiasRevision]:
    """Yield every revision, also undone ones, oldest first."""
    query = sa.select(
        *revisions.c["id", "sentence_id", "user_id", "how", "status", "spans", "seconds", "unassisted", "held"],
        sentences.c.digest,
        sentences.c.end - sentences.c.start,
        revisions.c.shown.is_not(None),
        _is_standing(project_id),
        _is_included(),
        sentences.c.parents.is_not(None),
    )
    query = query.join_from(revisions, sentences).where(sentences.c.project_id == project_id).order_by(revisions.c.id)
    return map(BiasRevision._make, connection.execute(query, execution_options={"yield_per": 5000}))


class SaveTotals(NamedTuple):
    user_id: int
    finished_count: int
    recent_count: int
    mean_seconds: float | None
    last_saved_at: datetime


def list_save_totals(
    connection: Connection, project_id: int, recent_since: datetime, max_seconds: int
) -> list[SaveTotals]:
    """Total each user's effective saves in the editor. A save counts for at most `max_seconds` in the mean.

    The counts are of current sentences: a finished sentence that was split or joined counts as its finished pieces.
    """
    later, piece = revisions.alias("later"), sentences.alias("piece")
    is_reopened = sa.exists().where(
        later.c.sentence_id == revisions.c.sentence_id,
        later.c.user_id == revisions.c.user_id,
        later.c.version > revisions.c.version,
        later.c.status.not_in(FINISHED_STATUSES),
        later.c.undone_by.is_(None),
    )
    is_finished = revisions.c.status.in_(FINISHED_STATUSES) & ~is_reopened
    is_returned = (sentences.c.review == ReviewState.RETURNED) & (sentences.c.review_user_id == changes.c.user_id)
    finished_id = sa.case(
        (piece.c.own_status.in_(FINISHED_STATUSES) & piece.c.exclusion_id.is_(None), piece.c.id),
        (~_IS_RETIRED & ~is_returned & sentences.c.exclusion_id.is_(None), sentences.c.id),
    )
    sentence_count = sa.func.count(finished_id.distinct())
    seconds = sa.case((revisions.c.seconds > max_seconds, max_seconds), else_=revisions.c.seconds)
    query = sa.select(
        changes.c.user_id,
        sentence_count.filter(is_finished),
        sentence_count.filter(changes.c.created_at > recent_since, is_finished),
        # A save has one row for each piece, and only that of the first counts.
        sa.func.avg(seconds).filter(piece.c.id.is_(None) | (piece.c.start <= sentences.c.start)),
        sa.func.max(changes.c.created_at),
    ).select_from(changes.join(revisions).join(sentences).outerjoin(piece, _IS_RETIRED & _is_piece(piece)))
    query = query.where(changes.c.project_id == project_id, changes.c.how.in_(SAVE_KINDS), _is_standing(project_id))
    return list(map(SaveTotals._make, connection.execute(query.group_by(changes.c.user_id))))


def count_returned_by_user(connection: Connection, project_id: int) -> dict[int, int]:
    query = sa.select(sentences.c.review_user_id, sa.func.count()).group_by(sentences.c.review_user_id)
    return dict(connection.execute(query.where(is_in_review_queue(project_id, ReviewState.RETURNED))).all())


class EntitySummary(NamedTuple):
    form: str  # the canonical form, or else the text of the first mention
    by_type: Counter[str]


def _is_counted_mention(
    connection: Connection, project_id: int, sentence_filter: SentenceFilter
) -> sa.ColumnElement[bool]:
    is_in_project = names.c.project_id == project_id
    if sentence_filter == EntityFilter().sentence_filter:
        # Few sentences are hidden as a rule, so the index of `names` is all that is read.
        hidden_ids = search.select_hidden_sentence_ids(project_id)
        return is_in_project & search.is_not_in(connection.dialect.name, names.c.sentence_id, hidden_ids)
    matching_ids = sa.select(sentences.c.id).where(matches_filter(project_id, sentence_filter))
    return is_in_project & (names.c.sentence_id + 0).in_(matching_ids)


def list_entities(
    connection: Connection, project_id: int, entity_filter: EntityFilter, limit: int, offset: int
) -> tuple[list[EntitySummary], int]:
    """Return a page of the matching entities, most frequent first, and the count of all matching entities."""
    mention_count = (
        sa.func.count().filter(names.c.type == entity_filter.type) if entity_filter.type else sa.func.count()
    )
    # An entity's types are aggregated into one string, so that `names` is read only once.
    query = sa.select(
        names.c.key, sa.func.aggregate_strings(names.c.type, "\n"), sa.func.min(names.c.sentence_id)
    ).add_columns(sa.func.count().over())
    query = query.where(_is_counted_mention(connection, project_id, entity_filter.sentence_filter))
    query = query.group_by(names.c.key).having(mention_count > 0)
    if substring := make_entity_key(entity_filter.text):
        query = query.where(names.c.key.contains(substring, autoescape=True))
    if entity_filter.ambiguity:
        literal_types = {entity_type: METONYMY_FLIP[entity_type] for entity_type in METONYM_TYPES}
        literal_type = sa.case(literal_types, value=names.c.type, else_=names.c.type)
        compared_type = literal_type if entity_filter.ambiguity == TypeAmbiguity.CONFLICTING else names.c.type
        query = query.having(sa.func.min(compared_type) != sa.func.max(compared_type))
    rows = connection.execute(query.order_by(mention_count.desc(), names.c.key).limit(limit).offset(offset)).all()
    forms = _get_surface_forms(connection, {first_sentence_id for _, _, first_sentence_id, _ in rows})
    entities = [EntitySummary(forms[key], Counter(types.split("\n"))) for key, types, _, _ in rows]
    return entities, rows[0][3] if rows else 0


def _get_surface_forms(connection: Connection, sentence_ids: set[int]) -> dict[str, str]:
    """Return the first form of each entity key in the sentences."""
    query = sa.select(sentences.c.text, revisions.c.spans).select_from(SENTENCES_WITH_ACCEPTED)
    forms = (
        span.canonical or text[span.start : span.end]
        for text, spans in connection.execute(
            query.where(sentences.c.id.in_(sentence_ids)).order_by(sentences.c.id.desc())
        )
        for span in map(Span.from_json, reversed(spans))
    )
    return {make_entity_key(form): form for form in forms}
