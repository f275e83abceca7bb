"""Approving done sentences, and returning sentences to their annotators with a comment."""

from collections.abc import Mapping
from dataclasses import dataclass

from webapp.db.database import Connection
from webapp.db.queries import review as review_queries
from webapp.db.queries import revision_log
from webapp.db.queries.accounts import get_user_names
from webapp.db.queries.queue import delete_skips
from webapp.db.queries.sentences import apply_review_actions, load_sentence_state
from webapp.domain.annotations import Annotation
from webapp.domain.review import Actor, Approve, Return, get_current_revisions
from webapp.domain.states import ChangeKind, ReviewState, Role
from webapp.errors import ConflictError, InvalidError
from webapp.services.projects import team
from webapp.services.projects.context import ProjectContext
from webapp.services.review.adjudication import check_latest_revision

MAX_COMMENT_LENGTH = 2000
PAGE_SIZE = 20


@dataclass(frozen=True, slots=True)
class ApprovalItem:
    sentence_id: int
    revision_id: int
    text: str
    annotator: str
    annotation: Annotation


def count_unapproved_by_user(context: ProjectContext) -> dict[int, int]:
    """Return the number of sentences that await approval, by the id of each other user."""
    context.require_role(Role.REVIEWER)
    with context.read() as connection:
        return review_queries.count_unapproved_by_user(connection, context.project.id, context.user.id)


def list_unapproved(context: ProjectContext, user_id: int | None = None, page: int = 1) -> list[ApprovalItem]:
    """Return one page, oldest first, of the sentences by `user_id`, or by any other user if it is None."""
    context.require_role(Role.REVIEWER)
    offset = (page - 1) * PAGE_SIZE
    with context.read() as connection:
        user_names = get_user_names(connection)
        rows = review_queries.list_unapproved(
            connection, context.project.id, context.user.id, user_id=user_id, limit=PAGE_SIZE, offset=offset
        )
    return [
        ApprovalItem(revision.sentence_id, revision.id, text, user_names[revision.user_id], revision.annotation)
        for revision, text in rows
    ]


def approve_or_return(context: ProjectContext, comments: Mapping[int, str]) -> tuple[int, int]:
    """Approve each revision id whose comment is blank, and return the others to their annotators.

    Return the approved and the returned count. A superseded revision is skipped: the reviewer has not seen the new one.
    """
    context.require_role(Role.REVIEWER)
    member_ids = {member.user.id for member in team.list_members(context)}
    with context.write() as connection:
        revisions = review_queries.load_unapproved(connection, context.project.id, context.user.id, comments)
        approvals = {}
        for revision in revisions:
            if comment := comments[revision.id].strip():
                assignee_id = revision.user_id if revision.user_id in member_ids else None
                _return_sentence(connection, context, revision.sentence_id, Return(assignee_id, comment))
            else:
                approvals[revision.sentence_id] = Approve()
        if approvals:
            change_id = revision_log.begin_change(connection, context.project.id, context.user.id, ChangeKind.APPROVED)
            apply_review_actions(connection, approvals, Actor(context.user.id, context.role), change_id)
    return len(approvals), len(revisions) - len(approvals)


def return_to_annotator(
    context: ProjectContext, sentence_id: int, latest_revision_id: int, user_id: int, comment: str
) -> None:
    """Return a disputed sentence to its annotator `user_id`, who still sees only their own version."""
    context.require_role(Role.REVIEWER)
    team.get_member(context, user_id)
    with context.write() as connection:
        state = load_sentence_state(connection, context.project.id, sentence_id, context.user.id)
        check_latest_revision(state, latest_revision_id)
        annotator_ids = {revision.user_id for revision in get_current_revisions(state.revisions)}
        if state.sentence.review != ReviewState.DISPUTED or user_id not in annotator_ids:
            raise ConflictError("That person has no version of this sentence in dispute.")
        _return_sentence(connection, context, sentence_id, Return(user_id, comment.strip()))


def validate_comment(comment: str, *, min_length: int) -> None:
    if not min_length <= len(comment) <= MAX_COMMENT_LENGTH:
        raise InvalidError(
            "The comment has %(length)s characters. Say what to look at, in up to %(limit)s characters.",
            length=len(comment),
            limit=MAX_COMMENT_LENGTH,
        )


def _return_sentence(connection: Connection, context: ProjectContext, sentence_id: int, action: Return) -> None:
    validate_comment(action.comment, min_length=1)
    details = {"sentence": sentence_id, "user": action.user_id, "comment": action.comment}
    change_id = revision_log.begin_change(
        connection, context.project.id, context.user.id, ChangeKind.RETURNED, details=details
    )
    apply_review_actions(connection, {sentence_id: action}, Actor(context.user.id, context.role), change_id)
    delete_skips(connection, sentence_id)
