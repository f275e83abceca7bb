"""Reading gazetteer entries from a text file or a spreadsheet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from webapp.errors import InvalidError, TooLargeError
from webapp.text.normalization import normalize_text

MAX_FILE_MEGABYTES = 20  # a preview page posts the file back in Base64, which must fit in a request body
MAX_ROWS, MAX_COLUMNS = 400_000, 50
_HEADER_SEARCH_ROWS, _SAMPLE_ROWS = 10, 200

_NAME_HEADER = re.compile(r"(?:[a-z]+[ _-]?)??names?(?:[ _(-].*)?|(?:ราย)?ชื่อ(?!ดัง).*|รายนาม.*")
_FAMILY_NAME_HEADER = re.compile(r"(?:last|family|sur)[ _-]?name|(?:นาม|ชื่อ)?สกุล")
_OTHER_HEADER = re.compile(
    r"entry|entries|entity|text|word|term|title|person|people|place|location|province|organi[sz]ation|abbreviation"
    r"|places|titles|organi[sz]ations|abbreviations|type|id|no\.?|#|ลำดับ(?:ที่)?|ที่|รหัส|ประเภท|หมายเหตุ|รายการ|บุคคล|สถานที่"
    r"|หน่วยงาน|องค์กร|จังหวัด|อำเภอ|ตำบล|หมู่บ้าน|ประเทศ|คำนำหน้า(?:ชื่อ|นาม)?|คำย่อ|ตัวย่อ|อักษรย่อ"
)
_NUMBER = re.compile(r"[\d\s.,/:()-]+")
_THAI_LETTER = re.compile("[ก-ฮ]")


@dataclass(frozen=True, slots=True)
class TableLayout:
    first_row: int  # the number of the first row that holds an entry, counted from 1
    columns: Sequence[int]  # indices; their cells are joined by a space, as for a given name and a family name


@dataclass(frozen=True, slots=True)
class EntryTable:
    """A file's non-empty rows, by row number."""

    file_name: str
    rows: dict[int, list[str]]

    def get_column_samples(self) -> list[list[str]]:
        """Return the first few non-empty cells of each column."""
        columns = zip_longest(*list(self.rows.values())[:_SAMPLE_ROWS], fillvalue="")
        return [[cell for cell in column if cell][:3] for column in columns]

    def get_entries(self, layout: TableLayout) -> dict[int, str]:
        """Return the text of each row that `layout` selects, by row number."""
        return {
            number: " ".join(cells[index] for index in layout.columns if 0 <= index < len(cells))
            for number, cells in self.rows.items()
            if number >= layout.first_row
        }

    def detect_layout(self) -> TableLayout:
        """Skip the header and any caption above it, and choose the name columns, or else the first with text."""
        numbers, rows = list(self.rows), list(self.rows.values())[:_SAMPLE_ROWS]
        header_index = _find_header_index(rows)
        header = [] if header_index is None else [cell.casefold() for cell in rows[header_index]]
        body = rows if header_index is None else rows[header_index + 1 :]
        text_columns = [
            index
            for index, cells in enumerate(zip_longest(*body, fillvalue=""))
            if 2 * sum(bool(cell) and not _NUMBER.fullmatch(cell) for cell in cells) > len(body)
        ]
        named = [index for index in text_columns if index < len(header) and _NAME_HEADER.fullmatch(header[index])]
        first, *_ = *named, *text_columns, 0
        has_family_name = len(header) > first + 1 and _FAMILY_NAME_HEADER.fullmatch(header[first + 1])
        first_row = 1 if header_index is None else numbers[header_index] + 1
        return TableLayout(first_row, [first, first + 1] if has_family_name else [first])


def _find_header_index(rows: list[list[str]]) -> int | None:
    """Return the index of the header among `rows`, or None if they have none."""
    widths = [sum(map(bool, cells)) for cells in rows]
    # A caption fills one cell, above a table that fills several or above a single column's header.
    is_wide = 2 * sum(width > 1 for width in widths) >= len(rows)
    candidates = (
        index
        for index, cells in enumerate(rows[:_HEADER_SEARCH_ROWS])
        if (widths[index] > 1 if is_wide else index == 1 and _NAME_HEADER.fullmatch(cells[0].casefold()))
    )
    index = next(candidates, 0)
    first, body = rows[index], rows[index + 1 :]
    for cell, *cells in zip_longest(first, *body, fillvalue=""):
        is_title = _NAME_HEADER.fullmatch(key := cell.casefold()) or _OTHER_HEADER.fullmatch(key)
        # A value such as จังหวัด in a column of types recurs below, and a header does not.
        if is_title and cell not in cells:
            return index
        if cell and len(first) > 1 and cells and all(map(_NUMBER.fullmatch, cells)) and not _NUMBER.fullmatch(cell):
            return index
    is_body_thai = bool(body) and all(_THAI_LETTER.search("".join(cells)) for cells in body)
    return index if widths[index] > 1 and is_body_thai and "".join(first).isascii() else None


def read_entry_table(file_name: str, data: bytes) -> EntryTable:
    """Read a CSV file, the first sheet of a workbook, or text with a row on each line and tabs between any cells."""
    # Imported here, since the server should not load the file readers at startup.
    from webapp.formats import csv, xlsx
    from webapp.formats.common import read_context, sources, spreadsheet
    from webapp.formats.common.report import ConversionReport

    if len(data) > MAX_FILE_MEGABYTES << 20:
        raise TooLargeError(
            "%(file)s is larger than %(limit)s MB. Split it into smaller files. Nothing was changed.",
            file=file_name,
            limit=MAX_FILE_MEGABYTES,
        )
    source = sources.create_bytes_source(file_name, data)
    context = read_context.ReadContext(source, read_context.ReadOptions(), ConversionReport())
    if source.suffix == ".xlsx":
        numbered_rows = xlsx.iter_first_sheet_rows(context)
    elif data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"%PDF", b"{\\rtf")):
        raise InvalidError(
            "%(file)s is not text, CSV or an .xlsx workbook. Save it as one of those. Nothing was changed.",
            file=file_name,
        )
    elif source.suffix in (".csv", ".tsv"):
        numbered_rows = (
            (number, list(map(spreadsheet.unescape_formula, cells))) for number, cells in csv.iter_rows(context)
        )
    else:
        numbered_rows = ((number, line.split("\t")) for number, line in context.iter_lines())
    rows: dict[int, list[str]] = {}
    for number, cells in numbered_rows:
        if normalize_text("".join(cells)):
            rows[number] = [cell.strip("\ufeff").strip() for cell in cells[:MAX_COLUMNS]]
        if len(rows) > MAX_ROWS:
            raise TooLargeError(
                "%(file)s has over %(limit)s rows. Nothing was changed.", file=file_name, limit=MAX_ROWS
            )
    if not rows:
        raise InvalidError("%(file)s holds no names. Nothing was changed.", file=file_name)
    return EntryTable(file_name, rows)
