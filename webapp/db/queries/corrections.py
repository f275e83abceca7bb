"""The reads behind corrections, bulk edits and their undo."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import batched
from typing import Any, NamedTuple

import sqlalchemy as sa

from webapp.db.bulk import BATCH_SIZE
from webapp.db.database import Connection
from webapp.db.queries.revision_log import IS_NOT_UNDONE
from webapp.db.queries.search import disable_index
from webapp.db.queries.sentences import SENTENCES_WITH_ACCEPTED, is_visible
from webapp.db.tables.corpus import changes, replaced_states, revisions, sentences
from webapp.db.tables.people import users
from webapp.domain.annotations import Annotation, get_credited_name
from webapp.domain.spans import Span
from webapp.domain.states import ChangeKind, ReviewState, SentenceStatus


class CorrectionTarget(NamedTuple):
    """A sentence with its accepted revision, if it has one."""

    id: int
    document_id: int
    text: str
    start: int  # the offset in its document
    digest: int
    status: SentenceStatus
    review: ReviewState
    revision_id: int | None
    annotation: Annotation
    credited_name: str
    guideline_version: int | None  # of the accepted revision


_TARGETS = sa.select(
    *sentences.c["id", "document_id", "text", "start", "digest", "review"],
    sentences.c.status.label("sentence_status"),
    revisions.c.id.label("revision_id"),
    *revisions.c["status", "spans", "words", "abbreviations", "note", "flagged", "credit", "how", "guideline_version"],
    users.c.name.label("user_name"),
).select_from(SENTENCES_WITH_ACCEPTED.outerjoin(users, users.c.id == revisions.c.user_id))


def _load_targets(
    connection: Connection, project_id: int, column: sa.Column[int], ids: Iterable[int]
) -> list[CorrectionTarget]:
    return [
        CorrectionTarget(
            row.id,
            row.document_id,
            row.text,
            row.start,
            row.digest,
            SentenceStatus(row.sentence_status),
            ReviewState(row.review),
            row.revision_id,
            Annotation.from_row(row if row.revision_id else None),
            get_credited_name(row.credit, row.how, row.user_name) if row.revision_id else "",
            row.guideline_version,
        )
        for batch in batched(sorted(set(ids)), BATCH_SIZE, strict=False)
        for row in connection.execute(_TARGETS.where(column.in_(batch), disable_index(is_visible(project_id))))
    ]


def load_targets(connection: Connection, project_id: int, sentence_ids: Iterable[int]) -> list[CorrectionTarget]:
    return _load_targets(connection, project_id, sentences.c.id, sentence_ids)


def load_document_targets(
    connection: Connection, project_id: int, document_ids: Iterable[int]
) -> list[CorrectionTarget]:
    return _load_targets(connection, project_id, sentences.c.document_id, document_ids)


def are_unchanged(connection: Connection, targets: Sequence[CorrectionTarget]) -> bool:
    """Return whether every target is unretired and has the accepted revision and review state it was loaded with."""
    query = sa.select(sentences.c.id, revisions.c.id, sentences.c.review).select_from(SENTENCES_WITH_ACCEPTED)
    query = query.where(sentences.c.retired_by.is_(None))
    for batch in batched(targets, BATCH_SIZE, strict=False):
        rows = connection.execute(query.where(sentences.c.id.in_([target.id for target in batch])))
        if set(map(tuple, rows)) != {(target.id, target.revision_id, target.review) for target in batch}:
            return False
    return True


def find_correction_number(connection: Connection, project_id: int, change_id: int) -> int | None:
    """Return the change's number, or None unless it is a correction or a bulk edit in the project."""
    query = sa.select(changes.c.number).filter_by(project_id=project_id, id=change_id)
    number: int | None = connection.scalar(query.where(changes.c.how.in_((ChangeKind.BULK_EDIT, ChangeKind.CORRECTED))))
    return number


def list_undo_details(
    connection: Connection, project_id: int, change_id: int, change_number: int
) -> list[dict[str, Any]]:
    """Return the details of each undo of the change, oldest first."""
    # `undoes_id` has no index, so `change_number` limits the scan to later changes.
    query = sa.select(changes.c.details).filter_by(project_id=project_id, undoes_id=change_id)
    return list(connection.scalars(query.where(changes.c.number > change_number).order_by(changes.c.number)))


class RevisionDelta(NamedTuple):
    """A sentence's annotation before and after a change. Span offsets are relative to the document."""

    sentence_id: int
    document_id: int
    revision_id: int
    replaced_id: int | None  # of the revision that was accepted before
    spans_before: list[Span]
    spans_after: list[Span]
    status_before: SentenceStatus
    status_after: SentenceStatus
    review_before: ReviewState | None  # None for a change from before schema 0003


def iter_revision_deltas(connection: Connection, change_id: int) -> Iterator[RevisionDelta]:
    """Yield a delta for each revision of the change that stands."""
    earlier, replaced, state = revisions.alias(), revisions.alias(), replaced_states.c
    # Adding 0 keeps SQLite on the index of `sentence_id`, not on a range of the primary key.
    previous_id = sa.select(sa.func.max(earlier.c.id)).where(
        earlier.c.sentence_id == revisions.c.sentence_id, earlier.c.id + 0 < revisions.c.id, ~earlier.c.held
    )
    replaced_id = sa.case((state.change_id.is_(None), previous_id.scalar_subquery()), else_=state.revision_id)
    query = (
        sa.select(
            *sentences.c["id", "document_id", "start"],
            *revisions.c["id", "spans", "status"],
            *replaced.c["id", "spans", "status"],
            state.review,
        )
        .join_from(revisions, sentences)
        .outerjoin(replaced_states, (state.sentence_id == sentences.c.id) & (state.change_id == change_id))
        .outerjoin(replaced, replaced.c.id == replaced_id)
        .where(revisions.c.change_id == change_id, IS_NOT_UNDONE)
    )
    for (
        sentence_id, document_id, offset, new_id, new_spans, new_status, old_id, old_spans, old_status, old_review,
    ) in connection.execute(query):  # fmt: skip
        before, after = ([Span(**span).shift(offset) for span in spans or ()] for spans in (old_spans, new_spans))
        yield RevisionDelta(
            sentence_id,
            document_id,
            new_id,
            old_id,
            before,
            after,
            SentenceStatus(old_status or SentenceStatus.TODO),
            SentenceStatus(new_status),
            None if old_review is None else ReviewState(old_review),
        )


class BulkEditRow(NamedTuple):
    id: int
    user: str
    created_at: datetime
    details: dict[str, Any]
    undo_details: dict[str, Any] | None  # of its latest undo


def list_bulk_edits(connection: Connection, project_id: int, limit: int, offset: int) -> tuple[list[BulkEditRow], int]:
    """Return one page of bulk edits, newest first, and their total count."""
    in_project = changes.c.project_id == project_id
    query = sa.select(changes.c.id, users.c.name, changes.c.created_at, changes.c.details).join_from(changes, users)
    query = query.where(in_project, changes.c.how == ChangeKind.BULK_EDIT)
    rows = connection.execute(query.order_by(changes.c.number.desc()).limit(limit).offset(offset)).all()
    total = connection.execute(query.with_only_columns(sa.func.count())).scalar_one()
    undos = sa.select(changes.c.undoes_id, changes.c.details).order_by(changes.c.number)
    undos = undos.where(in_project, changes.c.undoes_id.in_([row.id for row in rows]))
    undo_details = dict(connection.execute(undos).all())
    return [BulkEditRow(row.id, row.name, row.created_at, row.details, undo_details.get(row.id)) for row in rows], total
