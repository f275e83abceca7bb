"""The reads behind adjudication, approval, requeueing and the revision history."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from webapp.db.database import Connection
from webapp.db.queries.revision_log import IS_NOT_UNDONE, REVISION_COLUMNS, parse_review_columns, parse_revision_row
from webapp.db.queries.search import contains_text, disable_index
from webapp.db.queries.sentences import CORPUS_ORDER, has_review_state, is_in_review_queue, is_visible
from webapp.db.tables.corpus import changes, names, replaced_states, revisions, search_keys, sentences
from webapp.domain.sentences import RevisionRow, SentenceReview
from webapp.domain.states import ChangeKind, ReviewState, SentenceStatus
from webapp.text.normalization import normalize_text

_IS_BY_FIRST_ANNOTATOR = (
    (revisions.c.sentence_id == sentences.c.id) & (revisions.c.user_id == sentences.c.review_user_id) & IS_NOT_UNDONE
)


class RevisionWithText(NamedTuple):
    revision: RevisionRow
    text: str  # of its sentence


def _load_with_text(connection: Connection, query: sa.Select[*tuple[Any, ...]]) -> list[RevisionWithText]:
    rows = connection.execute(query.with_only_columns(*REVISION_COLUMNS, sentences.c.text))
    return [RevisionWithText(parse_revision_row(row), row[-1]) for row in rows]


def find_next_dispute(connection: Connection, project_id: int, after_id: int) -> int | None:
    """Return the id of the first disputed sentence after `after_id` in corpus order, wrapping around at the end."""
    disputed = (
        sa.select(sentences.c.id)
        .where(is_in_review_queue(project_id, ReviewState.DISPUTED))
        .order_by(*CORPUS_ORDER)
        .limit(1)
    )
    position = connection.execute(sa.select(*CORPUS_ORDER).filter_by(id=after_id, project_id=project_id)).first()
    next_id = position and connection.scalar(disputed.where(sa.tuple_(*CORPUS_ORDER) > tuple(position)))
    sentence_id: int | None = next_id or connection.scalar(disputed)
    return sentence_id


def list_ids_awaiting_second_annotator(connection: Connection, project_id: int) -> list[int]:
    query = sa.select(sentences.c.id).where(is_in_review_queue(project_id, ReviewState.AWAITING_SECOND_ANNOTATOR))
    return list(connection.scalars(query))


def load_first_annotations(connection: Connection, sentence_ids: Collection[int]) -> list[RevisionWithText]:
    """Return the first annotator's latest revision of each sentence that still awaits a second annotator."""
    query = (
        sa.select(revisions.c.id)
        .select_from(sentences.join(revisions, _IS_BY_FIRST_ANNOTATOR))
        .where(sentences.c.id.in_(sentence_ids), sentences.c.review == ReviewState.AWAITING_SECOND_ANNOTATOR)
        .order_by(revisions.c.id)
    )
    return list({row.revision.sentence_id: row for row in _load_with_text(connection, query)}.values())


def _select_unapproved(project_id: int, reviewer_id: int, *columns: Any) -> sa.Select[*tuple[Any, ...]]:
    """Select the accepted, unimported revisions of done, unreviewed sentences by users other than `reviewer_id`.

    The join starts from `changes`, because imports are few of those rows and most of the sentences.
    """
    is_unreviewed = (sentences.c.status == SentenceStatus.DONE) & (sentences.c.review == ReviewState.NONE)
    return (
        sa.select(*columns)
        .select_from(changes.join(revisions).join(sentences))
        .where(
            changes.c.project_id == project_id,
            changes.c.how != ChangeKind.IMPORTED,
            disable_index(
                revisions.c.accepted & (revisions.c.how != ChangeKind.IMPORTED) & (revisions.c.user_id != reviewer_id)
            ),
            disable_index(is_visible(project_id) & is_unreviewed),
        )
    )


def count_unapproved_by_user(connection: Connection, project_id: int, reviewer_id: int) -> dict[int, int]:
    query = _select_unapproved(project_id, reviewer_id, revisions.c.user_id, sa.func.count())
    return {row[0]: row[1] for row in connection.execute(query.group_by(revisions.c.user_id))}


