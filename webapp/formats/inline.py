"""The 2011 paper's markup as linguists type it: one sentence per line, no root element, and bare `&` and `<`."""

import re
from collections.abc import Iterable, Iterator

from webapp.domain.records import Record
from webapp.errors import InvalidError
from webapp.formats.common import markup, tokens
from webapp.formats.common.labels import get_default_type
from webapp.formats.common.read_context import ReadContext
from webapp.formats.corpus_writer import WriteContext

_TAG_NAME = r"[^\s<>/|&=\"'!?\d][^\s<>/|&=\"']{0,60}"
_TOKEN = re.compile(rf"<(/?)({_TAG_NAME})(\s[^<>]{{0,20000}}?)?(/?)>|(\|\|\||\|)|<[?!][^<>]{{0,500}}>")
_CLOSING_TAG = re.compile(rf"</({_TAG_NAME})\s*>")
_SENTENCE_TAG = re.compile(r"\s*<s(?:\s[^<>]*)?>")
_UNTERMINATED_TAG = re.compile(r"</?(?:persName|orgName|placeName|abb)\b", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""\b([\w:]{1,30})\s*=\s*(?:"([^"]*)"|['“”‘’]([^'"“”‘’]*)['"“”‘’]|([^\s"']+))""")
_DOCUMENT_TAGS = {"doc", "document", "article"}
_WRAPPER_TAGS = {"corpus", "root", "text", "body", "p", "sentence", "sent", "title", "poem", *_DOCUMENT_TAGS}
_escape = markup.create_escaper(f"[&<>|{markup.UNPRINTABLE}]")


def read_records(context: ReadContext) -> Iterator[Record]:
    return InlineParser(context, {"name"}, markup.has_word_bars(context.sample_lines)).iter_records()


class InlineParser:
    """Parses one sentence per line. `tags` are recognised even if the file never closes them."""

    def __init__(self, context: ReadContext, tags: set[str], has_word_bars: bool, xml: bool = True) -> None:
        # A name is a tag only if the file has a closing tag for it. "<ใหม่>" and "< 5" are text.
        names_by_line = (_CLOSING_TAG.findall(line) for _, line in context.reopen().iter_lines() if "</" in line)
        self.tags = tags | {name.lower() for names in names_by_line for name in names}
        self.context, self.has_word_bars = context, has_word_bars
        self.document: str | None = None
        self.document_count, self.xml = 0, xml

    def iter_records(self) -> Iterator[Record]:
        for number, line, after in markup.iter_markup_lines(self.context):
            with self.context.at_line(number):
                if (record := self._parse_line(line)).text.strip():
                    record.document, record.after = self.document, after
                    yield record

    def _parse_line(self, line: str) -> Record:
        builder, position = markup.RecordBuilder(), 0
        if line.endswith("</s>") and not line.endswith("<s></s>") and (opening := _SENTENCE_TAG.match(line)):
            line = line[opening.end() : -4]
        for match in _TOKEN.finditer(line):
            if self._is_markup(match, line):
                builder.add_text(_unescape_text(line[position : match.start()], self.xml))
                position = match.end()
                self._apply_token(match, builder)
        builder.add_text(_unescape_text(line[position:], self.xml))
        return builder.build_record()

    def _is_markup(self, match: re.Match[str], line: str) -> bool:
        if match[5]:
            return self.has_word_bars
        if (name := match[2]) is None:
            return match[0] == line.strip()  # an XML declaration or a comment
        return name.lower() in self.tags or name == "s" or (len(name) > 1 and get_default_type(name) != name)

    def _apply_token(self, match: re.Match[str], builder: markup.RecordBuilder) -> None:
        is_closing, name, raw, is_self_closing, bar = match.groups()
        if bar:
            builder.word_boundaries.add(builder.length)
            if len(bar) > 1:  # a word that is itself a bar
                builder.add_text("|")
                builder.word_boundaries.add(builder.length)
        elif name == "s":
            builder.add_text("" if is_closing else " ")
        elif name is None or is_self_closing or (name != "P" and name.lower() in _WRAPPER_TAGS):
            if name and name.lower() in _DOCUMENT_TAGS and not is_closing:
                self.document_count += 1
                self.document = _parse_attributes(raw).get("id") or f"{self.context.source.name}#{self.document_count}"
        elif is_closing:
            builder.close_tag(name, match[0], self.context.report)
        else:
            element = "abb" if name.upper() == "AB" else name
            builder.open_tag(name, *markup.parse_entity_tag(element, _parse_attributes(raw), self.context.report))


def _parse_attributes(raw: str | None) -> dict[str, str]:
    return {key.lower(): markup.unescape_references("".join(value)) for key, *value in _ATTRIBUTE.findall(raw or "")}


def _unescape_text(raw: str, xml: bool) -> str:
    if "<" in raw and (match := _UNTERMINATED_TAG.search(raw)):
        raise InvalidError('The tag in "%(text)s" lacks its closing >.', text=raw[match.start() :][:40])
    return markup.unescape_references(raw, xml)


def write_records(records: Iterable[Record], context: WriteContext) -> Iterator[str]:
    sentences = tokens.tokenize_records(records) if context.word_bars else ((record, []) for record in records)
    for record, words in sentences:
        tag_pairs = markup.drop_crossing_tags(markup.build_xml_tags(record, "abb"), context.report)
        yield markup.terminate_line(markup.render_markup(record.text, tag_pairs, _escape, (end for _, end in words)))
