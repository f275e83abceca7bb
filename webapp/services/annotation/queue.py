"""Choosing a user's next sentence, and leasing it so that no other user is served the same one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from webapp.db.database import Connection
from webapp.db.queries import queue as queue_queries
from webapp.db.queries.queue import Lease, QueueFilter
from webapp.db.queries.sentences import load_sentence_state
from webapp.domain.projects import ONLY_SAMPLE_SETTING
from webapp.domain.states import QueueOrder, QueueSource
from webapp.services.annotation import leases, query_strategy, sentence_views
from webapp.services.annotation.sentence_views import SentenceView
from webapp.services.projects.context import ProjectContext


@dataclass(frozen=True, slots=True)
class QueueRequest:
    order: QueueOrder = QueueOrder.ACTIVE
    fields: Mapping[str, str] = field(default_factory=dict)  # metadata that the sentence's document must have

    def to_filter(self, context: ProjectContext) -> QueueFilter:
        only_sample = bool(context.project.settings.get(ONLY_SAMPLE_SETTING))
        return QueueFilter(context.project.id, context.user.id, only_sample, tuple(self.fields.items()))


def get_next_sentence(
    context: ProjectContext, request: QueueRequest, skip_id: int | None = None
) -> SentenceView | None:
    """Lease and open the user's next sentence, after moving the sentence `skip_id` to the end of their queue."""
    if skip_id:
        skip_sentence(context, skip_id)
    sentence_id = lease_next_sentence(context, request.order, request.fields)
    return sentence_views.get_sentence_view(context, sentence_id) if sentence_id else None


def lease_next_sentence(
    context: ProjectContext, order: QueueOrder = QueueOrder.ACTIVE, fields: Mapping[str, str] | None = None
) -> int | None:
    """Lease the user's next sentence and return its id, or None if their queue is empty."""
    request, selected_id = QueueRequest(order, fields or {}), None
    if order == QueueOrder.ACTIVE:
        with context.read() as connection:
            if not queue_queries.find_active_lease(connection, queue_filter := request.to_filter(context)):
                selected_id = query_strategy.select_next_sentence(context, queue_filter, connection)
    with context.write(durable=False) as connection:
        if leased_id := reuse_lease(connection, context, request):
            return leased_id
        queue_queries.delete_lease(connection, context.project.id, context.user.id)
        return acquire_lease(connection, context, request, selected_id)


def reuse_lease(connection: Connection, context: ProjectContext, request: QueueRequest) -> int | None:
    """Renew the user's lease in the active order and return its sentence id, so that a reload shows that sentence."""
    if request.order != QueueOrder.ACTIVE:
        return None
    if sentence_id := queue_queries.find_active_lease(connection, request.to_filter(context)):
        queue_queries.renew_lease(connection, context.project.id, context.user.id, leases.compute_expiry())
    return sentence_id


def acquire_lease(
    connection: Connection, context: ProjectContext, request: QueueRequest, selected_id: int | None
) -> int | None:
    """Lease the first available sentence to a user who holds no lease, and return its id.

    `selected_id` is the query strategy's selection, which may have become unavailable since.
    """
    queue_filter = request.to_filter(context)
    for source, sentence_id in _iter_by_priority(connection, queue_filter, request.order, selected_id):
        if sentence_id:
            leases.insert_lease(connection, context, Lease(sentence_id, request.order, source))
            return sentence_id
    return None


def _iter_by_priority(
    connection: Connection, queue_filter: QueueFilter, order: QueueOrder, selected_id: int | None
) -> Iterator[tuple[QueueSource, int | None]]:
    yield QueueSource.REVIEW, queue_queries.find_first_sentence(connection, queue_filter, QueueSource.REVIEW)
    if selected_id and queue_queries.filter_available(connection, queue_filter, [selected_id]):
        yield QueueSource.ACTIVE, selected_id
    for source in (QueueSource.DOCUMENT if order == QueueOrder.DOCUMENT else QueueSource.RANDOM, QueueSource.SKIPPED):
        yield source, queue_queries.find_first_sentence(connection, queue_filter, source)


def skip_sentence(context: ProjectContext, sentence_id: int) -> None:
    """Move the sentence to the end of the user's queue."""
    with context.write(durable=False) as connection:
        load_sentence_state(connection, context.project.id, sentence_id, context.user.id)  # raises for an invalid id
        queue_queries.record_skip(connection, sentence_id, context.user.id)
