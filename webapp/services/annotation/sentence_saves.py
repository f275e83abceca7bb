"""Saving a sentence's annotation."""

from dataclasses import dataclass, replace

from webapp.db.database import Connection
from webapp.db.queries import queue as queue_queries
from webapp.db.queries import revision_log
from webapp.db.queries.accounts import get_user_names
from webapp.db.queries.revision_log import NewRevision
from webapp.db.queries.sentences import (
    DoneDuplicate,
    find_done_duplicate,
    load_sentence_state,
    write_review_transitions,
)
from webapp.domain.annotations import Annotation, get_credited_name, parse_ranges
from webapp.domain.review import (
    FINISHED_STATUSES,
    Actor,
    Adjudicate,
    ReviewTransition,
    Save,
    get_restored_kind,
    resolve_review_transition,
    resolve_save,
)
from webapp.domain.sentences import RevisionRow, SentenceState
from webapp.domain.spans import Suggestion
from webapp.domain.states import ChangeKind, QueueOrder, QueueSource, Role, SentenceStatus
from webapp.errors import ConflictError, InvalidError
from webapp.services.annotation import edits, leases, query_strategy, queue, review_states, sentence_views
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.annotation.queue import QueueRequest
from webapp.services.annotation.sentence_views import SentenceView
from webapp.services.models import model_manager
from webapp.services.projects.context import ProjectContext


@dataclass(frozen=True, slots=True)
class SaveResult:
    version: int  # of the user's annotation of the saved sentence
    change_id: int
    next: SentenceView | None = None


def save_annotation(context: ProjectContext, sentence_id: int, edit: AnnotationEdit) -> int:
    """Commit `edit` to disk, and return the user's new version of the sentence."""
    return save_and_get_next(context, sentence_id, edit, None).version


def save_and_get_next(
    context: ProjectContext, sentence_id: int, edit: AnnotationEdit, request: QueueRequest | None
) -> SaveResult:
    """Commit `edit` to disk and, given a `request`, lease and open the next sentence.

    Validation and the model run outside the write transaction, so other users' saves do not wait for them. The model
    learns the save after the commit and before it pre-annotates the next sentence.
    """
    _check_edit_options(context, edit)
    with context.read() as connection:
        state = load_sentence_state(connection, context.project.id, sentence_id, context.user.id)
        duplicate = sentence_views.find_reusable_duplicate(connection, state)
        revision = _build_revision(connection, context, state, duplicate, edit)
        selected_id = None
        if request and request.order == QueueOrder.ACTIVE:
            queue_filter = request.to_filter(context)
            selected_id = query_strategy.select_next_sentence(context, queue_filter, connection, saving_id=sentence_id)

    with context.write() as connection:
        skips = request is not None and edit.status not in FINISHED_STATUSES  # or it would be served again
        change_id, is_released = _write_save(connection, context, revision, edit, state.based_on, skips=skips)
        next_id = None
        if request:
            if not (is_released or (next_id := queue.reuse_lease(connection, context, request))):
                queue_queries.delete_lease(connection, context.project.id, context.user.id)
            next_id = next_id or queue.acquire_lease(connection, context, request, selected_id)
        source = sentence_views.load_view_source(connection, context, next_id) if next_id else None

    next_view = sentence_views.build_sentence_view(context, source) if source else None
    model_manager.schedule_background_work(context)
    return SaveResult(revision.version, change_id, next_view)


def _check_edit_options(context: ProjectContext, edit: AnnotationEdit) -> None:
    if (edit.guideline_version or 0) > context.project.guideline_version:
        raise InvalidError(
            "The guidelines have no version %(version)s. The latest is %(latest)s.",
            version=edit.guideline_version,
            latest=context.project.guideline_version,
        )
    if edit.adjudicates is not None:
        context.require_role(Role.REVIEWER)
        if edit.status not in FINISHED_STATUSES:
            raise InvalidError("To settle a dispute, accept or exclude the sentence. Nothing was saved.")


