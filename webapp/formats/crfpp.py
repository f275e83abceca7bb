"""The 2011 paper's CRF++ training file: a word, its features, and its tag in one of five answer patterns."""

from collections.abc import Iterable, Iterator
from itertools import repeat

from webapp.domain.records import Record
from webapp.domain.scheme import ENTITY_TYPES, METONYM_TYPES
from webapp.domain.spans import Range, Span, filter_outermost
from webapp.errors import N_
from webapp.formats.common import columns, tokens
from webapp.formats.common.labels import CONLL_LABELS
from webapp.formats.common.read_context import ReadContext
from webapp.formats.corpus_writer import OutputFiles, WriteContext
from webapp.text.answer_patterns import ANSWER_PATTERNS, OUTSIDE_TAG, decode_answer_tags

_WORDS_ONLY_TEMPLATE = "U00:%x[-1,0]\nU01:%x[0,0]\nU02:%x[1,0]\nU03:%x[-1,0]/%x[0,0]\nU04:%x[0,0]/%x[1,0]\nB\n"


def read_records(context: ReadContext) -> Iterator[Record]:
    return columns.read_columns(context, outside_tag=OUTSIDE_TAG)


def write_records(records: Iterable[Record], context: WriteContext) -> Iterator[str]:
    yield from columns.write_columns(_build_rows(tokens.tokenize_records(records), context), context.report)
    title = f"{context.pattern}: {ANSWER_PATTERNS[context.pattern].title}"
    context.report.add_notice(N_("sentences tagged in the answer pattern"), context.report.sentences, title)


def write_files(records: Iterable[Record], context: WriteContext) -> OutputFiles:
    yield "corpus.data", write_records(records, context)
    yield "template", [context.features.template if context.features else _WORDS_ONLY_TEMPLATE]


def _build_rows(
    sentences: Iterable[tuple[Record, list[Range]]], context: WriteContext
) -> Iterator[tuple[Record, list[Range], list[str]]]:
    features: Iterable[Iterable[Iterable[str]]] = repeat(repeat(()))
    if context.features:
        # Some features count over the whole corpus, so this export cannot stream.
        sentences = list(sentences)
        features = context.features.columns([record for record, _ in sentences], [words for _, words in sentences])
    for (record, words), cells in zip(sentences, features, strict=False):
        tags = _encode_tags(record, words, context)
        yield record, words, ["\t".join((*row, tag)) for row, tag in zip(cells, tags, strict=False)]


def _encode_tags(record: Record, words: list[Range], context: WriteContext) -> list[str]:
    pattern = ANSWER_PATTERNS[context.pattern]
    spans = [Span(span.start, span.end, _format_label(span.type)) for span in filter_outermost(record.spans)]
    tags = pattern.encode(words, spans)
    if pattern.folded:
        context.report.add_loss(
            N_("metonymies, folded into their three types"), sum(span.type in METONYM_TYPES for span in spans)
        )
    if not pattern.edges:
        context.report.add_loss(
            N_("names merged with a neighbour by pattern 1"), len(spans) - len(decode_answer_tags(words, tags))
        )
    return tags


def _format_label(entity_type: str) -> str:
    if entity_type == OUTSIDE_TAG:
        return "<U+0058>"
    return (
        entity_type if entity_type in ENTITY_TYPES else tokens.escape_token(CONLL_LABELS.get(entity_type, entity_type))
    )
