"""The review state machine: which annotation of a sentence is accepted, and who must look at it next.

`resolve_review_transition` is the only source of transitions, and `db.queries.sentences.write_review_transitions`
their only writer. An undo restores a logged state. With a single annotator, every save is accepted and the state stays
`NONE`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from webapp.domain.annotations import Annotation
from webapp.domain.sentences import ReplacedState, RevisionRow, SentenceReview, find_accepted_revision
from webapp.domain.states import ROLES, ChangeKind, ReviewState, Role, SentenceStatus

FINISHED_STATUSES = (SentenceStatus.DONE, SentenceStatus.EXCLUDED)
# In these states a user has finished the sentence, but it does not count as done.
UNRESOLVED_REVIEW_STATES = (ReviewState.AWAITING_SECOND_ANNOTATOR, ReviewState.DISPUTED, ReviewState.RETURNED)


class Actor(NamedTuple):
    user_id: int
    role: Role

    def has_role(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


class ReviewTransition(NamedTuple):
    target: SentenceReview
    # The action's annotation is stored as the actor's own version, and the sentence has no accepted annotation.
    is_held: bool = False


@dataclass(frozen=True, slots=True)
class Save:
    """A save from the editor, or the restoration of an earlier revision."""

    annotation: Annotation
    revisions: Sequence[RevisionRow] = ()  # of all users, oldest first
    saw_accepted: bool = True  # the client confirmed which revision it displayed
    needs_two_annotators: bool = False  # the sentence is in the project's double-annotation fraction
    has_done_duplicate: bool = False


@dataclass(frozen=True, slots=True)
class Adjudicate:
    annotation: Annotation
    replaces_decision: bool = False  # the accepted revision is an earlier adjudication


@dataclass(frozen=True, slots=True)
class Approve:
    pass


@dataclass(frozen=True, slots=True)
class Return:
    user_id: int | None  # None lets any annotator take the sentence
    comment: str


@dataclass(frozen=True, slots=True)
class Requeue:
    comment: str
    has_first_annotator: bool = True  # the first annotator of a sentence that awaits a second is still a member


@dataclass(frozen=True, slots=True)
class CancelRequeue:
    previous: SentenceReview = field(default_factory=SentenceReview)  # the state that the requeue replaced


@dataclass(frozen=True, slots=True)
class AcceptFirstAnnotation:
    annotation: Annotation


@dataclass(frozen=True, slots=True)
class Correct:
    """A correction, a bulk edit, or the undo of either in a sentence that has changed since."""

    annotation: Annotation


@dataclass(frozen=True, slots=True)
class SplitOrJoin:
    """The creation of one sentence by a split or a join."""

    parents: tuple[SentenceReview, ...]


@dataclass(frozen=True, slots=True)
class RemoveAssignee:
    """The user to whom the sentence was returned leaves the project."""

    has_accepted_revision: bool


type ReviewAction = (
    Save
    | Adjudicate
    | Approve
    | Return
    | Requeue
    | CancelRequeue
    | AcceptFirstAnnotation
    | Correct
    | SplitOrJoin
    | RemoveAssignee
)
_REQUIRED_ROLES: dict[type, Role] = {
    Adjudicate: Role.REVIEWER,
    Approve: Role.REVIEWER,
    Return: Role.REVIEWER,
    Correct: Role.REVIEWER,
    Requeue: Role.OWNER,
    CancelRequeue: Role.OWNER,
    AcceptFirstAnnotation: Role.OWNER,
}
_MERGE_PRIORITY = (*UNRESOLVED_REVIEW_STATES, ReviewState.REQUEUED, ReviewState.NONE, ReviewState.APPROVED)


def resolve_review_transition(state: SentenceReview, action: ReviewAction, actor: Actor) -> ReviewTransition | None:
    """Return the transition that `action` causes, or None if `state` or the role of `actor` does not allow it."""
    if isinstance(action, Save):
        return resolve_save(state, action, actor)
    if not actor.has_role(_REQUIRED_ROLES.get(type(action), Role.ANNOTATOR)):
        return None
    target = _resolve_target(state, action)
    return None if target is None else ReviewTransition(target)


def _resolve_target(state: SentenceReview, action: ReviewAction) -> SentenceReview | None:
    is_disputed = state.review == ReviewState.DISPUTED
    is_unreviewed = state.review == ReviewState.NONE and state.own_status == SentenceStatus.DONE
    match action:
        case Adjudicate(annotation, replaces_decision) if is_disputed or replaces_decision:
            review = ReviewState.APPROVED if annotation.status == SentenceStatus.DONE else ReviewState.NONE
            return _accept_annotation(SentenceReview(review), annotation)
        case Approve() if is_unreviewed:
            return state._replace(review=ReviewState.APPROVED, review_user_id=None, comment="")
        case Return(user_id, comment) if is_disputed or is_unreviewed:
            review = ReviewState.RETURNED if user_id else ReviewState.REQUEUED
            return SentenceReview(review, user_id, comment, SentenceStatus.PARTIAL)
        case Requeue(comment) if state.review in (ReviewState.NONE, ReviewState.APPROVED):
            return state._replace(review=ReviewState.REQUEUED, comment=comment)
        case Requeue(comment, has_first_annotator) if state.review == ReviewState.AWAITING_SECOND_ANNOTATOR:
            if has_first_annotator:
                return state._replace(review=ReviewState.RETURNED, comment=comment)
            return state._replace(review=ReviewState.REQUEUED, review_user_id=None, comment=comment)
        case CancelRequeue(previous) if state.review == ReviewState.REQUEUED or (
            state.review == ReviewState.RETURNED and previous.review == ReviewState.AWAITING_SECOND_ANNOTATOR
        ):
            return state._replace(
                review=previous.review, review_user_id=previous.review_user_id, comment=previous.comment
            )
        case AcceptFirstAnnotation(annotation) if state.review == ReviewState.AWAITING_SECOND_ANNOTATOR:
            return _accept_annotation(SentenceReview(), annotation)
        case Correct(annotation):
            return _accept_annotation(state, annotation)
        case SplitOrJoin(parents):
            return _merge_states(parents)
        case RemoveAssignee(has_accepted_revision) if state.review == ReviewState.RETURNED:
            review = ReviewState.REQUEUED if has_accepted_revision else ReviewState.DISPUTED
            return state._replace(review=review, review_user_id=None)
    return None


def _merge_states(parents: Sequence[SentenceReview]) -> SentenceReview:
    """Return the state of the text that `parents` covered: pending review work survives, and an approval needs all."""
    merged = min(parents, key=lambda parent: _MERGE_PRIORITY.index(parent.review))
    statuses = {parent.own_status for parent in parents}
    return merged._replace(
        comment="\n".join(dict.fromkeys(parent.comment for parent in parents if parent.comment)),
        own_status=statuses.pop() if len(statuses) == 1 else SentenceStatus.PARTIAL,
        flagged=any(parent.flagged for parent in parents),
    )


def _accept_annotation(state: SentenceReview, annotation: Annotation) -> SentenceReview:
    return state._replace(own_status=annotation.status, flagged=annotation.flagged)


def resolve_save(state: SentenceReview, save: Save, actor: Actor) -> ReviewTransition:
    """Return the transition of a save, which every state allows.

    A save never replaces another user's finished annotation that `actor` has not seen: a difference is disputed.
    """
    annotation, accepted = save.annotation, find_accepted_revision(save.revisions)
    is_finished, is_returned = annotation.status in FINISHED_STATUSES, state.review == ReviewState.RETURNED
    is_assignee = is_returned and state.review_user_id == actor.user_id
    is_reviewer = actor.has_role(Role.REVIEWER)
    accept = ReviewTransition(_accept_annotation(SentenceReview(), annotation))
    stay_returned = state._replace(own_status=SentenceStatus.PARTIAL, flagged=annotation.flagged)

    if accepted and is_assignee:
        return accept if is_finished else ReviewTransition(stay_returned)
    if accepted and accepted.status == SentenceStatus.DONE:
        if annotations_agree(annotation, accepted.annotation):
            if state.review == ReviewState.APPROVED:
                return ReviewTransition(_accept_annotation(state._replace(comment=""), annotation))
            return ReviewTransition(stay_returned) if is_returned and not is_reviewer else accept
        finished = list_finished_revisions(save.revisions)
        reopens_own_blind_work = (
            not is_finished and accepted.user_id == actor.user_id and any(row.held for row in finished)
        )
        overrules = save.saw_accepted and is_reviewer and not reopens_own_blind_work
        # A restored import may repeat another user's finished work, which it must not expose.
        is_import = accepted.how == ChangeKind.IMPORTED and not finished
        if overrules or is_import or state.review == ReviewState.REQUEUED:
            return accept

    competing = [
        revision
        for revision in get_current_revisions(save.revisions)
        if revision.user_id != actor.user_id and _is_competing_revision(revision, save.revisions, state)
    ]
    if is_finished and competing and all(_subsumes(annotation, revision.annotation) for revision in competing):
        return accept
    if is_returned and not accepted and not (is_assignee and is_finished):
        return ReviewTransition(stay_returned._replace(flagged=False), is_held=True)
    if competing:
        first, *others = competing
        is_draft = not (is_finished or annotation.flagged)
        if is_draft and not others and first.held and first.status == SentenceStatus.DONE:
            return _await_second_annotator(first.user_id)
        return _open_dispute(annotation)

    is_blind = save.needs_two_annotators or state.review == ReviewState.AWAITING_SECOND_ANNOTATOR
    is_plain_exclusion = annotation.status == SentenceStatus.EXCLUDED and not annotation.spans
    if not is_blind or is_begun(accepted) or save.has_done_duplicate or is_plain_exclusion:
        return accept
    if annotation.status == SentenceStatus.DONE:
        return _await_second_annotator(actor.user_id)
    if annotation.flagged or is_finished:
        return _open_dispute(annotation)  # only the adjudication page shows a reviewer a held revision
    return ReviewTransition(SentenceReview(), is_held=True)


def is_begun(accepted: RevisionRow | None) -> bool:
    """Return whether an annotation is visible to all, so that the sentence cannot be annotated blind."""
    return accepted is not None and (accepted.status == SentenceStatus.DONE or bool(accepted.spans))


def may_reopen(state: SentenceReview, revisions: Sequence[RevisionRow], actor: Actor) -> bool:
    """Return whether `actor` may make the accepted annotation unfinished, without a dispute or a lost approval."""
    if actor.has_role(Role.REVIEWER):
        return True
    draft = Save(Annotation(SentenceStatus.PARTIAL), revisions)
    return state.review != ReviewState.APPROVED and not resolve_save(state, draft, actor).is_held


def get_restored_kind(restored: RevisionRow, actor: Actor) -> ChangeKind:
    """Return the kind of a copy of `restored`. It is the same, but only a reviewer's copy is a decision."""
    is_decision = restored.how == ChangeKind.ADJUDICATED
    return ChangeKind.TYPED if is_decision and not actor.has_role(Role.REVIEWER) else restored.how


