"""Validating an edit and applying it to an annotation."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

from webapp.domain.annotations import Annotation
from webapp.domain.scheme import UNTYPED
from webapp.domain.spans import Range, Span, Suggestion, collect_boundaries, trim_range, validate_range, validate_spans
from webapp.domain.states import SentenceStatus
from webapp.errors import InvalidError
from webapp.text.graphemes import find_grapheme_boundaries
from webapp.text.segmentation.words import split_words_at

_LINE_BREAK = re.compile(r"[\r\n]")


@dataclass(frozen=True, slots=True)
class AnnotationEdit:
    """A field of the annotation that is None keeps its value."""

    version: int
    spans: list[Span] | None = None
    status: SentenceStatus = SentenceStatus.DONE
    words: list[Range] | None = None
    abbreviations: list[Range] | None = None
    note: str | None = None
    flagged: bool | None = None
    based_on: int | None = None  # the id of the revision that the client displayed, 0 for none
    shown: list[Suggestion] | None = None
    seconds: float | None = None
    request_id: str | None = None
    guideline_version: int | None = None  # the one that the client displayed; by default the latest
    adjudicates: int | None = None  # the id of the dispute's latest revision, if the edit is a reviewer's decision


def apply_edit(
    edit: AnnotationEdit, text: str, previous: Annotation, words: list[Range], types: Collection[str]
) -> Annotation:
    """Return `previous` with `edit` applied, or raise InvalidError. `words` is the segmentation before the edit."""
    spans = previous.spans if edit.spans is None else [_trim_span(text, span) for span in edit.spans]
    spans = validate_spans(text, spans)
    check_types(spans, types, edit.status)
    ranges = previous.abbreviations if edit.abbreviations is None else edit.abbreviations
    abbreviations = sorted({_trim_nonempty_range(text, *abbreviation) for abbreviation in ranges})
    _check_disjoint(abbreviations)
    if edit.words is not None:
        _check_words(text, edit.words, set(words))
    new_words = split_words_at(edit.words or words, {0, len(text)} | collect_boundaries(spans, abbreviations))
    # An imported file may have had a boundary inside a grapheme cluster, so only new boundaries are checked.
    _check_grapheme_boundaries(
        text, collect_boundaries(new_words) - collect_boundaries(words, previous.spans, previous.abbreviations)
    )
    note = previous.note if edit.note is None else edit.note
    return Annotation(
        edit.status, spans, new_words, abbreviations, note, previous.flagged if edit.flagged is None else edit.flagged
    )


def _trim_nonempty_range(text: str, start: int, end: int) -> Range:
    validate_range(text, start, end)
    trimmed = trim_range(text, start, end)
    if trimmed[0] == trimmed[1]:
        raise InvalidError("The range %(start)s-%(end)s holds only spaces.", start=start, end=end)
    return trimmed


def _trim_span(text: str, span: Span) -> Span:
    start, end = _trim_nonempty_range(text, span.start, span.end)
    return span._replace(start=start, end=end)


def check_types(spans: list[Span], types: Collection[str], status: SentenceStatus) -> None:
    for span in spans:
        if span.type == UNTYPED and status == SentenceStatus.DONE:
            raise InvalidError("Give every name a type before you finish the sentence.")
        if span.type != UNTYPED and span.type not in types:
            raise InvalidError(
                "This project has no type %(type)r. Its types are %(types)s.", type=span.type, types=", ".join(types)
            )


def _check_disjoint(ranges: list[Range]) -> None:
    for first, second in pairwise(ranges):
        if second[0] < first[1]:
            raise InvalidError(
                "The ranges %(first)s and %(second)s overlap or are out of order.",
                first=list(first),
                second=list(second),
            )


def _check_words(text: str, words: list[Range], existing_words: set[Range]) -> None:
    _check_disjoint(words)
    for start, end in words:
        validate_range(text, start, end)
        if (start, end) not in existing_words and _LINE_BREAK.search(text, start, end) and text[start:end].strip():
            raise InvalidError("The word at %(start)s-%(end)s runs across a line break.", start=start, end=end)


def _check_grapheme_boundaries(text: str, boundaries: set[int]) -> None:
    if boundaries and (invalid_offsets := boundaries.difference(find_grapheme_boundaries(text))):
        raise InvalidError(
            "A boundary at %(offset)s would part a character from its vowel or tone mark.", offset=min(invalid_offsets)
        )
