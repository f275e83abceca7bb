"""Storing records as documents and sentences, atomically and without blocking concurrent saves."""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field
from itertools import batched, count, groupby

import orjson

from webapp.db.database import Connection
from webapp.db.queries import ingestion as queries
from webapp.db.queries import revision_log
from webapp.db.queries.ingestion import IMPORT_LOCK, ImportBatch, NewDocument, SpaceReservation
from webapp.db.queries.sentences import NewSentence, reserve_sentence_ids
from webapp.domain.clock import utc_now
from webapp.domain.records import Record
from webapp.domain.scheme import UNTYPED
from webapp.domain.spans import Span, Suggestion, validate_spans
from webapp.domain.states import ChangeKind, SentenceStatus
from webapp.errors import InvalidError, StorageError
from webapp.services.projects import projects
from webapp.services.projects.context import ProjectContext
from webapp.text.field_rules import FieldRule, add_extracted_fields

BLOCK_SIZE = 50  # adjacent sentences share entities, so a source without documents is stored in blocks
_THROTTLED_BATCH_SIZE, _BATCH_SIZE, _MAX_BATCH_SIZE = 50, 2000, 10_000
_THROTTLE_SECONDS = 5  # how long batches stay small after a concurrent save
_MAX_RUN_LENGTH = 20_000  # sentences in memory at once
_MAX_NAME_LENGTH = 500


@dataclass(slots=True)
class ImportCounts:
    """The totals of an import. The field names are stored, and are keys of the API."""

    documents: int = 0
    sentences: int = 0
    names: int = 0  # mentions
    repeated_documents: int = 0  # skipped, because an earlier import stored identical ones
    repeated_sentences: int = 0
    new_types: list[str] = field(default_factory=list)
    change_id: int = 0


def store_records(
    context: ProjectContext, records: Iterable[Record], source: str = "text", rules: Sequence[FieldRule] = ()
) -> ImportCounts:
    """Add `records` to the project. If iterating over them raises, nothing is added.

    `source` is the name prefix of blocks. The fields that `rules` extract do not affect duplicate detection.
    """
    database = context.workspace.database
    with database.acquire_lock(IMPORT_LOCK, wait=True):
        queries.delete_hidden_imports(database)
        try:
            with closing(SpaceReservation(database)) as reservation:
                return _Importer(context.reload(), source, rules, reservation).store_records(records)
        except BaseException:
            with suppress(StorageError):  # the rows stay hidden, and the next command deletes them
                queries.delete_hidden_imports(database)
            raise


def _group_into_runs(records: Iterable[Record]) -> Iterator[Sequence[Record]]:
    """Yield the consecutive records of one document, or one block."""
    for (name, _), run in groupby(records, lambda record: (record.document, record.document or record.fields)):
        yield from batched(run, _MAX_RUN_LENGTH if name else BLOCK_SIZE, strict=False)


def _iter_prefix_digests(run: Sequence[Record]) -> Iterator[bytes]:
    """Yield the digest of each prefix of `run`. It omits the file name and line breaks, which re-saving may change."""
    digest = hashlib.blake2b(orjson.dumps(run[0].fields, option=orjson.OPT_SORT_KEYS), digest_size=8)
    for record in run:
        layers = (record.text, record.status, record.spans, record.suggestions, record.words, record.abbreviations)
        digest.update(orjson.dumps((*layers, record.parts_of_speech, record.note, record.annotator), default=tuple))
        yield digest.digest()


def _digest_to_int(digest: bytes) -> int:
    return int.from_bytes(digest) >> 1


