"""Documents, their metadata, and their text as lines."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from webapp.db.database import Connection
from webapp.db.queries.records import has_fields
from webapp.db.queries.sentences import CORPUS_ORDER, is_published, is_visible
from webapp.db.tables.corpus import documents, sentences

_LINE_BREAK = re.compile("[\n\r\v\f\x85\u2028\u2029]")
_IS_UNRETIRED = sentences.c.retired_by.is_(None)


class DocumentRow(NamedTuple):
    id: int
    name: str
    fields: dict[str, str]
    sampled: bool


class DocumentFilter(NamedTuple):
    """Criteria that select documents. An empty criterion matches every document."""

    name: str = ""  # a case-insensitive substring
    fields: Mapping[str, str] = {}
    sampled: bool = False


ALL_DOCUMENTS = DocumentFilter()
_DOCUMENTS = sa.select(*documents.c[DocumentRow._fields])


def is_project_document(project_id: int) -> sa.ColumnElement[bool]:
    """Build the condition for a project's published documents."""
    # Adding 0 makes SQLite scan the table in order, which is several times faster than the index on the name.
    return (documents.c.project_id + 0 == project_id) & is_published(documents.c.change_id, project_id)


def _matches_filter(project_id: int, criteria: DocumentFilter) -> sa.ColumnElement[bool]:
    return sa.and_(
        is_project_document(project_id),
        has_fields(criteria.fields),
        documents.c.sampled if criteria.sampled else sa.true(),
        documents.c.name.icontains(criteria.name.replace("\0", ""), autoescape=True) if criteria.name else sa.true(),
    )


def count_documents(connection: Connection, project_id: int, criteria: DocumentFilter = ALL_DOCUMENTS) -> int:
    return connection.execute(sa.select(sa.func.count()).where(_matches_filter(project_id, criteria))).scalar_one()


def list_document_ids(
    connection: Connection,
    project_id: int,
    criteria: DocumentFilter = ALL_DOCUMENTS,
    *,
    limit: int | None = None,
    offset: int | None = None,
) -> Sequence[int]:
    query = sa.select(documents.c.id).where(_matches_filter(project_id, criteria)).order_by(documents.c.id)
    return connection.scalars(query.limit(limit).offset(offset)).all()


def get_document_names(connection: Connection, project_id: int, limit: int | None = None) -> dict[int, str]:
    """Return the names of the first `limit` documents, by id."""
    query = sa.select(documents.c.id, documents.c.name).where(is_project_document(project_id))
    return dict(connection.execute(query.order_by(documents.c.id).limit(limit)).all())


def get_last_document_id(connection: Connection, project_id: int) -> int:
    """Return 0 if the project has no documents."""
    return connection.scalar(sa.select(sa.func.max(documents.c.id)).where(is_project_document(project_id))) or 0


def iter_documents(connection: Connection, project_id: int) -> Iterator[DocumentRow]:
    query = _DOCUMENTS.where(is_project_document(project_id)).order_by(documents.c.id)
    return map(DocumentRow._make, connection.execute(query))


def load_documents(connection: Connection, document_ids: Collection[int]) -> list[DocumentRow]:
    query = _DOCUMENTS.where(documents.c.id.in_(document_ids)).order_by(documents.c.id)
    return list(map(DocumentRow._make, connection.execute(query)))


def _find_first(connection: Connection, project_id: int, query: sa.Select[*tuple[Any, ...]]) -> DocumentRow | None:
    row = connection.execute(query.where(is_project_document(project_id)).limit(1)).first()
    return DocumentRow._make(row) if row else None


def find_document(connection: Connection, project_id: int, document_id: int) -> DocumentRow | None:
    return _find_first(connection, project_id, _DOCUMENTS.where(documents.c.id == document_id))


def get_adjacent_documents(
    connection: Connection, project_id: int, document_id: int
) -> tuple[DocumentRow | None, DocumentRow | None]:
    """Return the previous and the next document."""
    earlier = _DOCUMENTS.where(documents.c.id < document_id).order_by(documents.c.id.desc())
    later = _DOCUMENTS.where(documents.c.id > document_id).order_by(documents.c.id)
    return _find_first(connection, project_id, earlier), _find_first(connection, project_id, later)


