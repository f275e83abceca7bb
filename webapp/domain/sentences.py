"""A stored sentence and its revisions. The tables `sentences` and `revisions` document each field."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from webapp.domain.annotations import Annotation
from webapp.domain.states import ChangeKind, ReviewState, SentenceStatus


class SentenceReview(NamedTuple):
    """The columns of `sentences` that only `review.resolve_review_transition` decides."""

    review: ReviewState = ReviewState.NONE
    review_user_id: int | None = None
    comment: str = ""
    own_status: SentenceStatus = SentenceStatus.TODO
    flagged: bool = False


class ReplacedState(NamedTuple):
    """The state of a sentence just before a change."""

    revision_id: int | None  # of the accepted revision
    review: SentenceReview
    undone_by: int | None = None


class SentenceRow(NamedTuple):
    id: int
    project_id: int
    document_id: int
    position: int
    start: int
    end: int
    digest: int
    retired_by: int | None
    exclusion_id: int | None
    before: str
    after: str
    text: str
    parents: list[int] | None
    words: list[list[int]] | None
    parts_of_speech: list[str] | None
    suggestions: list[dict[str, Any]] | None
    review: ReviewState
    review_user_id: int | None
    comment: str
    own_status: SentenceStatus
    flagged: bool
    document: str  # the document's name

    @property
    def review_columns(self) -> SentenceReview:
        return SentenceReview(self.review, self.review_user_id, self.comment, self.own_status, self.flagged)


class RevisionRow(NamedTuple):
    id: int
    change_id: int
    sentence_id: int
    user_id: int
    version: int
    accepted: bool
    held: bool
    how: ChangeKind
    status: SentenceStatus
    spans: list[dict[str, Any]]
    words: list[list[int]] | None
    abbreviations: list[list[int]] | None
    note: str
    flagged: bool
    credit: str
    guideline_version: int
    replaces_id: int | None
    shown: list[dict[str, Any]] | None
    unassisted: bool
    served: str | None
    seconds: float | None
    request_id: str | None
    undone_by: int | None

    @property
    def annotation(self) -> Annotation:
        return Annotation.from_row(self)


@dataclass(frozen=True, slots=True)
class AdjacentSentence:
    id: int
    text: str


def find_accepted_revision(revisions: Sequence[RevisionRow]) -> RevisionRow | None:
    return next((revision for revision in revisions if revision.accepted), None)


class VersionEntry(NamedTuple):
    version: int
    change_id: int
    undone_by: int | None


def compute_version(entries: Sequence[VersionEntry | RevisionRow]) -> int:
    """Return a user's version of a sentence from all of their revisions, oldest first.

    An undo appends no revision, yet it raises the version, so that a tab that shows the undone save is stale.
    """
    if not entries:
        return 0
    return entries[-1].version + sum((entry.undone_by or 0) > entries[-1].change_id for entry in entries)


@dataclass(frozen=True, slots=True)
class SentenceState:
    """A sentence and its revisions, as loaded for the user `user_id`."""

    sentence: SentenceRow
    revisions: Sequence[RevisionRow]  # those that stand, of all users, oldest first
    user_id: int
    version: int

    @property
    def accepted(self) -> RevisionRow | None:
        return find_accepted_revision(self.revisions)

    @property
    def latest_by_user(self) -> dict[int, RevisionRow]:
        return {revision.user_id: revision for revision in self.revisions}

    @property
    def own_revision(self) -> RevisionRow | None:
        return self.latest_by_user.get(self.user_id)

    @property
    def visible_revision(self) -> RevisionRow | None:
        """The revision that the user's editor shows. Another user's blind revision is never accepted, so is hidden."""
        return self.accepted or self.own_revision

    @property
    def based_on(self) -> int:
        return revision.id if (revision := self.visible_revision) else 0

    @property
    def annotation(self) -> Annotation:
        return Annotation.from_row(self.visible_revision)
