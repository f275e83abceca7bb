"""Rows of releases, and the counts and records that a new release stores."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from webapp.db.database import Connection
from webapp.db.queries import duplicate_groups, files
from webapp.db.queries.records import matches_filter, read_records
from webapp.db.queries.sentences import CORPUS_ORDER, has_review_state, is_visible
from webapp.db.tables.corpus import documents, revisions, sentences
from webapp.db.tables.curation import releases
from webapp.domain.records import Record
from webapp.domain.sentence_filter import DONE_SENTENCES, NOT_EXCLUDED, SentenceFilter
from webapp.domain.states import ReviewState, SentenceStatus


class ReleaseRow(NamedTuple):
    id: int
    name: str
    parts: list[int]  # the ids of the files that hold its records, in order
    about: dict[str, Any]
    created_at: datetime


_RELEASE_COLUMNS = releases.c[ReleaseRow._fields]


def _is_complete(project_id: int) -> sa.ColumnElement[bool]:
    return (releases.c.project_id == project_id) & releases.c.about.is_not(None)


def find_release(connection: Connection, project_id: int, name: str) -> ReleaseRow | None:
    """Return the complete release called `name`, or None."""
    query = sa.select(*_RELEASE_COLUMNS).where(_is_complete(project_id), releases.c.name == name)
    row = connection.execute(query).first()
    return ReleaseRow._make(row) if row else None


def list_releases(connection: Connection, project_id: int, limit: int | None = None) -> list[ReleaseRow]:
    """Return the complete releases, newest first."""
    query = sa.select(*_RELEASE_COLUMNS).where(_is_complete(project_id)).order_by(releases.c.id.desc()).limit(limit)
    return list(map(ReleaseRow._make, connection.execute(query)))


def list_release_names(connection: Connection, project_id: int) -> list[str]:
    query = sa.select(releases.c.name).where(_is_complete(project_id)).order_by(releases.c.id.desc())
    return list(connection.scalars(query))


def insert_release(connection: Connection, project_id: int, user_id: int, name: str) -> ReleaseRow:
    """Insert a release that is hidden until `complete_release`."""
    insert = releases.insert().values(project_id=project_id, user_id=user_id, name=name, parts=[])
    release_id, created_at = connection.execute(insert.returning(releases.c.id, releases.c.created_at)).one()
    return ReleaseRow(release_id, name, [], {}, created_at)


def update_release_parts(connection: Connection, release_id: int, file_ids: list[int]) -> None:
    connection.execute(releases.update().where(releases.c.id == release_id).values(parts=file_ids))


def complete_release(connection: Connection, release_id: int, about: dict[str, Any]) -> None:
    connection.execute(releases.update().where(releases.c.id == release_id).values(about=about))


def delete_incomplete_releases(connection: Connection, project_id: int) -> None:
    """Delete the project's incomplete releases and their files."""
    delete = releases.delete().where(releases.c.project_id == project_id, releases.c.about.is_(None))
    for file_ids in connection.scalars(delete.returning(releases.c.parts)).all():
        for file_id in file_ids:
            files.delete_file(connection, file_id)


def iter_located_records(connection: Connection, project_id: int) -> Iterator[tuple[Record, str, int, bool]]:
    """Yield every record, with its document's name, its offset in the document, and whether that is sampled."""
    groups = duplicate_groups.compute_split_groups(connection, project_id)
    records = read_records(connection, is_visible(project_id), groups=groups)
    query = sa.select(documents.c.name, sentences.c.start, documents.c.sampled).join_from(sentences, documents)
    query = query.where(is_visible(project_id)).order_by(*CORPUS_ORDER).execution_options(yield_per=5000)
    for (_, record), (document, start, is_sampled) in zip(records, connection.execute(query), strict=True):
        yield record, document, start, is_sampled


def count_disputed_sentences(connection: Connection, project_id: int) -> int:
    """Count the disputed sentences that no rule excludes."""
    is_disputed = has_review_state(ReviewState.DISPUTED)
    query = sa.select(sa.func.count()).where(matches_filter(project_id, NOT_EXCLUDED), is_disputed)
    return connection.execute(query).scalar_one()


def count_requeued_done_sentences(connection: Connection, project_id: int) -> int:
    is_requeued = has_review_state(ReviewState.REQUEUED)
    query = sa.select(sa.func.count()).where(matches_filter(project_id, DONE_SENTENCES), is_requeued)
    return connection.execute(query).scalar_one()


def count_excluded_by_rule(connection: Connection, project_id: int) -> dict[int, int]:
    """Count the sentences that each rule excludes, by the rule's id."""
    is_excluded = matches_filter(project_id, SentenceFilter((SentenceStatus.EXCLUDED,)))
    query = sa.select(sentences.c.exclusion_id, sa.func.count()).group_by(sentences.c.exclusion_id)
    return dict(connection.execute(query.where(is_excluded, sentences.c.exclusion_id.is_not(None))).all())


def count_done_under_earlier_guidelines(connection: Connection, project_id: int, guideline_version: int) -> int:
    """Count the done sentences whose accepted revision was saved before `guideline_version`."""
    is_earlier = sa.exists().where(
        revisions.c.sentence_id == sentences.c.id,
        revisions.c.accepted,
        revisions.c.guideline_version < guideline_version,
    )
    query = sa.select(sa.func.count()).where(matches_filter(project_id, DONE_SENTENCES), is_earlier)
    return connection.execute(query).scalar_one()
