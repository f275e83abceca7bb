"""The corpus as training reads it: the revision log for online learning, and the finished sentences for Retrain."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from webapp.db.database import Connection
from webapp.db.queries.duplicate_groups import SplitGroups
from webapp.db.queries.records import matches_filter, read_records
from webapp.db.queries.sentences import CORPUS_ORDER, SENTENCES_WITH_ACCEPTED
from webapp.db.tables.corpus import changes, revisions, sentences
from webapp.db.tables.gazetteers import gazetteer_edits
from webapp.db.tables.models import models
from webapp.domain.annotations import parse_ranges
from webapp.domain.records import Record
from webapp.domain.sentence_filter import DONE_SENTENCES, SentenceFilter
from webapp.domain.spans import Span, Suggestion
from webapp.domain.states import ChangeKind, SentenceStatus

_PROJECT = sa.bindparam("project", type_=sa.Integer)
_IS_CHANGE = (changes.c.project_id == _PROJECT) & (changes.c.number == sa.bindparam("number"))
_LOG_POSITION = sa.select(
    sa.select(models.c.id).where(models.c.project_id == _PROJECT, models.c.in_use).scalar_subquery(),
    sa.select(sa.func.coalesce(sa.func.max(changes.c.number), 0))
    .where(changes.c.project_id == _PROJECT)
    .scalar_subquery(),
    sa.select(sa.func.max(gazetteer_edits.c.id)).where(gazetteer_edits.c.project_id == _PROJECT).scalar_subquery(),
)
_earlier = revisions.alias("earlier")
_IS_EARLIER = sa.and_(
    _earlier.c.sentence_id == revisions.c.sentence_id, _earlier.c.id + 0 < revisions.c.id, ~_earlier.c.held
)


def _stood_after(table: sa.FromClause, change_id: sa.ColumnElement[int]) -> sa.ColumnElement[bool]:
    """Build the condition for the revisions that stood after a change. A later undo does not alter a replay."""
    return table.c.undone_by.is_(None) | (table.c.undone_by > change_id)


def _select_previous_id(change_id: sa.ColumnElement[int]) -> sa.Label[int]:
    query = sa.select(sa.func.max(_earlier.c.id)).where(_IS_EARLIER, _stood_after(_earlier, change_id))
    return query.scalar_subquery().label("previous_id")


_WITH_TEXT = sa.select(
    *revisions.c["id", "sentence_id", "status", "spans", "words", "abbreviations", "shown", "seconds"], sentences.c.text
).join_from(revisions, sentences)
# A split or a join only copies annotations that the model has already learned.
_IS_LEARNED = (changes.c.how != ChangeKind.SPLIT) & (changes.c.how != ChangeKind.JOIN)
_ACCEPTED_REVISIONS = (
    _WITH_TEXT.where(~revisions.c.held).order_by(revisions.c.id).limit(sa.bindparam("limit", type_=sa.Integer))
)
_REVISIONS_OF_CHANGE = _ACCEPTED_REVISIONS.add_columns(
    sa.select(changes.c.how).where(_IS_CHANGE).scalar_subquery().label("change_kind"),
    _select_previous_id(revisions.c.change_id),
).where(revisions.c.change_id == sa.select(changes.c.id).where(_IS_CHANGE, _IS_LEARNED).scalar_subquery())
_REVISIONS_OF_UNDONE_CHANGE = _ACCEPTED_REVISIONS.add_columns(
    revisions.c.undone_by, _select_previous_id(revisions.c.undone_by)
).where(
    revisions.c.change_id
    == sa.select(changes.c.id).where(changes.c.id == sa.bindparam("undone"), _IS_LEARNED).scalar_subquery()
)
_BY_ID = _WITH_TEXT.where(revisions.c.id.in_(sa.bindparam("ids", expanding=True))).order_by(revisions.c.id)
_CHANGE = sa.select(*changes.c["id", "how", "details", "undoes_id"]).where(_IS_CHANGE)
_LATEST_REVISIONS_AS_OF = (
    sa.select(sa.func.max(revisions.c.id))
    .join_from(revisions, changes)
    .where(revisions.c.sentence_id.in_(sa.bindparam("ids", expanding=True)), ~revisions.c.held)
    .where(changes.c.number + 0 <= sa.bindparam("number"), _stood_after(revisions, sa.bindparam("change")))
    .group_by(revisions.c.sentence_id)
)
_CHANGE_TIMESTAMP = sa.select(changes.c.created_at).where(_IS_CHANGE)


class LogPosition(NamedTuple):
    """Everything in the database that an online model's state depends on."""

    model_id: int | None  # of the active version
    change_number: int  # of the latest change
    gazetteer_edit_id: int | None  # of the latest edit


class TrainingRevision(NamedTuple):
    id: int
    sentence_id: int
    record: Record
    shown: list[Suggestion]  # the pre-annotation
    is_from_editor: bool


