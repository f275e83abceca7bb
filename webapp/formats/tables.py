"""Shared by `csv` and `xlsx`: detection of the kind of table, and reading a table of texts with metadata."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from webapp.domain.records import Record
from webapp.domain.spans import trim_range
from webapp.errors import N_, InvalidError
from webapp.formats import label_studio
from webapp.formats.common import entity_tables, word_tables
from webapp.formats.common.documents import ItemSplitter, normalize_field_value
from webapp.formats.common.json_records import JsonObject, parse_json
from webapp.formats.common.read_context import ReadContext
from webapp.formats.common.spreadsheet import Row, normalize_cell, unescape_formula
from webapp.formats.common.tokens import THAI
from webapp.text.segmentation import sentences

TEXT_HEADERS = ("text", "ข้อความ", "sentence", "ประโยค", "content", "เนื้อหา", "body", "เนื้อข่าว", "article", "message")
_HEADER_SEARCH_ROWS = 30
_ENTITY_MARKUP = re.compile(r"""</(?:persName|orgName|placeName)>|\[/[A-Z]{3}|^\[(?:[\[(]\d+, ?\d+, ?['"]|\{['"])""")
_ENTITY_MARKUP_NOTICE = N_(
    "rows with names in markup or a list, kept as text; a table gives names by start, end and type"
)


def read_table(
    rows: Iterable[Row], context: ReadContext, splitter: ItemSplitter, is_csv: bool = False
) -> Iterator[Record]:
    """Yield the records of a table of words, entities, Label Studio tasks or texts.

    `is_csv` means that formulas are escaped with an apostrophe, and that an unquoted separator can add cells.
    """
    untrimmed = (row for row in rows if any(map(str.strip, row[1])))
    if not (untrimmed_sample := list(islice(untrimmed, _HEADER_SEARCH_ROWS))):
        return
    sample, remaining = list(map(_strip_empty_cells, untrimmed_sample)), map(_strip_empty_cells, untrimmed)
    if word_table := word_tables.detect_word_table(sample):
        yield from word_table.read_records(chain(sample, remaining), context)
        return
    if {"annotation_id", "lead_time"} <= set(sample[0][1]):
        tasks = _parse_label_studio_tasks(sample[0][1], chain(sample[1:], remaining), context)
        yield from label_studio.read_tasks(tasks, context, splitter, not is_csv or label_studio.has_entities(context))
        return
    first_data_index, header, text_column = _detect_layout(sample, context)
    context.report.add_loss(N_("rows above the table"), first_data_index - bool(header))
    keys = list(map(normalize_cell, header))
    if set(keys).issuperset(entity_tables.REQUIRED_COLUMNS):
        body = chain(untrimmed_sample[first_data_index:], untrimmed)
        rows = (
            (line, list(map(unescape_formula, cells)) if is_csv else cells) for line, cells in body if cells != header
        )
        yield from entity_tables.read_entity_table(rows, keys, text_column, context, splitter)
        return
    for line, cells in chain(sample[first_data_index:], remaining):
        if cells == header:
            continue
        with context.at_line(line):
            if is_csv and header and len(cells) > len(header):
                raise InvalidError(
                    "The row has %(actual)s cells, and the header %(expected)s. Quote any text that holds a separator.",
                    actual=len(cells),
                    expected=len(header),
                )
            text = cells[text_column] if text_column < len(cells) else ""
            start, end = trim_range(text, 0, len(text))
            record = Record(text[start:end], before=text[:start], after=text[end:] + "\n")
            names = chain(map(str.strip, header), [""] * len(cells))
            named_cells = (
                (name or str(column), cell.strip())
                for column, (name, cell) in enumerate(zip(names, cells, strict=False), 1)
            )
            metadata = {name: cell for column, (name, cell) in enumerate(named_cells) if cell and column != text_column}
            record.document = metadata.pop("document", None)
            record.fields = {name: normalize_field_value(cell, context.report) for name, cell in metadata.items()}
            context.report.add_notice(_ENTITY_MARKUP_NOTICE, any(map(_ENTITY_MARKUP.search, cells)))
            yield from splitter.split_item(record, sentences.LINE_SPLIT_THRESHOLD)


def _strip_empty_cells(row: Row) -> Row:
    line, cells = row
    width = len(cells)
    while not cells[width - 1].strip():
        width -= 1
    return line, cells[:width]


def _parse_label_studio_tasks(header: list[str], rows: Iterable[Row], context: ReadContext) -> Iterator[JsonObject]:
    """Yield the tasks of Label Studio's CSV, which is its JSON-MIN with each list serialised into a cell."""
    for line, cells in rows:
        with context.at_line(line):
            pairs = zip(header, cells, strict=False)
            yield {
                key: parse_json(cell) if cell.startswith('{"' if key == "fields" else '[{"') else cell
                for key, cell in pairs
                if cell
            }


def get_text_headers(context: ReadContext) -> set[str]:
    return {normalize_cell(context.options.column)} if context.options.column else set(TEXT_HEADERS)


def _detect_layout(sample: list[Row], context: ReadContext) -> tuple[int, list[str], int]:
    """Return the index of the first data row, the header (empty if none), and the index of the text column."""
    requested_column = context.options.column
    width = max(Counter(len(cells) for _, cells in sample).most_common(), key=lambda item: item[::-1])[0]
    for index, (_, cells) in enumerate(sample):
        keys = list(map(normalize_cell, cells))
        # A column called "sentence" may hold only the sentences' numbers.
        numeric_headers = {
            key for column, key in enumerate(keys) if _are_numbers([row for _, row in sample[index + 1 :]], column)
        }
        candidates = [key for key in TEXT_HEADERS if key not in numeric_headers or key == "text"]
        text_header = next(
            (key for key in ([normalize_cell(requested_column)] if requested_column else candidates) if key in keys),
            None,
        )
        if (
            text_header
            and len(cells) >= min(width, 2)
            and (requested_column or width == 1 or len(sample[index - 1][1]) < width or not index)
        ):
            context.report.columns = [cell.strip() for cell in cells if cell.strip()]
            return index + 1, cells, keys.index(text_header)
    top_index = next(index for index, (_, cells) in enumerate(sample) if len(cells) >= width)
    rows_below = [cells for _, cells in sample[top_index + 1 :]] or [sample[top_index][1]]
    mean_lengths = [
        sum(len(cells[column]) for cells in rows_below if column < len(cells)) / len(rows_below)
        for column in range(width)
    ]
    longest_column = mean_lengths.index(max(mean_lengths))
    header = (
        sample[top_index][1]
        if _is_header(sample[top_index][1], rows_below, longest_column, mean_lengths[longest_column])
        else []
    )
    context.report.columns = [cell.strip() for cell in header if cell.strip()] or [
        str(column + 1) for column in range(width)
    ]
    if requested_column and re.fullmatch("[0-9]{1,5}", requested_column) and 0 < int(requested_column) <= width:
        return top_index + bool(header), header, int(requested_column) - 1
    has_letters = any(
        map(str.isalpha, "".join(cells[longest_column] for cells in rows_below if longest_column < len(cells)))
    )
    if (
        requested_column
        or not has_letters
        or any(
            1.5 * length > mean_lengths[longest_column]
            for column, length in enumerate(mean_lengths)
            if column != longest_column
        )
    ):
        raise InvalidError(
            "Choose the column that holds the text (--column). The columns are: %(columns)s.",
            columns=", ".join(context.report.columns)[:500],
        )
    if header or width > 1:
        context.report.add_notice(
            N_("tables whose longest column was read as the text"),
            detail=header[longest_column] if header else str(longest_column + 1),
        )
    return top_index + bool(header), header, longest_column


def _are_numbers(rows: list[list[str]], column: int) -> bool:
    return bool(rows) and all(column < len(cells) and cells[column].strip().isdigit() for cells in rows)


def _is_header(row: list[str], rows_below: list[list[str]], column: int, length: float) -> bool:
    if row in rows_below or any(cell.strip().isdigit() for cell in row):
        return False
    over_numbers = any(_are_numbers(rows_below, column) for column in range(len(row)))
    over_thai = not THAI.search(row[column]) and all(THAI.search("".join(cells)) for cells in rows_below)
    return over_numbers or (len(row[column]) < 30 and (over_thai or (len(row) > 1 and 2 * len(row[column]) < length)))
