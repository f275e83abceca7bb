"""The states of a sentence and the kinds of change. The values are stored, exported and sent over the API."""

from enum import StrEnum


class SentenceStatus(StrEnum):
    """The completeness of a sentence's annotation. Only `DONE` is trained on, and exported by default."""

    TODO = "todo"
    PARTIAL = "partial"
    DONE = "done"
    EXCLUDED = "excluded"


class ReviewState(StrEnum):
    """The value of `sentences.review`."""

    NONE = ""
    AWAITING_SECOND_ANNOTATOR = "second"
    DISPUTED = "disputed"
    APPROVED = "approved"
    RETURNED = "returned"
    REQUEUED = "again"


class ChangeKind(StrEnum):
    """The value of `changes.how` and `revisions.how`."""

    TYPED = "typed"
    ACCEPTED = "accepted"  # the suggestions were saved unchanged
    IMPORTED = "imported"
    UNDO = "undo"
    SPLIT = "split"
    JOIN = "join"
    CORRECTED = "corrected"
    BULK_EDIT = "bulk"
    ADJUDICATED = "adjudicated"
    APPROVED = "approved"
    RETURNED = "returned"
    REQUEUED = "requeued"
    REVISION_RESTORED = "reverted"  # its revision keeps the kind of the revision that it copies
    PINNED = "pinned"
    FIRST_ANNOTATION_ACCEPTED = "released"  # no second annotator was available
    EXCLUDED_BY_RULE = "excluded"
    RESTORED_BY_RULE = "restored"
    METADATA_EDITED = "fields"


class QueueOrder(StrEnum):
    """The order in which a user asks for sentences."""

    ACTIVE = "active"  # active learning
    DOCUMENT = "document"
    RANDOM = "random"


class QueueSource(StrEnum):
    """The part of the queue that served a sentence: the value of `leases.served` and `revisions.served`."""

    REVIEW = "review"  # returned, requeued, or awaiting a second annotator
    ACTIVE = "active"
    DOCUMENT = "document"
    RANDOM = "random"
    SKIPPED = "skipped"
    OPENED = "opened"  # not served: leased by a split, a join or an undo


class Role(StrEnum):
    """A user's role in a project. Each role includes the permissions of those before it."""

    ANNOTATOR = "annotator"
    REVIEWER = "reviewer"
    OWNER = "owner"


SENTENCE_STATUSES = tuple(SentenceStatus)
ROLES = tuple(Role)