class _Importer:
    def __init__(
        self, context: ProjectContext, source: str, rules: Sequence[FieldRule], reservation: SpaceReservation
    ) -> None:
        self.context, self.source, self.rules, self.reservation = context, source, rules, reservation
        with context.write(durable=False) as connection:
            self.change_id = revision_log.begin_change(
                connection, context.project.id, context.user.id, ChangeKind.IMPORTED, hidden=True
            )
        with context.read() as connection:
            digest_by_name = queries.get_document_digests(connection, context.project.id)
            last_edit_time = queries.get_last_edit_time(connection)
        idle_seconds = (utc_now() - last_edit_time).total_seconds() if last_edit_time else _THROTTLE_SECONDS
        self.throttle_deadline = time.monotonic() + _THROTTLE_SECONDS - idle_seconds
        self.last_change_id = self.change_id
        self.used_names, self.stored_digests = set(digest_by_name), set(digest_by_name.values())
        self.counts = ImportCounts(change_id=self.change_id)
        self.entity_types = dict.fromkeys([*context.project.types, UNTYPED])  # an ordered set
        self.open_documents: dict[str, tuple[int, int]] = {}  # the id and the current length, by name
        self.duplicate_names: set[str] = set()
        self.document_ids = self._iter_reserved_ids(queries.reserve_document_ids)
        self.sentence_ids = self._iter_reserved_ids(reserve_sentence_ids)
        self.block_numbers, self.batch_size = count(1), _BATCH_SIZE
        self.new_documents: list[NewDocument] = []
        self.new_sentences: list[NewSentence] = []

    def store_records(self, records: Iterable[Record]) -> ImportCounts:
        for run in _group_into_runs(records):
            self._add_run(run)
        self._flush()
        project_id, details = self.context.project.id, {"source": self.source} | asdict(self.counts)
        with self.context.write() as connection:
            projects.add_entity_types(connection, project_id, self.counts.new_types)
            revision_log.publish_change(connection, project_id, self.change_id, details)
        return self.counts

    def _iter_reserved_ids(self, reserve_ids: Callable[[Connection, int], range]) -> Iterator[int]:
        id_count = 1
        while True:
            id_count = min(id_count * 8, _BATCH_SIZE)
            with self.context.write(durable=False) as connection:
                ids = reserve_ids(connection, id_count)
            yield from ids

    def _add_run(self, run: Sequence[Record]) -> None:
        name = run[0].document or ""
        if name in self.open_documents:
            document_id, length = self.open_documents[name]
        else:
            digests = list(_iter_prefix_digests(run))
            is_skipped = name in self.duplicate_names
            if duplicate_count := len(run) if is_skipped else self._count_duplicates(digests, is_block=not name):
                self.counts.repeated_documents += duplicate_count == len(run) and not is_skipped
                self.counts.repeated_sentences += duplicate_count
                if name:
                    self.duplicate_names.add(name)
                if duplicate_count < len(run):
                    self._add_run(run[duplicate_count:])
                return
            first_record = next(add_extracted_fields(run, self.rules))
            document_id, length = self._add_document(first_record, _digest_to_int(digests[-1])), 0
        for record in run:
            self._validate_and_count(record)
            sentence_id, start = next(self.sentence_ids), length + len(record.before)
            self.new_sentences.append(NewSentence(sentence_id, document_id, sentence_id, start, record))
            length = start + len(record.text) + len(record.after)
            is_throttled = time.monotonic() < self.throttle_deadline
            if len(self.new_sentences) >= (_THROTTLED_BATCH_SIZE if is_throttled else self.batch_size):
                self._flush()
        if name:
            self.open_documents[name] = document_id, length

    def _count_duplicates(self, digests: list[bytes], *, is_block: bool) -> int:
        """Return how many leading records of a run are already stored. Only a block can match in part.

        The last block of a file grows when lines are appended to the file.
        """
        lengths = range(len(digests), 0 if is_block else len(digests) - 1, -1) if self.stored_digests else ()
        return next((length for length in lengths if _digest_to_int(digests[length - 1]) in self.stored_digests), 0)

    def _add_document(self, first_record: Record, digest: int) -> int:
        base_name = (first_record.document or self.source)[:_MAX_NAME_LENGTH]
        if first_record.document:
            candidates = (f"{base_name} ({number})" if number > 1 else base_name for number in count(1))
        else:
            candidates = (f"{base_name} #{number}" for number in self.block_numbers)
        name = next(name for name in candidates if name not in self.used_names)
        self.used_names.add(name)
        document = NewDocument(next(self.document_ids), name, not first_record.document, first_record.fields, digest)
        self.new_documents.append(document)
        self.counts.documents += 1
        return document.id

    def _resolve_type(self, name: str) -> str:
        """Return the project's spelling of the type `name`. If the project lacks the type, record it as new."""
        if existing := projects.find_equivalent_type(self.entity_types, name):
            return existing
        self.entity_types[name] = None
        self.counts.new_types.append(name)
        return name

    def _resolve_types[T: (Span, Suggestion)](self, spans: Iterable[T]) -> list[T]:
        return [
            span if span.type in self.entity_types else span._replace(type=self._resolve_type(span.type))
            for span in spans
        ]

    def _validate_and_count(self, record: Record) -> None:
        record.spans = validate_spans(record.text, self._resolve_types(record.spans))
        if record.suggestions:
            record.suggestions = self._resolve_types(record.suggestions)
        if record.status == SentenceStatus.DONE and any(span.type == UNTYPED for span in record.spans):
            raise InvalidError("A finished sentence cannot hold a name with no type.")
        self.counts.sentences += 1
        self.counts.names += len(record.spans)

    def _flush(self) -> None:
        context = self.context
        batch = ImportBatch(
            context.workspace.database,
            context.project,
            context.user.id,
            self.change_id,
            self.new_documents,
            self.new_sentences,
        )
        start_time = time.monotonic()
        with context.write(durable=False) as connection:
            batch.insert_rows(connection)
            self.reservation.extend(connection)
            last_change_id = queries.get_last_change_id(connection)
        self.new_documents, self.new_sentences = [], []
        # Each commit rewrites much of the randomly ordered indexes, so the batch size grows with them.
        self.batch_size = min(max(_BATCH_SIZE, self.counts.sentences // 8), _MAX_BATCH_SIZE)
        if last_change_id != self.last_change_id:
            self.last_change_id, self.throttle_deadline = last_change_id, time.monotonic() + _THROTTLE_SECONDS
        if time.monotonic() < self.throttle_deadline:
            # SQLite does not queue writers: a waiting save gets the lock only if it is free most of the time.
            time.sleep(min(2 * (time.monotonic() - start_time), 0.1))