def list_document_fields(connection: Connection, project_id: int, stride: int) -> Sequence[dict[str, str]]:
    """Return the metadata of the documents whose id is a multiple of `stride`."""
    query = sa.select(documents.c.fields).where(is_project_document(project_id), documents.c.id % stride == 0)
    return connection.scalars(query).all()


def update_fields(connection: Connection, fields_by_document: Mapping[int, Mapping[str, str]]) -> None:
    parameters = [{"document": document_id, "fields": fields} for document_id, fields in fields_by_document.items()]
    connection.execute(documents.update().where(documents.c.id == sa.bindparam("document")), parameters)


def count_sentences_by_status(connection: Connection, document_ids: Collection[int]) -> defaultdict[int, Counter[str]]:
    """Return the number of sentences of each status, by document id."""

    query = sa.select(sentences.c.document_id, sentences.c.status, sa.func.count()).where(
        sentences.c.document_id.in_(document_ids), _IS_UNRETIRED
    )
    counts: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for document_id, status, count in connection.execute(query.group_by(sentences.c.document_id, sentences.c.status)):
        counts[document_id][status] = count
    return counts


def count_document_sentences(connection: Connection, document_id: int, before_offset: int | None = None) -> int:
    """Count the document's sentences, or those that start before `before_offset`."""
    query = sa.select(sa.func.count()).where(sentences.c.document_id == document_id, _IS_UNRETIRED)
    if before_offset is not None:
        query = query.where(sentences.c.start < before_offset)
    return connection.execute(query).scalar_one()


_LEADING_SENTENCES = (
    sa.select(*sentences.c["before", "text", "after"])
    .where(sentences.c.document_id == sa.bindparam("document"), _IS_UNRETIRED)
    .order_by(sentences.c.start)
    .limit(sa.bindparam("sentence_count", type_=sa.Integer))
)


def get_leading_text(connection: Connection, document_id: int, sentence_count: int) -> str:
    """Return the document's text up to the end of its first `sentence_count` sentences."""
    rows = connection.execute(_LEADING_SENTENCES, {"document": document_id, "sentence_count": sentence_count})
    return "".join(map("".join, rows))


class LineSentence(NamedTuple):
    id: int
    text: str
    after: str
    exclusion_id: int | None


class DocumentLine(NamedTuple):
    document_id: int
    sentences: list[LineSentence]

    def drop_excluded(self) -> DocumentLine:
        """Return the line without the sentences that a rule excludes."""
        included = [sentence for sentence in self.sentences if sentence.exclusion_id is None]
        return DocumentLine(self.document_id, included)

    @property
    def text(self) -> str:
        if len(self.sentences) == 1:
            return self.sentences[0].text
        return "".join(sentence.text + sentence.after for sentence in self.sentences).rstrip()


def iter_document_lines(
    connection: Connection, project_id: int, *, after_document_id: int = 0, limit: int | None = None
) -> Iterator[DocumentLine]:
    """Yield the lines in corpus order. `limit` counts sentences."""
    query = sa.select(*sentences.c["document_id", "id", "text", "after", "exclusion_id"]).order_by(*CORPUS_ORDER)
    # Adding 0 makes SQLite use the index that gives this order.
    query = query.where(is_visible(project_id), sentences.c.document_id + 0 > after_document_id).limit(limit)
    line = None
    for rows in connection.execute(query, execution_options={"yield_per": 5000}).partitions():
        for document_id, sentence_id, text, after, exclusion_id in rows:
            if line is None or line.document_id != document_id:
                if line:
                    yield line
                line = DocumentLine(document_id, [])
            line.sentences.append(LineSentence(sentence_id, text, after, exclusion_id))
            if after == "\n" or _LINE_BREAK.search(after):
                yield line
                line = None
    if line:
        yield line
