"""One word per row, with its tag in a column: shared by `conll` and `crfpp`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from webapp.domain.records import Record
from webapp.domain.scheme import ENTITY_TYPES
from webapp.domain.spans import Range
from webapp.domain.states import SentenceStatus
from webapp.errors import N_, InvalidError
from webapp.formats.common import tokens
from webapp.formats.common.labels import get_default_type
from webapp.formats.common.read_context import ReadContext
from webapp.formats.common.report import ConversionReport
from webapp.formats.common.tokens import TAG, THAI
from webapp.text.segmentation.sentences import MAX_SENTENCE_LENGTH

_UNPREFIXED_TAGS = {"O", "X", "P", "L", "PER", "ORG", "LOC", "MISC", "PERSON", "ORGANIZATION", "LOCATION"}
_CHUNK_LABELS = {"NP", "VP", "PP", "ADVP", "ADJP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP", "CLS"}
_EMPTY_CELLS = {"_", "-", "-X-"}
_CELL_SEPARATOR = re.compile("[ \t]+")
WORD_HEADERS = ("word", "token", "words", "tokens", "form", "คำ")
_SPACE_ROW = re.compile(r"^(?:\d+\t)?(?:<s>|<_>|<space>|<SPACE>|<U\+0020>| +\t\S)", re.MULTILINE)
_LABEL_STUDIO_ROW = re.compile(r" -X- _ \S+$")
_LABEL_STUDIO_NOTICE = N_(
    "sentences read as unfinished, as Label Studio's CoNLL stretches Thai names to spaces; its JSON does not"
)
Cells = list[str]


@dataclass(frozen=True, slots=True)
class ColumnLayout:
    """The role of each column, as detected from a file's first rows."""

    is_tab_separated: bool
    column_count: int
    word_column: int  # 1 after a column of numbers
    tag_columns: tuple[int, ...]  # more than one where entities nest
    pos_column: int | None
    outside_tag: str
    has_prefixes: bool  # B-PER, as opposed to pattern 1's bare P


def _split_cells(line: str, is_tab_separated: bool) -> Cells:
    if is_tab_separated and (cells := line.split("\t")) == line.split():
        return cells
    if is_tab_separated and "\t" in line.rstrip():
        word, *rest = line.rstrip().split("\t")
        return [word.strip(" ") or word or " ", *(cell for cell in map(str.strip, rest) if cell)]
    return _CELL_SEPARATOR.split(line.strip(" \t"))


def _is_tag(cell: str) -> bool:
    return cell in _UNPREFIXED_TAGS or bool(TAG.fullmatch(cell))


def _is_header(row: Cells) -> bool:
    return len(row) > 1 and any(cell.lower() in WORD_HEADERS for cell in row[:2]) and not any(map(_is_tag, row))


def _parse_rows(lines: Sequence[str]) -> tuple[bool, list[Cells]]:
    data_lines = [line for line in lines if line.strip() and not line.startswith("-DOCSTART-")]
    tab_flags = ["\t" in line.rstrip() for line in data_lines if line[0] != "#"]
    is_tab_separated = 2 * sum(tab_flags) > len(tab_flags)
    rows = [_split_cells(line, is_tab_separated) for line in data_lines]
    rows = rows[1:] if rows and _is_header(rows[0]) else rows
    rows = [row for row in rows if not row[0].startswith("#") or (_is_tag(row[-1]) and "=" not in row)]
    return is_tab_separated, rows


def is_mostly_true(checks: Iterable[object]) -> bool:
    """Return whether at least three quarters of `checks` are true; false if there are none."""
    results = list(map(bool, checks))
    return sum(results) >= 0.75 * len(results) > 0


def has_tags(lines: Sequence[str]) -> bool:
    rows, layout = _parse_rows(lines)[1], detect_layout(lines)
    tags = [row[layout.tag_columns[0]] if len(row) == layout.column_count > 1 else "" for row in rows]
    # A line of plain text may well end in U-23 or B-52.
    has_known_type = any(
        match and get_default_type(match[2]) in ENTITY_TYPES for match in map(TAG.fullmatch, set(tags))
    )
    return is_mostly_true(map(_is_tag, tags)) and (
        layout.is_tab_separated or has_known_type or (len(rows) > 1 and layout.outside_tag in tags)
    )


