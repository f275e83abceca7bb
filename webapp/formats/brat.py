"""brat standoff: each document is a .txt, with its annotations in an .ann beside it."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import count, pairwise
from tempfile import SpooledTemporaryFile
from typing import IO

from webapp.domain.records import Record
from webapp.domain.spans import Span, validate_range
from webapp.domain.states import SentenceStatus
from webapp.errors import N_, InvalidError
from webapp.formats.common import documents, tokens
from webapp.formats.common.labels import ABBREVIATION, CONLL_LABELS
from webapp.formats.common.offsets import QuoteLocator
from webapp.formats.common.read_context import BOM, ReadContext
from webapp.formats.corpus_writer import OutputFiles, WriteContext

_ENTITY_LINE = re.compile(r"(T\S*)\t(\S+) (\d{1,10} \d{1,10}(?:;\d{1,10} \d{1,10})*)(?:\t(.*))?", re.DOTALL)
_MODIFIER_LINE = re.compile(r"([REAMN#*])\S*\t(\S+) (\S+) ?([^\t]*)(?:\t(.*))?", re.DOTALL)
_EVENT_LINE = re.compile(r"E\S*\t\S")
_LOSS_BY_LINE_KIND = {"R": N_("relations"), "*": N_("relations"), "#": N_("notes on relations and events")}
_FLAG_FIELDS = {"Uncertain": "uncertain", "Mixed": "mixed"}
_CONFIGURATION_TEMPLATE = """\
[entities]
{labels}

[relations]
<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>

[events]

