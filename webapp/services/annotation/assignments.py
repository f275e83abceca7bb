"""Assigning documents to users, and setting the fraction of sentences that two users annotate."""

import heapq
from collections.abc import Sequence
from itertools import batched

from webapp.db.queries import assignments as assignment_queries
from webapp.db.queries.assignments import DocumentAssignment
from webapp.db.queries.projects import update_settings
from webapp.domain.assignments import UNASSIGNED, AssignmentFilter
from webapp.domain.projects import DOUBLE_ANNOTATION_SETTING, ONLY_SAMPLE_SETTING
from webapp.domain.states import Role
from webapp.errors import InvalidError
from webapp.services.projects import team
from webapp.services.projects.context import ProjectContext

PAGE_SIZE = 50
_WRITE_BATCH_SIZE = 2000  # documents per transaction, so that no save waits long


def set_double_annotation_percent(context: ProjectContext, percent: float | None) -> None:
    """Set the percentage of sentences that two users annotate. It does not affect finished sentences."""
    context.require_role(Role.OWNER)
    if percent is None or not 0 <= percent <= 100:
        raise InvalidError("The share must be a number from 0 to 100.")
    if percent and len(team.list_members(context)) < 2:
        raise InvalidError("Annotating twice takes two people. Invite someone first.")
    with context.write() as connection:
        update_settings(connection, context.project.id, **{DOUBLE_ANNOTATION_SETTING: percent / 100})


def list_assignments(
    context: ProjectContext, document_filter: AssignmentFilter, page: int = 1
) -> tuple[int, list[DocumentAssignment]]:
    """Return the count of matching documents, and one page of them."""
    context.require_role(Role.OWNER)
    project_id, offset = context.project.id, (page - 1) * PAGE_SIZE
    with context.read() as connection:
        return (
            assignment_queries.count_documents(connection, project_id, document_filter),
            assignment_queries.list_assignments(connection, project_id, document_filter, PAGE_SIZE, offset),
        )


def find_document_ids(context: ProjectContext, document_filter: AssignmentFilter) -> Sequence[int]:
    context.require_role(Role.OWNER)
    with context.read() as connection:
        return assignment_queries.find_document_ids(connection, context.project.id, document_filter)


def assign_documents(context: ProjectContext, document_ids: Sequence[int], user_id: int) -> int:
    """Serve the documents only to `user_id`, or to everyone if it is `UNASSIGNED`. Return the count of documents."""
    context.require_role(Role.OWNER)
    if user_id != UNASSIGNED:
        team.get_member(context, user_id)
    updated_count = 0
    for batch in batched(document_ids, _WRITE_BATCH_SIZE, strict=False):
        with context.write() as connection:
            updated_count += assignment_queries.set_assignee(connection, context.project.id, batch, user_id or None)
    return updated_count


def get_workloads(context: ProjectContext) -> dict[int, int]:
    """Return, by user id, the count of queued sentences in the documents assigned to that user."""
    with context.read() as connection:
        return assignment_queries.count_queued_by_assignee(connection, context.project.id)


def distribute_documents(context: ProjectContext, user_ids: Sequence[int]) -> int:
    """Assign each unassigned document, largest first, to the user with the smallest workload. Return their count."""
    context.require_role(Role.OWNER)
    if not user_ids:
        raise InvalidError("Tick the people who should share the documents.")
    ids_by_user: dict[int, list[int]] = {team.get_member(context, user_id).id: [] for user_id in user_ids}
    for member in team.list_members(context):
        if member.user.id in ids_by_user and not member.can_sign_in:
            raise InvalidError(
                "%(name)s has not joined yet, so nothing was dealt. Leave them out, or wait until they have.",
                name=member.user.name,
            )
    only_sample = bool(context.project.settings.get(ONLY_SAMPLE_SETTING))
    with context.read() as connection:
        sizes = assignment_queries.count_queued_in_unassigned(connection, context.project.id, only_sample=only_sample)
    workloads = get_workloads(context)
    workload_heap = sorted((workloads.get(user_id, 0), user_id) for user_id in ids_by_user)
    for document_id in sorted(filter(sizes.get, sizes), key=lambda document_id: (-sizes[document_id], document_id)):
        workload, user_id = workload_heap[0]
        ids_by_user[user_id].append(document_id)
        heapq.heapreplace(workload_heap, (workload + sizes[document_id], user_id))
    return sum(assign_documents(context, document_ids, user_id) for user_id, document_ids in ids_by_user.items())
