"""A sentence's revisions with their diffs, and restoring an earlier revision."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from webapp.db.database import Connection
from webapp.db.queries import review as review_queries
from webapp.db.queries import revision_log
from webapp.db.queries.accounts import get_user_names
from webapp.db.queries.review import LoggedRevision
from webapp.db.queries.sentences import load_sentence, load_sentence_state
from webapp.domain.annotations import NO_ANNOTATOR, Annotation
from webapp.domain.sentences import RevisionRow, SentenceRow, SentenceState
from webapp.domain.spans import Span, collect_boundaries
from webapp.domain.states import ChangeKind, ReviewState, Role, SentenceStatus
from webapp.errors import NotFoundError
from webapp.services.annotation import review_states, sentence_saves
from webapp.services.projects.context import ProjectContext
from webapp.services.review.corrections import diff_spans

MAX_ANCESTORS = 20
# The revision of such a change keeps the provenance of another, so the history shows the change's own kind and user.
_COPYING_KINDS = (ChangeKind.REVISION_RESTORED, ChangeKind.UNDO)


@dataclass(frozen=True, slots=True)
class HistoryEntry:
    id: int  # of the revision
    user: str
    credit: str
    created_at: datetime
    change_kind: ChangeKind
    held: bool
    is_undone: bool
    guideline_version: int
    annotation: Annotation
    base: Annotation  # of the diff: the last revision that stood then, and was accepted or is by the same user

    @property
    def span_changes(self) -> list[tuple[tuple[Span, ...], tuple[Span, ...]]]:
        return diff_spans(self.base.spans, self.annotation.spans)

    @property
    def is_resegmented(self) -> bool:
        """Whether a word boundary other than an entity boundary changed."""
        old, new = self.base, self.annotation
        changed = collect_boundaries(old.words or ()) ^ collect_boundaries(new.words or ())
        return bool(old.words and new.words and changed - collect_boundaries(old.spans, new.spans))


@dataclass(frozen=True, slots=True)
class SentenceHistory:
    state: SentenceState
    revisions: list[HistoryEntry]  # newest first
    ancestors: list[
        tuple[str, list[HistoryEntry]]
    ]  # the text and revisions of each sentence it was split or joined from


def find_successor(context: ProjectContext, sentence_id: int) -> SentenceRow:
    """Return the sentence or, if a split or a join retired it, the sentence that contains its start."""
    with context.read() as connection:
        sentence = load_sentence(connection, context.project.id, sentence_id)
        if not sentence.retired_by:
            return sentence
        successor_id = review_queries.get_sentence_id_at(connection, sentence.document_id, sentence.start)
        return load_sentence(connection, context.project.id, successor_id)


def get_sentence_history(context: ProjectContext, sentence_id: int) -> SentenceHistory:
    with context.read() as connection:
        state = load_sentence_state(connection, context.project.id, sentence_id, context.user.id)
        is_visible, user_names = _make_visibility_check(context, state), get_user_names(connection)

        def load_entries(entry_sentence_id: int) -> list[HistoryEntry]:
            rows = review_queries.list_revisions(connection, entry_sentence_id)
            return _build_entries([row for row in rows if is_visible(row.revision)], user_names)

        ancestors = [(row.text, load_entries(row.id)) for row in _load_ancestors(connection, state.sentence)]
        return SentenceHistory(state, load_entries(sentence_id), ancestors)


def _make_visibility_check(context: ProjectContext, state: SentenceState) -> Callable[[RevisionRow], bool]:
    """Return a function that tells whether the user may see a revision of the sentence or of an ancestor."""
    # A reviewer may be the second annotator, so other users' held revisions stay hidden during blind annotation.
    is_unblinded = state.sentence.review == ReviewState.DISPUTED or state.sentence.own_status == SentenceStatus.DONE
    if context.has_role(Role.REVIEWER) and is_unblinded:
        return lambda _: True
    # An undone revision may have been accepted for agreeing with one that is blind again.
    is_blind = review_states.is_blind(context, state)
    return lambda revision: (
        revision.user_id == context.user.id or not (revision.held or (is_blind and revision.undone_by))
    )


def _load_ancestors(connection: Connection, sentence: SentenceRow) -> list[SentenceRow]:
    """Return up to `MAX_ANCESTORS` ancestors of `sentence`, in breadth-first order."""
    ancestors: list[SentenceRow] = []
    ancestor_ids = list(sentence.parents or ())
    while len(ancestors) < min(len(ancestor_ids), MAX_ANCESTORS):
        ancestors.append(load_sentence(connection, sentence.project_id, ancestor_ids[len(ancestors)]))
        ancestor_ids += [parent_id for parent_id in ancestors[-1].parents or () if parent_id not in ancestor_ids]
    return ancestors


def _build_entries(rows: Sequence[LoggedRevision], user_names: Mapping[int, str]) -> list[HistoryEntry]:
    """Return an entry for each of `rows`, newest first."""
    entries = []
    for index, (revision, change_kind, change_user_id, created_at) in enumerate(rows):
        earlier = (row.revision for row in reversed(rows[:index]))
        effective = (other for other in earlier if not other.undone_by or other.undone_by >= revision.change_id)
        base = next((other for other in effective if not other.held or other.user_id == revision.user_id), None)
        is_copy = change_kind in _COPYING_KINDS
        user_id = change_user_id if is_copy else revision.user_id
        credit = revision.credit or ("" if user_id == revision.user_id else user_names[revision.user_id])
        entries.append(
            HistoryEntry(
                revision.id,
                user_names[user_id],
                "" if credit == NO_ANNOTATOR else credit,
                created_at,
                change_kind if is_copy else revision.how,
                revision.held,
                revision.undone_by is not None,
                revision.guideline_version,
                revision.annotation,
                Annotation.from_row(base),
            )
        )
    return entries[::-1]


def restore_revision(context: ProjectContext, sentence_id: int, revision_id: int, version: int, based_on: int) -> bool:
    """Save a copy of an earlier revision, with its annotator and provenance. Return whether the copy is accepted.

    `version` and `based_on` are as in `AnnotationEdit`.
    """
    with context.read() as connection:
        state = load_sentence_state(connection, context.project.id, sentence_id, context.user.id)
        revisions = [row.revision for row in review_queries.list_revisions(connection, sentence_id)]
    visible = filter(_make_visibility_check(context, state), revisions)
    restored = next((revision for revision in visible if revision.id == revision_id), None)
    if restored is None:
        raise NotFoundError("This sentence has no revision %(id)s.", id=revision_id)
    change_id = sentence_saves.restore_revision(context, sentence_id, restored, version, based_on)
    with context.read() as connection:
        return not any(revision.held for revision in revision_log.list_change_revisions(connection, change_id))
