"""The assignees of documents, and the count of queued sentences in each document."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from webapp.db.database import Connection
from webapp.db.queries.sentences import is_published
from webapp.db.tables.corpus import documents, sentences
from webapp.domain.assignments import UNASSIGNED, AssignmentFilter

_QUEUED_COUNT = (
    sa.select(sa.func.count()).where(sentences.c.document_id == documents.c.id, sentences.c.queued).scalar_subquery()
)


class DocumentAssignment(NamedTuple):
    id: int
    name: str
    assignee_id: int | None
    queued_count: int


def _matches_filter(project_id: int, document_filter: AssignmentFilter) -> sa.ColumnElement[bool]:
    name, assignee_id = document_filter.name, document_filter.assignee_id
    return sa.and_(
        documents.c.project_id == project_id,
        is_published(documents.c.change_id, project_id),
        documents.c.name.icontains(name, autoescape=True) if name else sa.true(),
        sa.true() if assignee_id is None else documents.c.assignee_id == (assignee_id or None),
    )


def count_documents(connection: Connection, project_id: int, document_filter: AssignmentFilter) -> int:
    query = sa.select(sa.func.count()).where(_matches_filter(project_id, document_filter))
    return connection.execute(query).scalar_one()


def find_document_ids(connection: Connection, project_id: int, document_filter: AssignmentFilter) -> Sequence[int]:
    return connection.scalars(sa.select(documents.c.id).where(_matches_filter(project_id, document_filter))).all()


def list_assignments(
    connection: Connection, project_id: int, document_filter: AssignmentFilter, limit: int, offset: int
) -> list[DocumentAssignment]:
    # The subquery selects the page first, so that only its documents' sentences are counted.
    page_ids = sa.select(documents.c.id).where(_matches_filter(project_id, document_filter)).order_by(documents.c.id)
    page_ids = page_ids.limit(limit).offset(offset).correlate(None)
    query = sa.select(*documents.c["id", "name", "assignee_id"], _QUEUED_COUNT).where(documents.c.id.in_(page_ids))
    return [DocumentAssignment._make(row) for row in connection.execute(query.order_by(documents.c.id))]


def set_assignee(connection: Connection, project_id: int, document_ids: Sequence[int], user_id: int | None) -> int:
    """Return the count of updated documents. Ids of other projects are ignored."""
    # Adding 0 makes SQLite use the primary key instead of the index on `project_id`.
    update = documents.update().where(documents.c.project_id + 0 == project_id, documents.c.id.in_(document_ids))
    return connection.execute(update.values(assignee_id=user_id)).rowcount


def count_queued_by_assignee(connection: Connection, project_id: int) -> dict[int, int]:
    query = (
        sa.select(documents.c.assignee_id, sa.func.sum(_QUEUED_COUNT))
        .where(_matches_filter(project_id, AssignmentFilter()), documents.c.assignee_id.is_not(None))
        .group_by(documents.c.assignee_id)
    )
    return {user_id: int(queued_count) for user_id, queued_count in connection.execute(query)}


def count_queued_in_unassigned(connection: Connection, project_id: int, *, only_sample: bool) -> dict[int, int]:
    """Return the count of queued sentences by the id of each unassigned document."""
    query = sa.select(documents.c.id, _QUEUED_COUNT).where(
        _matches_filter(project_id, AssignmentFilter(assignee_id=UNASSIGNED)),
        documents.c.sampled if only_sample else sa.true(),
    )
    return dict(connection.execute(query).all())
