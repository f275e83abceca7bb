"""Exclusion rules, the prefix boundaries that they created, and the document sample."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import batched
from typing import NamedTuple

import sqlalchemy as sa

from webapp.db import bulk
from webapp.db.database import Connection
from webapp.db.queries.documents import is_project_document
from webapp.db.queries.sentences import is_visible
from webapp.db.tables.corpus import documents, sentences
from webapp.db.tables.curation import cuts, exclusions
from webapp.domain.sentence_filter import NOT_EXCLUDED
from webapp.domain.states import SentenceStatus

_IS_UNRETIRED = sentences.c.retired_by.is_(None)
_IS_INCLUDED = sentences.c.status.in_(NOT_EXCLUDED.statuses)


class ExclusionRow(NamedTuple):
    """A stored rule. The table `exclusions` documents each field."""

    id: int
    target: str
    match: str
    pattern: str
    through: int
    sentences: int
    spared: int
    is_pending: bool  # it has not scanned the latest documents, or applying or undoing it was interrupted


def list_rules(connection: Connection, project_id: int) -> list[ExclusionRow]:
    """Return the project's rules, oldest first."""
    has_new_documents = sa.exists().where(is_project_document(project_id), documents.c.id > exclusions.c.through)
    query = sa.select(*exclusions.c[ExclusionRow._fields[:-1]], exclusions.c.unsettled | has_new_documents)
    query = query.where(exclusions.c.project_id == project_id).order_by(exclusions.c.id)
    return list(map(ExclusionRow._make, connection.execute(query)))


def has_rules(connection: Connection, project_id: int) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(exclusions.c.project_id == project_id))))


def insert_rule(connection: Connection, project_id: int, user_id: int, *, target: str, match: str, pattern: str) -> int:
    row = {"project_id": project_id, "user_id": user_id, "target": target, "match": match, "pattern": pattern}
    rule_id: int = connection.execute(exclusions.insert().returning(exclusions.c.id), row).scalar_one()
    return rule_id


def delete_rule(connection: Connection, rule_id: int) -> None:
    connection.execute(exclusions.delete().filter_by(id=rule_id))


def mark_rule_in_progress(connection: Connection, rule_id: int) -> None:
    connection.execute(exclusions.update().filter_by(id=rule_id).values(unsettled=True))


def mark_rule_applied(connection: Connection, rule_id: int, last_document_id: int) -> None:
    connection.execute(exclusions.update().filter_by(id=rule_id).values(unsettled=False, through=last_document_id))


def reset_rules(connection: Connection, project_id: int, first_rule_id: int) -> None:
    """Make the rule `first_rule_id` and all later rules scan every document again."""
    update = exclusions.update().where(exclusions.c.project_id == project_id, exclusions.c.id >= first_rule_id)
    connection.execute(update.values(through=0, spared=0, unsettled=True))


def add_unsplit_prefix_count(connection: Connection, rule_id: int, count: int) -> None:
    connection.execute(exclusions.update().filter_by(id=rule_id).values(spared=exclusions.c.spared + count))


def list_excluded_sentence_ids(connection: Connection, project_id: int, rule_id: int) -> Sequence[int]:
    query = sa.select(sentences.c.id).filter_by(
        project_id=project_id, status=SentenceStatus.EXCLUDED, exclusion_id=rule_id
    )
    return connection.scalars(query).all()


def set_exclusion(
    connection: Connection, rule_id: int, sentence_ids: Collection[int], *, is_excluded: bool
) -> list[int]:
    """Exclude or restore the sentences, and update the rule's count. Return the changed ids whose status is done."""
    old_id, new_id, sign = (None, rule_id, 1) if is_excluded else (rule_id, None, -1)
    update = sentences.update().where(
        sentences.c.id.in_(sentence_ids), _IS_UNRETIRED, sentences.c.exclusion_id == old_id
    )
    rows = connection.execute(update.values(exclusion_id=new_id).returning(*sentences.c["id", "own_status"])).all()
    sentence_count = exclusions.c.sentences + sign * len(rows)
    connection.execute(exclusions.update().filter_by(id=rule_id).values(sentences=sentence_count))
    return sorted(sentence_id for sentence_id, status in rows if status == SentenceStatus.DONE)


class PrefixBoundary(NamedTuple):
    """The offset in a document at which a rule split a prefix from its sentence."""

    document_id: int
    end: int


def save_prefix_boundary(connection: Connection, boundary: PrefixBoundary) -> None:
    delete_prefix_boundary(connection, boundary)
    connection.execute(cuts.insert(), boundary._asdict())


def delete_prefix_boundary(connection: Connection, boundary: PrefixBoundary) -> None:
    connection.execute(cuts.delete().filter_by(**boundary._asdict()))


def list_restored_prefix_boundaries(connection: Connection, project_id: int) -> list[PrefixBoundary]:
    """Return the boundaries whose prefix no rule excludes."""
    is_prefix = (sentences.c.document_id == cuts.c.document_id) & (sentences.c.end == cuts.c.end)
    query = sa.select(cuts).join(sentences, is_prefix & _IS_UNRETIRED & sentences.c.exclusion_id.is_(None))
    return list(map(PrefixBoundary._make, connection.execute(query.where(sentences.c.project_id + 0 == project_id))))


def find_prefix_id(connection: Connection, boundary: PrefixBoundary) -> int | None:
    """Return the id of the sentence that ends at `boundary`."""
    sentence_id: int | None = connection.scalar(
        sa.select(sentences.c.id).where(_IS_UNRETIRED).filter_by(**boundary._asdict())
    )
    return sentence_id


def get_document_lengths(connection: Connection, project_id: int) -> dict[int, int]:
    """Return the number of characters that are not excluded, by document id."""
    query = sa.select(sentences.c.document_id, sa.func.sum(sentences.c.end - sentences.c.start))
    query = query.where(is_visible(project_id), _IS_INCLUDED).group_by(sentences.c.document_id)
    return dict(connection.execute(query).all())


def replace_sample(connection: Connection, project_id: int, document_ids: Iterable[int]) -> None:
    update = documents.update()
    connection.execute(update.where(documents.c.project_id == project_id, documents.c.sampled).values(sampled=False))
    for batch in batched(document_ids, bulk.BATCH_SIZE, strict=False):
        connection.execute(update.where(documents.c.id.in_(batch)).values(sampled=True))


def _is_sampled(project_id: int) -> sa.ColumnElement[bool]:
    document_ids = sa.select(documents.c.id).where(documents.c.sampled, is_project_document(project_id))
    return sentences.c.document_id.in_(document_ids) & _IS_UNRETIRED


def count_sample_by_status(connection: Connection, project_id: int) -> Counter[str]:
    query = sa.select(sentences.c.status, sa.func.count()).group_by(sentences.c.status)
    return Counter(dict(connection.execute(query.where(_is_sampled(project_id))).all()))


def list_sampled_document_ids(connection: Connection, project_id: int) -> Sequence[int]:
    """Return the ids of the sample's documents that have a sentence that is not excluded."""
    query = sa.select(sentences.c.document_id).distinct()
    return connection.scalars(query.where(_is_sampled(project_id), _IS_INCLUDED)).all()


def compute_sample_checksum(connection: Connection, project_id: int) -> str:
    """Hash the ids of the sample's sentences that are not excluded. Text is immutable, so they identify its text."""
    sentence_ids = connection.scalars(sa.select(sentences.c.id).where(_is_sampled(project_id), _IS_INCLUDED))
    return hashlib.blake2b(repr(sorted(sentence_ids)).encode(), digest_size=8).hexdigest()
