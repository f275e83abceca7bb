"""TEI P5. Entities are read from the running text of any document, and written as a schema-valid document."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count, groupby
from xml.parsers import expat

from webapp.domain.records import Record
from webapp.domain.spans import Range, trim_range
from webapp.domain.states import SentenceStatus
from webapp.errors import N_, InvalidError, TooLargeError
from webapp.formats.common import documents, limits, markup, tokens
from webapp.formats.common.json_records import parse_status
from webapp.formats.common.markup import RecordBuilder, TagPair, escape_attribute
from webapp.formats.common.read_context import ReadContext, build_too_long_error
from webapp.formats.corpus_writer import WriteContext

_ENTITY_TAGS = {"persName", "orgName", "placeName", "name", "abbr"}
_PLACE_TAGS = {"geogName", "country", "region", "settlement", "district", "bloc"}
_ANY_ENTITY = re.compile(r"<(?:\w+:)?(?:persName|orgName|placeName|geogName|name|rs)\b|<\?naam")
# Within one of these, other elements are phrases of its text. Elsewhere each element stands alone.
_PARAGRAPH_TAGS = {"p", "ab", "head", "l", "item", "cell", "s", "u", "label", "note", "desc", "figDesc", "byline"}
_CONTAINER_TAGS = {"list", "table", "row", "lg", "figure", "sp", "address", "addrLine", "floatingText", "div"}
_ASIDE_TAGS = {"note", "figure", "fw", "figDesc"}
_IGNORED_TAGS = {"teiHeader", "standOff", "facsimile", "sourceDoc", "del", "rdg", "index", "fs", "binaryObject"}
_SPACE = re.compile(r"[ \t\r\n]+")
_XML_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_escape_legal = markup.create_escaper("[&<>\r]")
_HEADER_TEMPLATE = """\
<?xml version="1.0" encoding="UTF-8"?>
<?naam sentences?>
<TEI xmlns="http://www.tei-c.org/ns/1.0">
<teiHeader><fileDesc>
<titleStmt><title>{title}</title>
<respStmt xml:id="model"><resp>suggestions</resp><name>Naam</name></respStmt></titleStmt>
<publicationStmt><p>Exported from Naam.</p></publicationStmt>
<sourceDesc><p>A named-entity corpus.</p></sourceDesc>
</fileDesc></teiHeader>
<text xml:lang="th"><body>
"""


@dataclass(slots=True)
class _Element:
    tag: str
    attributes: dict[str, str]
    preserves_space: bool = False
    in_paragraph: bool = False
    in_text: bool = False
    is_ignored: bool = False
    is_block: bool = False
    is_entity: bool = False
    child_count: int = 0
    start: int = 0
    interrupted: _Passage | None = None


@dataclass(slots=True)
class _Passage:
    """The text of a paragraph or sentence, as parsed so far."""

    builder: RecordBuilder = field(default_factory=RecordBuilder)
    words: list[tuple[Range, str]] = field(default_factory=list)
    has_pending_space: bool = False  # it is kept only if more text follows
    joins_next: bool = False  # the last word has join="right", so no space follows it
    asides: list[tuple[int, Record]] = field(default_factory=list)


def read_records(context: ReadContext) -> Iterator[Record]:
    reader = _TeiParser(context)
    parser = reader.parser
    try:
        for chunk in context.iter_chunks():
            parser.Parse(chunk if parser.CurrentByteIndex > 0 else chunk.lstrip())
            # Hold back the last record: a note that follows may still change it.
            ready, reader.ready = reader.ready[:-1], reader.ready[-1:]
            for context.line, record in ready:
                yield record
        parser.Parse("", True)
    except expat.ExpatError as error:
        context.line = error.lineno
        raise InvalidError("This is not well-formed XML: %(cause)s.", cause=expat.ErrorString(error.code)) from None
    except InvalidError:
        context.line = parser.CurrentLineNumber
        raise
    for context.line, record in reader.ready:
        yield record


class _TeiParser:
    def __init__(self, context: ReadContext) -> None:
        self.context, self.report = context, context.report
        self.has_entities = context.contains(_ANY_ENTITY)
        self.is_native = "<?naam" in context.sample_text[:200]  # Naam's own export, with its documents and spacing
        self.document: str | None = context.source.name
        self.fields: dict[str, str] = {}
        self.text_counter = count()
        self.stack = [_Element("", {})]
        self.passage = _Passage()
        self.ready: list[tuple[int, Record]] = []
        self.parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._handle_start, self._handle_end
        parser.CharacterDataHandler = self._handle_text
        parser.EntityDeclHandler = parser.SkippedEntityHandler = _reject_xml_entity

    def _handle_start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self.stack) > limits.MAX_XML_DEPTH:
            raise TooLargeError("Elements may nest at most %(limit)s deep.", limit=limits.MAX_XML_DEPTH)
        tag, parent = tag.rpartition(":")[2], self.stack[-1]
        if len(self.stack) == 1 and tag not in ("TEI", "TEI.2", "teiCorpus", "text", "body"):
            raise InvalidError("A TEI document starts with <TEI>, and this starts with <%(tag)s>.", tag=tag[:80])
        parent.child_count += 1
        preserves_space = attributes.get("xml:space", "preserve" if parent.preserves_space else "") == "preserve"
        element = _Element(tag, attributes, preserves_space, parent.in_paragraph or tag in _PARAGRAPH_TAGS)
        element.in_text = parent.in_text or tag in ("text", "body")
        element.is_ignored = (
            parent.is_ignored or tag in _IGNORED_TAGS or (parent.tag == "choice" and parent.child_count > 1)
        )
        self.stack.append(element)
        if element.is_ignored and not parent.is_ignored and not self.is_native:
            self.report.add_loss(N_("elements that are not running text"), detail=tag)
        if tag == "TEI" and len(self.stack) > 2:
            self.document = f"{self.context.source.name}#{next(self.text_counter) + 1}"
        if element.in_text and not element.is_ignored:
            self._enter_element(element, parent)

    def _enter_element(self, element: _Element, parent: _Element) -> None:
        tag, attributes, builder = element.tag, element.attributes, self.passage.builder
        open_types = {entry[1].type for entry in builder.open_tags}
        if tag in _ASIDE_TAGS and builder.length:
            element.interrupted, self.passage = self.passage, _Passage()
        if (
            tag in _ENTITY_TAGS
            or (tag == "rs" and "type" in attributes)
            or (tag in _PLACE_TAGS and "placeName" not in open_types)
        ):
            self._append_text("")
            element.is_entity = True
            builder.open_tag(
                tag, *markup.parse_entity_tag("placeName" if tag in _PLACE_TAGS else tag, attributes, self.report)
            )
        elif tag in ("w", "pc"):
            self.passage.has_pending_space &= attributes.get("join") not in ("left", "both")
            self._append_text("")
            element.start = builder.length
        elif tag == "g" and (code := re.fullmatch("U[+]([0-9A-F]{4})", attributes.get("n", ""))):
            self._append_text(tokens.decode_code_point(int(code[1], 16)))
        elif tag in ("lb", "space"):
            self.passage.has_pending_space = attributes.get("break") != "no"
        elif element.interrupted or (
            not open_types and (tag in _PARAGRAPH_TAGS | _CONTAINER_TAGS or not parent.in_paragraph)
        ):
            element.is_block = True
            self._flush_passage(element if tag == "s" else None, at_start_tag=True)
            if self.is_native and tag == "div":
                self.document, self.fields = tokens.unescape_token(attributes.get("n", "")) or None, {}
        elif tag == "rs":
            self.report.add_loss(N_("referring strings with no type"))

    def _handle_end(self, _tag: str) -> None:
        element = self.stack.pop()
        if element.is_entity:
            self.passage.builder.close_tag(element.tag, element.tag, self.report)
        elif element.tag in ("w", "pc") and element.in_text and not element.is_ignored:
            words, end = self.passage.words, self.passage.builder.length
            self.passage.joins_next = element.attributes.get("join") in ("right", "both")
            if element.start < end and (not words or words[-1][0][1] <= element.start):
                words.append(((element.start, end), tokens.unescape_token(element.attributes.get("pos", ""))))
        elif element.is_block:
            ready_count = len(self.ready)
            self._flush_passage(element)
            if element.interrupted:
                # A footnote follows the paragraph that it interrupts.
                self.passage = element.interrupted
                self.passage.asides += self.ready[ready_count:]
                del self.ready[ready_count:]

    def _handle_text(self, text: str) -> None:
        element = self.stack[-1]
        if element.is_ignored or not element.in_text or element.tag == "choice":
            return
        if element.preserves_space:
            self._append_text(text)
            return
        for index, piece in enumerate(_SPACE.split(text)):
            self.passage.has_pending_space |= index > 0
            if piece:
                self._append_text(piece)

    def _append_text(self, text: str) -> None:
        passage, builder = self.passage, self.passage.builder
        if passage.has_pending_space and not passage.joins_next and builder.length and builder.pieces[-1] != " ":
            builder.add_text(" ")
        passage.has_pending_space, passage.joins_next = False, passage.joins_next and not text
        builder.add_text(text)
        if builder.length > limits.MAX_LINE_LENGTH:
            raise build_too_long_error()

    def _flush_passage(self, element: _Element | None, at_start_tag: bool = False) -> None:
        passage, self.passage = self.passage, _Passage()
        record = passage.builder.build_record()
        attributes = element.attributes if element and not at_start_tag else {}
        record.document, record.fields = self.document, self.fields
        record.status = parse_status(
            attributes.get("type"), SentenceStatus.DONE if self.has_entities else SentenceStatus.TODO
        )
        record.words = [word for word, _ in passage.words] or None
        record.parts_of_speech = [tag for _, tag in passage.words] if any(tag for _, tag in passage.words) else None
        if self.is_native:
            self._add_native_record(record, element.tag if element and not at_start_tag else "", attributes)
        elif record.text.strip():
            is_sentence = element and element.tag == "s" and not at_start_tag
            sentences = (
                documents.split_at_ranges(record, [trim_range(record.text, 0, len(record.text))])
                if is_sentence
                else documents.split_document(record)
            )
            for sentence in sentences:
                sentence.before, sentence.after = "", sentence.after if sentence.after in ("", " ") else "\n"
                self.ready.append((self.parser.CurrentLineNumber, sentence))
        self.ready += passage.asides

    def _add_native_record(self, record: Record, tag: str, attributes: dict[str, str]) -> None:
        if tag == "note" and attributes.get("type") == "field":
            self.fields[tokens.unescape_token(attributes.get("n", ""))] = record.text
        elif tag == "note" and self.ready:
            self.ready[-1][1].note, self.ready[-1][1].flagged = record.text, attributes.get("type") == "flag"
        elif record.text.strip():
            spacing = re.fullmatch(r"(\s*)-(\s*)", tokens.unescape_token(attributes.get("rend", "")))
            record.before, record.after = spacing.groups() if spacing else ("", "\n")
            self.ready.append((self.parser.CurrentLineNumber, record))


def _reject_xml_entity(name: str, *_: object) -> None:
    raise InvalidError("The file uses the entity %(name)s. Naam expands none: write out its text.", name=name[:80])


def _escape(text: str) -> str:
    """Escape `text`. XML cannot hold most control characters, so each becomes a glyph element."""
    return _XML_ILLEGAL.sub(lambda match: f'<g n="U+{ord(match[0]):04X}"/>', _escape_legal(text))


def write_records(records: Iterable[Record], context: WriteContext) -> Iterator[str]:
    yield _HEADER_TEMPLATE.format(title=_escape(context.title))
    is_empty = True
    for name, document in groupby(records, lambda record: record.document):
        for number, record in enumerate(document):
            if not number:
                yield f'<div type="document" n="{escape_attribute(name)}">\n' if name else "<div>\n"
                for key, value in record.fields.items():
                    yield f'<note type="field" n="{escape_attribute(key)}" xml:space="preserve">'
                    yield f"{_escape(value)}</note>\n"
                yield '<ab xml:space="preserve">\n'
            yield _format_sentence(record, context)
        yield "</ab>\n</div>\n"
        is_empty = False
    yield "<p/>\n" * is_empty + "</body></text>\n</TEI>\n"


def _format_sentence(record: Record, context: WriteContext) -> str:
    tag_pairs = markup.build_xml_tags(record, "abbr")
    if record.words:
        # A word element cannot contain an entity, so words are split at the other tags' offsets.
        words = tokens.split_words(record.words, [edge for pair in tag_pairs for edge in pair[:2]])
        for (start, end), tag in zip(words, tokens.align_parts_of_speech(record, words), strict=True):
            tag_pairs.append(TagPair(start, end, f'<w pos="{escape_attribute(tag)}">' if tag else "<w>", "</w>"))
    attributes = f' type="{record.status}"' * (record.status != "done")
    if record.before or record.after != "\n":
        attributes += f' rend="{escape_attribute(record.before + "-" + record.after)}"'
    text = markup.render_markup(record.text, markup.drop_crossing_tags(tag_pairs, context.report), _escape)
    note_type = "flag" if record.flagged else "remark"
    note = f'<note type="{note_type}">{_escape(record.note)}</note>' if record.note or record.flagged else ""
    return f"<s{attributes}>{text}</s>{note}\n"
