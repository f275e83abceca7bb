"""Shared by the JSON formats: streaming objects from JSON Lines or an array, and type-checked access to values."""

import json
import re
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

import orjson

from webapp.domain.records import Record
from webapp.domain.spans import Range
from webapp.domain.states import SENTENCE_STATUSES, SentenceStatus
from webapp.errors import N_, InvalidError
from webapp.formats.common import limits
from webapp.formats.common.documents import normalize_field_value
from webapp.formats.common.offsets import QuoteLocator
from webapp.formats.common.read_context import ReadContext, build_too_long_error
from webapp.formats.common.report import locate_error

JsonObject = dict[str, Any]
_MULTILINE_JSON = re.compile(r"\s*(?:\[|\{[^\r\n}]*[\r\n]+[ \t]*\")")
_VALUE_START = re.compile(r"[^\s,]")
_TYPE_DESCRIPTIONS = {str: "a string", int: "a whole number", list: "a list", dict: "an object", bool: "true or false"}
APPEND_NEWLINE = orjson.OPT_APPEND_NEWLINE
TAG_KEYS = ("ner_tags", "ner", "tags", "labels")  # of a data set's lists of tags
SUFFIXES = (".json", ".jsonl", ".ndjson")
NAAM_KEYS = ("document", "status")


def iter_objects(context: ReadContext) -> Iterator[JsonObject]:
    """Yield each JSON object, whether the file has one per line, an array of them, or indented ones."""
    values = _iter_raw_values(context) if _MULTILINE_JSON.match(context.sample_text) else context.iter_lines()
    for number, text in values:
        if text and not text.isspace():
            with context.at_line(number):
                if not isinstance(value := parse_json(text), dict):
                    raise InvalidError(
                        "A record must be a JSON object, in braces, not %(value)s.", value=format_value(value)
                    )
                yield value


def parse_json(text: str) -> object:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise _build_syntax_error(error) from None


def _build_syntax_error(error: json.JSONDecodeError) -> InvalidError:
    return InvalidError("This is not valid JSON: %(cause)s, at column %(column)s.", cause=error.msg, column=error.colno)


def _iter_raw_values(context: ReadContext) -> Iterator[tuple[int, str]]:
    """Yield the line number and text of each top-level value, holding little more than one in memory."""
    chunks, raw_decode = context.iter_chunks(), json.JSONDecoder(parse_int=str).raw_decode
    text, position, line = "", 0, 1
    in_array = False
    while True:
        start = match.start() if (match := _VALUE_START.search(text, position)) else len(text)
        line, position = line + text.count("\n", position, start), start
        if text.startswith("]" if in_array else "[", position):
            in_array, position = not in_array, position + 1
            continue
        try:
            end = raw_decode(text, position)[1]
        except RecursionError:
            raise locate_error(InvalidError("This JSON is nested too deeply."), context.source.name, line) from None
        except json.JSONDecodeError as error:
            text, error_line = text[position:], line + text.count("\n", position, error.pos)
            # A value that is merely truncated fails at its end, or in a string that runs to the end.
            is_truncated = error.pos - position > len(text) - 10 or error.msg.startswith("Unterminated")
            if next_text := "".join(islice(chunks, 1 + (len(text) >> 16))) if is_truncated else "":
                if len(text) > limits.MAX_LINE_LENGTH:
                    raise locate_error(build_too_long_error(), context.source.name, line) from None
                text, position = text + next_text, 0
                continue
            if text or in_array:
                raise locate_error(_build_syntax_error(error), context.source.name, error_line) from None
            return
        yield line, text[position:end]
        line, position = line + text.count("\n", position, end), end


def detect_dialect(context: ReadContext) -> str:
    """Return the name of the file's JSON format, judged by the keys of its first records."""
    scan_context = context.reopen()
    for value in islice(iter_objects(scan_context), 200):
        if "status" in value and "spans" in value and "tokens" not in value:
            break
        lists = {key: item for key, item in value.items() if isinstance(item, list)}
        first_items = {key: item[0] for key, item in lists.items() if item and isinstance(item[0], dict)}
        if (
            isinstance(value.get("data"), dict)
            or "annotation_id" in value
            or any("labels" in item for item in first_items.values())
        ):
            return "label-studio"
        if {"_input_hash", "_task_hash", "_view_id"} & value.keys() or value.get("answer") in ("accept", "reject"):
            return "prodigy"
        if "ner_tags" in value:
            return "hf"
        if "spans" in first_items:
            return "prodigy" if "label" in first_items["spans"] and "tokens" in value else "jsonl"
        if "text" not in value and {"tokens", "words"} & lists.keys() and lists.keys() & TAG_KEYS:
            return "hf"
        if "spans" not in value and {"label", "labels", "entities", "annotations"} & lists.keys():
            return "doccano"
    return "jsonl"


