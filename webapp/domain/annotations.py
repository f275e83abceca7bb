"""One annotator's annotation of one sentence."""

from dataclasses import dataclass, field
from typing import Any

from webapp.domain.spans import Range, Span
from webapp.domain.states import ChangeKind, SentenceStatus


@dataclass(frozen=True, slots=True)
class Annotation:
    status: SentenceStatus = SentenceStatus.TODO
    spans: list[Span] = field(default_factory=list)
    words: list[Range] | None = None
    abbreviations: list[Range] = field(default_factory=list)
    note: str = ""
    flagged: bool = False

    @classmethod
    def from_row(cls, revision: Any | None) -> Annotation:
        if revision is None:
            return cls()
        spans = [Span.from_json(span) for span in revision.spans]
        abbreviations = parse_ranges(revision.abbreviations) or []
        return cls(revision.status, spans, parse_ranges(revision.words), abbreviations, revision.note, revision.flagged)


def parse_ranges(stored: list[list[int]] | None) -> list[Range] | None:
    return None if stored is None else [(start, end) for start, end in stored]


NO_ANNOTATOR = "-"  # the credit of a corrected import whose file named no annotator


def get_credited_name(credit: str, change_kind: str, saved_by: str) -> str:
    """Return the name of a revision's annotator. The user who imports a file is not its annotator."""
    return credit or (NO_ANNOTATOR if change_kind == ChangeKind.IMPORTED else saved_by)