def _build_revision(
    connection: Connection,
    context: ProjectContext,
    state: SentenceState,
    duplicate: DoneDuplicate | None,
    edit: AnnotationEdit,
) -> NewRevision:
    """Validate `edit`, and derive the provenance of its revision."""
    sentence, previous = state.sentence, state.annotation
    is_decision = edit.adjudicates is not None
    is_first_pass = state.own_revision is None and previous.status != SentenceStatus.DONE and not is_decision
    words, shown = previous.words or parse_ranges(sentence.words) or [], edit.shown
    if not (words or edit.words) or (is_first_pass and shown is None):
        # An API client may omit what the editor sends.
        log = model_manager.read_log_tail(connection, context)
        pre_annotation = sentence_views.build_pre_annotation(context, state, duplicate, log)
        words, shown = pre_annotation.words, pre_annotation.suggestions if shown is None else shown
    annotation = edits.apply_edit(edit, sentence.text, previous, words, context.project.types)
    if duplicate and is_first_pass:
        # A suggestion has no span details, so a confirmed span takes them from the duplicate.
        detailed_spans = {span.without_details(): span for span in duplicate.annotation.spans}
        annotation = replace(annotation, spans=[detailed_spans.get(span, span) for span in annotation.spans])
    is_unassisted = sentence_views.is_unassisted(context, sentence) and not (duplicate or is_decision)
    is_assisted = is_first_pass and not is_unassisted
    is_unchanged = is_assisted and _matches_suggestions(annotation, shown or [])
    change_kind = ChangeKind.ACCEPTED if is_unchanged else ChangeKind.TYPED
    return NewRevision(
        sentence.id,
        sentence.text,
        context.user.id,
        edit.version + 1,
        ChangeKind.ADJUDICATED if is_decision else change_kind,
        annotation,
        shown=shown if is_assisted else None,
        unassisted=is_unassisted,
        seconds=edit.seconds,
        request_id=edit.request_id,
        guideline_version=edit.guideline_version,
    )


def _matches_suggestions(annotation: Annotation, shown: list[Suggestion]) -> bool:
    spans = {span.without_details() for span in annotation.spans}
    return spans == {suggestion.without_details() for suggestion in shown}


def _write_save(
    connection: Connection,
    context: ProjectContext,
    revision: NewRevision,
    edit: AnnotationEdit,
    validated_on: int,
    *,
    skips: bool,
) -> tuple[int, bool]:
    """Append `revision` unless it is a retry. Return the id of its change, and whether it released the user's lease.

    `validated_on` is the id of the revision that was visible when `revision` was built. With `skips`, the sentence
    moves to the end of the user's queue.
    """
    project_id, user_id, sentence_id = context.project.id, context.user.id, revision.sentence_id
    state = load_sentence_state(connection, project_id, sentence_id, user_id)
    if stored := _find_stored_revision(state, revision):
        return stored.change_id, False
    check_version(state, edit.version, validated_on if edit.based_on is None else edit.based_on)
    if edit.adjudicates is None:
        transition = _resolve_save(connection, context, state, revision, saw_accepted=edit.based_on is not None)
    else:
        transition = _resolve_adjudication(context, state, revision, edit.adjudicates)
    lease = queue_queries.release_lease(connection, project_id, user_id, sentence_id)
    details = leases.serialize_lease(lease)
    if skips:
        skipped_at = queue_queries.record_skip(connection, sentence_id, user_id)
        details["skip"] = skipped_at and skipped_at.isoformat()
    if lease and lease.source != QueueSource.OPENED:
        revision = replace(revision, served=lease.source)
    change_id = revision_log.begin_change(connection, project_id, user_id, revision.how, details=details or None)
    _append_revision(connection, context, change_id, state, revision, transition)
    return change_id, lease is not None


