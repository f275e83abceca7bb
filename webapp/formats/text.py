"""Plain text. A file is a document, and it exports exactly as it came."""

import re
from collections.abc import Iterable, Iterator

from webapp.domain.records import Record
from webapp.domain.spans import trim_range
from webapp.errors import N_
from webapp.formats.common.documents import group_by_file
from webapp.formats.common.read_context import ReadContext
from webapp.formats.corpus_writer import OutputFiles, WriteContext
from webapp.text.segmentation import sentences

_CLOSING_TAG = re.compile(r"</[^\s<>]{1,40}>")


def read_records(context: ReadContext) -> Iterator[Record]:
    if not context.options.format and (tag := _CLOSING_TAG.search(context.sample_text, 0, 50_000)):
        context.report.add_notice(N_("files whose tags were kept as text; the format inline reads them"), detail=tag[0])
    # A record is held until the next one starts, which determines its trailing whitespace.
    pending: Record | None = None
    gap: list[str] = []
    for number, line in context.iter_lines(keep_ends=True):
        position = 0
        for start, end in (
            [trim_range(line, 0, len(line))] if context.options.whole_lines else sentences.segment_sentences(line)
        ):
            if start == end:
                continue
            space = "".join(gap) + line[position:start]
            if pending:
                pending.after = space
                yield pending
            context.line, position, gap = number, end, []
            pending = Record(line[start:end], document=context.source.name, before="" if pending else space)
        gap.append(line[position:])
    if pending:
        pending.after = "".join(gap)
        yield pending
    else:
        context.report.add_loss(N_("empty files"))


def write_records(records: Iterable[Record], context: WriteContext) -> Iterator[str]:
    previous: Record | None = None
    for record in records:
        if previous and previous.document != record.document and not previous.after.endswith(("\n", "\r")):
            yield "\n"
        yield record.before + record.text + record.after
        previous = record


def write_files(records: Iterable[Record], context: WriteContext) -> OutputFiles:
    for path, document in group_by_file(records):
        yield path + ".txt", write_records(document, context)
