"""Words and their entity tags, for the formats that have a row or an item for each word."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import batched, pairwise

from webapp.domain.records import Record
from webapp.domain.spans import Range, Span, collect_boundaries, sort_spans
from webapp.errors import InvalidError
from webapp.formats.common.labels import CONLL_LABELS
from webapp.text.answer_patterns import ANSWER_PATTERNS, SPACE_TOKEN, decode_answer_tags

TAG = re.compile(r"([BIESLUM])[-_](.+)")
THAI = re.compile("[\u0e01-\u0e5b]")
_PREFIX_MAP = {"B": "B", "S": "B", "U": "B", "I": "I", "M": "I", "E": "E", "L": "E"}
_NON_WHITESPACE = re.compile(r"\S+")
_UNSAFE = re.compile(r"[\s\x00-\x1f]|<(?=s>|U\+|_>|space>|SPACE>)|^-(?=DOCSTART)|^\ufeff|[\ufffe\uffff]")
_ESCAPE = re.compile(r"<s>(?:</s>)?|<(?:_|space|SPACE)>|<U\+([0-9A-F]{4})>")


def tokenize_records(records: Iterable[Record]) -> Iterator[tuple[Record, list[Range]]]:
    """Yield each record with word ranges that cover its text, split at its entity boundaries."""
    from webapp.text.segmentation.words import segment_words_batch, split_words_at

    for batch in batched(records, 500, strict=False):
        segmentations = iter(segment_words_batch([record.text for record in batch if not record.words]))
        for record in batch:
            edges = {0, len(record.text)} | collect_boundaries(record.spans)
            yield record, split_words_at(record.words or next(segmentations), edges)


def are_phrases(text: str, words: Sequence[Range]) -> bool:
    """Return whether Thai `text` was split at spaces only, so that `words` are phrases and not words."""
    thai_words = [(start, end) for start, end in words if THAI.search(text, start, end)]
    has_adjacent_words = any(end == start for (_, end), (start, _) in pairwise(thai_words))
    return not has_adjacent_words and any(end - start > 20 for start, end in thai_words)


def strip_whitespace(text: str, words: Iterable[Range]) -> list[Range]:
    """Return `words` without whitespace, splitting any word that contains some."""
    stripped: list[Range] = []
    for start, end in words:
        word = text[start:end]
        if word.isprintable() and " " not in word:
            stripped.append((start, end))
        elif word != " ":
            stripped += [piece.span() for piece in _NON_WHITESPACE.finditer(text, start, end)]
    return stripped


def split_words(words: Iterable[Range], offsets: Iterable[int]) -> list[Range]:
    """Split `words` at each of `offsets`, leaving the gaps between words uncovered."""
    edges = sorted(set(offsets))
    inside = ((start, edges[bisect_right(edges, start) : bisect_left(edges, end)], end) for start, end in words)
    return [word for start, cuts, end in inside for word in pairwise([start, *cuts, end])]


def get_word_slice(words: Sequence[Range], span: Span) -> slice:
    """Return the slice of `words` that `span` covers."""
    return slice(bisect_left(words, (span.start,)), bisect_left(words, (span.end,)))


def align_parts_of_speech(record: Record, words: Iterable[Range]) -> list[str]:
    """Return the part of speech of each of `words`, or "" where an entity boundary split the original."""
    tag_by_range = dict(zip(record.words or (), record.parts_of_speech or (), strict=False))
    return [tag_by_range.get(word, "") for word in words]


def split_into_layers(spans: Iterable[Span]) -> list[list[Span]]:
    """Group `spans` by nesting depth, outermost first."""
    layers: list[list[Span]] = []
    for span in sort_spans(spans):
        layer = next((candidate for candidate in layers if candidate[-1].end <= span.start), None)
        if layer:
            layer.append(span)
        else:
            layers.append([span])
    return layers


def encode_tags(words: Sequence[Range], spans: Iterable[Span], scheme: str = "iob2") -> list[str]:
    """Return a CoNLL tag in `scheme` for each of `words`, from the outermost `spans`."""
    labelled = [
        Span(span.start, span.end, escape_token(CONLL_LABELS.get(span.type, span.type), "|=")) for span in spans
    ]
    iob2_tags = ["O" if tag == "X" else tag for tag in ANSWER_PATTERNS[3].encode(words, labelled)]
    if scheme == "iob2":
        return iob2_tags
    last_prefix, single_prefix = "ES" if scheme == "bioes" else "LU"
    converted = []
    for previous, tag, following in zip(["O", *iob2_tags], iob2_tags, [*iob2_tags[1:], "O"], strict=False):
        if tag != "O" and scheme == "iob1":
            tag = tag if previous[1:] == tag[1:] else "I" + tag[1:]
        elif tag != "O" and following[0] != "I":
            tag = (single_prefix if tag[0] == "B" else last_prefix) + tag[1:]
        converted.append(tag)
    return converted


def decode_tags(words: Sequence[Range], tags: Sequence[str], outside_tag: str = "O") -> list[Span]:
    """Return the spans that `tags` encode, in any of IOB1, IOB2, BIOES and BILOU."""
    normalized, after_single = [], False
    for tag in tags:
        if tag != outside_tag and (match := TAG.fullmatch(tag)):
            tag = f"{'B' if after_single else _PREFIX_MAP[match[1]]}-{match[2]}"
            after_single = match[1] in "SU"
        normalized.append(tag)
    return [
        span._replace(type=unescape_token(span.type)) for span in decode_answer_tags(words, normalized, outside_tag)
    ]


@lru_cache(maxsize=1 << 14)
def escape_token(word: str, extra_characters: str = "") -> str:
    """Escape `word` for a column: `<s>` for a space, and `<U+000A>` for what would break the row."""
    word = _UNSAFE.sub(lambda match: SPACE_TOKEN if match[0] == " " else _format_code_point(match[0]), word)
    if not extra_characters:
        return word
    return word.translate({ord(extra): _format_code_point(extra) for extra in extra_characters})


def escape_line(text: str) -> str:
    """Escape `text` as `escape_token` does, but keep the single spaces between words."""
    return re.sub("(?<=[^>])<s>(?=[^<])", " ", escape_token(text))


def _format_code_point(character: str) -> str:
    return f"<U+{ord(character):04X}>"


def unescape_token(word: str) -> str:
    if "<" not in word:
        return word
    return _ESCAPE.sub(lambda match: decode_code_point(int(match[1], 16)) if match[1] else " ", word)


def decode_code_point(code: int) -> str:
    if code > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        raise InvalidError("There is no character U+%(code)s.", code=format(code, "04X"))
    return chr(code)
