"""Alignment of several annotators' spans for one sentence, for adjudication."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from webapp.domain.spans import Span, sort_spans


class SpanDisagreement(NamedTuple):
    """A range on which the annotators disagree. `readings` holds each annotator's spans, all within the range."""

    start: int
    end: int
    readings: list[list[Span]]


class SpanAlignment(NamedTuple):
    """The spans that every annotator marked, and the ranges on which they disagree."""

    agreed: list[Span]
    differences: list[SpanDisagreement]

    def merge(self, choices: Sequence[int | None]) -> list[Span]:
        """Return the agreed spans plus those chosen for each disagreement. The result has no crossing spans.

        `choices` has one item per disagreement: an annotator's index, or None to keep no span there.
        """
        pairs = zip(self.differences, choices, strict=True)
        chosen = [span for difference, choice in pairs if choice is not None for span in difference.readings[choice]]
        return sort_spans([*self.agreed, *chosen])


def align_spans(versions: Sequence[Sequence[Span]]) -> SpanAlignment:
    """Align `versions`, one span list per annotator. Equal spans are merged with every annotator's details."""
    spans_by_key: dict[Span, list[Span]] = {}
    for spans in versions:
        for span in spans:
            spans_by_key.setdefault(span.without_details(), []).append(span)
    key_sets = [{span.without_details() for span in spans} for spans in versions]
    agreed: list[Span] = []
    differences: list[SpanDisagreement] = []
    for span_key in sort_spans(spans_by_key):
        merged = _merge_details(spans_by_key[span_key])
        if all(span_key in span_keys for span_keys in key_sets):
            agreed.append(merged)
            continue
        if not differences or differences[-1].end <= span_key.start:
            differences.append(SpanDisagreement(span_key.start, span_key.end, [[] for _ in versions]))
        last = differences[-1] = differences[-1]._replace(end=max(span_key.end, differences[-1].end))
        for annotator_spans, span_keys in zip(last.readings, key_sets, strict=True):
            if span_key in span_keys:
                annotator_spans.append(merged)
    return SpanAlignment(agreed, differences)


class AlignedSegment(NamedTuple):
    """A segment of one annotator's version of a sentence."""

    text: str
    spans: list[Span]  # offsets are relative to the segment
    difference: int | None  # index of the first disagreement that starts in the segment


def split_aligned_segments(text: str, versions: Sequence[Sequence[Span]]) -> list[list[AlignedSegment]]:
    """Split `text` into one row of segments per version, at the same offsets in every row and never inside a span."""
    boundaries, covered_end = {0, len(text)}, 0
    for span in sort_spans(span for spans in versions for span in spans):
        if span.start >= covered_end:
            boundaries |= {covered_end, span.start}
        covered_end = max(covered_end, span.end)
    differences = align_spans(versions).differences
    rows: list[list[AlignedSegment]] = [[] for _ in versions]
    for start, end in pairwise(sorted(boundaries | {covered_end})):
        difference_index = next(
            (index for index, difference in enumerate(differences) if start <= difference.start < end), None
        )
        for row, spans in zip(rows, versions, strict=True):
            row.append(
                AlignedSegment(
                    text[start:end],
                    [span.shift(-start) for span in spans if start <= span.start < end],
                    difference_index,
                )
            )
    return rows


def join_notes(notes: Sequence[str]) -> str:
    """Join the distinct non-empty `notes`, one per line."""
    return "\n".join(dict.fromkeys(filter(None, notes)))


def _merge_details(spans: Sequence[Span]) -> Span:
    """Combine the details of `spans`, which have the same range and type."""
    return spans[0]._replace(
        note=join_notes([span.note for span in spans]),
        canonical=next((span.canonical for span in spans if span.canonical), ""),
        uncertain=any(span.uncertain for span in spans),
        mixed=any(span.mixed for span in spans),
        metonymy=next((span.metonymy for span in spans if span.metonymy), ""),
    )
