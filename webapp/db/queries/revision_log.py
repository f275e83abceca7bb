"""The append-only revision log, through which every annotation is written."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import batched
from typing import Any, NamedTuple

import sqlalchemy as sa

from webapp.db import bulk
from webapp.db.database import Connection
from webapp.db.tables.corpus import changes, names, replaced_states, revisions, sentences
from webapp.domain.annotations import Annotation
from webapp.domain.clock import utc_now
from webapp.domain.sentences import ReplacedState, RevisionRow, SentenceReview, VersionEntry, compute_version
from webapp.domain.spans import Span, Suggestion
from webapp.domain.states import ChangeKind, ReviewState, SentenceStatus
from webapp.text.normalization import normalize_text

_MAX_KEY_LENGTH = 200  # PostgreSQL cannot index long values


@dataclass(frozen=True, slots=True)
class NewRevision:
    """A revision to append. The table `revisions` documents each field."""

    sentence_id: int
    text: str
    user_id: int
    version: int
    how: ChangeKind
    annotation: Annotation
    accepted: bool = True
    replaces_id: int | None = None
    credit: str = ""
    shown: list[Suggestion] | None = None
    unassisted: bool = False
    served: str | None = None
    seconds: float | None = None
    request_id: str | None = None
    guideline_version: int | None = None  # the one that the annotator saw, if it is not that of the whole change


REVISION_COLUMNS = tuple(revisions.c[field] for field in RevisionRow._fields)
# The condition for a revision that has not been undone. An accepted revision always stands.
IS_NOT_UNDONE = revisions.c.undone_by.is_(None)


def parse_revision_row(row: Sequence[Any]) -> RevisionRow:
    """Convert a result row that begins with `REVISION_COLUMNS`."""
    revision = RevisionRow._make(row[: len(REVISION_COLUMNS)])
    return revision._replace(how=ChangeKind(revision.how), status=SentenceStatus(revision.status))


def make_entity_key(surface_form: str) -> str:
    """Return the value of `names.key` for a mention's text or canonical form."""
    return normalize_text(surface_form)[:_MAX_KEY_LENGTH]


_LATEST_NUMBER = sa.select(sa.func.coalesce(sa.func.max(changes.c.number), 0)).where(
    changes.c.project_id == sa.bindparam("project")
)
_INSERT_HIDDEN_CHANGE = changes.insert().returning(changes.c.id)
_INSERT_CHANGE = _INSERT_HIDDEN_CHANGE.values(number=_LATEST_NUMBER.scalar_subquery() + 1)


def get_latest_change_number(connection: Connection, project_id: int) -> int:
    """Return a number that grows with every published change, and so can validate a cache."""
    number: int = connection.execute(_LATEST_NUMBER, {"project": project_id}).scalar_one()
    return number


def begin_change(
    connection: Connection,
    project_id: int,
    user_id: int,
    change_kind: ChangeKind,
    *,
    hidden: bool = False,
    details: dict[str, Any] | None = None,
    undoes_id: int | None = None,
) -> int:
    """Insert a change and return its id. A `hidden` change stays invisible until `publish_change`."""
    statement, parameters = (_INSERT_HIDDEN_CHANGE, {}) if hidden else (_INSERT_CHANGE, {"project": project_id})
    row = {"project_id": project_id, "user_id": user_id, "how": change_kind, "details": details, "undoes_id": undoes_id}
    change_id: int = connection.execute(statement, row | parameters).scalar_one()
    return change_id


def set_change_details(connection: Connection, change_id: int, details: dict[str, Any]) -> None:
    connection.execute(changes.update().filter_by(id=change_id).values(details=details))


def publish_change(connection: Connection, project_id: int, change_id: int, details: dict[str, Any]) -> None:
    """Make every row of a hidden change visible, in a single update."""
    values = {
        "number": get_latest_change_number(connection, project_id) + 1,
        "details": details,
        "created_at": utc_now(),
    }
    connection.execute(changes.update().where(changes.c.id == change_id).values(values))


_SENTENCE = sa.bindparam("sentence", type_=sa.Integer)
_CLEAR_ACCEPTED = (
    revisions.update().where(revisions.c.sentence_id == _SENTENCE, revisions.c.accepted).values(accepted=False)
)
_DELETE_MENTIONS = names.delete().where(names.c.sentence_id == _SENTENCE)


