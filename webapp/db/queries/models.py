"""Model versions, and the corpus queries of the model services."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from webapp.db.database import Connection
from webapp.db.queries import files
from webapp.db.queries.revision_log import IS_NOT_UNDONE
from webapp.db.queries.sentences import CORPUS_ORDER, is_visible
from webapp.db.tables.corpus import changes, documents, revisions, sentences
from webapp.db.tables.models import models
from webapp.db.tables.work import leases
from webapp.domain.clock import utc_now
from webapp.domain.spans import Span, Suggestion
from webapp.domain.states import ChangeKind, SentenceStatus

type Json = dict[str, Any]


class VersionRow(NamedTuple):
    id: int
    number: int
    in_use: bool
    held_back: bool
    file_id: int | None
    change_number: int  # of the last change that it was trained on
    sentence_count: int
    config: Json
    scores: Json | None
    created_at: datetime


class TrainingResult(NamedTuple):
    """What a new version stores besides its file. The default describes a model trained on nothing."""

    change_number: int = 0
    sentence_count: int = 0
    replay_revision_ids: Sequence[int] = ()
    scores: Json | None = None
    confusion: list[Json] | None = None


class ScoredSave(NamedTuple):
    text: str
    spans: list[Span]
    shown: list[Suggestion]
    is_random_sample: bool


_VERSIONS = sa.select(
    *models.c[
        "id", "number", "in_use", "held_back", "file_id", "through", "sentences", "recipe", "scores", "created_at"
    ]
)


def _find_version(connection: Connection, *conditions: sa.ColumnElement[bool]) -> VersionRow | None:
    row = connection.execute(_VERSIONS.where(*conditions)).first()
    return VersionRow(*row) if row else None


def find_version(connection: Connection, project_id: int, number: int) -> VersionRow | None:
    return _find_version(connection, models.c.project_id == project_id, models.c.number == number)


def find_active_version(connection: Connection, project_id: int) -> VersionRow | None:
    return _find_version(connection, models.c.project_id == project_id, models.c.in_use)


def list_versions(connection: Connection, project_id: int) -> list[VersionRow]:
    """Return the versions, newest first."""
    query = _VERSIONS.where(models.c.project_id == project_id).order_by(models.c.number.desc())
    return [VersionRow(*row) for row in connection.execute(query)]


def get_replay_revision_ids(connection: Connection, model_id: int) -> list[int]:
    return list(connection.execute(sa.select(models.c.replays).filter_by(id=model_id)).scalar_one())


def get_confusion_cells(connection: Connection, model_id: int) -> list[Json]:
    return connection.execute(sa.select(models.c.confusion).filter_by(id=model_id)).scalar_one() or []


def insert_version(
    connection: Connection,
    project_id: int,
    user_id: int,
    config: Json,
    model_file: bytes,
    result: TrainingResult,
    *,
    held_back: bool,
) -> int:
    """Insert an inactive version and return its number."""
    number = 1 + (connection.scalar(sa.select(sa.func.max(models.c.number)).filter_by(project_id=project_id)) or 0)
    row = {
        "project_id": project_id,
        "number": number,
        "user_id": user_id,
        "held_back": held_back,
        "file_id": files.store_file(connection, project_id, model_file),
        "through": result.change_number,
        "sentences": result.sentence_count,
        "recipe": config,
        "scores": result.scores,
        "confusion": result.confusion,
        "replays": list(result.replay_revision_ids),
    }
    connection.execute(models.insert(), row)
    return int(number)


def set_active_version(connection: Connection, project_id: int, number: int) -> None:
    """Make version `number` the only active one. With 0, none is active."""
    update = models.update().where(models.c.project_id == project_id)
    connection.execute(update.where(models.c.in_use).values(in_use=False))
    connection.execute(update.where(models.c.number == number).values(in_use=True, held_back=False))


def delete_version_files(connection: Connection, project_id: int, max_number: int) -> None:
    """Delete the files of the inactive versions up to `max_number`."""
    is_expired = sa.and_(
        models.c.project_id == project_id,
        models.c.number <= max_number,
        ~models.c.in_use,
        models.c.file_id.is_not(None),
    )
    for file_id in connection.scalars(sa.select(models.c.file_id).where(is_expired)).all():
        files.delete_file(connection, file_id)
    connection.execute(models.update().where(is_expired).values(file_id=None))


def get_sentence_texts(connection: Connection, sentence_ids: Sequence[int]) -> dict[int, str]:
    query = sa.select(sentences.c.id, sentences.c.text).where(sentences.c.id.in_(sentence_ids))
    return dict(connection.execute(query).all())


def list_scored_saves(connection: Connection, project_id: int, change_count: int) -> list[ScoredSave]:
    """Return the finished saves among the latest `change_count` changes that the model pre-annotated, oldest first.

    Each has the spans that are accepted now. Only a text's first save that stands counts, and only while its sentence
    is done, so blind work counts once it is settled.
    """
    recent_changes = connection.execute(
        sa.select(changes.c.id, changes.c.undoes_id, changes.c.how)
        .where(changes.c.project_id == project_id, changes.c.number.is_not(None))
        .order_by(changes.c.number.desc())
        .limit(change_count)
    ).all()
    undone_ids = {change.undoes_id for change in recent_changes}  # an undo before schema 0003 marked no revision
    change_ids = [
        change.id
        for change in recent_changes
        if change.how in (ChangeKind.TYPED, ChangeKind.ACCEPTED) and change.id not in undone_ids
    ]
    duplicate, duplicate_revision, accepted = sentences.alias(), revisions.alias(), revisions.alias()
    # Adding 0 keeps SQLite on the indexes of the digest and of the sentence id.
    has_earlier_duplicate = sa.exists().where(
        duplicate.c.digest == sentences.c.digest,
        duplicate.c.project_id + 0 == project_id,
        duplicate_revision.c.sentence_id == duplicate.c.id,
        duplicate_revision.c.id + 0 < revisions.c.id,
        duplicate_revision.c.status == SentenceStatus.DONE,
        duplicate_revision.c.undone_by.is_(None),
    )
    spans = sa.func.coalesce(accepted.c.spans, revisions.c.spans)  # a split or joined sentence may have none accepted
    query = (
        sa.select(sentences.c.text, spans, *revisions.c["shown", "served"])
        .join_from(revisions, sentences)
        .outerjoin(accepted, (accepted.c.sentence_id == sentences.c.id) & (accepted.c.accepted == sa.true()))
        .where(revisions.c.change_id.in_(change_ids), revisions.c.shown.is_not(None), IS_NOT_UNDONE)
        .where(sentences.c.own_status == SentenceStatus.DONE, sentences.c.exclusion_id.is_(None))
        .where(revisions.c.status == SentenceStatus.DONE, sentences.c.suggestions.is_(None), ~has_earlier_duplicate)
        .order_by(revisions.c.id)
    )
    return [
        ScoredSave(text, [Span(**span) for span in spans], [Suggestion(**span) for span in shown], served == "random")
        for text, spans, shown, served in connection.execute(query)
    ]


def list_upcoming_texts(
    connection: Connection, project_id: int, *, only_sample: bool, count: int, candidate_key: int, candidate_count: int
) -> list[list[str]]:
    """Return a list of queued texts for each order in which they may be served.

    These are `count` texts after each lease in document order, from the start of that order and of the random order,
    and `candidate_count` texts whose random key exceeds `candidate_key`.
    """
    queued = sa.select(sentences.c.text).where(is_visible(project_id), sentences.c.queued)
    if only_sample:
        queued = queued.where(sa.exists().where(documents.c.id == sentences.c.document_id, documents.c.sampled))
    in_order, shuffled = queued.order_by(*CORPUS_ORDER).limit(count), queued.order_by(sentences.c.shuffle)
    leased_positions = connection.execute(
        sa.select(*CORPUS_ORDER)
        .join(leases, leases.c.sentence_id == sentences.c.id)
        .where(leases.c.project_id == project_id, leases.c.asked == "document", leases.c.until > utc_now())
    ).all()
    queries = [
        *(in_order.where(sa.tuple_(*CORPUS_ORDER) >= tuple(position)) for position in leased_positions),
        in_order,
        shuffled.limit(count),
        shuffled.where(sentences.c.shuffle > candidate_key).limit(candidate_count),
    ]
    return [list(connection.scalars(query)) for query in queries]
