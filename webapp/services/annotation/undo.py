"""Undoing one's own save, split or join, by restoring the state that its change replaced."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from webapp.db.database import Connection
from webapp.db.queries import projects as project_queries
from webapp.db.queries import queue as queue_queries
from webapp.db.queries import revision_log
from webapp.db.queries import sentences as sentence_queries
from webapp.db.queries.accounts import get_user_names
from webapp.db.queries.queue import Lease
from webapp.db.queries.revision_log import ChangeRow
from webapp.db.queries.sentences import load_sentence, load_sentence_state
from webapp.domain.review import Actor, RemoveAssignee, infer_state
from webapp.domain.scheme import UNTYPED
from webapp.domain.sentences import ReplacedState, RevisionRow, SentenceState
from webapp.domain.states import ChangeKind, ReviewState, Role
from webapp.errors import N_, ConflictError, ForbiddenError, NotFoundError
from webapp.services.annotation import leases, review_states, sentence_views
from webapp.services.annotation.sentence_saves import check_version
from webapp.services.annotation.sentence_views import SentenceView
from webapp.services.projects.context import ProjectContext

_SAVE_KINDS = (ChangeKind.TYPED, ChangeKind.ACCEPTED, ChangeKind.ADJUDICATED, ChangeKind.REVISION_RESTORED)
_BOUNDARY_KINDS = (ChangeKind.SPLIT, ChangeKind.JOIN)
_EDITED_MESSAGE = N_("This cannot be undone yet: %(name)s has changed the sentence since.")
_BOUNDARY_MESSAGE = N_("This cannot be undone yet: %(name)s has split or joined the sentence since.")
_MESSAGE_BY_LATER_KIND = {
    ChangeKind.SPLIT: _BOUNDARY_MESSAGE,
    ChangeKind.JOIN: _BOUNDARY_MESSAGE,
    ChangeKind.APPROVED: N_("This cannot be undone: %(name)s has approved the sentence since."),
    ChangeKind.RETURNED: N_("This cannot be undone: %(name)s has sent the sentence back since."),
    ChangeKind.REQUEUED: N_("This cannot be undone yet: %(name)s has queued the sentence again since."),
}


def undo_change(context: ProjectContext, change_id: int) -> list[int]:
    """Undo the user's save, split or join, and return the ids of the restored sentences in order.

    A change that is already undone stays so. Raise ConflictError, and change nothing, if later work is in the way.
    """
    with context.write() as connection:
        change = revision_log.find_change(connection, context.project.id, change_id)
        if change is None or change.how not in (*_SAVE_KINDS, *_BOUNDARY_KINDS):
            raise _make_not_found_error(change_id)
        if change.user_id != context.user.id:
            raise ForbiddenError("You can undo only your own changes.")
        if change.how in _BOUNDARY_KINDS:
            return _undo_split_or_join(connection, context, change)
        (revision,) = revision_log.list_change_revisions(connection, change_id)
        if not revision.undone_by:
            _undo_save(connection, context, change, revision)
        return [revision.sentence_id]


def undo_last_save(context: ProjectContext, sentence_id: int, version: int) -> SentenceView:
    """Undo the user's last save of the sentence that stands. Each call undoes one more save."""
    with context.write() as connection:
        state = load_sentence_state(connection, context.project.id, sentence_id, context.user.id)
        revision = state.own_revision
        change = revision_log.find_change(connection, context.project.id, revision.change_id) if revision else None
        if revision is None or change is None or revision.replaces_id is None:
            raise ConflictError("You have no save of this sentence to undo.")
        check_version(state, version)
        _undo_save(connection, context, change, revision)
    return sentence_views.get_sentence_view(context, sentence_id)


def _make_not_found_error(change_id: int) -> NotFoundError:
    return NotFoundError("This project has no save, split or join %(id)s that can be undone.", id=change_id)


def _undo_save(connection: Connection, context: ProjectContext, change: ChangeRow, revision: RevisionRow) -> None:
    if change.how == ChangeKind.ADJUDICATED:
        context.require_role(Role.REVIEWER)
    sentence_id, details = revision.sentence_id, change.details or {}
    _check_no_later_change(connection, context, change, [sentence_id])
    state = load_sentence_state(connection, context.project.id, sentence_id, context.user.id)
    if states := revision_log.load_replaced_states(connection, change.id):
        undone_change_ids = [change.id]
    else:
        states[sentence_id], undone_change_ids = _infer_replaced_state(context, state, revision)
    is_leasable = _check_leases(connection, context, change, [sentence_id])
    undo_id = _begin_undo(connection, context, change)
    for undone_change_id in undone_change_ids:
        revision_log.mark_undone(connection, undone_change_id, states, undo_id)
    _restore_states(connection, context, states)
    if "skip" in details:
        skipped_at = details["skip"] and datetime.fromisoformat(details["skip"])
        queue_queries.set_skip(connection, sentence_id, context.user.id, skipped_at)
    if is_leasable:
        leases.replace_lease(connection, context, leases.parse_lease(details) or Lease(sentence_id))


