"""Labelled ranges of a sentence. Offsets are Unicode code points, and ranges are half-open."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from webapp.errors import InvalidError

Range = tuple[int, int]
MAX_NESTING_DEPTH = 16


class Span(NamedTuple):
    """An entity mention that an annotator marked, with optional details. The field names and order are stored."""

    start: int
    end: int
    type: str
    note: str = ""
    canonical: str = ""  # the canonical form, shared by an entity's misspellings and abbreviations
    uncertain: bool = False
    mixed: bool = False  # both the literal and the metonymic reading hold
    metonymy: str = ""  # the kind of metonymy, such as "government" or "team"

    def without_details(self) -> Span:
        """Return only the offsets and type, which is what scores and agreement compare."""
        return Span(self.start, self.end, self.type)

    def shift(self, delta: int) -> Span:
        return self._replace(start=self.start + delta, end=self.end + delta)

    def to_json(self) -> dict[str, Any]:
        """Serialize the span, omitting the details that are unset."""
        required = {"start": self.start, "end": self.end, "type": self.type}
        return (
            required | {name: getattr(self, name) for name in SPAN_DETAIL_FIELDS if getattr(self, name)}
            if any(self[3:])
            else required
        )

    @classmethod
    def from_json(cls, value: Mapping[str, Any]) -> Span:
        return cls(**value)


SPAN_DETAIL_FIELDS = Span._fields[3:]


class Suggestion(NamedTuple):
    """An entity mention that a model predicts. The field names and order are stored."""

    start: int
    end: int
    type: str
    confidence: float

    def without_details(self) -> Span:
        return Span(self.start, self.end, self.type)

    def to_json(self) -> dict[str, Any]:
        return {"start": self.start, "end": self.end, "type": self.type, "confidence": round(self.confidence, 4)}


def sort_spans(spans: Iterable[Span]) -> list[Span]:
    """Sort `spans` by start offset, with an outer span before those nested in it."""
    return sorted(spans, key=lambda span: (span.start, -span.end))


def filter_outermost(spans: Iterable[Span]) -> list[Span]:
    """Return the `spans` that are not nested in another, sorted."""
    outer_spans: list[Span] = []
    for span in sort_spans(spans):
        if not outer_spans or span.start >= outer_spans[-1].end:
            outer_spans.append(span)
    return outer_spans


def spans_overlap(a: Span | Suggestion, b: Span | Suggestion) -> bool:
    """Return whether `a` and `b` share at least one character."""
    return a.start < b.end and b.start < a.end


def spans_cross(a: Span, b: Span) -> bool:
    """Return whether `a` and `b` overlap without either containing the other."""
    return a.start < b.start < a.end < b.end or b.start < a.start < b.end < a.end


def validate_range(text: str, start: int, end: int) -> None:
    """Raise InvalidError unless `start` to `end` is a non-empty range within `text`."""
    if not 0 <= start < end <= len(text):
        raise InvalidError(
            "The range %(start)s-%(end)s is empty or outside the sentence, which has %(length)s characters.",
            start=start,
            end=end,
            length=len(text),
        )


def validate_spans(text: str, spans: Iterable[Span]) -> list[Span]:
    """Return `spans` sorted and deduplicated. Raise InvalidError if any leaves `text`, crosses or nests too deep."""
    sorted_spans = sort_spans(dict.fromkeys(spans))
    enclosing: list[Span] = []
    for span in sorted_spans:
        validate_range(text, span.start, span.end)
        while enclosing and enclosing[-1].end <= span.start:
            enclosing.pop()
        if enclosing and enclosing[-1].end < span.end:
            raise InvalidError(
                'The names "%(first)s" and "%(second)s" cross. One name may hold another, but not part of it.',
                first=text[enclosing[-1].start : enclosing[-1].end],
                second=text[span.start : span.end],
            )
        enclosing.append(span)
        if len(enclosing) > MAX_NESTING_DEPTH:
            raise InvalidError(
                'Names may nest at most %(limit)s deep, and "%(name)s" is deeper.',
                name=text[span.start : span.end],
                limit=MAX_NESTING_DEPTH,
            )
    return sorted_spans


def collect_boundaries(*layers: Iterable[Range | Span | Suggestion]) -> set[int]:
    """Return the start and end offsets of every range in `layers`."""
    return {offset for spans in layers for span in spans for offset in (span[0], span[1])}


def trim_range(text: str, start: int, end: int) -> Range:
    """Return the range without leading or trailing whitespace. It is empty if it held only whitespace."""
    substring = text[start:end]
    start += len(substring) - len(substring.lstrip())
    return start, start + len(substring.strip())
