"""Each user's queue of sentences, with its leases and skips."""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

import sqlalchemy as sa

from webapp.db.database import Connection
from webapp.db.queries.records import has_fields
from webapp.db.queries.sentences import CORPUS_ORDER, has_review_state, is_published
from webapp.db.tables.corpus import documents, sentences
from webapp.db.tables.work import leases, skips
from webapp.domain.clock import utc_now
from webapp.domain.states import QueueOrder, QueueSource, ReviewState


class QueueFilter(NamedTuple):
    project_id: int
    user_id: int
    only_sample: bool = False
    fields: tuple[tuple[str, str], ...] = ()  # metadata that the sentence's document must have


class Lease(NamedTuple):
    sentence_id: int
    order: QueueOrder = QueueOrder.ACTIVE
    source: QueueSource = QueueSource.OPENED


class HeldLease(NamedTuple):
    user_id: int
    lease: Lease
    expires_at: datetime


class Candidate(NamedTuple):
    id: int
    text: str
    shuffle: int


class _QueueStatements:
    """The statements for one filter. They are cached because building one costs more than executing it."""

    def __init__(self, queue_filter: QueueFilter) -> None:
        project_id, user_id, only_sample, fields = queue_filter
        leased_to_others = sa.select(leases.c.sentence_id).where(
            leases.c.project_id == project_id,
            leases.c.user_id != user_id,
            leases.c.until > sa.bindparam("now", callable_=utc_now),
        )
        document_matches = sa.exists().where(
            documents.c.id == sentences.c.document_id,
            sa.func.coalesce(documents.c.assignee_id, user_id) == user_id,
            documents.c.sampled if only_sample else sa.true(),
            has_fields(dict(fields)),
        )
        unleased = sa.select(sentences.c.id).where(
            is_published(sentences.c.change_id, project_id), sentences.c.id.not_in(leased_to_others)
        )
        in_project = unleased.where(sentences.c.project_id == project_id)
        is_own_skip = (skips.c.sentence_id == sentences.c.id) & (skips.c.user_id == user_id)
        is_not_skipped = ~sa.exists().where(is_own_skip)
        reviewable = in_project.where(
            sentences.c.retired_by.is_(None), sentences.c.exclusion_id.is_(None), ~sentences.c.flagged
        )
        awaits_second = reviewable.where(has_review_state(ReviewState.AWAITING_SECOND_ANNOTATOR))
        self.review_queues = review_queues = (
            reviewable.where(has_review_state(ReviewState.RETURNED), sentences.c.review_user_id == user_id),
            # Two index ranges, because `!=` would read all of the user's own first annotations.
            awaits_second.where(sentences.c.review_user_id < user_id),
            awaits_second.where(sentences.c.review_user_id > user_id),
            reviewable.where(has_review_state(ReviewState.REQUEUED), document_matches),
        )
        queued = in_project.where(sentences.c.queued, document_matches)
        available = queued.where(is_not_skipped)
        self.by_source: dict[QueueSource, list[sa.Executable]] = {
            QueueSource.REVIEW: [
                sa.union_all(*(query.where(is_not_skipped).limit(1).subquery().select() for query in review_queues))
            ],
            QueueSource.DOCUMENT: [available.order_by(*CORPUS_ORDER).limit(1)],
            QueueSource.RANDOM: [available.order_by(sentences.c.shuffle).limit(1)],
            QueueSource.SKIPPED: [
                query.join(skips, is_own_skip).order_by(skips.c.created_at).limit(1)
                for query in (*review_queues, queued)
            ],
        }
        self.active_lease = available.join(leases, leases.c.sentence_id == sentences.c.id).where(
            leases.c.project_id == project_id, leases.c.user_id == user_id, leases.c.asked == QueueOrder.ACTIVE
        )
        # Adding 0 makes SQLite use the primary key instead of the queue's index.
        self.available_by_id = unleased.where(
            sentences.c.id.in_(sa.bindparam("ids", expanding=True)),
            sentences.c.project_id + 0 == project_id,
            sentences.c.queued,
            document_matches,
            is_not_skipped,
        )
        self.candidates = (
            available.add_columns(sentences.c.text, sentences.c.shuffle)
            .where(
                sentences.c.shuffle > sa.bindparam("after_shuffle"),
                sentences.c.end - sentences.c.start <= sa.bindparam("max_length"),
            )
            .order_by(sentences.c.shuffle)
            .limit(sa.bindparam("count", type_=sa.Integer))
        )


_get_statements = lru_cache(maxsize=256)(_QueueStatements)


def find_first_sentence(connection: Connection, queue_filter: QueueFilter, source: QueueSource) -> int | None:
    """Return the id of the first available sentence of `source`, which cannot be `ACTIVE`."""
    for statement in _get_statements(queue_filter).by_source[source]:
        if sentence_id := connection.scalar(statement):
            return int(sentence_id)
    return None