def _infer_replaced_state(
    context: ProjectContext, state: SentenceState, revision: RevisionRow
) -> tuple[ReplacedState, list[int]]:
    """Return the state before a save from before schema 0003, which logged none, and the ids of the changes to undo.

    There are several if `revision` is the copy that an undo of that time appended.
    """
    if state.sentence.review in (ReviewState.APPROVED, ReviewState.RETURNED, ReviewState.REQUEUED) and not (
        revision.how == ChangeKind.ADJUDICATED
    ):
        raise ConflictError("This cannot be undone: the sentence has been reviewed since.")
    first_id = revision.id if revision.replaces_id is None else revision.replaces_id + 1
    undone = [row for row in state.revisions if row.user_id == revision.user_id and row.id >= first_id]
    remaining = [row for row in state.revisions if row not in undone]
    return infer_state(remaining), [row.change_id for row in undone]


def _undo_split_or_join(connection: Connection, context: ProjectContext, change: ChangeRow) -> list[int]:
    if not (details := change.details):  # made by an exclusion rule, or before schema 0003
        raise _make_not_found_error(change.id)
    project_id, parent_ids, child_ids = context.project.id, list(details["parents"]), details["children"]
    states = revision_log.load_replaced_states(connection, change.id)
    if states[parent_ids[0]].undone_by:
        return parent_ids
    _check_no_later_change(connection, context, change, child_ids)
    if len({load_sentence(connection, project_id, key).exclusion_id for key in (*parent_ids, *child_ids)}) > 1:
        raise ConflictError("This cannot be undone: a boilerplate rule has excluded or restored the sentence since.")
    is_leasable = _check_leases(connection, context, change, child_ids)
    undo_id = _begin_undo(connection, context, change)
    revision_log.mark_undone(connection, change.id, [*parent_ids, *child_ids], undo_id)
    sentence_queries.retire_sentences(connection, child_ids, undo_id)
    sentence_queries.unretire_sentences(connection, parent_ids)
    _restore_states(connection, context, states)
    queue_queries.copy_skips(connection, child_ids, parent_ids, since=change.created_at)
    if is_leasable:
        leases.replace_lease(connection, context, leases.parse_lease(details) or Lease(parent_ids[0]))
    return parent_ids


def _begin_undo(connection: Connection, context: ProjectContext, change: ChangeRow) -> int:
    return revision_log.begin_change(
        connection, context.project.id, context.user.id, ChangeKind.UNDO, undoes_id=change.id
    )


def _check_no_later_change(
    connection: Connection, context: ProjectContext, change: ChangeRow, sentence_ids: Sequence[int]
) -> None:
    """Raise ConflictError, with the reason, if a later change to one of the sentences stands."""
    later_changes = revision_log.find_later_changes(connection, change.id, sentence_ids)
    if not later_changes:
        return
    sentence_id, later = max(later_changes.items(), key=lambda item: item[1].id)
    if later.user_id != context.user.id and later.how in _SAVE_KINDS:
        state = load_sentence_state(connection, context.project.id, sentence_id, context.user.id)
        if review_states.is_blind(context, state):
            raise ConflictError("This cannot be undone yet: someone else has worked on the sentence since.")
    message = _MESSAGE_BY_LATER_KIND.get(later.how, _EDITED_MESSAGE)
    raise ConflictError(message, name=get_user_names(connection)[later.user_id])


def _check_leases(
    connection: Connection, context: ProjectContext, change: ChangeRow, sentence_ids: Collection[int]
) -> bool:
    """Return whether no other user holds the sentences. Raise ConflictError if one has taken a lease since `change`."""
    other_leases = leases.list_other_leases(connection, context, sentence_ids)
    if any(held.expires_at - leases.LEASE_DURATION >= change.created_at for held in other_leases):
        raise ConflictError("This cannot be undone yet: someone else has the sentence open.")
    return not other_leases


def _restore_states(connection: Connection, context: ProjectContext, states: Mapping[int, ReplacedState]) -> None:
    """Restore `states`, allowing for the entity types and the members that the project has lost since."""
    project = context.project
    sentence_queries.restore_states(connection, states)
    member_ids = {member.user.id for member in project_queries.list_members(connection, project.id)}
    for sentence_id in states:
        state = load_sentence_state(connection, project.id, sentence_id, context.user.id)
        if missing_types := {span.type for span in state.annotation.spans} - {*project.types, UNTYPED}:
            raise ConflictError(
                "This cannot be undone yet: the type %(type)s has been removed from the project.",
                type=min(missing_types),
            )
        if state.sentence.review_user_id not in (None, *member_ids):
            actions = {sentence_id: RemoveAssignee(state.accepted is not None)}
            sentence_queries.apply_review_actions(connection, actions, Actor(context.user.id, context.role))