def get_value[T](value: JsonObject, key: str, expected_type: type[T], default: T | None = None) -> T:
    """Return `value[key]`, which must be of `expected_type`. The key is required unless there is a `default`."""
    actual = value.get(key)
    if type(actual) is expected_type:
        return actual
    if actual is None:
        if default is None:
            raise InvalidError('The key "%(key)s" is missing.', key=key)
        return default
    raise InvalidError(
        '"%(key)s" must be %(kind)s, not %(value)s.',
        key=key,
        kind=_TYPE_DESCRIPTIONS[expected_type],
        value=format_value(actual),
    )


def get_list[T](value: JsonObject, key: str, expected_type: type[T]) -> list[T]:
    """Return the list `value[key]`, or an empty one. Every item must be of `expected_type`."""
    items: list[T] = get_value(value, key, list, [])
    for item in items:
        if type(item) is not expected_type:
            raise InvalidError(
                'Each item of "%(key)s" must be %(kind)s, not %(value)s.',
                key=key,
                kind=_TYPE_DESCRIPTIONS[expected_type],
                value=format_value(item),
            )
    return items


def format_value(value: object) -> str:
    return str(value)[:60] if isinstance(value, list | dict) else json.dumps(value, ensure_ascii=False)[:60]


def get_text(value: JsonObject, key: str) -> str:
    if key not in value:
        raise InvalidError(
            'The record has no "%(key)s". If the text is under another key, choose it (--column): %(keys)s.',
            key=key,
            keys=", ".join(islice(value, 12)),
        )
    return get_value(value, key, str)


def get_ranges(value: JsonObject, key: str) -> list[Range]:
    pairs = get_list(value, key, list)
    for pair in pairs:
        if len(pair) != 2 or type(pair[0]) is not int or type(pair[1]) is not int:
            raise InvalidError(
                'Each item of "%(key)s" must be [start, end], not %(value)s.', key=key, value=format_value(pair)
            )
    return [(start, end) for start, end in pairs]


def choose_confidence(*scores: object) -> float:
    """Return the first of `scores` that is a number from 0 to 1, or else 0.5."""
    return next((float(score) for score in scores if isinstance(score, int | float) and 0 <= score <= 1), 0.5)


def parse_status(value: object, default: SentenceStatus) -> SentenceStatus:
    """Return `value` if it is a status, as Naam writes into other tools' files, or else `default`."""
    return next((status for status in SENTENCE_STATUSES if status == value), default)


def validate_status(value: object, *extra_statuses: str) -> SentenceStatus:
    """Return `value` as a status, or raise. The error also lists `extra_statuses`, which the caller handles."""
    if value not in SENTENCE_STATUSES:
        raise InvalidError(
            "The status %(status)s is none of: %(statuses)s.",
            status=format_value(value),
            statuses=", ".join((*SENTENCE_STATUSES, *extra_statuses)),
        )
    return parse_status(value, SentenceStatus.TODO)


def get_entity_range(value: JsonObject, locator: QuoteLocator) -> Range:
    """Return the range of the entity `value`, verified against its quoted text if it has one."""
    start, end = get_value(value, "start", int), get_value(value, "end", int)
    quote = get_value(value, "text", str, "")
    return locator.locate_parts([(start, end)], quote)[0] if quote else (start, end)


def parse_fields(value: JsonObject, known_keys: Collection[str], context: ReadContext) -> dict[str, str]:
    """Return the scalars outside `known_keys` as document fields, and report nested values as losses."""
    fields: dict[str, str] = {}
    for key, entry in value.items():
        if key in known_keys:
            continue
        inner = entry if key in ("meta", "metadata", "fields") and isinstance(entry, dict) else {key: entry}
        for name, item in inner.items():
            if isinstance(item, list | dict):
                context.report.add_loss(N_("values under a key that Naam does not read"), bool(item), name)
            elif item is not None:
                text = item if isinstance(item, str) else json.dumps(item)
                fields[name] = text if key == "fields" else normalize_field_value(text, context.report)
    return fields


def get_document_name(value: JsonObject) -> str | None:
    name = value.get("document")
    return str(name) if type(name) is int else get_value(value, "document", str, "") or None


def apply_metadata(record: Record, value: JsonObject, default: SentenceStatus) -> None:
    """Set the status and document of `record` from the keys that `build_metadata` writes."""
    record.status, record.document = parse_status(value.get("status"), default), get_document_name(value)


def build_metadata(record: Record, with_fields: bool = True) -> JsonObject:
    """Return the document, fields and status of `record`, for tools that carry them only as metadata."""
    value = {"document": record.document, "fields": with_fields and record.fields}
    return {key: item for key, item in value.items() if item} | (
        {} if record.status == "done" else {"status": record.status}
    )