def list_unapproved(
    connection: Connection, project_id: int, reviewer_id: int, *, user_id: int | None, limit: int, offset: int
) -> list[RevisionWithText]:
    """Return one page, oldest first, of the revisions by `user_id`, or by any user if it is None."""
    query = _select_unapproved(project_id, reviewer_id).order_by(changes.c.number, revisions.c.id)
    query = query.where(revisions.c.user_id == user_id) if user_id else query
    return _load_with_text(connection, query.limit(limit).offset(offset))


def load_unapproved(
    connection: Connection, project_id: int, reviewer_id: int, revision_ids: Collection[int]
) -> list[RevisionRow]:
    """Return those of `revision_ids` that still await approval."""
    query = _select_unapproved(project_id, reviewer_id, *REVISION_COLUMNS).where(revisions.c.id.in_(revision_ids))
    return [parse_revision_row(row) for row in connection.execute(query)]


def _contains_text(project_id: int, text: str) -> sa.ColumnElement[bool]:
    if not normalize_text(text):
        return sa.true()
    matching_ids = sa.select(search_keys.c.sentence_id).filter_by(project_id=project_id).where(contains_text(text))
    return sentences.c.id.in_(matching_ids)


def _has_outdated_annotation(before_version: int) -> sa.ColumnElement[bool]:
    """Build the condition that the accepted revision, or a held one that it settled, predates `before_version`."""
    later = revisions.alias().c
    # Adding 0 keeps SQLite on the index of `sentence_id`.
    is_later = (later.sentence_id == revisions.c.sentence_id) & (later.id + 0 > revisions.c.id)
    later_count = sa.select(sa.func.count()).where(is_later, later.undone_by.is_(None)).correlate(revisions)
    is_reading = ~later.held & later.how.not_in((ChangeKind.BULK_EDIT, ChangeKind.CORRECTED))
    # The first accepted revision after a held one settles it, and a second replaces it.
    is_settled = sa.and_(
        revisions.c.held,
        revisions.c.status == SentenceStatus.DONE,
        IS_NOT_UNDONE,
        later_count.where(is_reading).scalar_subquery() <= 1,
        later_count.where(is_reading | later.held, later.user_id == revisions.c.user_id).scalar_subquery() == 0,
    )
    return sa.exists().where(
        revisions.c.sentence_id == sentences.c.id,
        revisions.c.guideline_version < before_version,
        revisions.c.accepted | is_settled,
    )


def list_outdated_done_ids(
    connection: Connection, project_id: int, *, before_version: int, text: str, entity_type: str
) -> list[int]:
    """Return, in corpus order, the ids of done sentences annotated under a guideline version below `before_version`.

    Given both `text` and `entity_type`, one mention must match both.
    """
    query = sa.select(sentences.c.id).order_by(*CORPUS_ORDER)
    query = query.where(
        is_visible(project_id),
        sentences.c.status == SentenceStatus.DONE,
        sentences.c.review.in_((ReviewState.NONE, ReviewState.APPROVED)),
        _contains_text(project_id, text),
        _has_outdated_annotation(before_version),
    )
    has_type = (names.c.sentence_id == sentences.c.id) & (names.c.type == entity_type)
    if entity_type and (key := normalize_text(text)):
        # `names.key` cannot be searched instead: it holds the canonical form where there is one.
        mentions = connection.execute(query.add_columns(sentences.c.text, *names.c["start", "end"]).where(has_type))
        return list(dict.fromkeys(row.id for row in mentions if key in normalize_text(row.text[row.start : row.end])))
    return list(connection.scalars(query.where(sa.exists().where(has_type)) if entity_type else query))


def list_outdated_blind_ids(connection: Connection, project_id: int, *, before_version: int, text: str) -> list[int]:
    """Return, in corpus order, the ids of sentences whose first and only annotation predates `before_version`."""
    seen_version = sa.select(revisions.c.guideline_version).where(_IS_BY_FIRST_ANNOTATOR)
    query = sa.select(sentences.c.id).where(
        is_in_review_queue(project_id, ReviewState.AWAITING_SECOND_ANNOTATOR),
        _contains_text(project_id, text),
        seen_version.order_by(revisions.c.version.desc()).limit(1).scalar_subquery() < before_version,
    )
    return list(connection.scalars(query.order_by(*CORPUS_ORDER)))


