"""NECTEC's BEST corpus: a bar after each word, `<NE>` around untyped entities and `<AB>` around abbreviations."""

from collections.abc import Iterable, Iterator

from webapp.domain.records import Record
from webapp.domain.spans import filter_outermost
from webapp.domain.states import SentenceStatus
from webapp.errors import N_
from webapp.formats.common import markup, tokens
from webapp.formats.common.read_context import ReadContext
from webapp.formats.corpus_writer import WriteContext
from webapp.formats.inline import InlineParser

_escape = markup.create_escaper(f"[<|{markup.UNPRINTABLE}]|(?={markup.NUMERIC_REFERENCE})&|&$", xml=False)


def read_records(context: ReadContext) -> Iterator[Record]:
    for record in InlineParser(context, {"ne", "ab", "poem"}, has_word_bars=True, xml=False).iter_records():
        # If only the lines without entities were done, a model would learn that there are no entities.
        record.status = SentenceStatus.TODO
        yield record


def write_records(records: Iterable[Record], context: WriteContext) -> Iterator[str]:
    for record, words in tokens.tokenize_records(records):
        entities = [markup.TagPair(span.start, span.end, "<NE>", "</NE>") for span in filter_outermost(record.spans)]
        abbreviations = [markup.TagPair(start, end, "<AB>", "</AB>") for start, end in record.abbreviations]
        tag_pairs = markup.drop_crossing_tags(entities + abbreviations, context.report)
        # In BEST an entity is one word.
        interior_offsets = {offset for entity in entities for offset in range(entity.start + 1, entity.end)}
        bar_offsets = [end for _, end in words if end not in interior_offsets]
        context.report.add_loss(
            N_("word boundaries inside names"), len(words) - len(bar_offsets) if record.words else 0
        )
        yield markup.render_markup(record.text, tag_pairs, _escape, bar_offsets) + "\n"
