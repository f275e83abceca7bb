"""Splitting and joining sentences.

The parents are retired. The new sentences inherit their spans, authors, review states, leases and skips.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from webapp.db.database import Connection
from webapp.db.queries import queue as queue_queries
from webapp.db.queries import revision_log
from webapp.db.queries import sentences as sentence_queries
from webapp.db.queries.queue import Lease
from webapp.db.queries.records import build_record
from webapp.db.queries.revision_log import NewRevision
from webapp.db.queries.sentences import NewSentence, load_sentence_state
from webapp.domain import review
from webapp.domain.records import Record
from webapp.domain.review import Actor, SplitOrJoin
from webapp.domain.sentences import SentenceState
from webapp.domain.states import ChangeKind, ReviewState, SentenceStatus
from webapp.errors import ConflictError, InvalidError
from webapp.services.annotation import leases, review_states
from webapp.services.annotation.sentence_saves import check_version
from webapp.services.projects.context import ProjectContext
from webapp.text import record_edits


class Replacement(NamedTuple):
    change_id: int
    sentence_ids: list[int]  # of the new sentences, in order


def split_sentence(context: ProjectContext, sentence_id: int, version: int, offset: int) -> Replacement:
    """Split the sentence at `offset`, and lease the first part to the user."""
    request = {"sentence": sentence_id, "version": version, "at": offset}
    with context.write() as connection:
        if stored := _find_stored_replacement(connection, context, request):
            return stored
        state = load_sentence_state(connection, context.project.id, sentence_id, context.user.id)
        check_version(state, version)
        parts = record_edits.split_record(_to_record(state), offset)
        # The parts of a done sentence are as protected as it was, but those of an excluded one are not.
        if state.sentence.own_status == SentenceStatus.EXCLUDED and not _may_reopen(context, state):
            raise ConflictError("A reviewer has excluded this sentence, so only a reviewer can split it.")
        return _replace_for_user(connection, context, ChangeKind.SPLIT, request, [state], parts)


def join_with_next_sentence(context: ProjectContext, sentence_id: int, version: int) -> Replacement:
    """Join the sentence with the next one of its document, and lease the result to the user."""
    request = {"sentence": sentence_id, "version": version}
    with context.write() as connection:
        if stored := _find_stored_replacement(connection, context, request):
            return stored
        first = load_sentence_state(connection, context.project.id, sentence_id, context.user.id)
        check_version(first, version)
        _, following = sentence_queries.get_adjacent_sentences(connection, first.sentence)
        if following is None:
            raise InvalidError("This is the last sentence of its document, so there is none to join it to.")
        second = load_sentence_state(connection, context.project.id, following.id, context.user.id)
        if first.sentence.exclusion_id != second.sentence.exclusion_id:
            raise InvalidError("One of these sentences is excluded as boilerplate, so they cannot be joined.")
        _check_join(context, [first, second])
        joined = record_edits.join_records(_to_record(first), _to_record(second))
        return _replace_for_user(connection, context, ChangeKind.JOIN, request, [first, second], [joined])


def _find_stored_replacement(
    connection: Connection, context: ProjectContext, request: dict[str, int]
) -> Replacement | None:
    """Return the result of the same `request` by the user, which makes it idempotent when its response was lost."""
    retired_by = sentence_queries.load_sentence(connection, context.project.id, request["sentence"]).retired_by
    change = revision_log.find_change(connection, context.project.id, retired_by) if retired_by else None
    if change and change.user_id == context.user.id and change.details and change.details.get("request") == request:
        return Replacement(change.id, change.details["children"])
    return None


def _may_reopen(context: ProjectContext, state: SentenceState) -> bool:
    return review.may_reopen(state.sentence.review_columns, state.revisions, Actor(context.user.id, context.role))


def _check_join(context: ProjectContext, parents: Sequence[SentenceState]) -> None:
    """Refuse a join after which the user could do what a save of each parent could not."""
    _check_no_held_annotation(parents)
    if not all(_may_reopen(context, parent) for parent in parents):
        raise ConflictError(
            "One of these sentences is approved, or was finished by someone else, so only a reviewer can join them."
        )
    unbegun = [parent for parent in parents if not review.is_begun(parent.accepted)]
    if len(unbegun) == 1 and review_states.needs_two_annotators(context, unbegun[0].sentence):
        raise ConflictError(
            "One of these sentences is to be annotated twice, and the other has been annotated. "
            "Join them once both are done."
        )


def _check_no_held_annotation(parents: Sequence[SentenceState]) -> None:
    for parent in parents:
        has_work = any(row.status != SentenceStatus.TODO or row.spans for row in parent.latest_by_user.values())
        if parent.accepted is None and (has_work or parent.sentence.review != ReviewState.NONE):
            raise ConflictError(
                "This sentence is being annotated twice. Split or join it once both versions are settled."
            )


def _to_record(state: SentenceState) -> Record:
    return build_record(state.sentence, state.annotation)


def _replace_for_user(
    connection: Connection,
    context: ProjectContext,
    change_kind: ChangeKind,
    request: dict[str, int],
    parents: Sequence[SentenceState],
    records: Sequence[Record],
) -> Replacement:
    """Replace `parents` in a change of its own, which the user can undo."""
    parent_ids = [parent.sentence.id for parent in parents]
    if leases.list_other_leases(connection, context, parent_ids):
        raise ConflictError("Someone else has one of these sentences open. Split or join it once they have moved on.")
    lease = leases.find_own_lease(connection, context, parent_ids)
    change_id = revision_log.begin_change(connection, context.project.id, context.user.id, change_kind)
    child_ids = replace_sentences(connection, context, (change_id, change_kind), parents, records)
    details: dict[str, Any] = {"request": request, "parents": parent_ids, "children": child_ids}
    revision_log.set_change_details(connection, change_id, details | leases.serialize_lease(lease))
    leases.replace_lease(
        connection, context, lease._replace(sentence_id=child_ids[0]) if lease else Lease(child_ids[0])
    )
    return Replacement(change_id, child_ids)


def replace_sentences(
    connection: Connection,
    context: ProjectContext,
    change: tuple[int, ChangeKind],
    parents: Sequence[SentenceState],
    records: Sequence[Record],
) -> list[int]:
    """Replace the adjacent sentences `parents` with `records`, which cover the same text, and return the new ids.

    `change` is the id and the kind of the change. The caller moves the leases.
    """
    _check_no_held_annotation(parents)
    project_id, first, (change_id, change_kind) = context.project.id, parents[0].sentence, change
    parent_ids = [parent.sentence.id for parent in parents]
    children, offset = [], first.start - len(first.before)
    for child_id, record in zip(sentence_queries.reserve_sentence_ids(connection, len(records)), records, strict=True):
        start = offset + len(record.before)
        children.append(
            NewSentence(child_id, first.document_id, first.position, start, record, parent_ids, first.exclusion_id)
        )
        offset = start + len(record.text) + len(record.after)
    child_ids = [child.id for child in children]
    revision_log.record_replaced_states(connection, change_id, parent_ids)
    sentence_queries.retire_sentences(connection, parent_ids, change_id)
    sentence_queries.insert_sentences(connection, project_id, change_id, children)
    revisions = [revision for child in children for revision in _inherit_revisions(child, parents, change_kind)]
    revision_log.insert_revisions(connection, project_id, context.project.guideline_version, change_id, revisions)
    action = SplitOrJoin(tuple(parent.sentence.review_columns for parent in parents))
    sentence_queries.apply_review_actions(
        connection, dict.fromkeys(child_ids, action), Actor(context.user.id, context.role)
    )
    queue_queries.copy_skips(connection, parent_ids, child_ids)
    return child_ids


def _inherit_revisions(
    child: NewSentence, parents: Sequence[SentenceState], change_kind: ChangeKind
) -> list[NewRevision]:
    """Build the accepted revision of `child`, after a held copy for each other user whose finished work it contains.

    The copies make a later save that differs from that work a dispute, as it would have been on the parent.
    """
    sources = [parent.accepted for parent in parents if parent.accepted]
    if not sources:
        return []
    # Any annotator may replace an import, so the result counts as imported only if all of it is.
    source = min(sources, key=lambda row: row.how == ChangeKind.IMPORTED)
    revision_kind = ChangeKind.IMPORTED if source.how == ChangeKind.IMPORTED else change_kind
    initial = sentence_queries.build_initial_revision(child, source.user_id, revision_kind)
    if initial is None:
        return []
    initial = replace(initial, credit=source.credit, guideline_version=min(row.guideline_version for row in sources))
    coauthors = {
        row.user_id: row
        for parent in parents
        for row in review.list_finished_revisions(parent.revisions)
        if row.user_id != source.user_id and child.record.status == SentenceStatus.DONE
    }
    # A held revision's flag, note and span details would make an agreeing save a dispute.
    spans = [span.without_details() for span in initial.annotation.spans]
    bare = replace(initial, annotation=replace(initial.annotation, spans=spans, note="", flagged=False), accepted=False)
    copies = [
        replace(bare, user_id=row.user_id, how=change_kind, credit=row.credit, guideline_version=row.guideline_version)
        for row in coauthors.values()
    ]
    return [*copies, initial]
