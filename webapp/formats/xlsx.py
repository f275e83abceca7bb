"""Excel workbooks: every visible sheet, as a table."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, time
from typing import Any

from openpyxl import load_workbook

from webapp.domain.records import Record
from webapp.errors import N_, InvalidError
from webapp.formats import tables
from webapp.formats.common import entity_tables, sources, spreadsheet, tokens
from webapp.formats.common.documents import ItemSplitter
from webapp.formats.common.office import translate_office_errors
from webapp.formats.common.read_context import ReadContext
from webapp.formats.common.spreadsheet import Row, normalize_cell
from webapp.formats.corpus_writer import WriteContext

_ESCAPED = re.compile("_x([0-9A-Fa-f]{4})_")
_MAX_COLUMNS = 500


@contextmanager
def _open_visible_sheets(context: ReadContext) -> Iterator[list[Any]]:
    with context.open() as stream:
        with translate_office_errors(), warnings.catch_warnings(action="ignore"):
            sources.open_zip(context.source).close()
            workbook = load_workbook(stream, read_only=True, data_only=True)
        visible_sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        context.report.add_loss(N_("hidden sheets"), len(workbook.worksheets) - len(visible_sheets))
        yield visible_sheets


def iter_first_sheet_rows(context: ReadContext) -> Iterator[Row]:
    with _open_visible_sheets(context) as visible_sheets:
        for sheet in visible_sheets[:1]:
            yield from _iter_rows(sheet)


def read_records(context: ReadContext) -> Iterator[Record]:
    splitter = ItemSplitter(context)
    with _open_visible_sheets(context) as visible_sheets:
        # Beside a sheet with a text column, one without holds notes or totals.
        text_headers = tables.get_text_headers(context)
        data_sheets = [sheet for sheet in visible_sheets if _has_header(sheet, text_headers)] or visible_sheets
        for sheet in visible_sheets:
            if sheet in data_sheets:
                yield from tables.read_table(_iter_rows(sheet), context, splitter)
            elif any(any(cells) for _, cells in _iter_rows(sheet, 30)):
                context.report.add_loss(N_("sheets with no text column"), detail=sheet.title)


def _has_header(sheet: Any, text_headers: set[str]) -> bool:
    return any(text_headers.intersection(map(normalize_cell, cells)) for _, cells in _iter_rows(sheet, 30))


def _iter_rows(sheet: Any, max_row: int | None = None) -> Iterator[Row]:
    with translate_office_errors():
        sheet.reset_dimensions()  # some programs state them wrongly, which would cut the table short
        for number, row in enumerate(sheet.iter_rows(max_row=max_row, values_only=True), 1):
            if number > spreadsheet.MAX_ROWS or (len(row) > _MAX_COLUMNS and any(row[_MAX_COLUMNS:])):
                raise InvalidError(
                    "A sheet may have at most %(limit)s columns, and Excel's number of rows.", limit=_MAX_COLUMNS
                )
            yield number, [_format_cell(cell) for cell in row[:_MAX_COLUMNS]]


def _format_cell(cell: object) -> str:
    if isinstance(cell, str):
        return _ESCAPED.sub(lambda match: tokens.decode_code_point(int(match[1], 16)), cell)
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell)


def write_records(records: Iterable[Record], context: WriteContext) -> Iterator[bytes]:
    return spreadsheet.stream_xlsx(entity_tables.COLUMNS, entity_tables.build_row_groups(records), "names")
