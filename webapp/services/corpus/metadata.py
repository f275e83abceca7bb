"""Listing documents, and editing or extracting their metadata fields."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched

from webapp.db.database import Connection
from webapp.db.queries import documents, revision_log
from webapp.db.queries.documents import DocumentFilter, DocumentRow
from webapp.domain.jobs import Job
from webapp.domain.progress import ProgressCallback
from webapp.domain.states import ChangeKind, Role
from webapp.errors import ConflictError, InvalidError, NotFoundError
from webapp.services.jobs import jobs
from webapp.services.jobs.jobs import Json
from webapp.services.projects.context import ProjectContext
from webapp.text import field_rules, normalization
from webapp.text.dates import parse_dateline
from webapp.text.field_rules import FieldRule

JOB_KIND = "fields"
PAGE_SIZE = 50
MAX_FIELD_VALUES = 100  # a field with more distinct values, such as a URL, is not categorical
_MAX_SCANNED_DOCUMENTS = 20_000
_PREVIEW_DOCUMENT_COUNT = 12
_UPDATE_BATCH_SIZE = 500


@dataclass(frozen=True, slots=True)
class DocumentSummary:
    id: int
    name: str
    fields: dict[str, str]
    sampled: bool
    by_status: Counter[str]  # sentence counts


def count_field_values(context: ProjectContext) -> dict[str, Counter[str]]:
    """Count the documents with each value of each field. A very large project is sampled at a fixed stride."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with context.read() as connection:
        stride = documents.count_documents(connection, context.project.id) // _MAX_SCANNED_DOCUMENTS + 1
        for fields in documents.list_document_fields(connection, context.project.id, stride):
            for name, value in fields.items():
                counts[name][value] += 1
    return dict(sorted(counts.items()))


def list_field_values(context: ProjectContext) -> dict[str, list[str]]:
    """Return the sorted values of each categorical field, for filter menus."""
    return select_categorical_fields(count_field_values(context))


def select_categorical_fields(counts: Mapping[str, Counter[str]]) -> dict[str, list[str]]:
    """Keep the fields that have few values. Dates become years, and also months if `MAX_FIELD_VALUES` allows."""
    values_by_field = {}
    for name, values in counts.items():
        period_lists = [field_rules.get_date_periods(value) or (value,) for value in values]
        years_and_months = {period for periods in period_lists for period in periods}
        for categories in (years_and_months, {periods[0] for periods in period_lists}):
            if len(categories) <= MAX_FIELD_VALUES:
                values_by_field[name] = sorted(categories)
                break
    return values_by_field


def list_documents(
    context: ProjectContext, name: str, fields: Mapping[str, str], sampled: bool, page_number: int
) -> tuple[int, list[DocumentSummary]]:
    """Return the number of documents whose name contains `name` and that have `fields`, and one page of them."""
    criteria = DocumentFilter(name, fields, sampled)
    with context.read() as connection:
        total_count = documents.count_documents(connection, context.project.id, criteria)
        offset = min((max(page_number, 1) - 1) * PAGE_SIZE, total_count)
        ids = documents.list_document_ids(connection, context.project.id, criteria, limit=PAGE_SIZE, offset=offset)
        return total_count, _summarize_documents(connection, documents.load_documents(connection, ids))


def get_document(context: ProjectContext, document_id: int) -> DocumentSummary:
    with context.read() as connection:
        return _summarize_documents(connection, [load_document(connection, context.project.id, document_id)])[0]


def load_document(connection: Connection, project_id: int, document_id: int) -> DocumentRow:
    document = documents.find_document(connection, project_id, document_id)
    if document is None:
        raise NotFoundError("This project has no document %(id)s.", id=document_id)
    return document


def _summarize_documents(connection: Connection, rows: Sequence[DocumentRow]) -> list[DocumentSummary]:
    counts = documents.count_sentences_by_status(connection, [row.id for row in rows])
    return [DocumentSummary(*row, counts[row.id]) for row in rows]