class RevisionPair(NamedTuple):
    sentence_id: int
    before: TrainingRevision | None
    after: TrainingRevision | None
    is_undo: bool = False  # `after` stood before, and stands again


class DoneSentence(NamedTuple):
    sentence_id: int
    revision_id: int
    split_group: str
    digest: int


def _parse_revision(row: sa.Row[*tuple[Any, ...]]) -> TrainingRevision:
    record = Record(
        row.text,
        [Span.from_json(span) for span in row.spans],
        SentenceStatus(row.status),
        words=parse_ranges(row.words),
        abbreviations=parse_ranges(row.abbreviations) or [],
    )
    shown = [Suggestion(**suggestion) for suggestion in row.shown or ()]
    return TrainingRevision(row.id, row.sentence_id, record, shown, is_from_editor=row.seconds is not None)


def get_log_position(connection: Connection, project_id: int) -> LogPosition:
    return LogPosition(*connection.execute(_LOG_POSITION, {"project": project_id}).one())


def get_revision_pairs(connection: Connection, project_id: int, change_number: int, limit: int) -> list[RevisionPair]:
    """Return what a change replaced and with what, for its first `limit` revisions that were ever accepted.

    An undo gives the inverse of the pairs that it undid.
    """
    key = {"project": project_id, "number": change_number}
    rows = connection.execute(_REVISIONS_OF_CHANGE, key | {"limit": limit}).all()
    pairs = _pair_with_previous(connection, rows)
    if rows and rows[0].change_kind != ChangeKind.UNDO:
        return pairs
    if (change := connection.execute(_CHANGE, key).first()) is None:
        return []
    if change.how == ChangeKind.UNDO:
        rows = connection.execute(_REVISIONS_OF_UNDONE_CHANGE, {"undone": change.undoes_id, "limit": limit}).all()
        revised_ids = {pair.sentence_id for pair in pairs}
        undone_rows = [row for row in rows if row.undone_by == change.id and row.sentence_id not in revised_ids]
        return pairs + [
            RevisionPair(pair.sentence_id, pair.after, pair.before, is_undo=True)
            for pair in _pair_with_previous(connection, undone_rows)
        ]
    if change.how in (ChangeKind.EXCLUDED_BY_RULE, ChangeKind.RESTORED_BY_RULE):
        # An exclusion rule removes or restores finished sentences without revising them.
        parameters = {"ids": change.details["sentences"][:limit], "number": change_number, "change": change.id}
        revision_ids = connection.scalars(_LATEST_REVISIONS_AS_OF, parameters).all()
        return [
            RevisionPair(revision.sentence_id, revision, None)
            if change.how == ChangeKind.EXCLUDED_BY_RULE
            else RevisionPair(revision.sentence_id, None, revision)
            for revision in get_revisions_by_id(connection, revision_ids).values()
        ]
    return []


def _pair_with_previous(connection: Connection, rows: Sequence[sa.Row[*tuple[Any, ...]]]) -> list[RevisionPair]:
    previous = get_revisions_by_id(connection, [row.previous_id for row in rows if row.previous_id])
    return [RevisionPair(row.sentence_id, previous.get(row.previous_id), _parse_revision(row)) for row in rows]


def get_revisions_by_id(connection: Connection, revision_ids: Sequence[int]) -> dict[int, TrainingRevision]:
    """Return the revisions in ascending order of id."""
    rows = connection.execute(_BY_ID, {"ids": revision_ids}).all() if revision_ids else []
    return {row.id: _parse_revision(row) for row in rows}


def get_change_timestamp(connection: Connection, project_id: int, change_number: int) -> str:
    """Return the creation time, which distinguishes a change from one that reused its number after a restore."""
    return str(connection.scalar(_CHANGE_TIMESTAMP, {"project": project_id, "number": change_number}))


def iter_done_sentences(connection: Connection, project_id: int, groups: SplitGroups) -> Iterator[DoneSentence]:
    """Yield the finished sentences in corpus order."""
    query = (
        sa.select(sentences.c.id, revisions.c.id, sentences.c.document_id, sentences.c.digest)
        .select_from(SENTENCES_WITH_ACCEPTED)
        .where(matches_filter(project_id, DONE_SENTENCES))
        .order_by(*CORPUS_ORDER)
        .execution_options(yield_per=5000)
    )
    for sentence_id, revision_id, document_id, digest in connection.execute(query):
        yield DoneSentence(sentence_id, revision_id, groups.get_group(sentence_id, document_id), digest)


def list_pos_tagged_records(
    connection: Connection, project_id: int, sentence_filter: SentenceFilter, limit: int
) -> list[Record]:
    condition = matches_filter(project_id, sentence_filter) & sentences.c.parts_of_speech.is_not(None)
    return [record for _, record in read_records(connection, condition, limit=limit)]