def withdraw_annotations(connection: Connection, sentence_ids: Sequence[int]) -> None:
    """Leave the sentences with no accepted revision and no mentions."""
    if keys := [{"sentence": sentence_id} for sentence_id in sentence_ids]:
        connection.execute(_CLEAR_ACCEPTED, keys)
        connection.execute(_DELETE_MENTIONS, keys)


def insert_revisions(
    connection: Connection,
    project_id: int,
    guideline_version: int,
    change_id: int,
    entries: Sequence[NewRevision],
    *,
    replaces_accepted: bool = True,
) -> None:
    """Append `entries`. An accepted one replaces the sentence's accepted revision and its mentions.

    The caller writes each sentence's status with `sentences.write_review_transitions`. It may pass
    `replaces_accepted=False` if it knows that no sentence has an accepted revision, which saves two statements.
    """
    if replaces_accepted:
        withdraw_annotations(connection, [entry.sentence_id for entry in entries if entry.accepted])
    for table, rows in build_revision_rows(project_id, guideline_version, change_id, entries).items():
        bulk.insert_rows(connection, table, rows)


def build_revision_rows(
    project_id: int, guideline_version: int, change_id: int, entries: Sequence[NewRevision]
) -> dict[sa.Table, list[dict[str, Any]]]:
    return {
        revisions: [_build_revision_row(entry, change_id, guideline_version) for entry in entries],
        names: [
            row
            for entry in entries
            if entry.accepted
            for row in _build_mention_rows(project_id, entry.sentence_id, entry.text, entry.annotation.spans)
        ],
    }


def _build_mention_rows(project_id: int, sentence_id: int, text: str, spans: Iterable[Span]) -> list[dict[str, Any]]:
    return [
        {
            "sentence_id": sentence_id,
            "ordinal": ordinal,
            "project_id": project_id,
            "start": span.start,
            "end": span.end,
            "type": span.type,
            "key": make_entity_key(span.canonical or text[span.start : span.end]),
        }
        for ordinal, span in enumerate(spans)
    ]


def _build_revision_row(entry: NewRevision, change_id: int, guideline_version: int) -> dict[str, Any]:
    annotation = entry.annotation
    return {
        "change_id": change_id,
        "sentence_id": entry.sentence_id,
        "user_id": entry.user_id,
        "version": entry.version,
        "accepted": entry.accepted,
        "held": not entry.accepted,
        "how": entry.how,
        "status": annotation.status,
        "spans": [span.to_json() for span in annotation.spans],
        "words": annotation.words,
        "abbreviations": annotation.abbreviations or None,
        "note": annotation.note,
        "flagged": annotation.flagged,
        "credit": entry.credit,
        "guideline_version": guideline_version if entry.guideline_version is None else entry.guideline_version,
        "replaces_id": entry.replaces_id,
        "shown": None if entry.shown is None else [suggestion.to_json() for suggestion in entry.shown],
        "unassisted": entry.unassisted,
        "served": entry.served,
        "seconds": entry.seconds,
        "request_id": entry.request_id,
    }


def get_next_versions(connection: Connection, user_id: int, sentence_ids: Sequence[int]) -> dict[int, int]:
    """Return the version of the user's next revision of each sentence."""
    entries = defaultdict(list)
    query = sa.select(revisions.c.sentence_id, *revisions.c[VersionEntry._fields]).filter_by(user_id=user_id)
    for batch in batched(sentence_ids, bulk.BATCH_SIZE, strict=False):
        for sentence_id, *values in connection.execute(query.where(revisions.c.sentence_id.in_(batch))):
            entries[sentence_id].append(VersionEntry(*values))
    return {sentence_id: compute_version(sorted(entries[sentence_id])) + 1 for sentence_id in sentence_ids}


class ChangeRow(NamedTuple):
    id: int
    user_id: int
    how: ChangeKind
    details: dict[str, Any] | None
    created_at: datetime


def _load_changes(connection: Connection, *conditions: sa.ColumnElement[bool]) -> list[ChangeRow]:
    rows = connection.execute(sa.select(*changes.c[ChangeRow._fields]).where(*conditions))
    return [ChangeRow(*row)._replace(how=ChangeKind(row.how)) for row in rows]


def find_change(connection: Connection, project_id: int, change_id: int) -> ChangeRow | None:
    return next(iter(_load_changes(connection, changes.c.id == change_id, changes.c.project_id == project_id)), None)