def hash_fields(fields: Mapping[str, str]) -> str:
    """Return the `expected_hash` with which `update_fields` detects a concurrent edit."""
    return str(normalization.compute_text_digest(repr(sorted(fields.items()))))


def update_fields(
    context: ProjectContext, document_id: int, pairs: Iterable[tuple[str, str]], expected_hash: str
) -> None:
    """Replace the document's fields with the names and values in `pairs`. An empty value removes its field."""
    context.require_role(Role.REVIEWER)
    pairs = [(name.strip(), value) for name, value in pairs if value.strip()]
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise InvalidError("Two fields have the name “%(name)s”. Rename or empty one.", name=name[:100])
    with context.write() as connection:
        old_fields = load_document(connection, context.project.id, document_id).fields
        if hash_fields(old_fields) != expected_hash:
            raise ConflictError(
                "Someone changed these fields since they were opened. Nothing was saved. They are now: %(fields)s",
                fields="; ".join(f"{name}: {value}" for name, value in old_fields.items())[:500],
            )
        # A single-line input strips the line breaks of an imported value, which is not an edit.
        unchanged = {
            name: old_fields[name] for name, value in pairs if re.sub("[\r\n]", "", old_fields.get(name, "")) == value
        }
        new_fields = unchanged | field_rules.validate_fields(
            {name: parse_dateline(value) or value for name, value in pairs if name not in unchanged}
        )
        _write_fields(connection, context, {document_id: {name: new_fields[name] for name, _ in pairs}})


def _write_fields(
    connection: Connection, context: ProjectContext, fields_by_document: Mapping[int, Mapping[str, str]]
) -> None:
    documents.update_fields(connection, fields_by_document)
    revision_log.begin_change(connection, context.project.id, context.user.id, ChangeKind.METADATA_EDITED)


def _extract_fields(connection: Connection, rules: Sequence[FieldRule], document_id: int, name: str) -> dict[str, str]:
    text = documents.get_leading_text(connection, document_id, field_rules.MAX_SCANNED_SENTENCES)
    return field_rules.extract_fields(rules, name, text)


def preview_field_rules(context: ProjectContext, rules: Sequence[FieldRule]) -> list[tuple[str, dict[str, str]]]:
    """Return the name and the extracted fields of evenly spaced documents."""
    context.require_role(Role.OWNER)
    with context.read() as connection:
        ids = documents.list_document_ids(connection, context.project.id)
        rows = documents.load_documents(connection, ids[:: len(ids) // _PREVIEW_DOCUMENT_COUNT + 1])
        return [(row.name, _extract_fields(connection, rules, row.id, row.name)) for row in rows]


def start_field_extraction(context: ProjectContext, rules: Sequence[FieldRule], overwrite: bool) -> Job:
    context.require_role(Role.OWNER)
    options = {"rules": list(map(str, rules)), "overwrite": overwrite}
    return jobs.start_job(context, JOB_KIND, run_field_extraction_job, options)


def run_field_extraction_job(context: ProjectContext, options: Json, progress: ProgressCallback) -> Json:
    """Apply the rules to every document. Extraction ends before the first write, so a failing rule changes nothing."""
    rules, extracted = [FieldRule.parse(rule) for rule in options["rules"]], {}
    with context.read() as connection:
        names = documents.get_document_names(connection, context.project.id)
        for document_id, name in names.items():
            extracted[document_id] = _extract_fields(connection, rules, document_id, name)
            progress(0.99 * len(extracted) / len(names))
    for batch in batched(extracted, _UPDATE_BATCH_SIZE, strict=False):
        with context.write() as connection:
            merged = {
                row.id: row.fields | extracted[row.id] | ({} if options["overwrite"] else row.fields)
                for row in documents.load_documents(connection, batch)
            }
            _write_fields(connection, context, merged)
        time.sleep(0.01)  # so that a waiting save gets the write lock
    counts = Counter(name for fields in extracted.values() for name in fields)
    return {"documents": len(extracted), "found": {rule.name: counts[rule.name] for rule in rules}}
