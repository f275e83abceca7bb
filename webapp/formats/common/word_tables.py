"""A spreadsheet with one word and its tag per row. An empty row or a new sentence number ends a sentence."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from webapp.domain.records import Record
from webapp.errors import N_, InvalidError
from webapp.formats.common import columns
from webapp.formats.common.read_context import ReadContext
from webapp.formats.common.spreadsheet import Row, is_new_number, normalize_cell
from webapp.formats.common.tokens import TAG
from webapp.text.segmentation.sentences import MAX_SENTENCE_LENGTH

_TAG_HEADERS = {"tag", "tags", "ner", "ne", "ner_tag", "ner_tags", "label", "labels", "entity", "bio", "iob"}


@dataclass(frozen=True, slots=True)
class WordTable:
    first_data_index: int
    word_column: int
    tag_column: int
    sentence_column: int | None

    def read_records(self, rows: Iterable[Row], context: ReadContext) -> Iterator[Record]:
        for sentence in self._group_rows(islice(rows, self.first_data_index, None), context):
            with context.at_line(sentence[0][0]):
                words = [_get_cell(cells, self.word_column).strip(" ") for _, cells in sentence]
                yield columns.build_tagged_record(
                    words, [_get_cell(cells, self.tag_column).strip() for _, cells in sentence]
                )
            used_column_count = 2 + (self.sentence_column is not None)
            context.report.add_loss(
                N_("sentences' cells in other columns"), any(len(row) > used_column_count for _, row in sentence)
            )

    def _group_rows(self, rows: Iterable[Row], context: ReadContext) -> Iterator[list[Row]]:
        sentence: list[Row] = []
        number = ""
        for line, cells in rows:
            # Some tables number only the first row of each sentence.
            previous, number = number, _get_cell(cells, self.sentence_column).strip() or number
            starts_sentence = (
                is_new_number(previous, number) if number else bool(sentence) and line > sentence[-1][0] + 1
            )
            if starts_sentence is None:
                context.line = line
                raise InvalidError(
                    'The sentence number "%(here)s" follows "%(there)s". Write all of them as whole numbers.',
                    here=number[:80],
                    there=previous[:80],
                )
            if sentence and (starts_sentence or len(sentence) > MAX_SENTENCE_LENGTH):
                yield sentence
                sentence = []
            sentence.append((line, cells))
        if sentence:
            yield sentence


def _get_cell(cells: list[str], column: int | None) -> str:
    return cells[column] if column is not None and column < len(cells) else ""


def _are_tags(rows: list[Row], column: int) -> bool:
    """Return whether most cells of `column` are tags, so that a mistyped tag is an error on its own line."""
    tags = [_get_cell(cells, column).strip() for _, cells in rows]
    return bool({"O", "X"} & set(tags)) and columns.is_mostly_true(
        tag in ("O", "X") or TAG.fullmatch(tag) for tag in tags
    )


def detect_word_table(sample: list[Row]) -> WordTable | None:
    for index, (_, cells) in enumerate(sample):
        keys = list(map(normalize_cell, cells))
        word_column = next((column for column, key in enumerate(keys) if key in columns.WORD_HEADERS), None)
        tag_columns = [column for column in range(len(keys)) if _are_tags(sample[index + 1 :], column)]
        if word_column is not None and tag_columns:
            tag_column = next((column for column in tag_columns if keys[column] in _TAG_HEADERS), tag_columns[-1])
            sentence_column = next(
                (column for column, key in enumerate(keys) if key.startswith(("sent", "ประโยค"))), None
            )
            return WordTable(index + 1, word_column, tag_column, sentence_column)
    return WordTable(0, 0, 1, None) if all(len(cells) == 2 for _, cells in sample) and _are_tags(sample, 1) else None