def infer_state(revisions: Sequence[RevisionRow]) -> ReplacedState:
    """Return the state that the last of `revisions` left, but for approvals, returns and requeues."""
    if not revisions:
        return ReplacedState(None, SentenceReview())
    *earlier, last = (revision._replace(accepted=False) for revision in revisions)
    if not last.held:
        is_approved = last.how == ChangeKind.ADJUDICATED and last.status == SentenceStatus.DONE
        review = ReviewState.APPROVED if is_approved else ReviewState.NONE
        return ReplacedState(last.id, _accept_annotation(SentenceReview(review), last.annotation))
    save = Save(last.annotation, earlier, needs_two_annotators=True)
    transition = resolve_save(SentenceReview(), save, Actor(last.user_id, Role.ANNOTATOR))
    return ReplacedState(None, (transition if transition.is_held else _open_dispute(last.annotation)).target)


def _await_second_annotator(first_user_id: int) -> ReviewTransition:
    # Never flagged: the flag would reveal the first annotator's doubt to the second.
    target = SentenceReview(ReviewState.AWAITING_SECOND_ANNOTATOR, first_user_id, own_status=SentenceStatus.PARTIAL)
    return ReviewTransition(target, is_held=True)


def _open_dispute(annotation: Annotation) -> ReviewTransition:
    target = SentenceReview(ReviewState.DISPUTED, own_status=SentenceStatus.PARTIAL, flagged=annotation.flagged)
    return ReviewTransition(target, is_held=True)


