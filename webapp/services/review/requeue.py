"""Requeueing sentences after a guideline change.

A done sentence keeps the status `DONE` while queued. One that awaits a second annotator goes back to its first.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import batched
from typing import NamedTuple

from webapp.db.database import Connection
from webapp.db.queries import review as review_queries
from webapp.db.queries import revision_log
from webapp.db.queries.records import load_records
from webapp.db.queries.sentences import apply_review_actions, load_review_columns
from webapp.domain.records import Record
from webapp.domain.review import Actor, CancelRequeue, Requeue
from webapp.domain.states import ChangeKind, Role
from webapp.errors import InvalidError
from webapp.services.projects import team
from webapp.services.projects.context import ProjectContext
from webapp.services.review.approval import validate_comment
from webapp.text.normalization import normalize_text

_WRITE_BATCH_SIZE = 2000  # sentences per write transaction, so that concurrent saves do not wait


@dataclass(frozen=True, slots=True)
class RequeueFilter:
    """Selects the finished sentences whose annotator saw a guideline version below `version`."""

    version: int
    text: str = ""  # a substring of the sentence or, given `type`, of a mention of that type
    type: str = ""  # the entity type of one of its mentions


class RequeuePreview(NamedTuple):
    sentence_count: int
    blind_count: int  # those of them that await a second annotator
    examples: list[Record]


def _find_sentence_ids(connection: Connection, project_id: int, criteria: RequeueFilter) -> tuple[list[int], list[int]]:
    """Return the ids of the done sentences that meet `criteria`, and of those that await a second annotator."""
    done_ids = review_queries.list_outdated_done_ids(
        connection, project_id, before_version=criteria.version, text=criteria.text, entity_type=criteria.type
    )
    # Filtering these by type would reveal the blind annotation.
    blind_ids = review_queries.list_outdated_blind_ids(
        connection, project_id, before_version=criteria.version, text=criteria.text
    )
    return done_ids, blind_ids


def preview_requeue(context: ProjectContext, criteria: RequeueFilter, limit: int = 5) -> RequeuePreview:
    """Count the sentences that meet `criteria`, and load `limit` of them."""
    context.require_role(Role.OWNER)
    with context.read() as connection:
        done_ids, blind_ids = _find_sentence_ids(connection, context.project.id, criteria)
        examples = [record for _, record in load_records(connection, [*done_ids, *blind_ids][:limit])]
    return RequeuePreview(len(done_ids) + len(blind_ids), len(blind_ids), examples)


def requeue_sentences(context: ProjectContext, criteria: RequeueFilter, comment: str) -> int:
    """Requeue the sentences that meet `criteria`, and return their count. The editor shows `comment` with each."""
    context.require_role(Role.OWNER)
    if not (normalize_text(criteria.text) or criteria.type):
        raise InvalidError("Give a name or a type.")
    validate_comment(comment := comment.strip(), min_length=0)
    project_id, actor, count = context.project.id, Actor(context.user.id, context.role), 0
    member_ids = {member.user.id for member in team.list_members(context)}
    details = {"version": criteria.version, "text": criteria.text, "type": criteria.type, "comment": comment}
    with context.read() as connection:
        done_ids, blind_ids = _find_sentence_ids(connection, project_id, criteria)
    # Each batch is a change of its own, so that a save between two batches is logged in order.
    for batch in batched([*done_ids, *blind_ids], _WRITE_BATCH_SIZE, strict=False):
        with context.write() as connection:
            actions = {
                sentence_id: Requeue(comment, has_first_annotator=state.review_user_id in member_ids)
                for sentence_id, state in load_review_columns(connection, batch).items()
            }
            change_id = revision_log.begin_change(
                connection, project_id, actor.user_id, ChangeKind.REQUEUED, details=details
            )
            count += len(apply_review_actions(connection, actions, actor, change_id))
    return count


def count_requeued(context: ProjectContext) -> int:
    """Count the sentences that `cancel_requeue` would remove from the queue."""
    context.require_role(Role.OWNER)
    with context.read() as connection:
        return len(review_queries.list_requeued(connection, context.project.id))


def cancel_requeue(context: ProjectContext) -> int:
    """Undo the requeue of each sentence that nobody has saved since, and return their count."""
    context.require_role(Role.OWNER)
    project_id, actor, count = context.project.id, Actor(context.user.id, context.role), 0
    with context.read() as connection:
        sentence_ids = [sentence.id for sentence in review_queries.list_requeued(connection, project_id)]
    for batch in batched(sentence_ids, _WRITE_BATCH_SIZE, strict=False):
        with context.write() as connection:
            actions_by_change: dict[int | None, dict[int, CancelRequeue]] = defaultdict(dict)
            for sentence in review_queries.list_requeued(connection, project_id, batch):
                actions_by_change[sentence.change_id][sentence.id] = CancelRequeue(sentence.previous)
            for change_id, actions in actions_by_change.items():
                undo_id = revision_log.begin_change(
                    connection, project_id, actor.user_id, ChangeKind.UNDO, undoes_id=change_id
                )
                cancelled_ids = apply_review_actions(connection, actions, actor)
                if change_id:
                    revision_log.mark_undone(connection, change_id, cancelled_ids, undo_id)
                count += len(cancelled_ids)
    return count
