"""A concordance line, and the tokenization of the text around its keyword."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from operator import itemgetter
from typing import NamedTuple

from webapp.db.database import Connection
from webapp.db.queries.concordance import ConcordanceSentence, StoredTokens, load_stored_tokens
from webapp.domain.spans import Range, Span, collect_boundaries
from webapp.text.parts_of_speech import tag_parts_of_speech
from webapp.text.segmentation.words import segment_words_batch

UNIVERSAL_POS_TAGS = (
    *("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "NOUN"),
    *("NUM", "PART", "PRON", "PROPN", "PUNCT", "SCONJ", "VERB"),
)
WINDOW_CHARACTERS = 24  # characters that are tokenized on each side of a keyword
POS_CONTEXT_WORDS = 3  # the tagger's features cover two words on each side of the tagged word
PLACEHOLDER_PRONOUN = "เขา"  # replaces a mention: the tagger often tags a verb after an unknown word as a noun
CROSSING_FACET = "crossing"


class ConcordanceLine(NamedTuple):
    sentence: ConcordanceSentence
    start: int
    end: int
    mention: Span | None  # the span that contains the keyword

    @property
    def text(self) -> str:
        return self.sentence.text

    @property
    def keyword(self) -> str:
        return self.text[self.start : self.end]

    @property
    def surface_form(self) -> str:
        """The text of the mention, or the keyword if it is outside every mention."""
        return self.text[self.mention.start : self.mention.end] if self.mention else self.keyword

    @property
    def is_untagged(self) -> bool:
        return not any(span.start < self.end and self.start < span.end for span in self.sentence.spans)

    @property
    def facet(self) -> str:
        """The one count that includes the line: its mention's type, untagged, or crossing a mention's boundary."""
        if self.mention:
            return f"type:{self.mention.type}"
        return "untagged" if self.is_untagged else CROSSING_FACET

    @property
    def line_id(self) -> str:
        return f"{self.sentence.id}-{self.start}-{self.end}"


def _load_tokens(connection: Connection, lines: Sequence[ConcordanceLine]) -> dict[int, StoredTokens]:
    return load_stored_tokens(connection, (line.sentence.id for line in lines))


def _segment_windows(
    lines: Sequence[ConcordanceLine], windows: Sequence[Range], stored_tokens: dict[int, StoredTokens]
) -> list[list[Range]]:
    """Return the non-whitespace words in each line's window. Stored tokens take precedence over the segmenter."""
    pairs = list(zip(lines, windows, strict=True))
    texts = [line.text[low:high] for line, (low, high) in pairs if line.sentence.id not in stored_tokens]
    segmentations = iter(segment_words_batch(texts))
    words_by_line = []
    for line, (low, high) in pairs:
        text = line.text
        if tokens := stored_tokens.get(line.sentence.id):
            first = bisect_right(tokens.words, low, key=itemgetter(1))
            last = bisect_left(tokens.words, high, key=itemgetter(0))
            words = [(max(start, low), min(end, high)) for start, end in tokens.words[first:last]]
        else:
            words = [(start + low, end + low) for start, end in next(segmentations)]
        words_by_line.append([(start, end) for start, end in words if not text[start:end].isspace()])
    return words_by_line


def _get_adjacent_ranges(
    lines: Sequence[ConcordanceLine], stored_tokens: dict[int, StoredTokens], leftwards: bool
) -> list[list[Range]]:
    if leftwards:
        windows = [(max(line.start - WINDOW_CHARACTERS, 0), line.start) for line in lines]
    else:
        windows = [(line.end, line.end + WINDOW_CHARACTERS) for line in lines]
    return [words[::-1] if leftwards else words for words in _segment_windows(lines, windows, stored_tokens)]


def get_context_words(connection: Connection, lines: Sequence[ConcordanceLine], *, leftwards: bool) -> list[list[str]]:
    """Return the words on one side of each keyword, nearest first."""
    ranges = _get_adjacent_ranges(lines, _load_tokens(connection, lines), leftwards)
    return [[line.text[start:end] for start, end in words] for line, words in zip(lines, ranges, strict=True)]


def get_surrounding_words(connection: Connection, lines: Sequence[ConcordanceLine]) -> list[list[Range]]:
    """Return the words in and within `WINDOW_CHARACTERS` of each line's mention, or of its keyword if it has none."""
    targets = [line.mention or line for line in lines]
    windows = [(max(target.start - WINDOW_CHARACTERS, 0), target.end + WINDOW_CHARACTERS) for target in targets]
    return _segment_windows(lines, windows, _load_tokens(connection, lines))


def are_whole_words(connection: Connection, lines: Sequence[ConcordanceLine]) -> list[bool]:
    """Return whether each keyword starts and ends at word boundaries. An entity boundary is always one."""
    spans_by_sentence = {line.sentence.id: line.sentence.spans for line in lines}
    entity_boundaries = {sentence_id: collect_boundaries(spans) for sentence_id, spans in spans_by_sentence.items()}
    return [
        {line.start, line.end} - collect_boundaries(words) <= entity_boundaries[line.sentence.id]
        for line, words in zip(lines, get_surrounding_words(connection, lines), strict=True)
    ]


def filter_by_pos_tag(
    connection: Connection, lines: Sequence[ConcordanceLine], tag: str, *, leftwards: bool
) -> list[ConcordanceLine]:
    """Return the `lines` whose adjacent word has `tag`. An imported tag takes precedence over the tagger's."""
    stored_tokens, matching_lines = _load_tokens(connection, lines), []
    for line, words in zip(lines, _get_adjacent_ranges(lines, stored_tokens, leftwards), strict=True):
        if not words:
            continue
        tokens = stored_tokens.get(line.sentence.id)
        adjacent_tag = tokens.pos_tags.get(words[0]) if tokens else None
        if adjacent_tag not in UNIVERSAL_POS_TAGS:
            ends_mention = not leftwards and line.mention and line.mention.end == line.end
            phrase = (
                PLACEHOLDER_PRONOUN if ends_mention else line.keyword,
                *(line.text[start:end] for start, end in words[:POS_CONTEXT_WORDS]),
            )
            adjacent_tag = _tag_words(phrase[::-1])[-2] if leftwards else _tag_words(phrase)[1]
        if adjacent_tag == tag:
            matching_lines.append(line)
    return matching_lines


@lru_cache(maxsize=1 << 15)
def _tag_words(words: tuple[str, ...]) -> list[str]:
    return tag_parts_of_speech("".join(words), list(pairwise(accumulate(map(len, words), initial=0))), universal=True)