def annotations_agree(first: Annotation, second: Annotation) -> bool:
    """Compare the statuses and, unless both are excluded, the offsets and types of the spans."""
    same_spans = {span.without_details() for span in first.spans} == {span.without_details() for span in second.spans}
    return first.status == second.status and (same_spans or first.status == SentenceStatus.EXCLUDED)


def _subsumes(annotation: Annotation, other: Annotation) -> bool:
    """Return whether accepting `annotation` keeps every span, span detail, flag and note of `other`."""
    detailed_spans = {span for span in other.spans if span != span.without_details()}
    return (
        annotations_agree(annotation, other)
        and other.flagged <= annotation.flagged
        and other.note in annotation.note
        and detailed_spans <= set(annotation.spans)
    )


def get_current_revisions(revisions: Sequence[RevisionRow]) -> list[RevisionRow]:
    """Return each user's latest revision, oldest first, except those that a later accepted revision overruled."""
    latest = sorted({revision.user_id: revision for revision in revisions}.values(), key=lambda revision: revision.id)
    resolved = _find_last_resolved(revisions)
    if resolved is None:
        return latest

    def agrees_with_resolved(revision: RevisionRow) -> bool:
        is_adjudicated = resolved.how == ChangeKind.ADJUDICATED
        is_annotators = revision.held or revision.how != ChangeKind.IMPORTED
        return is_annotators and not is_adjudicated and annotations_agree(revision.annotation, resolved.annotation)

    return [revision for revision in latest if revision.id >= resolved.id or agrees_with_resolved(revision)]


