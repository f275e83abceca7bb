"""Entities marked by tags in running text: shared by `inline`, `tei`, `best` and `thainer`."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import quote, unquote

from webapp.domain.records import Record
from webapp.domain.scheme import UNTYPED
from webapp.domain.spans import MAX_NESTING_DEPTH, Span, Suggestion, collect_boundaries, spans_cross
from webapp.domain.states import SentenceStatus
from webapp.errors import N_, InvalidError
from webapp.formats.common import tokens
from webapp.formats.common.labels import ABBREVIATION, get_default_type
from webapp.formats.common.read_context import ReadContext
from webapp.formats.common.report import ConversionReport

# BEST and ThaiNER are not XML, and their `&gt;` is text. They have no escapes of their own, so Naam uses `&#60;`.
NUMERIC_REFERENCE = r"&#(?:[0-9]{1,7}|x[0-9A-Fa-f]{1,6});"
UNPRINTABLE = "\x00-\x1f\x85\u2028\u2029"
_NUMERIC_REFERENCE = re.compile(NUMERIC_REFERENCE)
_XML_REFERENCE = re.compile(f"&(?:amp|lt|gt|quot|apos);|{NUMERIC_REFERENCE}")
_NAMED_REFERENCES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'"}
_ESCAPES = {character: reference for reference, character in _NAMED_REFERENCES.items()}
_ELEMENT_BY_TYPE = {
    "P": ("persName", {}),
    "O": ("orgName", {}),
    "L": ("placeName", {}),
    "LO": ("placeName", {"ref": "org"}),
    "OL": ("orgName", {"ref": "loc"}),
    UNTYPED: ("name", {}),
}
_METONYMS = {("L", "O"): "LO", ("O", "L"): "OL"}  # by (literal type, referent's type)
_GENERIC_ELEMENTS = {"name", "rs", "ne", "enamex", "timex", "numex"}  # elements that give their label as `type`
_KNOWN_ATTRIBUTES = {"n", "key", "cert", "ana", "resp", "xml:space"}
_MODEL_REFERENCE = "#model"


class TagPair(NamedTuple):
    """A range of a sentence, and the opening and closing tags around it."""

    start: int
    end: int
    opening: str
    closing: str


class RecordBuilder:
    """Builds a record incrementally from text and tags."""

    def __init__(self) -> None:
        self.record = Record("", status=SentenceStatus.DONE)
        self.pieces: list[str] = []
        self.length = 0
        self.word_boundaries: set[int] = set()
        self.open_tags: list[tuple[str, Span, float | None]] = []

    def add_text(self, text: str) -> None:
        if text:
            self.pieces.append(text)
            self.length += len(text)

    def open_tag(self, tag: str, span: Span, confidence: float | None = None) -> None:
        if len(self.open_tags) > MAX_NESTING_DEPTH + 1:
            raise InvalidError("Names may nest at most %(limit)s deep.", limit=MAX_NESTING_DEPTH)
        self.open_tags.append((tag, span._replace(start=self.length), confidence))

    def close_tag(self, tag: str, raw: str, report: ConversionReport) -> None:
        if not any(entry[0].lower() == tag.lower() for entry in self.open_tags):
            before = "".join(self.pieces)[-30:]
            raise InvalidError('%(tag)s, after "%(text)s", closes a tag that is not open.', tag=raw, text=before)
        if self.open_tags[-1][0].lower() != tag.lower():
            raise self._build_unclosed_error()
        _, span, confidence = self.open_tags.pop()
        if span.start == self.length:
            report.add_loss(N_("empty names"))
        elif span.type == ABBREVIATION:
            self.record.abbreviations.append((span.start, self.length))
        elif confidence is None:
            # An inner entity closes first, but of two with the same range the outer one is listed first.
            spans, index = self.record.spans, len(self.record.spans)
            while index and spans[index - 1][:2] == (span.start, self.length):
                index -= 1
            spans.insert(index, span._replace(end=self.length))
        else:
            self.record.suggestions.append(Suggestion(span.start, self.length, span.type, confidence))

    def build_record(self) -> Record:
        if self.open_tags:
            raise self._build_unclosed_error()
        record = self.record
        record.text = "".join(self.pieces)
        if self.word_boundaries:
            word_boundaries = self.word_boundaries | {0, self.length} | collect_boundaries(record.spans)
            record.words = list(pairwise(sorted(word_boundaries)))
        if record.suggestions:
            record.status = SentenceStatus.TODO
        return record

    def _build_unclosed_error(self) -> InvalidError:
        tag, span, _ = self.open_tags[-1]
        text = "".join(self.pieces)[span.start : span.start + 30]
        return InvalidError('The tag %(tag)s opens at "%(text)s" and is never closed.', tag=tag, text=text)


def has_word_bars(lines: Sequence[str]) -> bool:
    """Return whether bars separate the words of `lines`, as opposed to a stray bar in a headline or table."""
    lines = [re.sub("<[^<>]*>", "", line).strip() for line in lines if line.strip()]
    bar_count = sum(line.count("|") for line in lines)
    padded_count = sum(len(re.findall(r"(?<!\|) \| (?!\|)|-\|-", line)) for line in lines)
    ends_with_bars = all(line.endswith("|") for line in lines)
    return bar_count > 2 * padded_count and (
        ends_with_bars or (bar_count > 1 and bar_count * 12 > sum(map(len, lines)))
    )


def iter_markup_lines(context: ReadContext) -> Iterator[tuple[int, str, str]]:
    """Yield each line's number, its marked-up text, and its trailing whitespace."""
    for number, raw in context.iter_lines():
        text = raw.rstrip(" \t")
        yield number, text, raw[len(text) :] + "\n"


