"""Undoing a correction or a bulk edit, one sentence at a time.

A sentence with no later work gets its earlier revision back. In another, each corrected span that is still as the edit
left it is reverted, also after a split or a join. The other spans are skipped, and stay undoable.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

from webapp.db.database import Connection
from webapp.db.queries import corrections as correction_queries
from webapp.db.queries import review as review_queries
from webapp.db.queries import revision_log
from webapp.db.queries.accounts import get_user_names
from webapp.db.queries.corrections import CorrectionTarget, RevisionDelta
from webapp.db.queries.revision_log import NewRevision
from webapp.db.queries.sentences import apply_review_actions
from webapp.domain.annotations import Annotation
from webapp.domain.review import Actor, Correct
from webapp.domain.scheme import UNTYPED
from webapp.domain.spans import Span, collect_boundaries, spans_overlap, validate_spans
from webapp.domain.states import ChangeKind, ReviewState, Role, SentenceStatus
from webapp.errors import ConflictError, NotFoundError
from webapp.services.projects.context import ProjectContext
from webapp.services.review.corrections import check_unchanged, diff_spans, is_correctable
from webapp.services.review.revision_copies import assign_versions, copy_revision
from webapp.text.segmentation.words import split_words_at

PAGE_SIZE = 50
# A key of an undo's `changes.details`: the keys of the inverses that it applied in sentences where others remain.
# An undo from before schema 0003 lacks it, and was final.
_APPLIED_KEYS = "applied"

type _InverseKey = tuple[int, int]  # the id of the corrected sentence, and the index among its `diff_spans`


class UndoResult(NamedTuple):
    reverted_count: int
    skipped_count: int
    reason: ConflictError | None = None  # why spans were skipped

    def to_json(self) -> dict[str, Any]:
        """Serialize the counts with the keys that the API returns and `changes.details` stores."""
        return {"names": self.reverted_count, "left": self.skipped_count}


class _Inverse(NamedTuple):
    """Reverts one correction of a change. Span offsets are relative to the document."""

    key: _InverseKey
    start: int
    old: tuple[Span, ...]
    new: tuple[Span, ...]
    delta: RevisionDelta


@dataclass(slots=True)
class _UndoPlan:
    pending_keys: dict[int, set[_InverseKey]]  # by corrected sentence id, the inverses that are not applied
    applied_keys: list[_InverseKey] = field(default_factory=list)
    annotations: list[tuple[CorrectionTarget, Annotation]] = field(default_factory=list)
    restored_ids: list[int] = field(default_factory=list)  # the stored revisions to accept again
    new_revisions: list[NewRevision] = field(default_factory=list)
    # By the id of an earlier undo, the sentences in which its revision is dropped too.
    superseded: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    blocked: list[CorrectionTarget] = field(default_factory=list)
    missing_types: set[str] = field(default_factory=set)  # of earlier spans, removed from the project since

    def mark_applied(self, keys: Iterable[_InverseKey]) -> None:
        for key in list(keys):
            self.pending_keys[key[0]].remove(key)
            self.applied_keys.append(key)


def undo_corrections(context: ProjectContext, change_id: int) -> UndoResult:
    """Revert what later work allows of a correction or a bulk edit. Calling it again retries the rest."""
    context.require_role(Role.REVIEWER)
    with context.read() as connection:
        plan = _build_plan(connection, context, change_id)
        skipped_count = sum(map(len, plan.pending_keys.values()))
        reason = _explain_skipped(connection, context, change_id, plan) if skipped_count else None
    result = UndoResult(len(plan.applied_keys), skipped_count, reason)
    if plan.annotations or not skipped_count:
        with context.write() as connection:
            _write_plan(connection, context, change_id, plan, result)
    return result


def _is_final(undo_details: Mapping[str, Any]) -> bool:
    return _APPLIED_KEYS not in undo_details or not undo_details["left"]


def _load_applied_keys(connection: Connection, project_id: int, change_id: int) -> set[_InverseKey]:
    """Return the inverses that earlier undos of the change applied, or raise if nothing is left to undo."""
    change_number = correction_queries.find_correction_number(connection, project_id, change_id)
    if change_number is None:
        raise NotFoundError("This project has no edit %(id)s.", id=change_id)
    undos = correction_queries.list_undo_details(connection, project_id, change_id, change_number)
    if any(map(_is_final, undos)):
        raise ConflictError("This edit has already been undone.")
    return {(sentence_id, index) for details in undos for sentence_id, index in details[_APPLIED_KEYS]}


def _build_plan(connection: Connection, context: ProjectContext, change_id: int) -> _UndoPlan:
    project_id, known_types = context.project.id, {*context.project.types, UNTYPED}
    applied_keys = _load_applied_keys(connection, project_id, change_id)
    deltas = list(correction_queries.iter_revision_deltas(connection, change_id))
    loaded = correction_queries.load_targets(connection, project_id, (delta.sentence_id for delta in deltas))
    targets, resplit_document_ids = {target.id: target for target in loaded}, set()
    plan = _UndoPlan({})
    inverses_by_document: dict[int, list[_Inverse]] = defaultdict(list)
    for delta in deltas:
        inverses = [inverse for inverse in _build_inverses(delta) if inverse.key not in applied_keys]
        keys = plan.pending_keys[delta.sentence_id] = {inverse.key for inverse in inverses}
        if missing_types := {span.type for span in delta.spans_before} - known_types:
            plan.missing_types |= missing_types
            inverses = [inverse for inverse in inverses if all(span.type in known_types for span in inverse.new)]
        target = targets.get(delta.sentence_id)
        if target is None:
            resplit_document_ids.add(delta.document_id)
        elif target.revision_id == delta.revision_id and not (missing_types or _is_locked(context, target, delta)):
            plan.mark_applied(keys)
            plan.annotations.append((target, replace(target.annotation, status=delta.status_before)))
            plan.restored_ids += filter(None, [delta.replaced_id])
            continue
        inverses_by_document[delta.document_id] += inverses
    for inverses in inverses_by_document.values():
        inverses.sort(key=attrgetter("start"))
    successors = correction_queries.load_document_targets(connection, project_id, resplit_document_ids)
    for target in (targets | {target.id: target for target in successors}).values():
        inverses = inverses_by_document.get(target.document_id, [])
        first = bisect_left(inverses, target.start, key=attrgetter("start"))
        last = bisect_left(inverses, target.start + len(target.text), key=attrgetter("start"))
        if first < last:
            _plan_merge(connection, context, change_id, plan, target, inverses[first:last])
    return plan


def _build_inverses(delta: RevisionDelta) -> list[_Inverse]:
    return [
        _Inverse((delta.sentence_id, index), min(span.start for span in old + new), old, new, delta)
        for index, (old, new) in enumerate(diff_spans(delta.spans_after, delta.spans_before))
    ]


def _is_locked(context: ProjectContext, target: CorrectionTarget, delta: RevisionDelta) -> bool:
    """Return whether the sentence cannot be corrected, or a reviewer has approved it since the change."""
    # Cancelling a requeue restores an approval that is older than the change.
    is_saved_since_requeue = delta.review_before == ReviewState.REQUEUED and target.revision_id != delta.revision_id
    was_unapproved = delta.review_before == ReviewState.NONE or is_saved_since_requeue
    return (was_unapproved and target.review == ReviewState.APPROVED) or not is_correctable(context, target)


def _plan_merge(
    connection: Connection,
    context: ProjectContext,
    change_id: int,
    plan: _UndoPlan,
    target: CorrectionTarget,
    inverses: Sequence[_Inverse],
) -> None:
    """Add to `plan` those of `inverses` that the later work on `target` allows."""
    log = [row for row in review_queries.list_revisions(connection, target.id) if not row.revision.undone_by]
    is_adjudicated_since = any(
        row.change_kind == ChangeKind.ADJUDICATED and row.revision.change_id > change_id for row in log
    )
    unlocked = [inverse for inverse in inverses if not _is_locked(context, target, inverse.delta)]
    annotation, applied = _apply_inverses(target, [] if is_adjudicated_since else unlocked)
    if len(applied) < len(inverses):
        plan.blocked.append(target)
    if not applied:
        return
    plan.mark_applied(inverse.key for inverse in applied)

    # The provenance is that of the last revision that is neither undone here nor the product of an earlier merge.
    log, dropped = [row for row in log if not row.revision.held], []
    while log and (
        (log[-1].change_kind == ChangeKind.UNDO != log[-1].revision.how)
        or (log[-1].revision.change_id == change_id and not plan.pending_keys[target.id])
    ):
        dropped.append(log.pop().revision)
    base = log[-1].revision if log else None
    base_annotation = Annotation.from_row(base)
    if dropped and annotation.spans == base_annotation.spans:
        plan.annotations.append((target, base_annotation))
        plan.restored_ids += [base.id] if base else []
        for revision in dropped:
            plan.superseded[revision.change_id].append(target.id)
    else:
        plan.annotations.append((target, annotation))
        plan.new_revisions.append(replace(copy_revision(base or dropped[0], target.text), annotation=annotation))


def _filter_overlapping(spans: Iterable[Span], inverse: _Inverse) -> list[Span]:
    return [span for span in spans if any(spans_overlap(span, other) for other in inverse.old + inverse.new)]


def _apply_inverses(target: CorrectionTarget, inverses: Sequence[_Inverse]) -> tuple[Annotation, list[_Inverse]]:
    """Return the reverted annotation, and those of `inverses` that still applied."""
    current, applied = target.annotation, []
    current_spans = spans = [span.shift(target.start) for span in current.spans]
    for inverse in inverses:
        overlaps, expected = (_filter_overlapping(each, inverse) for each in (current_spans, inverse.delta.spans_after))
        has_same_overlaps = set(map(Span.without_details, overlaps)) == set(map(Span.without_details, expected))
        is_unchanged = has_same_overlaps and set(inverse.old) <= set(overlaps)
        is_in_bounds = all(span.end <= target.start + len(target.text) for span in inverse.new)
        is_confirmed = current.status == SentenceStatus.DONE != inverse.delta.status_after
        if is_unchanged and is_in_bounds and not is_confirmed:
            spans = [span for span in spans if span not in inverse.old] + list(inverse.new)
            applied.append(inverse)
    spans = validate_spans(target.text, [span.shift(-target.start) for span in spans])
    was_todo = all(inverse.delta.status_before == SentenceStatus.TODO for inverse in inverses)
    status = SentenceStatus.TODO if not spans and current.status == SentenceStatus.PARTIAL and was_todo else None
    words = current.words and split_words_at(current.words, collect_boundaries(spans))
    return replace(current, spans=spans, words=words, status=status or current.status), applied


def _explain_skipped(connection: Connection, context: ProjectContext, change_id: int, plan: _UndoPlan) -> ConflictError:
    if plan.missing_types:
        return ConflictError(
            "The type %(type)s has been removed from the project. Add it again first.", type=min(plan.missing_types)
        )
    # The last change to another sentence may be blind work, whose author stays hidden.
    sentence_ids = [target.id for target in plan.blocked if is_correctable(context, target)]
    later_changes = revision_log.find_later_changes(connection, change_id, sentence_ids).values()
    if not later_changes:
        return ConflictError(
            "Their sentences are excluded, or wait for an annotator or a reviewer. Try again once they are finished."
        )
    user_names = get_user_names(connection)
    users = ", ".join(sorted({user_names[change.user_id] for change in later_changes}))
    if all(change.how == ChangeKind.BULK_EDIT for change in later_changes):
        return ConflictError("A later bulk edit by %(users)s changed them. Undo that one first.", users=users)
    return ConflictError(
        "Later work by %(users)s has changed or approved them. Undo that first, or correct them by hand.", users=users
    )


def _write_plan(
    connection: Connection, context: ProjectContext, change_id: int, plan: _UndoPlan, result: UndoResult
) -> None:
    project, actor = context.project, Actor(context.user.id, context.role)
    _load_applied_keys(connection, project.id, change_id)  # raises if a concurrent request has undone the change
    check_unchanged(connection, [target for target, _ in plan.annotations])
    details = result.to_json() | {_APPLIED_KEYS: [key for key in plan.applied_keys if plan.pending_keys[key[0]]]}
    undo_id = revision_log.begin_change(
        connection, project.id, actor.user_id, ChangeKind.UNDO, details=details, undoes_id=change_id
    )
    revision_log.record_replaced_states(connection, undo_id, [revision.sentence_id for revision in plan.new_revisions])
    revision_log.withdraw_annotations(connection, [target.id for target, _ in plan.annotations])
    undone_ids = [sentence_id for sentence_id, keys in plan.pending_keys.items() if not keys]
    for undone_change_id, sentence_ids in (plan.superseded | {change_id: undone_ids}).items():
        revision_log.mark_undone(connection, undone_change_id, sentence_ids, undo_id)
    revision_log.accept_revisions(connection, plan.restored_ids)
    new_revisions = assign_versions(connection, plan.new_revisions)
    revision_log.insert_revisions(
        connection, project.id, project.guideline_version, undo_id, new_revisions, replaces_accepted=False
    )
    apply_review_actions(connection, {target.id: Correct(annotation) for target, annotation in plan.annotations}, actor)


class BulkEditSummary(NamedTuple):
    id: int
    user: str
    created_at: datetime
    details: dict[str, Any]
    undone: bool
    skipped_count: int  # by its latest undo


def list_bulk_edits(context: ProjectContext, page: int = 1) -> tuple[list[BulkEditSummary], int]:
    """Return one page of bulk edits, newest first, and their total count."""
    context.require_role(Role.REVIEWER)
    with context.read() as connection:
        rows, total = correction_queries.list_bulk_edits(
            connection, context.project.id, PAGE_SIZE, (page - 1) * PAGE_SIZE
        )
    return [
        BulkEditSummary(*row[:-1], _is_final(undo), undo["left"])
        if (undo := row.undo_details)
        else BulkEditSummary(*row[:-1], undone=False, skipped_count=0)
        for row in rows
    ], total
