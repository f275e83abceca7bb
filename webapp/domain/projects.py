"""Projects, their members and their progress."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from webapp.domain.states import ReviewState, Role, SentenceStatus
from webapp.domain.users import User

# Keys of `Project.settings`. They are stored, and the fractions' keys salt the hash in `Project.is_in_fraction`.
DOUBLE_ANNOTATION_SETTING = "double_share"
UNASSISTED_SETTING = "unassisted_share"
ONLY_SAMPLE_SETTING = "only_sample"


@dataclass(frozen=True, slots=True)
class Project:
    id: int
    name: str
    types: tuple[str, ...]
    settings: dict[str, Any]
    guideline_version: int

    def is_in_fraction(self, setting: str, sentence_digest: int) -> bool:
        """Return whether a sentence is in the fraction (0 to 1) that `setting` holds. Duplicates get one result."""
        if not (fraction := self.settings.get(setting)):
            return False
        hash_bytes = hashlib.blake2b(f"{setting} {sentence_digest}".encode(), digest_size=4).digest()
        return bool(int.from_bytes(hash_bytes) < fraction * 2**32)


@dataclass(frozen=True, slots=True)
class ProjectMember:
    user: User
    role: Role
    can_sign_in: bool
    inviter_id: int | None  # None unless the user has an unused invitation


@dataclass(frozen=True, slots=True)
class ProjectProgress:
    """Counts of a project's documents and sentences."""

    by_status: dict[SentenceStatus, int]
    documents: int
    flagged: int
    disputed: int
    awaiting_second: int  # completed by the requesting user, and awaiting a second annotator

    @property
    def sentences(self) -> int:
        """The number of sentences that are not excluded."""
        return sum(self.by_status.values()) - self.by_status[SentenceStatus.EXCLUDED]


@dataclass(frozen=True, slots=True)
class ReviewWork:
    """The sentences in a user's queue that have one review state and one comment."""

    review: ReviewState
    comment: str
    sentence_count: int


@dataclass(frozen=True, slots=True)
class GuidelineVersion:
    number: int
    summary: str = ""
    author: str | None = None  # None for the bundled text
    created_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class GuidelineTexts:
    """One version of the guidelines. A version edits one language, and carries the others over unchanged."""

    text: str  # of every language that `translations` lacks
    translations: Mapping[str, str]  # by language code

    def get_text(self, language: str) -> str:
        return self.translations.get(language, self.text)