def get_review_queues(queue_filter: QueueFilter) -> Sequence[sa.Select[int]]:
    """Return the statements that select the ids of the user's review work, skipped or not."""
    return _get_statements(queue_filter).review_queues


def find_active_lease(connection: Connection, queue_filter: QueueFilter) -> int | None:
    """Return the id of the sentence that the user leased in the active order, if it is still available."""
    sentence_id: int | None = connection.scalar(_get_statements(queue_filter).active_lease)
    return sentence_id


def filter_available(connection: Connection, queue_filter: QueueFilter, sentence_ids: Sequence[int]) -> list[int]:
    """Return those of `sentence_ids` that the user may lease, in the same order."""
    available = set(connection.scalars(_get_statements(queue_filter).available_by_id, {"ids": list(sentence_ids)}))
    return [sentence_id for sentence_id in sentence_ids if sentence_id in available]


def list_candidates(
    connection: Connection, queue_filter: QueueFilter, after_shuffle: int, count: int, max_length: int
) -> list[Candidate]:
    """Return the next `count` available sentences of the random order that have at most `max_length` characters."""
    parameters = {"after_shuffle": after_shuffle, "count": count, "max_length": max_length}
    return [Candidate(*row) for row in connection.execute(_get_statements(queue_filter).candidates, parameters)]


_DELETE_LEASE = leases.delete().where(
    leases.c.project_id == sa.bindparam("project"), leases.c.user_id == sa.bindparam("user")
)
_RELEASE_LEASE = _DELETE_LEASE.where(leases.c.sentence_id == sa.bindparam("sentence")).returning(
    *leases.c["asked", "served"]
)
_INSERT_LEASE = leases.insert()


def delete_lease(connection: Connection, project_id: int, user_id: int) -> None:
    connection.execute(_DELETE_LEASE, {"project": project_id, "user": user_id})


def release_lease(connection: Connection, project_id: int, user_id: int, sentence_id: int) -> Lease | None:
    """Delete and return the user's lease if it is for `sentence_id`."""
    row = connection.execute(_RELEASE_LEASE, {"project": project_id, "user": user_id, "sentence": sentence_id}).first()
    return Lease(sentence_id, QueueOrder(row.asked), QueueSource(row.served)) if row else None


def insert_lease(connection: Connection, project_id: int, user_id: int, lease: Lease, expires_at: datetime) -> None:
    values = {"sentence_id": lease.sentence_id, "asked": lease.order, "served": lease.source, "until": expires_at}
    connection.execute(_INSERT_LEASE, {"project_id": project_id, "user_id": user_id} | values)


def list_leases(connection: Connection, project_id: int, sentence_ids: Collection[int]) -> list[HeldLease]:
    """Return the leases of the sentences, expired ones included."""
    query = leases.select().where(leases.c.project_id == project_id, leases.c.sentence_id.in_(sentence_ids))
    return [
        HeldLease(row.user_id, Lease(row.sentence_id, QueueOrder(row.asked), QueueSource(row.served)), row.until)
        for row in connection.execute(query)
    ]


def move_leases(connection: Connection, project_id: int, source_ids: Collection[int], target_id: int) -> None:
    update = leases.update().where(leases.c.project_id == project_id, leases.c.sentence_id.in_(source_ids))
    connection.execute(update.values(sentence_id=target_id))


def renew_lease(connection: Connection, project_id: int, user_id: int, expires_at: datetime) -> None:
    connection.execute(leases.update().filter_by(project_id=project_id, user_id=user_id).values(until=expires_at))


def record_skip(connection: Connection, sentence_id: int, user_id: int) -> datetime | None:
    """Move the sentence to the end of the user's queue. Return the time of the skip that this replaces, if any."""
    return set_skip(connection, sentence_id, user_id, utc_now())


def set_skip(connection: Connection, sentence_id: int, user_id: int, skipped_at: datetime | None) -> datetime | None:
    """Replace the user's skip of the sentence, or delete it if `skipped_at` is None. Return the replaced time."""
    skip = {"sentence_id": sentence_id, "user_id": user_id}
    replaced_time: datetime | None = connection.scalar(skips.delete().filter_by(**skip).returning(skips.c.created_at))
    if skipped_at:
        connection.execute(skips.insert(), skip | {"created_at": skipped_at})
    return replaced_time


def copy_skips(
    connection: Connection, source_ids: Collection[int], target_ids: Collection[int], since: datetime = datetime.min
) -> None:
    """Give every target each user's latest skip of a source, if it is later than `since`."""
    query = sa.select(skips.c.user_id, sa.func.max(skips.c.created_at)).group_by(skips.c.user_id)
    query = query.where(skips.c.sentence_id.in_(source_ids), skips.c.created_at > since)
    for user_id, skipped_at in connection.execute(query).all():
        for target_id in target_ids:
            set_skip(connection, target_id, user_id, skipped_at)


def delete_skips(connection: Connection, sentence_id: int) -> None:
    connection.execute(skips.delete().filter_by(sentence_id=sentence_id))