def detect_layout(lines: Sequence[str], outside_tag: str = "O") -> ColumnLayout:
    """Detect the column layout of `lines`. `outside_tag` is the default for a file whose tags do not show it."""
    is_tab_separated, rows = _parse_rows(lines)
    column_count = Counter(map(len, rows)).most_common(1)[0][0] if rows else 2
    cells_by_column = list(zip(*(row for row in rows if len(row) == column_count), strict=True)) or [()] * column_count
    word_column = int(
        column_count > 2
        and cells_by_column[0][0] in ("0", "1")
        and all(cell.isdigit() for cell in cells_by_column[0])
        and len(rows) > 1
    )
    labels_by_column = [{tag[2] for cell in set(cells) if (tag := TAG.fullmatch(cell))} for cells in cells_by_column]
    tag_columns = [
        index
        for index in range(word_column + 1, column_count)
        if is_mostly_true(map(_is_tag, cells_by_column[index]))
        and not (labels_by_column[index] and labels_by_column[index] <= _CHUNK_LABELS)
    ]
    tag_columns = (
        [index for index in tag_columns if labels_by_column[index] or set(cells_by_column[index]) == {"O"}]
        or tag_columns[-1:]
        or [column_count - 1]
    )
    tags = {cell for index in tag_columns for cell in cells_by_column[index]}
    has_prefixes = any(labels_by_column[index] for index in tag_columns)
    if "X" in tags or (not has_prefixes and tags & {"P", "L"}):
        outside_tag = "X"
    elif "O" in tags and (has_prefixes or len(tags) > 1):
        outside_tag = "O"
    cells_after_word = set(cells_by_column[word_column + 1]) if word_column + 1 < min(tag_columns) else set()
    has_pos_column = not cells_after_word <= {"Y", "N", *_EMPTY_CELLS} and is_mostly_true(
        cell.isascii() and cell == cell.upper() for cell in cells_by_column[word_column + 1]
    )
    return ColumnLayout(
        is_tab_separated,
        column_count,
        word_column,
        tuple(tag_columns),
        word_column + 1 if has_pos_column else None,
        outside_tag,
        has_prefixes,
    )


def read_columns(context: ReadContext, outside_tag: str) -> Iterator[Record]:
    layout = detect_layout(context.sample_lines, outside_tag)
    tags = {
        row[layout.tag_columns[0]]
        for row in _parse_rows(context.sample_lines)[1]
        if len(row) == layout.column_count > 1
    }
    if tags and not layout.has_prefixes and layout.outside_tag not in tags and not any(map(_is_tag, tags)):
        raise InvalidError("No column holds the tags of names, such as B-PER, I-PER and O.")
    parser = _SentenceParser(context, layout)
    used_column_count = layout.word_column + 1 + len(layout.tag_columns) + (layout.pos_column is not None)
    if layout.column_count > used_column_count and not parser.is_label_studio:
        context.report.add_loss(N_("files with extra columns, which were left out"))
    document, document_numbers = None, count(1)
    for block in iter_blocks(context):
        if block[0][1].startswith("-DOCSTART-"):
            # Label Studio opens every export with one, and means no document by it.
            document = None if parser.is_label_studio else f"{context.source.name}#{next(document_numbers)}"
            block = block[1:]
        with context:
            if record := parser.parse_block(block):
                record.document = document
                yield record


def iter_blocks(context: ReadContext) -> Iterator[list[tuple[int, str]]]:
    """Yield each run of non-blank lines, with their line numbers."""
    block: list[tuple[int, str]] = []
    for number, line in context.iter_lines():
        is_blank = not line.strip(" \t")
        if block and (is_blank or line.startswith("-DOCSTART-") or len(block) > MAX_SENTENCE_LENGTH):
            yield block
            block = []
        if not is_blank:
            block.append((number, line))
    if block:
        yield block


