"""The entry point for writing: streams records as bytes, and counts what the format cannot carry."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from webapp.domain.records import Record
from webapp.domain.scheme import UNTYPED, to_referent_type
from webapp.domain.spans import Range, filter_outermost
from webapp.formats import registry
from webapp.formats.common.read_context import BOM
from webapp.formats.common.report import ConversionReport
from webapp.formats.common.zip_stream import CHUNK_SIZE, stream_zip
from webapp.formats.registry import CAPABILITY_TITLES, Format, FormatCapabilities

Pieces = Iterable[str] | Iterable[bytes]
OutputFiles = Iterator[tuple[str, Pieces]]


@dataclass(frozen=True, slots=True)
class FeatureColumns:
    """Extra columns for `crfpp`, and the template file that reads them."""

    # Given all the records and their words: for each record, for each word, its cells.
    columns: Callable[[list[Record], list[list[Range]]], Sequence[Sequence[Sequence[str]]]]
    template: str


@dataclass(frozen=True, slots=True)
class WriteContext:
    """The export options, and the report that a format's `write_records` fills."""

    format: str = "jsonl"
    pattern: int = 5  # crfpp
    scheme: str = "iob2"  # conll
    word_bars: bool = False  # inline
    fold: bool = False
    suggestions: bool = False
    features: FeatureColumns | None = None
    title: str = "Naam corpus"
    report: ConversionReport = field(default_factory=ConversionReport)

    @property
    def target(self) -> Format:
        return registry.get_format(self.format, registry.WRITABLE_FORMATS)

    @property
    def needs_directory(self) -> bool:
        return not self.target.writes_single_file


def write_corpus(records: Iterable[Record], context: WriteContext, zipped: bool = False) -> Iterator[bytes]:
    """Stream `records` as one file, or as a zip if `zipped` is set or the format needs a directory."""
    if zipped or context.needs_directory:
        return stream_zip(write_corpus_files(records, context), zip64=not context.target.writes_directory)
    target = context.target
    return _encode_chunks(
        target.load_module().write_records(_prepare_records(records, context, target.capabilities), context)
    )


def write_corpus_files(records: Iterable[Record], context: WriteContext) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Yield the relative path and bytes of each file of a directory export. Consume each before the next."""
    target = context.target
    if not target.writes_directory:
        yield "corpus" + target.suffix, write_corpus(records, context)
        return
    capabilities = target.capabilities if target.name == "crfpp" else target.capabilities | FormatCapabilities.DOCUMENTS
    for name, pieces in target.load_module().write_files(_prepare_records(records, context, capabilities), context):
        yield name, _encode_chunks(pieces)


def _encode_chunks(pieces: Pieces) -> Iterator[bytes]:
    """Encode `pieces` as UTF-8, in chunks of at least `CHUNK_SIZE` bytes but for the last."""
    chunk, is_first = bytearray(), True
    for piece in pieces:
        if isinstance(piece, str):
            # Readers drop one byte order mark, so text that starts with that character needs another.
            piece = (BOM + piece if is_first and piece.startswith(BOM) else piece).encode()
        is_first = is_first and not piece
        chunk += piece
        if len(chunk) >= CHUNK_SIZE:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)


_LOSS_COUNTERS: dict[FormatCapabilities, Callable[[Record], int]] = {
    FormatCapabilities.ENTITIES: lambda record: len(record.spans),
    FormatCapabilities.TYPES: lambda record: sum(span.type != UNTYPED for span in record.spans),
    FormatCapabilities.NESTING: lambda record: len(record.spans) - len(filter_outermost(record.spans)),
    FormatCapabilities.DETAILS: lambda record: sum(any(span[3:]) for span in record.spans),
    FormatCapabilities.ABBREVIATIONS: lambda record: len(record.abbreviations),
    FormatCapabilities.WORDS: lambda record: bool(record.words),
    FormatCapabilities.PARTS_OF_SPEECH: lambda record: bool(record.parts_of_speech),
    FormatCapabilities.SUGGESTIONS: lambda record: len(record.suggestions),
    FormatCapabilities.STATUS: lambda record: record.status != "done",
    FormatCapabilities.NOTES: lambda record: bool(record.note or record.flagged),
    FormatCapabilities.SPACING: lambda record: bool(record.before or record.after != "\n"),
}


def _prepare_records(
    records: Iterable[Record], context: WriteContext, capabilities: FormatCapabilities
) -> Iterator[Record]:
    """Apply the export options to `records`, and count the losses that follow from `capabilities`."""
    report = context.report
    if context.word_bars and context.format == "inline":
        capabilities |= FormatCapabilities.WORDS
    if FormatCapabilities.ENTITIES not in capabilities:
        capabilities |= (
            FormatCapabilities.TYPES | FormatCapabilities.NESTING | FormatCapabilities.DETAILS
        )  # lost with the entities, and counted as those
    loss_counters = [
        (CAPABILITY_TITLES[capability], count)
        for capability, count in _LOSS_COUNTERS.items()
        if capability not in capabilities
    ]
    document = None
    for record in records:
        if record.suggestions and not context.suggestions and context.format != "jsonl":
            report.add_loss(CAPABILITY_TITLES[FormatCapabilities.SUGGESTIONS], len(record.suggestions))
            record = replace(record, suggestions=[])
        if context.fold:
            record = replace(
                record,
                spans=list(dict.fromkeys(span._replace(type=to_referent_type(span.type)) for span in record.spans)),
                suggestions=[
                    suggestion._replace(type=to_referent_type(suggestion.type)) for suggestion in record.suggestions
                ],
            )
        report.sentences += 1
        report.names += len(record.spans)
        for message, count in loss_counters:
            report.add_loss(message, count(record))
        if record.document != document:
            document = record.document
            report.add_loss(
                CAPABILITY_TITLES[FormatCapabilities.DOCUMENTS],
                document is not None and FormatCapabilities.DOCUMENTS not in capabilities,
            )
            report.add_loss(
                CAPABILITY_TITLES[FormatCapabilities.FIELDS],
                0 if FormatCapabilities.FIELDS in capabilities else len(record.fields),
            )
        yield record
