"""Duplicate detection, and the groups of sentences that a train/test split or a fold must not separate.

A group is a document and its near-duplicates. A duplicate sentence belongs to the group of its first occurrence:
merging documents that share a line would make one group of a corpus in which every page contains พิมพ์. Unfinished
and excluded sentences are included, so that a sentence's group does not change during annotation.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import batched, groupby
from operator import itemgetter
from typing import NamedTuple

import sqlalchemy as sa

from webapp.db.database import Connection
from webapp.db.queries.sentences import CORPUS_ORDER, is_published, is_visible
from webapp.db.tables.corpus import documents, search_keys, sentences
from webapp.domain.states import SentenceStatus

_SIGNATURE_BATCH_SIZE = 500  # documents


@dataclass(frozen=True, slots=True)
class SplitGroups:
    document_names: dict[int, str]  # by document id
    original_document_ids: dict[int, int]  # the earliest document, by the id of each of its near-duplicates
    first_occurrences: dict[int, int]  # the earliest document with the same text, by the id of a duplicate sentence

    def get_group(self, sentence_id: int, document_id: int) -> str:
        first_id = self.first_occurrences.get(sentence_id, document_id)
        return self.document_names[self.original_document_ids.get(first_id, first_id)]


def compute_split_groups(connection: Connection, project_id: int, limit: int | None = None) -> SplitGroups:
    """Scan the whole project, or its first `limit` sentences."""
    # NumPy is slow to import, and most commands that read records do not group them.
    import numpy as np

    from webapp.text import minhash

    in_project = (documents.c.project_id + 0 == project_id) & is_published(documents.c.change_id, project_id)
    document_query = sa.select(*documents.c["id", "name", "is_block"]).where(in_project).order_by(documents.c.id)
    document_rows = connection.execute(document_query.limit(limit)).all()
    block_ids = {document_id for document_id, _, is_block in document_rows if is_block}
    document_id_by_hash: dict[int, int] = {}
    first_occurrences: dict[int, int] = {}

    def iter_document_texts() -> Iterator[tuple[int, bytes]]:
        query = sa.select(sentences.c.document_id, sentences.c.id, search_keys.c.key).join_from(sentences, search_keys)
        query = query.where(is_visible(project_id)).order_by(*CORPUS_ORDER).limit(limit)
        result = connection.execute(query, execution_options={"yield_per": 5000})
        for document_id, rows in groupby(result, itemgetter(0)):
            keys = []
            for _, sentence_id, key in rows:
                keys.append(key := key.replace(b" ", b""))
                if (first_id := document_id_by_hash.setdefault(hash(key), document_id)) != document_id:
                    first_occurrences[sentence_id] = first_id
            if document_id not in block_ids and len(text := b"".join(keys)) >= minhash.MIN_TEXT_BYTES:
                yield document_id, text

    document_ids: list[int] = []
    signatures = [minhash.compute_signatures([])]
    for batch in batched(iter_document_texts(), _SIGNATURE_BATCH_SIZE, strict=False):
        document_ids += [document_id for document_id, _ in batch]
        signatures.append(minhash.compute_signatures([text for _, text in batch]))
    clusters = zip(document_ids, minhash.cluster_near_duplicates(np.concatenate(signatures)), strict=True)
    original_ids = {copy_id: document_ids[index] for copy_id, index in clusters if document_ids[index] != copy_id}
    return SplitGroups({document_id: name for document_id, name, _ in document_rows}, original_ids, first_occurrences)


class DuplicateSentences(NamedTuple):
    """Sentences with the same text."""

    sentence_count: int
    document_count: int
    first_id: int


def _is_included(project_id: int) -> sa.ColumnElement[bool]:
    return is_visible(project_id) & (sentences.c.status != SentenceStatus.EXCLUDED)


def list_duplicate_sentences(connection: Connection, project_id: int) -> list[DuplicateSentences]:
    """Return the texts that occur more than once, not counting excluded sentences."""
    query = sa.select(sa.func.count(), sa.func.count(sentences.c.document_id.distinct()), sa.func.min(sentences.c.id))
    query = query.where(_is_included(project_id)).group_by(sentences.c.digest).having(sa.func.count() > 1)
    return list(map(DuplicateSentences._make, connection.execute(query).all()))


def get_sentence_texts(connection: Connection, sentence_ids: Collection[int]) -> dict[int, str]:
    query = sa.select(sentences.c.id, sentences.c.text).where(sentences.c.id.in_(sentence_ids))
    return dict(connection.execute(query).all())


def get_included_document_ids(connection: Connection, project_id: int) -> set[int]:
    """Return the ids of the documents that have a sentence that is not excluded."""
    return set(connection.scalars(sa.select(sentences.c.document_id).where(_is_included(project_id)).distinct()))
