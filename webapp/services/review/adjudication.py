"""Adjudication of the sentences on which annotators disagree."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched

from webapp.db.database import Connection
from webapp.db.queries import review as review_queries
from webapp.db.queries import revision_log
from webapp.db.queries.accounts import get_user_names
from webapp.db.queries.revision_log import NewRevision
from webapp.db.queries.sentences import apply_review_actions, get_adjacent_sentences, load_sentence_state
from webapp.domain.annotations import Annotation
from webapp.domain.review import AcceptFirstAnnotation, Actor, Adjudicate, get_current_revisions
from webapp.domain.sentences import SentenceState
from webapp.domain.spans import Range
from webapp.domain.states import ChangeKind, ReviewState, Role, SentenceStatus
from webapp.errors import ConflictError, InvalidError
from webapp.services.annotation import edits
from webapp.services.annotation.edits import AnnotationEdit
from webapp.services.projects.context import ProjectContext
from webapp.services.review.revision_copies import assign_versions, copy_revision
from webapp.text.span_alignment import AlignedSegment, SpanAlignment, align_spans, join_notes, split_aligned_segments

_ACCEPT_BATCH_SIZE = 200  # sentences per write transaction, so that concurrent saves do not wait


@dataclass(frozen=True, slots=True)
class AnnotatorVersion:
    user_id: int
    annotator: str
    annotation: Annotation


@dataclass(frozen=True, slots=True)
class Dispute:
    id: int
    text: str
    document: str
    previous_text: str
    next_text: str
    versions: list[AnnotatorVersion]
    alignment: SpanAlignment
    latest_revision_id: int  # a decision passes it back, so that a stale decision is refused
    resolution: Annotation | None  # an earlier adjudication, which a new one replaces

    @property
    def segments(self) -> list[list[AlignedSegment]]:
        return split_aligned_segments(self.text, [version.annotation.spans for version in self.versions])


def find_next_dispute(context: ProjectContext, after_id: int = 0) -> int | None:
    """Return the id of the first disputed sentence after `after_id` in corpus order, wrapping around at the end."""
    context.require_role(Role.REVIEWER)
    with context.read() as connection:
        return review_queries.find_next_dispute(connection, context.project.id, after_id)


def get_dispute(context: ProjectContext, sentence_id: int) -> Dispute:
    context.require_role(Role.REVIEWER)
    with context.read() as connection:
        state = load_sentence_state(connection, context.project.id, sentence_id, context.user.id)
        return _build_dispute(connection, state)


def _build_dispute(connection: Connection, state: SentenceState) -> Dispute:
    sentence, accepted = state.sentence, state.accepted
    resolution = accepted.annotation if accepted and accepted.how == ChangeKind.ADJUDICATED else None
    # This also hides a first annotation from a reviewer who may yet be the second annotator.
    if sentence.review != ReviewState.DISPUTED and not resolution:
        raise ConflictError("This sentence is not in dispute. Someone may have settled it just now.")
    revisions = list(state.revisions)
    while resolution and revisions and revisions[-1].how == ChangeKind.ADJUDICATED:
        revisions.pop()
    current = get_current_revisions(revisions)
    non_blank = [row for row in current if row.status != SentenceStatus.TODO or row.spans or row.flagged]
    user_names = get_user_names(connection)
    versions = [AnnotatorVersion(row.user_id, user_names[row.user_id], row.annotation) for row in non_blank or current]
    previous_text, next_text = (row.text if row else "" for row in get_adjacent_sentences(connection, sentence))
    return Dispute(
        sentence.id,
        sentence.text,
        sentence.document,
        previous_text,
        next_text,
        versions,
        align_spans([version.annotation.spans for version in versions]),
        state.revisions[-1].id,
        resolution,
    )


def preview_decision(
    context: ProjectContext, sentence_id: int, choices: Sequence[int | None], latest_revision_id: int | None = None
) -> tuple[int, Annotation]:
    """Return the latest revision id and the merged versions, and write nothing. An omitted choice keeps no spans."""
    context.require_role(Role.REVIEWER)
    with context.read() as connection:
        state = load_sentence_state(connection, context.project.id, sentence_id, context.user.id)
        if latest_revision_id is not None:
            check_latest_revision(state, latest_revision_id)
        dispute = _build_dispute(connection, state)
    choices = [*choices, *[None] * (len(dispute.alignment.differences) - len(choices))]
    merged = _merge_annotations(dispute, choices, SentenceStatus.PARTIAL, context.project.types)
    return dispute.latest_revision_id, merged


def resolve_dispute(
    context: ProjectContext,
    sentence_id: int,
    latest_revision_id: int,
    choices: Sequence[int | None],
    status: SentenceStatus = SentenceStatus.DONE,
) -> None:
    """Accept the merged versions. `choices` has a version index for each difference, or None for no spans."""
    context.require_role(Role.REVIEWER)
    project, user_id = context.project, context.user.id
    with context.write() as connection:
        state = load_sentence_state(connection, project.id, sentence_id, user_id)
        check_latest_revision(state, latest_revision_id)
        dispute = _build_dispute(connection, state)
        merged = _merge_annotations(dispute, choices, status, project.types)
        change_id = revision_log.begin_change(connection, project.id, user_id, ChangeKind.ADJUDICATED)
        revision = NewRevision(sentence_id, dispute.text, user_id, state.version + 1, ChangeKind.ADJUDICATED, merged)
        revision_log.record_replaced_states(connection, change_id, [sentence_id])
        revision_log.insert_revisions(connection, project.id, project.guideline_version, change_id, [revision])
        action = Adjudicate(merged, replaces_decision=dispute.resolution is not None)
        apply_review_actions(connection, {sentence_id: action}, Actor(user_id, context.role))


def check_latest_revision(state: SentenceState, latest_revision_id: int) -> None:
    if not state.revisions or state.revisions[-1].id != latest_revision_id:
        raise ConflictError("Someone changed this sentence since you opened it. Nothing was saved: look at it again.")


def _merge_annotations(
    dispute: Dispute, choices: Sequence[int | None], status: SentenceStatus, entity_types: Sequence[str]
) -> Annotation:
    valid_choices = (None, *range(len(dispute.versions)))
    if len(choices) != len(dispute.alignment.differences) or any(choice not in valid_choices for choice in choices):
        raise InvalidError("Choose a version for each difference.")
    annotations = [version.annotation for version in dispute.versions]
    abbreviations: list[Range] = []
    for start, end in sorted({offsets for annotation in annotations for offsets in annotation.abbreviations}):
        if not abbreviations or abbreviations[-1][1] <= start:
            abbreviations.append((start, end))
    note = join_notes([annotation.note for annotation in annotations])
    merged = Annotation(status, dispute.alignment.merge(choices), None, abbreviations, note)
    # The most chosen version has the fewest word boundaries that come from rejected spans.
    ranking = sorted(range(len(annotations)), key=choices.count, reverse=True)
    words = next((words for index in ranking if (words := annotations[index].words)), [(0, len(dispute.text))])
    return edits.apply_edit(AnnotationEdit(0, status=status), dispute.text, merged, words, entity_types)


def accept_first_annotations(context: ProjectContext) -> int:
    """Accept the first annotation of each sentence that awaits a second annotator. Return the sentence count."""
    context.require_role(Role.OWNER)
    project, actor, total = context.project, Actor(context.user.id, context.role), 0
    with context.read() as connection:
        sentence_ids = review_queries.list_ids_awaiting_second_annotator(connection, project.id)
    for batch in batched(sentence_ids, _ACCEPT_BATCH_SIZE, strict=False):
        with context.write() as connection:
            first_annotations = review_queries.load_first_annotations(connection, batch)
            revisions = assign_versions(connection, [copy_revision(*annotation) for annotation in first_annotations])
            actions = {revision.sentence_id: AcceptFirstAnnotation(revision.annotation) for revision in revisions}
            change_id = revision_log.begin_change(
                connection, project.id, actor.user_id, ChangeKind.FIRST_ANNOTATION_ACCEPTED
            )
            revision_log.record_replaced_states(connection, change_id, actions)
            revision_log.insert_revisions(connection, project.id, project.guideline_version, change_id, revisions)
            total += len(apply_review_actions(connection, actions, actor))
    return total