def list_change_revisions(connection: Connection, change_id: int) -> list[RevisionRow]:
    rows = connection.execute(sa.select(*REVISION_COLUMNS).filter_by(change_id=change_id).order_by(revisions.c.id))
    return [parse_revision_row(row) for row in rows]


_STATE_FIELDS = ("sentence_id", "change_id", "revision_id", *SentenceReview._fields)
_RECORD_STATE = replaced_states.insert().from_select(
    _STATE_FIELDS,
    sa.select(
        sentences.c.id,
        sa.bindparam("change", type_=sa.Integer),
        sa.select(revisions.c.id).where(revisions.c.sentence_id == _SENTENCE, revisions.c.accepted).scalar_subquery(),
        *sentences.c[SentenceReview._fields],
    ).where(sentences.c.id == _SENTENCE),
)


def record_replaced_states(connection: Connection, change_id: int, sentence_ids: Iterable[int]) -> None:
    """Log the sentences' current states, which makes the change undoable. Call it before writing to them."""
    if keys := [{"change": change_id, "sentence": sentence_id} for sentence_id in sentence_ids]:
        connection.execute(_RECORD_STATE, keys)


def load_replaced_states(connection: Connection, change_id: int) -> dict[int, ReplacedState]:
    """Return the states that a change replaced, by sentence id. A change from before schema 0003 has none."""
    query = sa.select(*replaced_states.c["sentence_id", "revision_id", "undone_by", *SentenceReview._fields])
    return {
        row.sentence_id: ReplacedState(row.revision_id, parse_review_columns(*row[3:]), row.undone_by)
        for row in connection.execute(query.filter_by(change_id=change_id))
    }


def parse_review_columns(review: str, user_id: int | None, comment: str, status: str, flagged: bool) -> SentenceReview:
    return SentenceReview(ReviewState(review), user_id, comment, SentenceStatus(status), flagged)


def find_later_changes(connection: Connection, change_id: int, sentence_ids: Iterable[int]) -> dict[int, ChangeRow]:
    """Return, by sentence id, the last change after `change_id` that stands. An unchanged sentence is omitted."""
    later_ids: dict[int, int] = {}
    for batch in batched(sentence_ids, bulk.BATCH_SIZE, strict=False):
        for log in (replaced_states.c, revisions.c):
            # Adding 0 keeps SQLite on the index of `sentence_id`.
            is_later = log.sentence_id.in_(batch) & (log.change_id + 0 > change_id) & log.undone_by.is_(None)
            for sentence_id, later_id in connection.execute(sa.select(log.sentence_id, log.change_id).where(is_later)):
                later_ids[sentence_id] = max(later_id, later_ids.get(sentence_id, 0))
    changes_by_id = {
        change.id: change
        for batch in batched(set(later_ids.values()), bulk.BATCH_SIZE, strict=False)
        for change in _load_changes(connection, changes.c.id.in_(batch))
    }
    return {sentence_id: changes_by_id[later_id] for sentence_id, later_id in later_ids.items()}


def mark_undone(connection: Connection, change_id: int, sentence_ids: Iterable[int], undo_change_id: int) -> None:
    """Mark what the change `change_id` logged for the sentences as undone by the change `undo_change_id`."""
    for batch in batched(sentence_ids, bulk.BATCH_SIZE, strict=False):
        for log in (replaced_states, revisions):
            update = log.update().where(log.c.sentence_id.in_(batch), log.c.change_id + 0 == change_id)
            connection.execute(update.values(undone_by=undo_change_id))


def accept_revisions(connection: Connection, revision_ids: Iterable[int]) -> None:
    """Accept stored revisions, and index their mentions. Their sentences must have no accepted revision."""
    query = sa.select(*sentences.c["project_id", "id", "text"], revisions.c.spans).join_from(revisions, sentences)
    for batch in batched(revision_ids, bulk.BATCH_SIZE, strict=False):
        connection.execute(revisions.update().where(revisions.c.id.in_(batch)).values(accepted=True))
        mentions = [
            mention
            for row in connection.execute(query.where(revisions.c.id.in_(batch)))
            for mention in _build_mention_rows(row.project_id, row.id, row.text, map(Span.from_json, row.spans))
        ]
        bulk.insert_rows(connection, names, mentions)
