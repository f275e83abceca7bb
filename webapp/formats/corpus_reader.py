"""The entry point for reading: detects each file's format, maps its labels and validates its entities."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

from webapp.domain.progress import ProgressCallback, ignore_progress
from webapp.domain.records import Record
from webapp.domain.scheme import UNTYPED
from webapp.domain.spans import Span, Suggestion, sort_spans, trim_range, validate_range, validate_spans
from webapp.domain.states import SentenceStatus
from webapp.errors import N_, InvalidError, TooLargeError
from webapp.formats import inception, registry
from webapp.formats.common import encodings, labels, limits
from webapp.formats.common.read_context import ReadContext, ReadOptions, SourceBatch
from webapp.formats.common.report import ConversionReport
from webapp.formats.common.sources import READ_ERRORS, SourceFile
from webapp.formats.detection import detect_format
from webapp.text.segmentation.sentences import MAX_SENTENCE_LENGTH

_COMBINING_MARKS = set(
    map(chr, (0xE31, *range(0xE33, 0xE3B), *range(0xE47, 0xE4F), *range(0x300, 0x370), 0x200D, 0xFE0F))
)


def read_corpus(
    sources: Sequence[SourceFile],
    options: ReadOptions,
    report: ConversionReport,
    progress: ProgressCallback = ignore_progress,
    sentences_per_document: int = 0,
) -> Iterator[Record]:
    """Yield the validated records of `sources` in order, filling `report` meanwhile.

    If `sentences_per_document` is set, sentences without a document are grouped into documents of that size, named
    after their file.
    """
    requested_format = options.format and registry.get_format(options.format, registry.READABLE_FORMATS).name
    options = replace(options, encoding=options.encoding and encodings.normalize_encoding(options.encoding))
    sources = inception.select_document_versions(list(sources), report)
    normalizer, batch = _SpanNormalizer(options, report), SourceBatch(sources)
    total_bytes, bytes_read = sum(source.size for source in sources) or 1, 0
    for source in sources:
        progress(bytes_read / total_bytes)
        context, ungrouped_counter = ReadContext(source, options, report, batch), count()
        with context:
            for record in _read_file(context, requested_format):
                if not record.spans and (not record.text or record.text.isspace()):
                    report.add_loss(N_("records with no text"))
                    continue
                with context:
                    context.check_decoded(record)
                    record.document = source.document or record.document
                    if source.is_unfinished and record.status == "done":
                        record.status = SentenceStatus.TODO
                    normalizer.normalize_record(record)
                    if sentences_per_document and record.document is None:
                        part = next(ungrouped_counter) // sentences_per_document
                        record.document = f"{source.name} #{part + 1}" if part else source.name
                    report.sentences += 1
                    report.names += len(record.spans)
                    yield record
                if not report.sentences % 500:
                    progress((bytes_read + context.position) / total_bytes)
        bytes_read += source.size


def _read_file(context: ReadContext, requested_format: str | None) -> Iterator[Record]:
    try:
        if not context.source.size:
            context.report.add_loss(N_("empty files"))
            return
        format_name = detect_format(context, requested_format)
        context.report.formats[format_name] += 1
        yield from registry.FORMATS[format_name].load_module().read_records(context)
    except (InvalidError, *READ_ERRORS) as error:
        context.report.add_loss(N_("files that could not be read past a fault"), context.options.skip_bad)
        if isinstance(error, InvalidError):
            raise
        raise InvalidError("The file cannot be read: %(cause)s", cause=str(error)) from error


class _SpanNormalizer:
    """Maps a file's labelled ranges to valid entity spans, and reports those that it drops."""

    def __init__(self, options: ReadOptions, report: ConversionReport) -> None:
        self.label_map, self.report = options.labels, report
        self.type_by_label: dict[str, str] = {}
        self.seen_types: set[str] = set()

    def normalize_record(self, record: Record) -> None:
        if len(record.text) > MAX_SENTENCE_LENGTH:
            raise TooLargeError("A sentence may have at most %(limit)s characters.", limit=MAX_SENTENCE_LENGTH)
        if record.spans:
            spans = [entity for span in record.spans if (entity := self._normalize_span(record, span))]
            record.spans = (
                spans
                if _are_sorted_and_disjoint(spans)
                else validate_spans(record.text, self._drop_crossing_spans(spans))
            )
            is_incomplete = record.status == "todo" or (UNTYPED in self.seen_types and _has_untyped(spans))
            if spans and is_incomplete and record.status != "excluded":
                record.status = SentenceStatus.PARTIAL
        if record.suggestions:
            scored_spans = (
                (self._normalize_span(record, suggestion.without_details()), suggestion.confidence)
                for suggestion in record.suggestions
            )
            record.suggestions = sorted({Suggestion(*entity[:3], score) for entity, score in scored_spans if entity})
        if record.abbreviations:
            record.abbreviations = sorted(set(record.abbreviations))
            for start, end in record.abbreviations:
                validate_range(record.text, start, end)

    def _map_label(self, label: str) -> str:
        if len(self.type_by_label) >= limits.MAX_LABELS:
            raise TooLargeError(
                "There are more than %(limit)s different labels. Check that the format is right.",
                limit=limits.MAX_LABELS,
            )
        default_type = labels.get_default_type(label)
        self.type_by_label[label] = self.label_map.get(label, self.label_map.get(default_type, default_type))
        self.seen_types.add(self.type_by_label[label])
        return self.type_by_label[label]

    def _normalize_span(self, record: Record, span: Span) -> Span | None:
        text, start, end, label = record.text, span.start, span.end, span.type
        validate_range(text, start, end)
        entity_type = self.type_by_label.get(label) or self._map_label(label)
        self.report.labels[label] += 1
        if text[start].isspace() or text[end - 1].isspace():
            start, end = trim_range(text, start, end)
            if text.isspace():
                raise InvalidError("The record has names, and no text.")
            if start == end:
                self.report.add_loss(N_("names that hold only spaces"))
                return None
            self.report.add_notice(N_("names that had spaces at an edge, now left outside the name"))
            span = span._replace(start=start, end=end)
        if entity_type == labels.DROP:
            self.report.add_loss(N_("names with a label that you dropped"), detail=label)
            return None
        if entity_type == labels.ABBREVIATION:
            record.abbreviations.append((start, end))
            return None
        if (start and text[start] in _COMBINING_MARKS) or text[end : end + 1] in _COMBINING_MARKS:
            self.report.add_notice(N_("names with an edge inside a character cluster, kept as they are"))
        return span if entity_type == label else span._replace(type=entity_type)

    def _drop_crossing_spans(self, spans: list[Span]) -> list[Span]:
        """Return `spans` sorted, without duplicates. Of two that cross, the one that starts first is kept."""
        kept: dict[tuple[int, int, str], Span] = {}
        ends: list[int] = []
        for span in sort_spans(spans):
            while ends and ends[-1] <= span.start:
                ends.pop()
            if span[:3] in kept:
                self.report.add_notice(N_("names listed twice, kept once"))
            elif ends and ends[-1] < span.end:
                self.report.add_loss(N_("names that cross another name"))
            else:
                kept[span[:3]] = span
                ends.append(span.end)
        return list(kept.values())


def _are_sorted_and_disjoint(spans: list[Span]) -> bool:
    """Return whether `spans` are sorted and disjoint: the common case, which needs no further checks."""
    end = 0
    for span in spans:
        if span.start < end:
            return False
        end = span.end
    return True


def _has_untyped(spans: list[Span]) -> bool:
    return any(span.type == UNTYPED for span in spans)
