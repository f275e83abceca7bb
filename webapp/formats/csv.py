"""CSV, with commas, semicolons, tabs or bars between its cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Literal

from webapp.domain.records import Record
from webapp.errors import InvalidError
from webapp.formats import tables
from webapp.formats.common import entity_tables, limits, spreadsheet
from webapp.formats.common.documents import ItemSplitter
from webapp.formats.common.read_context import ReadContext
from webapp.formats.common.spreadsheet import Row, normalize_cell
from webapp.formats.corpus_writer import WriteContext

_SEPARATORS = "\t;,|"
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?$')  # Excel's optional first line
_NO_SEPARATOR = "\x1f"


def read_records(context: ReadContext) -> Iterator[Record]:
    return tables.read_table(iter_rows(context), context, ItemSplitter(context), is_csv=True)


def starts_with_header(context: ReadContext) -> bool:
    """Return whether the file's first line is a table header with a text column."""
    first_line = next(filter(str.strip, context.sample_lines), "")
    cells = [normalize_cell(cell).strip('"') for cell in re.split("[\t;,]", first_line)]
    return len(cells) > 1 and max(map(len, cells)) < 40 and not set(cells).isdisjoint(tables.TEXT_HEADERS)


def iter_rows(context: ReadContext) -> Iterator[Row]:
    csv.field_size_limit(limits.MAX_LINE_LENGTH)
    hint = _SEPARATOR_HINT.match(context.sample_lines[0])
    separator = hint[1] if hint and hint[1] in _SEPARATORS else _detect_separator(context)
    lines = (line for _, line in islice(context.iter_lines(keep_ends=True), bool(hint), None))
    # A tab-separated file that quotes nothing may still have text that starts with a quotation mark.
    quoting: Literal[0, 3] = (
        csv.QUOTE_MINIMAL
        if separator not in ("\t", _NO_SEPARATOR) or _is_quoted(context, separator)
        else csv.QUOTE_NONE
    )
    first_lines = context.sample_lines[bool(hint) :][:1]
    is_padded = any(line.count(separator + " ") == line.count(separator) > 0 for line in first_lines)
    rows = csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=is_padded, strict=True)
    while True:
        with context.at_line(line := rows.line_num + 1 + bool(hint)):
            try:
                cells = next(rows, None)
            except csv.Error as error:
                raise InvalidError(
                    "This row's quotation marks do not pair up (%(cause)s). Inside quotes, write each one twice.",
                    cause=str(error),
                ) from None
            if cells is None:
                return
            yield line, cells


def _is_quoted(context: ReadContext, separator: str) -> bool:
    lines = (line for _, line in context.reopen().iter_lines(keep_ends=True))
    try:
        for _ in csv.reader(lines, delimiter=separator, strict=True):
            pass
    except csv.Error:
        return False
    return True


def _detect_separator(context: ReadContext) -> str:
    """Return the separator that reveals a known header, or else gives the most rows the same cell count."""
    headers = tables.get_text_headers(context)

    def score_separator(separator: str) -> tuple[bool, float]:
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows += islice(filter(any, csv.reader(context.sample_lines, delimiter=separator)), 30)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        consistency = max(widths.values(), default=0) / max(len(rows), 1)
        is_header = any(
            headers.intersection(map(normalize_cell, row)) for row in rows if len(row) > 1 or separator == _NO_SEPARATOR
        )
        return is_header, 0.6 if separator == _NO_SEPARATOR else consistency

    return max(_SEPARATORS + _NO_SEPARATOR, key=score_separator)


def write_records(records: Iterable[Record], context: WriteContext) -> Iterator[bytes]:
    return spreadsheet.stream_csv(
        chain([entity_tables.COLUMNS], chain.from_iterable(entity_tables.build_row_groups(records)))
    )