def terminate_line(text: str) -> str:
    """Append a newline to `text`, escaping a final space so that it is not read as trailing whitespace."""
    return f"{text[:-1]}&#32;\n" if text.endswith(" ") else text + "\n"


def unescape_references(text: str, xml: bool = True) -> str:
    return (_XML_REFERENCE if xml else _NUMERIC_REFERENCE).sub(_decode_reference, text) if "&" in text else text


def _decode_reference(match: re.Match[str]) -> str:
    reference = match[0]
    return _NAMED_REFERENCES.get(reference) or tokens.decode_code_point(
        int(reference[3:-1], 16) if reference[2] == "x" else int(reference[2:-1])
    )


def create_escaper(pattern: str, xml: bool = True) -> Callable[[str], str]:
    """Return a function that replaces each match of `pattern` with a character reference."""
    unsafe, named = re.compile(pattern), _ESCAPES if xml else {}
    return lambda text: unsafe.sub(lambda match: named.get(match[0]) or f"&#{ord(match[0])};", text)


_escape_attribute = create_escaper('[&<>|"]')


def escape_attribute(text: str, escape_spaces: bool = False) -> str:
    """Escape an attribute value. `escape_spaces` is for attributes in which TEI allows no space."""
    return _escape_attribute(tokens.escape_token(text) if escape_spaces else tokens.escape_line(text))


def parse_entity_tag(
    element: str, attributes: Mapping[str, str], report: ConversionReport
) -> tuple[Span, float | None]:
    """Return the span (without offsets) that an XML tag opens, and its confidence if a model predicted it."""
    is_generic = element.lower() in _GENERIC_ELEMENTS
    label = attributes.get("type", UNTYPED) if is_generic else element
    if not attributes:
        return Span(0, 0, label), None
    metonym = _METONYMS.get((get_default_type(label), get_default_type(attributes.get("ref", "").strip().lstrip("#"))))
    label = metonym or label
    for key in sorted(attributes.keys() - _KNOWN_ATTRIBUTES - {"type" * is_generic, "ref" * bool(metonym)}):
        report.add_loss(N_("attributes"), detail=key)
    analyses = attributes.get("ana", "").split()
    metonymy = next((analysis[10:] for analysis in map(unquote, analyses) if analysis.startswith("#metonymy-")), "")
    note, canonical, certainty = (tokens.unescape_token(attributes.get(key, "")) for key in ("n", "key", "cert"))
    span = Span(0, 0, tokens.unescape_token(label), note, canonical, certainty == "low", "#mixed" in analyses, metonymy)
    if attributes.get("resp") != _MODEL_REFERENCE:
        return span, None
    return span, float(certainty) if re.fullmatch(r"0(\.\d+)?|1(\.0+)?", certainty) else 0.5


