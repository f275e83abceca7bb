"""doccano's JSON Lines. Its page counts UTF-16 units and its importer code points, and a file does not say which."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice

import orjson

from webapp.domain.records import Record
from webapp.domain.spans import Span, filter_outermost
from webapp.domain.states import SentenceStatus
from webapp.errors import N_, InvalidError
from webapp.formats.common import json_records, record_versions
from webapp.formats.common.documents import ItemSplitter
from webapp.formats.common.json_records import APPEND_NEWLINE, JsonObject, get_value
from webapp.formats.common.offsets import ASTRAL, UTF16_NOTICE, OffsetConvention, build_quote_error
from webapp.formats.common.read_context import ReadContext
from webapp.formats.common.record_versions import RecordVersion
from webapp.formats.corpus_writer import WriteContext
from webapp.text.graphemes import find_grapheme_boundaries

_ENTITY_KEYS = ("entities", "label", "labels", "annotations")
_KNOWN_KEYS = {
    *_ENTITY_KEYS,
    "id",
    "relations",
    "Comments",
    "naam",
    "offsets",
    "annotation_approver",
    *json_records.NAAM_KEYS,
}
_NESTED_NOTICE = N_("names inside names, which doccano drops unless its project allows overlapping spans")
_NO_ENTITIES_NOTICE = N_("texts with no names, read as finished; doccano does not say whether anyone checked them")
_ANY_ENTITY = re.compile(r'\[\s*\d+\s*,\s*\d+\s*,|"start(?:_offset)?"')


def read_records(context: ReadContext) -> Iterator[Record]:
    splitter, resolver = ItemSplitter(context), _OffsetResolver(context)
    # A project that classifies texts has its categories under the same keys, and has marked no entities.
    sample = list(islice(json_records.iter_objects(context.reopen()), 200))
    entity_keys = [key for key in _ENTITY_KEYS if not any(_has_categories(value.get(key)) for value in sample)]
    if any("id" in value and "naam" not in value for value in sample) and not context.contains(_ANY_ENTITY):
        entity_keys = []  # the file of a member who marked nothing
    for value, _ in record_versions.iter_best_versions(context, "doccano", _rank_version):
        with context:
            key = _get_text_key(value, context)
            value |= get_value(value, "naam", dict, {})
            record = Record(json_records.get_text(value, key), _parse_spans(value))
            record.spans = resolver.resolve_spans(record, value.get("offsets"), is_from_doccano="id" in value)
            for span, item in zip(record.spans, _get_entity_items(value), strict=True):
                quote = get_value(item, "text", str, "") if isinstance(item, dict) else ""
                if quote and quote != record.text[span.start : span.end]:
                    raise build_quote_error(record.text, span.start, span.end, quote)
            json_records.apply_metadata(
                record,
                value,
                SentenceStatus.DONE if record.spans or value.keys() & entity_keys else SentenceStatus.TODO,
            )
            context.report.add_notice(
                _NO_ENTITIES_NOTICE, record.status == "done" and not record.spans and "id" in value
            )
            record.fields = json_records.parse_fields(value, _KNOWN_KEYS | {key}, context)
            comments = (
                comment.get("comment") if isinstance(comment, dict) else comment
                for comment in get_value(value, "Comments", list, [])
            )
            record.note = "\n".join(comment for comment in comments if isinstance(comment, str))
            context.report.add_loss(N_("relations"), len(get_value(value, "relations", list, [])))
            context.report.add_loss(N_("labels of whole texts"), len(_get_categories(value)))
            yield from splitter.split_item(record)


def _rank_version(value: JsonObject, context: ReadContext) -> RecordVersion | None:
    """Rank one member's copy of a text.

    An export has a file for each member, each with every text, unless the project shares its annotations.
    """
    if "id" not in value or len(context.batch.sources) < 2:
        return None
    key = hash((str(value["id"]), str(value.get(_get_text_key(value, context)))))
    return RecordVersion(key, (len(_get_entity_items(value)), context.source.size))


def _get_text_key(value: JsonObject, context: ReadContext) -> str:
    """Return the key that holds the text: `data` before doccano 1.6, and `text` since."""
    return context.options.column or ("data" if "data" in value and "text" not in value else "text")


def _has_categories(labels: object) -> bool:
    return isinstance(labels, list) and any(isinstance(label, str) for label in labels)


def _get_categories(value: JsonObject) -> list[str]:
    return [item for key in _ENTITY_KEYS for item in get_value(value, key, list, []) if isinstance(item, str)]


def _get_entity_items(value: JsonObject) -> list[object]:
    return [item for key in _ENTITY_KEYS for item in get_value(value, key, list, []) if not isinstance(item, str)]


def _parse_spans(value: JsonObject) -> list[Span]:
    return list(map(_parse_span, _get_entity_items(value)))


def _parse_span(item: object) -> Span:
    match item:
        case (
            [start, end, label]
            | {"start_offset": start, "end_offset": end, "label": label}
            | {"start": start, "end": end, "label": label}
            | {"start": start, "end": end, "type": label}
        ) if type(start) is int and type(end) is int and type(label) in (str, int):
            return Span(start, end, str(label))
    raise InvalidError("A name must be [start, end, label], not %(value)s.", value=json_records.format_value(item))


class _OffsetResolver:
    """Decides whether offsets count code points or UTF-16 units, which differ only after an astral character."""

    def __init__(self, context: ReadContext) -> None:
        self.context = context

    def resolve_spans(self, record: Record, declared_unit: object, is_from_doccano: bool) -> list[Span]:
        """Return the record's spans in code points.

        `declared_unit` is what Naam's export wrote. It may be stale if the text has been through doccano
        (`is_from_doccano`).
        """
        unit = self.context.options.offsets or (None if is_from_doccano else declared_unit)
        if unit == "code-points" or not (utf16_spans := _convert_from_utf16(record)):
            if unit == "utf-16" and _has_astral_offsets(record):
                raise InvalidError(
                    "Counted in UTF-16 units, a name lies outside the text or cuts a character. "
                    "The offsets are %(offsets)s.",
                    offsets=", ".join(f"{span.start}-{span.end}" for span in record.spans)[:200],
                )
            return record.spans
        utf16_score = 1 if unit == "utf-16" else _score_utf16(record, utf16_spans)
        if abs(utf16_score) < 2 and unit != "utf-16":
            utf16_score = -1 if declared_unit == "code-points" else self._file_utf16_score or utf16_score
        if not utf16_score:
            raise InvalidError(
                'The text has emoji, and its offsets give "%(first)s" in code points or "%(second)s" in UTF-16 units. '
                "Say which the file counts (--offsets).",
                first=", ".join(record.text[span.start : span.end] for span in record.spans)[:200],
                second=", ".join(record.text[span.start : span.end] for span in utf16_spans)[:200],
            )
        if utf16_score < 0:
            return record.spans
        self.context.report.add_notice(
            UTF16_NOTICE, sum(span != utf16_span for span, utf16_span in zip(record.spans, utf16_spans, strict=True))
        )
        return utf16_spans

    @cached_property
    def _file_utf16_score(self) -> int:
        scan_context, total = self.context.reopen(), 0
        for value in islice(json_records.iter_objects(scan_context), 100_000):
            with scan_context:
                record = Record(json_records.get_text(value, _get_text_key(value, scan_context)), _parse_spans(value))
                if utf16_spans := _convert_from_utf16(record):
                    total += max(-3, min(3, _score_utf16(record, utf16_spans)))
            if abs(total) > 30:
                break
        return total


def _has_astral_offsets(record: Record) -> bool:
    return bool(record.spans and ASTRAL.search(record.text, 0, max(span.end for span in record.spans)))


def _convert_from_utf16(record: Record) -> list[Span] | None:
    """Return the spans with their offsets read as UTF-16 units, or None if that is invalid or changes nothing."""
    if not _has_astral_offsets(record):
        return None
    convention = OffsetConvention(record.text, utf16=True)
    ranges = [convention.convert_range(span.start, span.end) for span in record.spans]
    spans = [Span(*offsets, span.type) for offsets, span in zip(ranges, record.spans, strict=True) if offsets]
    return spans if len(spans) == len(ranges) else None


def _score_utf16(record: Record, utf16_spans: list[Span]) -> int:
    """Return a positive score if UTF-16 gives likelier entity boundaries than code points, else zero or less."""
    from webapp.text.segmentation.words import segment_words

    text = record.text
    cluster_boundaries, word_boundaries = (
        set(find_grapheme_boundaries(text)),
        {0, *(end for _, end in segment_words(text))},
    )

    def compute_penalty(start: int, end: int) -> int:
        if not 0 <= start < end <= len(text):
            return 100
        space_count = text[start].isspace() + text[end - 1].isspace()
        return 2 * space_count + sum(
            (edge not in word_boundaries) + 3 * (edge not in cluster_boundaries) for edge in (start, end)
        )

    return sum(
        compute_penalty(*span[:2]) - compute_penalty(*utf16_span[:2])
        for span, utf16_span in zip(record.spans, utf16_spans, strict=True)
    )


def write_records(records: Iterable[Record], context: WriteContext) -> Iterator[bytes]:
    for record in records:
        # doccano's import fails as a whole unless every line has the same keys.
        metadata = json_records.build_metadata(record)
        value = {"text": record.text, "label": [span[:3] for span in record.spans], "naam": metadata}
        if _has_astral_offsets(record):
            metadata["offsets"] = "code-points"
            context.report.add_notice(N_("sentences with an emoji before a name, which doccano's page shows shifted"))
        context.report.add_notice(_NESTED_NOTICE, len(record.spans) - len(filter_outermost(record.spans)))
        yield orjson.dumps(value, option=APPEND_NEWLINE)
