"""A spreadsheet with one entity per row: its sentence, type, start and end."""

import re
from collections.abc import Iterable, Iterator

from webapp.domain.records import Record
from webapp.domain.spans import SPAN_DETAIL_FIELDS, Span, Suggestion
from webapp.errors import N_, InvalidError
from webapp.formats.common.documents import ItemSplitter
from webapp.formats.common.json_records import validate_status
from webapp.formats.common.offsets import QuoteLocator
from webapp.formats.common.read_context import ReadContext
from webapp.formats.common.report import ConversionReport
from webapp.formats.common.spreadsheet import Cell, Row, is_new_number, normalize_cell, parse_integer

REQUIRED_COLUMNS = ("type", "start", "end")
COLUMNS = (
    "document",
    "sentence",
    "status",
    "text",
    "name",
    *REQUIRED_COLUMNS,
    "confidence",
    *SPAN_DETAIL_FIELDS,
    "fields",
)
_SENTENCE_COLUMNS = ("document", "sentence", "status", "text", "fields")  # the same in all rows of a sentence
_FIELD = re.compile(r"((?:\\.|[^\\=\n])*)=(.*)")
_DUPLICATE_NOTICE = N_("sentences with the text of the one before and another number, kept as two")
_Cells = dict[str, str]


def read_entity_table(
    rows: Iterable[Row], keys: list[str], text_column: int, context: ReadContext, splitter: ItemSplitter
) -> Iterator[Record]:
    for key in set(keys) - {*COLUMNS, keys[text_column]}:
        context.report.add_loss(N_("columns that a table of names has no use for"), detail=key)
    keys = ["text" if index == text_column else "" if key == "text" else key for index, key in enumerate(keys)]
    seen: set[int] = set()
    for shared, sentence_rows in _group_rows(rows, keys, context):
        with context.at_line(sentence_rows[0][0]):
            number = shared["sentence"].strip()
            digest = hash((shared["document"], parse_integer(number) or number, shared["text"]))
            if number and digest in seen:
                raise InvalidError("The rows of this sentence are not together. Sort the table by its column sentence.")
            seen.add(digest)
            record = Record(shared["text"], status=validate_status(shared["status"] or "done"))
            record.document = shared["document"] or None
            pairs = filter(None, map(_FIELD.fullmatch, re.split(r"\r?\n", shared["fields"])))
            record.fields = {_unescape_field(pair[1]): _unescape_field(pair[2]) for pair in pairs}
            for context.line, row in sentence_rows:
                _validate_shared_cells(row, shared, sentence_rows[0][0])
                if any(row[key].strip() for key in REQUIRED_COLUMNS):
                    _add_entity(record, row, context.report)
            yield splitter.assign_document(record)


def _group_rows(
    rows: Iterable[Row], keys: list[str], context: ReadContext
) -> Iterator[tuple[_Cells, list[tuple[int, _Cells]]]]:
    """Yield each sentence's shared cells and its rows. One row may supply a cell for all, as merged cells do."""
    blank = dict.fromkeys(COLUMNS, "")
    shared, sentence_rows = blank, list[tuple[int, _Cells]]()
    for line, cells in rows:
        row = blank.copy()
        row.update(zip(keys, cells, strict=False))
        row["status"] = normalize_cell(row["status"])
        if sentence_rows and _starts_new_sentence(row, shared):
            context.report.add_notice(
                _DUPLICATE_NOTICE, row["text"] == shared["text"] and row["document"] == shared["document"]
            )
            yield shared, sentence_rows
            shared, sentence_rows = blank, []
        shared = shared | {key: row[key] for key in _SENTENCE_COLUMNS if not shared[key]} if sentence_rows else row
        sentence_rows.append((line, row))
    if sentence_rows:
        yield shared, sentence_rows


def _starts_new_sentence(row: _Cells, shared: _Cells) -> bool:
    documents, numbers = ((shared[key].strip(), row[key].strip()) for key in ("document", "sentence"))
    if all(documents) and documents[0] != documents[1]:
        return True
    if row["text"] not in ("", shared["text"]):
        # Under the same number it is an edit to one row of the sentence, which `_validate_shared_cells` refuses.
        return not all(numbers) or documents[0] != documents[1] or is_new_number(*numbers) is not False
    return all(numbers) and is_new_number(*numbers) is True


def _validate_shared_cells(row: _Cells, shared: _Cells, first_line: int) -> None:
    conflicting_columns = [key for key in ("text", "status", "fields") if row[key] not in ("", shared[key])]
    if row["sentence"] != shared["sentence"] and is_new_number(shared["sentence"], row["sentence"]) is None:
        conflicting_columns.append("sentence")
    if conflicting_columns:
        raise InvalidError(
            'This row and line %(line)s seem to be of one sentence, but their column %(column)s has "%(here)s" and '
            '"%(there)s". Make them the same, or give each sentence a number of its own.',
            line=first_line,
            column=conflicting_columns[0],
            here=row[conflicting_columns[0]][:80],
            there=shared[conflicting_columns[0]][:80],
        )


def _add_entity(record: Record, row: _Cells, report: ConversionReport) -> None:
    start, end = parse_integer(row["start"]), parse_integer(row["end"])
    try:
        score = float(row["confidence"].replace(",", ".")) if row["confidence"].strip() else None
    except ValueError:
        start = None
    if start is None or end is None:
        raise InvalidError(
            "The columns start, end and confidence must hold numbers. "
            'They hold "%(start)s", "%(end)s" and "%(confidence)s".',
            **{key: row[key][:80] for key in ("start", "end", "confidence")},
        )
    if row["name"].strip() not in ("", record.text[start:end].strip()):
        [(start, end)] = QuoteLocator(record.text, report).locate_parts([(start, end)], row["name"])
    if score is not None:
        record.suggestions.append(Suggestion(start, end, row["type"], score if 0 <= score <= 1 else 0.5))
        return
    uncertain, mixed = (normalize_cell(row[key]) not in ("", "no", "false", "0") for key in ("uncertain", "mixed"))
    record.spans.append(Span(start, end, row["type"], row["note"], row["canonical"], uncertain, mixed, row["metonymy"]))


def _unescape_field(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: {"n": "\n", "r": "\r"}.get(match[1], match[1]), text)


def _escape_field(text: str) -> str:
    return text.replace("\\", "\\\\").replace("\n", r"\n").replace("\r", r"\r")


def build_row_groups(records: Iterable[Record]) -> Iterator[list[list[Cell]]]:
    """Yield the rows of each record: one per entity or suggestion, or a single row if it has none."""
    for number, record in enumerate(records, 1):
        sentence: list[Cell] = [record.document, number, record.status, record.text]
        fields = "\n".join(
            _escape_field(key).replace("=", r"\=") + "=" + _escape_field(item) for key, item in record.fields.items()
        )
        entity_rows = [_build_entity_cells(record, span, None) for span in record.spans]
        entity_rows += [
            _build_entity_cells(record, suggestion.without_details(), round(suggestion.confidence, 4))
            for suggestion in record.suggestions
        ]
        yield [[*sentence, *cells, fields] for cells in entity_rows or [[None] * (len(COLUMNS) - 5)]]


def _build_entity_cells(record: Record, span: Span, score: float | None) -> list[Cell]:
    details = span.note, span.canonical, "yes" * span.uncertain, "yes" * span.mixed, span.metonymy
    return [record.text[span.start : span.end], span.type, span.start, span.end, score, *details]