def build_xml_tags(record: Record, abbreviation_element: str) -> list[TagPair]:
    """Return TEI tags for the entities, suggestions and abbreviations of `record`, in that order of priority."""

    def build_tag_pair(span: Span | Suggestion, extra: Mapping[str, str]) -> TagPair:
        element, attributes = _ELEMENT_BY_TYPE.get(span.type) or ("name", {"type": span.type})
        raw = "".join(f' {key}="{escape_attribute(value, escape_spaces=True)}"' for key, value in attributes.items())
        raw += "".join(f' {key}="{escape_attribute(value)}"' for key, value in extra.items() if value)
        return TagPair(span.start, span.end, f"<{element}{raw}>", f"</{element}>")

    def get_detail_attributes(span: Span) -> dict[str, str]:
        analyses = ["#mixed"] * span.mixed + [f"#metonymy-{quote(span.metonymy)}"] * bool(span.metonymy)
        return {"n": span.note, "key": span.canonical, "cert": "low" * span.uncertain, "ana": " ".join(analyses)}

    return [
        *(build_tag_pair(span, get_detail_attributes(span) if any(span[3:]) else {}) for span in record.spans),
        *(
            build_tag_pair(suggestion, {"resp": _MODEL_REFERENCE, "cert": f"{suggestion.confidence:.4f}"})
            for suggestion in record.suggestions
        ),
        *(
            TagPair(start, end, f"<{abbreviation_element}>", f"</{abbreviation_element}>")
            for start, end in record.abbreviations
        ),
    ]


def drop_crossing_tags(tag_pairs: Iterable[TagPair], report: ConversionReport) -> list[TagPair]:
    """Return `tag_pairs` without any that crosses an earlier one, and report those as losses."""
    tag_pairs = list(tag_pairs)
    ends: list[int] = []
    for pair in sorted(tag_pairs, key=lambda pair: (pair.start, -pair.end)):
        while ends and ends[-1] <= pair.start:
            ends.pop()
        if ends and ends[-1] < pair.end:
            break
        ends.append(pair.end)
    else:
        return tag_pairs
    kept: list[TagPair] = []
    for pair in tag_pairs:
        if any(spans_cross(Span(*pair[:3]), Span(*other[:3])) for other in kept):
            report.add_loss(N_("abbreviations and suggestions that cross a name"))
        else:
            kept.append(pair)
    return kept


def render_markup(
    text: str, tag_pairs: Iterable[TagPair], escape: Callable[[str], str], bar_offsets: Iterable[int] = ()
) -> str:
    """Return `text` with its tags, and a bar at each of `bar_offsets`."""
    return "".join(_iter_markup_pieces(text, tag_pairs, escape, set(bar_offsets)))


def _iter_markup_pieces(
    text: str, tag_pairs: Iterable[TagPair], escape: Callable[[str], str], bar_offsets: set[int]
) -> Iterator[str]:
    pending = sorted(tag_pairs, key=lambda pair: (pair.start, -pair.end))[::-1]
    open_tags: list[TagPair] = []
    position = 0
    for offset in sorted({len(text), *bar_offsets, *(offset for pair in pending for offset in pair[:2])}):
        yield escape(text[position:offset])
        position = offset
        while open_tags and open_tags[-1].end == offset:
            yield open_tags.pop().closing
        if offset in bar_offsets:
            yield "|"
        while pending and pending[-1].start == offset:
            open_tags.append(pending.pop())
            yield open_tags[-1].opening
