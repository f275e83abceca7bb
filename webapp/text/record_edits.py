"""Splitting and joining of records, preserving every character and every span."""

from collections.abc import Iterable
from dataclasses import replace

from webapp.domain.records import Record
from webapp.domain.spans import Range, Suggestion
from webapp.domain.states import SentenceStatus
from webapp.errors import InvalidError, TooLargeError
from webapp.text.graphemes import find_grapheme_boundaries
from webapp.text.segmentation.sentences import MAX_SENTENCE_LENGTH
from webapp.text.segmentation.words import segment_words


def split_record(record: Record, offset: int) -> list[Record]:
    """Split `record` in two at `offset`. The whitespace around `offset` becomes the first record's `after`."""
    text = record.text
    end, start = len(text[:offset].rstrip()), len(text) - len(text[offset:].lstrip())
    if offset <= 0 or end == 0 or start == len(text):
        raise InvalidError(
            "The sentence cannot be split at %(offset)s. Split it between two of its words.", offset=offset
        )
    if not {end, offset, start} <= set(find_grapheme_boundaries(text)):
        raise InvalidError(
            "A boundary at %(offset)s would part a character from its vowel or tone mark.", offset=offset
        )
    for range_start, range_end in [span[:2] for span in record.spans] + record.abbreviations:
        if range_start < start and range_end > end:
            raise InvalidError(
                'That would cut "%(name)s" in two. Change the name first.', name=text[range_start:range_end]
            )
    first = replace(_slice_record(record, 0, end), after=text[end:start])
    return [first, replace(_slice_record(record, start, len(text)), before="")]


def _slice_record(record: Record, start: int, end: int) -> Record:
    words = [
        (max(word_start, start) - start, min(word_end, end) - start)
        for word_start, word_end in record.words or []
        if word_start < end and word_end > start
    ]
    tagged_words = zip(record.words or [], record.parts_of_speech or [], strict=False)
    return replace(
        record,
        text=record.text[start:end],
        spans=[span.shift(-start) for span in record.spans if start <= span.start < end],
        suggestions=_shift_suggestions(
            (suggestion for suggestion in record.suggestions if start <= suggestion.start and suggestion.end <= end),
            -start,
        ),
        abbreviations=_shift_ranges((span for span in record.abbreviations if start <= span[0] < end), -start),
        words=words or None,
        parts_of_speech=[tag for (word_start, word_end), tag in tagged_words if word_start < end and word_end > start]
        or None,
    )


def join_records(first: Record, second: Record) -> Record:
    """Join two adjacent records. The whitespace between them becomes part of the text."""
    head = first.text + first.after + second.before
    if (length := len(head) + len(second.text)) > MAX_SENTENCE_LENGTH:
        raise TooLargeError(
            "The joined sentence would have %(length)s characters, and may have at most %(limit)s.",
            length=length,
            limit=MAX_SENTENCE_LENGTH,
        )
    words = tags = None
    if first.words or second.words:
        first_words, second_words = (record.words or segment_words(record.text) for record in (first, second))
        words = first_words + _shift_ranges(second_words, len(head))
        if first.parts_of_speech or second.parts_of_speech:
            tags = (first.parts_of_speech or [""] * len(first_words)) + (
                second.parts_of_speech or [""] * len(second_words)
            )
    return replace(
        first,
        text=head + second.text,
        after=second.after,
        status=_merge_statuses(first, second),
        spans=first.spans + [span.shift(len(head)) for span in second.spans],
        suggestions=first.suggestions + _shift_suggestions(second.suggestions, len(head)),
        abbreviations=first.abbreviations + _shift_ranges(second.abbreviations, len(head)),
        words=words,
        parts_of_speech=tags,
        note="\n".join(dict.fromkeys(note for note in (first.note, second.note) if note)),
        flagged=first.flagged or second.flagged,
    )


def _merge_statuses(first: Record, second: Record) -> SentenceStatus:
    return first.status if first.status == second.status else SentenceStatus.PARTIAL


def _shift_ranges(ranges: Iterable[Range], delta: int) -> list[Range]:
    return [(start + delta, end + delta) for start, end in ranges]


def _shift_suggestions(suggestions: Iterable[Suggestion], delta: int) -> list[Suggestion]:
    return [
        suggestion._replace(start=suggestion.start + delta, end=suggestion.end + delta) for suggestion in suggestions
    ]