def list_finished_revisions(revisions: Sequence[RevisionRow]) -> list[RevisionRow]:
    """Return the current revisions that are done, except imports."""
    return [
        revision
        for revision in get_current_revisions(revisions)
        if revision.status == SentenceStatus.DONE and (revision.held or revision.how != ChangeKind.IMPORTED)
    ]


def _find_last_resolved(revisions: Sequence[RevisionRow]) -> RevisionRow | None:
    """Return the last revision that was accepted as done or was adjudicated."""
    for revision in revisions[::-1]:
        if not revision.held and (revision.status == SentenceStatus.DONE or revision.how == ChangeKind.ADJUDICATED):
            return revision
    return None


def _is_competing_revision(revision: RevisionRow, revisions: Sequence[RevisionRow], state: SentenceReview) -> bool:
    """Return whether another user's save must be compared with `revision`."""
    if revision.held and (revision.status in FINISHED_STATUSES or revision.flagged):
        return True
    resolved = _find_last_resolved(revisions)
    # An earlier one is current only if `resolved` repeats it. Repeating a user's work does not make it one's own.
    if resolved and not revision.held and revision.id <= resolved.id:
        return find_accepted_revision(revisions) in (None, resolved)
    # An unfinished held revision competes only if it reopened a finished annotation.
    return revision.held and resolved is not None and state.review == ReviewState.DISPUTED
