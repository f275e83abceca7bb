"""Prodigy's JSON Lines. Only an accepted answer from a manual interface is finished work."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import orjson

from webapp.domain.records import Record
from webapp.domain.scheme import UNTYPED
from webapp.domain.spans import Range, Span, Suggestion
from webapp.domain.states import SentenceStatus
from webapp.errors import N_, InvalidError
from webapp.formats.common import json_records, record_versions, tokens
from webapp.formats.common.documents import ItemSplitter
from webapp.formats.common.json_records import APPEND_NEWLINE, JsonObject, choose_confidence, get_list, get_value
from webapp.formats.common.offsets import QuoteLocator
from webapp.formats.common.read_context import ReadContext
from webapp.formats.common.record_versions import RecordVersion
from webapp.formats.corpus_writer import WriteContext

_KNOWN_KEYS = {"spans", "tokens", "answer", "relations", "flagged", *json_records.NAAM_KEYS}
# The others ask yes or no about one entity, or about something else, and leave the rest of the text unmarked.
_MANUAL_VIEWS = (None, "ner_manual", "spans_manual", "relations", "blocks", "review")


def read_records(context: ReadContext) -> Iterator[Record]:
    splitter, key = ItemSplitter(context), context.options.column or "text"
    for task, merged_spans in record_versions.iter_best_versions(context, "prodigy", _rank_version):
        with context:
            if merged_spans:
                task["spans"] = merged_spans
            record = Record(json_records.get_text(task, key), flagged=task.get("flagged") is True)
            answer_status = _add_entities(record, task, context)
            json_records.apply_metadata(record, task, answer_status)
            if answer_status == "done" and record.status != "excluded":
                record.status = answer_status  # even if it left Naam unfinished
            record.words = _parse_words(record.text, get_list(task, "tokens", dict), context)
            known_keys = {key, *_KNOWN_KEYS, *(task_key for task_key in task if task_key.startswith("_"))}
            record.fields = json_records.parse_fields(task, known_keys, context)
            record.annotator = get_value(task, "_annotator_id", str, "")
            context.report.add_loss(N_("relations"), len(get_value(task, "relations", list, [])))
            yield from splitter.split_item(record)


def _rank_version(task: JsonObject, context: ReadContext) -> RecordVersion | None:
    """Rank one copy of a text, which recurs for each annotator and for each entity in a yes-or-no interface."""
    if "_input_hash" not in task:
        return None
    key = hash((str(task["_input_hash"]), str(task.get(context.options.column or "text"))))
    is_accepted, is_complete = task.get("answer") == "accept", _is_complete(task)
    partial_spans = get_list(task, "spans", dict) if is_accepted and not is_complete else []
    return RecordVersion(key, (is_accepted and is_complete, bool(partial_spans), is_accepted), partial_spans)


def _is_complete(task: JsonObject) -> bool:
    classifies = {"label", "options"} & task.keys() and not {"spans", "tokens"} & task.keys()
    return task.get("_view_id") in _MANUAL_VIEWS and not task.get("_is_binary") and not classifies


def _add_entities(record: Record, task: JsonObject, context: ReadContext) -> SentenceStatus:
    locator, answer = QuoteLocator(record.text, context.report), task.get("answer")
    if answer not in (None, "accept", "reject", "ignore"):
        raise InvalidError(
            "The answer %(answer)s is none of: accept, reject, ignore.", answer=json_records.format_value(answer)
        )
    is_complete = _is_complete(task)
    for value in get_list(task, "spans", dict):
        start, end = json_records.get_entity_range(value, locator)
        label = get_value(value, "label", str, UNTYPED)
        if answer not in (None, "accept") or value.get("answer", "accept") != "accept":
            context.report.add_loss(N_("names in skipped or rejected answers"))
        elif answer or task.get("status") in ("partial", "excluded"):
            record.spans.append(Span(start, end, label))
        else:
            record.suggestions.append(Suggestion(start, end, label, choose_confidence(value.get("score"))))
    if answer == "accept" and not is_complete:
        context.report.add_notice(N_("accepted answers that do not mark every name, read as unfinished"))
    return SentenceStatus.DONE if answer == "accept" and is_complete else SentenceStatus.TODO


def _parse_words(text: str, token_objects: list[JsonObject], context: ReadContext) -> list[Range] | None:
    words = [(get_value(token, "start", int, -1), get_value(token, "end", int, -1)) for token in token_objects]
    matches_text = all(
        0 <= start < end <= len(text) and text[start:end] == token.get("text")
        for (start, end), token in zip(words, token_objects, strict=True)
    )
    if matches_text and all(left[1] <= right[0] for left, right in pairwise(words)):
        return None if tokens.are_phrases(text, words) else words or None
    context.report.add_loss(N_("sentences' words, which do not match their text"))
    return None


def write_records(records: Iterable[Record], context: WriteContext) -> Iterator[bytes]:
    for record, all_words in tokens.tokenize_records(records):
        text = record.text
        # As in spaCy, one space after a word belongs to it, and other whitespace is a token.
        words = [
            (start, end) for start, end in all_words if text[start:end] != " " or not start or text[start - 1].isspace()
        ]
        starts = {start for start, _ in words}
        task: JsonObject = {"text": text}
        task["tokens"] = [
            {
                "text": text[start:end],
                "start": start,
                "end": end,
                "id": index,
                "ws": end < len(text) and end not in starts,
            }
            for index, (start, end) in enumerate(words)
        ]
        task["spans"] = [_serialize_span(text, span, tokens.get_word_slice(words, span)) for span in record.spans]
        task |= {"answer": "accept"} if record.status == "done" else {}
        task |= {"meta": record.fields} if record.fields else {}
        yield orjson.dumps(task | json_records.build_metadata(record, with_fields=False), option=APPEND_NEWLINE)


def _serialize_span(text: str, span: Span, token_slice: slice) -> JsonObject:
    offsets = {
        "start": span.start,
        "end": span.end,
        "token_start": token_slice.start,
        "token_end": token_slice.stop - 1,
    }
    return offsets | {"text": text[span.start : span.end], "label": span.type}
