"""Label Studio's JSON, JSON-MIN and CSV exports, and tasks that it imports."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import orjson

from webapp.domain.records import Record
from webapp.domain.scheme import UNTYPED
from webapp.domain.spans import Span, Suggestion
from webapp.domain.states import SentenceStatus
from webapp.errors import N_, InvalidError
from webapp.formats.common import json_records
from webapp.formats.common.documents import ItemSplitter
from webapp.formats.common.json_records import JsonObject, choose_confidence, get_list, get_value
from webapp.formats.common.offsets import QuoteLocator
from webapp.formats.common.read_context import ReadContext
from webapp.formats.corpus_writer import WriteContext

_INTERNAL_KEYS = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}
_EXTRA_ANNOTATIONS_LOSS = N_("further annotations of a task; the ground truth or else the latest was read")
_NO_ENTITIES_NOTICE = N_("annotated texts from a project that marks no names, read as unfinished")
_ANY_ENTITY = re.compile(r'"(?:labels|taxonomy)"+\s*:')
_STORAGE_URL = re.compile(r"(?:/data/(?:upload|local-files)/|(?:s3|gs|azure-blob)://)\S+")


class _TaskVersion(NamedTuple):
    record: Record
    line: int
    key: object  # the same for each annotation of a task
    updated_at: str


def read_records(context: ReadContext) -> Iterator[Record]:
    return read_tasks(json_records.iter_objects(context), context, ItemSplitter(context), has_entities(context))


def has_entities(context: ReadContext) -> bool:
    """Return whether the project labels spans. One that classifies texts gives no evidence of absent entities."""
    return context.contains(_ANY_ENTITY)


def read_tasks(
    tasks: Iterable[JsonObject], context: ReadContext, splitter: ItemSplitter, is_ner_project: bool
) -> Iterator[Record]:
    # JSON-MIN and CSV repeat a task for each of its annotations.
    for _, group in groupby(_parse_tasks(tasks, context, is_ner_project), lambda version: version.key):
        versions = list(group)
        latest = max(versions, key=lambda version: version.updated_at)
        context.report.add_loss(_EXTRA_ANNOTATIONS_LOSS, len(versions) - 1)
        with context.at_line(latest.line):
            yield from splitter.split_item(latest.record)


def _parse_tasks(tasks: Iterable[JsonObject], context: ReadContext, is_ner_project: bool) -> Iterator[_TaskVersion]:
    for task in tasks:
        with context:
            is_full = isinstance(task.get("data"), dict)
            record = (_parse_full_task if is_full else _parse_minimal_task)(task, context, is_ner_project)
            key = (task["id"], record.text) if not is_full and "id" in task else object()
            yield _TaskVersion(record, context.line, key, str(task.get("updated_at")))


def _build_record(data: JsonObject, known_keys: set[str], is_finished: bool, context: ReadContext) -> Record:
    string_keys = [key for key, item in data.items() if isinstance(item, str) and key not in _INTERNAL_KEYS]
    longest_key = max(string_keys, key=lambda key: len(data[key]), default="text")
    key = context.options.column or ("text" if "text" in data else longest_key)
    record = Record(json_records.get_text(data, key))
    if _STORAGE_URL.fullmatch(record.text):
        raise InvalidError("The task holds only the address of its text, %(address)s.", address=record.text[:200])
    json_records.apply_metadata(record, data, SentenceStatus.TODO)
    if is_finished and record.status == "todo":
        record.status = SentenceStatus.DONE  # even if it left Naam unfinished
    record.fields = json_records.parse_fields(data, {key, *known_keys, *json_records.NAAM_KEYS}, context)
    return record


def _parse_minimal_task(task: JsonObject, context: ReadContext, is_ner_project: bool) -> Record:
    keys = [key for key, item in task.items() if isinstance(item, list) and item and _is_entity(item[0])]
    is_annotated = bool(keys or task.get("annotation_id"))
    context.report.add_notice(_NO_ENTITIES_NOTICE, is_annotated and not is_ner_project)
    record = _build_record(task, {*keys, *_INTERNAL_KEYS}, is_annotated and is_ner_project, context)
    locator = QuoteLocator(record.text, context.report)
    record.spans = [
        span for key in keys for value in get_list(task, key, dict) for span in _parse_spans(value, locator)
    ]
    return record


def _is_entity(value: object) -> bool:
    return isinstance(value, dict) and "start" in value and ("labels" in value or "taxonomy" in value)


def _is_rejected(annotation: JsonObject) -> bool:
    return bool(annotation.get("was_cancelled") or annotation.get("skipped")) or (
        annotation.get("last_action") == "rejected"
    )


def _parse_full_task(task: JsonObject, context: ReadContext, is_ner_project: bool) -> Record:
    annotations = get_list(task, "annotations", dict) or get_list(task, "completions", dict)
    finished = [annotation for annotation in annotations if not _is_rejected(annotation)]
    drafts = _get_objects(task, "drafts")
    context.report.add_loss(N_("skipped or rejected answers"), len(annotations) - len(finished))
    context.report.add_loss(_EXTRA_ANNOTATIONS_LOSS, max(len(finished) - 1, 0))
    is_other_task = not is_ner_project and any(annotation.get("result") for annotation in finished)
    context.report.add_notice(_NO_ENTITIES_NOTICE, is_other_task)
    record = _build_record(task["data"], set(), bool(finished) and not is_other_task, context)
    locator = QuoteLocator(record.text, context.report)
    if finished or drafts:
        ranked = sorted(
            finished or drafts,
            key=lambda annotation: (bool(annotation.get("ground_truth")), str(annotation.get("updated_at"))),
        )
        record.spans = [span for span, _ in _parse_results(ranked[-1], locator)]
    predictions = _get_objects(task, "predictions")
    if record.status == "done":
        context.report.add_loss(N_("predictions for finished sentences"), len(predictions))
    elif predictions:
        context.report.add_loss(N_("earlier predictions; the last was read"), len(predictions) - 1)
        overall_score = predictions[-1].get("score")
        scored_spans = _parse_results(predictions[-1], locator)
        record.suggestions = [
            Suggestion(*span[:3], choose_confidence(score, overall_score)) for span, score in scored_spans
        ]
    return record


def _get_objects(task: JsonObject, key: str) -> list[JsonObject]:
    """Return the objects in the list `task[key]`. Some exports list only the ids of drafts and predictions."""
    return [item for item in get_value(task, key, list, []) if isinstance(item, dict)]


def _parse_results(annotation: JsonObject, locator: QuoteLocator) -> Iterator[tuple[Span, object]]:
    for result in get_list(annotation, "result", dict):
        value = get_value(result, "value", dict, {})
        if "start" in value and result.get("type", "labels") in ("labels", "taxonomy"):
            note = "\n".join(get_list(get_value(result, "meta", dict, {}), "text", str))
            for span in _parse_spans(value, locator):
                yield span._replace(note=note), result.get("score", value.get("score"))
        elif result.get("type") == "relation":
            locator.report.add_loss(N_("relations"))
        else:
            locator.report.add_loss(N_("results that are not names"), detail=str(result.get("type")))


def _parse_spans(value: JsonObject, locator: QuoteLocator) -> list[Span]:
    start, end = json_records.get_entity_range(value, locator)
    paths = [str(path[-1]) for path in get_list(value, "taxonomy", list) if path]
    return [Span(start, end, label) for label in get_list(value, "labels", str) or paths or [UNTYPED]]


def write_records(records: Iterable[Record], context: WriteContext) -> Iterator[bytes]:
    yield b"["
    for number, record in enumerate(records):
        task: JsonObject = {"data": {"text": record.text} | json_records.build_metadata(record)}
        if record.spans or record.status == "done":
            task["annotations"] = [
                {"result": [_build_region(record, index, span) for index, span in enumerate(record.spans)]}
            ]
        if record.suggestions:
            regions = [
                _build_region(record, index, suggestion) | {"score": suggestion.confidence}
                for index, suggestion in enumerate(record.suggestions)
            ]
            task["predictions"] = [{"model_version": "naam", "result": regions}]
        yield (b",\n" if number else b"\n") + orjson.dumps(task)
    yield b"\n]\n"


def _build_region(record: Record, number: int, span: Span | Suggestion) -> JsonObject:
    value = {"start": span.start, "end": span.end, "text": record.text[span.start : span.end], "labels": [span.type]}
    return {"id": f"n{number}", "from_name": "label", "to_name": "text", "type": "labels", "value": value}