def _find_stored_revision(state: SentenceState, revision: NewRevision) -> RevisionRow | None:
    """Return `revision` if it is already stored, which makes a save idempotent when its response was lost."""
    for stored in state.revisions:
        if (stored.user_id, stored.version) == (revision.user_id, revision.version):
            if stored is state.visible_revision:
                return stored if stored.annotation == revision.annotation else None
            return stored if revision.request_id is not None and revision.request_id == stored.request_id else None
    return None


def check_version(state: SentenceState, version: int, based_on: int | None = None) -> None:
    """Raise ConflictError unless `version` is the user's latest, and `based_on`, if given, is the visible revision."""
    if version != state.version or based_on not in (None, state.based_on):
        raise ConflictError(
            "This sentence was changed in another tab, or by someone else, since it was opened. Nothing was saved."
        )


def _resolve_save(
    connection: Connection, context: ProjectContext, state: SentenceState, revision: NewRevision, *, saw_accepted: bool
) -> ReviewTransition:
    needs_two_annotators = review_states.needs_two_annotators(context, state.sentence)
    has_done_duplicate = needs_two_annotators and find_done_duplicate(connection, state.sentence) is not None
    save = Save(revision.annotation, state.revisions, saw_accepted, needs_two_annotators, has_done_duplicate)
    return resolve_save(state.sentence.review_columns, save, Actor(context.user.id, context.role))


def _resolve_adjudication(
    context: ProjectContext, state: SentenceState, revision: NewRevision, latest_revision_id: int
) -> ReviewTransition:
    replaces_decision = state.accepted is not None and state.accepted.how == ChangeKind.ADJUDICATED
    action = Adjudicate(revision.annotation, replaces_decision)
    transition = resolve_review_transition(state.sentence.review_columns, action, Actor(context.user.id, context.role))
    if transition is None:
        raise ConflictError("This sentence is not in dispute. Someone may have settled it just now.")
    if state.revisions[-1].id != latest_revision_id:
        raise ConflictError("Someone changed this sentence since you opened it. Nothing was saved: look at it again.")
    return transition


def _append_revision(
    connection: Connection,
    context: ProjectContext,
    change_id: int,
    state: SentenceState,
    revision: NewRevision,
    transition: ReviewTransition,
) -> None:
    """Append `revision`, accepted or held as `transition` says, and log the state that it replaces."""
    revision_log.record_replaced_states(connection, change_id, [revision.sentence_id])
    revision_log.insert_revisions(
        connection,
        context.project.id,
        context.project.guideline_version,
        change_id,
        [replace(revision, accepted=not transition.is_held, replaces_id=state.based_on)],
        replaces_accepted=state.accepted is not None,
    )
    write_review_transitions(connection, {revision.sentence_id: transition})


def restore_revision(
    context: ProjectContext, sentence_id: int, restored: RevisionRow, version: int, based_on: int
) -> int:
    """Save a copy of `restored` that keeps its annotator, provenance and guideline version. Return the change id.

    The review state machine treats it as any other save by the user.
    """
    project_id, user_id, annotation = context.project.id, context.user.id, restored.annotation
    edits.check_types(annotation.spans, context.project.types, annotation.status)
    with context.write() as connection:
        state = load_sentence_state(connection, project_id, sentence_id, user_id)
        check_version(state, version, based_on)
        annotator = get_credited_name(restored.credit, restored.how, get_user_names(connection)[restored.user_id])
        revision = NewRevision(
            sentence_id,
            state.sentence.text,
            user_id,
            version + 1,
            get_restored_kind(restored, Actor(user_id, context.role)),
            annotation,
            credit="" if annotator == context.user.name and restored.how != ChangeKind.IMPORTED else annotator,
            guideline_version=restored.guideline_version,
        )
        transition = _resolve_save(connection, context, state, revision, saw_accepted=True)
        change_id = revision_log.begin_change(connection, project_id, user_id, ChangeKind.REVISION_RESTORED)
        _append_revision(connection, context, change_id, state, revision, transition)
    model_manager.schedule_background_work(context)
    return change_id
