"""ThaiNER's brackets: one sentence per line, with `[PERSON]…[/PERSON]` around each entity."""

import re
from collections.abc import Iterable, Iterator

from webapp.domain.records import Record
from webapp.domain.scheme import UNTYPED, to_referent_type
from webapp.domain.spans import Span
from webapp.formats.common import markup, tokens
from webapp.formats.common.read_context import ReadContext
from webapp.formats.corpus_writer import WriteContext

_LABELS = {"P": "PERSON", "O": "ORGANIZATION", "L": "LOCATION", UNTYPED: "NE"}
_LABELS |= {to_referent_type(entity_type): _LABELS[entity_type] for entity_type in "POL"}
_TAG = re.compile(r"\[(/?)([^\s\[\]/][^\s\[\]]{0,200})\]")
_escape = markup.create_escaper(
    rf"[{markup.UNPRINTABLE}]|\[(?=[^\s\[\]\d]|\d+[^\d\]]|\d*$)|(?={markup.NUMERIC_REFERENCE})&|&$", xml=False
)


def read_records(context: ReadContext) -> Iterator[Record]:
    # A label is a tag only if the file has a closing tag for it. "[1]" and "[ภาพ]" are text.
    tags_by_line = (_TAG.findall(line) for _, line in context.reopen().iter_lines() if "[/" in line)
    labels = {label for tags in tags_by_line for is_closing, label in tags if is_closing} | set(_LABELS.values())
    for number, line, after in markup.iter_markup_lines(context):
        with context.at_line(number):
            builder, position = markup.RecordBuilder(), 0
            for tag in _TAG.finditer(line):
                if tag[2] in labels:
                    builder.add_text(markup.unescape_references(line[position : tag.start()], xml=False))
                    position = tag.end()
                    if tag[1]:
                        builder.close_tag(tag[2], tag[0], context.report)
                    else:
                        builder.open_tag(tag[2], Span(0, 0, tokens.unescape_token(tag[2])))
            builder.add_text(markup.unescape_references(line[position:], xml=False))
            if (record := builder.build_record()).text.strip():
                record.after = after
                yield record


def write_records(records: Iterable[Record], context: WriteContext) -> Iterator[str]:
    for record in records:
        labels = [
            _LABELS.get(span.type) or tokens.escape_token(span.type, extra_characters="[]/") for span in record.spans
        ]
        pairs = zip(record.spans, labels, strict=True)
        tag_pairs = [markup.TagPair(span.start, span.end, f"[{label}]", f"[/{label}]") for span, label in pairs]
        yield markup.terminate_line(markup.render_markup(record.text, tag_pairs, _escape))