[attributes]
Uncertain\tArg:<ENTITY>
Mixed\tArg:<ENTITY>
"""


def read_records(context: ReadContext) -> Iterator[Record]:
    source = context.source
    if source.suffix == ".ann":
        raise InvalidError("A brat .ann file needs the .txt file of the same name beside it.")
    document = Record(context.read_text(), document=source.name, after="")
    # brat makes an empty .ann for each document that nobody has annotated.
    if source.annotations and source.annotations.size:
        skipped_before = context.report.skipped
        has_bom = context.sample_bytes.startswith(codecs.BOM_UTF8)
        parser = _AnnotationParser(QuoteLocator(document.text, context.report, has_bom))
        annotation_context = ReadContext(source.annotations, context.options, context.report)
        # Attributes and notes may come before the entities that they belong to.
        for number, line in sorted(annotation_context.iter_lines(), key=lambda item: not item[1].startswith("T")):
            if line.strip():
                with annotation_context.at_line(number):
                    parser.add_line(line)
        document.spans = list(parser.spans_by_id.values())
        document.status = SentenceStatus.DONE if context.report.skipped == skipped_before else SentenceStatus.PARTIAL
    return documents.split_document(document)


class _AnnotationParser:
    """Collects the spans of one .ann file by their ids."""

    def __init__(self, locator: QuoteLocator) -> None:
        self.locator, self.report = locator, locator.report
        self.spans_by_id: dict[str, Span] = {}

    def add_line(self, line: str) -> None:
        if entity_match := _ENTITY_LINE.fullmatch(line):
            self._add_entity(*entity_match.groups())
        elif _EVENT_LINE.match(line):
            self.report.add_loss(N_("events"))
        elif modifier_match := _MODIFIER_LINE.fullmatch(line):
            self._add_modifier(*modifier_match.groups(""))
        else:
            raise InvalidError(
                '"%(text)s" is not a brat annotation. A name is an id, a tab, TYPE START END, a tab and its text.',
                text=line[:80],
            )

    def _add_entity(self, entity_id: str, label: str, offsets: str, quote: str | None) -> None:
        text = self.locator.text
        parts = [(int(start), int(end)) for start, end in map(str.split, offsets.split(";"))]
        if entity_id in self.spans_by_id:
            raise InvalidError("The id %(id)s is used twice.", id=entity_id[:80])
        if quote:
            parts = self.locator.locate_parts(parts, quote)
        # brat splits an entity into fragments at each line break.
        if any(end > start or text[end:start].strip() for (_, end), (start, _) in pairwise(parts)):
            self.report.add_loss(N_("discontinuous names"))
        elif parts[0][0] == parts[-1][1]:
            self.report.add_loss(N_("empty names"))
        else:
            validate_range(text, parts[0][0], parts[-1][1])
            if text[parts[0][0] : parts[-1][1]].isspace():
                self.report.add_loss(N_("names that hold only spaces"))
            else:
                self.spans_by_id[entity_id] = Span(parts[0][0], parts[-1][1], tokens.unescape_token(label))

    def _add_modifier(self, kind: str, label: str, target: str, value: str, text: str) -> None:
        span = None if kind in "R*" else self.spans_by_id.get(target)
        if span and kind == "#":
            self.spans_by_id[target] = span._replace(
                note="\n".join(filter(None, (span.note, tokens.unescape_token(text))))
            )
        elif span and kind == "N":
            self.spans_by_id[target] = span._replace(canonical=tokens.unescape_token(text) or value)
            self.report.add_loss(N_("links to knowledge bases"), not value.startswith("Naam:"))
        elif span and label in _FLAG_FIELDS:
            self.spans_by_id[target] = (
                span._replace(uncertain=True) if label == "Uncertain" else span._replace(mixed=True)
            )
        elif span and label == "Metonymy":
            self.spans_by_id[target] = span._replace(metonymy=tokens.unescape_token(value))
        else:
            self.report.add_loss(
                _LOSS_BY_LINE_KIND.get(kind, N_("attributes")), detail="" if kind in _LOSS_BY_LINE_KIND else label
            )


def write_files(records: Iterable[Record], context: WriteContext) -> OutputFiles:
    labels = dict.fromkeys(("PER", "ORG", "LOC", "LO", "OL"))
    for path, document in documents.group_by_file(records):
        with SpooledTemporaryFile(1 << 20, "w+", encoding="utf-8", newline="") as annotations:
            yield path + ".txt", _write_document(document, annotations, labels, context)
            annotations.seek(0)
            yield path + ".ann", annotations
    yield "annotation.conf", [_CONFIGURATION_TEMPLATE.format(labels="\n".join(labels))]


def _write_document(
    records: Iterable[Record], annotations: IO[str], labels: dict[str, None], context: WriteContext
) -> Iterator[str]:
    """Yield the document's text, while writing its spans to `annotations` and collecting their `labels`."""
    position, entity_numbers, has_done_sentence = 0, count(1), False
    for record in records:
        piece = record.before + record.text + record.after
        # Such a file gets a second byte order mark, and brat counts both.
        position += not position and piece.startswith(BOM)
        for span in [*record.spans, *(Span(start, end, ABBREVIATION) for start, end in record.abbreviations)]:
            labels[label := tokens.escape_token(CONLL_LABELS.get(span.type, span.type))] = None
            lines = _format_annotation_lines(
                next(entity_numbers), span._replace(type=label), record.text, position + len(record.before)
            )
            annotations.writelines(lines)
        position += len(piece)
        has_done_sentence |= record.status == "done"
        is_whole_line = documents.LINE_PATTERN.fullmatch(record.text) and "\n" in record.after
        context.report.add_loss(
            N_("the edges of sentences that are not whole lines"), not is_whole_line and bool(record.after)
        )
        yield piece
    if has_done_sentence and next(entity_numbers) == 1:
        annotations.write("\n")  # distinguishes "no entities" from "not annotated"


def _format_annotation_lines(number: int, span: Span, text: str, offset: int) -> Iterator[str]:
    parts = list(documents.LINE_PATTERN.finditer(text, span.start, span.end))
    offsets = ";".join(f"{offset + part.start()} {offset + part.end()}" for part in parts)
    yield f"T{number}\t{span.type} {offsets}\t{' '.join(part[0] for part in parts)}\n"
    if span.note:
        yield f"#{number}\tAnnotatorNotes T{number}\t{tokens.escape_line(span.note)}\n"
    if span.canonical:
        yield f"N{number}\tReference T{number} Naam:{number}\t{tokens.escape_line(span.canonical)}\n"
    attributes = [f"{label} T{number}" for label, key in _FLAG_FIELDS.items() if getattr(span, key)]
    attributes += [f"Metonymy T{number} {tokens.escape_token(span.metonymy)}"] * bool(span.metonymy)
    for index, attribute in enumerate(attributes):
        yield f"A{3 * number + index}\t{attribute}\n"
