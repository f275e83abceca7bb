"""CoNLL 2002 and 2003 columns and their relatives, in IOB1, IOB2, BIOES or BILOU."""

from collections.abc import Iterable, Iterator, Sequence

from webapp.domain.records import Record
from webapp.errors import N_, InvalidError
from webapp.formats.common import columns, tokens
from webapp.formats.common.read_context import ReadContext
from webapp.formats.corpus_writer import WriteContext


def read_records(context: ReadContext) -> Iterator[Record]:
    if has_tagged_lines(context.sample_lines):
        return _read_tagged_lines(context)
    return columns.read_columns(context, outside_tag="O")


def has_tagged_lines(lines: Sequence[str]) -> bool:
    """Return whether each line is a sentence, as `word|POS|B-PER word|POS|O` (spaCy) or `word/POS/B_PER|`."""
    parsed_lines = [_parse_tagged_line(line) for line in lines[:20] if line.strip()]
    return all(parsed_lines) and any(tag == "O" and len(pairs) > 1 for pairs in parsed_lines for _, tag in pairs)


def _parse_tagged_line(line: str) -> list[tuple[str, str]]:
    """Return the (word, tag) pairs of `line`, or an empty list if it is not a tagged sentence."""
    for word_separator, field_separator in () if "\t" in line else (("|", "/"), (" ", "|"), (" ", "/")):
        items = [item.split(field_separator) for item in line.rstrip().split(word_separator) if item]
        if items and all(len(item) > 1 and (item[-1] == "O" or tokens.TAG.fullmatch(item[-1])) for item in items):
            field_count = min(3, *map(len, items))  # with or without a part of speech; a word may contain the separator
            return [(field_separator.join(item[: 1 - field_count]), item[-1]) for item in items]
    return []


def _read_tagged_lines(context: ReadContext) -> Iterator[Record]:
    for number, line in context.iter_lines():
        if line.strip():
            with context.at_line(number):
                if not (pairs := _parse_tagged_line(line)):
                    raise InvalidError(
                        'Each word in "%(text)s" needs its tag, as in the lines before: B-PER, I-PER or O.',
                        text=line[:80],
                    )
                yield columns.build_tagged_record([word for word, _ in pairs], [tag for _, tag in pairs])


def write_records(records: Iterable[Record], context: WriteContext) -> Iterator[str]:
    sentences = tokens.tokenize_records(records)
    rows = ((record, words, tokens.encode_tags(words, record.spans, context.scheme)) for record, words in sentences)
    yield from columns.write_columns(rows, context.report)
    context.report.add_notice(N_("sentences tagged in the scheme"), context.report.sentences, context.scheme.upper())