class _SentenceParser:
    def __init__(self, context: ReadContext, layout: ColumnLayout) -> None:
        self.context, self.layout = context, layout
        self.has_space_rows = context.contains(_SPACE_ROW)
        # Label Studio splits words at spaces only, in Thai too.
        self.is_label_studio = any(_LABEL_STUDIO_ROW.search(line) for line in context.sample_lines[:5])
        # LST20 writes a space as an underscore.
        self.underscore_is_space = not (self.has_space_rows or self.is_label_studio) and bool(
            THAI.search(context.sample_text)
        )
        self.valid_tags = {layout.outside_tag}

    def parse_block(self, block: list[tuple[int, str]]) -> Record | None:
        rows: list[Cells] = []
        for number, line in block:
            self.context.line = number
            row = _split_cells(line, self.layout.is_tab_separated)
            if (
                not rows
                and line[0] == "#"
                and not (len(row) == self.layout.column_count and _is_tag(row[self.layout.tag_columns[0]]))
            ):
                continue
            if number == 1 and _is_header(row):
                continue
            if len(row) == self.layout.column_count - 1 and line[0] == " ":
                row.insert(0, " ")
            rows.append(self._validate_row(row, line))
        if not rows:
            return None
        layout, self.context.line = self.layout, block[0][0]
        record = self._join_words([row[layout.word_column] for row in rows])
        for index in layout.tag_columns:
            record.spans += tokens.decode_tags(record.words or [], [row[index] for row in rows], layout.outside_tag)
        if layout.pos_column:
            record.parts_of_speech = [row[layout.pos_column] for row in rows]
        elif self.is_label_studio and THAI.search(record.text):
            record.words, record.status = None, SentenceStatus.TODO
            self.context.report.add_notice(_LABEL_STUDIO_NOTICE)
        return record

    def _validate_row(self, row: Cells, line: str) -> Cells:
        if len(row) != max(self.layout.column_count, 2):
            raise InvalidError(
                'The row "%(row)s" has %(actual)s columns where %(expected)s are needed: a word first, and its tag.',
                row=line[:80],
                actual=len(row),
                expected=max(self.layout.column_count, 2),
            )
        for index in self.layout.tag_columns:
            if row[index] not in self.valid_tags:
                if self.layout.has_prefixes:
                    _validate_tag(row[index], self.layout.outside_tag)
                self.valid_tags.add(row[index])
        return row

    def _join_words(self, raw_words: list[str]) -> Record:
        words = [tokens.unescape_token(word) for word in raw_words]
        if self.underscore_is_space and "_" in raw_words:
            words = [" " if cell == "_" else word for word, cell in zip(words, raw_words, strict=True)]
        if self.is_label_studio or self.has_space_rows:
            return join_words(words, [not self.has_space_rows] * len(words))
        return join_words(words, guess_spaces(words))


def join_words(words: Sequence[str], spaces_before: Sequence[bool]) -> Record:
    """Build a done record from `words`, with a space before each word whose `spaces_before` item is true."""
    pieces: list[str] = []
    ranges: list[Range] = []
    position = 0
    for word, has_space in zip(words, spaces_before, strict=True):
        if has_space and pieces:
            pieces.append(" ")
            position += 1
        pieces.append(word)
        ranges.append((position, position := position + len(word)))
    return Record("".join(pieces), status=SentenceStatus.DONE, words=ranges)


def build_tagged_record(words: Sequence[str], tags: Sequence[str]) -> Record:
    """Build a record from parallel lists of `words` and `tags`, as tables and datasets store them."""
    outside_tag = "X" if "X" in tags else "O"
    for tag in set(tags) - {outside_tag}:
        _validate_tag(tag, outside_tag)
    words = [tokens.unescape_token(word) or " " for word in words]
    record = join_words(words, guess_spaces(words))
    record.spans = tokens.decode_tags(record.words or [], tags, outside_tag)
    return record


def _validate_tag(tag: str, outside_tag: str) -> None:
    if not TAG.fullmatch(tag):
        raise InvalidError(
            '"%(tag)s" is not a tag. Tags look like B-PER or I-PER, and %(outside)s is outside any name.',
            tag=tag[:80],
            outside=outside_tag,
        )


def guess_spaces(words: Sequence[str]) -> list[bool]:
    """Guess whether a space precedes each word, in a file without space rows. Thai has none between words."""
    if " " in words:
        return [False] * len(words)
    if not any(map(THAI.search, words)):
        return [index > 0 for index in range(len(words))]
    pairs = (previous[-1] + word[0] for previous, word in zip([" ", *words], words, strict=False))
    return [pair.isascii() and pair.isalpha() for pair in pairs]


def write_columns(
    sentences: Iterable[tuple[Record, list[Range], Iterable[str]]], report: ConversionReport
) -> Iterator[str]:
    """Yield a block of rows for each (record, word ranges, remaining cells of each word) in `sentences`."""
    has_space_rows, ambiguous_count = False, 0
    for record, ranges, other_cells in sentences:
        words = [tokens.escape_token(record.text[start:end]) for start, end in ranges]
        if not has_space_rows:
            has_space_rows = any(word.startswith("<s>") for word in words)
            ambiguous_count += any(guess_spaces(words))
            words = ["<U+005F>" if word == "_" and not has_space_rows else word for word in words]
        yield "".join([f"{word}\t{cells}\n" for word, cells in zip(words, other_cells, strict=True)]) + "\n"
    report.add_loss(
        N_("sentences that will read back with spaces between Latin words"), 0 if has_space_rows else ambiguous_count
    )
