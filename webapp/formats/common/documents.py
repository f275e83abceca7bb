"""Splitting a document into sentence records, and grouping records into one file for each document."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count, groupby

from webapp.domain.records import Record
from webapp.domain.spans import Range, Span, Suggestion, sort_spans, trim_range, validate_range
from webapp.errors import N_
from webapp.formats.common.read_context import ReadContext
from webapp.formats.common.report import ConversionReport
from webapp.text import dates
from webapp.text.segmentation import sentences

# Another tool's annotated line or record is a sentence up to this many characters, and a document beyond.
MAX_ANNOTATED_LENGTH = 1500
SENTENCES_PER_FILE = 1000  # for sentences that belong to no document
LINE_PATTERN = re.compile(r"[^\r\n]+")
_VERBATIM_VALUE = re.compile(
    r"[0-9]+$|(?:19|20)\d\d-\d\d-\d\d|(?:(?:0?[1-9]|1[0-2])[-/.]){2}(?:(?:19|20)\d\d|[0-3]\d)\b"
)
_TIME = re.compile(r"\d\d?(?::\d\d)+|\d\d?\.\d\d(?= ?น)")
_SUFFIX = re.compile(r"(?i)\.(txt|tsv|docx)(?=( \(\d+\))?$)")  # a second document of one name is "a.txt (2)"
_UNSAFE_FILENAME = re.compile(r'[\x00-\x1f<>:"|?*\\]|^[. ]|[. ]$|^~(?=\$)')
_RESERVED_FILENAME = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)", re.IGNORECASE)


def split_at_ranges(document: Record, ranges: list[Range]) -> Iterator[Record]:
    """Yield a record for each of the sentence `ranges` of `document`, merging ranges that an entity crosses."""
    text = document.text
    annotated_ranges = (
        [span[:2] for span in document.spans]
        + [suggestion[:2] for suggestion in document.suggestions]
        + document.abbreviations
    )
    for start, end in annotated_ranges:
        validate_range(text, start, end)
    ranges = sentences.merge_ranges(
        ranges, [(start, end) for start, end in annotated_ranges if not text[start:end].isspace()]
    )
    if not ranges:
        yield document
        return
    spans, suggestions, abbreviations = (
        sort_spans(document.spans),
        sorted(document.suggestions),
        sorted(document.abbreviations),
    )
    words, tags = document.words or [], document.parts_of_speech
    for (start, end), (next_start, _) in zip(ranges, [*ranges[1:], (len(text), 0)], strict=True):
        first, stop = bisect_left(words, (start,)), bisect_left(words, (end,))
        is_first = start == ranges[0][0]
        yield replace(
            document,
            text=text[start:end],
            spans=[span.shift(-start) for span in _select_in_range(spans, start, end)],
            suggestions=[
                Suggestion(item.start - start, item.end - start, *item[2:])
                for item in _select_in_range(suggestions, start, end)
            ],
            abbreviations=[
                (inner_start - start, inner_end - start)
                for inner_start, inner_end in _select_in_range(abbreviations, start, end)
            ],
            words=[(inner_start - start, min(inner_end, end) - start) for inner_start, inner_end in words[first:stop]]
            or None,
            parts_of_speech=tags[first:stop] or None if tags else None,
            before=document.before + text[:start] if is_first else "",
            after=text[end:next_start] + (document.after if end == ranges[-1][1] else ""),
            note=document.note if is_first else "",
        )


def _select_in_range[T: (Span, Suggestion, Range)](ordered: list[T], start: int, end: int) -> list[T]:
    return ordered[bisect_left(ordered, (start,)) : bisect_left(ordered, (end,))]


def split_document(document: Record) -> Iterator[Record]:
    """Split `document` into sentences. Annotated text keeps its lines, unless they are very long."""
    text = document.text
    if document.status == "todo":
        return split_at_ranges(document, sentences.segment_sentences(text))
    ranges: list[Range] = []
    for line in LINE_PATTERN.finditer(text):
        start, end = trim_range(text, *line.span())
        if end - start > MAX_ANNOTATED_LENGTH:
            ranges += [
                (start + inner_start, start + inner_end)
                for inner_start, inner_end in sentences.segment_sentences(text[start:end])
            ]
        elif start < end:
            ranges.append((start, end))
    return split_at_ranges(document, ranges)


def normalize_field_value(value: str, report: ConversionReport) -> str:
    """Normalise a date to the form 2023-03-17, keeping its time. 01/02/2023 is ambiguous, and is unchanged."""
    if len(value) < 6 or _VERBATIM_VALUE.match(value) or not (date := dates.parse_dateline(value)):
        return value
    report.add_notice(N_("dates in fields, now written as year-month-day of the common era"))
    return " ".join([date, *_TIME.findall(value)])


class ItemSplitter:
    """Turns the rows of a table or the tasks of a tool into records. Each is a sentence or a whole article."""

    def __init__(self, context: ReadContext) -> None:
        self.source_name, self.numbers, self.keep_whole = context.source.name, count(1), context.options.whole_lines

    def assign_document(self, record: Record, is_article: bool = False) -> Record:
        """Give `record` a numbered document name if it is an article or has fields, which belong to documents."""
        number = next(self.numbers)
        if record.document is None and (record.fields or is_article):
            record.document = f"{self.source_name}#{number}"
        return record

    def split_item(self, record: Record, max_length: int = MAX_ANNOTATED_LENGTH) -> Iterable[Record]:
        """Return `record` alone, or its sentences if its text exceeds `max_length`."""
        is_article = len(record.text) > max_length and not self.keep_whole
        self.assign_document(record, is_article)
        return split_document(record) if is_article else [record]


def group_by_file(records: Iterable[Record]) -> Iterator[tuple[str, Iterator[Record]]]:
    """Yield each document's records under a unique path, without a suffix, that is valid on every system."""
    used_paths: set[str] = set()
    ungrouped_counter = count()
    for key, group in groupby(records, lambda record: record.document or next(ungrouped_counter) // SENTENCES_PER_FILE):
        name = f"sentences-{key + 1:04}" if isinstance(key, int) else _SUFFIX.sub("", key)
        path = "/".join(_sanitize_filename(part) for part in name.split("/")[-8:] if part) or "_"
        if path.casefold() in used_paths:
            path = next(
                candidate
                for number in count(len(used_paths))
                if (candidate := f"{path}-{number}").casefold() not in used_paths
            )
        used_paths.add(path.casefold())
        yield path, group


def _sanitize_filename(part: str) -> str:
    part = _UNSAFE_FILENAME.sub("_", part.encode()[:230].decode(errors="ignore"))
    return "_" + part if _RESERVED_FILENAME.match(part) else part
