"""Parsing of spreadsheet cells, and CSV and Excel output in which text is never run as a formula."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from io import StringIO
from tempfile import TemporaryFile
from zipfile import ZipFile

from webapp.errors import TooLargeError
from webapp.formats.common.zip_stream import CHUNK_SIZE, stream_zip

Cell = str | int | float | None
Row = tuple[int, list[str]]  # its line, and its cells
MAX_ROWS, MAX_CELL_LENGTH = 1_048_576, 32_767  # Excel's own limits
MAX_EXPORT_ROWS = 250_000  # per sheet; openpyxl's memory grows with the sheet that it reads
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_XML_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_INTEGER = re.compile(r"(-?\d{1,18}|\d{1,3}(?:,\d{3}){1,5})(?:[.,]00?)?")  # 1.000 may be one or a thousand


def normalize_cell(cell: str) -> str:
    return cell.strip().strip("\ufeff\u200b").casefold()


def parse_integer(cell: str) -> int | None:
    """Return the integer in `cell`, or None. 1, 01, 1.0 and ๑ are all 1."""
    match = _INTEGER.fullmatch(normalize_cell(cell))
    return int(match[1].replace(",", "")) if match else None


def is_new_number(previous: str, cell: str) -> bool | None:
    """Return whether the sentence number `cell` differs from `previous`, or None if only one is numeric."""
    if cell == previous or not cell.strip() or not previous.strip():
        return False
    old, new = parse_integer(previous), parse_integer(cell)
    if old is None and new is None:
        return normalize_cell(cell) != normalize_cell(previous)
    return None if old is None or new is None else old != new


def escape_formula(text: str) -> str:
    """Prefix an apostrophe to `text` that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def stream_csv(rows: Iterable[Sequence[Cell]]) -> Iterator[bytes]:
    """Yield `rows` as UTF-8 CSV with a byte order mark, without which Excel misreads Thai."""
    buffer = StringIO()
    buffer.write("\ufeff")
    writer = csv.writer(buffer)
    for row in rows:
        writer.writerow([escape_formula(cell) if isinstance(cell, str) else cell for cell in row])
        if buffer.tell() > 20_000:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()


def stream_xlsx(header: Sequence[str], groups: Iterable[Sequence[Sequence[Cell]]], title: str) -> Iterator[bytes]:
    """Yield a workbook of the row `groups`. A group that does not fit on a sheet starts the next sheet."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter
    from openpyxl.writer.excel import ExcelWriter

    workbook = Workbook(write_only=True)
    sheet, row_counts = workbook.create_sheet(title), [1]
    sheet.append(header)

    def build_cell(value: Cell) -> object:
        if not isinstance(value, str) or not value:
            return None if value == "" else value
        text = _XML_UNSAFE.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
        if len(text) > MAX_CELL_LENGTH:
            raise TooLargeError(
                "An Excel cell holds at most %(limit)s characters. Export as csv.", limit=MAX_CELL_LENGTH
            )
        if text[0] not in "=#":
            return text
        text_cell = WriteOnlyCell(sheet, text)
        text_cell.data_type = "s"  # openpyxl would take it for a formula or an error value
        return text_cell

    # `workbook.save` would write the time into the workbook and its zip, and a release must give the same bytes later.
    workbook.properties.created = workbook.properties.modified = datetime(2000, 1, 1)
    with TemporaryFile() as file:
        try:
            for rows in groups:
                if row_counts[-1] + len(rows) > MAX_EXPORT_ROWS:
                    row_counts.append(1)
                    sheet = workbook.create_sheet(f"{title} {len(row_counts)}")
                    sheet.append(header)
                row_counts[-1] += len(rows)
                for row in rows:
                    sheet.append([build_cell(value) for value in row])
        finally:  # only saving closes the sheet and removes its scratch file
            ExcelWriter(workbook, ZipFile(file, "w")).save()
        last_column = get_column_letter(len(header))
        with ZipFile(file) as parts:
            sheet_parts = [name for name in parts.namelist() if name.startswith("xl/worksheets/")]
            dimensions = {
                name: f"A1:{last_column}{row_count}" for name, row_count in zip(sheet_parts, row_counts, strict=True)
            }
            members = ((name, _stream_part(parts, name, dimensions.get(name))) for name in parts.namelist())
            yield from stream_zip(members, zip64=any(part.file_size >= 1 << 31 for part in parts.infolist()))


def _stream_part(parts: ZipFile, name: str, dimension: str | None) -> Iterator[bytes]:
    with parts.open(name) as part:
        if dimension:
            # A streamed sheet does not state its dimension, and openpyxl would read all of it once more to find that.
            yield part.read(CHUNK_SIZE).replace(
                b"<sheetViews>", f'<dimension ref="{dimension}"/><sheetViews>'.encode(), 1
            )
        yield from iter(partial(part.read, CHUNK_SIZE), b"")