class RequeuedSentence(NamedTuple):
    id: int
    change_id: int | None  # of the requeue; None if it predates schema 0003, or the sentence was split or joined since
    previous: SentenceReview


def list_requeued(
    connection: Connection, project_id: int, sentence_ids: Collection[int] | None = None
) -> list[RequeuedSentence]:
    """Return the sentences, or those of `sentence_ids`, that a requeue queued and that nobody has saved since."""
    state, logged = replaced_states.c, replaced_states.alias()
    is_done = sentences.c.own_status == SentenceStatus.DONE
    # A done sentence leaves the queue with any save, and stays through corrections. Another may hold a later draft.
    last_change_id = (
        sa.select(sa.func.max(logged.c.change_id))
        .join_from(logged, changes)
        .where(logged.c.sentence_id == sentences.c.id, logged.c.undone_by.is_(None))
        .where(~is_done | (changes.c.how == ChangeKind.REQUEUED))
        .correlate(sentences)
        .scalar_subquery()
    )
    is_logged_by_requeue = sa.exists().where(changes.c.id == state.change_id, changes.c.how == ChangeKind.REQUEUED)
    query = (
        sa.select(sentences.c.id, sentences.c.parents, state.change_id, *state[SentenceReview._fields])
        .select_from(sentences)
        .outerjoin(replaced_states, (state.sentence_id == sentences.c.id) & (state.change_id == last_change_id))
        .where(is_visible(project_id), is_done | is_logged_by_requeue)
        .where(sa.true() if sentence_ids is None else sentences.c.id.in_(sentence_ids))
    )
    return [
        RequeuedSentence(
            sentence_id, change_id, parse_review_columns(*review) if change_id else _inherit_review(connection, parents)
        )
        for review_state in (ReviewState.REQUEUED, ReviewState.RETURNED)
        for sentence_id, parents, change_id, *review in connection.execute(query.where(has_review_state(review_state)))
    ]


def _inherit_review(connection: Connection, parent_ids: Sequence[int] | None) -> SentenceReview:
    """Return the state that a sentence would have had from its parents without a requeue: approved if they all were."""

    def was_approved(sentence_id: int) -> bool:
        query = sa.select(*sentences.c["review", "parents"]).filter_by(id=sentence_id)
        review, parents = connection.execute(query).one()
        if review == ReviewState.REQUEUED:
            logged = (
                sa.select(replaced_states.c.review).filter_by(sentence_id=sentence_id, undone_by=None).join(changes)
            )
            logged = logged.where(changes.c.how == ChangeKind.REQUEUED).order_by(changes.c.id.desc()).limit(1)
            review = connection.scalar(logged)
        return (_inherit_review(connection, parents).review if review is None else review) == ReviewState.APPROVED

    return SentenceReview(
        ReviewState.APPROVED if parent_ids and all(map(was_approved, parent_ids)) else ReviewState.NONE
    )


def get_sentence_id_at(connection: Connection, document_id: int, offset: int) -> int:
    """Return the id of the document's first unretired sentence that ends after `offset`."""
    query = sa.select(sentences.c.id).where(
        sentences.c.document_id == document_id, sentences.c.retired_by.is_(None), sentences.c.end > offset
    )
    return int(connection.execute(query.order_by(sentences.c.start).limit(1)).scalar_one())


class LoggedRevision(NamedTuple):
    revision: RevisionRow
    change_kind: ChangeKind
    change_user_id: int
    created_at: datetime


def list_revisions(connection: Connection, sentence_id: int) -> list[LoggedRevision]:
    """Return all revisions of the sentence, held and undone ones included, oldest first."""
    query = sa.select(*REVISION_COLUMNS, *changes.c["how", "user_id", "created_at"]).join_from(revisions, changes)
    rows = connection.execute(query.where(revisions.c.sentence_id == sentence_id).order_by(revisions.c.id))
    return [LoggedRevision(parse_revision_row(row), ChangeKind(row[-3]), row[-2], row[-1]) for row in rows]
