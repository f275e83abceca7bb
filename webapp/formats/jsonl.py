"""The native format: one sentence per line, with every field of its record."""

from collections.abc import Iterable, Iterator

import orjson

from webapp.domain.records import Record
from webapp.domain.spans import SPAN_DETAIL_FIELDS, Span, Suggestion, validate_range
from webapp.errors import N_, InvalidError
from webapp.formats.common import json_records
from webapp.formats.common.documents import ItemSplitter
from webapp.formats.common.json_records import APPEND_NEWLINE, JsonObject, get_list, get_value
from webapp.formats.common.offsets import build_quote_error
from webapp.formats.common.read_context import ReadContext
from webapp.formats.corpus_writer import WriteContext

SUGGESTED = "suggested"
_BASIC_KEYS = {"text", "spans", "status"}
_STRING_KEYS = ("before", "after", "note", "annotator", "how")
_KNOWN_KEYS = _BASIC_KEYS | {
    "suggestions",
    "words",
    "parts_of_speech",
    "abbreviations",
    "document",
    "flagged",
    *_STRING_KEYS,
}
_SPAN_KEYS = {*Span._fields, "label", "text", "confidence"}
_OPTIONAL_KEYS = (
    *("abbreviations", "words", "parts_of_speech", "document", "fields"),
    *("before", "note", "flagged", "annotator", "how"),
)


def read_records(context: ReadContext) -> Iterator[Record]:
    splitter, key = ItemSplitter(context), context.options.column or "text"
    for value in json_records.iter_objects(context):
        with context:
            record = parse_record(json_records.get_text(value, key), value, context)
            if not value.keys() <= _BASIC_KEYS:
                _read_optional_keys(record, value)
                record.fields = json_records.parse_fields(value, _KNOWN_KEYS | {key}, context)
            yield splitter.assign_document(record)


def parse_record(text: str, value: JsonObject, context: ReadContext) -> Record:
    record = Record(text)
    status = value.get("status") or ("todo" if value.get("spans") is None else "done")
    suggested = get_list(value, "suggestions", dict) if "suggestions" in value else []
    if status == SUGGESTED:
        suggested += get_list(value, "spans", dict)
    else:
        record.status = json_records.validate_status(status, SUGGESTED)
        record.spans = [_parse_span(record.text, item, context) for item in get_list(value, "spans", dict)]
    for item in suggested:
        start, end, entity_type = _parse_span(record.text, item, context)[:3]
        record.suggestions.append(
            Suggestion(start, end, entity_type, json_records.choose_confidence(item.get("confidence")))
        )
    return record


def _parse_span(text: str, value: JsonObject, context: ReadContext) -> Span:
    start, end, entity_type = value.get("start"), value.get("end"), value.get("type")
    if len(value) == 3 and type(start) is int and type(end) is int and type(entity_type) is str:
        return Span(start, end, entity_type)
    start, end = get_value(value, "start", int), get_value(value, "end", int)
    entity_type = get_value(value, "label" if "label" in value and "type" not in value else "type", str)
    if (quote := get_value(value, "text", str, "")) and quote != text[start:end]:
        raise build_quote_error(text, start, end, quote)
    for key in sorted(value.keys() - _SPAN_KEYS):
        context.report.add_loss(N_("values under a key that Naam does not read"), detail=f"spans.{key}")
    defaults = Span._field_defaults
    return Span(
        start,
        end,
        entity_type,
        *(get_value(value, key, type(defaults[key]), defaults[key]) for key in SPAN_DETAIL_FIELDS),
    )


def _read_optional_keys(record: Record, value: JsonObject) -> None:
    record.document = json_records.get_document_name(value)
    record.flagged = get_value(value, "flagged", bool, False)
    record.abbreviations = json_records.get_ranges(value, "abbreviations")
    record.words = json_records.get_ranges(value, "words") or None
    record.parts_of_speech = get_list(value, "parts_of_speech", str) or None
    for key in _STRING_KEYS:
        if key in value:
            setattr(record, key, get_value(value, key, str, getattr(record, key)))
    if (record.before + record.after).strip():
        raise InvalidError(
            '"before" and "after" may hold only whitespace, not %(value)s.',
            value=json_records.format_value(record.before + record.after),
        )
    position = 0
    for start, end in record.words or ():
        validate_range(record.text, start, end)
        if start < position:
            raise InvalidError("The words overlap or are out of order, at offset %(offset)s.", offset=start)
        position = end
    if record.parts_of_speech and len(record.parts_of_speech) != len(record.words or ()):
        raise InvalidError(
            '"parts_of_speech" must have one item for each of "words": it has %(actual)s, not %(expected)s.',
            actual=len(record.parts_of_speech),
            expected=len(record.words or ()),
        )


def write_records(records: Iterable[Record], context: WriteContext) -> Iterator[bytes]:
    for record in records:
        yield orjson.dumps(_serialize_record(record, context.suggestions), option=APPEND_NEWLINE)


def _serialize_record(record: Record, suggestions_as_spans: bool) -> JsonObject:
    value: JsonObject = {
        "text": record.text,
        "spans": [span.to_json() for span in record.spans],
        "status": record.status,
    }
    if suggestions_as_spans and record.status == "todo" and not record.spans:
        value["spans"], value["status"] = [suggestion.to_json() for suggestion in record.suggestions], SUGGESTED
    elif record.suggestions:
        value["suggestions"] = [suggestion.to_json() for suggestion in record.suggestions]
    for key in _OPTIONAL_KEYS:
        if field_value := getattr(record, key):
            value[key] = field_value
    if record.after != "\n":
        value["after"] = record.after
    return value
