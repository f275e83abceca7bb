"""The five answer patterns (tagging schemes) of Tirasaroj and Aroonmanakun (2011): spans to word tags and back."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from webapp.domain.scheme import ENTITY_TYPES, to_referent_type
from webapp.domain.spans import Range, Span, filter_outermost

OUTSIDE_TAG = "X"
SPACE_TOKEN = "<s>"  # represents whitespace in a token column
_SHORT_TYPES = {"PER": "P", "ORG": "O", "LOC": "L"}


@dataclass(frozen=True, slots=True)
class AnswerPattern:
    """A tagging scheme: one row of the paper's Table 1."""

    edges: str  # the position prefixes: "", "BI" or "BIE"
    folded: bool  # metonyms count as the type that they refer to

    @property
    def types(self) -> tuple[str, ...]:
        """The entity types that the paper's Table 2 reports for this pattern."""
        return tuple(_SHORT_TYPES) if self.folded else ENTITY_TYPES

    @property
    def title(self) -> str:
        if not self.edges:
            return "P, O, L, X"
        return f"{', '.join(self.edges + OUTSIDE_TAG)} – {', '.join(self.types)}"

    def to_scored_spans(self, spans: Iterable[Span]) -> list[Span]:
        """Return `spans` with the entity types that this pattern is evaluated on."""
        return [Span(span.start, span.end, to_referent_type(span.type) if self.folded else span.type) for span in spans]

    def encode(self, words: Sequence[Range], spans: Iterable[Span]) -> list[str]:
        """Return one tag per word, from the outermost `spans`. `words` must already be split at span boundaries."""
        tags = [OUTSIDE_TAG] * len(words)
        starts, ends = [start for start, _ in words], [end for _, end in words]
        for span in self.to_scored_spans(filter_outermost(spans)):
            first, stop = bisect_right(ends, span.start), bisect_left(starts, span.end)
            tags[first:stop] = self._make_mention_tags(span.type, stop - first)
        return tags

    def _make_mention_tags(self, entity_type: str, length: int) -> list[str]:
        if not self.edges:
            return [_SHORT_TYPES.get(entity_type, entity_type)] * length
        prefixes = "B" + "I" * (length - 2) + self.edges[-1]
        return [f"{prefix}-{entity_type}" for prefix in prefixes[:length]]


ANSWER_PATTERNS = {
    1: AnswerPattern("", folded=True),
    2: AnswerPattern("BI", folded=True),
    3: AnswerPattern("BI", folded=False),
    4: AnswerPattern("BIE", folded=True),
    5: AnswerPattern("BIE", folded=False),
}


def decode_answer_tags(words: Iterable[Range], tags: Iterable[str], outside: str = OUTSIDE_TAG) -> list[Span]:
    """Convert the `tags` of any pattern to spans, mapping `PER`, `ORG` and `LOC` to `P`, `O` and `L`.

    `outside` is the tag of words in no mention. Pattern 1 has no position prefixes, so adjacent mentions of one type
    are merged. An `I` or `E` tag with no open mention starts one.
    """
    spans: list[Span] = []
    open_type = None
    for (start, end), tag in zip(words, tags, strict=True):
        if tag == outside:
            open_type = None
            continue
        prefix, entity_type = (tag[0], tag[2:]) if tag[:2] in ("B-", "I-", "E-") else ("I", tag)
        entity_type = _SHORT_TYPES.get(entity_type, entity_type)
        if prefix != "B" and entity_type == open_type:
            start = spans.pop().start
        spans.append(Span(start, end, entity_type))
        open_type = None if prefix == "E" else entity_type
    return spans
